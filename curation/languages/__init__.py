"""What arb knows of each programming language, one module a language."""
