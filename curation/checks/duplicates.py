"""Samples that ask the same thing twice."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from curation.samples.sample import Sample

# The share of word triples that two queries have in common, from which one reads as a rewording of the other.
_NEARLY_SAME = 0.8

_Shingles = frozenset[tuple[str, ...]]


class Seen:
    """Finds an earlier sample that a new one repeats. Only those with a gold file in common can."""

    def __init__(self, samples: Iterable[Sample] = ()):
        self._by_id: dict[str, Sample] = {}
        self._by_gold: defaultdict[tuple[str, str], list[tuple[Sample, _Shingles]]] = defaultdict(list)
        for sample in samples:
            self.add(sample)

    def add(self, sample: Sample) -> None:
        self._by_id[sample.id] = sample
        entry = sample, _shingles(sample)
        for key in _keys(sample):
            self._by_gold[key].append(entry)

    def repeats(self, sample: Sample) -> Iterator[Sample]:
        if sample.id in self._by_id:
            yield self._by_id[sample.id]
        shingles = _shingles(sample)
        for key in _keys(sample):
            for earlier, its_shingles in self._by_gold.get(key, ()):
                if _same_change(sample, earlier) or _overlap(shingles, its_shingles) >= _NEARLY_SAME:
                    yield earlier

    def repeated_by(self, sample: Sample) -> Sample | None:
        return next(self.repeats(sample), None)


def _keys(sample: Sample) -> list[tuple[str, str]]:
    """Not by repository, since a fork or a renamed one holds the same changes."""
    return [(sample.task.name, path) for path in sample.gold_files or [""]]


def _same_change(first: Sample, second: Sample) -> bool:
    """One change gives one sample of a task, or several whose gold differs in a task that asks about its parts."""
    same = first.change == second.change or (
        first.fix_commit is not None and first.fix_commit == second.fix_commit
    )
    return same and (not first.task.many_per_change or set(first.gold_files) == set(second.gold_files))


def _shingles(sample: Sample) -> _Shingles:
    words = re.findall(r"[^\W\d]+", sample.query.prose.lower())
    return frozenset(tuple(words[start : start + 3]) for start in range(max(len(words) - 2, bool(words))))


def _overlap(first: _Shingles, second: _Shingles) -> float:
    shared = len(first & second)
    return shared and shared / (len(first) + len(second) - shared)
