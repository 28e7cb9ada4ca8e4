"""What a version hands down to its child: the samples that are not too old, its rejections, and how it was grown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import UNSET, UnsetType, structs

from curation.audit.decisions import Decision, State
from curation.audit.terms import VerdictName
from curation.benchmark import Benchmark
from curation.checks.gates import Drop
from curation.checks.leaks import is_publishable
from curation.checks.reasons import Reason
from curation.core.records import to_json
from curation.samples.dates import parse_date
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample
from curation.workspace.manifest import GrowthRecord, Yield
from curation.workspace.recipe import GrowRepo, Recipe

_YEAR = timedelta(days=365.25)
_REJECTIONS = {*VerdictName, Reason.NO_GOLD}


class Inheritance:
    """A parent, if there is one, under its child's recipe."""

    def __init__(self, parent: Frozen | None, recipe: Recipe):
        samples = parent.samples if parent else []
        self._cutoff = _cutoff(recipe, samples)
        self._excluded = (parent.provenance.excluded or {}) if parent else {}
        # The reason, by id.
        self.too_old = {sample.id: reason for sample in samples if (reason := self._why_too_old(sample))}
        self.samples = [sample for sample in samples if sample.id not in self.too_old]

    def screened(self, candidate: Sample, *, is_accepted: bool = False) -> Sample | Drop:
        """Auditors can accept what an earlier audit rejected. What was retired had been accepted before, and stays out."""
        if reason := self._why_too_old(candidate):
            return Drop(Reason.RETIRED, reason, candidate)
        if not (reason := self._excluded.get(candidate.id, "")):
            return candidate
        if reason not in _REJECTIONS:
            return Drop(Reason.RETIRED, reason, candidate)
        return candidate if is_accepted else Drop(Reason.REJECTED_BEFORE, reason, candidate)

    def excluded(
        self, decisions: Sequence[Decision], retired: Mapping[str, str], kept: Sequence[Sample]
    ) -> dict[str, str] | UnsetType:
        """Returns what the child's manifest holds."""
        rejected = {each.sample.id: str(each.reason) for each in decisions if each.state is State.REJECTED}
        every = {**self._excluded, **rejected, **{key: f"retired: {why}" for key, why in retired.items()}}
        return {key: every[key] for key in sorted(every.keys() - {sample.id for sample in kept})} or UNSET

    def _why_too_old(self, sample: Sample) -> str:
        is_old = self._cutoff and sample.date and sample.date < self._cutoff
        return f"it is from before {self._cutoff:%Y-%m-%d}" if is_old else ""


def _cutoff(recipe: Recipe, inherited: Sequence[Sample]) -> datetime | None:
    rule = recipe.retire
    cutoffs = [parse_date(rule.before)] if rule.before else []
    if rule.after_years and (dates := [sample.date for sample in inherited if sample.date]):
        cutoffs.append(max(dates) - rule.after_years * _YEAR)
    return max(cutoffs, default=None)


def growth_record(
    benchmark: Benchmark, grown_from: Sequence[GrowRepo], funnel: Mapping[str, Yield], added: Sequence[Sample]
) -> GrowthRecord:
    """`grown_from` are the repositories as the growth has opened them, each with its name."""
    recipe, finder = benchmark.recipe, benchmark.finder
    tests = {entry.name: finder.settings(entry.name).tests for entry in grown_from if entry.name}
    return GrowthRecord(
        repos=[
            structs.replace(entry, repo=str(finder.stated_origin(entry.name) or entry.name))
            for entry in grown_from
            if entry.name
        ],
        tests={name: to_json(each) for name, each in tests.items() if to_json(each) and is_publishable(each)},
        added=dict(Counter(sample.task.name for sample in added)),
        funnel=dict(funnel),
        proof=recipe.proof,
        balance=recipe.balance,
        retire=recipe.retire,
    )
