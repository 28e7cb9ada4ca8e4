"""From ranked files to the lines that matter, and to the code itself within a token budget."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.file_facts import count_terms
from curation.retrieval.words import count_tokens
from curation.samples.sample import Span

# A word of the query counts this much more in the name of a definition than in its body.
_NAME_WEIGHT = 3


def best_chunks(path: str, document: Document, query: str) -> list[Chunk]:
    """All of a file's definitions and windows, those that match the query best first."""
    chunks = document.chunks
    if chunks[0].kind == "file":
        profile = profile_named("syntax")
        chunks = profile.chunk(document.text, profile.dialect(path))
    asked = count_terms(query).keys()
    shared = [asked & count_terms(chunk.text).keys() for chunk in chunks]
    holders = Counter(term for terms in shared for term in terms)

    def match(position: int) -> float:
        named = asked & count_terms(chunks[position].symbol).keys()
        weights = []
        for term in shared[position]:
            rarity = math.log(1 + len(chunks) / holders[term])
            weights.append(rarity * _NAME_WEIGHT if term in named else rarity)
        return math.fsum(weights) / math.pow(200 + len(chunks[position].text), 0.25)

    return [chunks[position] for position in sorted(range(len(chunks)), key=match, reverse=True)]


def pack(
    snapshot: Snapshot, paths: Sequence[str], query: str, budget: int, first: Sequence[Span] = ()
) -> str:
    """Files take turns, the better ranked more often, so that one large file cannot use up the budget.

    Chunks that overlap `first` go before all others.
    """
    turns = []
    for place, path in enumerate((path for path in paths if path in snapshot.files), 1):
        for turn, chunk in enumerate(best_chunks(path, snapshot.files[path], query), 1):
            is_first = any(span.path == path and _overlaps(span, chunk) for span in first)
            turns.append((not is_first, place * turn, place, path, chunk))
    taken: dict[str, list[Chunk]] = {path: [] for path in paths}
    for *_, path, chunk in sorted(turns):
        cost = count_tokens(_block(path, chunk.start_line, chunk.end_line, chunk.text))
        if cost <= budget:
            taken[path].append(chunk)
            budget -= cost
    return "\n".join(block for path, chunks in taken.items() for block in _blocks(path, chunks))


def _overlaps(span: Span, chunk: Chunk) -> bool:
    return span.start_line <= chunk.end_line and chunk.start_line <= span.end_line


def _blocks(path: str, chunks: list[Chunk]) -> Iterator[str]:
    runs: list[list[Chunk]] = []
    for chunk in sorted(chunks, key=lambda chunk: chunk.start_line):
        if runs and runs[-1][-1].end_line + 1 == chunk.start_line:
            runs[-1].append(chunk)
        else:
            runs.append([chunk])
    return (
        _block(path, run[0].start_line, run[-1].end_line, "\n".join(chunk.text for chunk in run))
        for run in runs
    )


def _block(path: str, start: int, end: int, text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"### {path} (lines {start}-{end})\n{fence}\n{text}\n{fence}\n"
