"""The best-evidenced set of candidates that meets a recipe's targets and caps, as an integer programme."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from curation.checks.gates import Drop, strongest_first
from curation.core.errors import DataError, some
from curation.core.jsonl import Json
from curation.samples.sample import Sample
from curation.workspace.recipe import Recipe

_UNCHANGED = "unchanged"
_Groups = Callable[[Sample], Iterable[str]]
_CAPS: dict[str, _Groups] = {
    "max_repo_share": lambda sample: [sample.repo],
    "max_pr_share": lambda sample: [sample.change],
    "max_gold_file_share": lambda sample: [f"{sample.repo}:{path}" for path in sample.gold_files],
}
_VARIETY: dict[str, _Groups] = {
    "min_repos": lambda sample: [sample.repo],
    "min_languages": lambda sample: {sample.language} - {"other"},
}


@dataclass(frozen=True)
class _Constraint:
    weights: Mapping[int, float]
    low: float = -math.inf
    high: float = math.inf


def select(
    inherited: Sequence[Sample], candidates: Sequence[Sample], recipe: Recipe, churn: Mapping[str, float]
) -> list[Sample | Drop]:
    """Inherited rows all stay. `churn` has that control's reciprocal rank by id, where the recipe caps it."""
    targets, balance = recipe.section("targets"), recipe.section("balance")
    if not targets and not balance:
        return list(candidates)
    closed = [sample for sample in candidates if targets.get(sample.task.name) == _UNCHANGED]
    choice = _Choice(
        inherited, strongest_first(s for s in candidates if s not in closed), targets, balance, churn
    )
    chosen = choice.solve(with_minimums=True)
    if chosen is None:
        raise DataError(
            "the candidates do not meet the recipe", path=recipe.path, fix="\n".join(choice.shortfalls())
        )
    return [
        *(
            sample if sample.id in chosen else Drop("not_selected", "by the recipe's caps", sample)
            for sample in choice.free
        ),
        *(Drop("task_unchanged", "by the recipe's targets", sample) for sample in closed),
    ]


class _Choice:
    def __init__(
        self,
        fixed: Sequence[Sample],
        free: Sequence[Sample],
        targets: Json,
        balance: Json,
        churn: Mapping[str, float],
    ):
        self.fixed, self.free, self.samples = fixed, free, [*fixed, *free]
        self._balance, self._churn = balance, churn
        self._bounds = {
            task: (target, target)
            if isinstance(target, int)
            else (target.get("min", 0), target.get("max", math.inf))
            for task, target in targets.items()
            if target != _UNCHANGED
        }
        # Caps hold within each task that is growing; one that only carries over cannot be mended here.
        self._growing = sorted({*self._bounds, *(sample.task.name for sample in free)})

    def solve(self, *, with_minimums: bool) -> set[str] | None:
        count = len(self.samples)
        constraints, size = list(self._ceilings()), count
        if with_minimums:
            constraints += [
                _Constraint(self._of_task(task), low=low) for task, (low, _) in self._bounds.items()
            ]
            for key in sorted(_VARIETY.keys() & self._balance.keys()):
                # One more variable per group, which may be 1 only if a member is chosen.
                groups = list(self._members(_VARIETY[key], range(count)).values())
                constraints += [_Constraint(its | {size + n: -1}, low=0) for n, its in enumerate(groups)]
                constraints.append(
                    _Constraint(dict.fromkeys(range(size, size + len(groups)), 1), low=self._balance[key])
                )
                size += len(groups)
        matrix = sparse.lil_array((len(constraints) + 1, size + 1))
        for row, constraint in enumerate(constraints):
            matrix[row, list(constraint.weights)] = list(constraint.weights.values())
        # More samples first, then stronger evidence; the place in a fixed order settles ties.
        worth = np.zeros(size + 1)
        worth[len(self.fixed) : count] = [
            1_000 + 1_000 * s.strength - n / len(self.free) for n, s in enumerate(self.free)
        ]
        result = optimize.milp(
            -worth,
            integrality=np.ones(size + 1),
            bounds=optimize.Bounds(np.arange(size + 1) < len(self.fixed), 1),
            constraints=optimize.LinearConstraint(
                matrix, [*(c.low for c in constraints), 0], [*(c.high for c in constraints), 0]
            ),
            # A limit on nodes, unlike one on time, gives the same answer on every machine.
            options={"mip_rel_gap": 0, "node_limit": 2_000},
        )
        return (
            None
            if result.x is None
            else {s.id for s, taken in zip(self.samples, result.x, strict=False) if taken > 0.5}
        )

    def shortfalls(self) -> Iterator[str]:
        best = self.solve(with_minimums=False)
        for task in self._growing:
            its = [sample for sample in self.samples if sample.task.name == task]
            low, high = self._bounds.get(task, (0, math.inf))
            kept = sum(sample.id in best for sample in its) if best is not None else 0
            if (inherited := sum(sample.task.name == task for sample in self.fixed)) > high:
                yield f"{task}: the parent has {inherited}, over the target of {high}. Retire some."
            elif kept < low or (best is None and self._crowded(task)):
                repos = some(sorted({sample.repo for sample in self.samples}), 6) or "any repository"
                where = (
                    f"outside {some(self._crowded(task), 6)}, which are over their caps"
                    if self._crowded(task)
                    else f"in {repos}"
                )
                yield f"{task}: {kept} of {len(its)} fit, and {low} are needed. Mine more {where}."
        for key in sorted(_VARIETY.keys() & self._balance.keys()):
            have = self._members(
                _VARIETY[key], (n for n, s in enumerate(self.samples) if best is None or s.id in best)
            )
            if len(have) < self._balance[key]:
                yield f"{key}: {len(have)} of {self._balance[key]} ({some(have, 8)}). Mine others."

    def _ceilings(self) -> Iterator[_Constraint]:
        for task in self._growing:
            everyone = self._of_task(task)
            yield _Constraint(everyone, high=self._bounds.get(task, (0, math.inf))[1])
            for key in sorted(_CAPS.keys() & self._balance.keys()):
                for members in self._members(_CAPS[key], everyone).values():
                    yield _Constraint({n: (n in members) - self._balance[key] for n in everyone}, high=0)
            if (cap := self._balance.get("max_churn_mrr")) is not None:
                yield _Constraint(
                    {n: self._churn.get(self.samples[n].id, cap) - cap for n in everyone}, high=0
                )

    def _crowded(self, task: str) -> list[str]:
        everyone = self._of_task(task)
        crowded = [
            (-len(members), name)
            for key in _CAPS.keys() & self._balance.keys()
            for name, members in self._members(_CAPS[key], everyone).items()
            if len(members) > max(self._balance[key] * len(everyone), 1)
        ]
        return [name for _, name in sorted(crowded)]

    def _of_task(self, task: str) -> dict[int, float]:
        return {n: 1 for n, sample in enumerate(self.samples) if sample.task.name == task}

    def _members(self, groups: _Groups, positions: Iterable[int]) -> dict[str, dict[int, float]]:
        members: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for position in positions:
            for name in groups(self.samples[position]):
                members[name][position] = 1
        return members
