"""Writing what a selective evaluation or a cross-validation came to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from curation.core.errors import DataError
from curation.core.files import write_file
from curation.core.jsonl import write_json, write_jsonl
from curation.core.progress import notice
from curation.core.table import Table
from curation.reports import markdown
from curation.scoring.run import Run
from curation.scoring.selective import results
from curation.scoring.selective.cases import Prediction, cases_of, read_cases
from curation.scoring.selective.folds import assign_folds, cross_validate, most_folds, pooled
from curation.scoring.selective.sweep import Figures, Point, Tally, operating_points, sweep
from curation.workspace.guard import check_outputs

_COLUMNS = ("Answers", "Risk", "Has gold: answers", "No gold: abstains", "Balanced accuracy", "Success@20")
# A tally's figure for each of those columns.
_cells = attrgetter("coverage", "risk", "pass_rate", "abstain_rate", "balanced_accuracy", "success")
_MEANINGS = (
    "Answers is the share of all queries that get an answer (coverage), and risk the share of those answers that have "
    "no gold in their top 20. Success counts a right abstention, or an answer with gold in its top 20."
)
_COVERAGES = (1, 0.9, 0.75, 0.5, 0.25, 0.1)


@dataclass(frozen=True, kw_only=True)
class SelectiveFiles:
    summary: Path
    details: Path
    sweep: Path
    report: Path

    @classmethod
    def beside(
        cls, summary: Path, details: Path | None, sweep: Path | None, report: Path | None
    ) -> "SelectiveFiles":
        stem = summary.stem.removesuffix("_summary")
        return cls(
            summary=summary,
            details=details or summary.with_name(f"{stem}_details.jsonl"),
            sweep=sweep or summary.with_name(f"{stem}_threshold_sweep.jsonl"),
            report=report or summary.with_name(f"{stem}_report.md"),
        )


def write_selective(run: Run, files: SelectiveFiles) -> tuple[Figures, list[Table]]:
    """Write a run's four files. Returns the summary, and the tables of the report."""
    check_outputs(files.summary, files.details, files.sweep, files.report)
    cases = cases_of(run.details)
    if not cases:
        fix = "A plug-in returns Ranking(files, confidence=…), and a tool's JSON needs a `score` field."
        raise DataError(f"{run.label} does not say how sure it is of its rankings", fix=fix)
    points = sweep(cases)
    summary = results.selective_summary(run, cases, points)
    tables = [_out_of_fold_table(cases), _risk_table(points), _operating_table(points)]
    ranker = results.ranker_of(run)
    rows = (results.selective_row(row, case, ranker) for row, case in zip(run.details, cases, strict=True))
    write_jsonl(files.details, rows)
    write_jsonl(files.sweep, (point.in_full() for point in points))
    write_file(files.report, _document(f"When {run.label} should abstain", tables))
    write_json(files.summary, summary)
    return summary, tables


def write_cross_validation(
    paths: Mapping[str, Path], folds: int, report: Path, data: Path
) -> tuple[Figures, list[Table]]:
    """Compare methods, whose details `paths` has by name. Returns what is written to `data`, and the tables."""
    methods = {name: read_cases(path) for name, path in paths.items()}
    check_outputs(report, data)
    results.require_same_samples(methods, paths)
    content = results.cross_validation(methods, folds)
    tables = [_methods_table("All samples", methods, folds)]
    natural = {name: [case for case in cases if not case.is_made_up] for name, cases in methods.items()}
    try:
        content["natural_only"] = results.cross_validation(natural, folds)
        tables.append(
            _methods_table("Without the queries that were paired with a wrong repository", natural, folds)
        )
    except DataError as error:
        notice(f"The natural samples cannot be cross-validated alone: {error.cause}")
        content["natural_only"] = None
    content |= {
        "schema_version": 1,
        "inputs": {name: str(path) for name, path in paths.items()},
        "protocol": {"folds": folds, "group_key": "repo", "selection_objective": "balanced_accuracy"},
    }
    write_json(data, content)
    write_file(report, _document(f"Abstention, with thresholds chosen out of fold ({folds} folds)", tables))
    return content, tables


def _out_of_fold_table(cases: Sequence[Prediction]) -> Table:
    rows = [("Never abstains", len(cases), *_cells(Tally.of((case, False) for case in cases)))]
    natural = [case for case in cases if not case.is_made_up]
    subsets = {"Out of fold": cases} | ({"Out of fold, natural only": natural} if natural != cases else {})
    for name, subset in subsets.items():
        if folds := most_folds(subset):
            rows.append((f"{name} ({len(folds)} folds)", len(subset), *_cells(pooled(folds))))
    note = _MEANINGS
    if len(rows) == 1:
        note += " A threshold can be chosen out of fold only with samples of both kinds from two repositories or more."
    return Table("What to expect on other repositories", ("", "Samples", *_COLUMNS), rows, note)


def _risk_table(points: Sequence[Point]) -> Table:
    nearest = [min(points, key=lambda point: abs(point.tally.coverage - wanted)) for wanted in _COVERAGES]
    rows = [(point.tally.coverage, point.tally.risk, point.threshold) for point in dict.fromkeys(nearest)]
    return Table("Risk against coverage", ("Answers", "Risk", "Threshold"), rows)


def _operating_table(points: Sequence[Point]) -> Table:
    rows = [
        (name, point.threshold, *_cells(point.tally))
        for name, point in operating_points(points).items()
        if point
    ]
    note = "These thresholds were chosen on the samples that they are scored on, which flatters them."
    return Table("The best thresholds in hindsight", ("Aim", "Threshold", *_COLUMNS), rows, note)


def _methods_table(title: str, methods: Mapping[str, Sequence[Prediction]], folds: int) -> Table:
    rows = []
    for name, cases in methods.items():
        tally = pooled(cross_validate(cases, assign_folds(cases, folds)))
        rows.append((name, len(cases), *_cells(tally), Tally.of((case, False) for case in cases).success))
    return Table(title, ("System", "Samples", *_COLUMNS, "Never abstaining"), rows, _MEANINGS)


def _document(title: str, tables: Sequence[Table]) -> str:
    return "\n".join([f"# {markdown.plain(title)}\n", *map(markdown.section, tables)])
