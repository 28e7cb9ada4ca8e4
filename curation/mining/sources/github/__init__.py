"""Pull requests, review comments and CI runs, from the REST API of GitHub."""
