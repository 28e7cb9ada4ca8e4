"""Validation and gates."""
