"""One module per test framework, each with a `FRAMEWORK`, and the trace formats that they share."""
