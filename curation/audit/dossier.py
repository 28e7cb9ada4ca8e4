"""All that an auditor needs to decide a sample without opening GitHub."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from curation.audit.verdicts import GOLD, HARD_NEGATIVE, IRRELEVANT, SUPPORTING
from curation.core.executor import Workers
from curation.corpus.corpus import Corpus
from curation.corpus.snapshot import Document, Snapshot
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.retrieval.words import tokenize
from curation.samples.sample import Sample, by_snapshot
from curation.scoring.evaluate import System, evaluate

SLOTS = 8
_BASELINES = ("bm25", "lexical", "repomap")
_CONTEXT_LINES = 8
_MAX_LINES = 80


@dataclass(frozen=True)
class Slot:
    path: str
    # The grade that the candidate implies.
    grade: str
    # (line number, text) at the base commit.
    code: list[tuple[int, str]]
    hunks: Sequence[Hunk]


@dataclass(frozen=True)
class Dossier:
    sample: Sample
    slots: list[Slot]


def dossiers(
    samples: Sequence[Sample], corpus: Corpus, finder: RepoFinder, workers: Workers
) -> Iterator[Dossier]:
    """The proposed gold, then what the baselines rank highest: there hide missing gold and hard negatives."""
    for sample in samples:
        if len(sample.gold_files) > SLOTS:
            raise sample.error(
                f"has {len(sample.gold_files)} gold files, and a page shows {SLOTS}", "Use a sheet for it."
            )
    systems = [System(parse_retriever(name)) for name in _BASELINES]
    runs = evaluate(systems, samples, corpus, workers=workers, finder=finder)
    ranked = {sample.id: [run.details[n]["top_files"] for run in runs] for n, sample in enumerate(samples)}
    groups = by_snapshot(samples)
    for snapshot in corpus.snapshots(list(groups)):
        for sample in groups[snapshot.ref]:
            rivals = (
                p
                for p in chain.from_iterable(zip_longest(*ranked[sample.id]))
                if p and p not in sample.query.given_files
            )
            paths = list(dict.fromkeys([*sample.gold_files, *rivals]))[:SLOTS]
            hunks = _fix_hunks(sample, paths, finder)
            yield Dossier(sample, [_slot(sample, snapshot, path, hunks.get(path, ())) for path in paths])


def _fix_hunks(sample: Sample, paths: Sequence[str], finder: RepoFinder) -> dict[str, list[Hunk]]:
    fix = sample.fix_commit
    repository = finder.at_hand(sample.repo, [fix]) if fix and fix.isalnum() else None
    commits = (
        [repository.resolve(commit) for commit in (sample.base_commit, fix)] if repository and fix else []
    )
    if not repository or not commits[0] or not commits[1]:
        return {}
    files = [
        file for file in changed_files(repository, [(commits[0], commits[1])])[0] if file.old_path in paths
    ]
    hunks = hunks_between(repository, commits[0], commits[1], files, context=2)
    return {file.old_path: hunks[file.path] for file in files}


def _slot(sample: Sample, snapshot: Snapshot, path: str, hunks: Sequence[Hunk]) -> Slot:
    implied = {
        GOLD: sample.gold_files,
        HARD_NEGATIVE: sample.hard_negatives,
        SUPPORTING: sample.paths("supporting_files"),
    }
    grade = next(
        (grade for grade, paths in implied.items() if path in paths), SUPPORTING if hunks else IRRELEVANT
    )
    if path not in snapshot.files:
        return Slot(path, grade, [], hunks)
    document = snapshot.files[path]
    places = [span[1:] for span in sample.spans if span.path == path] or [hunk.base_lines for hunk in hunks]
    lines = document.text.replace("\r\n", "\n").split("\n")
    wanted = {
        number
        for start, end in places or [_best_match(sample, document)]
        for number in range(max(start - _CONTEXT_LINES, 1), min(end + _CONTEXT_LINES, len(lines)) + 1)
    }
    return Slot(path, grade, [(number, lines[number - 1]) for number in sorted(wanted)[:_MAX_LINES]], hunks)


def _best_match(sample: Sample, document: Document) -> tuple[int, int]:
    query = {token for token in tokenize(sample.query.plain) if len(token) > 2}
    symbols = [chunk for chunk in document.chunks if chunk.kind != "file"] or document.chunks
    best = max(symbols, key=lambda chunk: len(query.intersection(tokenize(chunk.text[:1_500]))))
    return best.start_line + _CONTEXT_LINES, min(best.end_line, best.start_line + 30)
