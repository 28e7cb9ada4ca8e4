"""Proving gold by running tests, and what that keeps on disk."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.mining import print_funnel
from curation.cli.output import print_json, print_table, say
from curation.core.errors import UsageError

if TYPE_CHECKING:
    from curation.proving.outcomes import ReproductionReport
    from curation.sandbox.process import SandboxOptions


def sandbox_options(no_sandbox: bool, timeout: float = 600, memory: float = 8) -> "SandboxOptions":
    from curation.sandbox.process import Limits, SandboxOptions, require_bubblewrap

    if not no_sandbox:
        require_bubblewrap()
    return SandboxOptions(isolated=not no_sandbox, limits=Limits(timeout, memory))


@contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """A scheduler's request to stop then writes what has been proven."""
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)


def import_(
    rows: Annotated[Path, Argument(help="SWE-bench task rows, as JSONL, JSON or Parquet.")],
    task: Annotated[str, Option(help="The task of the candidates: trace2code or issue2code.")],
    out: Annotated[Path, Option(help="The candidates to write; drops go beside them.")],
    repo: Annotated[list[str] | None, Option(help="Take only the rows of this owner/name; repeats.")] = None,
    config: opt.Config = None,
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    as_json: opt.AsJson = False,
) -> None:
    """Turn SWE-bench rows into candidates.

    Example: arb import rows.jsonl --task trace2code --out work/candidates.jsonl
    """
    from curation.mining.sources.swebench import ImportOptions, import_rows
    from curation.repos.finder import RepoFinder
    from curation.workspace.guard import refuse_frozen

    refuse_frozen(out)
    finder = RepoFinder.configured(repos_dir, remote_base)
    funnel = import_rows(rows, ImportOptions(task=task, finder=finder, repos=repo or (), config=config))
    funnel.write(out)
    print_funnel(funnel, out, as_json=as_json)


def reproduce(
    files: opt.Files,
    out: Annotated[
        Path, Option(help="The proven samples to write; drops, logs and a report go beside them.")
    ],
    keep_named: Annotated[
        bool, Option("--keep-named", help="Keep traces that name their gold, tagged.")
    ] = False,
    repeats: opt.Repeats = 3,
    hunk_runs: opt.HunkRuns = 8,
    retry: opt.Retry = False,
    profile: opt.GoldProfile = "published",
    limit_samples: opt.LimitSamples = None,
    timeout: opt.Timeout = 600,
    memory: opt.Memory = 8,
    no_sandbox: opt.NoSandbox = False,
    config: opt.Config = None,
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.AsJson = False,
) -> None:
    """Prove failures and their gold by running the tests.

    Example: arb reproduce work/candidates.jsonl --out work/proven.jsonl
    """
    from curation.proving import reproduce as proofs
    from curation.proving.proof import ProofBudget
    from curation.repos.finder import RepoFinder
    from curation.workspace.guard import refuse_frozen
    from curation.workspace.version import version_of

    refuse_frozen(out)
    samples = opt.chosen_samples(files, limit=limit_samples)
    options = proofs.ReproduceOptions(
        finder=RepoFinder.configured(repos_dir, remote_base).for_version(version_of(files[0])),
        sandbox=sandbox_options(no_sandbox, timeout, memory),
        budget=ProofBudget(repeats=repeats, hunk_runs=hunk_runs),
        config=config,
        keep_named=keep_named,
        retry=retry,
        profile=profile,
    )
    with stopping_as_on_ctrl_c(), opt.workers(jobs, scheduler) as workers:
        done = proofs.reproduce(samples, out, options, workers)
    report_path = proofs.report_path(out)
    print_funnel(done.funnel, out, as_json=as_json, verdicts=done.report.verdicts, report=report_path)
    if done.report.checks and not as_json:
        _print_checks(done.report, report_path)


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
