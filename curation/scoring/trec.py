"""Document ids for formats that have one flat collection and no spaces: `owner/name@commit:path`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from curation.samples.sample import SnapshotRef

_SNAPSHOT_PREFIX = re.compile(r"\A[\w.-]+/[\w.-]+@[0-9a-f]{7,64}:")


def document_id(ref: SnapshotRef, path: str) -> str:
    return f"{ref}:{quote(path)}"


def path_of(document: str) -> str:
    """The path in a document id. A bare path is taken too."""
    return unquote(_SNAPSHOT_PREFIX.sub("", document))


def run_lines(rankings: Mapping[str, Iterable[str]], name: str) -> Iterator[str]:
    """A TREC run, from each query's document ids, best first."""
    for query, documents in rankings.items():
        for rank, document in enumerate(documents, 1):
            fields = (query, "Q0", document, str(rank), str(-rank), name)
            yield " ".join(_one_field(field) for field in fields)


def _one_field(text: str) -> str:
    """Fields are separated by whitespace, so any inside one is percent-encoded."""
    return re.sub(r"\s", lambda space: quote(space[0]), text)
