"""Where changes come from. A source is one module or package here with a `SOURCE`; `source.py` says what that is."""
