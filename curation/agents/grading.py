"""Whether a patch resolves a sample: real tests on a clean tree, with no network and no model as judge."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from curation.agents.patches import apply_patch, changed_paths
from curation.core.errors import DataError
from curation.languages.file_kinds import Role
from curation.proving.case import Case, is_dependency_file
from curation.proving.required_tests import required_tests
from curation.proving.testbed import CannotRunError
from curation.repos.inline_tests import with_inline_tests
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions
from curation.sandbox.tree import File, Files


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
    edited = changed_paths(case.base, patched)
    try:
        with required_tests(sample, case, options) as required:
            try:
                results = required.run(_with_tests_restored(case, patched))
            except CannotRunError as error:
                return PatchGrade(PatchStatus.UNRESOLVED, edited, str(error))
            status = PatchStatus.RESOLVED if required.are_passed_in(results) else PatchStatus.UNRESOLVED
    except CannotRunError as error:
        return PatchGrade(PatchStatus.BROKEN_ENVIRONMENT, edited, error.detail)
    return PatchGrade(status, edited, results.output)


def _with_tests_restored(case: Case, patched: Files) -> Files:
    """Tests, their helpers and their settings are the sample's, whatever the patch did to them or added."""
    tree = {path: file for path, file in patched.items() if not case.is_given(path)}
    tree |= {path: file for path, file in case.failing_tree.items() if case.is_given(path)}
    tree |= {path: patched[path] for path in patched if _only_lists_other_sources(case, patched, path)}
    for path in case.test_hunks.keys() & tree.keys():
        tree[path] = File(with_inline_tests(path, tree[path].data, case.new[path].data), tree[path].mode)
    return tree


def _only_lists_other_sources(case: Case, patched: Files, path: str) -> bool:
    """Whether the patch has changed a build file, which the true fix left alone, in nothing but its list of sources."""
    old = case.base.get(path)
    if (
        old is None
        or old == patched[path]
        or not is_dependency_file(path)
        or old != case.failing_tree.get(path)
    ):
        return False
    before, after = (Counter(re.findall(r"[^\s()\\]+", file.text)) for file in (old, patched[path]))
    names = {posixpath.basename(word) for word in (before - after) + (after - before)}
    sources = {posixpath.basename(each) for each in {*case.base, *patched} if case.roles(each) is Role.SOURCE}
    return bool(names) and names <= sources
