"""Proving gold by running tests, and what that keeps on disk."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.mining import print_funnel
from curation.cli.output import print_json, print_table, say
from curation.core.errors import UsageError

if TYPE_CHECKING:
    from curation.proving.outcomes import ReproductionReport


@contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """Takes SIGTERM for Ctrl-C, so that what has been proven is written."""
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)


def reproduce(
    workspace: opt.ClusterWorkspace,
    proving: opt.Proving,
    names: opt.Samples,
    out: Annotated[
        Path, Option(help="The proven samples to write; drops, logs and a report go beside them.")
    ],
    keep_named: Annotated[
        bool, Option("--keep-named", help="Keep traces that name their gold, tagged.")
    ] = False,
    profile: Annotated[
        str | None,
        Option(help="The corpus profile that gold must be in. Default: the version's, else syntax."),
    ] = None,
    limit_samples: opt.LimitSamples = None,
    as_json: opt.AsJson = False,
) -> None:
    """Prove failures and their gold by running the tests.

    Example: arb reproduce work/candidates.jsonl --out work/proven.jsonl
    """
    from curation.proving.reproduce import reproduce as prove_all

    benchmark = workspace.open(names).under(profile=profile)
    benchmark = benchmark.with_samples(benchmark.samples[:limit_samples])
    with stopping_as_on_ctrl_c():
        done = prove_all(benchmark, out, replace(proving.options, keep_named=keep_named))
    print_funnel(done.funnel, out, as_json=as_json, verdicts=done.report.verdicts, report=done.report_path)
    if done.report.checks and not as_json:
        _print_checks(done.report, done.report_path)


def _print_checks(report: "ReproductionReport", path: Path) -> None:
    rows = [
        (check.id, check.verdict, check.not_needed, check.also_needed, check.reason)
        for check in report.checks
        if check.verdict != "confirmed"
    ]
    if rows:
        print_table(("Sample", "Gold", "Not needed", "Also needed", "Reason"), rows)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in report.verdicts.items())
    say(f"{counts}: {path}")


def cache(
    prune: Annotated[
        bool, Option("--prune", help="Remove all that can be made again and is not in use.")
    ] = False,
    older_than: Annotated[
        float | None,
        Option(min=0, metavar="DAYS", help="Prune only what has not been used for so many days."),
    ] = None,
    repo: Annotated[
        list[str] | None, Option(help="Prune only this repository's environments; repeats.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show what arb keeps on disk, and prune it.

    Example: arb cache --prune --older-than 30
    """
    from curation.core.cache import cache_home
    from curation.environments import usage
    from curation.repos.finder import RepoFinder

    if not prune and (older_than is not None or repo):
        raise UsageError("--older-than and --repo choose what to prune", fix="Add --prune.")
    entries = usage.cache_entries()
    removed = usage.prune(entries, older_than_days=older_than or 0, repos=repo or ()) if prune else []
    kept = [entry for entry in entries if entry not in removed]
    if as_json:
        print_json(
            {"folder": cache_home(), "kept": list(map(vars, kept)), "removed": list(map(vars, removed))}
        )
        return
    rows = [(entry.kind, entry.name, _megabytes(entry.size_bytes), int(entry.days_unused)) for entry in kept]
    if rows:
        print_table(("Kind", "Name", "MB", "Days unused"), rows)
    if prune:
        say(f"Removed {_megabytes(sum(entry.size_bytes for entry in removed)):,} MB.")
    say(f"{cache_home()} holds {_megabytes(sum(entry.size_bytes for entry in kept)):,} MB.")
    finder = RepoFinder.configured()
    say(f"Repositories are cloned into {finder.repos_dir}")
    if finder.lasting_dir:
        say(f"Copies of your own clones, which are never pruned, go into {finder.lasting_dir}")


def _megabytes(size_bytes: int) -> int:
    return round(size_bytes / 1e6)
