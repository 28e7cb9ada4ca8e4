"""The recipe's `[gates]`: any figure of the health report can stop a release."""

from collections.abc import Callable, Iterable, Iterator

from curation.core.jsonl import Json
from curation.scoring.health import QUERY_BLIND

# (what was measured, its value); None where it could not be computed.
Figures = Iterable[tuple[str, float | None]]


def _mrr(labels: tuple[str, ...]) -> Callable[[Json], Figures]:
    def figures(report: Json) -> Figures:
        for system in (
            system for system in report["systems"] if system["control"] and system["label"] in labels
        ):
            if lacking := report["not_computed"].get(system["label"]):
                yield f"{system['label']}, for want of the history of {', '.join(lacking)},", None
            yield from (
                (f"the MRR of {system['label']} on {task}", mrr) for task, mrr in system["MRR"].items()
            )

    return figures


def _share(kind: str) -> Callable[[Json], Figures]:
    return lambda report: (
        (f"the share of {name} in {task}", share)
        for task, its in report["tasks"].items()
        for name, share in its[kind]["top"]
    )


def _count(section: str, what: str) -> Callable[[Json], Figures]:
    return lambda report: [(f"the number of samples {what}", len(report[section]))]


_CEILINGS: dict[str, Callable[[Json], Figures]] = {
    "max_control_mrr": _mrr(QUERY_BLIND),
    "max_twin_mrr": _mrr(("twin",)),
    "max_repo_share": _share("repo"),
    "max_language_share": _share("language"),
    "max_gold_file_share": _share("gold_file"),
    "max_leaks": lambda report: [
        ("the number of samples that leak", len(set().union(*report["leaks"].values())))
    ],
    "max_duplicates": _count("duplicates", "that repeat another"),
    "max_gold_absent": _count("gold_absent", "with gold that the corpus lacks"),
    "max_gold_cut": _count("gold_cut", "with gold that the corpus cuts off"),
    "max_overlap": lambda report: (
        (f"the overlap with {name}", len(its)) for name, its in report["overlap"].items()
    ),
    "max_detectable_difference": lambda report: [
        ("the detectable difference", report["tasks"]["overall"]["detectable_difference"])
    ],
}


def failed_gates(report: Json, gates: Json) -> Iterator[str]:
    for gate in sorted(gates.keys() & _CEILINGS.keys()):
        for what, value in _CEILINGS[gate](report):
            if value is None:
                yield f"{gate}: {what} is not computed"
            elif value > gates[gate]:
                yield f"{gate}: {what} is {value:.3g}, over {gates[gate]:g}"
    dates, earliest = report["dates"], gates.get("earliest_date")
    if earliest and (dates["undated"] or dates["earliest"] < earliest):
        yield f"earliest_date: the earliest sample is from {dates['earliest']}, and {dates['undated']} have no date"
