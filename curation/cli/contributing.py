"""A contributor's sample, and its check."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import print_fields, print_json, print_table, say
from curation.core.errors import DataError, UsageError

if TYPE_CHECKING:
    from curation.samples.sample import Sample


def propose(
    workspace: opt.Workspace,
    proving: opt.Proving,
    target: Annotated[
        str, Argument(help="The URL of a merged pull request or Gerrit change, or PATH@COMMIT.")
    ],
    task: Annotated[str | None, Option(help="The task, where several fit.")] = None,
    comment: Annotated[str | None, Option(help="The URL or the id of a review comment.")] = None,
    reproduce: Annotated[bool, Option("--reproduce", help="Run its tests, for a trace2code sample.")] = False,
    title: Annotated[str | None, Option(help="Correct the change's title.")] = None,
    body: Annotated[str | None, Option(help="Correct the change's description.")] = None,
    gold: Annotated[list[str] | None, Option(help="Correct the gold; repeats.")] = None,
    set_: Annotated[
        list[str] | None, Option("--set", metavar="FIELD=TEXT", help="Correct a query field.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the draft, and write nothing.")] = False,
    name: opt.RepoName = None,
    as_json: opt.AsJson = False,
) -> None:
    """Propose one sample from one pull request, Gerrit change or commit, with no token.

    Example: arb propose https://github.com/gin-gonic/gin/pull/4414 --task code2test
    """
    from curation.versions import proposals

    options = proposals.ProposalOptions(
        task=task,
        comment=comment,
        title=title,
        body=body,
        gold=gold or (),
        fields=opt.pairs(set_, "FIELD=TEXT"),
        proof=proving.options if reproduce else None,
        name=name,
    )
    samples = proposals.draft_proposals(target, workspace.root, options, workspace.finder)
    if len(samples) > 1:
        print_table(("Choose with", "Gold"), [(_flag_for(sample), sample.gold_files) for sample in samples])
        raise UsageError(f"{len(samples)} samples fit", fix="Run it again with one of the flags above.")
    [sample] = samples
    path = None if dry_run else proposals.write_proposal(workspace.root, sample)
    if as_json:
        print_json({"path": path, "sample": sample.row})
        return
    print_fields(
        {"task": sample.task.name, "base": str(sample.ref), **sample.query.fields, "gold": sample.gold_files}
    )
    say(f"Wrote {path}. Check it with `make check-proposals`." if path else "It passes every gate.")


def _flag_for(sample: "Sample") -> str:
    """Returns the flag that picks this sample out of those that a change gives."""
    comment = sample.evidence.get("comment_url") or sample.evidence.get("review_comment_id")
    return f"--comment {comment}" if comment else f"--task {sample.task.name}"


def check_proposals(
    workspace: opt.Workspace,
    base: Annotated[str | None, Option(help="A commit whose frozen versions must be unchanged.")] = None,
) -> None:
    """Validate the proposals, and fail on any change to a frozen version.

    Example: arb check-proposals
    """
    from curation.versions import proposal_checks

    report = proposal_checks.check_proposals(workspace.root, workspace.finder, base)
    for problem in report.problems:
        say(problem)
    if report.problems:
        raise DataError(f"found {len(report.problems)} problems")
    say(f"Proposals checked: {report.count}. The frozen versions are intact.")
