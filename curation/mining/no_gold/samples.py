"""What the kinds of no-gold sample share."""

from collections.abc import Mapping
from datetime import datetime

from curation.mining.change import timestamp
from curation.mining.evidence import Evidence
from curation.mining.repository import MinedRepository
from curation.samples.sample import Sample, SnapshotRef
from curation.samples.tasks.abstention import TASK, WRONG_REPO


def no_gold_sample(
    ref: SnapshotRef,
    key: str,
    *,
    source: str,
    text: str,
    reason: str,
    evidence: Evidence,
    about: Mapping[str, object],
) -> Sample:
    """A sample without gold, in the shape of the published ones, where `organic` tells natural from made-up."""
    return Sample.create(
        TASK.name,
        ref,
        key,
        query={"source": source, "text": text},
        gold={"files": [], "no_gold": True, "reason": reason},
        metadata={**about, "organic": reason != WRONG_REPO, "evidence": dict(evidence)},
    )


def tip_at(repo: MinedRepository, moment: datetime | None) -> str | None:
    """The commit at which the default branch stood then. None if it had none yet."""
    limit = [f"--before={timestamp(moment)}"] if moment else []
    return repo.git.text("rev-list", "-1", "--first-parent", *limit, "HEAD") or None
