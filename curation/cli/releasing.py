"""The bundle's life: release, verify, and the leaderboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_tables, say
from curation.core.errors import DataError, UsageError, some
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import Version

if TYPE_CHECKING:
    from curation.release.pipeline import Release
    from curation.reports.leaderboard import Leaderboard


def release(
    version: opt.VersionName,
    root: opt.Root = Path(),
    allow_skips: opt.AllowSkips = False,
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.AsJson = False,
) -> None:
    """Build a frozen version's corpus, baselines, reports and verified bundle.

    Example: arb release v1
    """
    from curation.release import pipeline
    from curation.repos.finder import RepoFinder

    finder = RepoFinder.configured(repos_dir, remote_base)
    with opt.workers(jobs, scheduler) as workers:
        built = pipeline.release(Version.at(root, version), finder, workers, allow_skips=allow_skips)
    print_release(built, as_json=as_json)


def print_release(built: "Release", *, as_json: bool) -> None:
    if as_json:
        print_json(
            {
                "bundle": built.bundle,
                "sha256": built.sha256,
                "page": built.page,
                "up_to_date": built.was_up_to_date,
                "leaderboard": built.leaderboard.to_json(),
            }
        )
        return
    print_leaderboard(built.leaderboard.without_repeats())
    _print_places(built)


def print_overview(built: "Release", *, as_json: bool) -> None:
    """As `print_release`, but with one table for all tasks."""
    if as_json:
        print_release(built, as_json=True)
        return
    print_tables([built.leaderboard.overview()])
    for caution in built.leaderboard.cautions:
        say(caution)
    _print_places(built)


def _print_places(built: "Release") -> None:
    outcome = "Up to date" if built.was_up_to_date else "Built and verified"
    say(f"{outcome}: {built.bundle}")
    say(f"SHA-256: {built.sha256}")
    say(f"The report: {built.page}")


def add_run(
    version: opt.VersionName,
    run: Annotated[Path, Argument(help="A summary, a details file, or a run as `arb score` reads it.")],
    name: Annotated[str | None, Option(help="Its name on the leaderboard. Default: its own.")] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Add a finished run to a version's recipe, and write its report again.

    Example: arb add-run draft work/mine_summary.json
    """
    from curation.release import pipeline, stored_runs
    from curation.repos.finder import RepoFinder

    finder = RepoFinder.configured(repos_dir, remote_base)
    place = Version.at(root, version)
    stored_runs.add_run(place, run, finder, name=name)
    with opt.workers(jobs, None) as workers:
        built = pipeline.release(place, finder, workers)
    print_overview(built, as_json=as_json)


def print_leaderboard(board: "Leaderboard") -> None:
    print_tables(board.tables())
    for caution in board.cautions:
        say(caution)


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


def report_models(
    eval_dir: Annotated[Path, Option(help="The folder of summaries.")] = Path("data/eval/v0_1"),
    out: Annotated[Path, Option(help="The Markdown to write.")] = Path(
        "data/reports/v0_1/model_leaderboard.md"
    ),
    json_out: Annotated[Path | None, Option(help="The JSON to write. Default: beside the Markdown.")] = None,
    required_baseline: Annotated[list[str] | None, Option(help="Fail without this system; repeats.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write the leaderboard of a folder of results.

    Example: arb report-models --eval-dir eval/v1 --out work/leaderboard.md
    """
    from curation.core.files import write_file
    from curation.core.jsonl import write_json
    from curation.reports.leaderboard import leaderboard_of_folder

    board = leaderboard_of_folder(eval_dir)
    json_out = json_out or out.with_suffix(".json")
    refuse_frozen(out, json_out)
    if out == json_out:
        raise UsageError(
            "--out is the Markdown, and the JSON would replace it", path=out, fix="End it in .md."
        )
    present = {row["model"] for row in board.rows} | {row["model_label"] for row in board.rows}
    absent = [name for name in required_baseline or () if name not in present]
    stored = board.to_json()
    stored["contains_required_baselines"] = not absent
    stored["missing_required_baselines"] = absent
    write_file(out, board.to_markdown())
    write_json(json_out, stored)
    if as_json or is_piped():
        print_json(
            {
                "eval_dir": eval_dir,
                "summaries": stored["summary_count"],
                "rows": stored["row_count"],
                "markdown": out,
                "json": json_out,
                "contains_required_baselines": not absent,
                "missing_required_baselines": absent,
            }
        )
    else:
        print_leaderboard(board)
        say(f"Wrote {out} and {json_out}")
    if absent:
        raise DataError(
            f"no results of {some(absent)}", path=eval_dir, fix=f"It has {some(sorted(present), 12)}."
        )
