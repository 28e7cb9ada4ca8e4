"""Localise, then patch: locating, sealed trees, prompts and grading."""
