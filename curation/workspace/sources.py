"""What a release says of the repositories that its corpus came from."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from curation.core.jsonl import read_json
from curation.core.records import from_json, stored_format
from curation.workspace.fields import CommitId
from curation.workspace.version import Version

SOURCES = "sources.json"


class RepoLicences(Struct, frozen=True, kw_only=True):
    """One repository's licences, by SPDX id, and the base commits at which none was recognised."""

    licenses: list[str]
    unrecognised_at: list[CommitId]
    # The recipe's patterns of the files that the corpus lacks.
    left_out: tuple[str, ...] | UnsetType = UNSET


@stored_format("sources")
class Sources(Struct, frozen=True, kw_only=True):
    """reports/<v>/sources.json: each repository's licences."""

    schema_version: Literal[1]
    repos: dict[str, RepoLicences]


def read_sources(version: Version) -> Sources:
    path = version.reports / SOURCES
    return from_json(Sources, read_json(path), path)
