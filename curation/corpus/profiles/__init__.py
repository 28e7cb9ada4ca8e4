"""One module per corpus profile, each with a `PROFILE`."""
