"""A fix taken apart into tests and the rest, as a value that needs no repository."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from curation.core.jsonl import Json
from curation.languages.roles import Role, Roles
from curation.proving.runner import Project, Runner, runner_for
from curation.repos.diffs import FileChange, Hunk, changed_files, hunks_between
from curation.repos.finder import RepoFinder
from curation.repos.git import SUBMODULE_MODE, Repository, TreeEntry
from curation.repos.settings import RepoSettings, load_settings
from curation.samples.sample import Sample
from curation.sandbox.tree import Edits, File, Files, edited, read_files


@dataclass(frozen=True)
class Case:
    repo: str
    base: Files
    changes: Sequence[FileChange]
    # The new content of every changed file.
    new: Files
    hunks: Mapping[str, Sequence[Hunk]]
    roles: Roles
    settings: Json

    @classmethod
    def _read(cls, repo: str, repository: Repository, base: str, fix: str, settings: RepoSettings) -> "Case":
        [every] = changed_files(repository, [(base, fix)])
        changes = [change for change in every if SUBMODULE_MODE not in (change.mode, change.old_mode)]
        new = read_files(repository, (TreeEntry(c.path, c.blob, c.mode) for c in changes if c.status != "D"))
        hunks = hunks_between(repository, base, fix, [change for change in changes if change.is_edit])
        return cls(
            repo,
            read_files(repository, repository.tree(base)),
            changes,
            new,
            hunks,
            settings.roles,
            settings.tests,
        )

    @classmethod
    def of(cls, sample: Sample, finder: RepoFinder, config: Path | None) -> "Case":
        commits = [sample.base_commit, sample.fix_commit or sample.base_commit]
        repository, settings = finder.get(sample.repo, commits), load_settings(sample.repo, finder, config)
        base, fix = map(repository.resolve, commits)
        if not base or not fix:
            raise sample.error(f"{sample.repo} has no commit {commits[bool(base)]}")
        return cls._read(sample.repo, repository, base, fix, settings)

    def is_test(self, path: str) -> bool:
        return self.roles(path) in (Role.TEST, Role.FIXTURE)

    @cached_property
    def runner(self) -> Runner | None:
        tests = [change.path for change in self.changes if self.is_test(change.path) and change.status != "D"]
        return runner_for(
            Project(self.repo, edited(self.base, self.edits(self.changes)), tests, self.settings)
        )

    def is_given(self, path: str) -> bool:
        """Tests, and the files that say what to install, are there in every run."""
        return self.is_test(path) or bool(self.runner and self.runner.is_dependency_file(path))

    @cached_property
    def fix(self) -> list[FileChange]:
        return [change for change in self.changes if not self.is_given(change.path)]

    @cached_property
    def failing_tree(self) -> Files:
        return edited(self.base, self.edits([change for change in self.changes if change not in self.fix]))

    def tree_with(self, changes: Sequence[FileChange]) -> dict[str, File]:
        return edited(self.failing_tree, self.edits(changes))

    def edits(self, changes: Sequence[FileChange]) -> Edits:
        removed: dict[str, File | None] = {change.old_path: None for change in changes}
        return removed | {change.path: self.new.get(change.path) for change in changes}
