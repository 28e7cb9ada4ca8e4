"""Making a version: admission, selection, freezing, diffs and proposals."""
