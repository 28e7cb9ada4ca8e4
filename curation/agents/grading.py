"""Whether a patch resolves a sample: real tests on a clean tree, with no network and no model as judge."""

from dataclasses import dataclass

from curation.agents.patches import apply_patch, changed_paths
from curation.core.errors import DataError
from curation.proving.case import Case
from curation.proving.proof import settle
from curation.proving.testbed import CannotRunError, open_testbed
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions
from curation.sandbox.tree import Files


@dataclass(frozen=True)
class Grade:
    # resolved, unresolved, patch_does_not_apply, or broken_environment where even the true fix fails.
    status: str
    edited: list[str]
    output: str = ""


def grade(sample: Sample, case: Case, patch: bytes, conditions: SandboxOptions) -> Grade:
    try:
        patched = apply_patch(case.base, patch)
    except DataError as error:
        return Grade("patch_does_not_apply", [], error.cause)
    edited = changed_paths(case.base, patched)
    required = [*sample.evidence["fail_to_pass"], *sample.evidence.get("pass_to_pass", ())]
    if case.runner is None:
        return Grade("broken_environment", edited, "no known test tool fits")
    with open_testbed(case.runner, conditions) as bed:
        try:
            control = settle(bed, case.tree_with(case.fix))
        except CannotRunError as error:
            return Grade("broken_environment", edited, error.detail)
        if not all(map(control.passed.get, required)):
            return Grade("broken_environment", edited, control.output)
        try:
            results = bed.run(_with_tests_restored(case, patched))
        except CannotRunError as error:
            return Grade("unresolved", edited, str(error))
    return Grade(
        "resolved" if all(map(results.passed.get, required)) else "unresolved", edited, results.output
    )


def _with_tests_restored(case: Case, patched: Files) -> Files:
    """Tests, their helpers and their settings are the sample's, whatever the patch did to them or added."""
    ours = {path: file for path, file in case.failing_tree.items() if case.is_given(path)}
    return {path: file for path, file in patched.items() if not case.is_given(path)} | ours
