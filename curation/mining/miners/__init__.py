"""One module per task, each with a `MINER`."""
