"""All that an auditor needs to decide a sample without opening GitHub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import zip_longest

from curation.audit.change_diffs import FileDiff, diffs_of
from curation.audit.terms import Grade
from curation.benchmark import Benchmark
from curation.corpus.snapshot import Document, Snapshot
from curation.retrieval.registry import parse_retriever
from curation.retrieval.words import tokenize
from curation.samples.sample import Sample
from curation.scoring.protocols.fair import is_eligible
from curation.scoring.rules import FAIR
from curation.scoring.system import System

# How many files a page shows.
SLOTS = 8
_BASELINES = ("hybrid(commits=0)", "bm25")
_MAX_CHANGED_SLOTS = 3
_CONTEXT_LINES = 8
# In a file that the fix leaves alone, the chunk whose start shares the most words with the query is shown.
_MIN_TOKEN_CHARS = 3
_CHUNK_START_CHARS = 1_500
_CHUNK_LINES_SHOWN = 30
_CHUNKS_SHOWN_BLIND = 3


@dataclass(frozen=True)
class Slot:
    """One file to grade."""

    path: str
    # The grade that the candidate implies.
    grade: Grade
    # (line number, text) at the base commit; empty if the corpus lacks the file.
    code: list[tuple[int, str]]
    # What the fix does to it. None if it leaves the file alone.
    diff: FileDiff | None = None
    # The lines that are most like the query. They are chosen alike for gold and any other file.
    blind_code: Sequence[tuple[int, str]] = ()


@dataclass(frozen=True)
class AuditEvidence:
    """A sample with the files to grade."""

    sample: Sample
    slots: list[Slot]
    # What the change does to the files that have no slot, such as those that the query gives, by path.
    other_diffs: Mapping[str, FileDiff] = field(default_factory=dict)


def gather_evidence(
    benchmark: Benchmark, named: Mapping[str, Sequence[str]] | None = None
) -> Iterator[AuditEvidence]:
    """Yields the evidence for each sample, by snapshot.

    The proposed gold comes first, then other files of the right role: missing gold and hard negatives are there.
    `named` has, by sample id, files that come right after the gold.
    """
    runs = benchmark.under(protocol=FAIR).run([System(parse_retriever(name)) for name in _BASELINES])
    rankings = {
        sample.id: [run.details[index]["top_files"] for run in runs]
        for index, sample in enumerate(benchmark.samples)
    }
    for sample, snapshot in benchmark:
        diffs = diffs_of(sample, benchmark.finder)
        roles = benchmark.rules.roles_in(sample.repo)
        changed = [
            path for path in diffs if path in snapshot.files and is_eligible(sample.query, roles, path)
        ]
        first = [*sample.gold_files, *(named or {}).get(sample.id, ())]
        paths = list(dict.fromkeys([*first, *_paths_to_grade(sample, changed, rankings[sample.id])]))[:SLOTS]
        slots = [_slot(sample, snapshot, path, diffs.get(path)) for path in paths]
        yield AuditEvidence(sample, slots, {path: diff for path, diff in diffs.items() if path not in paths})


def _paths_to_grade(sample: Sample, changed: Sequence[str], rankings: Sequence[Sequence[str]]) -> list[str]:
    """The gold, some of what changed with it, then each ranking's first file, each one's second, and so on.

    A pooled sample names its own.
    """
    if sample.pooled_files:
        return [*sample.gold_files, *sample.pooled_files][:SLOTS]
    paths = list(dict.fromkeys([*sample.gold_files, *changed]))[: len(sample.gold_files) + _MAX_CHANGED_SLOTS]
    for same_rank in zip_longest(*rankings):
        paths += filter(None, same_rank)
    return list(dict.fromkeys(paths))[:SLOTS]


def _slot(sample: Sample, snapshot: Snapshot, path: str, diff: FileDiff | None) -> Slot:
    grade = _implied_grade(sample, path, changed_by_fix=diff is not None)
    if path not in snapshot.files:
        return Slot(path, grade, [], diff)
    document = snapshot.files[path]
    gold_ranges = [(span.start_line, span.end_line) for span in sample.spans if span.path == path]
    # The answer to a comment is counted in the lines of a later revision.
    changed_ranges = [hunk.base_lines for hunk in diff.hunks] if diff and not sample.answer else []
    matches = _best_matches(sample, document)
    code = _lines_around(document, gold_ranges or changed_ranges or matches[:1])
    return Slot(path, grade, code, diff, _lines_around(document, matches))


def _implied_grade(sample: Sample, path: str, *, changed_by_fix: bool) -> Grade:
    if path in sample.gold_files:
        return Grade.GOLD
    if path in sample.hard_negatives:
        return Grade.HARD_NEGATIVE
    if changed_by_fix or path in sample.paths("supporting_files"):
        return Grade.SUPPORTING
    return Grade.IRRELEVANT


def _lines_around(document: Document, ranges: Sequence[tuple[int, int]]) -> list[tuple[int, str]]:
    """The numbered lines of the ranges, with context."""
    lines = document.text.replace("\r\n", "\n").split("\n")
    numbers: set[int] = set()
    for start, end in ranges:
        first = max(start - _CONTEXT_LINES, 1)
        last = min(end + _CONTEXT_LINES, len(lines))
        numbers.update(range(first, last + 1))
    return [(number, lines[number - 1]) for number in sorted(numbers)]


def _best_matches(sample: Sample, document: Document) -> list[tuple[int, int]]:
    """A range in each of the chunks that are most like the query. With its context, it starts where the chunk does."""
    query_tokens = {token for token in tokenize(sample.query.plain) if len(token) >= _MIN_TOKEN_CHARS}
    chunks = [chunk for chunk in document.chunks if chunk.kind != "file"] or document.chunks
    best = nlargest(
        _CHUNKS_SHOWN_BLIND,
        chunks,
        key=lambda chunk: len(query_tokens.intersection(tokenize(chunk.text[:_CHUNK_START_CHARS]))),
    )
    return [
        (each.start_line + _CONTEXT_LINES, min(each.end_line, each.start_line + _CHUNK_LINES_SHOWN))
        for each in best
    ]
