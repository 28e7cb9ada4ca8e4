"""The steps of `arb grow`: open the repositories, mine them, and prove candidates until the targets can be met."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from curation.audit.verdicts import read_log_so_far
from curation.campaigns.grow import scheduler
from curation.campaigns.grow.candidates import (
    CandidateStore,
    Proving,
    RepoTask,
    format_2_attempts,
    samples_so_far,
)
from curation.campaigns.grow.opening import open_or_kept
from curation.campaigns.grow.options import GrowOptions, repo_tasks, resumed
from curation.campaigns.grow.standing import as_opened, status_of, useful_candidates
from curation.campaigns.grow.status import Ending, GrowthFolder, GrowthStatus, read_status
from curation.campaigns.grow.targets import Targets
from curation.checks.reasons import Reason
from curation.core.deadline import OutOfTime, time_limit
from curation.core.environment import hide_credentials
from curation.core.errors import ArbError, DataError, ServiceError
from curation.core.executor import Workers
from curation.core.files import locked
from curation.core.journal import Journal
from curation.core.jsonl import write_json, write_jsonl
from curation.core.progress import notice
from curation.core.records import to_json
from curation.mining.miner import miners
from curation.mining.repository import MinedRepository
from curation.mining.role_checks import require_matching_patterns
from curation.opening import open_candidates
from curation.proving.proven_samples import stands_unproven
from curation.proving.prover import Attempt, Prover, change_of
from curation.repos.finder import RepoFinder
from curation.repos.naming import NamedRepository
from curation.samples.sample import Sample
from curation.sandbox.process import require_bubblewrap
from curation.versions.admission import load_parent
from curation.versions.freeze import refuse_overwrite
from curation.versions.inheritance import Inheritance
from curation.workspace.recipe import Recipe
from curation.workspace.version import Version

_FILLED_AT_ONCE = 40
# Is told the status after each step, with a line that says what the step was.
Watcher = Callable[[GrowthStatus, str], None]


def grow(options: GrowOptions, finder: RepoFinder, workers: Workers, watcher: Watcher) -> GrowthStatus:
    """Grows the version's queue, which holds what has been found at any moment. A rerun goes on from there."""
    refuse_overwrite(options.version)
    with locked(GrowthFolder(options.version).path):
        growth = _Growth(options, finder, watcher)
        try:
            # Leaving `workers` on an error stops the proofs that are under way, before the status is saved.
            with workers, time_limit(options.budget_seconds):
                growth.open()
                growth.mine()
                growth.prove(workers)
                growth.check_queue(workers)
        except OutOfTime:
            return growth.save("out_of_time")
        except KeyboardInterrupt:
            return growth.save("interrupted")
        except Exception:
            growth.save("interrupted")
            raise
        return growth.save("met" if growth.targets.is_met() else "exhausted")


class _Growth:
    """One run of `grow`. `save` may follow any moment of its steps: `open`, `mine`, `prove` and `check_queue`."""

    def __init__(self, options: GrowOptions, finder: RepoFinder, watcher: Watcher):
        self._watcher = watcher
        self._started = time.monotonic()
        self._folder = folder = GrowthFolder(options.version)
        self._mined_before: set[str] = set()
        earlier = read_status(options.version) if folder.status.exists() else None
        if earlier:
            self._mined_before = {row.repo for row in earlier.repo_tasks if row.source}
            self._started -= earlier.seconds
            options = resumed(options, earlier)
        self._options = options
        self._journal = Journal(folder.path / "journal.jsonl")
        self._parent = (
            load_parent(Version.at(options.version.root, options.parent)) if options.parent else None
        )
        inherited = open_candidates([], options.version, self._parent, finder, offline=True)
        self._inheritance = Inheritance(self._parent, inherited.recipe)
        inherited = inherited.with_samples(self._inheritance.samples)
        self._log = options.log or folder.verdict_log
        log = read_log_so_far(self._log)
        judged = self._judged()
        queued = [
            sample
            for sample in samples_so_far(folder.queue)
            if _stays_queued(
                sample, inherited.recipe, is_retried=options.proof.retry and sample.id not in judged
            )
        ]
        self._queue = {sample.id: sample for sample in queued}
        as_before = self._parent and self._parent.provenance.growth
        self._opened_before = [*(as_before.repos if as_before else ()), *(earlier.opened if earlier else ())]
        has_mined_all = earlier and all(row.source or row.failure for row in earlier.repo_tasks)
        # A child wants what is new. Unasked, arb fetches only into the clones that it keeps in its own cache.
        self._updates = options.update or bool(as_before and not has_mined_all and finder.lasting_dir)
        if self._parent and not earlier:
            folder.take_over_answers(GrowthFolder(self._parent.version))
        usual = {
            task: new for task, new in (as_before.added if as_before else {}).items() if task in miners()
        }
        self.targets = Targets(inherited, queued, log, options.margin, usual=usual)
        _announce(self.targets, inherited.recipe)
        self._repo_tasks = repo_tasks(options, inherited.recipe, self._parent, list(self.targets.counts))
        self._to_prove = [each for each in self._repo_tasks if each.proving.comes_first]
        if self._to_prove and options.proof.sandbox.isolated:
            require_bubblewrap()

    def open(self) -> None:
        """Clones what is missing, and tags the samples that are there already."""
        finder = self.targets.benchmark.finder
        open_once = cache(
            lambda repo, name: open_or_kept(repo, name, finder, self._journal, update=self._updates)
        )
        checked_once = cache(lambda repo, name, folder: self._opened(open_once(repo, name), folder))
        for each in self._repo_tasks:
            with self._failing_alone(each):
                each.repo = checked_once(each.entry.repo, each.entry.name, each.entry.folder)
                finder = finder.with_sources(each.repo.finder.sources)
        opened = open_candidates([], self._options.version, self._parent, finder, offline=True)
        self.targets.benchmark = opened.with_samples(self.targets.benchmark.samples)
        for task, usable in self.targets.usable.items():
            self.targets.measure([*self.targets.inherited_of(task), *usable])

    def _opened(self, named: NamedRepository, folder: str | None) -> MinedRepository:
        repo = MinedRepository(replace(named, folder=f"{folder.strip('/')}/") if folder else named)
        try:
            require_matching_patterns(repo.finder.settings(repo.name), [repo.git])
        except DataError as error:
            # An idle pattern must not keep a growth from going on with what it has found.
            if repo.name not in self._mined_before:
                raise
            notice(str(error))
        return repo

    def mine(self) -> None:
        """Mines every repository. What needs no tests comes first, so that even a short run leaves samples."""
        store = CandidateStore(self._folder, self._journal, self.targets.benchmark, update=self._updates)
        for each in sorted(self._repo_tasks, key=lambda each: each in self._to_prove):
            if each.repo is None:
                continue
            with self._failing_alone(each):
                mining = store.open_miner(each, each.repo)
                # Git is cheap to read, and more repositories make a better set. A crawl is only for what is lacking.
                if (
                    self.targets.selection(each.miner.task).shortfall
                    or mining.source(each.miner).name != "github"
                ):
                    each.mined, found = store.candidates(each, mining, self._inheritance.screened)
                    # A repository may have been named twice.
                    known = {sample.id for other in self._repo_tasks for sample in other.candidates}
                    # One that is queued without a proof may have verdicts, which other gold would outdate.
                    settled = {sample.id for sample in self._queue.values() if not sample.is_proven}
                    each.take([sample for sample in found if sample.id not in known], settled)
                    self.targets.add(each.samples)
                    self._checkpoint(each, f"{len(each.candidates)} candidates")

    def prove(self, workers: Workers) -> None:
        self._prove(workers)
        self._fill_up_with_unproven(workers)

    def check_queue(self, workers: Workers) -> None:
        """Tries to prove the samples that were queued as they were mined, unless they have verdicts."""
        self.save("running")
        self._to_prove = [
            each for each in self._repo_tasks if each.proving is Proving.AFTERWARDS and each.repo
        ]
        unchecked = {sample.id for sample in self._queue.values() if stands_unproven(sample)} - self._judged()
        for each in self._to_prove:
            each.backlog.waiting = [sample for sample in each.ready if sample.id in unchecked]
        self._to_prove = [each for each in self._to_prove if each.backlog.waiting]
        try:
            if self._to_prove and self._options.proof.sandbox.isolated:
                require_bubblewrap()
        except ServiceError as error:
            notice(f"The queued samples stay unproven: {error.cause}")
            return
        self._prove(workers)

    def _judged(self) -> set[str]:
        """An audit may go on beside the growth, so the log is read each time."""
        return {verdict.sample_id for verdict in read_log_so_far(self._log)}

    def _prove(self, workers: Workers) -> None:
        if not self._to_prove:
            return
        benchmark = self.targets.benchmark
        prover = Prover(
            self._options.proof,
            benchmark.finder,
            benchmark.corpus.profile,
            self._journal,
            self._folder.test_logs,
        )
        for each in self._to_prove:
            self._take_up_saved_attempts(each, prover)
        probe_seconds = scheduler.probe_seconds(
            self._options.budget_seconds, len(self._to_prove), workers.size
        )
        running: dict[str, RepoTask] = {}

        def changes() -> Iterator[list[Sample]]:
            # The prover draws one only when a worker is free, so each choice knows the results so far.
            while chosen := self._choose():
                together = [chosen, *self._of_same_change(*chosen)]
                for each, candidate in together:
                    each.backlog.start(candidate)
                    running[candidate.id] = each
                yield [candidate for _, candidate in together]

        def seconds_for(candidate: Sample) -> float:
            return scheduler.seconds_for_next_try(running[candidate.id].backlog, probe_seconds)

        # A proof that fails makes room for another, after the candidates may have run out.
        while self._choose():
            for attempt in prover.prove(changes(), workers, seconds_for):
                each = running[attempt.candidate.id]
                self._record(each, attempt)
                self._checkpoint(each, str(attempt))

    def save(self, ending: Ending) -> GrowthStatus:
        """Writes the queue and the status. Only a proof takes a sample out of the queue, so no verdict is wasted."""
        # A task's samples are selected only once all its repositories have been mined.
        unmined = {each.miner.task for each in self._repo_tasks if each.awaits_mining}
        for task in self.targets.counts:
            if ending != "running" or task not in unmined:
                self._enqueue(self.targets.to_queue(task))
        write_jsonl(self._folder.queue, (sample.row for sample in self._queue.values()))
        shortfalls = [
            self.targets.selection(task).shortfall for task in self.targets.counts if self._is_spent(task)
        ]
        status = GrowthStatus(
            schema_version=1,
            version=self._options.version.name,
            parent=self._parent.version.name if self._parent else None,
            repos=list(dict.fromkeys(map(hide_credentials, self._options.repos))),
            opened=as_opened(self._repo_tasks, self._opened_before),
            branches=list(self._options.branches),
            since=self._options.since,
            log=str(self._options.log) if self._options.log else None,
            ending=ending,
            seconds=round(time.monotonic() - self._started, 1),
            queued=len(self._queue),
            targets=list(map(self.targets.status, self.targets.counts)),
            repo_tasks=[status_of(each, self.targets, ending) for each in self._repo_tasks],
            shortfalls=[*filter(None, shortfalls), *self.targets.variety_shortfalls()],
        )
        write_json(self._folder.status, to_json(status))
        return status

    def _choose(self) -> tuple[RepoTask, Sample] | None:
        """Asks the scheduler which of the candidates that the targets have a use for comes next."""
        # What was queued under other options is screened again before anything new is tried.
        for each in self._to_prove:
            stale = [sample for sample in each.backlog.waiting if sample.id in self._queue]
            if stale and each.proving.comes_first:
                return each, stale[0]
        offers = {}
        for each in self._to_prove:
            if candidate := scheduler.next_candidate(each.backlog, useful_candidates(each, self.targets)):
                offers[each.backlog] = (each, candidate)
        for_variety = [
            backlog for backlog, (_, sample) in offers.items() if self.targets.lacks_variety(sample)
        ]
        wanted = [
            backlog
            for backlog, (each, _) in offers.items()
            if not each.proving.comes_first or self._lacks_more(each.miner.task)
        ]
        backlog = scheduler.next_backlog(wanted, for_variety)
        return offers[backlog] if backlog else None

    def _of_same_change(self, chosen: RepoTask, candidate: Sample) -> list[tuple[RepoTask, Sample]]:
        """Returns the candidates that other tasks have a use for, and that the same runs will serve."""
        return [
            (each, sample)
            for each in self._to_prove
            if each is not chosen and each.name == chosen.name and self._lacks_more(each.miner.task)
            for sample in useful_candidates(each, self.targets)
            if change_of(sample) == change_of(candidate)
        ]

    def _fill_up_with_unproven(self, workers: Workers) -> None:
        """Where there is nothing left to prove, an audit can still check what running could not."""
        spare = {each: each.without_proof() for each in self._to_prove if each.proving is Proving.PREFERRED}
        # In rounds, so that every repository has its share and few candidates are looked into for nothing.
        while short := [
            each for each in spare if spare[each] and self.targets.selection(each.miner.task).shortfall
        ]:
            for each in short:
                batch = each.with_spans(spare[each][:_FILLED_AT_ONCE], workers)
                del spare[each][:_FILLED_AT_ONCE]
                each.unproven += batch
                self.targets.add(batch)

    def _lacks_more(self, task: str) -> bool:
        """Says whether the task lacks more than the proofs that are under way could give."""
        running = sum(len(each.backlog.running) for each in self._to_prove if each.miner.task == task)
        return len(self.targets.selection(task).samples) + running < self.targets.wanted(task)

    def _take_up_saved_attempts(self, each: RepoTask, prover: Prover) -> None:
        waiting = list(each.backlog.waiting)
        earlier = (
            format_2_attempts(self._journal, waiting, each.repo, self._options.proof) if each.repo else {}
        )
        for candidate in waiting:
            if attempt := prover.saved(candidate) or earlier.get(candidate.id):
                each.backlog.start(candidate)
                self._record(each, attempt)

    def _record(self, each: RepoTask, attempt: Attempt) -> None:
        if not each.proving.comes_first:
            may_change = not attempt.is_postponed and attempt.candidate.id not in self._judged()
            if may_change and isinstance(attempt.kept, Sample):
                self.targets.replace(attempt.kept)
                self._queue[attempt.candidate.id] = self._tagged(attempt.kept)
            elif may_change:
                self._dequeue(attempt.candidate, f"its proven gold breaks a rule ({attempt.reason})")
        elif isinstance(attempt.result, Sample):
            self.targets.add([each.with_symbols(attempt.result, attempt.candidate)])
        elif attempt.reason is Reason.FLAKY and attempt.candidate.id in self._queue:
            self._dequeue(attempt.candidate, "more runs show that its tests are flaky")
        each.backlog.finish(attempt)

    def _dequeue(self, sample: Sample, why: str) -> None:
        del self._queue[sample.id]
        self.targets.remove(sample)
        notice(f"{sample.id} leaves the queue, since {why}.")

    def _enqueue(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            if sample.id not in self._queue:
                self.targets.queued_ids.add(sample.id)
                self._queue[sample.id] = self._tagged(sample)

    def _tagged(self, sample: Sample) -> Sample:
        tags = self.targets.tags.get(sample.id)
        return sample if tags is None else sample.updated(metadata={"shortcuts": tags})

    @contextmanager
    def _failing_alone(self, each: RepoTask) -> Iterator[None]:
        """Whatever goes wrong with one repository is noted in its row, and the others go on."""
        try:
            yield
        except Exception as error:
            cause = error.cause if isinstance(error, ArbError) else f"{type(error).__name__}: {error}"
            each.failure = hide_credentials(cause)
            self._checkpoint(each, each.failure)

    def _checkpoint(self, each: RepoTask, outcome: str) -> None:
        """Saves the queue and the status, and tells the watcher what has just happened."""
        self._watcher(self.save("running"), f"{each.name} {each.miner.task}: {outcome}")

    def _is_spent(self, task: str) -> bool:
        """Says whether the task has been mined, and has no candidate left that could help."""
        own = [each for each in self._repo_tasks if each.miner.task == task and not each.failure]
        return bool(own) and not any(
            each.awaits_mining or useful_candidates(each, self.targets) for each in own
        )


def _stays_queued(sample: Sample, recipe: Recipe, *, is_retried: bool) -> bool:
    """An unproven sample goes back to the prover if the recipe now requires a proof, or if it gets another try."""
    proving = Proving.of(sample.task.name, recipe)
    is_tried_again = is_retried and proving is Proving.PREFERRED and stands_unproven(sample)
    return sample.is_proven or not (proving is Proving.REQUIRED or is_tried_again)


def _announce(targets: Targets, recipe: Recipe) -> None:
    if not targets.counts:
        raise DataError("[targets] want no more samples than the parent has", path=recipe.path)
    if not recipe.targets:
        counts = " and ".join(f"{count} {task}" for task, count in targets.counts.items())
        notice(f"The targets are {counts}. More are sought, since the audit will reject some.")
        notice(f'To choose others, write the lines "[targets]" and "trace2code = 20" into {recipe.path}')
