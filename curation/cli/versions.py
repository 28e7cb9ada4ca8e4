"""Checking samples, and freezing them into versions."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, say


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
    from curation.core.workspace import version_of
    from curation.corpus.opening import corpus_for, open_corpus
    from curation.repos.finder import RepoFinder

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
    version: opt.VersionName, files: opt.Files, root: opt.Root = Path(), as_json: opt.AsJson = False
) -> None:
    """Write an immutable version.

    Example: arb freeze v2 candidates.jsonl
    """
    from curation.checks.validate import require_valid
    from curation.core.recipe import STARTER_NAME, load_recipe
    from curation.core.workspace import Version
    from curation.release.freeze import write_version
    from curation.samples.reading import load_samples

    samples, place = load_samples(files), Version.at(root, version)
    require_valid(samples)
    manifest = write_version(place, samples, {"starter": load_recipe(place).name == STARTER_NAME})
    print_fields({key: manifest[key] for key in ("version", "total", "counts_by_task")}, as_json=as_json)
