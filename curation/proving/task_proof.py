"""What the proof of a task must tell the driver, and what the proofs of one change share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from msgspec import structs

from curation.checks.reasons import Reason
from curation.core.plugins import discover
from curation.proving.case import Case
from curation.proving.minimising import Minimised
from curation.proving.options import ProofOptions
from curation.proving.outcomes import Proof
from curation.proving.quoting import quote
from curation.proving.runner import why_no_runner
from curation.proving.screening import DecidingTests
from curation.proving.testbed import CannotRunError, Log, Testbed
from curation.repos.diffs import FileChange, Hunk
from curation.samples.sample import Sample
from curation.samples.task import Task


@dataclass
class ChangeUnderTest:
    """One change while its samples are proven. What one proof has run in `bed`, the next need not run again."""

    case: Case
    options: ProofOptions
    logs: list[Log] = field(default_factory=list)

    @cached_property
    def bed(self) -> Testbed:
        """For the tests that the change touches."""
        runner = self.case.new_runner()
        if runner is None:
            raise CannotRunError(Reason.NO_RUNNER, why_no_runner(self.case.failing_tree))
        return Testbed(runner, self.options.sandbox, self.logs)


@dataclass(frozen=True, kw_only=True)
class TaskProof:
    """How running code proves one task's gold. A module of `curation.proving.tasks` defines one as `PROOF`."""

    task: Task
    # Raises CannotRunError with the reason where there is no proof.
    search: Callable[[ChangeUnderTest, Sample], Proof]
    # What decides the proof besides the change. Samples that agree in both share a proof.
    question: Callable[[Sample], list[object]] = lambda _: []
    # Its gold is the fix that some tests need, so those tests can grade an agent's patch.
    is_of_fix: bool = False
    # Without a proof, a candidate is still a sample that can be audited.
    stands_unproven: bool = False
    # It takes no gold away, and many right samples have no proof. So `grow` queues them first, and proves them last.
    only_checks: bool = False


@cache
def task_proofs() -> dict[str, TaskProof]:
    """By the name of the task."""
    return {proof.task.name: proof for proof in discover("curation.proving.tasks", "PROOF")}


def may_name_gold(sample: Sample, options: ProofOptions) -> bool:
    """Whether the sample could be kept even if the failure named its gold."""
    return options.keep_named or bool(sample.query.prose.strip()) or not sample.awaits_reproduction


def proof_by(
    bed: Testbed, tests: DecidingTests, gold: Iterable[str], hunks: Minimised[tuple[FileChange, Hunk]]
) -> Proof:
    """Returns what these tests have shown, in the environment that is in use."""
    # The excerpt must show no test that has since been set aside.
    failure = tests.failure()
    fail_to_pass = sorted(tests.fail_to_pass)
    kind, excerpt = quote(failure, fail_to_pass)
    toolchains = bed.environment.toolchains
    return Proof(
        gold=sorted(gold),
        supporting=[],
        tests=[],
        spans=[(change.old_path, *hunk.base_lines) for change, hunk in hunks.parts],
        spans_minimal=hunks.is_minimal,
        fail_to_pass=fail_to_pass,
        flaky=sorted(tests.flaky),
        failure_kind=kind,
        excerpt=excerpt,
        runner=bed.runner.name,
        command=bed.shown_command(tests.named),
        tool_versions=[f"{each.name} {each.version}".strip() for each in toolchains if each.name],
        environment=bed.environment.record,
    )


def joined(proofs: Sequence[Proof], changed: Iterable[str]) -> Proof:
    """Returns the proofs of several files as one. Those of the changed files that none needs are supporting."""
    gold = {path for proof in proofs for path in proof.gold}
    commands = list(dict.fromkeys(proof.command for proof in proofs))
    return structs.replace(
        proofs[0],
        gold=sorted(gold),
        supporting=sorted(set(changed) - gold),
        spans=sorted(span for proof in proofs for span in proof.spans),
        spans_minimal=all(proof.spans_minimal for proof in proofs),
        fail_to_pass=sorted({test for proof in proofs for test in proof.fail_to_pass}),
        flaky=sorted({test for proof in proofs for test in proof.flaky}),
        command="\n".join(commands),
        shown_by={path: how for proof in proofs for path, how in proof.shown_by.items()},
    )
