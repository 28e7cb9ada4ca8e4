"""What an environment is made of. A proven sample carries this record, so that it can be built again."""

from datetime import date, timedelta
from typing import Annotated, Literal

import msgspec

from curation.core.records import stored_format
from curation.repos.settings import TestSettings

# The repairs that every ecosystem shares. The others are declared by the ecosystem that reads them.
TOOLCHAIN = "toolchain"
DAYS_LATER = "days_later"
ANY_DAY = "any_day"
ADD_PACKAGE = "add_package"
# Build all of the tree as the project does, and not only what the changed tests need.
WHOLE_TREE = "whole_tree"
# Set the tests' clock to the commit's day.
CLOCK = "clock"

VersionOrBlank = Annotated[str, msgspec.Meta(pattern=r"^(\d+(\.\d+)*)?$")]
OneLine = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]*$")]


class Repair(msgspec.Struct, frozen=True, omit_defaults=True):
    """One change to an environment that did not work."""

    kind: str
    value: OneLine = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.value}".strip()


@stored_format("environment")
class EnvironmentPlan(msgspec.Struct, frozen=True, kw_only=True):
    """`metadata.evidence.environment` of a proven sample: the environment in which its tests ran."""

    schema_version: Literal[1] = 1
    ecosystem: str
    # A series such as 3.9 before the install, and the exact version after it. Blank takes the machine's own.
    toolchain: VersionOrBlank
    # Packages published after this day are not used. None allows all.
    as_of: date | None
    repairs: tuple[Repair, ...] = ()
    # The exact versions that were installed, where the commit has no lock file to say so.
    packages: tuple[OneLine, ...] = ()
    # The repository's own settings for the commit's day.
    settings: TestSettings = msgspec.field(default_factory=TestSettings)

    def has(self, kind: str) -> bool:
        return any(repair.kind == kind for repair in self.repairs)

    def values(self, kind: str) -> list[str]:
        return [repair.value for repair in self.repairs if repair.kind == kind]

    @property
    def added_packages(self) -> list[str]:
        return [*(self.settings.packages or ()), *self.values(ADD_PACKAGE)]

    def repaired(self, repair: Repair, commit_day: date) -> "EnvironmentPlan":
        """This plan with one more repair. Versions that were recorded for it no longer hold."""
        plan = msgspec.structs.replace(self, repairs=(*self.repairs, repair), packages=())
        if repair.kind == TOOLCHAIN:
            return msgspec.structs.replace(plan, toolchain=repair.value)
        if repair.kind == DAYS_LATER:
            return msgspec.structs.replace(plan, as_of=commit_day + timedelta(days=int(repair.value)))
        if repair.kind == ANY_DAY:
            return msgspec.structs.replace(plan, as_of=None)
        return plan

    def __str__(self) -> str:
        parts = [f"{self.ecosystem} with {self.toolchain or 'the installed toolchain'}"]
        if self.as_of:
            parts.append(f"packages as of {self.as_of}")
        return ", ".join([*parts, *map(str, self.repairs)])
