"""Commands that drive several stages."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.proving import sandbox_options
from curation.cli.releasing import print_overview
from curation.core.errors import UsageError


def draft(
    repo: Annotated[
        list[str], Argument(help="Paths, URLs or owner/name. A path inside a repository means that folder.")
    ],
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
