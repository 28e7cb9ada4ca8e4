"""One change as miners see it: its cleaned text, its files by role, and the gates that miners share."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.change import Change
from curation.mining.edits import changed_names, is_substantive
from curation.mining.evidence import Evidence
from curation.mining.moves import only_moved_or_renumbered
from curation.mining.repository import MinedRepository
from curation.mining.symptoms import describes_behaviour
from curation.mining.text import (
    clean_text,
    clean_title,
    is_placeholder_title,
    resolved_issue_title,
    telling_words,
    word_count,
)
from curation.repos.diffs import FileChange, Hunk, hunks_between
from curation.repos.generated import FileVersion
from curation.samples.sample import Sample, SnapshotRef

_MAX_FILES = 25
_MAX_CODE_FILES = 15
_MIN_TELLING_WORDS = 3
_MIN_EXPLANATION_WORDS = 12
_MEDIUM_STRENGTH = 0.5

_BOT = re.compile(
    r"\[bot\]|\bbot\b|dependabot|renovate|greenkeeper|github-actions|pre-commit-ci", re.IGNORECASE
)
_REVERT_TITLE = re.compile(r"^(?:[\w()/-]+: )?revert\b", re.IGNORECASE)
_BACKPORT_TITLE = re.compile(r"\bback-?port|cherry[- ]?pick|^\[v?\d+\.[\dx.]+\]", re.IGNORECASE)
_HOUSEKEEPING_TITLE = re.compile(
    r"^(?:ci|deps)\b[^:]{0,30}:|\((?:deps(?:-dev)?|ci)\)|^(?:bump|release)(?: \S+)?$|^bump\b.{0,80} to v?\d+\."
    r"|\bprepare\b.{0,40}\d+\.\d+",
    re.IGNORECASE,
)
# Programs have styles, builds and spelling too, so these count only in a title that describes no behaviour.
_HOUSEKEEPING_WORDS = re.compile(
    r"^(?:style|build|release)(?:\([^)]{0,30}\)|[/ ](?:ci|system|notes|fix\w*))?!?:|\((?:lint|release)\)"
    r"|^(?:bump|release)\b.{0,80}(?:\d\.\d|\b(?:v?\d+|versions?|deps|dependenc\w+|msrv|notes|latest|minimum)\b)"
    r"|\b(?:typos?|spelling|misspell\w*|clippy|rustfmt|gofmt|gofumpt|golint|golangci"
    r"|flake8|pyupgrade|prettier|eslint|spotless|lint(?:s|er|ers|ing)?(?!/)"
    r"|reformat\w*|checkstyle|code ?style|(?:fix|remove|address)\w* (?:\w+ ){0,2}warnings?)\b",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^\* ", re.MULTILINE)


class ChangeAnalysis:
    """One change, with what miners ask of it worked out once. Each `check_` method returns a drop or None."""

    def __init__(self, change: Change, repo: MinedRepository):
        self.change = change
        self.repo = repo

    @cached_property
    def title(self) -> str:
        return clean_title(self.change.title)

    @cached_property
    def body(self) -> str:
        """The cleaned description; empty if it only repeats the title."""
        if not self.change.body:
            return ""
        body = clean_text(self.change.body, self.repo.template)
        return "" if body.strip("* \n").lower() == self.title.lower() else body

    @property
    def is_explained(self) -> bool:
        """Whether the description is at least a sentence long."""
        return word_count(self.body) >= _MIN_EXPLANATION_WORDS

    def files(self, *roles: Role) -> list[FileChange]:
        """The changed files that have one of these roles."""
        return [file for file in self.change.files if self.role(file) in roles and not file.is_submodule]

    def role(self, file: FileChange) -> Role:
        """The role of a changed file, by its path, its header and the repository's `.gitattributes`."""
        return self.repo.roles(file.path, generated=file in self._generated)

    @cached_property
    def _generated(self) -> set[FileChange]:
        versions = code_versions(self.change, self.repo)
        generated = self.repo.generated.among(versions.values())
        return {file for file, version in versions.items() if version in generated}

    def edited(self, *roles: Role) -> list[FileChange]:
        """Those of `files` that exist at the base, and whose code changed."""
        return [file for file in self.files(*roles) if file.is_edit and self._changes_code(file)]

    def rewritten(self, files: Iterable[FileChange]) -> list[FileChange]:
        """Those of the files in which more happened than that code moved or was renumbered."""
        return [
            file
            for file in files
            if not only_moved_or_renumbered(file.path, self.hunks, is_source=self.role(file) is Role.SOURCE)
        ]

    @cached_property
    def hunks(self) -> dict[str, list[Hunk]]:
        """The hunks of the source and test files, by new path."""
        code = self.files(Role.SOURCE, Role.TEST)
        return hunks_between(self.repo.git, self.change.base, self.change.fix, code)

    def hunks_of(self, files: Iterable[FileChange]) -> list[Hunk]:
        return [hunk for file in files for hunk in self.hunks[file.path]]

    def names_changed_in(self, files: Iterable[FileChange]) -> set[str]:
        return {name for file in files for name in changed_names(self.hunks[file.path], file.path)}

    def check_origin(self) -> Drop | None:
        """Drops a change that its source could not use, or that a bot wrote."""
        change = self.change
        if change.unusable:
            return self.drop(change.unusable)
        if change.by_bot or is_bot(change.author):
            return self.drop(Reason.BOT, change.author)
        return None

    def check_change(self) -> Drop | None:
        """Drops a change that makes no fair question, whatever the task."""
        change = self.change
        if drop := self.check_origin():
            return drop
        if reason := _unwanted_kind(change):
            return self.drop(reason)
        if not change.files:
            return self.drop(Reason.EMPTY_CHANGE)
        if len(self.files(Role.DOCS)) == len(change.files):
            return self.drop(Reason.DOCS_ONLY)
        code = self.files(Role.SOURCE, Role.TEST)
        count_without_fixtures = len(change.files) - len(self.files(Role.FIXTURE))
        if is_sweeping(files=count_without_fixtures, code_files=len(code)):
            return self.drop(Reason.SWEEPING_CHANGE, f"{len(change.files)} files")
        if not all(file.path.isprintable() and file.old_path.isprintable() for file in code):
            return self.drop(Reason.UNREADABLE_PATH, "a path is not UTF-8, or holds a control character")
        return None

    def check_source_edit(self) -> Drop | None:
        """Drops a change that leaves the code of every source file as it is."""
        sources = self.files(Role.SOURCE)
        if not sources:
            return self.drop(Reason.NO_SOURCE_CHANGE)
        if not any(self._changes_code(file) for file in sources):
            return self.drop(Reason.DOCS_ONLY, "only comments, imports or layout changed in the source")
        return None

    def check_text(self) -> Drop | None:
        """Drops a change whose title and description say too little to search with, or whose title says nothing."""
        count = len(telling_words(f"{self.title}\n{self.body}"))
        if count < _MIN_TELLING_WORDS:
            return self.drop(Reason.TOO_LITTLE_TEXT, f"{count} telling words")
        is_filler = not telling_words(self.title) and not self.is_explained
        if is_placeholder_title(self.title) or is_filler:
            return self.drop(Reason.TITLE_SAYS_NOTHING, self.title)
        return None

    def drop(self, reason: Reason, detail: str = "") -> Drop:
        return Drop(reason, detail, about=self.change.about())

    def sample(
        self,
        task: str,
        *,
        query: Mapping[str, object],
        gold: Mapping[str, object],
        evidence: Evidence,
        key: str | None = None,
    ) -> Sample:
        """A sample at the change's base. Where a change gives several, `key` tells them apart."""
        change = self.change
        metadata = {
            **change.metadata(),
            "confidence": "medium" if evidence["strength"] >= _MEDIUM_STRENGTH else "weak",
            "evidence": {**evidence, "landed_by": change.landed_by},
        }
        return Sample.create(
            task,
            SnapshotRef(change.repo, change.base),
            key or change.fix,
            query=dict(query),
            gold={"fix_commit": change.fix, **gold},
            metadata=metadata,
        )

    def _changes_code(self, file: FileChange) -> bool:
        return is_substantive(file.path, self.hunks[file.path])


def code_versions(change: Change, repo: MinedRepository) -> dict[FileChange, FileVersion]:
    """Where to look whether each changed source or test file is generated: after the change, if it is still there."""
    versions = {}
    for file in change.files:
        if repo.roles(file.path) not in (Role.SOURCE, Role.TEST) or file.is_submodule:
            continue
        if file.is_deleted:
            versions[file] = FileVersion(change.base, file.old_path, file.old_blob)
        else:
            versions[file] = FileVersion(change.fix, file.path, file.blob)
    return versions


def is_sweeping(*, files: int, code_files: int) -> bool:
    """Whether so many changed files, fixtures aside, can no longer be about one thing."""
    return code_files > _MAX_CODE_FILES or files > _MAX_FILES


def is_bot(author: str) -> bool:
    return _BOT.search(author) is not None


def base_paths(files: Iterable[FileChange]) -> list[str]:
    """The files' sorted paths at the base commit. Added files have none."""
    return sorted(file.old_path for file in files if not file.is_added)


def _unwanted_kind(change: Change) -> Reason | None:
    """Whether the change's own words make it a revert, a backport or housekeeping."""
    # A squash lists its commits as bullets, and one of those may have reverted another.
    before_bullets = _BULLET.split(change.body)[0]
    if _REVERT_TITLE.search(change.title) or "This reverts commit" in before_bullets:
        return Reason.REVERT
    if _BACKPORT_TITLE.search(change.title) or "(cherry picked from commit" in before_bullets:
        return Reason.BACKPORT
    if _is_housekeeping(resolved_issue_title(change.title) or change.title):
        return Reason.HOUSEKEEPING
    return None


def _is_housekeeping(title: str) -> bool:
    if _HOUSEKEEPING_TITLE.search(title):
        return True
    return _HOUSEKEEPING_WORDS.search(title) is not None and not describes_behaviour(title)
