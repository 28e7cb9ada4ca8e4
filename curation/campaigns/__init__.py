"""Commands that drive several stages at once."""
