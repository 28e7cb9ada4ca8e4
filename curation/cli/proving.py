"""Proving gold by running tests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.mining import print_funnel
from curation.cli.output import print_table, say

if TYPE_CHECKING:
    from curation.sandbox.process import SandboxOptions


def conditions(no_sandbox: bool, timeout: float = 600, memory: float = 8) -> "SandboxOptions":
    from curation.sandbox.process import Limits, SandboxOptions, require_bubblewrap

    if not no_sandbox:
        require_bubblewrap()
    return SandboxOptions(not no_sandbox, Limits(timeout, memory))


def reproduce(
    files: opt.Files,
    out: Annotated[Path, Option(help="The proven samples to write; drops and a report go beside them.")],
    keep_named: Annotated[
        bool, Option("--keep-named", help="Keep traces that name their gold, tagged.")
    ] = False,
    repeats: Annotated[int, Option(min=1, help="Runs of each side before a test counts as stable.")] = 3,
    hunk_runs: Annotated[int, Option(min=0, help="The most runs per sample spent on narrowing spans.")] = 8,
    retry: Annotated[
        bool, Option("--retry", help="Run broken, flaky and timed-out candidates again.")
    ] = False,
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
    from curation.workspace.version import version_of

    opt.refuse_frozen(out)
    samples = opt.chosen_samples(files, limit=limit_samples)
    finder = RepoFinder.configured(repos_dir, remote_base).for_version(version_of(files[0]))
    plan = proofs.ReproduceOptions(
        finder,
        conditions(no_sandbox, timeout, memory),
        ProofBudget(repeats, hunk_runs),
        config,
        keep_named,
        retry,
    )
    with opt.workers(jobs, scheduler) as workers:
        done = proofs.reproduce(samples, out, plan, workers)
    print_funnel(done.funnel, out, as_json=as_json, verdicts=done.verdicts, report=proofs.report_path(out))
    if done.checks and not as_json:
        doubts = [check for check in done.checks if check["verdict"] != "confirmed"]
        if doubts:
            rows = [
                [c.get(key) for key in ("id", "verdict", "not_needed", "also_needed", "reason")]
                for c in doubts
            ]
            print_table(("Sample", "Gold", "Not needed", "Also needed", "Reason"), rows)
        say(
            ", ".join(f"{count} {verdict}" for verdict, count in done.verdicts.items())
            + f": {proofs.report_path(out)}"
        )
