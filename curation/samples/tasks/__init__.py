"""One module per task, each with a `TASK`."""
