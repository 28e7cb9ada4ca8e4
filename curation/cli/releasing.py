"""The bundle's life: release, verify, and the leaderboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import print_fields, print_json, print_tables, say

if TYPE_CHECKING:
    from curation.release.pipeline import Release


def release(
    workspace: opt.ClusterWorkspace,
    version: opt.VersionName,
    allow_skips: opt.AllowSkips = False,
    as_json: opt.AsJson = False,
) -> None:
    """Build a frozen version's corpus, baselines, reports and verified bundle.

    Example: arb release v1
    """
    from curation.release import pipeline

    print_release(pipeline.release(workspace.open_version(version), allow_skips=allow_skips), as_json=as_json)


def print_release(built: "Release", *, as_json: bool, in_brief: bool = False) -> None:
    """Prints the leaderboard and where things are. `in_brief` has one table for all tasks."""
    from curation.reports.leaderboard_tables import overview, tables

    board = built.leaderboard
    if as_json:
        places = {"bundle": built.bundle, "sha256": built.sha256, "page": built.page}
        print_json({**places, "up_to_date": built.was_up_to_date, "leaderboard": board.to_json()})
        return
    print_tables([overview(board)] if in_brief else tables(board, without_repeats=True))
    for caution in board.cautions:
        say(caution)
    say(f"{'Up to date' if built.was_up_to_date else 'Built and verified'}: {built.bundle}")
    say(f"SHA-256: {built.sha256}")
    say(f"The report: {built.page}")


def add_run(
    workspace: opt.ParallelWorkspace,
    version: opt.VersionName,
    run: Annotated[Path, Argument(help="A summary, a details file, or a run as `arb score` reads it.")],
    name: Annotated[str | None, Option(help="Its name on the leaderboard. Default: its own.")] = None,
    allow_skips: opt.AllowSkips = False,
    as_json: opt.AsJson = False,
) -> None:
    """Add a finished run to a version's recipe, and write its report again.

    Example: arb add-run draft work/mine_summary.json
    """
    from curation.release import pinning, pipeline

    pinning.add_run(workspace.open_version(version), run, name=name)
    built = pipeline.release(workspace.open_version(version), allow_skips=allow_skips)
    print_release(built, as_json=as_json, in_brief=True)


def verify(
    bundle: Annotated[Path, Argument(help="A .tar.zst, with its .sha256 beside it.")],
    as_json: opt.AsJson = False,
) -> None:
    """Check a bundle's digest and members, and recompute each summary from its details.

    Example: arb verify releases/v1/arb_starter_v1.tar.zst
    """
    from curation.core.records import to_json
    from curation.release.verify import verify as verify_bundle

    print_fields(to_json(verify_bundle(bundle)), as_json=as_json)
