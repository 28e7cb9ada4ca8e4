"""A published version's index: its files, and all that the dataset card says of it."""

from typing import Literal

from msgspec import UNSET, Struct

from curation.core.records import stored_format
from curation.health.report import Health
from curation.release.hub.datasheet import Datasheet
from curation.reports.leaderboard_file import LeaderboardFile
from curation.workspace.fields import Count, Sha256, Text
from curation.workspace.manifest import AuditSummary, LabelCounts, Parent, Provenance, SpotCheck

INDEX = "release.json"


class Lineage(Struct, frozen=True, kw_only=True):
    """The part of a version's provenance that the card shows. What its manifest does not say is null."""

    parent: Parent | None = None
    added: Count | None = None
    retired: dict[str, str] | None = None
    corrected: dict[str, str] | None = None
    labels: LabelCounts | None = None
    spot_check: SpotCheck | None = None
    audit: AuditSummary | None = None

    @classmethod
    def of(cls, provenance: Provenance) -> "Lineage":
        stated = {name: getattr(provenance, name) for name in cls.__struct_fields__}
        return cls(**{name: value for name, value in stated.items() if value is not UNSET})


@stored_format("release")
class ReleaseIndex(Struct, frozen=True, kw_only=True):
    """A published version's files on the Hub, and what its card says. Paths are from the dataset's root."""

    schema_version: Literal[1]
    version: Text
    title: str
    license: str
    bundle: Text
    # The table of each config that `load_dataset` offers.
    configs: dict[str, str]
    # Of every other file of the version.
    sha256: dict[str, Sha256]
    lineage: Lineage
    leaderboard: LeaderboardFile
    health: Health
    # A version that an earlier arb published has none.
    datasheet: Datasheet | None = None


def index_path(version: str) -> str:
    """Where a version's index is in the dataset."""
    return f"releases/{version}/{INDEX}"
