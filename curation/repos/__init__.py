"""Git access and file roles."""
