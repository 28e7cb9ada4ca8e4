"""Proving gold by running tests."""
