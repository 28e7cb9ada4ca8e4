"""What people read of a version: the leaderboard, tables, the page and licences."""
