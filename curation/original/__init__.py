"""The commands of the original `arb`, with its defaults and its quirks, for scripts that were written for it."""
