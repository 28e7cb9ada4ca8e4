"""Commands that drive several stages."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import drawn, escape_controls, print_json, print_tables, say
from curation.cli.proving import sandbox_options, stopping_as_on_ctrl_c
from curation.cli.releasing import print_overview
from curation.core.errors import DataError, UsageError
from curation.workspace.version import Version

if TYPE_CHECKING:
    from curation.campaigns.grow.growth import Watcher
    from curation.campaigns.grow.status import GrowthStatus

_ENDINGS = {
    "running": "It is still running, or was killed. A rerun goes on from here.",
    "met": "The targets can be met.",
    "exhausted": "These repositories have no more to give. Add others, or lower the targets.",
    "out_of_time": "The budget is spent. A rerun goes on from here.",
    "interrupted": "Stopped. A rerun goes on from here.",
}


def draft(
    repo: opt.Repos,
    limit: Annotated[
        int | None, Option(min=1, help="The most samples. Default: 50 for each repository.")
    ] = None,
    since: Annotated[str | None, Option(help="Only changes merged from this date on (YYYY-MM-DD).")] = None,
    task: Annotated[
        list[str] | None, Option(help="Repeats. Default: code2test, edit2ripple and issue2code.")
    ] = None,
    profile: Annotated[str, Option(help="The corpus profile.")] = "syntax",
    tool: Annotated[list[str] | None, Option(help="A tool file or a preset to score too; repeats.")] = None,
    prove: Annotated[bool, Option("--prove", help="Run tests, for trace2code samples.")] = False,
    no_sandbox: opt.NoSandbox = False,
    name: opt.RepoName = None,
    config: opt.Config = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Make an unaudited benchmark of your repositories, and score search tools on it.

    Example: arb draft pallets/click --limit 30
    """
    from curation.campaigns import draft as campaign
    from curation.core.executor import Workers
    from curation.repos.finder import RepoFinder
    from curation.repos.naming import open_repository

    if name and len(repo) > 1:
        raise UsageError("--name names one repository, but several are given")
    options = campaign.DraftOptions(
        limit=limit,
        since=opt.date(since),
        tasks=task or (),
        profile=profile,
        tools=tool or (),
        prove=prove,
        sandbox=sandbox_options(no_sandbox),
        config=config,
    )
    finder = RepoFinder.configured(repos_dir, remote_base)
    origins = [open_repository(typed, finder, name=name) for typed in repo]
    with Workers(jobs) as workers:
        built = campaign.draft(origins, root, options, workers)
    print_overview(built, as_json=as_json)


def grow(
    version: opt.VersionName,
    repo: Annotated[
        list[str] | None,
        Argument(help="Paths, URLs or owner/name. Default: the recipe's, or the last run's."),
    ] = None,
    parent: Annotated[str | None, Option(help="The version that this one grows from.")] = None,
    budget: Annotated[str | None, Option(help="Stop after this long, such as 2h or 10m.")] = None,
    status: Annotated[bool, Option("--status", help="Show how far it has come, and do nothing.")] = False,
    branch: opt.Branches = None,
    since: Annotated[str | None, Option(help="Only changes merged from this date on (YYYY-MM-DD).")] = None,
    margin: Annotated[
        float, Option(min=0, max=0.9, help="The share that the audit is expected to reject.")
    ] = 0.15,
    log: Annotated[Path | None, Option("--log", help="The verdict log. Default: beside the queue.")] = None,
    repeats: opt.Repeats = 2,
    hunk_runs: opt.HunkRuns = 2,
    retry: opt.Retry = False,
    timeout: opt.Timeout = 300,
    memory: opt.Memory = 8,
    no_sandbox: opt.NoSandbox = False,
    config: opt.Config = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.AsJson = False,
) -> None:
    """Mine and prove what a new version's targets lack, and leave one queue to audit.

    The targets are `[targets]` in releases/VERSION/release.toml. Without them they are 100 new samples each of
    comment2context and trace2code.

    Example: arb grow v1.1 pallets/click cue-lang/cue --parent v1 --root data --budget 2h
    """
    from curation.campaigns.grow.status import read_status

    place = Version.at(root, version)
    if status:
        _print_growth(place, read_status(place), log, as_json=as_json)
        return

    from curation.campaigns.grow import growth
    from curation.core.deadline import parse_duration
    from curation.proving.proof import ProofBudget
    from curation.proving.reproduce import ReproduceOptions
    from curation.repos.finder import RepoFinder

    opt.date(since)
    options = growth.GrowOptions(
        version=place,
        # A rerun from another folder must find the same repositories.
        repos=[str(Path(typed).absolute()) if Path(typed).exists() else typed for typed in repo or ()],
        parent=parent,
        branches=branch or (),
        since=since,
        budget_seconds=parse_duration(budget) if budget else None,
        margin=margin,
        log=log,
        proving=ReproduceOptions(
            finder=RepoFinder.configured(repos_dir, remote_base),
            sandbox=sandbox_options(no_sandbox, timeout, memory),
            budget=ProofBudget(repeats=repeats, hunk_runs=hunk_runs),
            config=config,
            retry=retry,
        ),
    )
    with stopping_as_on_ctrl_c(), _watching() as watcher:
        grown = growth.grow(options, opt.workers(jobs, scheduler), watcher)
    _print_growth(place, grown, log, as_json=as_json)
    if not grown.queued and grown.ending == "exhausted":
        raise DataError("no repository gave a sample", fix="The table says why for each.")


@contextmanager
def _watching() -> Iterator["Watcher"]:
    """A live table on a terminal, and otherwise a line for each step."""
    from rich.console import Console, Group
    from rich.live import Live

    from curation.campaigns.grow.status import counts_so_far, status_tables
    from curation.core.progress import hide_progress, notice

    if not sys.stderr.isatty():

        def print_line(status: "GrowthStatus", step: str) -> None:
            notice(escape_controls(f"{step} [{counts_so_far(status)}]"))

        yield print_line
        return
    with (
        Live("Mining", console=Console(stderr=True), transient=True, auto_refresh=False) as live,
        hide_progress(),
    ):
        yield lambda status, step: live.update(Group(*map(drawn, status_tables(status))), refresh=True)


def _print_growth(version: Version, status: "GrowthStatus", log: Path | None, *, as_json: bool) -> None:
    from curation.campaigns.grow.status import GrowthFolder, status_tables
    from curation.core.records import to_json

    folder = GrowthFolder(version)
    log = log or folder.log
    files = [str(folder.queue), "--log", str(log)]
    freeze = ["arb", "freeze", version.name, *files]
    if status.parent:
        freeze += ["--parent", status.parent]
    if version.root != Path():
        freeze += ["--root", str(version.root)]
    if as_json:
        print_json({**to_json(status), "queue": folder.queue, "log": log, "freeze": shlex.join(freeze)})
        return
    print_tables(status_tables(status))
    if folder.logs.exists():
        say(f"What the tests printed is in {folder.logs}")
    say(_ENDINGS[status.ending])
    if status.queued:
        export = ["arb", "audit", "export", str(folder.queue), "--out", "sheet.csv"]
        import_ = ["arb", "audit", "import", str(folder.queue), "sheet.csv", "--log", str(log)]
        say("Audit in Label Studio, which `arb audit serve` starts:")
        say(f"  {shlex.join(['arb', 'audit', 'push', *files])}")
        say(f"  {shlex.join(['arb', 'audit', 'pull', *files])}")
        say("Or in a spreadsheet:")
        say(f"  {shlex.join(export)}")
        say(f"  {shlex.join(import_)}")
        say(f"Then freeze: {shlex.join(freeze)}")
        say("To do without an audit, give that --allow-unaudited in place of --log and its file.")
