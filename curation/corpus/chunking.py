"""Turning (path, blob) listings into snapshots, with each distinct blob chunked once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from curation.core.executor import Workers
from curation.core.jsonl import digest
from curation.core.resources import code_digest
from curation.corpus.profile import Profile
from curation.corpus.snapshot import Document
from curation.corpus.store import FileStore

# The (path, blob id) of each file of a snapshot.
Listing = Sequence[tuple[str, str]]
ReadBlobs = Callable[[list[str]], Iterable[tuple[str, bytes]]]

_BYTES_PER_JOB = 2 * 2**20
# Stands in the store for a binary blob, so that it is not read again.
_NOT_TEXT = b""


class _Blob(NamedTuple):
    """A blob to be chunked, and the key under which the store will hold it."""

    key: str
    dialect: str
    data: bytes


@dataclass(frozen=True)
class _ChunkingJob:
    profile: Profile
    files: list[_Blob]


@dataclass(frozen=True)
class Chunker:
    """Chunks the blobs that the store does not have yet."""

    profile: Profile
    store: FileStore
    # Keeps blob ids that git did not vouch for apart from those that it did.
    origin: str = "git"

    def files(
        self, listings: Sequence[Listing], read: ReadBlobs, workers: Workers
    ) -> list[dict[str, Document]]:
        """For each listing, its text files by path."""
        tag = digest([code_digest("languages", "corpus"), self.profile.label, self.origin])[:12]
        # In path order, versions of one file go to one worker, which has seen most of their lines.
        entries = sorted({entry for listing in listings for entry in listing})
        keys = {(path, blob): f"{blob}:{tag}:{self.profile.dialect(path)}" for path, blob in entries}
        documents = self.store.documents(keys.values())
        # For each blob, the dialect of each document that is to be made of it.
        wanted: dict[str, dict[str, str]] = {}
        for (path, blob), key in keys.items():
            if key not in documents:
                wanted.setdefault(blob, {})[key] = self.profile.dialect(path)
        for new in workers.map(_chunk_files, self._jobs(wanted, read)):
            self.store.add(new)
            documents.update((document.key, document) for document in new)
        texts = {entry: documents[key] for entry, key in keys.items() if documents[key].packed != _NOT_TEXT}
        return [
            {path: texts[path, blob] for path, blob in each if (path, blob) in texts} for each in listings
        ]

    def _jobs(self, wanted: Mapping[str, Mapping[str, str]], read: ReadBlobs) -> Iterator[_ChunkingJob]:
        if not wanted:
            return
        files: list[_Blob] = []
        job_bytes = 0
        for blob, data in read(list(wanted)):
            files.extend(_Blob(key, dialect, data) for key, dialect in wanted[blob].items())
            job_bytes += len(data)
            if job_bytes >= _BYTES_PER_JOB:
                yield _ChunkingJob(self.profile, files)
                files = []
                job_bytes = 0
        if files:
            yield _ChunkingJob(self.profile, files)


def _chunk_files(job: _ChunkingJob) -> list[Document]:
    documents = []
    for key, dialect, data in job.files:
        if b"\0" in data:
            documents.append(Document(key, _NOT_TEXT))
        else:
            text = data.decode(errors="replace")
            documents.append(Document.of(key, job.profile.chunk(text, dialect), text))
    return documents
