"""A repository's samples for a draft, which are mined only as far as they are asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice

from curation.core.errors import some
from curation.core.executor import Workers
from curation.core.progress import hide_progress, notice
from curation.mining.change import Change
from curation.mining.miner import Miner
from curation.mining.pipeline import RepositoryMiner
from curation.proving.prover import Prover
from curation.samples.sample import Sample

# Older changes are used only where these give too few samples.
_RECENT = timedelta(days=730)
# Each batch has a fixed cost in git processes, and each change after the last one needed is wasted.
_FIRST_BATCH = 50
_LARGEST_BATCH = 800
_MAX_FAILED_PROOFS_IN_A_ROW = 12
_REASONS_SHOWN = 5


class SampleStream:
    """The samples of one repository, in which the tasks take turns."""

    def __init__(
        self, mining: RepositoryMiner, miners: Sequence[Miner], prover: Prover | None, workers: Workers
    ):
        self.repo = mining.repo.name
        self._mining = mining
        self._miners = miners
        self._prover = prover
        self._workers = workers
        self._mined: list[Sample] = []
        self._drops: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Sample]:
        recent = []
        older = []
        for miner in self._miners:
            changes = self._mining.changes(miner)
            newest = max((change.merged_at for change in changes), default=None)
            old_count = sum(newest is not None and newest - change.merged_at > _RECENT for change in changes)
            candidates = self._candidates(miner, changes[old_count:])
            if miner.needs_proof and self._prover:
                # Older failures would each need an environment of their own.
                recent.append(self._proven(candidates, self._prover))
            else:
                recent.append(candidates)
                older.append(self._candidates(miner, changes[:old_count]))
        yield from in_turn(recent)
        yield from in_turn(older)

    def why_empty(self) -> str:
        if not self._drops:
            return f"{self.repo} has no change in that period"
        counts = [f"{reason} ({count})" for reason, count in self._drops.most_common()]
        return f"no change of {self.repo} makes a sample; dropped as {some(counts, _REASONS_SHOWN)}"

    def _candidates(self, miner: Miner, changes: Sequence[Change]) -> Iterator[Sample]:
        """Mines the changes in batches, from the newest back. Within a batch the best evidenced come first."""
        end = len(changes)
        size = _FIRST_BATCH
        while end > 0:
            with hide_progress():
                funnel = self._mining.mine(miner, changes[max(end - size, 0) : end], self._mined)
            self._drops.update(funnel.reasons)
            self._mined += funnel.kept
            yield from funnel.kept
            end -= size
            size = min(2 * size, _LARGEST_BATCH)

    def _proven(self, candidates: Iterator[Sample], prover: Prover) -> Iterator[Sample]:
        failures = 0
        while batch := list(islice(candidates, self._workers.size)):
            # In the batch's order, so that the time that each proof takes does not choose the samples.
            for attempt in sorted(
                prover.prove(batch, self._workers), key=lambda each: batch.index(each.candidate)
            ):
                if isinstance(attempt.result, Sample):
                    failures = 0
                    yield attempt.result
                    continue
                failures += 1
                self._drops[attempt.result.reason] += 1
                if failures == _MAX_FAILED_PROOFS_IN_A_ROW:
                    notice(
                        f"No more of {self.repo}'s failures are tried, after {failures} in a row were not proven."
                    )
                    return


def in_turn(streams: Iterable[Iterator[Sample]]) -> Iterator[Sample]:
    """Yields one of each, then another of each, until all have ended. None is read further than it must be."""
    remaining = list(streams)
    while remaining:
        for stream in list(remaining):
            sample = next(stream, None)
            if sample is None:
                remaining.remove(stream)
            else:
                yield sample
