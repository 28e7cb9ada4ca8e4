"""Document ids for formats that have one flat collection and no spaces: `owner/name@commit:path`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from curation.samples.sample import SnapshotRef

_SNAPSHOT = re.compile(r"[\w.-]+/[\w.-]+@[0-9a-f]{7,64}:")


def document_id(ref: SnapshotRef, path: str) -> str:
    return f"{ref}:{quote(path)}"


def path_of(document: str) -> str:
    """A bare path is taken too."""
    prefix = _SNAPSHOT.match(document)
    return unquote(document[prefix.end() if prefix else 0 :])


def run_lines(rankings: Mapping[str, Iterable[str]], name: str) -> Iterator[str]:
    """Fields are separated by whitespace, so any in an id is percent-encoded."""
    for query, documents in rankings.items():
        for rank, document in enumerate(documents, 1):
            fields = (query, "Q0", document, str(rank), str(-rank), name)
            yield " ".join(re.sub(r"\s", lambda space: quote(space[0]), its) for its in fields)
