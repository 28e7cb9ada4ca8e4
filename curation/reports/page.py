"""`reports/<v>/index.html`: one file that works offline."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from curation.core.table import Table
from curation.core.templates import template
from curation.reports.assessment import Assessment
from curation.reports.tables import dates_table, faults_table, skew_table
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample
from curation.scoring.metrics import TOP_FILES
from curation.scoring.records import Means, SampleResult
from curation.scoring.run import Run, means
from curation.scoring.statistics import MrrSpread, compare, mrr_spread

_SLICES: dict[str, Callable[[Sample], str]] = {
    "task": lambda sample: sample.task.name,
    "repository": lambda sample: sample.repo,
    "language": lambda sample: sample.language,
}


@dataclass(frozen=True)
class _Entry:
    """One system, as the page shows it."""

    label: str
    is_control: bool
    run: Run
    # By sample id.
    rows: dict[str, SampleResult]
    means: Means
    spread: MrrSpread
    # The mean recall at 1, 2, ... files.
    recall_curve: list[float]


@dataclass(frozen=True)
class _Board:
    """The systems that were scored on one corpus profile, and the tables that compare them."""

    profile: str
    entries: list[_Entry]
    tables: list[Table]


def report_page(title: str, frozen: Frozen, assessment: Assessment, cautions: Sequence[str]) -> str:
    entries = [_entry(run, is_control=False) for run in assessment.runs.values() if run.details]
    entries += [_entry(run, is_control=True) for run in assessment.controls if run.details]
    entries.sort(key=lambda entry: -entry.means.get("MRR", 0))
    boards = []
    for profile in sorted({entry.run.profile for entry in entries}):
        on_profile = [entry for entry in entries if entry.run.profile == profile]
        tables = [*_significance_tables(on_profile), *_slice_tables(on_profile, frozen.samples)]
        boards.append(_Board(profile, on_profile, tables))
    health = assessment.health
    return template("reports", "page.html").render(
        title=title,
        frozen=frozen,
        cautions=cautions,
        boards=boards,
        health=[skew_table(health), faults_table(health), dates_table(health)],
        without_history=health.not_computed.get("churn"),
        entries=entries,
    )


def _entry(run: Run, *, is_control: bool) -> _Entry:
    label = run.label
    candidate_filter = run.about.get("candidate_filter", "all_files")
    if candidate_filter != "all_files":
        label += f" ({candidate_filter})"
    return _Entry(
        label=label,
        is_control=is_control,
        run=run,
        rows={row["sample_id"]: row for row in run.details},
        means=means(run.details),
        spread=mrr_spread(run.details),
        recall_curve=_recall_curve(run),
    )


def _recall_curve(run: Run) -> list[float]:
    ranks_by_sample = [list(row["gold_ranks"].values()) for row in run.details if row.get("gold_ranks")]
    if not ranks_by_sample:
        return []
    curve = []
    for k in range(1, TOP_FILES + 1):
        recalls = [_recall(ranks, k) for ranks in ranks_by_sample]
        curve.append(sum(recalls) / len(recalls))
    return curve


def _recall(gold_ranks: Sequence[int | None], k: int) -> float:
    return sum(rank is not None and rank <= k for rank in gold_ranks) / len(gold_ranks)


def _significance_tables(entries: Sequence[_Entry]) -> list[Table]:
    """One table, or none where fewer than two systems scored every sample."""
    systems = [entry for entry in entries if not entry.is_control and "MRR" in entry.means]
    most_samples = max((len(entry.rows) for entry in systems), default=0)
    complete = {entry.label: entry.run for entry in systems if len(entry.rows) == most_samples}
    rows = [
        (row["a"], row["b"], row["difference"], row["p_holm"], "yes" if row["significant"] else "no")
        for row in compare(complete, ["MRR"])
    ]
    if not rows:
        return []
    headers = ("System", "Ahead of", "MRR by", "p", "Significant")
    note = "A paired permutation test by pull request, with Holm's correction."
    return [Table("Which differences are real", headers, rows, note)]


def _slice_tables(entries: Sequence[_Entry], samples: Sequence[Sample]) -> list[Table]:
    labels = [entry.label for entry in entries]
    tables = []
    for name, value_of in _SLICES.items():
        ids_by_value = defaultdict(list)
        for sample in samples:
            ids_by_value[value_of(sample)].append(sample.id)
        rows = []
        for value, ids in sorted(ids_by_value.items()):
            mrrs = [_mrr_on(entry, ids) for entry in entries]
            rows.append((value, len(ids), *mrrs))
        tables.append(Table(f"MRR by {name}", (name.title(), "Samples", *labels), rows))
    return tables


def _mrr_on(entry: _Entry, sample_ids: Sequence[str]) -> float | None:
    return means([entry.rows[id_] for id_ in sample_ids if id_ in entry.rows]).get("MRR")
