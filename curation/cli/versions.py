"""Checking samples, and freezing them into versions."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, print_tables, say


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
    from curation.workspace.version import version_of

    finder = RepoFinder.configured(repos_dir)
    at_hand = open_corpus(corpus) if corpus else corpus_for(version_of(files[0]), finder, offline=True)
    reports = checks.validate(files, strict=strict, corpus=at_hand, demand_corpus=bool(corpus or repos_dir))
    if as_json or is_piped():
        print_json([report.to_json() for report in reports])
    else:
        for report in reports:
            for problem in report.problems:
                place = f"{report.path}:{problem.line}" if problem.line else report.path
                say(f"{place}: {'error' if problem.is_error else 'warning'}: {problem.id}: {problem}")
        rows = [
            (r.path, r.total, r.invalid, len(r.problems) - len(r.errors), r.gold_checked) for r in reports
        ]
        print_table(("File", "Samples", "Invalid", "Warnings", "Gold looked up"), rows)
    raise typer.Exit(any(report.errors for report in reports))


def freeze(
    version: opt.VersionName,
    files: Annotated[list[Path] | None, Argument(help="Candidate files, or the proposals folder.")] = None,
    log: Annotated[Path | None, Option("--log", help="The verdict log to apply.")] = None,
    parent: Annotated[str | None, Option(help="The version whose rows carry over.")] = None,
    allow_unaudited: Annotated[
        bool, Option("--allow-unaudited", help="Let in rows with no verdict, marked.")
    ] = False,
    retire: Annotated[
        list[str] | None, Option(metavar="ID=REASON", help="Leave out a parent's row; repeats.")
    ] = None,
    correct: Annotated[
        list[str] | None, Option(metavar="ID=REASON", help="Replace one from FILES; repeats.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would enter, and why the rest would not.")
    ] = False,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write an immutable version from audited candidates.

    Example: arb freeze v1.1 work/proven.jsonl --log work/verdicts.jsonl --parent v1 --root data
    """
    from curation.audit.verdicts import read_log
    from curation.core.executor import Workers
    from curation.repos.finder import RepoFinder
    from curation.versions.admission import Application, admit, load_parent, require_change
    from curation.versions.freeze import refuse_overwrite, write_version
    from curation.workspace.version import Version

    place = Version.at(root, version)
    refuse_overwrite(place)
    application = Application(
        place,
        parent=load_parent(Version.at(root, parent)) if parent else None,
        candidates=opt.chosen_samples(files) if files else [],
        verdicts=read_log(log) if log else [],
        allow_unaudited=allow_unaudited,
        retire=opt.pairs(retire, "ID=REASON"),
        correct=opt.pairs(correct, "ID=REASON"),
    )
    with Workers(jobs) as workers:
        admission = admit(application, RepoFinder.configured(repos_dir, remote_base), workers)
    if not dry_run:
        require_change(admission)
        write_version(place, admission.samples, admission.about)
    entering = [
        {"id": sample.id, "task": sample.task.name, "repo": sample.repo} for sample in admission.funnel.kept
    ]
    left_out = [
        {key: drop.row()[key] for key in ("id", "reason", "detail")} for drop in admission.funnel.dropped
    ]
    totals = {
        "version": place.name,
        "frozen": not dry_run,
        "total": len(admission.samples),
        "inherited": len(admission.inherited),
    }
    totals |= {key: admission.about[key] for key in ("added", "left_out", "labels", "unaudited")}
    if as_json:
        return print_json(totals | {"entering": entering, "not_entering": left_out})
    if dry_run:
        print_table(("Sample", "Task", "Repository"), [list(row.values()) for row in entering], "Would enter")
        print_table(("Sample", "Reason", "Detail"), [list(row.values()) for row in left_out], "Would not")
    return print_fields(totals)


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
    from curation.workspace.version import Version

    opt.refuse_frozen(notes)
    before, after = (load_frozen(Version.at(root, name)) for name in (old, new))
    if notes:
        write_file(notes, release_notes(before, after))
    if as_json:
        print_json(diffs.diff(before, after))
    else:
        print_tables(diffs.diff_tables(before, after))


def health(
    version: Annotated[str, Argument(metavar="VERSION", help="A version, or a file of candidates.")],
    against: Annotated[
        list[Path] | None, Option(help="A sample or SWE-bench file to check for overlap.")
    ] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show shortcuts, skew, leaks and what the sample size can detect.

    Example: arb health v1
    """
    from curation.core.executor import Workers
    from curation.corpus.opening import corpus_for
    from curation.reports.assessment import assess
    from curation.reports.tables import health_tables
    from curation.repos.finder import RepoFinder
    from curation.workspace.recipe import Recipe, load_recipe
    from curation.workspace.version import version_of

    place = opt.version_or_path(version, root)
    samples, frozen = opt.chosen_samples([place]), version_of(place)
    recipe = load_recipe(frozen) if frozen else Recipe(Path())
    finder = RepoFinder.configured(repos_dir, remote_base).for_version(frozen)
    with Workers(jobs) as workers:
        assessed = assess(samples, recipe, corpus_for(frozen, finder), finder, workers, against=against or ())
    if as_json:
        print_json(assessed.health)
    else:
        print_tables(health_tables(assessed.health))
    assessed.require_gates(recipe)
