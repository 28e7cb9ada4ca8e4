"""The rules by which every system of one evaluation is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from curation.core.errors import UsageError
from curation.core.plugins import discover
from curation.languages.roles import Roles
from curation.samples.query import Query
from curation.samples.sample import Sample

PUBLISHED = "published"
FAIR = "fair"


@dataclass(frozen=True, kw_only=True)
class ScoringProtocol:
    """Which files may stand in a ranking. A module of `curation.scoring.protocols` defines one as `PROTOCOL`."""

    name: str
    # One sentence for the readers of a report.
    meaning: str
    # Whether a path may answer a query. None leaves every ranking as it is.
    is_eligible: Callable[[Query, Roles, str], bool] | None = None


@cache
def protocols() -> dict[str, ScoringProtocol]:
    """Every protocol, by name."""
    return {protocol.name: protocol for protocol in discover("curation.scoring.protocols", "PROTOCOL")}


@dataclass(frozen=True)
class Rules:
    """A protocol, and the file roles to which it is applied."""

    protocol: str
    # By repository. One that is not listed follows the conventions.
    roles: Mapping[str, Roles] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.protocol not in protocols():
            raise UsageError(
                f"there is no protocol {self.protocol!r}", fix=f"Use {' or '.join(protocols())}."
            )

    @property
    def is_published(self) -> bool:
        """Results under the published protocol keep exactly the keys that they have always had."""
        return self.protocol == PUBLISHED

    def roles_in(self, repo: str) -> Roles:
        return self.roles.get(repo, Roles())

    def eligibility(self, sample: Sample) -> Callable[[str], bool] | None:
        """The test that a path must pass to be ranked for the sample. It is told nothing of the gold."""
        is_eligible = protocols()[self.protocol].is_eligible
        if is_eligible is None:
            return None
        return partial(is_eligible, sample.query, self.roles_in(sample.repo))

    def ineligible_gold(self, sample: Sample) -> list[str]:
        """The gold files that no ranking may hold. They stay gold, and every system misses them."""
        is_eligible = self.eligibility(sample)
        if is_eligible is None:
            return []
        return [path for path in sample.gold_files if not is_eligible(path)]

    def passed_over(self, sample: Sample) -> set[str]:
        """The supporting files, which earn nothing and cost nothing. Scoring skips them; no system is told of them."""
        if self.is_published or not sample.gold_files:
            return set()
        return set(sample.supporting_files).difference(sample.gold_files, sample.hard_negatives)

    def cache_key(self, repo: str) -> list[object]:
        return [self.protocol, repr(self.roles_in(repo))]
