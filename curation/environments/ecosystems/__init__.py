"""One module per ecosystem, each with an `ECOSYSTEM`."""
