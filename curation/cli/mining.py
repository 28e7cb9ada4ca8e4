"""Finding candidates."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import print_json, print_table, say
from curation.core.errors import DataError
from curation.workspace.guard import check_outputs
from curation.workspace.version import DEFAULT_PROFILE

if TYPE_CHECKING:
    from curation.checks.gates import Funnel

Raw = Annotated[Path | None, Option(help="Where GitHub's answers are kept. Default: raw/ beside --out.")]
Offline = Annotated[bool, Option("--offline", help="Use the kept answers, and ask no server.")]


def mine(
    workspace: opt.ParallelWorkspace,
    repo: opt.Repos,
    task: Annotated[str, Option(help="Such as code2test; an unknown name lists them all.")],
    out: opt.Candidates,
    source: Annotated[
        str, Option(help="Where changes come from, such as git (history alone), github or gerrit.")
    ] = "git",
    since: opt.Since = None,
    until: Annotated[str | None, Option(help="Only changes merged up to and including this date.")] = None,
    limit: Annotated[
        int | None, Option(min=1, help="Keep only the N best evidenced of each repository.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(help="A version or sample file not to repeat; repeats.")
    ] = None,
    ref: Annotated[str, Option(help="The branch or commit whose history is mined.")] = "HEAD",
    branch: opt.Branches = None,
    name: opt.RepoName = None,
    update: Annotated[
        bool, Option("--update", help="Fetch the clone's branches, and Gerrit's reviews, first.")
    ] = False,
    raw: Raw = None,
    offline: Offline = False,
    profile: Annotated[str, Option(help="The corpus profile that gold must be in.")] = DEFAULT_PROFILE,
    as_json: opt.AsJson = False,
) -> None:
    """Mine candidates for one task from repositories' history, from GitHub or from Gerrit.

    Example: arb mine pallets/click --task code2test --out work/click.jsonl
    """
    from curation.mining import pipeline
    from curation.mining.miner import miner_for
    from curation.mining.repository import open_repositories
    from curation.mining.sources.source import SourceOptions, source_for

    miner = miner_for(task)
    source_for(source, miner)
    changes = SourceOptions(
        since=opt.date(since),
        until=opt.date(until, end_of_day=True),
        ref=ref,
        branches=branch or (),
        branches_may_lack=len(repo) > 1,
        raw_dir=raw or out.parent / "raw",
        offline=offline,
        update=update,
    )
    excluded = [sample for each in exclude or () for sample in opt.samples([each], workspace.root)]
    check_outputs(out)
    options = pipeline.MiningOptions(
        changes=changes, source=source, limit=limit, exclude=excluded, profile=profile
    )
    repos = open_repositories(repo, workspace.finder, name=name, update=update, offline=offline)
    funnel = pipeline.mine(repos, miner, options, workspace.workers)
    funnel.write(out)
    print_funnel(funnel, out, as_json=as_json)


def print_funnel(funnel: "Funnel", out: Path, *, as_json: bool, **more: object) -> None:
    """Print how many candidates each reason dropped. `more` is added to the JSON."""
    from curation.checks.dropped import dropped_path
    from curation.checks.reasons import Reason

    considered = len(funnel.kept) + len(funnel.dropped)
    if as_json:
        counts = {"considered": considered, "kept": len(funnel.kept), "dropped": funnel.reasons}
        print_json({**counts, "out": out, "dropped_out": dropped_path(out), **more})
        return
    if funnel.dropped:
        rows = [(reason, count, Reason(reason).meaning) for reason, count in funnel.reasons.items()]
        print_table(("Reason", "Dropped", "Meaning"), rows)
    say(f"Kept {len(funnel.kept)} of {considered} in {out}; the dropped are in {dropped_path(out)}")


class NoGoldKind(StrEnum):
    flaky_ci = "flaky-ci"
    outside_cause = "outside-cause"
    wrong_repo = "wrong-repo"


def mine_no_gold(
    workspace: opt.Workspace,
    repo: opt.Repos,
    kind: Annotated[
        NoGoldKind, Option(help="The first two are natural and ask GitHub. The last is made up.")
    ],
    out: opt.Candidates,
    queries: Annotated[
        list[str] | None,
        Option(help="For wrong-repo: samples of other repositories, to ask of these; repeats."),
    ] = None,
    since: Annotated[str | None, Option(help="Only what was closed from this date on (YYYY-MM-DD).")] = None,
    raw: Raw = None,
    offline: Offline = False,
    as_json: opt.AsJson = False,
) -> None:
    """Mine queries that no file answers, to test whether a retriever abstains.

    Example: arb mine-no-gold pallets/flask --kind wrong-repo --queries work/click.jsonl --out work/none.jsonl
    """
    from curation.mining.no_gold import pipeline
    from curation.mining.repository import open_repositories
    from curation.mining.sources.source import SourceOptions

    options = SourceOptions(since=opt.date(since), raw_dir=raw or out.parent / "raw", offline=offline)
    asked = opt.samples(queries, workspace.root) if queries else []
    check_outputs(out)
    repos = open_repositories(repo, workspace.finder, offline=offline)
    funnel = pipeline.mine_no_gold(kind.value, repos, options, asked)
    funnel.write(out)
    print_funnel(funnel, out, as_json=as_json)


def import_(
    workspace: opt.Workspace,
    rows: Annotated[Path, Argument(help="SWE-bench task rows, as JSONL, JSON or Parquet.")],
    task: Annotated[str, Option(help="The task of the candidates: trace2code or issue2code.")],
    out: opt.Candidates,
    repo: Annotated[list[str] | None, Option(help="Take only the rows of this owner/name; repeats.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Turn SWE-bench rows into candidates.

    Example: arb import rows.jsonl --task trace2code --out work/candidates.jsonl
    """
    from curation.mining.sources.swebench import ImportOptions, import_rows

    check_outputs(out)
    funnel = import_rows(rows, ImportOptions(task=task, finder=workspace.finder, repos=repo or ()))
    funnel.write(out)
    print_funnel(funnel, out, as_json=as_json)


def excerpt(
    log: Annotated[Path, Argument(help="A CI or test log, or - for standard input.")],
    checkout: Annotated[list[str] | None, Option(help="A folder to strip from paths; repeats.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Print the failure in a log, cleaned, as it would enter a query.

    Example: arb excerpt build.log
    """
    from curation.core.progress import notice
    from curation.logs.excerpt import excerpt_file, excerpt_stream

    roots = checkout or ()
    is_stdin = str(log) == "-"
    failure = excerpt_stream(sys.stdin.buffer, roots=roots) if is_stdin else excerpt_file(log, roots=roots)
    if failure is None:
        raise DataError("found no test failure", path=log)
    if failure.is_window:
        notice("No known layout fits this log. This is the stretch of it that most looks like a failed test.")
    if as_json:
        print_json(asdict(failure))
    else:
        say(failure.text)
