"""The lines of a chunk file, as `jsonl.dumps` would write them.

A corpus has millions, and from one snapshot to the next most change only in their commit and their id.
So each file's lines are written once, and those two fields are filled in for each snapshot.
"""

import hashlib
from array import array
from binascii import hexlify
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from curation.corpus.snapshot import Document
from curation.samples.sample import SnapshotRef

_ID_DIGITS = 24
_BLANK_ID = b"0" * _ID_DIGITS
_LINE_HEAD = b'{"base_commit": "%b", "chunk_id": "%b'
_LINE = (
    b'%b", "end_line": %d, "kind": %b, "path": %b, "repo": %b, "start_line": %d, "symbol": %b, "text": %b}\n'
)
# Such blocks reuse the same memory, where each whole chunk file would need new.
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class BlankLines:
    """One file's chunk lines, whose commit and ids are yet to be filled in."""

    text: bytes
    line_lengths: "array[int]"
    # For each chunk, the end of the text that its id is the hash of.
    id_tails: list[bytes]
    symbol_count: int


def blank_lines(ref: SnapshotRef, path: str, document: Document) -> BlankLines:
    """They serve every snapshot of the repository that holds this file, if its commit id is as long."""
    _, chunks = document.unpack()
    quote = orjson.dumps
    head = _head_without_id(ref)
    quoted_path = quote(path)
    quoted_repo = quote(ref.repo)
    id_tails = []
    lines = []
    for kind, symbol, start, end, text in chunks:
        id_tails.append(f"{path}\x1f{kind}\x1f{symbol}\x1f{start}\x1f{end}".encode())
        lines.append(
            _LINE % (head, end, quote(kind), quoted_path, quoted_repo, start, quote(symbol), quote(text))
        )
    symbol_count = sum(chunk.kind == "symbol" for chunk in chunks)
    return BlankLines(b"".join(lines), array("q", map(len, lines)), id_tails, symbol_count)


def filled_in(ref: SnapshotRef, files: Sequence[BlankLines]) -> Iterator[bytearray]:
    """The snapshot's chunk file, in blocks."""
    batch = []
    batch_bytes = 0
    for lines in files:
        batch.append(lines)
        batch_bytes += len(lines.text)
        if batch_bytes >= _BLOCK_BYTES:
            yield _block(ref, batch)
            batch = []
            batch_bytes = 0
    if batch_bytes:
        yield _block(ref, batch)


def _block(ref: SnapshotRef, files: Sequence[BlankLines]) -> bytearray:
    """The lines of these files, filled in."""
    # It loads only here, since many commands that read a corpus need none.
    import numpy as np

    block = bytearray().join(lines.text for lines in files)
    lengths = np.frombuffer(b"".join(lines.line_lengths for lines in files), np.int64)
    starts = np.cumsum(lengths) - lengths
    digits = np.frombuffer(hexlify(_digests(ref, files)), np.uint8).reshape(len(starts), -1)
    heads = np.tile(np.frombuffer(_head_without_id(ref), np.uint8), (len(starts), 1))
    heads[:, -_ID_DIGITS:] = digits[:, :_ID_DIGITS]
    # Row n of this view is the stretch of the block that begins at byte n and is as long as a head.
    stretches = np.lib.stride_tricks.sliding_window_view(np.asarray(block), heads.shape[1], writeable=True)
    stretches[starts] = heads
    return block


def _head_without_id(ref: SnapshotRef) -> bytes:
    return _LINE_HEAD % (ref.commit.encode(), _BLANK_ID)


def _digests(ref: SnapshotRef, files: Sequence[BlankLines]) -> bytes:
    """For each chunk, the SHA-256 that `Snapshot.chunk_id` is the beginning of."""
    # Copying a hash that has begun is quicker than beginning one.
    begun = hashlib.sha256(f"{ref.repo}\x1f{ref.commit}\x1f".encode())
    digests = []
    for lines in files:
        for id_tail in lines.id_tails:
            chunk_hash = begun.copy()
            chunk_hash.update(id_tail)
            digests.append(chunk_hash.digest())
    return b"".join(digests)
