"""From changes to candidates: mine, gate, order, and add spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from curation.checks.gates import Drop, Funnel, strongest_first
from curation.core.errors import UsageError
from curation.core.executor import SERIAL, Workers
from curation.core.progress import progress
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.mining.change import Change
from curation.mining.miner import Miner, Outcomes, Reading, Site, miners
from curation.mining.sources.history import with_files
from curation.mining.spans import with_spans
from curation.repos.naming import NamedRepository
from curation.samples.sample import Sample

_CHANGES_PER_BATCH = 1_000


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    limit: int | None = None
    exclude: Sequence[Sample] = ()
    profile: str = "published"

    def covers(self, moment: datetime) -> bool:
        return (not self.since or self.since <= moment) and (not self.until or moment <= self.until)


def miner_for(task: str) -> Miner:
    if task not in miners():
        raise UsageError(f"there is no miner for {task!r}", fix=f"Use one of {', '.join(miners())}.")
    return miners()[task]


def mine(
    origin: NamedRepository,
    site: Site,
    changes: Sequence[Change],
    miner: Miner,
    selection: Selection,
    workers: Workers = SERIAL,
) -> Funnel:
    """Changes come oldest first, so that of near-duplicates the original stays."""
    funnel = Funnel.of(_outcomes(site, [c for c in changes if selection.covers(c.merged_at)], miner))
    with progress("Checking gold against the corpus"):
        funnel.apply_rules(GitCorpus(origin.finder, profile_named(selection.profile), offline=True))
    funnel.drop_repeats(selection.exclude)
    ranked = strongest_first(funnel.kept)
    kept, surplus = ranked[: selection.limit], ranked[selection.limit or len(ranked) :]
    if miner.spans_from_fix:
        kept = with_spans(kept, site.repository, workers)
    funnel.replace_kept([*kept, *(Drop("over_limit", sample=sample) for sample in surplus)])
    return funnel


def _outcomes(site: Site, changes: Sequence[Change], miner: Miner) -> Outcomes:
    with progress(f"Mining {miner.task}", len(changes)) as advance:
        for start in range(0, len(changes), _CHANGES_PER_BATCH):
            for change in with_files(site.repository, changes[start : start + _CHANGES_PER_BATCH]):
                yield from miner.mine(Reading(change, site))
                advance(1)
