"""A benchmark: samples, with the repositories, corpus, roles, rules and tags that belong to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

from curation.core.errors import DataError, require_among, some
from curation.core.executor import SERIAL, Workers
from curation.core.progress import notice
from curation.corpus.conditions import descends_from_original
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.opening import corpus_for
from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.protocol import Retriever
from curation.retrieval.registry import RankFunction, as_retriever
from curation.samples.dates import parse_date
from curation.samples.frozen import (
    Frozen,
)
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.evaluate import evaluate, set_aside_unscorable
from curation.scoring.outside import OutsideRun, score_outside_run
from curation.scoring.records import About
from curation.scoring.rules import FAIR, Rules
from curation.scoring.run import Run
from curation.scoring.slices import SLICES, HardSlice, hard_slice, proven_ids
from curation.scoring.system import System
from curation.scoring.tagging import HARD, Tags, find_shortcuts
from curation.workspace.manifest import Provenance
from curation.workspace.recipe import Recipe
from curation.workspace.version import (
    Version,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Benchmark:
    """Samples, and all that it takes to score a retriever on them."""

    samples: Sequence[Sample]
    # Knows the recipe's sources, and each repository's roles.
    finder: RepoFinder
    corpus: Corpus
    recipe: Recipe
    protocol: str
    # The version that the samples belong to or are meant for, and then those that lend it their corpus.
    versions: Sequence[Version] = ()
    workers: Workers = SERIAL
    # A snapshot that is not on this machine counts as missing.
    is_offline: bool = False
    # The tags that samples were frozen with. They are never worked out again.
    frozen_tags: Tags = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    # How the samples were narrowed, as a run's summary records it.
    chosen_by: About = field(default_factory=lambda: About())

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[tuple[Sample, Snapshot]]:
        """Goes by repository and age, so that one snapshot at a time is in memory."""
        samples_at = by_snapshot(self.scorable())
        for snapshot in self.corpus.snapshots(samples_at):
            for sample in samples_at[snapshot.ref]:
                yield sample, snapshot

    def with_samples(self, samples: Sequence[Sample]) -> Self:
        return replace(self, samples=samples)

    def under(self, *, protocol: str | None = None, profile: str | None = None) -> Self:
        """Returns the same samples under another protocol or corpus profile. None leaves either as it is."""
        corpus = self.corpus
        if profile:
            corpus = corpus_for(self.versions, profile_named(profile), self.finder, offline=self.is_offline)
        return replace(self, protocol=protocol or self.protocol, corpus=corpus)

    def narrowed(
        self,
        *,
        split: str | None = None,
        after: str | date | None = None,
        repos: Sequence[str] = (),
        tasks: Sequence[str] = (),
    ) -> Self:
        """Keeps one side of the split, the samples that became public after a date, or some repositories or tasks."""
        samples = self.samples
        chosen_by = self.chosen_by.copy()
        if repos:
            wanted = [repo.lower() for repo in repos]
            require_among(wanted, {sample.repo.lower() for sample in samples}, "repository")
            samples = [sample for sample in samples if sample.repo.lower() in wanted]
            chosen_by["repos"] = sorted(repos)
        if tasks:
            require_among(tasks, {sample.task.name for sample in samples}, "task")
            samples = [sample for sample in samples if sample.task.name in tasks]
            chosen_by["tasks"] = sorted(tasks)
        if split:
            splits = self.provenance.splits or {}
            require_among([split], splits, "split")
            ids = set(splits[split])
            samples = [sample for sample in samples if sample.id in ids]
            chosen_by["split"] = split
        if after is not None:
            moment = parse_date(str(after), end_of_day=True)
            if undated := sum(sample.date is None for sample in samples):
                notice(f"Leaving out {undated} samples that have no date.")
            samples = [sample for sample in samples if sample.date and sample.date > moment]
            # Narrowed twice, the samples are those after the later date.
            chosen_by["after"] = max(str(after), chosen_by.get("after") or str(after), key=parse_date)
        if not samples:
            raise DataError("--after and --split leave no sample")
        return replace(self, samples=samples, chosen_by=chosen_by)

    def sliced(self, name: str | None) -> Self:
        """Keeps the samples of the named slice, or all of them for None."""
        if name is None:
            return self
        require_among([name], SLICES, "slice")
        if name == HARD:
            hard = self._hard_by(self.shortcuts())
            ids, cautions = hard.ids, hard.cautions
            fix = " ".join(cautions) or "`arb health` counts the samples that each shortcut answers."
        else:
            ids, cautions, fix = proven_ids(self.samples), [], "`arb reproduce` proves samples."
        if not ids:
            raise DataError(f"of the {len(self)} samples, none is {name}", fix=fix)
        notice(" ".join([f"{len(ids)} of {len(self)} samples are {name}.", *cautions]))
        samples = [sample for sample in self.samples if sample.id in ids]
        return replace(self, samples=samples, chosen_by={**self.chosen_by, "slice": name})

    @cached_property
    def hard(self) -> HardSlice:
        return self._hard_by(self.tags)

    def _hard_by(self, tags: Tags) -> HardSlice:
        is_lasting = any(version.is_frozen_for_good for version in self.versions[:1])
        return hard_slice(self.samples, tags, self.provenance.unaudited_ids or () if is_lasting else None)

    def scorable(self, *, allow_skips: bool = False) -> list[Sample]:
        """Returns the samples that have gold and a snapshot. Unless skips are allowed, any other is an error."""
        scorable, _ = set_aside_unscorable(self.samples, self.corpus, allow_skips=allow_skips)
        return scorable

    @property
    def is_from_original(self) -> bool:
        return any(map(descends_from_original, self.versions))

    @cached_property
    def rules(self) -> Rules:
        repos = sorted({sample.repo for sample in self.samples})
        return Rules(self.protocol, {repo: self.finder.roles(repo) for repo in repos})

    @cached_property
    def fair_rules(self) -> Rules:
        return replace(self.rules, protocol=FAIR)

    @cached_property
    def without_history(self) -> list[str]:
        """The repositories whose whole history up to the base commits is not on this machine."""
        lacking = []
        for repo, refs in by_repo(snapshot_refs(self.samples)):
            commits = [ref.commit for ref in refs]
            repository = self.finder.get_offline(repo, commits)
            if not repository or repository.missing_commits(commits) or is_shallow(repository):
                lacking.append(repo)
        return lacking

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """The shortcuts that answer each sample, for those that were frozen with them or can be tagged here."""
        new = [sample for sample in self.samples if sample.id not in self.frozen_tags]
        new = [sample for sample in new if sample.repo not in self.without_history]
        absent = set(self.corpus.missing(snapshot_refs(new)))
        new = [sample for sample in new if sample.ref not in absent]
        known = {
            **self.frozen_tags,
            **find_shortcuts(new, self.corpus, self.finder, self.fair_rules, self.workers),
        }
        return {sample.id: list(known[sample.id]) for sample in self.samples if sample.id in known}

    def shortcuts(self) -> dict[str, list[str]]:
        """Returns `tags` for every sample, cloning what that takes, or else raises."""
        new = [sample for sample in self.samples if sample.id not in self.frozen_tags]
        for repo, refs in by_repo(snapshot_refs(new)):
            self.finder.get(repo, [ref.commit for ref in refs])
        # A copy, since `tags` may have been asked for before the clones were there.
        tags = replace(self).tags
        if repos := sorted({sample.repo for sample in new if sample.id not in tags}):
            cause = f"shortcuts cannot be told without the snapshots and the whole history of {some(repos)}"
            raise DataError(cause, fix="Put full clones of these in ARB_REPOS.")
        return tags

    def run(self, systems: Sequence[System], *, allow_skips: bool = False, resume: bool = True) -> list[Run]:
        """Scores the systems together, so that they share each snapshot's indexes."""
        runs = evaluate(
            systems,
            self.samples,
            self.corpus,
            finder=self.finder,
            rules=self.rules,
            workers=self.workers,
            allow_skips=allow_skips,
            resume=resume,
        )
        return [replace(run, about={**run.about, **self.chosen_by}) for run in runs]

    def score(self, rankings: OutsideRun, *, name: str, candidate_filter: str = "all_files") -> Run:
        """Scores rankings that were made elsewhere."""
        run = score_outside_run(
            rankings,
            self.samples,
            self.corpus,
            name=name,
            candidate_filter=candidate_filter,
            rules=self.rules,
            finder=self.finder,
        )
        return replace(run, about={**run.about, **self.chosen_by})

    def evaluate(
        self,
        retriever: str | Retriever | RankFunction,
        *,
        candidate_filter: str = "all_files",
        name: str = "",
        split: str | None = None,
        after: str | date | None = None,
        protocol: str | None = None,
        slice: str | None = None,
    ) -> Run:
        """Scores a built-in retriever by name, or a function from a Request to paths, best first.

        `split` and `after` narrow the samples as they do in `load`, and `slice` to the "hard" or the "proven"
        ones. `protocol` takes the place of the version's own.
        """
        spec = retriever if isinstance(retriever, str) else ""
        system = System(as_retriever(retriever), candidate_filter, name, spec=spec)
        [run] = self.under(protocol=protocol).narrowed(split=split, after=after).sliced(slice).run([system])
        return run


@dataclass(frozen=True, kw_only=True, eq=False)
class FrozenBenchmark(Benchmark):
    """The benchmark of one whole frozen version."""

    frozen: Frozen
