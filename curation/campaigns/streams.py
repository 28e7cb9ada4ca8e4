"""A repository's samples for a draft, which are mined only as far as they are asked for."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain, islice
from typing import TypeVar

from curation.benchmark import Benchmark
from curation.checks.duplicates import Seen
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.core.errors import some
from curation.core.executor import SERIAL
from curation.core.progress import hide_progress, notice
from curation.mining.change import Change
from curation.mining.miner import Miner
from curation.mining.pipeline import RepositoryMiner
from curation.mining.spans import with_spans
from curation.proving.prover import Prover, by_change
from curation.samples.sample import Sample

Item = TypeVar("Item")
# Each earlier period of this length is used only where the later ones give too few hard samples.
_PERIOD = timedelta(days=730)
# Each batch has a fixed cost in git processes, and each change after the last one needed is wasted.
_BATCH = 100
# Mining goes on until there are so many hard samples to choose from, or so many samples have been tagged.
_HARD_TO_CHOOSE_FROM = 15
_MOST_TAGGED = 600
# If all were hard, passing over the biggest and the most changed files would be a shortcut itself.
_ONE_EASY_IN = 3
_MAX_FAILED_PROOFS_IN_A_ROW = 12
_REASONS_SHOWN = 5


class SampleStream:
    """The samples of one repository, the most telling first. `benchmark` is the draft, still without samples."""

    def __init__(
        self, mining: RepositoryMiner, miners: Sequence[Miner], prover: Prover | None, benchmark: Benchmark
    ):
        self.repo = mining.repo.name
        self._mining = mining
        self._miners = miners
        self._prover = prover
        self._benchmark = benchmark
        self._mined: list[Sample] = []
        self._drops: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Sample]:
        proven = [
            self._proven(miner, self._prover) for miner in self._miners if miner.needs_proof and self._prover
        ]
        unproven = [miner for miner in self._miners if not miner.needs_proof]
        # The one stream of unproven samples takes a turn for each of its tasks.
        spread = self._spread(unproven)
        return in_turn(
            [*[self._with_proofs(spread, self._prover) if self._prover else spread] * len(unproven), *proven]
        )

    def why_empty(self) -> str:
        if not self._drops:
            return f"{self.repo} has no change in that period"
        counts = [f"{reason} ({count})" for reason, count in self._drops.most_common()]
        return f"no change of {self.repo} makes a sample; dropped as {some(counts, _REASONS_SHOWN)}"

    def _spread(self, miners: Sequence[Miner]) -> Iterator[Sample]:
        """Yields mostly hard samples, each as unlike those before it as it can be."""
        batches = in_turn(self._mined_in_batches(miner) for miner in miners)
        spans_from_fix = {miner.task for miner in miners if miner.spans_from_fix}
        pool: list[Sample] = []
        tags: dict[str, list[str]] = {}
        taken: Counter[str] = Counter()

        def order(sample: Sample) -> tuple[bool, int, int, int, float]:
            of_its_task = taken[sample.task.name]
            shortcuts = len(tags.get(sample.id, ()))
            misfit = int(not shortcuts) if (of_its_task + 1) % _ONE_EASY_IN == 0 else shortcuts
            likeness = sum(taken[trait] for trait in _traits(sample))
            return of_its_task > 0, misfit, of_its_task, likeness, -sample.strength

        def has_choice() -> bool:
            hard = sum(not tags.get(each.id) for each in pool)
            return bool(pool) and (hard >= _HARD_TO_CHOOSE_FROM or len(tags) >= _MOST_TAGGED)

        while True:
            while not has_choice() and (more := list(islice(batches, len(miners)))):
                with hide_progress():
                    tags |= self._benchmark.with_samples(list(chain(*more))).tags
                pool += chain(*more)
            if not pool:
                return
            sample = min(pool, key=order)
            pool.remove(sample)
            taken.update([sample.task.name, *_traits(sample)])
            if sample.task.name in spans_from_fix:
                [sample] = with_spans([sample], self._mining.repo.git, SERIAL)
            yield sample

    def _with_proofs(self, samples: Iterator[Sample], prover: Prover) -> Iterator[Sample]:
        """Tries to prove each. Once many in a row have had no proof, the rest go untried."""
        recipe, workers = self._benchmark.recipe, self._benchmark.workers
        failures = 0
        while batch := list(islice(samples, workers.size)):
            wanted = [
                each for each in batch if each.task.can_be_proven and not recipe.skips_proof(each.task.name)
            ]
            tried = prover.prove(by_change(wanted), workers) if failures < _MAX_FAILED_PROOFS_IN_A_ROW else ()
            attempts = {attempt.candidate.id: attempt for attempt in tried}
            for sample in batch:
                kept = attempts[sample.id].kept if sample.id in attempts else sample
                if sample.id in attempts:
                    failures = failures + 1 if attempts[sample.id].reason else 0
                    if failures == _MAX_FAILED_PROOFS_IN_A_ROW:
                        notice(
                            f"No more of {self.repo}'s samples are tried, after {failures} in a row were not proven."
                        )
                if isinstance(kept, Drop):
                    self._drops[kept.reason] += 1
                elif recipe.requires_proof(kept.task.name) and not kept.is_proven:
                    self._drops[Reason.NOT_PROVEN] += 1
                else:
                    yield kept

    def _mined_in_batches(self, miner: Miner) -> Iterator[list[Sample]]:
        """Mines one period after another, from the latest back. Each batch is spread over its whole period."""
        for changes in self._periods(miner):
            batch_count = -(-len(changes) // _BATCH)
            for first in range(batch_count):
                yield self._mine(miner, changes[first::batch_count])

    def _proven(self, miner: Miner, prover: Prover) -> Iterator[Sample]:
        """Proves the latest candidates, since those that lie far apart would each need an environment of their own."""
        changes = next(self._periods(miner), [])
        batches = (changes[max(end - _BATCH, 0) : end] for end in range(len(changes), 0, -_BATCH))
        candidates = chain.from_iterable(self._mine(miner, batch) for batch in batches)
        workers = self._benchmark.workers
        failures = 0
        # Only the proof gives these a query by which to tell a repeat.
        seen = Seen()
        while batch := list(islice(candidates, workers.size)):
            # In the batch's order, so that the time that each proof takes does not choose the samples.
            for attempt in sorted(
                prover.prove(by_change(batch), workers), key=lambda each: batch.index(each.candidate)
            ):
                if isinstance(attempt.result, Sample):
                    failures = 0
                    if not seen.repeated_by(attempt.result):
                        seen.add(attempt.result)
                        yield attempt.result
                    continue
                failures += 1
                self._drops[attempt.result.reason] += 1
                if failures == _MAX_FAILED_PROOFS_IN_A_ROW:
                    notice(
                        f"No more of {self.repo}'s failures are tried, after {failures} in a row were not proven."
                    )
                    return

    def _periods(self, miner: Miner) -> Iterator[list[Change]]:
        """Yields the changes by period, the latest first. What --since has chosen is one period."""
        changes = self._mining.changes(miner)
        while changes:
            start = (
                self._mining.options.changes.since or max(change.merged_at for change in changes) - _PERIOD
            )
            yield [change for change in changes if change.merged_at >= start]
            changes = [
                change
                for change in changes
                if change.merged_at < start and not self._mining.options.changes.since
            ]

    def _mine(self, miner: Miner, changes: Sequence[Change]) -> list[Sample]:
        with hide_progress():
            funnel = self._mining.mine(miner, changes, self._mined)
        self._drops.update(funnel.reasons)
        self._mined += funnel.kept
        return funnel.kept


def _traits(sample: Sample) -> list[str]:
    """Returns what two samples should not have in common: their change, their month, a gold file or its folder."""
    gold = sample.gold_files[0]
    return [
        sample.change,
        f"{sample.date:%Y-%m}" if sample.date else "",
        f"file {gold}",
        f"folder {posixpath.dirname(gold)}",
    ]


def in_turn(streams: Iterable[Iterator[Item]]) -> Iterator[Item]:
    """Yields one of each, then another of each, until all have ended. None is read further than it must be."""
    remaining = list(streams)
    while remaining:
        for stream in list(remaining):
            item = next(stream, None)
            if item is None:
                remaining.remove(stream)
            else:
                yield item
