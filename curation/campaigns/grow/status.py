"""How far a version has grown: the file that `--status` reads, and its tables."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.files import atomic_folder
from curation.core.records import read_checked, stored_format
from curation.core.table import Table
from curation.workspace.manifest import Yield
from curation.workspace.recipe import GrowRepo
from curation.workspace.version import GROWTH_STATUS, Version

# `running` stays where a run was killed.
Ending = Literal["running", "met", "exhausted", "out_of_time", "interrupted"]

_REPO_LEGEND = (
    "Hard counts the kept samples that no shortcut answers. Time adds up work that ran side by side."
)
_TARGET_LEGEND = (
    "Parent counts the samples that carry over. Wanted is how many new ones it takes if the audit rejects some.\n"
    "Usable counts the new ones so far, and Fit those of them that the recipe's [balance] caps have room for."
)


@dataclass(frozen=True)
class GrowthFolder:
    """`work/<v>/`: all that a rerun goes on from."""

    version: Version

    @property
    def path(self) -> Path:
        return self.version.folder("work")

    @property
    def queue(self) -> Path:
        return self.path / "queue.jsonl"

    @property
    def verdict_log(self) -> Path:
        return self.path / "verdicts.jsonl"

    @property
    def raw(self) -> Path:
        """GitHub's answers."""
        return self.path / "raw"

    @property
    def test_logs(self) -> Path:
        return self.path / "logs"

    @property
    def status(self) -> Path:
        return self.path / GROWTH_STATUS

    def take_over_answers(self, parent: "GrowthFolder") -> None:
        """A crawl then asks only for what is new, and still has the CI logs that have expired since."""
        if parent.raw.is_dir() and not self.raw.exists():
            with atomic_folder(self.raw) as scratch:
                shutil.copytree(parent.raw, scratch, dirs_exist_ok=True)


class RepoStatus(Struct, frozen=True, kw_only=True):
    """One task of one repository."""

    repo: str
    task: str
    source: str
    # Changes or comments, then the candidates among them, then those whose tests were run, then the samples.
    considered: int
    candidates: int
    tried: int
    kept: int
    hard: int
    seconds: float
    cpu_seconds: float
    # The most frequent drop of its last stage, and how often.
    main_reason: Reason | None
    main_reason_count: int
    # Why it gets no more time, or what it is doing.
    state: str
    # Why it could not be mined.
    failure: str = ""


class TargetStatus(Struct, frozen=True, kw_only=True):
    task: str
    target: int
    in_parent: int
    # New samples that the target takes, with the margin for the audit's rejections.
    wanted: int
    # New samples that no auditor has rejected, and how many of them the balance rules let stand together.
    usable: int
    fitting: int
    accepted: int
    rejected: int
    # Of the usable ones.
    proven: int = 0

    @property
    def lacking(self) -> int:
        return max(self.wanted - self.fitting, 0)


@stored_format("growth")
class GrowthStatus(Struct, frozen=True, kw_only=True):
    """How far a growth has come, as work/<v>/status.json holds it."""

    schema_version: Literal[1]
    version: str
    parent: str | None
    # As they were typed, so that a rerun need not name them.
    repos: list[str]
    # Those that could be opened, each with its name and all that says what was mined of it.
    opened: list[GrowRepo] = []
    branches: list[str] = []
    since: str | None = None
    # The verdict log, where it is not the one beside the queue.
    log: str | None = None
    ending: Ending
    # By the clock, over all runs.
    seconds: float
    queued: int
    targets: list[TargetStatus]
    # The stored format has this name for them.
    repo_tasks: list[RepoStatus] = field(name="lanes")
    # What the balance rules still lack.
    shortfalls: list[str]


def counts_so_far(status: GrowthStatus) -> str:
    """Gives the count of each task that some repository can give."""
    tasks = {row.task for row in status.repo_tasks if not row.failure}
    return ", ".join(
        f"{each.task} {each.usable}/{each.wanted}" for each in status.targets if each.task in tasks
    )


def read_status(version: Version) -> GrowthStatus:
    path = GrowthFolder(version).status
    if not path.exists():
        raise DataError(f"{version.name} has not been grown here", path=path, fix="Is --root the workspace?")
    return read_checked(GrowthStatus, "growth", path)


def grown_from(version: Version) -> list[GrowRepo]:
    """Returns the repositories of the version's growth, if it was grown in this workspace."""
    return read_status(version).opened if GrowthFolder(version).status.exists() else []


def funnel_of(version: Version) -> dict[str, Yield]:
    """Returns it by task, if the version was grown in this workspace."""
    rows = read_status(version).repo_tasks if GrowthFolder(version).status.exists() else []
    by_task = {row.task: [each for each in rows if each.task == row.task] for row in rows}
    return {
        task: Yield(
            changes=sum(row.considered for row in own),
            candidates=sum(row.candidates for row in own),
            tried=sum(row.tried for row in own),
            kept=sum(row.kept for row in own),
        )
        for task, own in by_task.items()
    }


def status_tables(status: GrowthStatus) -> list[Table]:
    rows = [
        (
            row.repo,
            row.task,
            " > ".join(f"{count:,}" for count in (row.considered, row.candidates, row.tried) if count)
            or None,
            row.kept,
            row.hard,
            _clock(row.seconds),
            f"{row.main_reason} ({row.main_reason_count})" if row.main_reason else None,
            row.state,
        )
        for row in status.repo_tasks
        if not row.failure
    ]
    repo_headers = (
        "Repository",
        "Task",
        "Seen > mined > tried",
        "Kept",
        "Hard",
        "Time",
        "Main drop",
        "State",
    )
    reasons = sorted({row.main_reason for row in status.repo_tasks if row.main_reason})
    notes = [_REPO_LEGEND] if rows else []
    notes += [f"{reason}: {reason.meaning} {reason.remedy_in_bulk}" for reason in reasons]
    targets = [
        (
            each.task,
            each.target,
            each.in_parent,
            each.wanted,
            each.usable,
            each.proven,
            each.fitting,
            each.lacking,
            each.accepted,
            each.rejected,
        )
        for each in status.targets
    ]
    target_headers = (
        "Task",
        "Target",
        "Parent",
        "Wanted",
        "Usable",
        "Proven",
        "Fit",
        "Lacking",
        "Accepted",
        "Rejected",
    )
    cpu_seconds = sum(row.cpu_seconds for row in status.repo_tasks)
    spent = f"{status.queued} samples are queued, after {_clock(status.seconds)} ({_clock(cpu_seconds)} of CPU time)."
    return [
        Table("", repo_headers, rows, "\n".join([*notes, *_failures(status.repo_tasks)])),
        Table("", target_headers, targets, "\n".join([_TARGET_LEGEND, *status.shortfalls, spent])),
    ]


def _failures(rows: Sequence[RepoStatus]) -> list[str]:
    repos_with = defaultdict(list)
    for row in rows:
        if row.failure:
            repos_with[row.task, row.failure].append(row.repo)
    return [f"No {task} from {', '.join(repos)}: {failure}" for (task, failure), repos in repos_with.items()]


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
