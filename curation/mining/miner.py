"""What miners share: their view of a change, the gates on whole changes, and how evidence is recorded."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from curation.checks.gates import Drop
from curation.core.jsonl import Json
from curation.core.plugins import discover
from curation.languages.roles import Role, Roles
from curation.mining.change import Change
from curation.mining.edits import is_substantive
from curation.mining.text import clean_text, clean_title, telling_words, template_lines
from curation.repos.diffs import FileChange, Hunk, hunks_between
from curation.repos.git import Repository
from curation.samples.sample import Sample, SnapshotRef

_MAX_FILES = 25
_MAX_CODE_FILES = 15
_MIN_WORDS = 3
_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt|/.+)?", re.IGNORECASE)
_BOT = re.compile(
    r"\[bot\]|\bbot\b|dependabot|renovate|greenkeeper|github-actions|pre-commit-ci", re.IGNORECASE
)
_UNWANTED_TITLES = {
    "revert": r"^(?:[\w()/-]+: )?revert\b",
    "backport": r"\bback-?port|cherry[- ]?pick|^\[v?\d+\.[\dx.]+\]",
    "housekeeping": r"^(?:style|ci|build|release|deps)\b[^:]{0,30}:|\((?:deps(?:-dev)?|lint|ci|release)\)"
    r"|^(?:bump|release)\b|\b(?:typos?|spelling|misspell\w*|clippy|rustfmt|gofmt|gofumpt|golint|golangci"
    r"|flake8|pyupgrade|prettier|eslint|spotless"
    r"|lint(?:s|er|ers|ing)?|reformat\w*|checkstyle|code ?style|(?:fix|remove|address)\w* (?:\w+ ){0,2}warnings?)\b"
    r"|\bprepare\b.{0,40}\d+\.\d+",
}
_UNWANTED_BODIES = {"revert": "This reverts commit", "backport": "(cherry picked from commit"}

Outcomes = Iterator[Sample | Drop]


@dataclass(frozen=True)
class Site:
    """A repository as miners see it."""

    repository: Repository
    roles: Roles = field(default_factory=Roles)
    # Asked for commits that the repository may lack, such as force-pushed ones.
    fetch: Callable[[Sequence[str]], object] = lambda commits: None

    @cached_property
    def template(self) -> set[str]:
        """The lines of every pull request template that the repository ever had."""
        folders = ("--", ":(icase,glob)**/pull_request_template*", ":(icase,glob)**/pull_request_template/*")
        command = (
            "log",
            "--first-parent",
            "--diff-merges=first-parent",
            "--format=",
            "--raw",
            "--no-abbrev",
            "--no-renames",
        )
        log = self.repository.run(*command, "HEAD", *folders, env={"GIT_LITERAL_PATHSPECS": "0"}).decode(
            errors="replace"
        )
        rows = (line.partition("\t") for line in log.splitlines())
        blobs = [about.split()[3] for about, _, path in rows if _TEMPLATE.fullmatch(path)]
        texts = self.repository.read_blobs(self.repository.sizes(blobs))
        return template_lines("\n".join(text.decode(errors="replace") for _, text in texts))


class Reading:
    """One change, with what miners ask of it worked out once."""

    def __init__(self, change: Change, site: Site):
        self.change = change
        self.site = site

    @cached_property
    def title(self) -> str:
        return clean_title(self.change.title)

    @cached_property
    def body(self) -> str:
        body = clean_text(self.change.body, self.site.template) if self.change.body else ""
        return "" if body.strip("* \n").lower() == self.title.lower() else body

    def files(self, *roles: Role) -> list[FileChange]:
        return [
            file
            for file in self.change.files
            if self.site.roles(file.path) in roles and file.mode[:2] != "16"
        ]

    @cached_property
    def hunks(self) -> dict[str, list[Hunk]]:
        return hunks_between(
            self.site.repository, self.change.base, self.change.fix, self.files(Role.SOURCE, Role.TEST)
        )

    def edited(self, *roles: Role) -> list[FileChange]:
        """Files that exist at the base, and whose code changed."""
        return [
            file
            for file in self.files(*roles)
            if file.is_edit and is_substantive(file.path, self.hunks[file.path])
        ]

    def drop(self, reason: str, detail: str = "", **about: object) -> Drop:
        return Drop(reason, detail, about=self.change.about() | about)

    def unfit(self) -> Drop | None:
        """Why the change as a whole makes no fair question, whatever the task."""
        change, code = self.change, self.files(Role.SOURCE, Role.TEST)
        if change.unusable:
            return self.drop(change.unusable)
        if change.by_bot or is_bot(change.author):
            return self.drop("bot", change.author)
        # A squash lists its commits as bullets, and one of those may have reverted another.
        own_words = re.split(r"(?m)^\* ", change.body)[0]
        for reason, pattern in _UNWANTED_TITLES.items():
            if (
                re.search(pattern, change.title, re.IGNORECASE)
                or _UNWANTED_BODIES.get(reason, "\0") in own_words
            ):
                return self.drop(reason)
        if not change.files:
            return self.drop("empty_change")
        if len(self.files(Role.DOCS)) == len(change.files):
            return self.drop("docs_only")
        if len(code) > _MAX_CODE_FILES or len(change.files) - len(self.files(Role.FIXTURE)) > _MAX_FILES:
            return self.drop("sweeping_change", f"{len(change.files)} files")
        if not all(file.path.isprintable() and file.old_path.isprintable() for file in code):
            return self.drop("unreadable_path", "a path is not UTF-8, or holds a control character")
        return None

    def no_source_edit(self) -> Drop | None:
        sources = self.files(Role.SOURCE)
        if not sources:
            return self.drop("no_source_change")
        if not any(is_substantive(file.path, self.hunks[file.path]) for file in sources):
            return self.drop("docs_only", "only comments, imports or layout changed in the source")
        return None

    def says_too_little(self) -> Drop | None:
        words = len(telling_words(f"{self.title}\n{self.body}"))
        return self.drop("too_little_text", f"{words} telling words") if words < _MIN_WORDS else None

    def sample(self, task: str, query: Json, gold: Json, evidence: Json, key: object = None) -> Sample:
        change = self.change
        confidence = "medium" if evidence["strength"] >= 0.5 else "weak"
        metadata = change.metadata() | {
            "confidence": confidence,
            "evidence": evidence | {"landed_by": change.landed_by},
        }
        ref = SnapshotRef(change.repo, change.base)
        gold = {"fix_commit": change.fix} | gold
        return Sample.create(task, ref, key or change.fix, query=query, gold=gold, metadata=metadata)


@dataclass(frozen=True)
class Miner:
    task: str
    mine: Callable[[Reading], Outcomes]
    # What it wants from GitHub besides pull requests: `comments`, `checks`.
    wants: tuple[str, ...] = ()
    works_from_history: bool = True
    # False where the answer is only part of what differs between base and fix.
    spans_from_fix: bool = True


@cache
def miners() -> dict[str, Miner]:
    return {miner.task: miner for miner in discover("curation.mining.miners", "MINER")}


def is_bot(author: str) -> bool:
    return _BOT.search(author) is not None


def score_evidence(
    source: str, base: float, signals: Mapping[str, tuple[bool, float]], **details: object
) -> Json:
    """Evidence: the signals that hold, and the strength that their weights add up to."""
    held = {name: weight for name, (holds, weight) in signals.items() if holds}
    return {
        "source": source,
        "signals": sorted(held),
        "strength": round(base + sum(held.values()), 2),
        **details,
    }


def base_paths(files: Sequence[FileChange]) -> list[str]:
    return sorted(file.old_path for file in files if file.status != "A")
