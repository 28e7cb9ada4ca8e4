"""The candidates of one task in one repository: opening and mining it, and what earlier runs found out."""

import os
import time
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct, structs

from curation.benchmark import Benchmark
from curation.campaigns.grow.likely_shortcuts import likely_shortcuts
from curation.campaigns.grow.scheduler import Backlog
from curation.campaigns.grow.status import GrowthFolder
from curation.campaigns.grow.targets import recency
from curation.checks.gates import Drop, Funnel, Gate
from curation.checks.reasons import Reason
from curation.core.environment import hide_credentials
from curation.core.errors import UsageError
from curation.core.executor import SERIAL, Workers
from curation.core.journal import Journal
from curation.core.jsonl import Json, digest
from curation.core.records import from_json, to_json
from curation.core.resources import code_digest
from curation.mining.miner import Miner
from curation.mining.pipeline import MiningOptions, RepositoryMiner
from curation.mining.repository import MinedRepository
from curation.mining.sources.github.address import address_of
from curation.mining.sources.source import SourceOptions
from curation.mining.spans import with_spans
from curation.proving.options import ProofOptions
from curation.proving.outcomes import ProofCost
from curation.proving.proven_samples import stands_unproven
from curation.proving.prover import WORTH_RETRYING, Attempt
from curation.proving.task_proof import task_proofs
from curation.repos.finder import folder_name
from curation.samples.dates import parse_date
from curation.samples.reading import load_samples
from curation.samples.sample import Sample
from curation.samples.task import tasks
from curation.workspace.recipe import GrowRepo, Recipe

# Where no date is given, candidates are proven from so long before the newest change. Older ones seldom build.
_PROVABLE_PERIOD = timedelta(days=6 * 365)


class Mined(Struct, frozen=True, kw_only=True):
    """What mining came to, as the journal keeps it. The candidates are in a file of their own."""

    source: str = ""
    # Counts by reason.
    dropped: dict[Reason, int] = {}
    seconds: float = 0
    cpu_seconds: float = 0
    # For candidates that await their tests, by id.
    likely_shortcuts: dict[str, list[str]] = {}


class Proving(Enum):
    """What a growth does about the proofs of one task."""

    REQUIRED = auto()
    # Unproven samples fill what the proven ones leave of the target.
    PREFERRED = auto()
    # Samples are queued as they were mined, and proven once nothing else is left to do.
    AFTERWARDS = auto()
    SKIPPED = auto()

    @classmethod
    def of(cls, task: str, recipe: Recipe) -> "Proving":
        if recipe.skips_proof(task) or not tasks()[task].can_be_proven:
            return cls.SKIPPED
        if recipe.requires_proof(task):
            return cls.REQUIRED
        return (
            cls.AFTERWARDS if task_proofs()[task].only_checks and task not in recipe.proof else cls.PREFERRED
        )

    @property
    def comes_first(self) -> bool:
        return self in (Proving.REQUIRED, Proving.PREFERRED)


@dataclass(eq=False)
class RepoTask:
    """One task of one repository."""

    entry: GrowRepo
    miner: Miner
    proving: Proving
    # Set once the repository has been opened.
    repo: MinedRepository | None = None
    # Why it could not be opened or mined.
    failure: str = ""
    mined: Mined = field(default_factory=Mined)
    candidates: list[Sample] = field(default_factory=list)
    # The candidates whose tests are to be run.
    backlog: Backlog = field(default_factory=Backlog)
    # Those that are samples as they were mined, and those that were taken for want of proofs.
    ready: list[Sample] = field(default_factory=list)
    unproven: list[Sample] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.repo.name if self.repo else hide_credentials(self.entry.repo)

    @property
    def as_opened(self) -> GrowRepo:
        return structs.replace(
            self.entry,
            repo=hide_credentials(self.entry.repo),
            name=self.name,
            folder=(self.repo.folder if self.repo else "") or None,
        )

    @property
    def awaits_mining(self) -> bool:
        return not self.mined.source and not self.failure

    @property
    def samples(self) -> list[Sample]:
        return list({each.id: each for each in (*self.ready, *self.backlog.proven, *self.unproven)}.values())

    @property
    def finds_spans_later(self) -> bool:
        """Few of thousands of candidates are ever tried, so only those get their spans."""
        return self.proving.comes_first and self.miner.spans_from_fix and not self.miner.needs_proof

    def with_spans(self, samples: Sequence[Sample], workers: Workers = SERIAL) -> list[Sample]:
        if self.repo is None or not self.finds_spans_later or not samples:
            return list(samples)
        return with_spans(samples, self.repo.git, workers)

    def with_symbols(self, proven: Sample, candidate: Sample) -> Sample:
        """Adds the names of the changed functions, which are found together with the spans."""
        [located] = self.with_spans([candidate])
        symbols = {"root_cause_symbols": located.paths("root_cause_symbols")}
        return proven.updated(gold=symbols) if self.finds_spans_later else proven

    def take(self, candidates: list[Sample], settled: Container[str]) -> None:
        """Sorts the mined candidates into those to prove and those that need no proof, as the `settled` ids do not."""
        self.candidates = candidates
        self.backlog.waiting = [sample for sample in self.to_prove(candidates) if sample.id not in settled]
        self.backlog.likely_shortcuts = self.mined.likely_shortcuts
        self.ready = [
            sample
            for sample in candidates
            if sample.id in settled or not (self._wants_proof(sample) or sample.awaits_reproduction)
        ]

    def to_prove(self, candidates: Sequence[Sample]) -> list[Sample]:
        wanted = list(filter(self._wants_proof, candidates))
        dates = [sample.date for sample in wanted if sample.date]
        if self.entry.since or self.miner.needs_proof or not dates:
            return wanted
        start = max(dates) - _PROVABLE_PERIOD
        return [sample for sample in wanted if not sample.date or sample.date >= start]

    def without_proof(self) -> list[Sample]:
        """Returns the candidates that stand unproven: those that were tried in vain, and those that never were."""
        tried = {attempt.candidate.id: attempt for attempt in self.backlog.finished}
        in_vain = [attempt.kept for attempt in tried.values() if attempt.reason]
        ready = {sample.id for sample in self.ready}
        untried = [each for each in self.candidates if each.id not in tried and each.id not in ready]
        spare = [each for each in (*in_vain, *untried) if isinstance(each, Sample) and stands_unproven(each)]
        recent = recency(spare)
        return sorted(spare, key=lambda each: -each.strength - recent[each.id])

    def _wants_proof(self, candidate: Sample) -> bool:
        """A failure from CI needs none unless the recipe says so, since CI has run it."""
        is_worth_trying = candidate.awaits_reproduction or stands_unproven(candidate)
        return self.proving is Proving.REQUIRED or (self.proving is Proving.PREFERRED and is_worth_trying)


class CandidateStore:
    """Mines candidates into `work/<v>/mined/`, and mines again only when the refs, the settings or arb have changed."""

    def __init__(self, folder: GrowthFolder, journal: Journal, inherited: Benchmark, *, update: bool):
        self._update = update
        self._folder = folder
        self._journal = journal
        self._inherited = inherited

    def open_miner(self, each: RepoTask, repo: MinedRepository) -> RepositoryMiner:
        entry, miner = each.entry, each.miner
        changes = SourceOptions(
            since=parse_date(entry.since) if entry.since else None,
            until=parse_date(entry.until, end_of_day=True) if entry.until else None,
            branches=entry.branches,
            branches_may_lack=True,
            raw_dir=self._folder.raw,
            update=self._update,
        )
        # History holds no reviews, so a task that needs them looks elsewhere.
        source = None if entry.source == "git" and miner.needs else entry.source
        profile = self._inherited.corpus.profile
        options = MiningOptions(
            changes=changes,
            source=source,
            exclude=self._inherited.samples,
            profile=profile,
            proves_next=True,
            finds_spans=not each.finds_spans_later,
        )
        mining = RepositoryMiner(repo, options)
        # Without a token, a crawl would keep all the other repositories waiting.
        if source is None and repo.origin and mining.source(miner).name == "github":
            address = address_of(repo.origin)
            if not address.token:
                raise UsageError(f"there are no Gerrit reviews, and GitHub's need {address.token_name}")
        return mining

    def candidates(self, each: RepoTask, mining: RepositoryMiner, gate: Gate) -> tuple[Mined, list[Sample]]:
        """Returns those that pass the gate. It may differ from run to run, so the files hold the others too."""
        mined, found = self._mined(each, mining)
        funnel = Funnel.of(map(gate, found))
        dropped = Counter(mined.dropped) + Counter(drop.reason for drop in funnel.dropped)
        return structs.replace(mined, dropped=dict(dropped)), funnel.kept

    def _mined(self, each: RepoTask, mining: RepositoryMiner) -> tuple[Mined, list[Sample]]:
        entry, miner, repo = each.entry, each.miner, mining.repo
        source = mining.source(miner).name
        name = folder_name(repo.name) + (f".{digest(repo.folder)[:6]}" if repo.folder else "")
        path = self._folder.path / "mined" / f"{name}.{miner.task}.jsonl"
        tips = repo.refs("refs/heads", "refs/remotes", "refs/changes") | {
            "HEAD": repo.git.resolve("HEAD") or ""
        }
        settings = repo.finder.settings(repo.name).identity()
        excluded = [sample.id for sample in self._inherited.samples]
        rules = [self._inherited.corpus.profile, code_digest("mining", "checks", "languages")]
        key = digest([path.name, to_json(entry), source, tips, settings, excluded, rules, each.proving.name])
        if key in self._journal.results and path.exists() and not self._update:
            return from_json(Mined, self._journal.results[key]), samples_so_far(path)

        started = time.monotonic()
        cpu_before = sum(os.times()[:4])
        changes = mining.changes(miner)
        if miner.needs_proof and not entry.since:
            changes = [one for one in changes if changes[-1].merged_at - one.merged_at <= _PROVABLE_PERIOD]
        funnel = mining.mine(miner, changes)
        funnel.write(path)
        mined = Mined(
            source=source,
            dropped=dict(Counter(drop.reason for drop in funnel.dropped)),
            likely_shortcuts=likely_shortcuts(each.to_prove(funnel.kept), repo),
            seconds=round(time.monotonic() - started, 1),
            cpu_seconds=round(sum(os.times()[:4]) - cpu_before, 1),
        )
        self._journal.add(key, to_json(mined))
        return mined, funnel.kept


def samples_so_far(path: Path) -> list[Sample]:
    return load_samples([path]) if path.exists() and path.stat().st_size else []


class _Format2Attempt(Struct, frozen=True, kw_only=True):
    """A proof as `grow` stored it in the release of format 2, before it shared the prover's journal.

    It has either a sample or a reason.
    """

    sample: Json | None = None
    reason: Reason = Reason.NO_FAILURE
    detail: str = ""
    seconds: float = 0
    cpu_seconds: float = 0


def format_2_attempts(
    journal: Journal, candidates: Sequence[Sample], repo: MinedRepository, options: ProofOptions
) -> dict[str, Attempt]:
    """Reads the proofs of a journal of format 2, by the candidate's id.

    They do not say how often the tests ran, so they stand unless more runs than usual are asked for.
    """
    if options.repeats > ProofOptions.repeats:
        return {}
    settings = repo.finder.settings(repo.name).identity()
    attempts = {}
    for candidate in candidates:
        if entry := journal.results.get(digest([candidate.id, candidate.ref, settings])):
            saved = from_json(
                _Format2Attempt, {key: value for key, value in entry.items() if value is not None}
            )
            # Such a timeout may only mean that the scheduler gave up waiting.
            if saved.sample or not (
                saved.reason is Reason.TIMEOUT or (options.retry and saved.reason in WORTH_RETRYING)
            ):
                result = Sample(saved.sample) if saved.sample else Drop(saved.reason, saved.detail, candidate)
                attempts[candidate.id] = Attempt(
                    candidate, result, ProofCost(total=saved.seconds, cpu=saved.cpu_seconds)
                )
    return attempts
