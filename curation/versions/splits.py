"""Splitting a version into train, dev and test, with no pull request or near-duplicate on two sides."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from scipy.cluster.hierarchy import DisjointSet

from curation.checks.duplicates import Seen, related_to
from curation.core.errors import DataError
from curation.core.progress import notice
from curation.samples.dates import parse_time
from curation.samples.sample import Sample, tasks_of
from curation.workspace.recipe import Recipe

_FEWEST_TO_TELL = 10
_LEAST_SHARE = 0.15


def split(
    samples: Sequence[Sample], recipe: Recipe, parent_splits: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Ids by split; a split by repository keeps the parent's sides, and so does a recipe that has no rules."""
    rules = recipe.splits
    if rules is None:
        if parent_splits:
            notice(
                f"The parent's samples keep their splits. To give the new ones a side, add [splits] to {recipe.path}"
            )
        ids = {sample.id for sample in samples}
        return {name: sorted(ids.intersection(side)) for name, side in parent_splits.items()}
    groups = _related_groups(samples, whole_repos=rules.by == "repo")
    if rules.by == "repo":
        sides = _by_repo(groups, rules.test_share * len(samples), parent_splits)
    else:
        cutoff = parse_time(rules.cutoff)
        if cutoff is None:
            raise DataError(f"splits.cutoff: {rules.cutoff!r} is not a date", path=recipe.path)
        sides = _by_time(groups, cutoff)
    if not all(sides.values()):
        raise DataError(f"splits: splitting by {rules.by} leaves one side empty", path=recipe.path)
    if rules.train_share:
        sides = _with_train(sides, groups, rules.train_share)
        if "train" not in sides:
            cause = (
                "splits: no sample outside test is older than all of test, so there is nothing to train on"
            )
            raise DataError(cause, path=recipe.path, fix="Split by time, or leave out train_share.")
    for warning in _lopsided(samples, sides):
        notice(warning)
    return {name: sorted(ids) for name, ids in sides.items()}


def _with_train(
    sides: Mapping[str, list[str]], groups: Sequence[Sequence[Sample]], share: float
) -> dict[str, list[str]]:
    """Moves the oldest groups of dev to train. A model must learn nothing of a test sample, nor of the time after one."""
    dev, test = set(sides["dev"]), set(sides["test"])
    tested = [sample for group in groups for sample in group if sample.id in test]
    first_test = min((sample.date for sample in tested if sample.date), default=None)
    related = related_to(tested, (sample for group in groups for sample in group if sample.id in dev))
    ids_by_date = []
    for group in groups:
        own = [sample for sample in group if sample.id in dev]
        dates = [sample.date for sample in own if sample.date and sample.id not in related]
        if own and len(dates) == len(own) and first_test and max(dates) < first_test:
            ids_by_date.append((max(dates), [sample.id for sample in own]))
    train: list[str] = []
    for _, ids in sorted(ids_by_date):
        train += ids if len(train) < share * len(dev) else []
    three = {"train": train, "dev": list(dev.difference(train)), "test": sides["test"]}
    return {name: ids for name, ids in three.items() if ids}


def _lopsided(samples: Sequence[Sample], sides: Mapping[str, Sequence[str]]) -> Iterator[str]:
    test, every = set(sides["test"]), {each for ids in sides.values() for each in ids}
    for task in tasks_of(samples):
        own = {sample.id for sample in samples if sample.task is task} & every
        in_test, outside = len(own & test), len(own - test)
        if len(own) >= _FEWEST_TO_TELL and min(in_test, outside) < _LEAST_SHARE * len(own):
            yield f"The split leaves {task.name} lopsided: {in_test} in test, and {outside} outside."


def _related_groups(samples: Sequence[Sample], *, whole_repos: bool) -> list[list[Sample]]:
    """Samples that must not be on different sides, the largest group first."""
    sets = DisjointSet()
    seen = Seen(in_any_repo=True)
    for sample in samples:
        links = [sample.id, sample.change]
        if sample.fix_commit:
            links.append(sample.fix_commit)
        if whole_repos:
            links.append(sample.repo.lower())
        links += [duplicate.id for duplicate in seen.repeats(sample)]
        for link in links:
            sets.add(link)
            sets.merge(sample.id, link)
        seen.add(sample)
    groups = defaultdict(list)
    for sample in samples:
        groups[sets[sample.id]].append(sample)
    return sorted(groups.values(), key=lambda group: (-len(group), min(sample.id for sample in group)))


def _by_repo(
    groups: Sequence[Sequence[Sample]], test_size: float, parent_splits: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """A group stays where the parent had it. A new one goes to the side that is furthest from its size."""
    sides: dict[str, list[str]] = {"dev": [], "test": []}
    wanted = {"dev": sum(map(len, groups)) - test_size, "test": test_size}
    parent_side = {
        sample_id: "test" if side == "test" else "dev"
        for side, ids in parent_splits.items()
        for sample_id in ids
    }
    new_groups = []
    for group in groups:
        ids = [sample.id for sample in group]
        earlier_sides = [parent_side[sample_id] for sample_id in ids if sample_id in parent_side]
        if earlier_sides:
            # A group that joins both sides goes to dev, so that the test side stays unseen.
            sides[min(earlier_sides)] += ids
        else:
            new_groups.append(ids)
    for ids in new_groups:
        emptiest = min(sides, key=lambda side: (len(sides[side]) / wanted[side], -wanted[side]))
        sides[emptiest] += ids
    return sides


def _by_time(groups: Sequence[Sequence[Sample]], cutoff: datetime) -> dict[str, list[str]]:
    """Dev has every sample from before the cutoff, and test the groups that lie wholly after it.

    An undated sample is on neither side, nor is a later one that is related to an earlier or undated one.
    """
    dev = []
    test = []
    for group in groups:
        dev += [sample.id for sample in group if sample.date and sample.date < cutoff]
        if all(sample.date and sample.date >= cutoff for sample in group):
            test += [sample.id for sample in group]
    return {"dev": dev, "test": test}
