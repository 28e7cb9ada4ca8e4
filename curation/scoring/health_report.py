"""What the health report holds."""

from typing import Literal

from msgspec import Struct, field

from curation.core.records import stored_format
from curation.workspace.fields import Count


class SystemScore(Struct, frozen=True, kw_only=True):
    """How well a baseline or a control does."""

    label: str
    control: bool
    # Under `overall`, and under each task.
    mrr: dict[str, float] = field(name="MRR")
    samples: Count = 0


class Shares(Struct, frozen=True, kw_only=True):
    """How samples are spread over repositories, languages or gold files."""

    distinct: Count
    # The commonest few, each with its share of the samples.
    top: list[tuple[str, float]]


class TaskHealth(Struct, frozen=True, kw_only=True):
    """The size and the skew of one task, or of all together."""

    samples: Count
    repo: Shares
    language: Shares
    gold_file: Shares
    # The least difference in MRR that a paired test finds 80% of the time.
    detectable_difference: float | None


class Dates(Struct, frozen=True, kw_only=True):
    """When the samples became public. Days are written YYYY-MM-DD."""

    earliest: str | None
    latest: str | None
    undated: Count
    by_year: dict[str, Count]


@stored_format("health")
class Health(Struct, frozen=True, kw_only=True):
    """reports/<v>/health.json"""

    schema_version: Literal[1]
    samples: Count
    systems: list[SystemScore]
    # By control, the repositories on which it could not be scored.
    not_computed: dict[str, list[str]]
    # Under `overall`, and under each task.
    tasks: dict[str, TaskHealth]
    # Sample ids, by the kind of leak.
    leaks: dict[str, list[str]]
    # By sample id, the id of the earlier sample that it nearly duplicates.
    duplicates: dict[str, str]
    # By sample id, the gold files that the corpus lacks, and those that it cuts off.
    gold_absent: dict[str, list[str]]
    gold_cut: dict[str, list[str]]
    dates: Dates
    # By the other collection's name, our sample ids with theirs.
    overlap: dict[str, dict[str, str]]
