"""Counts the real logs whose excerpt has both the first failing test and a phrase of its error.

`logs.jsonl` has their places and their model-labelled answers. For a compile error or a file that does not load, the
place stands for the test.
"""

import io
from pathlib import Path

from curation.logs.excerpt import excerpt_stream
from tools.pins import read_file
from tools.running import rows_of

LABELS = rows_of(Path(__file__).with_suffix(".jsonl"))


def is_hit(label):
    excerpt = excerpt_stream(io.BytesIO(read_file(label["repo"], label["path"], label["commit"])))
    return excerpt is not None and label["test"] in excerpt.text and label["error"] in excerpt.text


def measure(_):
    hits = sum(map(is_hit, LABELS))
    return {"logs": f"The excerpt has the failing test and its error for {hits} of {len(LABELS)} logs."}
