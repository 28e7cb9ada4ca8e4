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
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import Version, version_of

if TYPE_CHECKING:
    from curation.checks.validate import FileReport
    from curation.versions.admission import Admission


def validate(
    files: opt.Files,
    strict: Annotated[
        bool, Option("--strict", help="Apply the rules for new samples: warnings fail.")
    ] = False,
    corpus: Annotated[Path | None, Option(help="Demand that gold is in this corpus.")] = None,
    repos_dir: Annotated[Path | None, Option(help="Demand that gold is in these repositories.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Check samples against the schema and the rules of meaning.

    Example: arb validate benchmark/v1/*.jsonl
    """
    from curation.checks import validate as checks
    from curation.corpus.opening import corpus_for, open_corpus
    from curation.repos.finder import RepoFinder

    finder = RepoFinder.configured(repos_dir)
    at_hand = open_corpus(corpus) if corpus else corpus_for(version_of(files[0]), finder, offline=True)
    reports = checks.validate(files, strict=strict, corpus=at_hand, demand_corpus=bool(corpus or repos_dir))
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
    version: opt.VersionName,
    files: Annotated[list[Path] | None, Argument(help="Candidate files, or the proposals folder.")] = None,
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
        list[str] | None, Option(metavar="ID=REASON", help="Replace one from FILES; repeats.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would enter, and why the rest would not.")
    ] = False,
    config: opt.Config = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write an immutable version from audited candidates.

    Example: arb freeze v1.1 work/proven.jsonl --log work/verdicts.jsonl --parent v1 --root data
    """
    from curation.audit.spot_check import read_plan
    from curation.audit.verdicts import read_log
    from curation.core.executor import Workers
    from curation.repos.finder import RepoFinder
    from curation.versions.admission import FreezeOptions, admit, load_parent, require_change
    from curation.versions.freeze import refuse_overwrite, write_version

    place = Version.at(root, version)
    refuse_overwrite(place)
    if log and not log.exists():
        fix = "Audit first, or pass --allow-unaudited in place of --log."
        raise DataError("there is no such verdict log", path=log, fix=fix)
    options = FreezeOptions(
        version=place,
        parent=load_parent(Version.at(root, parent)) if parent else None,
        candidates=opt.chosen_samples(files) if files else [],
        verdicts=read_log(log) if log else [],
        allow_unaudited=allow_unaudited,
        spot_check=read_plan(spot_check) if spot_check else None,
        min_precision=min_precision,
        retire=opt.pairs(retire, "ID=REASON"),
        correct=opt.pairs(correct, "ID=REASON"),
        config=config,
    )
    with Workers(jobs) as workers:
        admission = admit(options, RepoFinder.configured(repos_dir, remote_base), workers)
    if not dry_run:
        require_change(admission)
        write_version(place, admission.samples, admission.provenance)
    _print_admission(place, admission, dry_run=dry_run, as_json=as_json)
    if not (dry_run or as_json):
        release = ["arb", "release", place.name]
        if root != Path():
            release += ["--root", str(root)]
        say(f"Wrote {place.benchmark}. Next: {shlex.join(release)}")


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
    from curation.core.records import to_json
    from curation.reports.release_notes import release_notes
    from curation.samples.frozen import load_frozen
    from curation.versions import diff as diffs

    refuse_frozen(notes)
    before = load_frozen(Version.at(root, old))
    after = load_frozen(Version.at(root, new))
    if notes:
        write_file(notes, release_notes(before, after))
    if as_json:
        print_json([to_json(change) for change in diffs.diff(before, after)])
    else:
        print_tables(diffs.diff_tables(before, after))


def health(
    version: Annotated[
        list[str], Argument(metavar="VERSION...", help="Versions or files of candidates, taken together.")
    ],
    against: Annotated[
        list[Path] | None, Option(help="A sample or SWE-bench file to check for overlap.")
    ] = None,
    protocol: Annotated[str | None, Option(help="published or fair. Default: the recipe's.")] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show shortcuts, skew, leaks and what the sample size can detect.

    Example: arb health v1
    """
    from msgspec import structs

    from curation.core.executor import Workers
    from curation.core.records import to_json
    from curation.corpus.opening import corpus_for
    from curation.health.assessment import assess
    from curation.reports.tables import health_tables
    from curation.repos.finder import RepoFinder
    from curation.samples.frozen import provenance_at
    from curation.scoring.recipe_names import load_checked_recipe
    from curation.scoring.tagging import lacking_history
    from curation.workspace.recipe import Recipe

    places = [opt.version_or_path(typed, root) for typed in version]
    samples = opt.chosen_samples(places)
    # The first version among them gives the recipe and the corpus.
    place = next((each for each in places if version_of(each)), places[0])
    frozen_as = version_of(place)
    recipe = load_checked_recipe(frozen_as) if frozen_as else Recipe(Path())
    if protocol:
        recipe = structs.replace(recipe, protocol=protocol)
    finder = RepoFinder.configured(repos_dir, remote_base).with_sources(recipe.sources)
    corpus = corpus_for(frozen_as, finder)
    with Workers(jobs) as workers:
        assessment = assess(
            samples,
            recipe,
            corpus,
            provenance=provenance_at(place),
            finder=finder,
            workers=workers,
            without_history=lacking_history(samples, finder),
            against=against or (),
        )
    if as_json:
        print_json(to_json(assessment.health))
    else:
        print_tables(health_tables(assessment.health))
    assessment.require_gates(recipe)
