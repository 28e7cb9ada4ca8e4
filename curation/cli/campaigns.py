"""Commands that drive several stages."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import drawn, print_json, print_tables, say
from curation.cli.proving import stopping_as_on_ctrl_c
from curation.cli.releasing import print_release
from curation.core.errors import DataError
from curation.core.progress import hide_progress, notice
from curation.workspace.version import Version

if TYPE_CHECKING:
    from curation.campaigns.grow.growth import Watcher
    from curation.campaigns.grow.status import GrowthStatus

_ENDINGS = {
    "running": "It is still running, or was killed. A rerun goes on from here.",
    "met": "The targets can be met.",
    "exhausted": "These repositories have no more to give. Add others, pass --update, or lower the targets.",
    "out_of_time": "The budget is spent. A rerun goes on from here.",
    "interrupted": "Stopped. A rerun goes on from here.",
}


def draft(
    workspace: opt.ParallelWorkspace,
    proving: opt.Proving,
    repo: opt.Repos,
    limit: Annotated[
        int | None, Option(min=1, help="The most samples. Default: 50 for each repository.")
    ] = None,
    since: opt.Since = None,
    task: Annotated[
        list[str] | None, Option(help="Repeats. Default: code2test, edit2ripple and issue2code.")
    ] = None,
    profile: Annotated[str, Option(help="The corpus profile.")] = "syntax",
    tool: Annotated[list[str] | None, Option(help="A tool file or a preset to score too; repeats.")] = None,
    prove: Annotated[
        bool, Option("--prove", help="Prove the gold by running tests. With no --task, adds trace2code.")
    ] = False,
    name: opt.RepoName = None,
    as_json: opt.AsJson = False,
) -> None:
    """Make an unaudited benchmark of your repositories, and score search tools on it.

    Example: arb draft pallets/click --limit 30
    """
    from curation.campaigns import draft as campaign
    from curation.mining.repository import open_repositories

    options = campaign.DraftOptions(
        limit=limit,
        since=opt.date(since),
        tasks=task or (),
        profile=profile,
        tools=tool or (),
        prove=prove,
        proof=proving.options,
    )
    repos = open_repositories(repo, workspace.finder, name=name)
    print_release(
        campaign.draft(repos, workspace.root, options, workspace.workers), as_json=as_json, in_brief=True
    )


def grow(
    workspace: opt.ClusterWorkspace,
    proving: opt.Proving,
    version: opt.VersionName,
    repo: Annotated[
        list[str] | None,
        Argument(
            help="Paths, URLs or owner/name. They add to the recipe's or the parent's, and to earlier runs'."
        ),
    ] = None,
    parent: Annotated[str | None, Option(help="The version that this one grows from.")] = None,
    budget: Annotated[str | None, Option(help="Stop after this long, such as 2h or 10m.")] = None,
    status: Annotated[bool, Option("--status", help="Show how far it has come, and do nothing.")] = False,
    branch: opt.Branches = None,
    since: opt.Since = None,
    update: Annotated[bool, Option("--update", help="Fetch new commits and reviews first.")] = False,
    margin: Annotated[
        float, Option(min=0, max=0.9, help="The share that the audit is expected to reject.")
    ] = 0.15,
    log: Annotated[Path | None, Option("--log", help="The verdict log. Default: beside the queue.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Mine and prove what a new version's targets lack, and leave one queue to audit.

    The targets are `[targets]` in releases/VERSION/release.toml. Without them, a child grows as its parent did,
    and any other version by 100 samples each of comment2context and trace2code.

    Example: arb grow v1.1 pallets/click cue-lang/cue --parent v1 --root data --budget 2h
    """
    from curation.campaigns.grow.status import read_status

    place = opt.version(version, workspace.root)
    if status:
        _print_growth(place, read_status(place), log, workspace.config, as_json=as_json)
        return

    from curation.campaigns.grow import growth
    from curation.campaigns.grow.options import GrowOptions
    from curation.core.deadline import parse_duration

    opt.date(since)
    options = GrowOptions(
        version=place,
        # A rerun from another folder must find the same repositories.
        repos=[str(Path(typed).absolute()) if Path(typed).exists() else typed for typed in repo or ()],
        parent=opt.version(parent, workspace.root).name if parent else None,
        branches=branch or (),
        since=since,
        budget_seconds=parse_duration(budget) if budget else None,
        margin=margin,
        update=update,
        log=log,
        proof=proving.options,
    )
    with stopping_as_on_ctrl_c(), _watching() as watcher:
        grown = growth.grow(options, workspace.finder, workspace.workers, watcher)
    _print_growth(place, grown, log, workspace.config, as_json=as_json)
    if not grown.queued and grown.ending == "exhausted":
        raise DataError("no repository gave a sample", fix="The table says why for each.")


@contextmanager
def _watching() -> Iterator["Watcher"]:
    """Shows a live table on a terminal, and otherwise a line for each step."""
    from rich.console import Console, Group
    from rich.live import Live

    from curation.campaigns.grow.status import counts_so_far, status_tables

    if not sys.stderr.isatty():
        yield lambda status, step: notice(f"{step} [{counts_so_far(status)}]")
        return
    with (
        Live("Mining", console=Console(stderr=True), transient=True, auto_refresh=False) as live,
        hide_progress(),
    ):
        yield lambda status, step: live.update(Group(*map(drawn, status_tables(status))), refresh=True)


def _print_growth(
    version: Version, status: "GrowthStatus", log: Path | None, config: Path | None, *, as_json: bool
) -> None:
    from curation.campaigns.grow.status import GrowthFolder, status_tables
    from curation.core.records import to_json

    folder = GrowthFolder(version)
    log = log or Path(status.log or folder.verdict_log)
    files = [str(folder.queue), "--log", str(log)]
    settings = ["--config", str(config)] if config else []
    freeze = ["arb", "freeze", version.name, *files, *settings]
    if status.parent:
        freeze += ["--parent", status.parent]
    if version.root != Path():
        freeze += ["--root", str(version.root)]
    if as_json:
        print_json({**to_json(status), "queue": folder.queue, "log": log, "freeze": shlex.join(freeze)})
        return
    print_tables(status_tables(status))
    if folder.test_logs.exists():
        say(f"What the tests printed is in {folder.test_logs}")
    say(_ENDINGS[status.ending])
    if status.queued:
        export = ["arb", "audit", "export", str(folder.queue), "--out", "sheet.csv"]
        import_ = ["arb", "audit", "import", str(folder.queue), "sheet.csv", "--log", str(log)]
        say("Audit in Label Studio, which `arb audit serve` starts:")
        say(f"  {shlex.join(['arb', 'audit', 'push', *files, *settings])}")
        say(f"  {shlex.join(['arb', 'audit', 'pull', *files])}")
        say("Or in a spreadsheet:")
        say(f"  {shlex.join(export)}")
        say(f"  {shlex.join(import_)}")
        say(f"Then freeze: {shlex.join(freeze)}")
        say("To do without an audit, give that --allow-unaudited in place of --log and its file.")
