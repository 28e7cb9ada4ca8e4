"""Builds and type checks, which run no test: one module per tool, each with a `CHECKER`."""
