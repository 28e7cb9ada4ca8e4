"""The health report as plain tables, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Collection

from curation.core.errors import some
from curation.core.table import Table
from curation.scoring.health_report import Health, Shares
from curation.scoring.run import OVERALL


def health_tables(report: Health) -> list[Table]:
    return [systems_table(report), skew_table(report), faults_table(report), dates_table(report)]


def systems_table(report: Health) -> Table:
    rows = []
    for system in sorted(report.systems, key=lambda system: -system.mrr.get(OVERALL, 0)):
        kind = "control" if system.control else "baseline"
        mrrs = [system.mrr.get(task) for task in report.tasks]
        rows.append((system.label, kind, system.samples, *mrrs))
    note = "random, churn and size never read the query; twin only matches file names."
    without_history = ", ".join(report.not_computed.get("churn", ()))
    if without_history:
        note += f" churn is not computed for {without_history}: put full clones of these in ARB_REPOS."
    return Table("MRR of baselines and controls", ("System", "Kind", "Samples", *report.tasks), rows, note)


def skew_table(report: Health) -> Table:
    headers = ("Task", "Samples", "Top repository", "Top language", "Top gold file", "Detectable")
    rows = []
    for name, task in report.tasks.items():
        commonest = [_commonest(shares) for shares in (task.repo, task.language, task.gold_file)]
        rows.append((name, task.samples, *commonest, task.detectable_difference))
    note = "Detectable: the least difference in MRR that a paired test finds 80% of the time."
    return Table("Skew and size", headers, rows, note)


def faults_table(report: Health) -> Table:
    faults: dict[str, Collection[str]] = {f"leak: {reason}": ids for reason, ids in report.leaks.items()}
    if not report.leaks:
        faults["leak: any"] = []
    faults["near-duplicate"] = report.duplicates
    faults["gold absent from the corpus"] = report.gold_absent
    faults["gold cut off in the corpus"] = report.gold_cut
    for name, ids in report.overlap.items():
        faults[f"also in {name}"] = ids
    rows = [(fault, len(ids), some(ids, 2)) for fault, ids in faults.items()]
    return Table("Faults", ("Fault", "Samples", "Such as"), rows)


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
