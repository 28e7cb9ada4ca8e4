"""Replays recorded proofs through `grow`'s scheduler, whole and without each rule, and through the released one."""

import argparse
import json
import math
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from curation.campaigns.grow import scheduler
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.proving.outcomes import ProofCost
from curation.proving.prover import Attempt
from curation.samples.sample import Sample
from tools.figures import released
from tools.figures.replay import HELD_OUT, JOBS, TUNING, mean_figures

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


def released_figures(repos):
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "tools.figures.released_scheduler", *repos]
        return json.loads(subprocess.check_output(command, env=released.environment(Path(folder))))


def print_row(name, figures):
    shares = " | ".join(f"{figures[key]:.0%}" for key in ("top_repo_share", "probed", "longest_probe"))
    print(f"| {name} | {figures['proofs']:.0f} | {figures['hard']:.0f} | {shares} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tuning", action="store_true", help="Replay the repositories that rules are chosen on."
    )
    repos = TUNING if parser.parse_args().tuning else HELD_OUT
    print(
        "| Scheduler | Proofs an hour | Hard ones | From one repository | Repositories probed | Longest probe |"
    )
    print("|---|" + "---:|" * 5)
    print_row(f"that of {released.COMMIT}", released_figures(repos))
    for name, replaced in {
        "today's": None,
        **{f"without {rule}": each for rule, each in WITHOUT.items()},
    }.items():
        with patch.object(scheduler, *replaced) if replaced else nullcontext():
            print_row(name, mean_figures(Plain, repos))


if __name__ == "__main__":
    main()
