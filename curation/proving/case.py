"""A fix taken apart into its tests and the rest, as a value that needs no repository."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from curation.core.errors import DataError
from curation.core.records import from_json
from curation.environments.ecosystem import ecosystems
from curation.environments.plan import EnvironmentPlan
from curation.environments.project import Project
from curation.languages.file_kinds import Role, language_of
from curation.languages.roles import Roles
from curation.proving.runner import Runner, runner_for
from curation.repos.commits import read_commits
from curation.repos.completeness import readable_sizes
from curation.repos.diffs import FileChange, Hunk, changed_files, hunks_between, paths_of
from curation.repos.finder import RepoFinder
from curation.repos.git import SUBMODULE_MODE, Repository, TreeEntry
from curation.repos.inline_tests import split_hunks
from curation.repos.patches import patched, with_changes
from curation.repos.settings import TestSettings
from curation.samples.sample import Sample
from curation.sandbox.submodules import read_available, read_submodules
from curation.sandbox.tree import Edits, File, Files, edited, with_hunks


@dataclass(frozen=True)
class FixCommits:
    """A sample's fix as commits. For one that came as patches, the repository is a throwaway one."""

    repository: Repository
    base: str
    fix: str
    # The paths that the sample itself says are tests.
    test_paths: frozenset[str] = frozenset()


@contextmanager
def fix_commits(sample: Sample, finder: RepoFinder) -> Iterator[FixCommits]:
    repository = finder.get(sample.repo, commits_to_run(sample))
    for commit in repository.missing_commits(commits_to_run(sample)):
        raise sample.error(f"{sample.repo} has no commit {commit}")
    if sample.answer:
        with _without_rebase(repository, *sample.answer) as commits:
            yield commits
        return
    base = repository.resolve(sample.base_commit) or sample.base_commit
    if sample.patches is None:
        yield FixCommits(repository, base, repository.resolve(sample.commits[-1]) or base)
        return
    with patched(repository, base, [sample.patches.tests, sample.patches.fix]) as made:
        with_tests, with_fix = made.commits
        [tests] = changed_files(made.repository, [(base, with_tests)])
        yield FixCommits(made.repository, base, with_fix, frozenset(change.path for change in tests))


def commits_to_run(sample: Sample) -> Sequence[str]:
    """What is proven of a review comment is its answer, and not the whole change."""
    return sample.answer or sample.commits


@contextmanager
def _without_rebase(repository: Repository, before: str, after: str) -> Iterator[FixCommits]:
    """The step between two revisions. A file that differs between their parents is in both as the later one has it."""
    commits = read_commits(repository, [before, after], "--no-walk")
    parents = [
        commits[each].parents[0] for each in (before, after) if each in commits and commits[each].parents
    ]
    if len(set(parents)) < 2 or parents[1] == before:
        yield FixCommits(repository, before, after)
        return
    undone, rebased = changed_files(repository, [(after, before), (parents[0], parents[1])], renames=False)
    upstream = paths_of(rebased)
    with with_changes(repository, after, [file for file in undone if file.path not in upstream]) as made:
        yield FixCommits(made.repository, made.commits[0], after)


@dataclass(frozen=True)
class Timing:
    """Where a commit stands in its project's history. `Project` says what each field is for."""

    day: date
    packages_day: date
    tag: str


@dataclass(frozen=True)
class Submodules:
    """The files of the submodules. Like packages, they are in every run as the fix has them."""

    files: Files = field(default_factory=dict)
    # The paths of those that the fix sets to another commit, and the files of all before it did.
    moved: Sequence[str] = ()
    old_files: Files = field(default_factory=dict)


class Sides(NamedTuple):
    """Two trees that some test is to tell apart."""

    failing: Files
    passing: Files


@dataclass(frozen=True, kw_only=True)
class Case:
    repo: str
    # Names the fix among the repository's others.
    commit: str
    timing: Timing
    base: Files
    changes: Sequence[FileChange]
    # The new content of every changed file.
    new: Files
    # By path, the hunks of the fix itself, and those of the tests that stand inside source files.
    hunks: Mapping[str, Sequence[Hunk]]
    test_hunks: Mapping[str, Sequence[Hunk]]
    roles: Roles
    test_paths: frozenset[str]
    settings: TestSettings
    # The environment that proved the sample before, if one did.
    recorded: EnvironmentPlan | None
    submodules: Submodules
    # The submodules and the large files that cannot be had, described by path. The tests may not need them.
    lacking: Mapping[str, str]

    @classmethod
    def of(cls, sample: Sample, finder: RepoFinder) -> "Case":
        settings = finder.settings(sample.repo)
        roles = finder.roles(sample.repo)
        recorded = _recorded_environment(sample)
        with fix_commits(sample, finder) as commits:
            repository = commits.repository
            [every] = changed_files(repository, [(commits.base, commits.fix)])
            changes = [change for change in every if SUBMODULE_MODE not in (change.mode, change.old_mode)]
            kept = [
                TreeEntry(change.path, change.blob, change.mode)
                for change in changes
                if not change.is_deleted
            ]
            new, lacking = _read(repository, kept, roles)
            base, lacking_at_base = _read(repository, repository.tree(commits.base), roles)
            modules = read_submodules(finder, sample.repo, repository, commits.fix)
            moved = [change.path for change in every if change.mode == change.old_mode == SUBMODULE_MODE]
            old_modules = read_submodules(finder, sample.repo, repository, commits.base) if moved else modules
            edits = [
                change
                for change in changes
                if change.is_edit and change.path in new and change.old_path in base
            ]
            hunks = hunks_between(repository, commits.base, commits.fix, edits)
        split = {
            edit.path: split_hunks(edit.path, base[edit.old_path].data, new[edit.path].data, hunks[edit.path])
            for edit in edits
            if roles(edit.path) is Role.SOURCE
        }
        timing = _timing(finder.get(sample.repo), commits_to_run(sample)[-1], base)
        test_settings = settings.tests.on(timing.day)
        if recorded and test_settings == TestSettings():
            test_settings = recorded.settings
        return cls(
            repo=sample.repo,
            commit=commits.fix,
            timing=timing,
            base=base,
            changes=changes,
            new=new,
            hunks=hunks | {path: parts.code for path, parts in split.items()},
            test_hunks={path: parts.tests for path, parts in split.items() if parts.tests},
            roles=roles,
            test_paths=commits.test_paths,
            settings=test_settings,
            recorded=recorded if recorded and recorded.settings == test_settings else None,
            submodules=Submodules(modules.files, moved, old_modules.files),
            lacking=lacking | lacking_at_base | modules.lacking,
        )

    def with_old_packages(self) -> "Case":
        """Returns the change without what it does to dependency files and submodules."""
        changes = [change for change in self.changes if not is_dependency_file(change.path)]
        return replace(self, changes=changes, submodules=Submodules(self.submodules.old_files))

    def is_test(self, path: str) -> bool:
        return path in self.test_paths or self.roles(path) in (Role.TEST, Role.FIXTURE)

    def is_given(self, path: str) -> bool:
        """Whether a file is there in every run: tests, what they may read, and what says what to install."""
        if self.is_test(path) or self.roles(path) in (Role.EXAMPLE, Role.DOCS):
            return True
        return is_dependency_file(path)

    @cached_property
    def changed_tests(self) -> list[str]:
        kept = [change.path for change in self.changes if not change.is_deleted]
        return [path for path in kept if self.is_test(path) or path in self.test_hunks]

    @cached_property
    def fix(self) -> list[FileChange]:
        """The changes that may be gold."""
        rest = [change for change in self.changes if not self.is_given(change.path)]
        return [change for change in rest if change.path not in self.test_hunks or self.hunks[change.path]]

    @cached_property
    def failing_tree(self) -> Files:
        """The base with all of the change but the fix."""
        given = self.edits([change for change in self.changes if change not in self.fix])
        inline = {
            change.old_path: self.partly_fixed(change, ())
            for change in self.fix
            if change.path in self.test_hunks
        }
        return edited(self.base, given, inline)

    @cached_property
    def fixed_tree(self) -> Files:
        return self.tree_with(self.fix)

    @property
    def sides(self) -> Sides:
        return Sides(self.failing_tree, self.fixed_tree)

    def tree_with(self, changes: Sequence[FileChange]) -> dict[str, File]:
        return edited(self.failing_tree, self.edits(changes))

    def partly_fixed(self, change: FileChange, hunks: Sequence[Hunk]) -> File:
        """A file with its own tests and these hunks of the fix."""
        applied = [*hunks, *self.test_hunks.get(change.path, ())]
        return with_hunks(self.base[change.old_path], self.new[change.path], applied)

    def edits(self, changes: Sequence[FileChange]) -> Edits:
        removed: dict[str, File | None] = {change.old_path: None for change in changes}
        return removed | {change.path: self.new.get(change.path) for change in changes}

    def undoing(self, changes: Sequence[FileChange]) -> Edits:
        removed: dict[str, File | None] = {change.path: None for change in changes}
        return removed | {change.old_path: self.base.get(change.old_path) for change in changes}

    def new_runner(self) -> Runner | None:
        """The tool that runs the changed tests. Its environment is installed from the failing tree."""
        old_tests = {
            change.path: self.base[change.old_path]
            for change in self.changes
            if change.path in self.changed_tests and change.old_path in self.base
        }
        return runner_for(self.project(self.failing_tree, self.changed_tests, old_tests))

    def project(self, files: Files, tests: Sequence[str], old_tests: Files) -> Project:
        return Project(
            repo=self.repo,
            files=files,
            tests=tests,
            day=self.timing.day,
            packages_day=self.timing.packages_day,
            tag=self.timing.tag,
            settings=self.settings,
            roles=self.roles,
            old_tests=old_tests,
            submodules=self.submodules.files,
        )


def is_dependency_file(path: str) -> bool:
    return any(ecosystem.is_dependency_file(path) for ecosystem in ecosystems().values())


def _read(repository: Repository, entries: Sequence[TreeEntry], roles: Roles) -> tuple[Files, dict[str, str]]:
    """Returns the files, and those that the repository lacks. Without code, no run would mean anything."""
    found = read_available(repository, entries)
    code = {path for path in found.lacking if roles(path) in (Role.SOURCE, Role.TEST) and language_of(path)}
    readable_sizes(repository, {entry.blob: entry.path for entry in entries if entry.path in code})
    return found.files, found.lacking


def _recorded_environment(sample: Sample) -> EnvironmentPlan | None:
    if not sample.evidence.get("environment"):
        return None
    try:
        return from_json(EnvironmentPlan, sample.evidence["environment"])
    except DataError as error:
        raise sample.error(f"metadata.evidence.environment: {error.cause}") from error


def _timing(repository: Repository, revision: str, files: Files) -> Timing:
    [commit] = read_commits(repository, [revision], "--max-count=1").values()
    day = commit.committed.date()
    # Commits share their packages from the last change to what they declare.
    declaring = [path for path in files if path.count("/") <= 2 and is_dependency_file(path)]
    options = ("-1", "--first-parent", "--format=%cd", "--date=short-local")
    changed = repository.text("log", *options, commit.sha, "--", *declaring[:500]) if declaring else ""
    try:
        tag = repository.text("describe", "--tags", "--abbrev=0", "--match=*[0-9].[0-9]*", f"{commit.sha}^")
    except DataError:
        tag = ""
    return Timing(day, min(date.fromisoformat(changed), day) if changed else day.replace(month=1, day=1), tag)
