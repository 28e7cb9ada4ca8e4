"""The content-addressed store: each distinct file is read and chunked once, whatever holds it."""

from collections.abc import Iterable, Mapping
from weakref import WeakValueDictionary

import orjson
import zstandard

from curation.core.cache import Cache
from curation.corpus.snapshot import Document, Snapshot
from curation.samples.sample import SnapshotRef


class FileStore:
    """Documents by key and snapshots by fingerprint, in the user's cache."""

    def __init__(self) -> None:
        self._cache = Cache("files")
        self._in_use: WeakValueDictionary[str, Document] = WeakValueDictionary()

    def documents(self, keys: Iterable[str]) -> dict[str, Document]:
        """Those of the documents that the store has. Snapshots in memory share one object for each."""
        wanted = {key: self._in_use.get(key) for key in keys}
        found = {key: document for key, document in wanted.items() if document}
        for key, packed in self._cache.get_many(key for key in wanted if key not in found).items():
            found[key] = Document(key, packed)
            self._in_use[key] = found[key]
        return found

    def add(self, documents: Iterable[Document]) -> None:
        new = {document.key: document for document in documents}
        self._in_use.update(new)
        self._cache.put_many({key: document.packed for key, document in new.items()})

    def known(self, fingerprints: Iterable[str]) -> set[str]:
        """Those of the fingerprints under which a snapshot was saved."""
        return set(self._cache.get_many(fingerprints))

    def load(self, fingerprint: str, ref: SnapshotRef) -> Snapshot | None:
        """The snapshot, or None if the cache lacks it or one of its documents."""
        listing = self._cache.get(fingerprint)
        if listing is None:
            return None
        keys, skipped_large = orjson.loads(zstandard.decompress(listing))
        documents = self.documents(keys.values())
        try:
            return Snapshot(ref, {path: documents[key] for path, key in keys.items()}, skipped_large)
        except KeyError:
            return None

    def save(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Record, by fingerprint, snapshots whose documents have been added."""
        self._cache.put_many({fingerprint: _listing(snapshot) for fingerprint, snapshot in snapshots.items()})


def _listing(snapshot: Snapshot) -> bytes:
    keys = {path: document.key for path, document in snapshot.files.items()}
    return zstandard.compress(orjson.dumps([keys, snapshot.skipped_large]), level=1)
