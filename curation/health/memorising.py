"""Each system before and after a date. A model that has read the earlier changes does better on those."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from curation.core.errors import DataError
from curation.samples.sample import Sample
from curation.scoring.run import Run
from curation.scoring.statistics import PairedScores


class Period(Struct, frozen=True, kw_only=True, rename={"mrr": "MRR"}):
    samples: int
    mrr: float
    # At 95%. One pull request gives none.
    interval: list[float] | None


class BeforeAndAfter(Struct, frozen=True, kw_only=True):
    label: str
    before: Period
    after: Period


def before_and_after(
    samples: Sequence[Sample], runs: Sequence[Run], moment: datetime
) -> list[BeforeAndAfter]:
    """Undated samples are in neither period. A system that was asked none of one period is left out."""
    earlier = {sample.id for sample in samples if sample.date and sample.date <= moment}
    later = {sample.id for sample in samples if sample.date and sample.date > moment}
    if not earlier or not later:
        raise DataError(f"no sample is from {'after' if earlier else 'before'} {moment:%Y-%m-%d}")
    periods = [(run.label, _period(run, earlier), _period(run, later)) for run in runs]
    return [
        BeforeAndAfter(label=label, before=before, after=after)
        for label, before, after in periods
        if before and after
    ]


def _period(run: Run, ids: set[str]) -> Period | None:
    rows = [row for row in run.details if row["sample_id"] in ids and "MRR" in row["metrics"]]
    if not rows:
        return None
    estimate = PairedScores({run.label: rows}).estimate(run.label)
    return Period(samples=len(rows), mrr=estimate.mean, interval=estimate.interval)
