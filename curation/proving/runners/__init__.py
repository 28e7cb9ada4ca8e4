"""One module per test tool, each with a `RUNNER`."""
