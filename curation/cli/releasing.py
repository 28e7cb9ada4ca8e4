"""The bundle's life: release, verify, download, and the leaderboard."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, say
from curation.core.errors import DataError, UsageError, some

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
    from curation.workspace.version import Version

    finder = RepoFinder.configured(repos_dir, remote_base)
    with opt.workers(jobs, scheduler) as workers:
        built = pipeline.release(Version.at(root, version), finder, workers, allow_skips=allow_skips)
    print_release(built, as_json=as_json)


def print_release(built: "Release", *, as_json: bool) -> None:
    if as_json:
        about = {"bundle": built.bundle, "sha256": built.sha256, "up_to_date": built.was_up_to_date}
        return print_json(about | {"leaderboard": built.leaderboard.to_json()})
    print_leaderboard(built.leaderboard)
    say(f"{'Up to date' if built.was_up_to_date else 'Built and verified'}: {built.bundle}")
    return say(f"SHA-256: {built.sha256}")


def print_leaderboard(board: "Leaderboard") -> None:
    from curation.reports.leaderboard import COLUMNS

    for title, rows in board.tables():
        print_table(list(COLUMNS), ([row.get(key) for key in COLUMNS.values()] for row in rows), title)
    for caution in board.cautions:
        say(caution)


def verify(
    bundle: Annotated[Path, Argument(help="A .tar.zst, with its .sha256 beside it.")],
    as_json: opt.AsJson = False,
) -> None:
    """Check a bundle's digest and members, and recompute each summary from its details.

    Example: arb verify releases/v1/arb_starter_v1.tar.zst
    """
    from curation.release import verify as checks

    print_fields(asdict(checks.verify(bundle)), as_json=as_json)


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
    from curation.reports.leaderboard import read_leaderboard

    board, json_out = read_leaderboard(eval_dir), json_out or out.with_suffix(".json")
    opt.refuse_frozen(out, json_out)
    if out == json_out:
        raise UsageError(
            "--out is the Markdown, and the JSON would replace it", path=out, fix="End it in .md."
        )
    present = {row[key] for row in board.rows for key in ("model", "model_label")}
    absent = [name for name in required_baseline or () if name not in present]
    required = {"contains_required_baselines": not absent, "missing_required_baselines": absent}
    write_file(out, board.to_markdown())
    write_json(json_out, board.to_json() | required)
    if as_json or is_piped():
        counts = {"summaries": board.to_json()["summary_count"], "rows": len(board.rows)}
        print_json({"eval_dir": eval_dir, **counts, "markdown": out, "json": json_out, **required})
    else:
        print_leaderboard(board)
        say(f"Wrote {out} and {json_out}")
    if absent:
        raise DataError(
            f"no results of {some(absent)}", path=eval_dir, fix=f"It has {some(sorted(present), 12)}."
        )
