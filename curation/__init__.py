"""Build, check and release retrieval benchmarks for coding agents."""

__version__ = "1.0.0"
