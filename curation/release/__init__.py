"""Freezing, reports, bundles and the Hub."""
