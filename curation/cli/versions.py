"""Checking samples, and freezing them into versions."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from curation.audit.terms import DEFAULT_MIN_PRECISION
from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, print_tables, say
from curation.core.errors import DataError
from curation.workspace.guard import check_outputs
from curation.workspace.version import Version, place_of

if TYPE_CHECKING:
    from curation.checks.validate import FileReport
    from curation.versions.admission import Admission


def validate(
    workspace: opt.Workspace,
    names: opt.Samples,
    strict: Annotated[
        bool, Option("--strict", help="Apply the rules for new samples: warnings fail.")
    ] = False,
    corpus: Annotated[Path | None, Option(help="Demand that gold is in this corpus.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Check samples against the schema and the rules of meaning.

    With --corpus or --repos-dir, gold that is not there is an error.

    Example: arb validate v1
    """
    from curation.checks import validate as checks
    from curation.corpus.opening import open_corpus
    from curation.opening import open_corpus_of

    places = [place_of(name, workspace.root) for name in names]
    snapshots = open_corpus(corpus) if corpus else open_corpus_of(places[0], workspace.finder)
    is_demanded = bool(corpus or workspace.repos_dir)
    reports = checks.validate(places, strict=strict, corpus=snapshots, demand_corpus=is_demanded)
    if as_json or is_piped():
        print_json([report.to_json() for report in reports])
    else:
        _print_validation(reports)
    if any(report.errors for report in reports):
        raise typer.Exit(1)


def _print_validation(reports: list["FileReport"]) -> None:
    rows = []
    for report in reports:
        for problem in report.problems:
            place = f"{report.path}:{problem.line}" if problem.line else report.path
            severity = "error" if problem.is_error else "warning"
            say(f"{place}: {severity}: {problem.id}: {problem}")
        warnings = len(report.problems) - len(report.errors)
        rows.append((report.path, report.total, report.invalid, warnings, report.gold_checked))
    print_table(("File", "Samples", "Invalid", "Warnings", "Gold looked up"), rows)


def freeze(
    workspace: opt.ParallelWorkspace,
    version: opt.VersionName,
    names: opt.OptionalSamples = None,
    log: Annotated[Path | None, Option("--log", help="The verdict log to apply.")] = None,
    parent: Annotated[str | None, Option(help="The version whose rows carry over.")] = None,
    allow_unaudited: Annotated[
        bool, Option("--allow-unaudited", help="Let in rows with no verdict, marked.")
    ] = False,
    spot_check: opt.SpotCheck = None,
    min_precision: opt.MinPrecision = DEFAULT_MIN_PRECISION,
    retire: Annotated[
        list[str] | None, Option(metavar="ID=REASON", help="Leave out a parent's row; repeats.")
    ] = None,
    correct: Annotated[
        list[str] | None, Option(metavar="ID=REASON", help="Replace one from SAMPLES; repeats.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would enter, and why the rest would not.")
    ] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Write an immutable version from audited candidates.

    Example: arb freeze v1.1 work/proven.jsonl --log work/verdicts.jsonl --parent v1 --root data
    """
    from curation.audit.spot_check import read_plan
    from curation.audit.verdicts import read_log
    from curation.campaigns.grow.status import funnel_of, grown_from
    from curation.opening import open_candidates
    from curation.versions.admission import FreezeOptions, admit, load_parent, require_change
    from curation.versions.freeze import refuse_overwrite, write_version

    place = opt.version(version, workspace.root)
    refuse_overwrite(place)
    if log and not log.exists():
        fix = "Audit first, or pass --allow-unaudited in place of --log."
        raise DataError("there is no such verdict log", path=log, fix=fix)
    options = FreezeOptions(
        parent=load_parent(opt.version(parent, workspace.root)) if parent else None,
        verdicts=read_log(log) if log else [],
        allow_unaudited=allow_unaudited,
        spot_check=read_plan(spot_check) if spot_check else None,
        min_precision=min_precision,
        retire=opt.pairs(retire, "ID=REASON"),
        correct=opt.pairs(correct, "ID=REASON"),
        grown_from=grown_from(place),
        funnel=funnel_of(place),
    )
    samples = opt.samples(names, workspace.root) if names else []
    admission = admit(
        open_candidates(samples, place, options.parent, workspace.finder, workspace.workers), options
    )
    if not dry_run:
        require_change(admission)
        write_version(place, admission.samples, admission.provenance)
    _print_admission(place, admission, dry_run=dry_run, as_json=as_json)
    if not (dry_run or as_json):
        root = [] if place.root == Path() else ["--root", str(place.root)]
        say(f"Wrote {place.benchmark}. Next: {shlex.join(['arb', 'release', place.name, *root])}")


def _print_admission(version: Version, admission: "Admission", *, dry_run: bool, as_json: bool) -> None:
    provenance = admission.provenance
    totals = {
        "version": version.name,
        "frozen": not dry_run,
        "total": len(admission.samples),
        "inherited": len(admission.inherited),
        "added": provenance.added,
        "left_out": provenance.left_out,
        "labels": provenance.labels,
        "unaudited": provenance.unaudited,
    }
    entering = [
        {"id": sample.id, "task": sample.task.name, "repo": sample.repo} for sample in admission.funnel.kept
    ]
    not_entering = [
        {"id": drop.sample.id, "reason": drop.reason, "detail": drop.detail}
        for drop in admission.funnel.dropped
        if drop.sample
    ]
    if as_json:
        print_json({**totals, "entering": entering, "not_entering": not_entering})
        return
    if dry_run:
        print_table(("Sample", "Task", "Repository"), [list(row.values()) for row in entering], "Would enter")
        print_table(("Sample", "Reason", "Detail"), [list(row.values()) for row in not_entering], "Would not")
    print_fields(totals)


def diff(
    old: Annotated[str, Argument(help="The earlier version.")],
    new: Annotated[str, Argument(help="The later version.")],
    notes: Annotated[Path | None, Option(help="Also write release notes, in Markdown.")] = None,
    root: opt.Root = Path(),
    as_json: opt.AsJson = False,
) -> None:
    """List the samples that were added, retired or changed.

    Example: arb diff v1 v1.1 --root data --notes notes.md
    """
    from curation.core.files import write_file
    from curation.reports.release_notes import release_notes
    from curation.samples.frozen import load_frozen
    from curation.versions import diff as diffs

    before = load_frozen(opt.version(old, root))
    after = load_frozen(opt.version(new, root))
    check_outputs(notes)
    if notes:
        write_file(notes, release_notes(before, after))
    if as_json:
        print_json(diffs.diff(before, after))
    else:
        print_tables(diffs.diff_tables(before, after))


def health(
    workspace: opt.ParallelWorkspace,
    names: opt.Samples,
    against: Annotated[
        list[str] | None, Option(help="Samples or SWE-bench rows to check for overlap; repeats.")
    ] = None,
    after: Annotated[
        str | None,
        Option(help="Also compare each system before and after this date, as a sign of memorising."),
    ] = None,
    protocol: opt.ProtocolName = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show shortcuts, skew, leaks and what the sample size can detect.

    Example: arb health v1
    """
    from curation.core.records import to_json
    from curation.health.assessment import assess
    from curation.health.memorising import before_and_after
    from curation.reports.tables import health_tables, period_tables
    from curation.samples.dates import parse_date

    moment = parse_date(after, end_of_day=True) if after else None
    benchmark = workspace.open(names).under(protocol=protocol)
    assessment = assess(benchmark, against=[place_of(name, workspace.root) for name in against or ()])
    periods = before_and_after(benchmark.samples, list(assessment.runs.values()), moment) if moment else []
    if as_json:
        print_json(
            to_json(assessment.health) | {"before_and_after": list(map(to_json, periods))}
            if moment
            else assessment.health
        )
    else:
        print_tables([*health_tables(assessment.health), *period_tables(periods)])
    assessment.require_gates(benchmark.recipe)
