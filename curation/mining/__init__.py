"""Change sources (git history, GitHub) and one miner per task."""
