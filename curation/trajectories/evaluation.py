"""`arb eval-trajectories` and `arb eval-ranked-context`."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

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
from curation.trajectories.metrics import Effort, FileSets, Gold, effort_of, trajectory_metrics
from curation.trajectories.replay import Tree, replay
from curation.trajectories.steps import Step, is_steps, steps_by_sample

_LOG_NAMES = ("*.traj", "*.traj.json", "trajectory.json", "*.jsonl")
# Harbor keeps a log in `<task>__<trial>/agent/`.
_NAMING_FOLDERS = 2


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
    by_id = {sample.id: sample for sample in samples}
    by_name = by_id | {
        str(name): sample for sample in samples if (name := sample.evidence.get("instance_id"))
    }
    evaluation = TrajectoryEvaluation()
    step_records: list[Record] = []
    logged = set()
    files = list(_log_files(places))
    with progress("Reading logs", len(files)) as advance:
        for path in files:
            for record in read_records(path):
                log = agent_log_in(record)
                if log is None:
                    # A folder of logs also holds predictions and reports, which nobody has named.
                    if path in places or is_steps(record):
                        step_records.append(record)
                elif sample := _sample_of(log, path, by_name):
                    logged.add(sample.id)
                    _add_log(evaluation, log, sample, _gold(sample, supporting), finder)
                else:
                    evaluation.skipped["missing_sample"] += 1
            advance(1)
    for sample_id, steps in sorted(steps_by_sample(step_records).items()):
        logged.add(sample_id)
        if sample_id not in by_id:
            evaluation.skipped["missing_sample"] += 1
        elif not by_id[sample_id].gold_files:
            evaluation.skipped["no_gold"] += 1
        elif not steps:
            evaluation.skipped["empty_trajectory"] += 1
        else:
            sample = by_id[sample_id]
            evaluation.results.append(_result(sample, _gold(sample, supporting), steps, FileSets.of(steps)))
    if not logged & by_id.keys():
        fix = f"A log is matched by its sample_id, its instance_id or its file's name. The samples are {some(by_id)}."
        raise DataError("no log is about any of the samples", path=places[0], fix=fix)
    evaluation.without_log = sum(bool(sample.gold_files) and sample.id not in logged for sample in samples)
    if evaluation.without_log:
        notice(f"{evaluation.without_log} samples have no log, and count in no mean.")
    return evaluation


def _log_files(places: Sequence[Path]) -> Iterator[Path]:
    for place in places:
        if place.is_dir():
            yield from sorted({path for name in _LOG_NAMES for path in place.rglob(name)})
        else:
            yield place


def _sample_of(log: AgentLog, path: Path, by_name: Mapping[str, Sample]) -> Sample | None:
    folders = [folder.name for folder in path.absolute().parents[:_NAMING_FOLDERS]]
    names = [*log.task_names, path.name.removesuffix(".json").removesuffix(".traj"), *folders]
    names += [name.rpartition("__")[0] for name in folders]
    return next((by_name[name] for name in names if name in by_name), None)


def _add_log(
    evaluation: TrajectoryEvaluation, log: AgentLog, sample: Sample, gold: Gold, finder: RepoFinder
) -> None:
    """Score an agent's own log. One that read nothing scores 0, whereas an empty log of steps is skipped."""
    if not gold.files:
        evaluation.skipped["no_gold"] += 1
        return
    repository = finder.get(sample.repo, [sample.base_commit])
    if repository.missing_commits([sample.base_commit]):
        raise sample.error(f"{sample.repo} has no commit {sample.base_commit}")

    @cache
    def text_of(path: str) -> str:
        return (repository.read_file(sample.base_commit, path) or b"").decode(errors="replace")

    replayed = replay(log, Tree({entry.path for entry in repository.tree(sample.base_commit)}, text_of))
    effort = effort_of(replayed, gold.files)
    evaluation.results.append(_result(sample, gold, replayed.steps, FileSets.of_replay(replayed), effort))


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
