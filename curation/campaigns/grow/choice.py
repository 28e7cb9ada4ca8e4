"""Which of the lanes' next candidates is proven now."""

from collections.abc import Sequence
from typing import NamedTuple

from curation.campaigns.grow.lanes import Lane
from curation.campaigns.grow.wants import Wants
from curation.samples.sample import Sample


class Choice(NamedTuple):
    lane: Lane
    candidate: Sample


def best_choice(choices: Sequence[Choice], wants: Wants) -> Choice | None:
    def worth(choice: Choice) -> float:
        return choice.lane.promise(choice.candidate) * wants.rarity(choice.candidate)

    # However dear it is, a language or a repository that is lacking gets one proof at a time.
    for_variety = [choice for choice in choices if wants.lacks_variety(choice.candidate)]
    if for_variety and not any(choice.lane.running for choice in for_variety):
        return max(for_variety, key=worth)
    return max(choices, key=worth, default=None)
