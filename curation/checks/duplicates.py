"""Finding samples that ask the same question."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from curation.samples.sample import Sample

_SHINGLE_WORDS = 3
# The Jaccard similarity of two queries' shingles from which one counts as a rewording of the other.
_MIN_SIMILARITY = 0.8

_Shingles = frozenset[tuple[str, ...]]


class Seen:
    """The samples met so far, indexed by gold file: only samples that share one can be duplicates."""

    def __init__(self, samples: Iterable[Sample] = (), *, in_any_repo: bool = False):
        """With `in_any_repo`, a rewording counts even where two repositories have nothing to do with each other."""
        self._in_any_repo = in_any_repo
        self._by_id: dict[str, Sample] = {}
        self._by_gold: defaultdict[tuple[str, str], list[tuple[Sample, _Shingles]]] = defaultdict(list)
        for sample in samples:
            self.add(sample)

    def add(self, sample: Sample) -> None:
        self._by_id[sample.id] = sample
        shingles = _shingles(sample)
        for key in _gold_keys(sample):
            self._by_gold[key].append((sample, shingles))

    def repeats(self, sample: Sample) -> Iterator[Sample]:
        """The earlier samples that this one duplicates. One may come more than once."""
        if sample.id in self._by_id:
            yield self._by_id[sample.id]
        shingles = _shingles(sample)
        for key in _gold_keys(sample):
            for earlier, earlier_shingles in self._by_gold.get(key, ()):
                is_related = self._in_any_repo or _same_project(sample, earlier)
                is_reworded = is_related and _jaccard(shingles, earlier_shingles) >= _MIN_SIMILARITY
                if is_reworded or _same_change(sample, earlier):
                    yield earlier

    def repeated_by(self, sample: Sample) -> Sample | None:
        """The first earlier sample that this one duplicates."""
        return next(self.repeats(sample), None)


def _gold_keys(sample: Sample) -> list[tuple[str, str]]:
    """The keys that index a sample. They leave the repository out, since a fork holds the same changes."""
    return [(sample.task.name, path) for path in sample.gold_files or [""]]


def _same_project(first: Sample, second: Sample) -> bool:
    return first.repo.lower() == second.repo.lower() or not set(first.commits).isdisjoint(second.commits)


def _same_change(first: Sample, second: Sample) -> bool:
    """Whether both come from one change. Where a task takes several from one, their gold must match too."""
    same_fix = first.fix_commit is not None and first.fix_commit == second.fix_commit
    if first.change != second.change and not same_fix:
        return False
    return not first.task.many_per_change or set(first.gold_files) == set(second.gold_files)


def _shingles(sample: Sample) -> _Shingles:
    """Each run of three words in the query. A shorter query is one shingle."""
    words = re.findall(r"[^\W\d]+", sample.query.prose.lower())
    if not words:
        return frozenset()
    count = max(len(words) - _SHINGLE_WORDS + 1, 1)
    return frozenset(tuple(words[start : start + _SHINGLE_WORDS]) for start in range(count))


def _jaccard(first: _Shingles, second: _Shingles) -> float:
    shared = len(first & second)
    if not shared:
        return 0.0
    return shared / (len(first) + len(second) - shared)


def related_to(others: Sequence[Sample], samples: Iterable[Sample]) -> set[str]:
    """The ids of the samples that share a change or nearly a query with any of the others, whatever their task and gold."""
    changes = {key for other in others for key in (other.change, other.fix_commit) if key}
    theirs = list(map(_shingles, others))
    holders = defaultdict(list)
    for number, shingles in enumerate(theirs):
        for shingle in shingles:
            holders[shingle].append(number)

    def is_reworded(own: _Shingles) -> bool:
        sharing = {number for shingle in own for number in holders.get(shingle, ())}
        return any(_jaccard(own, theirs[number]) >= _MIN_SIMILARITY for number in sharing)

    return {
        each.id
        for each in samples
        if changes & {each.change, each.fix_commit} or is_reworded(_shingles(each))
    }
