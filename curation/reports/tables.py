"""Reports as plain tables, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Iterator

from curation.core.errors import some
from curation.core.jsonl import Json
from curation.core.table import Table
from curation.reports import markdown


def table_to_markdown(table: Table, level: int = 2) -> str:
    note = f"\n{markdown.plain(table.note)}\n" if table.note else ""
    return f"{'#' * level} {markdown.plain(table.title)}\n\n{markdown.table(table.headers, table.rows)}{note}"


def health_tables(report: Json) -> Iterator[Table]:
    tasks = report["tasks"]
    systems = sorted(report["systems"], key=lambda system: -system["MRR"].get("overall", 0))
    lacking = ", ".join(report["not_computed"].get("churn", ()))
    yield Table(
        "MRR of baselines and controls",
        ("System", "Kind", "Samples", *tasks),
        [
            (s["label"], "control" if s["control"] else "baseline", s["samples"], *map(s["MRR"].get, tasks))
            for s in systems
        ],
        "random, churn and size never read the query; twin only matches file names."
        + (
            f" churn is not computed for {lacking}: put full clones of these in ARB_REPOS." if lacking else ""
        ),
    )
    yield Table(
        "Skew and size",
        ("Task", "Samples", "Top repository", "Top language", "Top gold file", "Detectable"),
        [
            (
                task,
                its["samples"],
                *(_top(its[kind]) for kind in ("repo", "language", "gold_file")),
                its["detectable_difference"],
            )
            for task, its in tasks.items()
        ],
        "Detectable: the least difference in MRR that a paired test finds 80% of the time.",
    )
    faults = {
        **{f"leak: {reason}": ids for reason, ids in (report["leaks"] or {"any": []}).items()},
        "near-duplicate": report["duplicates"],
        "gold absent from the corpus": report["gold_absent"],
        "gold cut off in the corpus": report["gold_cut"],
        **{f"also in {name}": ids for name, ids in report["overlap"].items()},
    }
    yield Table(
        "Faults",
        ("Fault", "Samples", "Such as"),
        [(name, len(ids), some(ids, 2)) for name, ids in faults.items()],
    )
    dates = report["dates"]
    years = [*sorted(dates["by_year"].items()), *[("undated", dates["undated"])] * bool(dates["undated"])]
    yield Table(
        "Dates",
        ("Year", "Samples"),
        years,
        f"From {dates['earliest']} to {dates['latest']}." * bool(dates["earliest"]),
    )


def _top(shares: Json) -> str:
    return next((f"{name} {share:.0%} (of {shares['distinct']})" for name, share in shares["top"]), "–")
