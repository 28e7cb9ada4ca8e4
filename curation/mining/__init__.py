"""From a repository to candidates: a source lists changes, and one miner per task turns them into samples."""
