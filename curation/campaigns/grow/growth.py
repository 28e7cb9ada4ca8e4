"""The loop: mine, probe each repository, and give the time to those that yield what is lacking."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from curation.audit.decisions import State
from curation.audit.verdicts import read_log_so_far
from curation.campaigns.grow.choice import Choice, best_choice
from curation.campaigns.grow.lanes import Lane, Mined
from curation.campaigns.grow.status import (
    Ending,
    GrowthFolder,
    GrowthStatus,
    LaneStatus,
    TargetStatus,
    read_status,
)
from curation.campaigns.grow.supply import Supply
from curation.campaigns.grow.wants import Fit, Measures, Wants
from curation.core.deadline import OutOfTime, time_limit
from curation.core.errors import DataError, UsageError
from curation.core.executor import SERIAL, Workers
from curation.core.files import locked
from curation.core.jsonl import write_json, write_jsonl
from curation.core.progress import notice
from curation.core.records import to_json
from curation.corpus.opening import corpus_for
from curation.mining.miner import miner_for
from curation.mining.pipeline import Selection
from curation.proving.proof import ProofJob, prove
from curation.proving.reproduce import ReproduceOptions
from curation.samples.reading import load_samples
from curation.samples.repo_roles import roles_by_repo
from curation.samples.sample import Sample
from curation.sandbox.process import require_bubblewrap
from curation.scoring.recipe_names import load_checked_recipe
from curation.scoring.rules import Rules
from curation.scoring.tagging import Tagger
from curation.versions.admission import churn_mrrs, load_parent
from curation.versions.freeze import refuse_overwrite
from curation.workspace.manifest import Provenance
from curation.workspace.recipe import GrowRepo
from curation.workspace.version import Version

# Samples are tagged in batches, so that a run which is stopped keeps those before.
_TAGGED_AT_ONCE = 40

# Is told the status after each step, with a line that says what the step was.
Watcher = Callable[[GrowthStatus, str], None]


@dataclass(frozen=True, kw_only=True)
class GrowOptions:
    version: Version
    proving: ReproduceOptions
    # Besides the recipe's. With none in either, those of the last run.
    repos: Sequence[str] = ()
    parent: str | None = None
    # For the repositories that the recipe does not list. Left out, they too are those of the last run.
    branches: Sequence[str] = ()
    since: str | None = None
    budget_seconds: float | None = None
    # The share of samples that the audit is expected to reject.
    margin: float = 0.15
    log: Path | None = None


def grow(options: GrowOptions, workers: Workers, watcher: Watcher) -> GrowthStatus:
    """Unless the process is killed, the queue ends up holding what was found. A rerun always goes on from there."""
    refuse_overwrite(options.version)
    with locked(GrowthFolder(options.version).path):
        growth = _Growth(options, watcher)
        try:
            with workers, time_limit(options.budget_seconds):
                growth.run(workers)
        except OutOfTime:
            return growth.save("out_of_time")
        except KeyboardInterrupt:
            return growth.save("interrupted")
        except Exception:
            growth.save("interrupted")
            raise
        return growth.save("met" if growth.is_met() else "exhausted")


class _Growth:
    def __init__(self, options: GrowOptions, watcher: Watcher):
        version = options.version
        self._options = options
        self._watcher = watcher
        self._started = time.monotonic()
        self._folder = GrowthFolder(version)
        self._earlier = read_status(version) if self._folder.status.exists() else None
        self._recipe = load_checked_recipe(version)
        self._repos = list(options.repos or (self._earlier.repos if self._earlier else ()))
        self._branches = list(options.branches or (self._earlier.branches if self._earlier else ()))
        self._since = options.since or (self._earlier.since if self._earlier else None)
        parent_name = options.parent or (self._earlier.parent if self._earlier else None)
        self._parent = load_parent(Version.at(version.root, parent_name)) if parent_name else None
        inherited = self._parent.samples if self._parent else []
        self._finder = options.proving.finder.for_version(self._parent.version if self._parent else None)
        self._finder = self._finder.with_sources(self._recipe.sources)

        queue = self._folder.queue
        self._queued = load_samples([queue]) if queue.exists() and queue.stat().st_size else []
        log = read_log_so_far(options.log or self._folder.log)
        self._wants = Wants(self._recipe, inherited, self._queued, log, options.margin)
        if not self._wants.targets:
            raise DataError("[targets] want no more samples than the parent has", path=self._recipe.path)
        if not self._recipe.targets:
            targets = " and ".join(f"{count} {task}" for task, count in self._wants.targets.items())
            notice(f"The targets are {targets}. More are sought, since the audit will reject some.")
            notice(
                f'To choose others, write the lines "[targets]" and "trace2code = 20" into {self._recipe.path}'
            )
        self._lanes = self._make_lanes()
        if options.proving.sandbox.isolated and any(lane.miner.needs_proof for lane in self._lanes):
            require_bubblewrap()
        selection = Selection(exclude=inherited, profile=self._recipe.profile, proves_next=True)
        self._supply = Supply(self._folder, selection, replace(options.proving, finder=self._finder))
        self._measures = Measures({}, {})
        self._fits: dict[str, Fit] = {}

    def run(self, workers: Workers) -> None:
        for task in self._wants.targets:
            self._measure([*self._wants.inherited_of(task), *self._wants.usable[task]])
        # What needs no tests comes first, so that even a short run leaves samples.
        for lane in self._lanes:
            if lane.miner.needs_proof:
                continue
            if self._is_worth_mining(lane):
                self._fill(lane)
            elif lane.failure:
                self._report_mined(lane)
        # What earlier runs have proven counts before anything is chosen.
        for lane in self._lanes:
            if lane.is_unmined and self._was_tried(lane):
                self._fill(lane)
        while self._choose():
            for finished in workers.map(prove, self._jobs()):
                lane, attempt = self._supply.finish(finished)
                self._take(lane.samples[-1:] if attempt.sample else [], lane)
                outcome = attempt.reason or "proven"
                self._report(f"{lane.name} {lane.miner.task}: {outcome} ({attempt.seconds:.0f} s)")

    def is_met(self) -> bool:
        return (
            not any(self._fit(task).shortfall for task in self._wants.targets)
            and not self._variety_shortfalls()
        )

    def save(self, ending: Ending) -> GrowthStatus:
        """Samples only ever join the queue, so that no verdict is wasted."""
        queue = {sample.id: sample for sample in self._queued}
        for task, usable in self._wants.usable.items():
            fit = self._fit(task)
            chosen = usable if fit.shortfall else [*fit.samples, *self._for_variety(task)]
            queue |= {sample.id: self._tagged(sample) for sample in chosen if sample.id not in queue}
        # Which samples a task that is still growing will take is not known yet.
        if ending != "running":
            write_jsonl(self._folder.queue, (sample.row for sample in queue.values()))
        status = GrowthStatus(
            schema_version=1,
            version=self._options.version.name,
            parent=self._parent.version.name if self._parent else None,
            repos=self._repos,
            branches=self._branches,
            since=self._since,
            ending=ending,
            seconds=round(
                time.monotonic() - self._started + (self._earlier.seconds if self._earlier else 0), 1
            ),
            queued=len(self._queued) if ending == "running" else len(queue),
            targets=[self._target_status(task) for task in self._wants.targets],
            lanes=[self._lane_status(lane, ending) for lane in self._lanes],
            shortfalls=[
                *filter(None, map(self._shortfall, self._fits)),
                *self._variety_shortfalls(),
            ],
        )
        write_json(self._folder.status, to_json(status))
        return status

    def _make_lanes(self) -> list[Lane]:
        entries = {entry.repo: entry for entry in self._recipe.repos}
        for typed in self._repos:
            entries.setdefault(typed, GrowRepo(repo=typed, branches=tuple(self._branches), since=self._since))
        if not entries:
            raise UsageError(
                "no repository is named", fix="Name some, or list them as [[repos]] in the recipe."
            )
        return [
            Lane(entry, miner_for(task))
            for task in self._wants.targets
            for entry in entries.values()
            if task in (entry.tasks or [task])
        ]

    def _is_worth_mining(self, lane: Lane) -> bool:
        """Git is cheap to read, and more repositories make a better set. A crawl is made only for what is lacking."""
        source = self._supply.open(lane)
        return source is not None and (source.name != "github" or bool(self._fit(lane.miner.task).shortfall))

    def _was_tried(self, lane: Lane) -> bool:
        earlier_lanes = self._earlier.lanes if self._earlier else []
        tried = {(each.repo, each.task) for each in earlier_lanes if each.tried}
        return bool(tried) and self._supply.open(lane) is not None and (lane.name, lane.miner.task) in tried

    def _fill(self, lane: Lane) -> None:
        self._supply.fill(lane)
        for start in range(0, len(lane.samples), _TAGGED_AT_ONCE):
            self._take(lane.samples[start : start + _TAGGED_AT_ONCE], lane)
        self._report_mined(lane)

    def _report_mined(self, lane: Lane) -> None:
        self._report(f"{lane.name} {lane.miner.task}: {lane.failure or f'{lane.candidate_count} candidates'}")

    def _jobs(self) -> Iterator[ProofJob]:
        while choice := self._choose():
            if job := self._supply.start(*choice):
                yield job

    def _choose(self) -> Choice | None:
        """The next candidate to prove. A lane is mined when its turn to be probed comes."""
        open_lanes = [lane for lane in self._lanes if lane.miner.needs_proof and self._has_use_for(lane)]
        choices = []
        for lane in open_lanes:
            if lane.is_unmined:
                self._fill(lane)
                return self._choose()
            candidate = lane.next_candidate(self._wants.full_shortcuts(lane.miner.task, self._measures))
            if candidate and (self._lacks_more(lane.miner.task) or self._wants.lacks_variety(candidate)):
                # One probe at a time, since the first may show that the others would be wasted.
                if not lane.is_probed and not lane.running:
                    return Choice(lane, candidate)
                choices.append(Choice(lane, candidate))
        return best_choice(choices, self._wants)

    def _has_use_for(self, lane: Lane) -> bool:
        has_room = self._wants.room_for(lane.name, lane.miner.task) > lane.running
        is_wanted = self._lacks_more(lane.miner.task) or bool(self._variety_shortfalls())
        return not lane.failure and not lane.is_given_up and has_room and is_wanted

    def _lacks_more(self, task: str) -> bool:
        """More than the proofs that are under way could give."""
        running = sum(lane.running for lane in self._lanes if lane.miner.task == task)
        return len(self._fit(task).samples) + running < self._wants.wanted(task)

    def _take(self, samples: Sequence[Sample], lane: Lane) -> None:
        if lane.repo:
            self._finder = self._finder.with_sources(lane.repo.finder.sources)
        # Measured first, so that a sample is never usable without its tags.
        self._measure(samples)
        if self._wants.add(samples):
            self._fits.pop(lane.miner.task, None)

    def _measure(self, samples: Sequence[Sample]) -> None:
        new = [sample for sample in samples if sample.id not in self._measures.shortcuts]
        if not new:
            return
        parent = self._parent
        corpus = corpus_for(
            self._options.version, self._finder, offline=True, ancestor=parent.version if parent else None
        )
        roles = roles_by_repo(new, Provenance(), self._finder, self._options.proving.config)
        frozen = (parent.provenance.shortcuts or {}) if parent else {}
        try:
            tags = Tagger(corpus=corpus, finder=self._finder, roles=roles, frozen=frozen).tags(new)
            if self._recipe.balance.max_churn_mrr is not None:
                tagged = [sample for sample in new if sample.id in tags]
                rules = Rules(self._recipe.protocol, roles)
                self._measures.churn_mrr.update(churn_mrrs(tagged, corpus, self._finder, SERIAL, rules))
        except DataError as error:
            notice(f"Some samples of {new[0].repo} stay untagged: {error.cause}")
            return
        self._measures.shortcuts.update(tags)

    def _fit(self, task: str) -> Fit:
        if task not in self._fits:
            self._fits[task] = self._wants.fit(task, self._measures)
        return self._fits[task]

    def _shortfall(self, task: str) -> str:
        """The advice to mine more fits only a task whose lanes have been mined, and have nothing left."""
        lanes = [lane for lane in self._lanes if lane.miner.task == task and not lane.failure]
        has_more = any(lane.is_unmined or (lane.waiting and self._has_use_for(lane)) for lane in lanes)
        return self._fit(task).shortfall if lanes and not has_more else ""

    def _variety_shortfalls(self) -> list[str]:
        return self._wants.variety_shortfalls(
            [sample for usable in self._wants.usable.values() for sample in usable]
        )

    def _for_variety(self, task: str) -> list[Sample]:
        """One of each repository and language, where the recipe counts those."""
        if not self._wants.balance.min_repos and not self._wants.balance.min_languages:
            return []
        candidates = [*reversed(self._wants.usable[task]), *self._fit(task).samples]
        return list({(sample.repo, sample.language): sample for sample in candidates}.values())

    def _tagged(self, sample: Sample) -> Sample:
        tags = self._measures.shortcuts.get(sample.id)
        return sample if tags is None else sample.updated(metadata={"shortcuts": list(tags)})

    def _report(self, step: str) -> None:
        self._watcher(self.save("running"), step)

    def _target_status(self, task: str) -> TargetStatus:
        wants = self._wants
        return TargetStatus(
            task=task,
            target=wants.targets[task],
            in_parent=len(wants.inherited_of(task)),
            wanted=wants.wanted(task),
            usable=len(wants.usable[task]),
            fitting=len(self._fit(task).samples),
            accepted=wants.states[task][State.ACCEPTED],
            rejected=wants.states[task][State.REJECTED],
        )

    def _lane_status(self, lane: Lane, ending: Ending) -> LaneStatus:
        mined = lane.mined or Mined(source="")
        reason, count = next(iter(lane.drops.most_common(1)), (None, 0))
        return LaneStatus(
            repo=lane.name,
            task=lane.miner.task,
            source=mined.source,
            considered=lane.candidate_count + sum(mined.dropped.values()),
            candidates=lane.candidate_count,
            tried=len(lane.attempts),
            kept=len(lane.samples),
            hard=sum(self._measures.shortcuts.get(sample.id) == [] for sample in lane.samples),
            seconds=round(mined.seconds + sum(attempt.seconds for attempt in lane.attempts), 1),
            cpu_seconds=round(mined.cpu_seconds + sum(attempt.cpu_seconds for attempt in lane.attempts), 1),
            main_reason=reason,
            main_reason_count=count,
            state=self._state(lane, ending),
            failure=lane.failure,
        )

    def _state(self, lane: Lane, ending: Ending) -> str:
        if lane.failure:
            return "failed"
        if lane.is_unmined:
            return "not mined yet"
        if lane.running and ending == "running":
            return "proving"
        if lane.running:
            return f"stopped while proving {lane.running}; {len(lane.waiting) + lane.running:,} left"
        if lane.is_given_up:
            return "given up: see its logs, mend its settings, and pass --retry"
        if not lane.waiting:
            return "done"
        if self._wants.room_for(lane.name, lane.miner.task) <= 0:
            return "at its cap"
        if not lane.next_candidate(self._wants.full_shortcuts(lane.miner.task, self._measures)):
            return "only easy ones are left"
        return f"{len(lane.waiting):,} left"
