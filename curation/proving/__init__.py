"""Running other people's tests: the sandbox, the runners, and proving gold."""
