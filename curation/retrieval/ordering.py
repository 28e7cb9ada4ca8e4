"""From scores to rankings, with the published rules for ties."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from curation.corpus.snapshot import Chunk
from curation.retrieval.protocol import Ranking, Request

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


def best_first(paths: Sequence[str], scores: Floats) -> list[str]:
    """The paths by falling score. Ties keep their order."""
    return [paths[position] for position in np.argsort(-scores, kind="stable").tolist()]


def chunk_offsets(request: Request) -> Ints:
    """Where each candidate's chunks begin among all the candidates' chunks."""
    sizes = np.array([len(request.snapshot.files[path].chunks) for path in request.candidates])
    offsets: Ints = np.cumsum(sizes) - sizes
    return offsets


def rank_by_chunks(request: Request, scores: Floats) -> Ranking:
    """Rank each candidate where its best chunk does. `scores` has one value for each chunk of each."""
    paths = request.candidates
    snapshot = request.snapshot
    if not paths:
        return Ranking([])
    starts = request.derived(chunk_offsets)

    def chunks() -> Iterator[tuple[str, Chunk]]:
        """The chunks, best first. Ties go by path, and within a file by chunk id."""
        # For each chunk, the position of its file among the candidates.
        owners = np.repeat(np.arange(len(paths)), np.diff(starts, append=len(scores)))
        rows = np.argsort(-scores, kind="stable")
        for (_, owner), tied in groupby(rows, key=lambda row: (scores[row], owners[row])):
            path = paths[owner]
            found = [snapshot.files[path].chunks[row - starts[owner]] for row in tied]
            if len(found) > 1:
                found.sort(key=partial(snapshot.chunk_id, path))
            for chunk in found:
                yield path, chunk

    return with_confidence(Ranking(best_first(paths, np.maximum.reduceat(scores, starts)), chunks), scores)


def with_confidence(ranking: Ranking, scores: Floats) -> Ranking:
    """The ranking, with the best of the scores as its confidence."""
    if len(scores) < 2:
        return replace(ranking, confidence=float(scores[0])) if len(scores) else ranking
    second, best = np.partition(scores, -2)[-2:].tolist()
    return replace(ranking, confidence=best, runner_up=second)


def scaled(values: Floats) -> Floats:
    """The values over the largest of their absolute values."""
    largest = np.abs(values).max(initial=0)
    return values / largest if largest else values


def each_scaled(features: Mapping[str, Sequence[float] | Floats]) -> dict[str, Floats]:
    return {name: scaled(np.array(values, np.float64)) for name, values in features.items()}
