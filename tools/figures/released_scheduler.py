"""Replays the record through the scheduler of commit a4caf0a, whose `curation` must come first on the path."""

import json
import math
import sys
from pathlib import Path

from curation.campaigns.grow.choice import Choice, best_choice
from curation.campaigns.grow.wants import Wants

from curation.campaigns.grow import lanes
from curation.checks.reasons import Reason
from curation.mining.miner import miner_for
from curation.samples.sample import Sample
from curation.workspace.recipe import GrowRepo, Recipe
from tools.figures.replay import mean_figures


class Released:
    def __init__(self, pools, budget):
        self.wants = Wants(Recipe(Path()), [], [], [], 0)
        self.running = {}
        self.lanes = []
        for repo, pool in pools.items():
            mined = lanes.Mined(
                source="git", likely_shortcuts={each.row["id"]: each.shortcuts for each in pool}
            )
            self.lanes.append(lanes.Lane(GrowRepo(repo=repo), miner_for("trace2code"), mined=mined))
            self.lanes[-1].line_up([Sample(each.row) for each in pool])

    def start(self):
        offers = [Choice(lane, lane.next_candidate(())) for lane in self.lanes if not lane.is_given_up]
        choices = [offer for offer in offers if offer.candidate]
        probes = [each for each in choices if not each.lane.is_probed and not each.lane.running]
        choice = probes[0] if probes else best_choice(choices, self.wants)
        if choice is None:
            return None
        choice.lane.waiting.remove(choice.candidate)
        choice.lane.running += 1
        self.running[choice.candidate.id] = choice
        return choice.candidate.id, math.inf, choice.lane.patience_seconds

    def finish(self, sample_id, outcome, seconds):
        lane, candidate = self.running.pop(sample_id)
        lane.running -= 1
        if outcome == "proven":
            lane.note(candidate, lanes.Attempt(sample=candidate.row, seconds=seconds))
            self.wants.usable["trace2code"].append(candidate)
        else:
            lane.note(candidate, lanes.Attempt(reason=Reason(outcome), seconds=seconds))


if __name__ == "__main__":
    print(json.dumps(mean_figures(Released, sys.argv[1:])))
