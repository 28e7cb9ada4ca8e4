"""How far an audit has come, and how far its auditors agree."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from statistics import median

from curation.audit.decisions import Decision, State, public_name
from curation.core.jsonl import Json


def krippendorff_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """Nominal alpha. None where no unit has two values, or where all values are the same."""
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:
            counts = Counter(unit)
            totals += counts
            observed += (len(unit) ** 2 - sum(count**2 for count in counts.values())) / (len(unit) - 1)
    expected = totals.total() ** 2 - sum(count**2 for count in totals.values())
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def agreement(decisions: Sequence[Decision]) -> Json:
    """Adjudicators are left out, since they saw the others' answers."""
    independent = [
        [verdict for verdict in decision.verdicts if not verdict.adjudicates] for decision in decisions
    ]
    grades: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for verdict in (verdict for its in independent for verdict in its):
        for path, grade in verdict.grades.items():
            grades[verdict.sample_id, path].append(grade)
    auditors = Counter(
        (public_name(v.auditor), v.auditor, v.auditor_kind) for d in decisions for v in d.verdicts
    )
    return {
        "auditors": [
            {"name": name, "kind": kind, "verdicts": n} for (name, _, kind), n in sorted(auditors.items())
        ],
        "audited_twice": sum(len(its) > 1 for its in independent),
        "alpha_verdicts": krippendorff_alpha([verdict.verdict for verdict in its] for its in independent),
        "alpha_grades": krippendorff_alpha(grades.values()),
    }


def status(decisions: Sequence[Decision]) -> Json:
    accepted = [decision for decision in decisions if decision.state is State.ACCEPTED]
    stood = [d.deciding[0].gold(d.sample) == sorted(d.sample.gold_files) for d in accepted]
    seconds = [v.seconds for decision in decisions for v in decision.verdicts if v.seconds]
    states = Counter((decision.sample.task.name, decision.state) for decision in decisions)
    return agreement(decisions) | {
        "tasks": {task: {state.value: states[task, state] for state in State} for task, _ in sorted(states)},
        "rejections": dict(Counter(d.reason for d in decisions if d.state is State.REJECTED).most_common()),
        "gold_stood": sum(stood) / len(stood) if stood else None,
        "median_seconds": median(seconds) if seconds else None,
    }
