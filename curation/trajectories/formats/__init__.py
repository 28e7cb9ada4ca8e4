"""One module for each agent whose logs are read. Each defines `READ_LOG`."""
