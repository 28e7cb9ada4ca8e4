"""Metrics, run files, statistics and benchmark health."""
