"""The health report as plain tables, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Collection, Mapping, Sequence

from curation.core.errors import some
from curation.core.table import Table
from curation.health.memorising import BeforeAndAfter, Period
from curation.health.report import Health, Shares
from curation.scoring.run import OVERALL
from curation.scoring.shortcut import shortcuts
from curation.workspace.manifest import Tally

CONTROLS_NOTE = "The controls do no search: they guess, from file names at most."
_IDS_SHOWN = 4
_KINDS = {True: "control", False: "baseline"}


def health_tables(report: Health) -> list[Table]:
    return [
        systems_table(report),
        *hard_tables(report),
        *judged_tables(report),
        *shortcut_tables(report),
        *precision_tables(report),
        skew_table(report),
        faults_table(report),
        dates_table(report),
        *findings_tables(report),
    ]


def systems_table(report: Health) -> Table:
    rows = [
        (system.label, _KINDS[system.control], system.samples, *map(system.mrr.get, report.tasks))
        for system in sorted(report.systems, key=lambda system: -system.mrr.get(OVERALL, 0))
    ]
    note = f"Protocol {report.protocol}. {CONTROLS_NOTE}"
    for label, repos in report.not_computed.items():
        note += f" {label} is not computed for {', '.join(repos)}."
    if report.not_computed:
        note += " Put full clones of these in ARB_REPOS."
    return Table("MRR of baselines and controls", ("System", "Kind", "Samples", *report.tasks), rows, note)


def period_tables(periods: Sequence[BeforeAndAfter]) -> list[Table]:
    def cells(period: Period) -> tuple[int, float, str | None]:
        interval = period.interval
        return period.samples, period.mrr, f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else None

    rows = [
        (each.label, *cells(each.before), *cells(each.after), each.after.mrr - each.before.mrr)
        for each in periods
    ]
    headers = ("System", "Before", "MRR", "95%", "After", "MRR", "95%", "Change")
    note = "Later samples may just be harder. A fall hints at memorising only where it exceeds that of the baselines."
    return [Table("MRR before and after the date", headers, rows, note)] if rows else []


def hard_tables(report: Health) -> list[Table]:
    """One table, or none where no sample is hard."""
    rows = [
        (system.label, _KINDS[system.control], *map(system.hard_mrr.get, report.tasks))
        for system in sorted(report.systems, key=lambda system: -system.hard_mrr.get(OVERALL, 0))
        if system.hard_mrr
    ]
    return [Table("MRR on the hard samples", ("System", "Kind", *report.tasks), rows)] if rows else []


def shortcut_tables(report: Health) -> list[Table]:
    """One table, or none for a report that counts no shortcuts."""
    counts = {name: task.shortcuts for name, task in report.tasks.items() if task.shortcuts}
    if not counts:
        return []
    names = list(counts[OVERALL].answered)
    rows = []
    for task, count in counts.items():
        answered = [count.answered.get(name, 0) for name in names]
        rows.append((task, report.tasks[task].samples, *answered, count.hard, count.unchecked))
    meanings = "; ".join(f"{name}: {shortcut.meaning}" for name, shortcut in shortcuts().items())
    note = f"Samples with a gold file that is: {meanings}. Hard samples have none of these."
    note += (
        " Wrong gold looks hard too, and Unchecked counts the hard ones that are neither proven nor audited."
    )
    if counts[OVERALL].untagged:
        note += (
            f" {counts[OVERALL].untagged} samples are not tagged, since their history is not on this machine."
        )
    return [Table("Shortcuts", ("Task", "Samples", *names, "Hard", "Unchecked"), rows, note)]


def judged_tables(report: Health) -> list[Table]:
    """One table, or none where only controls were scored."""
    mrr = {system.label: system.mrr.get(OVERALL, 0) for system in report.systems}
    rows = [
        (
            each.label,
            f"{each.share:.0%}",
            mrr[each.label],
            each.mrr_at_best,
            ", ".join(each.would_overtake) or None,
        )
        for each in sorted(report.judged, key=lambda each: -mrr[each.label])
    ]
    survives = not any(each.would_overtake for each in report.judged)
    note = "A file that nobody has judged counts as wrong. At best is the MRR if all such files in the system's top five "
    note += f"were right. The order of the systems would {'' if survives else 'not '}survive that."
    note += "" if survives else " `arb audit pool` gathers those files for an audit."
    headers = ("System", "Top five judged", "MRR", "At best", "Would overtake")
    return [Table("Unjudged files", headers, rows, note)] if rows else []


def precision_tables(report: Health) -> list[Table]:
    return [precision_table(report.precision)] if report.precision else []


def precision_table(precision: Mapping[str, Mapping[str, Tally]]) -> Table:
    rows = [
        (check, name, tally.checked, tally.right, f"{tally.right / tally.checked:.0%}")
        for check, tallies in precision.items()
        for name, tally in tallies.items()
    ]
    note = "Right counts the samples whose gold stood as it was proposed. Hard ones are those that no shortcut answers."
    return Table("Precision", ("Checked by", "Samples", "Checked", "Right", "Precision"), rows, note)


def skew_table(report: Health) -> Table:
    headers = ("Task", "Samples", "Proven", "Top repository", "Top language", "Top gold file", "Detectable")
    rows = []
    for name, task in report.tasks.items():
        commonest = [_commonest(shares) for shares in (task.repo, task.language, task.gold_file)]
        rows.append((name, task.samples, task.proven, *commonest, task.detectable_difference))
    note = "Detectable: the least difference in MRR that a paired test finds 80% of the time."
    return Table("Skew and size", headers, rows, note)


def faults_table(report: Health) -> Table:
    faults: dict[str, Collection[str]] = {f"leak: {reason}": ids for reason, ids in report.leaks.items()}
    if not report.leaks:
        faults["leak: any"] = []
    faults["near-duplicate"] = report.duplicates
    faults["gold absent from the corpus"] = report.gold_absent
    faults["gold cut off in the corpus"] = report.gold_cut
    faults["gold that is given or of another role"] = report.gold_ineligible
    for name, ids in report.overlap.items():
        faults[f"also in {name}"] = ids
    rows = [(fault, len(ids), some(ids, 2)) for fault, ids in faults.items()]
    return Table("Faults", ("Fault", "Samples", "Such as"), rows)


def findings_tables(report: Health) -> list[Table]:
    """One table, or none where there is nothing to do."""
    rows: list[tuple[int | str, str]] = []
    for finding in report.findings:
        rows += [
            (len(finding.samples), finding.what),
            ("", finding.remedy),
            ("", some(finding.samples, _IDS_SHOWN)),
        ]
    is_cut = any(len(finding.samples) > _IDS_SHOWN for finding in report.findings)
    note = "`arb health --json` and health.json list all the samples of each finding." if is_cut else ""
    return [Table("What to do", ("Samples", "Finding, remedy and ids"), rows, note)] if rows else []


def dates_table(report: Health) -> Table:
    dates = report.dates
    rows = sorted(dates.by_year.items())
    if dates.undated:
        rows.append(("undated", dates.undated))
    note = f"From {dates.earliest} to {dates.latest}." if dates.earliest else ""
    return Table("Dates", ("Year", "Samples"), rows, note)


def _commonest(shares: Shares) -> str:
    if not shares.top:
        return "–"
    name, share = shares.top[0]
    return f"{name} {share:.0%} (of {shares.distinct})"
