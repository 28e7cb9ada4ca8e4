"""The Python API: load a version, go through its samples with their snapshots, and evaluate a function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from curation.corpus.corpus import Corpus
from curation.corpus.opening import corpus_for
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.registry import RankFunction, as_retriever
from curation.samples.choosing import narrow, parse_date
from curation.samples.frozen import load_frozen, provenance_at
from curation.samples.repo_roles import roles_by_repo
from curation.samples.sample import Query, Sample, by_snapshot
from curation.scoring.evaluate import System, evaluate, set_aside_unscorable
from curation.scoring.rules import PUBLISHED, Rules
from curation.scoring.run import Run
from curation.scoring.statistics import compare
from curation.scoring.tagging import Tagger
from curation.workspace.version import Version

__all__ = [
    "Benchmark",
    "Query",
    "Ranking",
    "Request",
    "Retriever",
    "Run",
    "Sample",
    "Snapshot",
    "compare",
    "load",
]


@dataclass(frozen=True)
class Benchmark:
    """Samples, and the corpus that holds their snapshots. `load` makes one."""

    samples: Sequence[Sample]
    corpus: Corpus
    finder: RepoFinder
    # The version's folder, whose manifest lists the splits.
    folder: Path | None = None
    # What the samples were narrowed to. A run's summary records both.
    split: str | None = None
    after: str | None = None

    def __iter__(self) -> Iterator[tuple[Sample, Snapshot]]:
        """By repository and age, so that one snapshot at a time is in memory."""
        set_aside_unscorable(self.samples, self.corpus, allow_skips=False)
        samples_at = by_snapshot(self.samples)
        for snapshot in self.corpus.snapshots(list(samples_at)):
            for sample in samples_at[snapshot.ref]:
                yield sample, snapshot

    def __len__(self) -> int:
        return len(self.samples)

    def evaluate(
        self,
        retriever: str | Retriever | RankFunction,
        *,
        candidate_filter: str = "all_files",
        name: str = "",
        split: str | None = None,
        after: str | date | None = None,
        protocol: str = PUBLISHED,
        slice: str | None = None,
    ) -> Run:
        """Score a built-in retriever by name, or a function from a Request to paths, best first.

        `split` and `after` narrow the samples as they do in `load`, and `slice="hard"` to those that no shortcut
        answers. Under `protocol="fair"`, given files and files of the wrong role leave the ranking.
        """
        system = System(as_retriever(retriever), candidate_filter=candidate_filter, name=name)
        chosen = _narrowed(self, split=split, after=after)
        rules = Rules(protocol, self._tagger.roles)
        samples = self._tagger.sliced(chosen.samples, slice)
        [run] = evaluate([system], samples, self.corpus, finder=self.finder, rules=rules)
        return run.narrowed_by(split=chosen.split, after=chosen.after, slice=slice)

    def shortcuts(self) -> dict[str, list[str]]:
        """The names of the shortcuts that answer each sample, by its id. A hard sample has none."""
        return self._tagger.all_tags(self.samples)

    @cached_property
    def _tagger(self) -> Tagger:
        provenance = provenance_at(self.folder)
        roles = roles_by_repo(self.samples, provenance, self.finder)
        return Tagger(corpus=self.corpus, finder=self.finder, roles=roles, frozen=provenance.shortcuts or {})


def load(
    version: str, root: Path | str = ".", *, split: str | None = None, after: str | date | None = None
) -> Benchmark:
    """A frozen version of a workspace. Snapshots come from its corpus, else from git.

    `split` keeps one side of the version's split, and `after` the samples that became public after a date.
    """
    place = Version.at(root, version)
    finder = RepoFinder.configured().for_version(place)
    samples = load_frozen(place).samples
    whole = Benchmark(samples, corpus_for(place, finder), finder, folder=place.benchmark)
    return _narrowed(whole, split=split, after=after)


def _narrowed(benchmark: Benchmark, *, split: str | None, after: str | date | None) -> Benchmark:
    if split:
        samples = narrow(benchmark.samples, benchmark.folder, split=split)
        benchmark = replace(benchmark, samples=samples, split=split)
    if after is not None:
        samples = narrow(benchmark.samples, benchmark.folder, after=str(after))
        # Narrowed twice, the samples are those after the later date.
        latest = max(str(after), benchmark.after or str(after), key=parse_date)
        benchmark = replace(benchmark, samples=samples, after=latest)
    return benchmark
