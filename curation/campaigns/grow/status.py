"""How far a version has grown: the file that `--status` reads, and its tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from msgspec import Struct

from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.records import read_checked, stored_format
from curation.core.table import Table
from curation.workspace.version import Version

# `running` stays where a run was killed.
Ending = Literal["running", "met", "exhausted", "out_of_time", "interrupted"]

_LANE_LEGEND = (
    "Hard counts the kept samples that no shortcut answers. Time adds up work that ran side by side."
)
_TARGET_LEGEND = (
    "Parent counts the samples that carry over. Wanted is how many new ones it takes if the audit rejects some.\n"
    "Usable counts the new ones at hand, and Fit those of them that the recipe's [balance] caps have room for."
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
    def log(self) -> Path:
        return self.path / "verdicts.jsonl"

    @property
    def logs(self) -> Path:
        """Of the test runs."""
        return self.path / "logs"

    @property
    def status(self) -> Path:
        return self.path / "status.json"


class LaneStatus(Struct, frozen=True, kw_only=True):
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
    # Samples at hand that no auditor has rejected, and how many of them the balance rules let stand together.
    usable: int
    fitting: int
    accepted: int
    rejected: int

    @property
    def lacking(self) -> int:
        return max(self.wanted - self.fitting, 0)


@stored_format("growth")
class GrowthStatus(Struct, frozen=True, kw_only=True):
    """work/<v>/status.json"""

    schema_version: Literal[1]
    version: str
    parent: str | None
    # As they were typed, so that a rerun need not name them.
    repos: list[str]
    branches: list[str] = []
    since: str | None = None
    ending: Ending
    # By the clock, over all runs.
    seconds: float
    queued: int
    targets: list[TargetStatus]
    lanes: list[LaneStatus]
    # What the balance rules still lack.
    shortfalls: list[str]


def counts_so_far(status: GrowthStatus) -> str:
    """For each task that some repository can give."""
    tasks = {lane.task for lane in status.lanes if not lane.failure}
    return ", ".join(
        f"{each.task} {each.usable}/{each.wanted}" for each in status.targets if each.task in tasks
    )


def read_status(version: Version) -> GrowthStatus:
    path = GrowthFolder(version).status
    if not path.exists():
        raise DataError(f"{version.name} has not been grown here", path=path, fix="Is --root the workspace?")
    return read_checked(GrowthStatus, "growth", path)


def status_tables(status: GrowthStatus) -> list[Table]:
    lanes = [
        (
            lane.repo,
            lane.task,
            " > ".join(f"{count:,}" for count in (lane.considered, lane.candidates, lane.tried) if count)
            or None,
            lane.kept,
            lane.hard,
            _clock(lane.seconds),
            f"{lane.main_reason} ({lane.main_reason_count})" if lane.main_reason else None,
            lane.state,
        )
        for lane in status.lanes
        if not lane.failure
    ]
    lane_headers = (
        "Repository",
        "Task",
        "Seen > mined > tried",
        "Kept",
        "Hard",
        "Time",
        "Main drop",
        "State",
    )
    reasons = sorted({lane.main_reason for lane in status.lanes if lane.main_reason})
    notes = [_LANE_LEGEND] if lanes else []
    notes += [f"{reason}: {reason.meaning} {reason.remedy_in_bulk}" for reason in reasons]
    targets = [
        (
            each.task,
            each.target,
            each.in_parent,
            each.wanted,
            each.usable,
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
        "Fit",
        "Lacking",
        "Accepted",
        "Rejected",
    )
    cpu_seconds = sum(lane.cpu_seconds for lane in status.lanes)
    spent = f"{status.queued} samples are queued, after {_clock(status.seconds)} ({_clock(cpu_seconds)} of CPU time)."
    return [
        Table("", lane_headers, lanes, "\n".join([*notes, *_failures(status.lanes)])),
        Table("", target_headers, targets, "\n".join([_TARGET_LEGEND, *status.shortfalls, spent])),
    ]


def _failures(lanes: Sequence[LaneStatus]) -> list[str]:
    repos_with = defaultdict(list)
    for lane in lanes:
        if lane.failure:
            repos_with[lane.task, lane.failure].append(lane.repo)
    return [f"No {task} from {', '.join(repos)}: {failure}" for (task, failure), repos in repos_with.items()]


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
