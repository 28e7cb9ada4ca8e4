"""What a proof of each task is: one module per task, each with a `PROOF`."""
