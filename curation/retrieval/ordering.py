"""From scores to rankings, with the published rules for ties."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from curation.corpus.snapshot import Chunk
from curation.retrieval.protocol import Ranking, Request

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]

_SORTED_AT_FIRST = 128


def best_first(paths: Sequence[str], scores: Floats) -> list[str]:
    """Ties keep the order of `paths`."""
    return [paths[position] for position in np.argsort(-scores, kind="stable").tolist()]


def chunk_offsets(request: Request) -> Ints:
    """Where each candidate's chunks begin among all the candidates' chunks."""
    sizes = np.array([len(request.snapshot.files[path].chunks) for path in request.candidates])
    offsets: Ints = np.cumsum(sizes) - sizes
    return offsets


def rank_by_chunks(request: Request, scores: Floats) -> Ranking:
    """`scores` has one value for each chunk of each candidate. A file ranks where its best chunk does."""
    paths = request.candidates
    snapshot = request.snapshot
    if not paths:
        return Ranking([])
    starts = request.derived(chunk_offsets)

    def chunks() -> Iterator[tuple[str, Chunk]]:
        """Ties go by path, and within a file by chunk id."""
        # For each chunk, the position of its file among the candidates.
        owners = np.repeat(np.arange(len(paths)), np.diff(starts, append=len(scores)))
        for (_, owner), tied in groupby(_best_rows_first(scores), key=lambda row: (scores[row], owners[row])):
            path = paths[owner]
            found = [snapshot.files[path].chunks[row - starts[owner]] for row in tied]
            if len(found) > 1:
                found.sort(key=partial(snapshot.chunk_id, path))
            for chunk in found:
                yield path, chunk

    return with_confidence(Ranking(best_first(paths, np.maximum.reduceat(scores, starts)), chunks), scores)


def _best_rows_first(scores: Floats) -> Iterator[int]:
    """Ties keep their order. Most callers stop after a few rows, so the rest is sorted only when it is reached."""
    is_top = np.ones(len(scores), bool)
    if len(scores) > _SORTED_AT_FIRST:
        is_top = scores >= np.partition(scores, -_SORTED_AT_FIRST)[-_SORTED_AT_FIRST]
    for is_in_part in (is_top, ~is_top):
        rows = np.flatnonzero(is_in_part)
        yield from rows[np.argsort(-scores[rows], kind="stable")].tolist()


def with_confidence(ranking: Ranking, scores: Floats) -> Ranking:
    """With the best of the scores as its confidence."""
    if len(scores) < 2:
        return replace(ranking, confidence=float(scores[0])) if len(scores) else ranking
    second, best = np.partition(scores, -2)[-2:].tolist()
    return replace(ranking, confidence=best, runner_up=second)


def scaled(values: Floats) -> Floats:
    """The values over the largest of their absolute values."""
    largest = np.abs(values).max(initial=0)
    return values / largest if largest else values
