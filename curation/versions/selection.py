"""The best-evidenced set of candidates that meets a recipe's targets and caps, by mixed-integer linear programming."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, sparse

from curation.checks.gates import Drop, strongest_first
from curation.checks.reasons import Reason
from curation.core.errors import DataError, some
from curation.samples.sample import Sample
from curation.scoring.shortcut import shortcuts
from curation.scoring.tagging import Tags
from curation.workspace.recipe import UNCHANGED, Balance, Range, Recipe

# What taking any sample is worth, and what the strongest evidence adds. Ties are settled by less than 1.
_SAMPLE_WORTH = 1_000
_EVIDENCE_WORTH = 1_000
# A limit on nodes, unlike one on time, gives the same answer on every machine.
_SOLVER_OPTIONS = {"mip_rel_gap": 0, "node_limit": 2_000}


@dataclass(frozen=True)
class _GroupRule:
    """A setting of `[balance]` that is about groups of samples, such as those of one repository."""

    name: str
    # A cap on each group's share, or the fewest groups.
    limit: float
    groups_of: Callable[[Sample], Iterable[str]]
    # A group of one is as small as a repository or a file can be, but a shortcut need answer none.
    smallest_group: int = 1


@dataclass(frozen=True)
class _Constraint:
    """Bounds on a weighted sum of variables."""

    # By the variable's position.
    weights: Mapping[int, float]
    low: float = -math.inf
    high: float = math.inf


def select(
    inherited: Sequence[Sample],
    candidates: Sequence[Sample],
    recipe: Recipe,
    churn: Mapping[str, float],
    tags: Tags,
    *,
    preference: Mapping[str, float] | None = None,
) -> list[Sample | Drop]:
    """Each candidate, or why it is left out.

    `churn` has that control's MRR by id, and `tags` the shortcuts, each where the recipe caps them.
    `preference`, by id, is added to the strength of a candidate's evidence.
    """
    if not recipe.targets and recipe.balance == Balance():
        return list(candidates)
    closed_tasks = {task for task, target in recipe.targets.items() if target == UNCHANGED}
    eligible = strongest_first(sample for sample in candidates if sample.task.name not in closed_tasks)
    problem = _SelectionProblem(inherited, eligible, recipe, churn, tags, preference or {})
    chosen = problem.solve(with_minimums=True)
    if chosen is None:
        fix = "\n".join(problem.shortfalls())
        raise DataError("the candidates do not meet the recipe", path=recipe.path, fix=fix)
    outcomes: list[Sample | Drop] = []
    for sample in eligible:
        if sample.id in chosen:
            outcomes.append(sample)
        else:
            outcomes.append(Drop(Reason.NOT_SELECTED, "by the recipe's caps", sample))
    for sample in candidates:
        if sample.task.name in closed_tasks:
            outcomes.append(Drop(Reason.TASK_UNCHANGED, "by the recipe's targets", sample))
    return outcomes


def _repo(sample: Sample) -> list[str]:
    return [sample.repo]


def _pull_request(sample: Sample) -> list[str]:
    return [sample.change]


def _gold_files(sample: Sample) -> list[str]:
    return sample.qualified_gold


def _language(sample: Sample) -> list[str]:
    return [] if sample.language == "other" else [sample.language]


def _rules(balance: Balance, **groupings: Callable[[Sample], Iterable[str]]) -> list[_GroupRule]:
    """A rule for each of the named settings that the recipe sets."""
    rules = []
    for name, groups_of in groupings.items():
        limit = getattr(balance, name)
        if limit is not None:
            rules.append(_GroupRule(name, limit, groups_of))
    return rules


def _shortcut_rules(balance: Balance, tags: Tags) -> list[_GroupRule]:
    caps = balance.shortcut_caps(shortcuts())
    return [
        _GroupRule("max_shortcut_share", cap, partial(_shortcut, name, tags), smallest_group=0)
        for name, cap in sorted(caps.items())
    ]


def _shortcut(name: str, tags: Tags, sample: Sample) -> list[str]:
    return [f"the shortcut {name}"] if name in tags.get(sample.id, ()) else []


def _ranges(recipe: Recipe) -> dict[str, Range]:
    """By task, for those that have a number as their target."""
    ranges = {}
    for task, target in recipe.targets.items():
        if isinstance(target, Range):
            ranges[task] = target
        elif isinstance(target, int):
            ranges[task] = Range(min=target, max=target)
    return ranges


class _SelectionProblem:
    """A variable for each sample, which is 1 if it is taken, and then one for the size of each growing task.

    The inherited samples come first, and are fixed at 1.
    """

    def __init__(
        self,
        inherited: Sequence[Sample],
        candidates: Sequence[Sample],
        recipe: Recipe,
        churn: Mapping[str, float],
        tags: Tags,
        preference: Mapping[str, float],
    ):
        self._balance = recipe.balance
        self._preference = preference
        self._inherited = inherited
        self._candidates = candidates
        self._samples = [*inherited, *candidates]
        self._ranges = _ranges(recipe)
        self._shared_caps = _rules(
            recipe.balance, max_gold_file_share=_gold_files, max_pr_share=_pull_request
        )
        self._shared_caps += _shortcut_rules(recipe.balance, tags)
        self._variety = _rules(recipe.balance, min_languages=_language, min_repos=_repo)
        self._churn = churn
        self._max_churn = recipe.balance.max_churn_mrr
        # Caps hold within each task that is growing; one that only carries over cannot be mended here.
        self._growing_tasks = sorted({*self._ranges, *(sample.task.name for sample in candidates)})
        self._size_variables = range(len(self._samples), len(self._samples) + len(self._growing_tasks))

    def solve(self, *, with_minimums: bool) -> set[str] | None:
        """The ids that are taken; None if no choice meets the constraints."""
        constraints = list(self._maximums())
        variable_count = len(self._samples) + len(self._growing_tasks)
        if with_minimums:
            for task, wanted in self._ranges.items():
                constraints.append(_Constraint(_ones(self._positions(task)), low=wanted.min))
            for rule in self._variety:
                # One more variable for each group, which may be 1 only if a member is taken.
                group_variables = []
                for members in self._groups(rule, range(len(self._samples))).values():
                    constraints.append(_Constraint({**_ones(members), variable_count: -1}, low=0))
                    group_variables.append(variable_count)
                    variable_count += 1
                constraints.append(_Constraint(_ones(group_variables), low=rule.limit))
        taken = _maximise(
            self._worths(),
            constraints,
            variable_count,
            fixed_count=len(self._inherited),
            sizes=self._size_variables,
        )
        if taken is None:
            return None
        return {sample.id for position, sample in enumerate(self._samples) if position in taken}

    def shortfalls(self) -> Iterator[str]:
        """A sentence for each target or minimum that cannot be met, with what would help."""
        best = self.solve(with_minimums=False)
        for task in self._growing_tasks:
            shortfall = self._task_shortfall(task, best)
            if shortfall:
                yield shortfall
        positions = [n for n, sample in enumerate(self._samples) if best is None or sample.id in best]
        for rule in self._variety:
            groups = self._groups(rule, positions)
            if len(groups) < rule.limit:
                yield f"{rule.name}: {len(groups)} of {rule.limit} ({some(groups, 8)}). Mine others."

    def _task_shortfall(self, task: str, best: Set[str] | None) -> str | None:
        wanted = self._ranges.get(task, Range())
        inherited = sum(sample.task.name == task for sample in self._inherited)
        if inherited > wanted.upper_bound:
            return f"{task}: the parent has {inherited}, over the target of {wanted.max}. Retire some."
        ids = [sample.id for sample in self._samples if sample.task.name == task]
        fitting = sum(sample_id in best for sample_id in ids) if best else 0
        over_cap = self._groups_over_cap(task)
        caps_cannot_hold = best is None and over_cap
        if fitting >= wanted.min and not caps_cannot_hold:
            return None
        lacking = f"{task}: {fitting} of {len(ids)} fit, and {wanted.min} are needed."
        if over_cap:
            return f"{lacking} Mine more outside {some(over_cap, 6)}, which are over their caps."
        return f"{lacking} Add repositories or a longer period, or lower the target."

    def _worths(self) -> list[float]:
        """More samples first, then stronger evidence; the place in a fixed order settles ties."""
        worths = [0.0 for _ in self._inherited]
        for place, sample in enumerate(self._candidates):
            merit = sample.strength + self._preference.get(sample.id, 0)
            worths.append(_SAMPLE_WORTH + _EVIDENCE_WORTH * merit - place / len(self._candidates))
        return worths

    def _maximums(self) -> Iterator[_Constraint]:
        for task, size in zip(self._growing_tasks, self._size_variables, strict=True):
            positions = self._positions(task)
            yield _Constraint({**_ones(positions), size: -1}, low=0, high=0)
            yield _Constraint({size: 1}, high=self._ranges.get(task, Range()).upper_bound)
            # Through the size, a group's cap names only its own members, and memory does not grow with the square.
            for rule in self._caps(task):
                for members in self._groups(rule, positions).values():
                    yield _Constraint({**_ones(members), size: -rule.limit}, high=0)
            # That a mean over the taken samples is at most a cap is linear: the sum of (value - cap) is at most 0.
            cap = self._max_churn
            if cap is not None:
                yield _Constraint(
                    {n: self._churn.get(self._samples[n].id, cap) - cap for n in positions}, high=0
                )

    def _groups_over_cap(self, task: str) -> list[str]:
        """The groups that would break a cap if every sample of the task were taken, the largest first."""
        positions = self._positions(task)
        over_cap = []
        for rule in self._caps(task):
            for name, members in self._groups(rule, positions).items():
                if len(members) > max(rule.limit * len(positions), rule.smallest_group):
                    over_cap.append((-len(members), name))
        return [name for _, name in sorted(over_cap)]

    def _caps(self, task: str) -> list[_GroupRule]:
        repo_cap = self._balance.repo_cap(task)
        if repo_cap is None:
            return self._shared_caps
        return [*self._shared_caps, _GroupRule("max_repo_share", repo_cap, _repo)]

    def _positions(self, task: str) -> list[int]:
        return [n for n, sample in enumerate(self._samples) if sample.task.name == task]

    def _groups(self, rule: _GroupRule, positions: Iterable[int]) -> dict[str, set[int]]:
        """These samples' positions, by the name of each group that they are in."""
        groups: defaultdict[str, set[int]] = defaultdict(set)
        for position in positions:
            for name in rule.groups_of(self._samples[position]):
                groups[name].add(position)
        return groups


def _ones(positions: Iterable[int]) -> dict[int, float]:
    return dict.fromkeys(sorted(positions), 1)


def _maximise(
    worths: Sequence[float],
    constraints: Sequence[_Constraint],
    variable_count: int,
    *,
    fixed_count: int,
    sizes: range,
) -> set[int] | None:
    """The variables that are 1 in the best solution, if there is one. The first `fixed_count` must be."""
    # The solver refuses an empty problem, so there is always one idle variable and one idle constraint.
    columns = variable_count + 1
    rows = [*constraints, _Constraint({}, low=0, high=0)]
    matrix = sparse.lil_array((len(rows), columns))
    for row, constraint in enumerate(constraints):
        matrix[row, list(constraint.weights)] = list(constraint.weights.values())
    objective = np.zeros(columns)
    objective[: len(worths)] = worths
    highest = np.ones(columns)
    highest[sizes] = len(worths)
    result = optimize.milp(
        -objective,
        integrality=np.ones(columns),
        bounds=optimize.Bounds(np.arange(columns) < fixed_count, highest),
        constraints=optimize.LinearConstraint(matrix, [row.low for row in rows], [row.high for row in rows]),
        options=dict(_SOLVER_OPTIONS),
    )
    if result.x is None:
        return None
    return {position for position, value in enumerate(result.x) if value > 0.5}
