"""A change that upgrades a package and adapts the code has mended no bug: the old code never met the new package."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec import structs

from curation.checks.leaks import mentions_file
from curation.checks.reasons import Reason
from curation.environments.failures import BrokenEnvironmentError
from curation.environments.plan import EnvironmentPlan
from curation.proving.case import Case, is_dependency_file
from curation.proving.outcomes import Proof
from curation.proving.testbed import CannotRunError, Log, Testbed
from curation.repos.diffs import FileChange
from curation.sandbox.process import SandboxOptions
from curation.sandbox.tree import Files, edited

_VERSION = re.compile(r"""\d\.\d|[=<>~^@] ?['"]?v?\d|\b[0-9a-f]{40}\b""")
_OWN_VERSION = re.compile(r"""\s*['"]?version['"]?\s*[:=]""")
# In these, a key `version` is the project's own.
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "setup.cfg")


def require_failure_on_old_packages(
    case: Case, proof: Proof, options: SandboxOptions, logs: list[Log]
) -> None:
    """Raises CannotRunError if it is the change's own upgrade that makes the old code fail."""
    lists = [change for change in case.changes if is_dependency_file(change.path)]
    if proof.failure_kind == "compile_error" and (moved := _moved_out_of(case, lists)):
        raise CannotRunError(
            Reason.NO_FAILURE, f"the old code only fails to build, since {moved[0]} is no longer listed"
        )
    upgraded = [change.path for change in lists if _changes_a_version(case, change)]
    upgraded += case.submodules.moved
    if proof.environment is None or not upgraded:
        return
    broken: set[str] = set()
    # Where the old packages cannot be had any more, nothing speaks against the proof.
    with suppress(BrokenEnvironmentError, CannotRunError):
        broken = _broken_by_upgrade(case, lists, proof.environment, proof.fail_to_pass, options, logs)
    if broken:
        detail = f"the old code passes {min(broken)} until {', '.join(upgraded)} is changed"
        raise CannotRunError(Reason.DEPENDENCY_UPGRADE, detail)


def _broken_by_upgrade(
    case: Case,
    lists: Sequence[FileChange],
    plan: EnvironmentPlan,
    tests: Sequence[str],
    options: SandboxOptions,
    logs: list[Log],
) -> set[str]:
    old = case.with_old_packages()
    if not case.submodules.moved and _install_inputs(old, plan) == _install_inputs(case, plan):
        return set()
    with _testbed(old, structs.replace(plan, packages=()), options, logs) as bed:
        if passing := bed.run(old.failing_tree, tests).passing.intersection(tests):
            return passing
        # The new tests may ask for what only the new package does, so the old ones decide.
        passed = bed.run(case.base).passing
    new_tests = [change.path for change in case.changes if change.is_added and case.is_test(change.path)]
    # A build file that lists a new test cannot build the old ones alone.
    if not passed or any(_names(case.new, change.path, path) for change in lists for path in new_tests):
        return set()
    with _testbed(case, plan, options, logs) as bed:
        upgraded = edited(case.base, case.edits(lists))
        failed = sorted(filter(bed.run(upgraded, sorted(passed)).has_failed, passed))
        return set(filter(bed.run(upgraded, failed).has_failed, failed)) if failed else set()


def _install_inputs(case: Case, plan: EnvironmentPlan) -> object:
    runner = case.new_runner()
    return runner and runner.ecosystem.install_inputs(plan, case.failing_tree)


@contextmanager
def _testbed(
    case: Case, plan: EnvironmentPlan, options: SandboxOptions, logs: list[Log]
) -> Iterator[Testbed]:
    runner = case.new_runner()
    if runner is None:
        raise CannotRunError(Reason.NO_RUNNER)
    with Testbed(runner, options, logs) as bed:
        bed.use(plan, case.failing_tree)
        yield bed


def _moved_out_of(case: Case, lists: Sequence[FileChange]) -> list[str]:
    """Returns the files that the fix renames or deletes, and takes out of a build file."""
    gone = [change.old_path for change in case.fix if change.is_deleted or change.old_path != change.path]
    return [
        path
        for path in gone
        if any(
            _names(case.base, each.old_path, path) and not _names(case.new, each.path, path) for each in lists
        )
    ]


def _names(files: Files, build_file: str, path: str) -> bool:
    return build_file in files and mentions_file(files[build_file].text, path)


def _changes_a_version(case: Case, change: FileChange) -> bool:
    """Whether a line with a package's version is gone. Lines that are only added bring new packages."""
    old, new = case.base.get(change.old_path), case.new.get(change.path)
    if old is None or new is None:
        return False
    gone = Counter(map(_tidy, old.text.splitlines())) - Counter(map(_tidy, new.text.splitlines()))
    is_manifest = change.path.endswith(_MANIFESTS)
    return any(_VERSION.search(line) and not (is_manifest and _OWN_VERSION.match(line)) for line in gone)


def _tidy(line: str) -> str:
    return line.strip().removesuffix(",")
