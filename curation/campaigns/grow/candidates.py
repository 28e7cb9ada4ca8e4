"""The candidates of one task in one repository: opening and mining it, and what earlier runs found out."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from curation.benchmark import Benchmark
from curation.campaigns.grow.likely_shortcuts import likely_shortcuts
from curation.campaigns.grow.scheduler import Backlog
from curation.campaigns.grow.status import GrowthFolder
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.core.errors import UsageError
from curation.core.journal import Journal
from curation.core.jsonl import Json, digest
from curation.core.records import from_json, to_json
from curation.core.resources import code_digest
from curation.mining.miner import Miner
from curation.mining.pipeline import MiningOptions, RepositoryMiner
from curation.mining.repository import MinedRepository
from curation.mining.sources.github.address import address_of
from curation.mining.sources.source import SourceOptions
from curation.proving.options import ProofOptions
from curation.proving.outcomes import ProofCost
from curation.proving.prover import WORTH_RETRYING, Attempt
from curation.repos.finder import folder_name
from curation.samples.reading import load_samples
from curation.samples.sample import Sample, parse_date
from curation.workspace.recipe import GrowRepo

# Where no date is given, failures are taken from so long before the newest change. Older ones seldom build.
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


@dataclass(eq=False)
class RepoTask:
    """One task of one repository."""

    entry: GrowRepo
    miner: Miner
    # Set once the repository has been opened.
    repo: MinedRepository | None = None
    # Why it could not be opened or mined.
    failure: str = ""
    mined: Mined = field(default_factory=Mined)
    candidates: list[Sample] = field(default_factory=list)
    # The candidates whose tests are to be run.
    backlog: Backlog = field(default_factory=Backlog)

    @property
    def name(self) -> str:
        return self.repo.name if self.repo else self.entry.repo

    @property
    def awaits_mining(self) -> bool:
        return not self.mined.source and not self.failure

    @property
    def samples(self) -> list[Sample]:
        return [sample for sample in self.candidates if not sample.awaits_reproduction] + self.backlog.proven


class CandidateStore:
    """Mines candidates into `work/<v>/mined/`, and mines again only when the refs, the settings or arb have changed."""

    def __init__(self, folder: GrowthFolder, journal: Journal, inherited: Benchmark):
        self._folder = folder
        self._journal = journal
        self._inherited = inherited

    def open_miner(self, entry: GrowRepo, repo: MinedRepository, miner: Miner) -> RepositoryMiner:
        changes = SourceOptions(
            since=parse_date(entry.since) if entry.since else None,
            until=parse_date(entry.until, end_of_day=True) if entry.until else None,
            branches=entry.branches,
            branches_may_lack=True,
            raw_dir=self._folder.path / "raw",
        )
        # History holds no reviews, so a task that needs them looks elsewhere.
        source = None if entry.source == "git" and miner.needs else entry.source
        profile = self._inherited.corpus.profile
        options = MiningOptions(
            changes=changes, source=source, exclude=self._inherited.samples, profile=profile, proves_next=True
        )
        mining = RepositoryMiner(repo, options)
        # Without a token, a crawl would keep all the other repositories waiting.
        if source is None and repo.origin and mining.source(miner).name == "github":
            address = address_of(repo.origin)
            if not address.token:
                raise UsageError(f"there are no Gerrit reviews, and GitHub's need {address.token_name}")
        return mining

    def candidates(
        self, entry: GrowRepo, mining: RepositoryMiner, miner: Miner
    ) -> tuple[Mined, list[Sample]]:
        repo = mining.repo
        source = mining.source(miner).name
        name = folder_name(repo.name) + (f".{digest(repo.folder)[:6]}" if repo.folder else "")
        path = self._folder.path / "mined" / f"{name}.{miner.task}.jsonl"
        tips = repo.refs("refs/heads", "refs/remotes", "refs/changes") | {
            "HEAD": repo.git.resolve("HEAD") or ""
        }
        settings = repo.finder.settings(repo.name).identity()
        excluded = [sample.id for sample in self._inherited.samples]
        rules = [self._inherited.corpus.profile, code_digest("mining", "checks", "languages")]
        key = digest([path.name, to_json(entry), source, tips, settings, excluded, rules])
        if key in self._journal.results and path.exists():
            return from_json(Mined, self._journal.results[key]), samples_so_far(path)

        started = time.monotonic()
        cpu_before = sum(os.times()[:4])
        changes = mining.changes(miner)
        if miner.needs_proof and not entry.since:
            changes = [each for each in changes if changes[-1].merged_at - each.merged_at <= _PROVABLE_PERIOD]
        funnel = mining.mine(miner, changes)
        funnel.write(path)
        mined = Mined(
            source=source,
            dropped=dict(Counter(drop.reason for drop in funnel.dropped)),
            likely_shortcuts=likely_shortcuts(
                [each for each in funnel.kept if each.awaits_reproduction], repo
            ),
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
