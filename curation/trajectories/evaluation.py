"""`arb eval-trajectories` and `arb eval-ranked-context`."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from curation.core.errors import DataError, some
from curation.core.jsonl import Record, parse_records, read_records
from curation.core.progress import notice, progress
from curation.core.records import from_json, stored_format
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample
from curation.scoring.records import Means, Metrics
from curation.scoring.run import OVERALL
from curation.trajectories.agent_log import AgentLog, agent_log_in
from curation.trajectories.efforts import EffortSummary, summarise_efforts
from curation.trajectories.log_files import CONVERTING, log_files, names_of, other_agent
from curation.trajectories.metrics import Effort, FileSets, Gold, effort_of, trajectory_metrics
from curation.trajectories.replay import Tree, replay
from curation.trajectories.steps import Step, is_steps, steps_by_sample

_PROBLEMS_TOLD = 5
_NOT_UNDERSTOOD = "arb understood none of the commands in this log, or none of their output"


@stored_format("trajectory-details")
class TrajectoryResult(Struct, frozen=True, kw_only=True):
    """A line of the details of `arb eval-trajectories`."""

    sample_id: str
    task_type: str
    repo: str
    base_commit: str
    gold_files: list[str]
    supporting_context_files: list[str] = []
    steps: list[Step]
    metrics: Metrics
    # For a log that an agent wrote itself.
    effort: Effort | None = None


class ContextSize(Struct, frozen=True, kw_only=True):
    average_final_files: float
    # How many samples have each number of files.
    final_file_count_distribution: dict[str, int]


@stored_format("trajectory-summary")
class TrajectorySummary(Struct, frozen=True, kw_only=True):
    """The summary of `arb eval-trajectories` and of `arb eval-ranked-context`."""

    schema_version: Literal[1]
    mode: str
    model: str
    evaluated: int
    skipped: dict[str, int]
    # Samples with gold that no log is about. They count in no mean.
    without_log: int = 0
    metrics: dict[str, Means]
    effort: EffortSummary | None = None
    # For a ranking: how many of its files were taken, and how many that came to.
    top_k: int | None = None
    context: ContextSize | None = None


@dataclass
class TrajectoryEvaluation:
    results: list[TrajectoryResult] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    without_log: int = 0

    def summary(self, mode: str, model: str) -> TrajectorySummary:
        groups: defaultdict[str, list[Metrics]] = defaultdict(list)
        for result in self.results:
            groups[OVERALL].append(result.metrics)
            groups[result.task_type].append(result.metrics)
        efforts = [result.effort for result in self.results if result.effort]
        return TrajectorySummary(
            schema_version=1,
            mode=mode,
            model=model,
            evaluated=len(self.results),
            skipped=dict(self.skipped),
            without_log=self.without_log,
            metrics={name: _means(scores) for name, scores in groups.items()},
            effort=summarise_efforts(efforts) if efforts else None,
        )

    def ranked_summary(self, model: str, top: int) -> TrajectorySummary:
        counts = [len(result.steps) for result in self.results]
        context = ContextSize(
            average_final_files=sum(counts) / max(len(counts), 1),
            final_file_count_distribution=dict(Counter(map(str, sorted(counts)))),
        )
        return structs.replace(
            self.summary("ranked_context_as_trajectory", model), top_k=top, context=context
        )


def _means(scores: Sequence[Metrics]) -> Means:
    """The mean of each metric. As in the original, one that a sample lacks counts as 0."""
    names = sorted({name for each in scores for name in each})
    means = {name: math.fsum(each.get(name, 0) for each in scores) / len(scores) for name in names}
    return {"samples": len(scores), **means}


def evaluate_logs(
    places: Sequence[Path], samples: Sequence[Sample], finder: RepoFinder, supporting: Mapping[str, list[str]]
) -> TrajectoryEvaluation:
    """Score the logs in these files and folders. `supporting` replaces samples' supporting files, by id."""
    reader = _LogReader(samples, finder, supporting)
    files = list(log_files(places))
    with progress("Reading logs", len(files)) as advance:
        for path in files:
            reader.read(path, is_named=path in places)
            advance(1)
    outcomes = reader.outcomes()
    problems = [each.problem for each in outcomes if each.problem]
    evaluation = TrajectoryEvaluation(
        [each.result for each in outcomes if each.result],
        Counter(each.skipped for each in outcomes if each.skipped),
    )
    if problems and not evaluation.results:
        raise problems[0]
    logged = {each.sample_id for each in outcomes}
    if not any(sample.id in logged for sample in samples):
        ids = some([sample.id for sample in samples])
        fix = f"A log is matched by its sample_id, its instance_id or its file's name. The samples are {ids}."
        raise DataError("no log is about any of the samples", path=places[0], fix=fix)
    for problem in problems[:_PROBLEMS_TOLD]:
        notice(str(problem))
    if problems:
        notice(f"{len(problems)} logs could not be scored, and count in no mean.")
    evaluation.without_log = sum(bool(sample.gold_files) and sample.id not in logged for sample in samples)
    if evaluation.without_log:
        notice(f"{evaluation.without_log} samples have no log, and count in no mean.")
    return evaluation


class _Outcome(NamedTuple):
    """What one log came to: a result, or why it was skipped."""

    sample_id: str | None
    result: TrajectoryResult | None = None
    skipped: str = ""
    problem: DataError | None = None


class _LogReader:
    def __init__(self, samples: Sequence[Sample], finder: RepoFinder, supporting: Mapping[str, list[str]]):
        self._finder = finder
        self._supporting = supporting
        self._by_id = {sample.id: sample for sample in samples}
        # Harbor writes the names of tasks in lower case.
        self._by_name = {
            name.lower(): sample for sample in samples for name in (sample.instance_id, sample.id)
        }
        self._by_file: dict[Path, list[_Outcome]] = {}
        self._parts_of_others: set[Path] = set()
        self._steps: list[Record] = []

    def read(self, path: Path, *, is_named: bool) -> None:
        """A folder of logs also holds predictions, settings and reports. Those are passed over unless they are named."""
        sample = self._sample(names_of(path))
        sample_id = sample.id if sample else None
        is_named_as_log = ".traj" in f".{path.name}" or path.stem.lower() in self._by_name
        try:
            logs, steps = self._logs_in(path, is_named=is_named)
            if is_named_as_log and not logs and not steps and path.stat().st_size:
                raise DataError("this is in no format of a log that arb knows", path=path, fix=CONVERTING)
        except DataError as error:
            if is_named or is_named_as_log or path.suffix != ".json":
                self._by_file[path] = [_Outcome(sample_id, skipped="unreadable", problem=error)]
            return
        self._steps += steps
        self._by_file[path] = [
            self._scored(log, self._sample(log.task_names) or sample, path) for log in logs
        ]

    def outcomes(self) -> list[_Outcome]:
        own = [
            each
            for path, outcomes in self._by_file.items()
            if path not in self._parts_of_others
            for each in outcomes
        ]
        return [*own, *starmap(self._scored_steps, sorted(steps_by_sample(self._steps).items()))]

    def _logs_in(self, path: Path, *, is_named: bool) -> tuple[list[AgentLog], list[Record]]:
        logs, steps = [], []
        for record in read_records(path):
            if log := agent_log_in(record):
                logs.append(log)
                self._parts_of_others.update(log.other_files)
            elif not is_steps(record) and (agent := other_agent(record)):
                raise DataError(f"this is a log in the format of {agent}", path=path, fix=CONVERTING)
            elif is_named or is_steps(record):
                steps.append(record)
        # So that a bad one costs only its own file.
        steps_by_sample(steps)
        return logs, steps

    def _sample(self, names: Sequence[str]) -> Sample | None:
        return next(filter(None, (self._by_name.get(name.lower()) for name in names)), None)

    def _scored(self, log: AgentLog, sample: Sample | None, path: Path) -> _Outcome:
        """One that read nothing scores 0, whereas an empty log of steps is skipped."""
        if sample is None or not sample.gold_files:
            return (
                _Outcome(sample.id, skipped="no_gold") if sample else _Outcome(None, skipped="missing_sample")
            )
        replayed = replay(log, _tree_of(sample, self._finder))
        if not replayed.is_understood:
            return _Outcome(
                sample.id, skipped="not_understood", problem=DataError(_NOT_UNDERSTOOD, path=path)
            )
        gold = _gold(sample, self._supporting)
        effort = effort_of(replayed, gold.files)
        return _Outcome(
            sample.id, _result(sample, gold, replayed.steps, FileSets.of_replay(replayed), effort)
        )

    def _scored_steps(self, name: str, steps: list[Step]) -> _Outcome:
        sample = self._by_id.get(name) or self._sample([name])
        if sample is None:
            return _Outcome(None, skipped="missing_sample")
        if not sample.gold_files or not steps:
            return _Outcome(sample.id, skipped="empty_trajectory" if sample.gold_files else "no_gold")
        return _Outcome(
            sample.id, _result(sample, _gold(sample, self._supporting), steps, FileSets.of(steps))
        )


def _tree_of(sample: Sample, finder: RepoFinder) -> Tree:
    repository = finder.get(sample.repo, [sample.base_commit])
    if repository.missing_commits([sample.base_commit]):
        raise sample.error(f"{sample.repo} has no commit {sample.base_commit}")

    @cache
    def text_of(path: str) -> str:
        return (repository.read_file(sample.base_commit, path) or b"").decode(errors="replace")

    return Tree({entry.path for entry in repository.tree(sample.base_commit)}, text_of)


def score_own_log(
    content: bytes, path: Path, sample: Sample, tree: Tree, *, edited: Collection[str]
) -> TrajectoryResult:
    """Score a log of either kind that is known to be about the sample, from an agent whose patch is known too."""
    records = list(parse_records(content.decode(errors="replace"), path))
    gold = _gold(sample, {})
    log = agent_log_in(records[0]) if records else None
    if log is None:
        steps = [step for own in steps_by_sample(records).values() for step in own]
        return _result(sample, gold, steps, FileSets.of(steps))
    replayed = replace(replay(log, tree), edited={path for path in edited if path in tree.paths})
    if not replayed.is_understood:
        raise DataError(_NOT_UNDERSTOOD, path=path)
    return _result(
        sample, gold, replayed.steps, FileSets.of_replay(replayed), effort_of(replayed, gold.files)
    )


def _gold(sample: Sample, supporting: Mapping[str, list[str]]) -> Gold:
    files = supporting.get(sample.id, sample.supporting_files)
    others = [path for path in dict.fromkeys(files) if path not in sample.gold_files]
    return Gold(sample.gold_files, others, sample.spans, sample.blocks)


def _result(
    sample: Sample, gold: Gold, steps: list[Step], sets: FileSets, effort: Effort | None = None
) -> TrajectoryResult:
    return TrajectoryResult(
        sample_id=sample.id,
        task_type=sample.task.name,
        repo=sample.repo,
        base_commit=sample.base_commit,
        gold_files=gold.files,
        supporting_context_files=list(gold.supporting_files),
        steps=steps,
        metrics=trajectory_metrics(steps, sets, gold),
        effort=effort,
    )


class _SupportingFilesRow(Struct, frozen=True):
    sample_id: str
    supporting_context_files: list[str]


def read_supporting_files(path: Path) -> dict[str, list[str]]:
    rows = [from_json(_SupportingFilesRow, record.value, path, record.line) for record in read_records(path)]
    return {row.sample_id: row.supporting_context_files for row in rows}


class _RankedRow(Struct, frozen=True, kw_only=True):
    sample_id: str
    task_type: str
    repo: str = ""
    base_commit: str = ""
    gold_files: list[str] = []
    top_files: list[str] = []


def evaluate_ranked_context(details: Path, top: int) -> TrajectoryEvaluation:
    """Score a ranking's first files, as if an agent had read and used them all."""
    evaluation = TrajectoryEvaluation()
    for record in read_records(details):
        row = from_json(_RankedRow, record.value, details, record.line)
        if not row.gold_files:
            evaluation.skipped["no_gold"] += 1
            continue
        steps = [
            Step(
                step=rank,
                path=path,
                tool="ranked-context",
                kind="file",
                is_final_context=True,
                is_utilized_context=True,
            )
            for rank, path in enumerate(row.top_files[:top], 1)
        ]
        result = TrajectoryResult(
            sample_id=row.sample_id,
            task_type=row.task_type,
            repo=row.repo,
            base_commit=row.base_commit,
            gold_files=row.gold_files,
            steps=steps,
            metrics=trajectory_metrics(steps, FileSets.of(steps), Gold(row.gold_files)),
        )
        evaluation.results.append(result)
    return evaluation
