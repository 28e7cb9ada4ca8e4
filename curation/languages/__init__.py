"""What arb knows of each programming language.

To add a language, add a module here that has `LANGUAGE = Language(...)`. `language.py` explains each field.
"""
