"""The parts of a benchmark that are scored apart: the hard samples, and the proven ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from curation.samples.sample import Sample
from curation.scoring.tagging import HARD, Tags, hard_ids

PROVEN = "proven"
SLICES = (HARD, PROVEN)


@dataclass(frozen=True)
class HardSlice:
    """Wrong gold matches no shortcut, so a sample that nobody has checked may only seem hard."""

    ids: set[str]
    # Of the samples that no shortcut answers, those that are neither proven nor audited. A release leaves them out.
    unchecked: set[str]

    @property
    def cautions(self) -> list[str]:
        if self.unchecked & self.ids:
            return [
                f"The hard slice is unchecked: {len(self.unchecked)} of its {len(self.ids)} samples are neither "
                "proven nor audited, and wrong gold looks hard."
            ]
        if self.unchecked:
            return [
                f"The hard slice leaves out {len(self.unchecked)} samples that no shortcut answers, since they "
                "are neither proven nor audited."
            ]
        return []


def hard_slice(samples: Sequence[Sample], tags: Tags, unaudited: Collection[str] | None) -> HardSlice:
    """`unaudited` has a released version's record. Without one, as in a draft, the rows speak for themselves."""
    unanswered = hard_ids(tags)
    unproven = [sample for sample in samples if sample.id in unanswered and not sample.is_proven]
    if unaudited is None:
        return HardSlice(unanswered, {sample.id for sample in unproven if "audit" not in sample.row})
    unchecked = {sample.id for sample in unproven}.intersection(unaudited)
    unchecked |= {sample.id for sample in unproven if sample.is_spot_checked}
    return HardSlice(unanswered - unchecked, unchecked)


def proven_ids(samples: Sequence[Sample]) -> set[str]:
    return {sample.id for sample in samples if sample.is_proven}
