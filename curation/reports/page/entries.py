"""The systems on the page, each with its name and its colour."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

from curation.reports.leaderboard import OUTSIDE_MODES
from curation.scoring.records import SampleResult
from curation.scoring.run import Run

# Bright for systems, and muted for controls. All can be seen on white and on black.
_SYSTEM_COLOURS = "#1f6fd6 #e2571e #12a05c #c23bb0 #c99700 #14a9c4 #7d54e0 #d62b4f #6f9a12 #a3622a".split()
_CONTROL_COLOURS = "#707070 #a8a8a8 #66809c #9c8566 #7f9c80 #a07c93".split()
_GOLDEN_ANGLE = 0.381966
_MEANINGS = {
    "hybrid": "arb's own search, which weighs words, symbols, imports and what changed together",
    "bm25": "classic keyword ranking",
    "lexical": "simple word overlap",
    "aider-style-repomap": "keywords plus a graph of which file uses which",
    "random": "files in random order",
    "churn": "the files that change most often",
    "size": "the longest files",
    "twin": "files named like one that the question mentions",
    "patch": "the files of the patch under review",
    "fitted": "the best guess from size and history, without reading the question",
    "fitted-on-hard": "the same guess, tuned to hard samples",
}


@dataclass(frozen=True, eq=False)
class Entry:
    """One system."""

    label: str
    colour: str
    run: Run
    # By sample id.
    rows: dict[str, SampleResult]

    @property
    def is_control(self) -> bool:
        return self.run.is_control

    @property
    def name(self) -> str:
        return f"{self.label} (control)" if self.is_control else self.label

    @property
    def meaning(self) -> str:
        if self.run.about.get("mode") in OUTSIDE_MODES:
            return self.run.about.get("description") or "an outside tool"
        return _MEANINGS.get(self.run.label, "one of arb's baselines")


def entries_of(runs: Sequence[Run]) -> list[Entry]:
    """Puts systems before controls, and each kind by MRR."""
    scored = [run for run in runs if run.details]
    scored.sort(key=lambda run: (run.is_control, -run.metrics["overall"].get("MRR", 0)))
    unused = {False: list(_SYSTEM_COLOURS), True: list(_CONTROL_COLOURS)}
    entries: list[Entry] = []
    for number, run in enumerate(scored):
        palette = unused[run.is_control]
        colour = palette.pop(0) if palette else _further_colour(number)
        rows = {row["sample_id"]: row for row in run.details}
        entries.append(Entry(_label(run, [entry.label for entry in entries]), colour, run, rows))
    return entries


def _label(run: Run, taken: Sequence[str]) -> str:
    label = run.label
    candidate_filter = run.about.get("candidate_filter", "all_files")
    if candidate_filter != "all_files":
        label += f" ({candidate_filter})"
    return f"{label} #{len(taken) + 1}" if label in taken else label


def _further_colour(number: int) -> str:
    channels = colorsys.hls_to_rgb(number * _GOLDEN_ANGLE % 1, 0.6, 0.55)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
