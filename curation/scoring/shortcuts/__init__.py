"""One module per shortcut, each with a `SHORTCUT`."""
