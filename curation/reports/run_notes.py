"""What to say below the table of one run: its cost, its failures, and the paths that it got wrong."""

from collections import Counter
from collections.abc import Iterator

from curation.core.errors import some
from curation.reports.units import cost_sentence
from curation.scoring.run import FAILED, Run

_PATHS_SHOWN = 8


def run_notes(run: Run) -> Iterator[str]:
    if sentence := cost_sentence(run.cost):
        yield sentence
    causes = Counter(row["failure"] for row in run.with_status(FAILED) if "failure" in row)
    if causes:
        counted = [f"{cause} ({count})" for cause, count in causes.most_common()]
        yield f"Failed on {causes.total()} of {len(run.details)} samples, which score zero: {some(counted)}"
    yield from _wrong_paths(run)


def _wrong_paths(run: Run) -> Iterator[str]:
    absent: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for row in run.details:
        for path in row.get("paths_not_in_snapshot", ()):
            if "paths_left_out" not in row:
                unknown[path] += 1
            elif path in row["paths_left_out"]:
                left_out[path] += 1
            else:
                absent[path] += 1
    kinds = {
        "Paths that do not exist at the base commit": absent,
        "Paths that exist, but that the corpus leaves out": left_out,
        "Paths not in the corpus (with the repository at hand, arb could tell whether they exist)": unknown,
    }
    for kind, paths in kinds.items():
        if paths:
            yield f"{kind}: {some((path for path, _ in paths.most_common()), _PATHS_SHOWN)}"
