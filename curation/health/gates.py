"""The recipe's `[gates]`: any figure of the health report can stop a release."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from curation.health.measuring import QUERY_BLIND
from curation.health.report import Health, Shares, TaskHealth
from curation.scoring.run import OVERALL
from curation.workspace.recipe import Gates


class _Figure(NamedTuple):
    # What was measured, as the error words it.
    what: str
    # None where it could not be computed, which fails the gate.
    value: float | None


def failed_gates(report: Health, gates: Gates) -> Iterator[str]:
    """A sentence for each figure that breaks a gate."""
    for gate, figures in sorted(_figures_by_gate(report).items()):
        limit: float | None = getattr(gates, gate)
        if limit is None:
            continue
        for figure in figures:
            if figure.value is None:
                yield f"{gate}: {figure.what} is not computed"
            elif figure.value > limit:
                yield f"{gate}: {figure.what} is {figure.value:.3g}, over {limit:g}"
    dates = report.dates
    if gates.earliest_date:
        starts_too_early = dates.earliest is not None and dates.earliest < gates.earliest_date
        if dates.undated or starts_too_early:
            yield f"earliest_date: the earliest sample is from {dates.earliest}, and {dates.undated} have no date"


def _figures_by_gate(report: Health) -> dict[str, Iterable[_Figure]]:
    """What each `max_` field of `Gates` limits."""
    leaking = {sample_id for sample_ids in report.leaks.values() for sample_id in sample_ids}
    detectable = report.tasks[OVERALL].detectable_difference
    return {
        "max_control_mrr": _control_mrrs(report, QUERY_BLIND),
        "max_twin_mrr": _control_mrrs(report, ["twin"]),
        "max_repo_share": _top_shares(report, lambda task: task.repo),
        "max_language_share": _top_shares(report, lambda task: task.language),
        "max_gold_file_share": _top_shares(report, lambda task: task.gold_file),
        "max_leaks": [_count("that leak", leaking)],
        "max_duplicates": [_count("that duplicate another", report.duplicates)],
        "max_gold_absent": [_count("with gold that the corpus lacks", report.gold_absent)],
        "max_gold_ineligible": [_count("with gold that is given or of another role", report.gold_ineligible)],
        "max_gold_cut": [_count("with gold that the corpus cuts off", report.gold_cut)],
        "max_overlap": [
            _Figure(f"the overlap with {name}", len(ids)) for name, ids in report.overlap.items()
        ],
        "max_detectable_difference": [_Figure("the detectable difference", detectable)],
    }


def _control_mrrs(report: Health, labels: Collection[str]) -> Iterator[_Figure]:
    for system in report.systems:
        if not system.control or system.label not in labels:
            continue
        repos = report.not_computed.get(system.label)
        if repos:
            yield _Figure(f"{system.label}, which needs the history of {', '.join(repos)},", None)
        for task, mrr in system.mrr.items():
            yield _Figure(f"the MRR of {system.label} on {task}", mrr)
    for task, task_health in report.tasks.items():
        if task_health.beyond_controls and task != OVERALL:
            yield _Figure(
                f"the controls' MRR on {task}, whose gold all has another role (see `[roles]`),", None
            )


def _top_shares(report: Health, shares_of: Callable[[TaskHealth], Shares]) -> Iterator[_Figure]:
    for task, task_health in report.tasks.items():
        for name, share in shares_of(task_health).top:
            yield _Figure(f"the share of {name} in {task}", share)


def _count(which: str, sample_ids: Collection[str]) -> _Figure:
    return _Figure(f"the number of samples {which}", len(sample_ids))
