"""Snapshots of repositories as chunks, and their two forms on disk."""
