"""Replays recorded proofs through `grow`'s scheduler, whole and without each rule."""

import math
from contextlib import nullcontext
from unittest.mock import patch

from curation.campaigns.grow import scheduler
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.proving.outcomes import ProofCost
from curation.proving.prover import Attempt
from curation.samples.sample import Sample
from tools.figures.replay import HELD_OUT, JOBS, TUNING, mean_figures
from tools.tables import table

# Each replaces one function of the scheduler with one that has no preference.
WITHOUT = {
    "favouring the best yield": ("worth_per_second", lambda backlog: -len(backlog.attempts)),
    "spreading the workers": ("_crowding", lambda _: 1),
    "favouring hard candidates": ("_shortcut_count", lambda *_: 0),
    "time limits": ("seconds_for_next_try", lambda *_: math.inf),
}


class Plain:
    def __init__(self, pools, budget):
        self.probe_seconds = scheduler.probe_seconds(budget, len(pools), JOBS)
        self.running = {}
        self.backlogs = [
            scheduler.Backlog(
                waiting=[Sample(each.row) for each in pool],
                likely_shortcuts={each.row["id"]: each.shortcuts for each in pool},
            )
            for pool in pools.values()
        ]

    def start(self):
        open_backlogs = [each for each in self.backlogs if each.waiting and not each.is_given_up]
        backlog = scheduler.next_backlog(open_backlogs, for_variety=[])
        if backlog is None:
            return None
        candidate = scheduler.next_candidate(backlog, backlog.waiting)
        backlog.start(candidate)
        self.running[candidate.id] = backlog, candidate
        return candidate.id, scheduler.seconds_for_next_try(backlog, self.probe_seconds), math.inf

    def finish(self, sample_id, outcome, seconds):
        backlog, candidate = self.running.pop(sample_id)
        result = candidate if outcome == "proven" else Drop(Reason(outcome), "", candidate)
        backlog.finish(Attempt(candidate, result, ProofCost(total=seconds)))


def figures_of(repos):
    rows = []
    for name, replaced in {
        "whole": None,
        **{f"without {rule}": each for rule, each in WITHOUT.items()},
    }.items():
        with patch.object(scheduler, *replaced) if replaced else nullcontext():
            figures = mean_figures(Plain, repos)
        shares = (f"{figures[key]:.0%}" for key in ("top_repo_share", "longest_probe"))
        rows.append([name, f"{figures['proofs']:.0f}", f"{figures['hard']:.0f}", *shares])
    return table(
        [
            "Scheduler",
            "Proofs an hour",
            "Hard ones",
            "From one repository",
            "Longest first try, of the budget",
        ],
        rows,
    )


def measure(_):
    return {"scheduler": figures_of(HELD_OUT)}


if __name__ == "__main__":
    # Rules are chosen on these, and never on the others.
    print(figures_of(TUNING))
