"""The content-addressed store: each distinct file is read and chunked once, whatever holds it."""

from collections.abc import Iterable, Mapping
from weakref import WeakValueDictionary

import orjson
import zstandard

from curation.core.cache import Cache
from curation.corpus.snapshot import Document, Snapshot
from curation.samples.sample import SnapshotRef

# A release goes through its snapshots six times. The first that fit in so many compressed bytes stay in memory,
# which stands for loading each from the cache every time.
_KEPT_BYTES = 32 * 2**20
# What a snapshot's listing takes in memory for each file.
_BYTES_PER_PATH = 100


class FileStore:
    """Documents by key and snapshots by fingerprint, in the user's cache."""

    def __init__(self) -> None:
        self._cache = Cache("files")
        self._in_use: WeakValueDictionary[str, Document] = WeakValueDictionary()
        self._kept: dict[str, Snapshot] = {}
        self._kept_documents: set[Document] = set()
        self._room = _KEPT_BYTES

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
        if fingerprint in self._kept:
            return self._kept[fingerprint]
        listing = self._cache.get(fingerprint)
        if listing is None:
            return None
        keys, skipped_large = orjson.loads(zstandard.decompress(listing))
        documents = self.documents(keys.values())
        try:
            snapshot = Snapshot(ref, {path: documents[key] for path, key in keys.items()}, skipped_large)
        except KeyError:
            return None
        self._keep(fingerprint, snapshot)
        return snapshot

    def save(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Record, by fingerprint, snapshots whose documents have been added."""
        self._cache.put_many({fingerprint: _listing(snapshot) for fingerprint, snapshot in snapshots.items()})
        for fingerprint, snapshot in snapshots.items():
            self._keep(fingerprint, snapshot)

    def _keep(self, fingerprint: str, snapshot: Snapshot) -> None:
        if self._room <= 0:
            return
        new = set(snapshot.files.values()) - self._kept_documents
        self._room -= sum(len(document.packed) for document in new) + _BYTES_PER_PATH * len(snapshot.files)
        if self._room > 0:
            self._kept[fingerprint] = snapshot
            self._kept_documents |= new


def _listing(snapshot: Snapshot) -> bytes:
    keys = {path: document.key for path, document in snapshot.files.items()}
    return zstandard.compress(orjson.dumps([keys, snapshot.skipped_large]), level=1)
