"""A contributor's sample, and its check."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import print_fields, print_json, print_table, say
from curation.cli.proving import conditions
from curation.core.errors import DataError, UsageError


def propose(
    target: Annotated[str, Argument(help="A merged pull request's URL, or PATH@COMMIT.")],
    task: Annotated[str | None, Option(help="The task, where several fit.")] = None,
    comment: Annotated[str | None, Option(help="The URL of a review comment.")] = None,
    reproduce: Annotated[bool, Option("--reproduce", help="Run its tests, for a trace2code sample.")] = False,
    title: Annotated[str | None, Option(help="Correct the change's title.")] = None,
    body: Annotated[str | None, Option(help="Correct the change's description.")] = None,
    gold: Annotated[list[str] | None, Option(help="Correct the gold; repeats.")] = None,
    set_: Annotated[
        list[str] | None, Option("--set", metavar="FIELD=TEXT", help="Correct a query field.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the draft, and write nothing.")] = False,
    name: opt.RepoName = None,
    no_sandbox: opt.NoSandbox = False,
    config: opt.Config = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    as_json: opt.AsJson = False,
) -> None:
    """Propose one sample from one pull request or commit, with no token.

    Example: arb propose https://github.com/gin-gonic/gin/pull/4414 --task code2test
    """
    from curation.repos.finder import RepoFinder
    from curation.versions import proposals

    running = conditions(no_sandbox) if reproduce else None
    wishes = proposals.Wishes(
        task, comment, title, body, gold or (), opt.pairs(set_, "FIELD=TEXT"), running, config, name
    )
    funnel = proposals.draft_proposals(target, root, wishes, RepoFinder.configured(repos_dir, remote_base))
    if not funnel.kept:
        raise proposals.refusal(funnel)
    if len(funnel.kept) > 1:
        flags = [
            f"--comment {url}" if (url := s.evidence.get("comment_url")) else f"--task {s.task.name}"
            for s in funnel.kept
        ]
        print_table(
            ("Choose with", "Gold"), [(f, s.gold_files) for f, s in zip(flags, funnel.kept, strict=True)]
        )
        raise UsageError(f"{len(flags)} samples fit", fix="Run it again with one of the flags above.")
    [sample] = funnel.kept
    path = None if dry_run else proposals.write_proposal(root, sample)
    if as_json:
        return print_json({"path": path, "sample": sample.row})
    print_fields(
        {"task": sample.task.name, "base": str(sample.ref), **sample.query.fields, "gold": sample.gold_files}
    )
    return say(f"Wrote {path}. Check it with `make check-proposals`." if path else "It passes every gate.")


def check_proposals(
    base: Annotated[str | None, Option(help="A commit whose frozen versions must be unchanged.")] = None,
    root: opt.Root = Path(),
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
) -> None:
    """Validate the proposals, and fail on any change to a frozen version.

    Example: arb check-proposals
    """
    from curation.repos.finder import RepoFinder
    from curation.versions import proposal_checks

    count, problems = proposal_checks.check_proposals(
        root, RepoFinder.configured(repos_dir, remote_base), base
    )
    for problem in problems:
        say(problem)
    if problems:
        raise DataError(f"found {len(problems)} problems")
    say(f"Proposals checked: {count}. The frozen versions are intact.")
