"""Selective retrieval: a system answers only where its confidence reaches a threshold.

`cases` reads a run's rows, `sweep` tries every threshold on them, and `folds` chooses thresholds out of fold.
"""
