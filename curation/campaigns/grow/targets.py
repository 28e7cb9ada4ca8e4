"""What a version still lacks: by its targets, its balance rules, its parent and the audit so far."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain

from msgspec import structs

from curation.audit.decisions import State, decide
from curation.audit.verdicts import Verdict
from curation.benchmark import Benchmark
from curation.campaigns.grow.status import TargetStatus
from curation.checks.duplicates import Seen
from curation.core.errors import DataError
from curation.core.progress import notice
from curation.samples.sample import Sample
from curation.scoring.shortcut import shortcuts
from curation.versions.admission import churn_mrrs
from curation.versions.selection import select
from curation.workspace.recipe import UNCHANGED, Range, Recipe

# What grows, and by how many samples, where the recipe has no targets and the parent was not grown.
_DEFAULT_NEW_SAMPLES = {"comment2context": 100, "trace2code": 100}
# In choosing among samples, one that is queued already beats any other. Then come the proven, the hard and the recent.
_QUEUED_WORTH = 8
_PROVEN_WORTH = 4
_HARD_WORTH = 2
_RECENCY_HALVES_IN = timedelta(days=2 * 365)
_TAGGED_AT_ONCE = 40


@dataclass(frozen=True)
class Selection:
    """The most of a task's samples that the caps let stand together, up to the number wanted."""

    samples: list[Sample]
    # Why there are too few.
    shortfall: str = ""


class Targets:
    """The samples that a growing version has so far, and what its recipe still asks for."""

    def __init__(
        self,
        inherited: Benchmark,
        queued: Sequence[Sample],
        log: Sequence[Verdict],
        margin: float,
        *,
        usual: Mapping[str, int],
    ):
        """`inherited` has the parent's samples, and `margin` is the share that the audit is expected to reject.

        `usual` is how many samples each task gains where the recipe has no targets.
        """
        self.benchmark = inherited
        self.counts = _counts(inherited.recipe, inherited.samples, usual or _DEFAULT_NEW_SAMPLES)
        # By task: the new samples that no auditor has rejected.
        self.usable: dict[str, list[Sample]] = {task: [] for task in self.counts}
        # By id, as the balance rules need them: the shortcuts that answer a sample, and the MRR of `churn` on it.
        self.tags: dict[str, list[str]] = {}
        self._churn: dict[str, float] = {}
        self._balance = inherited.recipe.balance
        self._states: Counter[tuple[str, State]] = Counter()
        self._selections: dict[str, Selection] = {}
        self._log = log
        self._margin = margin
        self.queued_ids = {sample.id for sample in queued}
        self._seen = Seen(inherited.samples)
        self._admit(queued)

    def add(self, samples: Sequence[Sample]) -> None:
        # In batches, so that a run which is stopped keeps those before, and none is ever usable without its tags.
        for start in range(0, len(samples), _TAGGED_AT_ONCE):
            self.measure(samples[start : start + _TAGGED_AT_ONCE])
            self._admit(samples[start : start + _TAGGED_AT_ONCE])

    def remove(self, sample: Sample) -> None:
        self.usable[sample.task.name] = [
            each for each in self.usable[sample.task.name] if each.id != sample.id
        ]
        self._selections.clear()

    def replace(self, sample: Sample) -> None:
        """Takes a later form of a sample, whose gold may differ."""
        self.usable[sample.task.name] = [
            sample if each.id == sample.id else each for each in self.usable[sample.task.name]
        ]
        self.tags.pop(sample.id, None)
        self.measure([sample])

    def measure(self, samples: Sequence[Sample]) -> None:
        """Finds out what the balance rules need to know of the samples."""
        new = self.benchmark.with_samples([sample for sample in samples if sample.id not in self.tags])
        try:
            if self._balance.max_churn_mrr is not None and new.tags:
                self._churn |= churn_mrrs(
                    new.with_samples([each for each in new.samples if each.id in new.tags])
                )
            self.tags |= new.tags
        except DataError as error:
            notice(f"Some samples of {new.samples[0].repo} stay untagged: {error.cause}")
        self._selections.clear()

    def _admit(self, samples: Sequence[Sample]) -> None:
        for decision in decide(samples, self._log):
            sample = decision.sample
            if sample.task.name in self.counts and not self._seen.repeated_by(sample):
                self._seen.add(sample)
                self._states[sample.task.name, decision.state] += 1
                if decision.state is not State.REJECTED:
                    self.usable[sample.task.name].append(sample)
                    self._selections.pop(sample.task.name, None)

    def inherited_of(self, task: str) -> list[Sample]:
        return [sample for sample in self.benchmark.samples if sample.task.name == task]

    def wanted(self, task: str) -> int:
        """Counts the new samples that it takes, with a margin on those that no auditor has accepted yet."""
        lacking = max(self.counts[task] - len(self.inherited_of(task)), 0)
        accepted = min(self._states[task, State.ACCEPTED], lacking)
        return accepted + math.ceil(round((lacking - accepted) / (1 - self._margin), 6))

    def room_for(self, repo: str, task: str) -> float:
        """Says how many more of a repository's samples its cap allows."""
        cap = self._balance.repo_cap(task)
        if cap is None:
            return math.inf
        held = sum(sample.repo == repo for sample in self._all_of(task))
        return math.floor(round(cap * self._total(task), 6)) - held

    def full_shortcuts(self, task: str) -> set[str]:
        """Returns the shortcuts that are at their caps."""
        caps = self._balance.shortcut_caps(shortcuts())
        counts = Counter(name for sample in self._all_of(task) for name in self.tags.get(sample.id, ()))
        return {name for name, cap in caps.items() if counts[name] + 1 > cap * self._total(task)}

    def lacks_variety(self, sample: Sample) -> bool:
        """Says whether the sample's repository or language is one more of those that its task has too few of.

        The recipe counts them over the whole version, but a task in one language makes a poor benchmark.
        """
        present = self._all_of(sample.task.name)
        repos = {each.repo for each in present}
        languages = {each.language for each in present} - {"other"}
        new_repo = len(repos) < (self._balance.min_repos or 0) and sample.repo not in repos
        new_language = (
            len(languages) < (self._balance.min_languages or 0) and sample.language not in languages
        )
        return new_repo or (new_language and sample.language != "other")

    def selection(self, task: str) -> Selection:
        if task not in self._selections:
            self._selections[task] = self._select(task)
        return self._selections[task]

    def to_queue(self, task: str) -> list[Sample]:
        """Returns the samples that are worth an audit: all while there are too few, and else the selected ones."""
        selection = self.selection(task)
        if selection.shortfall:
            return self.usable[task]
        if not self._balance.min_repos and not self._balance.min_languages:
            return selection.samples
        one_of_each = {
            (each.repo, each.language): each for each in [*reversed(self.usable[task]), *selection.samples]
        }
        return [*selection.samples, *one_of_each.values()]

    def is_met(self) -> bool:
        return (
            not any(self.selection(task).shortfall for task in self.counts) and not self.variety_shortfalls()
        )

    def status(self, task: str) -> TargetStatus:
        return TargetStatus(
            task=task,
            target=self.counts[task],
            in_parent=len(self.inherited_of(task)),
            wanted=self.wanted(task),
            usable=len(self.usable[task]),
            proven=sum(sample.is_proven for sample in self.usable[task]),
            fitting=len(self.selection(task).samples),
            accepted=self._states[task, State.ACCEPTED],
            rejected=self._states[task, State.REJECTED],
        )

    def _select(self, task: str) -> Selection:
        usable = self.usable[task]
        total = self._total(task)
        recent = recency(usable)
        preference = {
            sample.id: _QUEUED_WORTH * (sample.id in self.queued_ids)
            + _PROVEN_WORTH * sample.is_proven
            + _HARD_WORTH * (not self.tags.get(sample.id))
            + recent[sample.id]
            for sample in usable
        }
        caps = structs.replace(self._balance, min_repos=None, min_languages=None)

        def chosen(fewest: int) -> list[Sample]:
            recipe = structs.replace(
                self.benchmark.recipe, targets={task: Range(min=fewest, max=total)}, balance=caps
            )
            outcomes = select(
                self.inherited_of(task), usable, recipe, self._churn, self.tags, preference=preference
            )
            return [outcome for outcome in outcomes if isinstance(outcome, Sample)]

        try:
            return Selection(chosen(total))
        except DataError as error:
            shortfall = error.fix
        try:
            return Selection(chosen(0), shortfall)
        except DataError:
            # The parent's own samples are over a cap, until there are enough others.
            return Selection([], shortfall)

    def variety_shortfalls(self) -> list[str]:
        samples = [*self.benchmark.samples, *chain.from_iterable(self.usable.values())]
        present = {
            "min_repos": {sample.repo for sample in samples},
            "min_languages": {sample.language for sample in samples} - {"other"},
        }
        return [
            f"{rule}: {len(found)} of {getattr(self._balance, rule)}. Add other repositories."
            for rule, found in present.items()
            if len(found) < (getattr(self._balance, rule) or 0)
        ]

    def _total(self, task: str) -> int:
        return len(self.inherited_of(task)) + self.wanted(task)

    def _all_of(self, task: str) -> list[Sample]:
        return [*self.inherited_of(task), *self.usable[task]]


def recency(samples: Sequence[Sample]) -> dict[str, float]:
    """By id: 1 for the newest, and less the older a sample is. Models are less likely to have read recent changes."""
    dates = {sample.id: sample.date for sample in samples if sample.date}
    newest = max(dates.values(), default=None)
    worths = {key: 0.5 ** ((newest - date) / _RECENCY_HALVES_IN) for key, date in dates.items() if newest}
    return {sample.id: worths.get(sample.id, 0) for sample in samples}


def _counts(recipe: Recipe, inherited: Sequence[Sample], usual: Mapping[str, int]) -> dict[str, int]:
    """Returns, for each task that is to grow, the fewest samples that the version must have."""
    in_parent = Counter(sample.task.name for sample in inherited)
    if not recipe.targets:
        return {task: in_parent[task] + new for task, new in usual.items()}
    targets = {}
    for task, target in recipe.targets.items():
        if target != UNCHANGED:
            targets[task] = (target.min or target.max or 0) if isinstance(target, Range) else int(target)
    return {task: count for task, count in targets.items() if count > in_parent[task]}
