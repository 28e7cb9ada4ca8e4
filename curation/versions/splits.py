"""Splitting a version into dev and test, with no pull request or near-duplicate on both sides."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from scipy.cluster.hierarchy import DisjointSet

from curation.checks.duplicates import Seen
from curation.core.errors import DataError
from curation.samples.dates import parse_time
from curation.samples.sample import Sample
from curation.workspace.recipe import Recipe


def split(
    samples: Sequence[Sample], recipe: Recipe, parent_splits: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Ids by split; empty if the recipe asks for none. A split by repository keeps the parent's sides."""
    rules = recipe.splits
    if rules is None:
        return {}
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
    return {name: sorted(ids) for name, ids in sides.items()}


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
    parent_side = {sample_id: side for side, ids in parent_splits.items() for sample_id in ids}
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
