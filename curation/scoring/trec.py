"""Document ids for formats that have one flat collection and no spaces: `owner/name@commit:path`."""

import re
from urllib.parse import quote, unquote

from curation.samples.sample import SnapshotRef

_SNAPSHOT = re.compile(r"[\w.-]+/[\w.-]+@[0-9a-f]{7,64}:")


def document_id(ref: SnapshotRef, path: str) -> str:
    return f"{ref}:{quote(path)}"


def path_of(document: str) -> str:
    """A bare path is taken too."""
    prefix = _SNAPSHOT.match(document)
    return unquote(document[prefix.end() if prefix else 0 :])
