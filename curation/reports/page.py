"""`reports/<v>/index.html`: one file that works offline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from curation.core.jsonl import Json
from curation.core.table import Table
from curation.core.templates import template
from curation.reports.assessment import Assessment
from curation.reports.tables import health_tables
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample
from curation.scoring.metrics import TOP_FILES
from curation.scoring.run import Run, means
from curation.scoring.statistics import compare, spread

_SLICES: dict[str, Callable[[Sample], str]] = {
    "task": lambda sample: sample.task.name,
    "repository": lambda sample: sample.repo,
    "language": lambda sample: sample.language,
}


@dataclass(frozen=True)
class _Entry:
    label: str
    is_control: bool
    run: Run
    rows: dict[str, Json]
    figures: Json
    curve: list[float]


def report_page(title: str, frozen: Frozen, assessed: Assessment, cautions: Sequence[str]) -> str:
    runs = [*((run, False) for run in assessed.runs.values()), *((run, True) for run in assessed.controls)]
    entries = sorted(
        (_entry(*its) for its in runs if its[0].details), key=lambda entry: -entry.figures.get("MRR", 0)
    )
    profiles = sorted({entry.run.profile for entry in entries})
    boards = {profile: [entry for entry in entries if entry.run.profile == profile] for profile in profiles}
    return template("reports", "page.html").render(
        title=title,
        frozen=frozen,
        cautions=cautions,
        boards=[
            (profile, its, [*_significance(its), *_slices(its, frozen.samples)])
            for profile, its in boards.items()
        ],
        health=list(health_tables(assessed.health))[1:],
        lacking=assessed.health["not_computed"].get("churn"),
        entries=entries,
    )


def _entry(run: Run, is_control: bool) -> _Entry:
    ranks = [list(row["gold_ranks"].values()) for row in run.details if row.get("gold_ranks")]
    curve = [
        sum(sum(rank is not None and rank <= k for rank in its) / len(its) for its in ranks) / len(ranks)
        for k in range(1, TOP_FILES + 1)
        if ranks
    ]
    candidates = run.about.get("candidate_filter", "all_files")
    label = run.label + f" ({candidates})" * (candidates != "all_files")
    rows = {row["sample_id"]: row for row in run.details}
    return _Entry(label, is_control, run, rows, means(run.details) | spread(run.details, "MRR"), curve)


def _significance(entries: Sequence[_Entry]) -> list[Table]:
    systems = [entry for entry in entries if not entry.is_control and "MRR" in entry.figures]
    complete = {e.label: e.run for e in systems if len(e.rows) == max(len(other.rows) for other in systems)}
    rows = [
        (row["a"], row["b"], row["difference"], row["p_holm"], "yes" if row["significant"] else "no")
        for row in compare(complete, ["MRR"])
    ]
    note = "A paired permutation test by pull request, with Holm's correction."
    return [
        Table("Which differences are real", ("System", "Ahead of", "MRR by", "p", "Significant"), rows, note)
    ] * bool(rows)


def _slices(entries: Sequence[_Entry], samples: Sequence[Sample]) -> list[Table]:
    tables = []
    for name, value_of in _SLICES.items():
        groups = {
            value: [s.id for s in samples if value_of(s) == value]
            for value in sorted(set(map(value_of, samples)))
        }
        rows = [
            (
                value,
                len(ids),
                *(means([e.rows[id_] for id_ in ids if id_ in e.rows]).get("MRR") for e in entries),
            )
            for value, ids in groups.items()
        ]
        tables.append(
            Table(f"MRR by {name}", (name.title(), "Samples", *(entry.label for entry in entries)), rows)
        )
    return tables
