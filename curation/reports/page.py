"""`reports/<v>/index.html`: one file that works offline."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from curation.core.table import Table
from curation.core.templates import template
from curation.reports.assessment import Assessment
from curation.reports.leaderboard import extra_columns
from curation.reports.tables import CONTROLS_NOTE, dates_table, faults_table, shortcut_tables, skew_table
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample
from curation.scoring.metrics import TOP_FILES
from curation.scoring.protocol import protocols
from curation.scoring.records import Means, SampleResult
from curation.scoring.run import Run, means
from curation.scoring.statistics import MrrSpread, compare, mrr_spread
from curation.scoring.tagging import HARD, hard_ids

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
    """The systems that were scored on one corpus profile and one set of samples, and the tables that compare them."""

    title: str
    profile: str
    entries: list[_Entry]
    # The metric that each further column shows, by its header.
    columns: dict[str, str]
    tables: list[Table]


def report_page(title: str, frozen: Frozen, assessment: Assessment, cautions: Sequence[str]) -> str:
    runs = list(assessment.runs.values())
    entries = _entries(runs, assessment.controls)
    # A system keeps its colour on every board.
    colour_numbers = {entry.label: number for number, entry in enumerate(entries)}
    hard = hard_ids(assessment.tags)
    hard_entries = _entries(
        [run.sliced(HARD, hard) for run in runs], [run.sliced(HARD, hard) for run in assessment.controls]
    )
    boards = _boards("All samples", entries, frozen.samples)
    if len(hard) < len(frozen.samples):
        hard_samples = [sample for sample in frozen.samples if sample.id in hard]
        boards += _boards("Hard samples, which no shortcut answers", hard_entries, hard_samples)
    health = assessment.health
    return template("reports", "page.html").render(
        title=title,
        frozen=frozen,
        cautions=cautions,
        protocol=protocols()[health.protocol],
        boards=boards,
        colour_numbers=colour_numbers,
        controls_note=CONTROLS_NOTE,
        health=[*shortcut_tables(health), skew_table(health), faults_table(health), dates_table(health)],
        not_computed=health.not_computed,
        entries=entries,
        tags=assessment.tags,
    )


def _entries(runs: Sequence[Run], controls: Sequence[Run]) -> list[_Entry]:
    entries = [_entry(run, is_control=False) for run in runs if run.details]
    entries += [_entry(run, is_control=True) for run in controls if run.details]
    return sorted(entries, key=lambda entry: -entry.means.get("MRR", 0))


def _boards(title: str, entries: Sequence[_Entry], samples: Sequence[Sample]) -> list[_Board]:
    boards = []
    for profile in sorted({entry.run.profile for entry in entries}):
        on_profile = [entry for entry in entries if entry.run.profile == profile]
        tables = [*_significance_tables(on_profile), *_slice_tables(on_profile, samples)]
        columns = extra_columns([entry.means for entry in on_profile])
        boards.append(_Board(title, profile, on_profile, columns, tables))
    return boards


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
