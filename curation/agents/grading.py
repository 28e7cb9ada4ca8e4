"""Whether a patch resolves a sample: real tests on a clean tree, with no network and no model as judge."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from curation.agents.counted_changes import counted_changes
from curation.agents.patches import apply_patch, changed_paths
from curation.core.errors import DataError
from curation.proving.case import Case
from curation.proving.required_tests import required_tests
from curation.proving.testbed import CannotRunError
from curation.repos.inline_tests import with_inline_tests
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions
from curation.sandbox.tree import File, Files, edited


class PatchStatus(StrEnum):
    RESOLVED = "resolved"
    UNRESOLVED = "unresolved"
    PATCH_DOES_NOT_APPLY = "patch_does_not_apply"
    # Even the true fix fails.
    BROKEN_ENVIRONMENT = "broken_environment"
    # The model's endpoint gave none.
    NO_ANSWER = "no_answer"

    @property
    def is_graded(self) -> bool:
        """The other two say nothing of the agent, so a rerun tries them again."""
        return self not in (PatchStatus.BROKEN_ENVIRONMENT, PatchStatus.NO_ANSWER)


@dataclass(frozen=True)
class PatchGrade:
    status: PatchStatus
    edited: list[str]
    output: str = ""


def grade(sample: Sample, case: Case, patch: bytes, options: SandboxOptions) -> PatchGrade:
    try:
        patched = apply_patch(case.base, patch)
    except DataError as error:
        return PatchGrade(PatchStatus.PATCH_DOES_NOT_APPLY, [], error.cause)
    changed = changed_paths(case.base, patched)
    counted = counted_changes(case, patched)
    note = "".join(
        f"Left out, as no part of the program: {path}\n" for path in changed if path not in counted
    )
    try:
        with required_tests(sample, case, options) as required:
            try:
                results = required.run(_tree_to_test(case, patched, counted))
            except CannotRunError as error:
                return PatchGrade(PatchStatus.UNRESOLVED, changed, f"{note}{error}")
            status = PatchStatus.RESOLVED if required.are_passed_in(results) else PatchStatus.UNRESOLVED
    except CannotRunError as error:
        return PatchGrade(PatchStatus.BROKEN_ENVIRONMENT, changed, error.detail)
    return PatchGrade(status, changed, note + results.output)


def _tree_to_test(case: Case, patched: Files, counted: Collection[str]) -> Files:
    """Tests, their helpers and their settings are the sample's, whatever the patch did to them or added."""
    tree = edited(case.failing_tree, {path: patched.get(path) for path in counted})
    for path in case.test_hunks.keys() & tree.keys():
        tree[path] = File(with_inline_tests(path, tree[path].data, case.new[path].data), tree[path].mode)
    return tree
