"""What a version still lacks: by its targets, its balance rules, its parent and the audit so far."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from curation.audit.decisions import State, decide
from curation.audit.verdicts import Verdict
from curation.checks.duplicates import Seen
from curation.core.errors import DataError
from curation.samples.sample import Sample
from curation.scoring.shortcut import shortcuts
from curation.versions.selection import select
from curation.workspace.recipe import UNCHANGED, Range, Recipe

# What grows, and by how many samples, where the recipe has no targets.
_DEFAULT_NEW_SAMPLES = {"comment2context": 100, "trace2code": 100}
# In choosing among samples, one that is queued already beats any other, and a hard one beats an easy one.
_QUEUED_WORTH = 4
_HARD_WORTH = 2


class Measures(NamedTuple):
    """What the balance rules need to know of samples, by id."""

    shortcuts: dict[str, list[str]]
    churn_mrr: dict[str, float]


@dataclass(frozen=True)
class Fit:
    """The most of a task's samples that the caps let stand together, up to the number wanted."""

    samples: list[Sample]
    # Why there are too few.
    shortfall: str = ""


class Wants:
    def __init__(
        self,
        recipe: Recipe,
        inherited: Sequence[Sample],
        queued: Sequence[Sample],
        log: Sequence[Verdict],
        margin: float,
    ):
        """`margin` is the share of unaudited samples that the audit is expected to reject."""
        self.balance = recipe.balance
        self.inherited = inherited
        self.targets = _targets(recipe, inherited)
        # By task: the samples at hand that no auditor has rejected.
        self.usable: dict[str, list[Sample]] = {task: [] for task in self.targets}
        self.states: dict[str, Counter[State]] = {task: Counter() for task in self.targets}
        self._recipe = recipe
        self._log = log
        self._margin = margin
        self._queued_ids = {sample.id for sample in queued}
        self._seen = Seen(inherited)
        self.add(queued)

    def add(self, samples: Sequence[Sample]) -> list[Sample]:
        """Returns those that are new and usable."""
        added = []
        for decision in decide(samples, self._log):
            sample = decision.sample
            if sample.task.name not in self.targets or self._seen.repeated_by(sample):
                continue
            self._seen.add(sample)
            self.states[sample.task.name][decision.state] += 1
            if decision.state is not State.REJECTED:
                self.usable[sample.task.name].append(sample)
                added.append(sample)
        return added

    def inherited_of(self, task: str) -> list[Sample]:
        return [sample for sample in self.inherited if sample.task.name == task]

    def wanted(self, task: str) -> int:
        """New samples, with a margin on those that no auditor has accepted yet."""
        lacking = max(self.targets[task] - len(self.inherited_of(task)), 0)
        accepted = min(self.states[task][State.ACCEPTED], lacking)
        return accepted + math.ceil(round((lacking - accepted) / (1 - self._margin), 6))

    def room_for(self, repo: str, task: str) -> float:
        """How many more of a repository's samples its cap allows."""
        cap = self.balance.repo_cap(task)
        if cap is None:
            return math.inf
        held = sum(sample.repo == repo for sample in self._all_of(task))
        return math.floor(round(cap * self._total(task), 6)) - held

    def full_shortcuts(self, task: str, measures: Measures) -> set[str]:
        caps = self.balance.shortcut_caps(shortcuts())
        counts = Counter(
            name for sample in self._all_of(task) for name in measures.shortcuts.get(sample.id, ())
        )
        return {name for name, cap in caps.items() if counts[name] + 1 > cap * self._total(task)}

    def lacks_variety(self, sample: Sample) -> bool:
        """Whether the sample's repository or language is one more of those that its task has too few of.

        The recipe counts them over the whole version, but a task in one language makes a poor benchmark.
        """
        present = self._all_of(sample.task.name)
        repos = {each.repo for each in present}
        languages = {each.language for each in present} - {"other"}
        new_repo = len(repos) < (self.balance.min_repos or 0) and sample.repo not in repos
        new_language = len(languages) < (self.balance.min_languages or 0) and sample.language not in languages
        return new_repo or (new_language and sample.language != "other")

    def rarity(self, sample: Sample) -> float:
        """Falls as its task gains samples in its language, so that the cheapest language does not take all the time."""
        present = self._all_of(sample.task.name)
        in_language = sum(each.language == sample.language for each in present)
        return 1 / math.sqrt(1 + in_language)

    def fit(self, task: str, measures: Measures) -> Fit:
        usable = self.usable[task]
        total = self._total(task)
        preference = {
            sample.id: _QUEUED_WORTH * (sample.id in self._queued_ids)
            + _HARD_WORTH * (not measures.shortcuts.get(sample.id))
            for sample in usable
        }
        caps = structs.replace(self.balance, min_repos=None, min_languages=None)

        def chosen(fewest: int) -> list[Sample]:
            recipe = structs.replace(self._recipe, targets={task: Range(min=fewest, max=total)}, balance=caps)
            outcomes = select(
                self.inherited_of(task),
                usable,
                recipe,
                measures.churn_mrr,
                measures.shortcuts,
                preference=preference,
            )
            return [outcome for outcome in outcomes if isinstance(outcome, Sample)]

        try:
            return Fit(chosen(total))
        except DataError as error:
            shortfall = error.fix
        try:
            return Fit(chosen(0), shortfall)
        except DataError:
            # The parent's own samples are over a cap, until there are enough others.
            return Fit([], shortfall)

    def variety_shortfalls(self, new: Sequence[Sample]) -> list[str]:
        samples = [*self.inherited, *new]
        present = {
            "min_repos": {sample.repo for sample in samples},
            "min_languages": {sample.language for sample in samples} - {"other"},
        }
        return [
            f"{rule}: {len(found)} of {getattr(self.balance, rule)}. Add other repositories."
            for rule, found in present.items()
            if len(found) < (getattr(self.balance, rule) or 0)
        ]

    def _total(self, task: str) -> int:
        return len(self.inherited_of(task)) + self.wanted(task)

    def _all_of(self, task: str) -> list[Sample]:
        return [*self.inherited_of(task), *self.usable[task]]


def _targets(recipe: Recipe, inherited: Sequence[Sample]) -> dict[str, int]:
    """For each task that is to grow, the fewest samples that the version must have."""
    in_parent = Counter(sample.task.name for sample in inherited)
    if not recipe.targets:
        return {task: in_parent[task] + new for task, new in _DEFAULT_NEW_SAMPLES.items()}
    targets = {}
    for task, target in recipe.targets.items():
        if target != UNCHANGED:
            targets[task] = (target.min or target.max or 0) if isinstance(target, Range) else int(target)
    return {task: count for task, count in targets.items() if count > in_parent[task]}
