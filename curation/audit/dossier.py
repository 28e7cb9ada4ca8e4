"""All that an auditor needs to decide a sample without opening GitHub."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from curation.audit.terms import Grade
from curation.core.executor import Workers
from curation.corpus.corpus import Corpus
from curation.corpus.snapshot import Document, Snapshot
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.retrieval.words import tokenize
from curation.samples.sample import Sample, by_snapshot
from curation.scoring.evaluate import System, evaluate

# How many files a page shows.
SLOTS = 8
_BASELINES = ("bm25", "lexical", "repomap")
_CONTEXT_LINES = 8
_HUNK_CONTEXT_LINES = 2
_MAX_LINES = 80
# In a file that the fix leaves alone, the chunk whose start shares the most words with the query is shown.
_MIN_TOKEN_CHARS = 3
_CHUNK_START_CHARS = 1_500
_CHUNK_LINES_SHOWN = 30


@dataclass(frozen=True)
class Slot:
    """One file to grade."""

    path: str
    # The grade that the candidate implies.
    grade: Grade
    # (line number, text) at the base commit; empty if the corpus lacks the file.
    code: list[tuple[int, str]]
    # What the fix changes in it.
    hunks: Sequence[Hunk]


@dataclass(frozen=True)
class Dossier:
    """A sample with the files to grade."""

    sample: Sample
    slots: list[Slot]


def dossiers(
    samples: Sequence[Sample], corpus: Corpus, finder: RepoFinder, workers: Workers
) -> Iterator[Dossier]:
    """A dossier for each sample, by snapshot.

    The proposed gold comes first, then what the baselines rank highest: missing gold and hard negatives are there.
    """
    for sample in samples:
        if len(sample.gold_files) > SLOTS:
            cause = f"has {len(sample.gold_files)} gold files, and a page shows {SLOTS}"
            raise sample.error(cause, "Use a sheet for it.")
    systems = [System(parse_retriever(name)) for name in _BASELINES]
    runs = evaluate(systems, samples, corpus, workers=workers, finder=finder)
    rankings = {}
    for index, sample in enumerate(samples):
        rankings[sample.id] = [run.details[index]["top_files"] for run in runs]
    groups = by_snapshot(samples)
    for snapshot in corpus.snapshots(list(groups)):
        for sample in groups[snapshot.ref]:
            paths = _paths_to_grade(sample, rankings[sample.id])
            hunks = _fix_hunks(sample, paths, finder)
            yield Dossier(sample, [_slot(sample, snapshot, path, hunks.get(path, ())) for path in paths])


def _paths_to_grade(sample: Sample, rankings: Sequence[Sequence[str]]) -> list[str]:
    """The gold, then each ranking's first file, then each one's second, and so on."""
    paths = list(sample.gold_files)
    for same_rank in zip_longest(*rankings):
        paths += [path for path in same_rank if path and path not in sample.query.given_files]
    return list(dict.fromkeys(paths))[:SLOTS]


def _fix_hunks(sample: Sample, paths: Sequence[str], finder: RepoFinder) -> dict[str, list[Hunk]]:
    """What the fix changes in these files, by path at the base. Empty if its commits are not at hand."""
    if not sample.fix_commit or not sample.fix_commit.isalnum():
        return {}
    repository = finder.at_hand(sample.repo, [sample.fix_commit])
    if not repository:
        return {}
    base = repository.resolve(sample.base_commit)
    fix = repository.resolve(sample.fix_commit)
    if not base or not fix:
        return {}
    [changed] = changed_files(repository, [(base, fix)])
    files = [file for file in changed if file.old_path in paths]
    hunks = hunks_between(repository, base, fix, files, context=_HUNK_CONTEXT_LINES)
    return {file.old_path: hunks[file.path] for file in files}


def _slot(sample: Sample, snapshot: Snapshot, path: str, hunks: Sequence[Hunk]) -> Slot:
    grade = _implied_grade(sample, path, changed_by_fix=bool(hunks))
    if path not in snapshot.files:
        return Slot(path, grade, [], hunks)
    document = snapshot.files[path]
    gold_ranges = [(span.start_line, span.end_line) for span in sample.spans if span.path == path]
    changed_ranges = [hunk.base_lines for hunk in hunks]
    ranges = gold_ranges or changed_ranges or [_best_match(sample, document)]
    return Slot(path, grade, _lines_around(document, ranges), hunks)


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
    return [(number, lines[number - 1]) for number in sorted(numbers)[:_MAX_LINES]]


def _best_match(sample: Sample, document: Document) -> tuple[int, int]:
    """A range in the chunk that is most like the query. With its context, it starts where the chunk does."""
    query_tokens = {token for token in tokenize(sample.query.plain) if len(token) >= _MIN_TOKEN_CHARS}
    chunks = [chunk for chunk in document.chunks if chunk.kind != "file"] or document.chunks
    best = max(
        chunks, key=lambda chunk: len(query_tokens.intersection(tokenize(chunk.text[:_CHUNK_START_CHARS])))
    )
    return best.start_line + _CONTEXT_LINES, min(best.end_line, best.start_line + _CHUNK_LINES_SHOWN)
