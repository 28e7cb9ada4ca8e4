"""The file `<name>.dropped.jsonl`, which stands beside every file of candidates."""

from pathlib import Path
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from curation.core.jsonl import Json
from curation.core.records import stored_format
from curation.samples.reading import DROPPED_SUFFIX
from curation.workspace.fields import Positive, RepoName, Text


class DropSubject(Struct, frozen=True, kw_only=True):
    """Which change, review comment or CI job was dropped. What does not apply stays unset."""

    repo: RepoName | UnsetType = UNSET
    # None for a change that had no pull request.
    pr: Positive | UnsetType | None = UNSET
    fix_commit: str | UnsetType = UNSET
    title: str | UnsetType = UNSET
    # The review comment's URL.
    comment: str | UnsetType = UNSET
    comment_id: int | str | UnsetType = UNSET
    # The CI job's URL.
    job: str | UnsetType = UNSET


@stored_format("dropped")
class DroppedRow(DropSubject, frozen=True, kw_only=True):
    """A line of <name>.dropped.jsonl: what a gate stopped, and why."""

    schema_version: Literal[1]
    # One of those in docs/drop-reasons.md.
    reason: Text
    detail: str
    # The candidate's id and its whole row, if it got as far as being a candidate.
    id: Text | UnsetType = UNSET
    sample: Json | UnsetType = UNSET


def dropped_path(out: Path) -> Path:
    """Where the drops go when the kept samples go to `out`."""
    return out.with_name(out.stem + DROPPED_SUFFIX)
