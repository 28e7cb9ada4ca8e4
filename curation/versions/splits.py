"""Splitting a version into dev and test, with no pull request or near-duplicate on both sides."""

from collections import defaultdict
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from curation.checks.duplicates import Seen
from curation.core.errors import DataError
from curation.core.jsonl import Json
from curation.samples.sample import Sample, parse_time
from curation.workspace.recipe import Recipe


def split(samples: Sequence[Sample], recipe: Recipe, earlier: Json) -> dict[str, list[str]]:
    """Ids by split. `earlier` is the parent's splits, whose sides a split by repository keeps."""
    rules = recipe.section("splits")
    if not rules:
        return {}
    groups = _related(samples, whole_repos=rules["by"] == "repo")
    if rules["by"] == "repo":
        sides = _by_repo(groups, rules.get("test_share", 0.5) * len(samples), earlier)
    else:
        sides = _by_time(groups, rules["cutoff"], recipe)
    if not all(sides.values()):
        raise DataError(f"splits: splitting by {rules['by']} leaves one side empty", path=recipe.path)
    return {name: sorted(ids) for name, ids in sides.items()}


def _related(samples: Sequence[Sample], *, whole_repos: bool) -> list[list[Sample]]:
    sets, seen = DisjointSet(), Seen()
    for sample in samples:
        ties = [sample.id, sample.change, sample.fix_commit, whole_repos and sample.repo.lower()]
        for tie in filter(None, [*ties, *(earlier.id for earlier in seen.repeats(sample))]):
            sets.add(tie)
            sets.merge(sample.id, tie)
        seen.add(sample)
    groups = defaultdict(list)
    for sample in samples:
        groups[sets[sample.id]].append(sample)
    return sorted(groups.values(), key=lambda group: (-len(group), min(sample.id for sample in group)))


def _by_repo(groups: Sequence[Sequence[Sample]], test_size: float, earlier: Json) -> dict[str, list[str]]:
    sides: dict[str, list[str]] = {"dev": [], "test": []}
    wanted = {"dev": sum(map(len, groups)) - test_size, "test": test_size}
    known = {id_: side for side, ids in earlier.items() for id_ in ids}
    for group in sorted(groups, key=lambda group: not any(sample.id in known for sample in group)):
        emptiest = min(sides, key=lambda side: (len(sides[side]) / wanted[side], -wanted[side]))
        sides[min((known[s.id] for s in group if s.id in known), default=emptiest)] += [
            sample.id for sample in group
        ]
    return sides


def _by_time(groups: Sequence[Sequence[Sample]], typed: str, recipe: Recipe) -> dict[str, list[str]]:
    """An undated sample, and a late one with an early relative, are on neither side."""
    cutoff = parse_time(typed)
    if cutoff is None:
        raise DataError(f"splits.cutoff: {typed!r} is not a date", path=recipe.path)
    late = [group for group in groups if all(sample.date and sample.date >= cutoff for sample in group)]
    early = [sample.id for group in groups for sample in group if sample.date and sample.date < cutoff]
    return {"dev": early, "test": [sample.id for group in late for sample in group]}
