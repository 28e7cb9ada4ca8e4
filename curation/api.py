"""The Python API: load a version, go through its samples with their snapshots, and evaluate a function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.corpus.corpus import Corpus
from curation.corpus.opening import corpus_for
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.registry import RankFunction, as_retriever
from curation.samples.frozen import load_frozen
from curation.samples.sample import Query, Sample, by_snapshot
from curation.scoring.evaluate import System, evaluate, set_aside_unscorable
from curation.scoring.run import Run
from curation.scoring.statistics import compare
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
    samples: Sequence[Sample]
    corpus: Corpus
    finder: RepoFinder

    def __iter__(self) -> Iterator[tuple[Sample, Snapshot]]:
        """By repository and age, so that one snapshot at a time is in memory."""
        set_aside_unscorable(self.samples, self.corpus, allow_skips=False)
        groups = by_snapshot(self.samples)
        for snapshot in self.corpus.snapshots(list(groups)):
            yield from ((sample, snapshot) for sample in groups[snapshot.ref])

    def __len__(self) -> int:
        return len(self.samples)

    def evaluate(
        self,
        retriever: str | Retriever | RankFunction,
        *,
        candidate_filter: str = "all_files",
        name: str = "",
    ) -> Run:
        """Score a built-in retriever by name, or a function from a Request to paths, best first."""
        system = System(as_retriever(retriever), candidate_filter, name)
        return evaluate([system], self.samples, self.corpus, finder=self.finder)[0]


def load(version: str, root: Path | str = ".") -> Benchmark:
    """A frozen version of a workspace. Snapshots come from its corpus, else from git."""
    place = Version.at(root, version)
    finder = RepoFinder.configured().for_version(place)
    return Benchmark(load_frozen(place).samples, corpus_for(place, finder), finder)
