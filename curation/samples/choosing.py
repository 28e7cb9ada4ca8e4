"""Choosing which samples to work on: by split and by date."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from curation.core.errors import DataError, UsageError
from curation.core.progress import notice
from curation.samples.frozen import check_digests, read_manifest, read_splits
from curation.samples.reading import load_samples
from curation.samples.sample import Sample, parse_time


def load_checked(places: Sequence[Path]) -> list[Sample]:
    """As `load_samples`, but a frozen folder is checked against its digests."""
    for place in places:
        if place.is_dir():
            check_digests(place, read_manifest(place))
    return load_samples(places)


def narrow(
    samples: Sequence[Sample], place: Path | None, *, split: str | None = None, after: str | None = None
) -> list[Sample]:
    """The samples of a split that became public after a date. `place` is the file or folder they came from."""
    chosen = list(samples)
    if split:
        chosen = _in_split(chosen, place, split)
    if after is not None:
        chosen = _later_than(chosen, parse_date(after, end_of_day=True))
    if not chosen:
        raise DataError("--after and --split leave no sample", path=place)
    return chosen


def parse_date(typed: str, *, end_of_day: bool = False) -> datetime:
    """A date that a user typed. With `end_of_day`, one without a time means the day's last second."""
    moment = parse_time(typed.strip())
    if moment is None:
        raise UsageError(f"{typed!r} is not a date", fix="Write it as YYYY-MM-DD.")
    if end_of_day and ":" not in typed:
        return moment.replace(hour=23, minute=59, second=59)
    return moment


def _in_split(samples: Sequence[Sample], place: Path | None, split: str) -> list[Sample]:
    splits: dict[str, list[str]] = {}
    if place is not None:
        splits = read_splits(place if place.is_dir() else place.parent)
    if split not in splits:
        known = ", ".join(splits) or "none"
        raise UsageError(f"there is no split {split!r}", path=place, fix=f"It has {known}.")
    ids = set(splits[split])
    return [sample for sample in samples if sample.id in ids]


def _later_than(samples: Sequence[Sample], moment: datetime) -> list[Sample]:
    undated = sum(sample.date is None for sample in samples)
    if undated:
        notice(f"Leaving out {undated} samples that have no date.")
    return [sample for sample in samples if sample.date and sample.date > moment]
