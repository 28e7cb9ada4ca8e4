"""What the health report holds."""

from typing import Literal

from msgspec import Struct, field

from curation.core.records import stored_format
from curation.workspace.fields import Count
from curation.workspace.manifest import Tally


class SystemScore(Struct, frozen=True, kw_only=True):
    """How well a baseline or a control does."""

    label: str
    control: bool
    # Under `overall`, and under each task.
    mrr: dict[str, float] = field(name="MRR")
    # The same on the hard samples. A task that has none is left out.
    hard_mrr: dict[str, float] = field(name="hard_MRR", default={})
    samples: Count = 0


class Judged(Struct, frozen=True, kw_only=True):
    """How far the labels speak of the first five files that a system ranks."""

    label: str
    share: float
    # If those that nobody has judged were all right: its MRR, and the systems above it that it would pass.
    mrr_at_best: float = field(name="MRR_at_best")
    would_overtake: list[str]


class Shares(Struct, frozen=True, kw_only=True):
    """How samples are spread over repositories, languages or gold files."""

    distinct: Count
    # The commonest few, each with its share of the samples.
    top: list[tuple[str, float]]


class ShortcutCounts(Struct, frozen=True, kw_only=True):
    """How many samples the shortcuts answer. Several may answer one."""

    # By shortcut.
    answered: dict[str, Count]
    # Those that none answers.
    hard: Count
    # Those whose history or snapshot was not available. They are not taken for hard.
    untagged: Count
    # Of the hard ones, those that are neither proven nor audited.
    unchecked: Count = 0


class TaskHealth(Struct, frozen=True, kw_only=True):
    """The size and the skew of one task, or of all together."""

    samples: Count
    repo: Shares
    language: Shares
    gold_file: Shares
    # The least difference in MRR that a paired test finds 80% of the time.
    detectable_difference: float | None
    shortcuts: ShortcutCounts | None = None
    # All its gold is given or of another role, so that the controls score 0 whatever the samples are like.
    beyond_controls: bool = False
    proven: Count = 0


class Dates(Struct, frozen=True, kw_only=True):
    """When the samples became public. Days are written YYYY-MM-DD."""

    earliest: str | None
    latest: str | None
    undated: Count
    by_year: dict[str, Count]


class Finding(Struct, frozen=True, kw_only=True):
    """Something that a curator should act on."""

    what: str
    remedy: str
    # The ids of the samples concerned.
    samples: list[str]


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
    protocol: str = "published"
    # By sample id, the gold files that are given or of another role. `fair` and the controls never rank them.
    gold_ineligible: dict[str, list[str]] = {}
    findings: list[Finding] = []
    judged: list[Judged] = []
    # By what checked the proposed gold, `audit` or `proof`, and then under `hard` and `other`.
    precision: dict[str, dict[str, Tally]] = {}
