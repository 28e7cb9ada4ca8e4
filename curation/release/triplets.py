"""Training data: a query, a passage of its gold, and one of a wrong file that search ranks highly."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from curation.benchmark import Benchmark
from curation.checks.duplicates import related_to
from curation.core.errors import DataError, require_among
from curation.core.files import atomic_writer
from curation.core.progress import notice
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.health.overlap import overlap, samples_among
from curation.repos.diffs import changed_files, paths_of
from curation.repos.patches import old_paths
from curation.retrieval.registry import parse_retriever
from curation.retrieval.retrievers.embedding import passage
from curation.retrieval.words import tokenize
from curation.samples.frozen import read_provenance
from curation.samples.sample import Sample, Span
from curation.scoring.run import scored_files
from curation.scoring.system import System

_BASELINES = ("bm25", "lexical")
_NEGATIVES_PER_GOLD = 3


class Triplet(msgspec.Struct):
    """The texts are those that `embedding` gives a model. A loss takes them by their order, not by their names."""

    anchor: str
    positive: str
    negative: str
    sample_id: str


def for_training(benchmark: Benchmark, split: str | None, against: Sequence[Path]) -> Benchmark:
    """Keeps the named split, or else what each version has to train on, less what overlaps test or other benchmarks."""
    chosen, tested = [], []
    for place, own in groupby(benchmark.samples, lambda sample: sample.origin and sample.origin.path):
        splits = (read_provenance(place.parent).splits if place else None) or {}
        name = split or ("train" if "train" in splits else "dev")
        if splits or split:
            require_among([name], splits, "split")
            notice(f"Taking the split {name} of {place}.")
        wanted, test = set(splits.get(name, ())), set(splits.get("test", ()))
        for sample in own:
            if sample.id in wanted or not splits:
                chosen.append(sample)
            elif sample.id in test:
                tested.append(sample)
    if related := related_to(tested, chosen):
        notice(f"Leaving out {len(related)} samples that share a change or a query with test.")
    samples = [
        each for each in chosen if each.gold_files and not each.awaits_reproduction and each.id not in related
    ]
    for other in against:
        shared = overlap(samples, other, benchmark.finder).keys() | related_to(samples_among(other), samples)
        notice(f"Leaving out {len(shared)} samples that overlap {other}.")
        samples = [sample for sample in samples if sample.id not in shared]
    if not samples:
        raise DataError("no sample with a query and gold is left to train on")
    return benchmark.with_samples(samples)


def write_triplets(benchmark: Benchmark, out: Path) -> int:
    """Returns how many."""
    runs = benchmark.run([System(parse_retriever(name)) for name in _BASELINES])
    rankings = [{row["sample_id"]: scored_files(row) for row in run.details} for run in runs]
    count = 0
    with atomic_writer(out) as stream:
        for sample, snapshot in benchmark:
            in_turn = [
                path for paths in zip(*(each[sample.id] for each in rankings), strict=False) for path in paths
            ]
            may_be_right = _may_be_right(sample, benchmark)
            wrong = [path for path in (*sample.hard_negatives, *in_turn) if path not in may_be_right]
            for triplet in _triplets(
                sample, snapshot, [path for path in dict.fromkeys(wrong) if path in snapshot.files]
            ):
                stream.write(msgspec.json.encode(triplet) + b"\n")
                count += 1
    return count


def _may_be_right(sample: Sample, benchmark: Benchmark) -> set[str]:
    """The gold, what supports it, and whatever else its change touched."""
    paths = {
        *sample.gold_files,
        *sample.supporting_files,
        *sample.query.given_files,
        *sample.query.patch_files,
    }
    paths.update(sample.paths("root_cause_files"), sample.paths("related_tests"))
    paths.update(old_paths("\n".join(sample.patches or ())))
    if sample.fix_commit:
        clone = benchmark.finder.get(sample.repo, sample.commits)
        if clone.missing_commits(sample.commits):
            notice(
                f"The fix of {sample.id} is not in the clone, so a negative may have changed with its gold."
            )
            return paths
        paths.update(paths_of(changed_files(clone, [(sample.base_commit, sample.fix_commit)])[0]))
    return paths


def _triplets(sample: Sample, snapshot: Snapshot, wrong: Sequence[str]) -> Iterator[Triplet]:
    words = set(tokenize(sample.query.plain))

    def passage_of(path: str) -> str:
        chunk = _best_chunk(snapshot.files[path], [span for span in sample.spans if span.path == path], words)
        return passage(path, chunk.kind, chunk.symbol, chunk.text)

    negatives = list(map(passage_of, wrong[:_NEGATIVES_PER_GOLD]))
    for positive in map(passage_of, filter(snapshot.files.__contains__, sample.gold_files)):
        yield from (Triplet(sample.query.text, positive, negative, sample.id) for negative in negatives)


def _best_chunk(document: Document, spans: Sequence[Span], words: set[str]) -> Chunk:
    """The one with most of the spans' lines, and of those, most of the query's words. A whole file is the last resort."""

    def worth(chunk: Chunk) -> tuple[bool, int, int]:
        lines = sum(
            max(min(chunk.end_line, end) - max(chunk.start_line, start) + 1, 0) for _, start, end in spans
        )
        is_part = chunk.kind != "file"
        return is_part and (lines > 0 or not spans), lines, len(words.intersection(tokenize(chunk.text)))

    return max(document.chunks, key=worth)
