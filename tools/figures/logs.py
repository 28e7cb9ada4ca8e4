"""Counts the real logs whose excerpt has both the first failing test and a phrase of its error.

The logs are read from clones in ARB_REPOS. Their labels are model-labelled. For a compile error or a file that does
not load, the place stands for the test.
"""

import io
import json
import os
from pathlib import Path

from curation.core.errors import DataError
from curation.logs.excerpt import excerpt_stream
from curation.repos.finder import folder_name
from curation.repos.git import git

LABELS = Path(__file__).with_suffix(".jsonl")


def read_log(label: dict[str, str]) -> bytes | None:
    clone = Path(os.environ.get("ARB_REPOS", "")) / f"{folder_name(label['repo'])}.git"
    try:
        return git("-C", clone, "show", f"{label['commit']}:{label['path']}")
    except DataError:
        return None


def main() -> None:
    hits = []
    for label in map(json.loads, LABELS.read_text().splitlines()):
        log = read_log(label)
        if log is None:
            print(f"skipped  {label['repo']} at {label['commit'][:10]} is not in ARB_REPOS")
            continue
        excerpt = excerpt_stream(io.BytesIO(log))
        hits.append(excerpt is not None and label["test"] in excerpt.text and label["error"] in excerpt.text)
        layout = excerpt.framework if excerpt else "no excerpt"
        print(f"{'hit' if hits[-1] else 'miss':8} {label['repo']}: {label['tool']}, read as {layout}")
    if hits:
        print(
            f"The excerpt has the test and its error for {sum(hits)} of {len(hits)} logs, or {sum(hits) / len(hits):.0%}."
        )


if __name__ == "__main__":
    main()
