"""What worked, and what did not, for a repository's other commits of about the same time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import msgspec
from msgspec.structs import replace

from curation.core.errors import DataError
from curation.core.journal import Journal
from curation.core.jsonl import digest
from curation.core.records import from_json, to_json
from curation.environments.ecosystem import Ecosystem
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import EnvironmentPlan, Repair
from curation.environments.store import repository_home

_ERA_DAYS = 90
# After this many commits of an era have failed in the same way, the others are not tried.
_ENOUGH_FAILURES = 3


class Experience(msgspec.Struct, frozen=True, kw_only=True):
    """How building the environment of one commit ended."""

    # The ecosystem, the project's folder and the settings. Only what was learnt under the same ones counts.
    setting: str
    day: date
    repairs: tuple[Repair, ...] = ()
    # For a failure, what its first attempt ran into.
    stage: SetupStage | None = None
    signature: str = ""
    cause: str = ""


class Neighbours:
    def __init__(
        self, ecosystem: Ecosystem, commit: str, checker: str = "", *, forget_failures: bool = False
    ):
        """A build or a type check, named as `checker`, learns apart from the tests."""
        project = ecosystem.project
        self._ecosystem = ecosystem
        setting = digest([ecosystem.name, ecosystem.folder, checker, to_json(project.settings)])
        self._own = Experience(setting=setting, day=project.day)
        self._key = digest([setting, commit])
        self._journal = Journal(repository_home(project.repo) / "experience.jsonl")
        era = sorted(self._same_era(), key=lambda other: abs(other.day - project.day))
        self._successes = [other for other in era if other.stage is None]
        self._failures = [] if forget_failures else [other for other in era if other.stage is not None]

    def repairs_that_worked(self) -> tuple[Repair, ...]:
        """The repairs of the nearest commit whose tests ran."""
        return self._successes[0].repairs if self._successes else ()

    def hopeless_install(self) -> SetupFailure | None:
        """The failure of an era in which no install has worked, and several have failed alike."""
        failures = [other for other in self._failures if other.stage == SetupStage.INSTALL]
        counts = Counter(other.signature for other in failures)
        if self._successes or max(counts.values(), default=0) < _ENOUGH_FAILURES:
            return None
        usual = max(failures, key=lambda other: counts[other.signature])
        step = f"the install of {counts[usual.signature]} neighbouring commits"
        return SetupFailure(SetupStage.INSTALL, step, usual.cause)

    def could_not_repair(self, failure: SetupFailure) -> bool:
        return sum(other.signature == failure.signature for other in self._failures) >= _ENOUGH_FAILURES

    def note_success(self, plan: EnvironmentPlan) -> None:
        repairs = tuple(filter(self._ecosystem.is_shared, plan.repairs))
        self._journal.add(self._key, to_json(replace(self._own, repairs=repairs)))

    def note_failure(self, failure: SetupFailure) -> None:
        experience = replace(self._own, stage=failure.stage, signature=failure.signature, cause=failure.cause)
        self._journal.add(self._key, to_json(experience))

    def _same_era(self) -> Iterator[Experience]:
        for saved in self._journal.results.values():
            with suppress(DataError):
                other = from_json(Experience, saved)
                if other.setting == self._own.setting and abs(other.day - self._own.day).days <= _ERA_DAYS:
                    yield other
