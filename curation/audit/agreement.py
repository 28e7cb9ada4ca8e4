"""How far an audit has come, and how far its auditors agree."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean, median
from typing import TypedDict

from curation.audit.decisions import Decision, NamedAuditor, State, gold_stood, public_name
from curation.audit.terms import Grade, VerdictName
from curation.audit.verdicts import Verdict


class AuditorCount(NamedAuditor):
    """An auditor, and how many verdicts they gave."""

    verdicts: int


class JudgeAgreement(TypedDict):
    """How often a judge and the auditors said the same of whether a sample is right as it was proposed."""

    name: str
    # The digest of its instructions.
    prompt: str
    compared: int
    agreed: int


class Agreement(TypedDict):
    """Who audited, and how well they agree. A version's manifest records it."""

    auditors: list[AuditorCount]
    # Samples with at least two independent verdicts.
    audited_twice: int
    # Krippendorff's alpha over the verdicts on samples, and over the grades of files.
    alpha_verdicts: float | None
    alpha_grades: float | None
    judges: list[JudgeAgreement]


class AuditStatus(Agreement):
    """What `arb audit status` reports."""

    # For each task, how many samples are in each state.
    tasks: dict[str, dict[str, int]]
    # How many samples each verdict rejected, the most frequent first.
    rejections: dict[str, int]
    # For each disputed sample, by its id, who said what.
    disputed: dict[str, str]
    # The ids of the samples that have changed since their only verdicts.
    outdated: list[str]
    # Of the samples that auditors have settled, the share that they accepted with the proposed gold.
    gold_stood: float | None
    # The time that a verdict took.
    median_seconds: float | None


def krippendorff_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """Krippendorff's alpha for nominal values. It is None where no unit has two values, or where all are the same."""
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:
            counts = Counter(unit)
            totals += counts
            observed += _unequal_pairs(counts) / (len(unit) - 1)
    expected = _unequal_pairs(totals)
    if not expected:
        return None
    return 1 - (totals.total() - 1) * observed / expected


def agreement(decisions: Sequence[Decision]) -> Agreement:
    """Measure how well the auditors agree. Adjudicators are left out of the alphas, since they saw the others' answers."""
    verdicts_by_sample: list[list[str]] = []
    grades_by_file: defaultdict[tuple[str, str], list[Grade]] = defaultdict(list)
    for decision in decisions:
        independent = [verdict for verdict in decision.verdicts if not verdict.adjudicates]
        verdicts_by_sample.append([verdict.verdict for verdict in independent])
        for verdict in independent:
            for path, grade in verdict.grades.items():
                grades_by_file[verdict.sample_id, path].append(grade)
    return Agreement(
        auditors=_count_auditors(verdict for decision in decisions for verdict in decision.all_verdicts),
        audited_twice=sum(len(names) > 1 for names in verdicts_by_sample),
        alpha_verdicts=krippendorff_alpha(verdicts_by_sample),
        alpha_grades=krippendorff_alpha(grades_by_file.values()),
        judges=_judges(decisions),
    )


def status(decisions: Sequence[Decision]) -> AuditStatus:
    rejected = [decision for decision in decisions if decision.state is State.REJECTED]
    stood = gold_stood(decisions).values()
    seconds = [verdict.seconds for each in decisions for verdict in each.verdicts if verdict.seconds]
    return AuditStatus(
        **agreement(decisions),
        tasks=_count_states(decisions),
        rejections=dict(Counter(decision.reason.value for decision in rejected).most_common()),
        disputed={each.sample.id: _dispute(each) for each in decisions if each.state is State.DISPUTED},
        outdated=[decision.sample.id for decision in decisions if decision.outdated and decision.is_unread],
        gold_stood=fmean(stood) if stood else None,
        median_seconds=median(seconds) if seconds else None,
    )


def _judges(decisions: Sequence[Decision]) -> list[JudgeAgreement]:
    stood = gold_stood(decisions)
    matches: dict[tuple[str, str], list[bool]] = {}
    for each in decisions:
        if each.judged and each.judged.judgement:
            own = matches.setdefault((public_name(each.judged.auditor), each.judged.judgement.prompt), [])
            if each.sample.id in stood:
                own.append(each.judge_lets_stand == stood[each.sample.id])
    return [
        JudgeAgreement(name=name, prompt=prompt, compared=len(own), agreed=sum(own))
        for (name, prompt), own in sorted(matches.items())
    ]


def _dispute(decision: Decision) -> str:
    parts = []
    for verdict in decision.verdicts:
        said = f"{verdict.auditor}: {verdict.verdict}"
        if verdict.verdict == VerdictName.VALID:
            said += f" ({', '.join(verdict.gold(decision.sample)) or 'no gold'})"
        parts.append(said)
    return "; ".join([*parts, *(f"the verdict of {auditor} was overwritten" for auditor in decision.unheard)])


def _unequal_pairs(counts: Counter[Hashable]) -> int:
    """How many ordered pairs of the counted values differ."""
    return counts.total() ** 2 - sum(count**2 for count in counts.values())


def _count_auditors(verdicts: Iterable[Verdict]) -> list[AuditorCount]:
    # The whole address is in the key, since two auditors may have the same public name.
    counts = Counter(
        (public_name(verdict.auditor), verdict.auditor, verdict.auditor_kind.value) for verdict in verdicts
    )
    return [
        AuditorCount(name=name, kind=kind, verdicts=count)
        for (name, _, kind), count in sorted(counts.items())
    ]


def _count_states(decisions: Sequence[Decision]) -> dict[str, dict[str, int]]:
    task_names = sorted({decision.sample.task.name for decision in decisions})
    counts = {name: {state.value: 0 for state in State} for name in task_names}
    for decision in decisions:
        counts[decision.sample.task.name][decision.state] += 1
    return counts
