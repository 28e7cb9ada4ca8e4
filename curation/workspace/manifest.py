"""The manifest of a version that arb froze: what the version holds, and where its samples came from."""

from typing import Annotated, Final, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from curation.core.jsonl import Json
from curation.core.records import stored_format
from curation.workspace.fields import NAME_RULE, Count, Positive, Sha256, Text
from curation.workspace.recipe import Balance, GrowRepo, ProofDemands, Retire, Splits

# Tells our manifests from the original's, which have the same file name.
MANIFEST_FORMAT: Final = "arb-benchmark"

_LABEL_SOURCES = ["human", "model", "execution", "spot_check", "none", "inherited"]
_FACTS = ["project", "package", "imported", "tests", "support", "tooling", "vendored"]
_ROLES = ["source", "test", "fixture", "example", "docs", "config", "generated"]
# How many samples have their label from each source.
LabelCounts = Annotated[dict[str, Count], Meta(extra_json_schema={"propertyNames": {"enum": _LABEL_SOURCES}})]
_PINS_THE_SAMPLES = Meta(extra_json_schema={"required": ["samples.jsonl"], "propertyNames": NAME_RULE})


class Parent(Struct, frozen=True, kw_only=True):
    """The version that this one grew from, as it was then."""

    version: Text
    total: Count | UnsetType = UNSET
    # By file name.
    sha256: dict[str, Sha256] | UnsetType = UNSET


class Auditor(Struct, frozen=True, kw_only=True):
    """Someone whose verdicts went into a version."""

    name: str
    # `human` or `model`.
    kind: str
    verdicts: Count = 0


class JudgeRecord(Struct, frozen=True, kw_only=True):
    """A model that `arb audit judge` asked."""

    name: str
    # The digest of its instructions.
    prompt: str
    # Samples that auditors have settled too, and on how many both said the same of the proposed gold.
    compared: Count
    agreed: Count


class AuditSummary(Struct, frozen=True, kw_only=True):
    """Who audited the candidates, and how far they agreed."""

    auditors: list[Auditor] = []
    audited_twice: Count = 0
    # Krippendorff's alpha, where enough samples were audited twice to give one.
    alpha_verdicts: float | None = None
    alpha_grades: float | None = None
    judges: list[JudgeRecord] = []


class SpotCheckedGroup(Struct, frozen=True, kw_only=True):
    """Of a plan of format 1: the candidates of one repository and task, of which a random share was audited."""

    repo: str
    task: str
    size: Count
    drawn: Count
    # The ids of the drawn ones that auditors have settled, and how many of those were right as proposed.
    read: list[str]
    right: Count
    # The 95% interval for the share of the others that is right. None until all drawn ones are settled.
    interval: tuple[float, float] | None
    # Its lower bound is at the bar.
    passes: bool
    # The ids of those that entered unread.
    admitted: list[str]


class TaskEstimate(Struct, frozen=True, kw_only=True):
    """What a spot check says of one task."""

    task: str
    size: Count
    drawn: Count
    # The ids of the drawn ones that auditors have settled, and how many of those were right as proposed.
    read: list[str]
    right: Count
    # The ids of those that enter unread.
    admitted: list[str]
    # The share that is right of those, together with the accepted ones of their bands. If none is admitted, of the
    # likeliest bands. None until their drawn ones are settled.
    estimate: float | None = None
    # Each end holds with at least 95% confidence.
    interval: tuple[float, float] | None = None
    # How many more readings it takes to admit some, or more. None where reading on is not expected to help.
    more_to_read: Count | None = None


class SpotCheck(Struct, frozen=True, kw_only=True):
    seed: int
    share: float
    min_precision: float
    # A plan of format 1 has groups, and a later one tasks.
    groups: list[SpotCheckedGroup]
    tasks: list[TaskEstimate] = []

    @property
    def parts(self) -> list[SpotCheckedGroup | TaskEstimate]:
        return [*self.groups, *self.tasks]


class Tally(Struct, frozen=True, kw_only=True):
    """Of some samples that were checked, how many had the right gold as it was proposed."""

    checked: Count
    right: Count


class RolePatterns(Struct, frozen=True, kw_only=True):
    """A line of a repository's `[roles]`."""

    role: Annotated[str, Meta(extra_json_schema={"enum": _ROLES})]
    patterns: list[str]
    # Unset for the patterns of format 1, which match the whole path, and in which `*` crosses folders.
    syntax: Literal["gitignore", "either"] | UnsetType = UNSET


class Yield(Struct, frozen=True, kw_only=True):
    """How a growth came from the changes that it read to the samples that it had for the audit."""

    changes: Count
    candidates: Count
    # By running code.
    tried: Count
    kept: Count


class GrowthRecord(Struct, frozen=True, kw_only=True):
    """How `arb grow` made a version. A child that has no recipe grows in the same way."""

    # Each by its name, and by the URL where it is published. No path of the curator's is kept.
    repos: list[GrowRepo]
    # The `[tests]` of their settings, by name, unless those hold a secret or a home folder.
    tests: dict[str, Json] = {}
    # How many samples each task gained.
    added: dict[str, Count]
    # By task.
    funnel: dict[str, Yield] = {}
    proof: ProofDemands = {}
    balance: Balance = Balance()
    retire: Retire = Retire()


class Provenance(Struct, frozen=True, kw_only=True):
    """Where a version's samples and labels came from. What is unset is left out of the manifest."""

    # What the version is scored under.
    protocol: Text | UnsetType = UNSET
    profile: Text | UnsetType = UNSET
    # It has grown from one of the original's releases.
    from_original: bool | UnsetType = UNSET
    labels: LabelCounts | UnsetType = UNSET
    unaudited: Count | UnsetType = UNSET
    unaudited_ids: list[str] | UnsetType = UNSET
    # How many queries a model wrote.
    model_written: Count | UnsetType = UNSET
    starter: bool | UnsetType = UNSET
    parent: Parent | UnsetType | None = UNSET
    # How many samples the parent did not have.
    added: Count | UnsetType = UNSET
    # The curator's reason, by the parent's sample id.
    retired: dict[str, Text] | UnsetType = UNSET
    corrected: dict[str, Text] | UnsetType = UNSET
    # The ids that an audit has rejected or a curator has retired, here or in an ancestor, each with its reason.
    excluded: dict[str, Text] | UnsetType = UNSET
    growth: GrowthRecord | UnsetType = UNSET
    # How many candidates were dropped, by reason.
    left_out: dict[str, Count] | UnsetType = UNSET
    audit: AuditSummary | UnsetType = UNSET
    spot_check: SpotCheck | UnsetType = UNSET
    # What auditors made of the new candidates, rejected ones included: under `hard`, and under `other`.
    precision: dict[str, Tally] | UnsetType = UNSET
    # Sample ids, by split.
    splits: dict[str, list[str]] | UnsetType = UNSET
    # How they were made. A child whose recipe has no `[splits]` is split in the same way.
    split_rules: Splits | UnsetType = UNSET
    # Each repository's `[roles]`, as a list because the first match wins.
    roles: dict[str, list[RolePatterns]] | UnsetType = UNSET
    # What each repository says of its folders and files, by their paths. Unset, roles are those of format 2.
    layouts: dict[str, dict[str, Annotated[str, Meta(extra_json_schema={"enum": _FACTS})]]] | UnsetType = (
        UNSET
    )
    # Where each repository is published, as a URL with its host and its whole path.
    origins: dict[str, str] | UnsetType = UNSET
    # The shortcuts that answer it, by sample id. A sample whose history was not available is not listed.
    shortcuts: dict[str, list[str]] | UnsetType = UNSET


@stored_format("manifest")
class Manifest(Provenance, frozen=True, kw_only=True):
    """The manifest of a version that arb froze."""

    format: Literal["arb-benchmark"]
    schema_version: Literal[1]
    version: Text
    total: Positive
    counts_by_task: dict[str, Count]
    tasks: list[str]
    # Of every other file in the folder, by name.
    sha256: Annotated[dict[str, Sha256], _PINS_THE_SAMPLES]
