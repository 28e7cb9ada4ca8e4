"""Filling lanes: mining them, and proving their candidates. Every result goes into a journal as it comes."""

import math
import os
import time
from collections import Counter
from dataclasses import replace
from datetime import timedelta

from msgspec import structs

from curation.campaigns.grow.foresight import likely_shortcuts
from curation.campaigns.grow.lanes import Attempt, Lane, Mined
from curation.campaigns.grow.status import GrowthFolder
from curation.campaigns.streams import best_source
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.core.errors import ArbError, DataError, UsageError
from curation.core.journal import Journal
from curation.core.jsonl import digest
from curation.core.records import from_json, to_json
from curation.mining.pipeline import Selection, mine_changes
from curation.mining.repository import MinedRepository
from curation.mining.sources.source import Source, SourceOptions, source_for
from curation.proving.case import Case
from curation.proving.proof import FinishedJob, ProofJob
from curation.proving.reproduce import WORTH_RETRYING, ReproduceOptions, judged_candidates, with_log_kept
from curation.repos.finder import folder_name
from curation.repos.naming import open_repository
from curation.repos.settings import load_settings
from curation.samples.choosing import parse_date
from curation.samples.reading import load_samples
from curation.samples.sample import Sample

# Where no date is given, failures are taken from so long before the newest change. Older ones seldom build.
_PROVABLE_PERIOD = timedelta(days=6 * 365)


class Supply:
    def __init__(self, folder: GrowthFolder, selection: Selection, proving: ReproduceOptions):
        self._folder = folder
        self._selection = selection
        self._proving = proving
        self._journal = Journal(folder.path / "journal.jsonl")
        self._opened: dict[str, MinedRepository] = {}
        # The lane and the candidate of each proof under way, by its key.
        self._running: dict[str, tuple[Lane, Sample]] = {}

    def open(self, lane: Lane) -> Source | None:
        """The lane's source. Whatever goes wrong with a repository ends its own lanes alone."""
        try:
            if lane.entry.repo not in self._opened:
                origin = open_repository(lane.entry.repo, self._proving.finder, name=lane.entry.name)
                self._opened[lane.entry.repo] = MinedRepository(origin, self._proving.config)
            lane.repo = self._opened[lane.entry.repo]
            return _source_of(lane, lane.repo)
        except Exception as error:
            lane.failure = _described(error)
            return None

    def fill(self, lane: Lane) -> None:
        """Mine the lane, unless that has been done, and take up the proofs that earlier runs finished."""
        source = self.open(lane)
        if source is None or lane.repo is None:
            return
        try:
            lane.mined, candidates = self._mined(lane, lane.repo, source)
        except Exception as error:
            lane.failure = _described(error)
            return
        lane.candidate_count = len(candidates)
        lane.samples = [sample for sample in candidates if not sample.awaits_reproduction]
        lane.line_up([sample for sample in candidates if sample.awaits_reproduction])
        by_key = {self._key(lane.repo, candidate): candidate for candidate in lane.waiting}
        # In the order in which they were made, which says what each had to build.
        for key in filter(by_key.__contains__, self._journal.results):
            if attempt := self._saved_attempt(key):
                candidate = by_key[key]
                lane.waiting.remove(candidate)
                lane.note(candidate, attempt)

    def start(self, lane: Lane, candidate: Sample) -> ProofJob | None:
        """None where the candidate's commits cannot be read, which then counts as its attempt."""
        assert lane.repo is not None
        lane.waiting.remove(candidate)
        key = self._key(lane.repo, candidate)
        options = self._proving
        try:
            case = Case.of(candidate, lane.repo.finder, options.config)
        except DataError as error:
            self._save(key, lane, candidate, Attempt(reason=Reason.MISSING_COMMIT, detail=error.cause))
            return None
        self._running[key] = (lane, candidate)
        lane.running += 1
        return ProofJob(
            key=key,
            case=case,
            sandbox=options.sandbox,
            budget=options.budget,
            retry=options.retry,
            patience_seconds=math.inf if options.retry else lane.patience_seconds,
        )

    def finish(self, finished: FinishedJob) -> tuple[Lane, Attempt]:
        lane, candidate = self._running.pop(finished.key)
        assert lane.repo is not None
        outcome = with_log_kept(finished, candidate, self._folder.logs)
        options = replace(self._proving, finder=lane.repo.finder, profile=self._selection.profile)
        attempt = Attempt(seconds=outcome.cost.total, cpu_seconds=outcome.cost.cpu)
        try:
            funnel = judged_candidates([candidate], {candidate.id: outcome}, options)
            result: Sample | Drop = funnel.kept[0] if funnel.kept else funnel.dropped[0]
        except DataError as error:
            result = Drop(Reason.MISSING_COMMIT, error.cause)
        if isinstance(result, Sample):
            attempt = structs.replace(attempt, sample=result.row)
        else:
            attempt = structs.replace(attempt, reason=result.reason, detail=result.detail)
        lane.running -= 1
        self._save(finished.key, lane, candidate, attempt)
        return lane, attempt

    def _mined(self, lane: Lane, repo: MinedRepository, source: Source) -> tuple[Mined, list[Sample]]:
        """It is mined again when its refs have moved, or when what was asked for has changed."""
        name = folder_name(repo.name) + (f".{digest(repo.folder)[:6]}" if repo.folder else "")
        path = self._folder.path / "mined" / f"{name}.{lane.miner.task}.jsonl"
        settings = load_settings(repo.name, repo.finder, self._proving.config).identity()
        excluded = [sample.id for sample in self._selection.exclude]
        tips = repo.refs("refs/heads", "refs/remotes", "refs/changes") | {
            "HEAD": repo.git.resolve("HEAD") or ""
        }
        key = digest(
            [path.name, to_json(lane.entry), source.name, tips, settings, excluded, self._selection.profile]
        )
        if key in self._journal.results and path.exists():
            candidates = load_samples([path]) if path.stat().st_size else []
            return from_json(Mined, self._journal.results[key]), candidates

        started = time.monotonic()
        cpu_before = sum(os.times()[:4])
        changes = source.changes(repo, lane.miner, self._source_options(lane))
        if lane.miner.needs_proof and not lane.entry.since and changes:
            changes = [
                change for change in changes if changes[-1].merged_at - change.merged_at <= _PROVABLE_PERIOD
            ]
        funnel = mine_changes(repo, changes, lane.miner, self._selection)
        repo.keep(commit for sample in funnel.kept for commit in sample.commits)
        likely = likely_shortcuts([sample for sample in funnel.kept if sample.awaits_reproduction], repo)
        funnel.write(path)
        mined = Mined(
            source=source.name,
            dropped=dict(Counter(drop.reason for drop in funnel.dropped)),
            seconds=round(time.monotonic() - started, 1),
            cpu_seconds=round(sum(os.times()[:4]) - cpu_before, 1),
            likely_shortcuts=likely,
        )
        self._journal.add(key, to_json(mined))
        return mined, funnel.kept

    def _source_options(self, lane: Lane) -> SourceOptions:
        entry = lane.entry
        return SourceOptions(
            since=parse_date(entry.since) if entry.since else None,
            until=parse_date(entry.until, end_of_day=True) if entry.until else None,
            branches=entry.branches,
            branches_may_lack=True,
            raw_dir=self._folder.path / "raw",
        )

    def _key(self, repo: MinedRepository, candidate: Sample) -> str:
        settings = load_settings(repo.name, repo.finder, self._proving.config)
        return digest([candidate.id, candidate.ref, settings.identity()])

    def _saved_attempt(self, key: str) -> Attempt | None:
        attempt = from_json(Attempt, self._journal.results[key])
        is_retried = self._proving.retry and attempt.reason in WORTH_RETRYING
        return None if is_retried else attempt

    def _save(self, key: str, lane: Lane, candidate: Sample, attempt: Attempt) -> None:
        self._journal.add(key, to_json(attempt))
        lane.note(candidate, attempt)


def _source_of(lane: Lane, repo: MinedRepository) -> Source:
    """The entry's own source where it has what the task needs. Without a token, GitHub would keep all lanes waiting."""
    if lane.entry.source and not (lane.entry.source == "git" and lane.miner.needs):
        return source_for(lane.entry.source, lane.miner)
    source = best_source(repo, lane.miner)
    if source.name == "github" and (repo.name.startswith("local/") or not os.environ.get("GITHUB_TOKEN")):
        raise UsageError("there are no Gerrit reviews, and GitHub's need GITHUB_TOKEN")
    return source


def _described(error: Exception) -> str:
    return error.cause if isinstance(error, ArbError) else f"{type(error).__name__}: {error}"
