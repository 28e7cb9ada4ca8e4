"""Packing a release. Chunk files go straight into the archive and never touch the disk."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from curation.core.files import atomic_writer, sha256_file, write_file
from curation.core.jsonl import lines, pretty
from curation.core.records import stored_format, to_json
from curation.core.threads import Block
from curation.corpus.chunk_files import ChunkRenderer, chunks_name
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import CORPUS_MANIFEST, missing_row, sorted_rows
from curation.release.archive import archive_writer, checksum_path
from curation.samples.sample import SnapshotRef
from curation.workspace.fields import Name, Sha256, Text
from curation.workspace.version import Version

CONTENTS = "contents.json"


@stored_format("contents")
class Contents(Struct, frozen=True, kw_only=True):
    """reports/<v>/contents.json: every other member of a bundle."""

    schema_version: Literal[1]
    name: Name
    version: Text
    # By the member's path.
    sha256: dict[str, Sha256]


class BundleWriter:
    """Adds members to a bundle, each by its path from the workspace's root, and notes their digests."""

    def __init__(self, version: Version, add_member: Callable[[str, int, Iterable[Block]], None]):
        self.digests: dict[str, str] = {}
        self._version = version
        self._add_member = add_member

    def add_files(self, files: Mapping[str, bytes]) -> None:
        for name, content in sorted(files.items()):
            self._add(name, len(content), [content])

    def corpus_steps(self, corpus: Corpus, refs: Sequence[SnapshotRef]) -> Iterator[None]:
        """Adds a chunk file at each step that the caller takes, and at the end the corpus manifest.

        Nothing else may be added until the last step has been taken.
        """
        folder = f"corpus/{self._version.name}"
        # The original looks for chunk files from the folder that holds `data/`.
        renderer = ChunkRenderer(corpus.profile, f"data/{folder}")
        absent = corpus.missing(refs)
        rows = [missing_row(ref) for ref in absent]
        for snapshot in corpus.snapshots(ref for ref in refs if ref not in absent):
            chunk_file = renderer.chunk_file(snapshot)
            rows.append(chunk_file.row)
            self._add(f"{folder}/{chunks_name(snapshot.ref)}", chunk_file.size, chunk_file.blocks)
            yield
        self.add_files({f"{folder}/{CORPUS_MANIFEST}": lines(sorted_rows(rows)).encode()})

    def _add(self, name: str, size: int, blocks: Iterable[Block]) -> None:
        digest = hashlib.sha256()

        def hashed() -> Iterator[Block]:
            for block in blocks:
                digest.update(block)
                yield block

        self._add_member(name, size, hashed())
        self.digests[name] = digest.hexdigest()


@contextmanager
def bundle_writer(version: Version, name: str) -> Iterator[BundleWriter]:
    """Writes a bundle, which ends with the list of its members, and then its checksum."""
    bundle = version.bundle(name)
    with atomic_writer(bundle) as stream, archive_writer(stream) as add_member:
        writer = BundleWriter(version, add_member)
        yield writer
        contents = Contents(schema_version=1, name=name, version=version.name, sha256=writer.digests)
        writer.add_files({f"reports/{version.name}/{CONTENTS}": pretty(to_json(contents)).encode()})
    path_from_root = bundle.relative_to(version.root).as_posix()
    write_file(checksum_path(bundle), f"{sha256_file(bundle)}  {path_from_root}\n")
