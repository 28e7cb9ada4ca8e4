"""Fits the weights of the comment miner to `review_labels.jsonl`, and measures them on projects that a fit has not seen.

A label is a model's, of one comment and one later revision: which files were edited because of the comment, which of those
are incidental, and whether the query leads to the rest. The model was not shown what the miner had chosen.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy import optimize, special

from curation.mining.analysis import ChangeAnalysis
from curation.mining.answers import answers_of
from curation.mining.attribution import attribute, contests
from curation.mining.chances import WEIGHTS_FILE, chance, fitted_weights, log_odds
from curation.mining.change import with_files
from curation.mining.miners.comment2context import MIN_STRENGTH
from curation.mining.review_gold import ReviewGold
from curation.samples.sample import stable_id
from curation.samples.tasks.comment2context import TASK
from tools.reviewed_projects import FITTED_ON, MINER, mining

LABELS = Path(__file__).with_name("review_labels.jsonl")
_PULL_TO_ZERO = 0.3


@dataclass
class LabelledChange:
    analysis: ChangeAnalysis
    answers: list
    # By the thread's id and the answer's commit.
    labels: dict

    def arguments(self, weights):
        return self.analysis.change.threads, self.answers, self.analysis.repo.roles, weights


def labelled_changes(name):
    labels = defaultdict(list)
    for label in map(json.loads, LABELS.read_text().splitlines()):
        labels[label["id"]].append(label)
    with mining(name) as miner:
        changes = miner.changes(MINER)
    own = {
        change.number: {
            (thread.id, label["answer"]): label
            for thread in change.threads
            for label in labels[stable_id(TASK.name, name, f"comment {thread.id}")]
        }
        for change in changes
    }
    return [
        LabelledChange(
            ChangeAnalysis(change, miner.repo), answers_of(miner.repo.git, change), own[change.number]
        )
        for change in with_files(miner.repo.git, [change for change in changes if own[change.number]])
    ]


def labelled_claims(changes, weights):
    """Yields each claim on a file that could be gold, and whether the file is needed."""
    for each in changes:
        eligible = [file for file in each.analysis.files(*TASK.gold_roles) if file.is_edit]
        at_base = {path: file.old_path for file in eligible for path in (file.old_path, file.path)}
        for contest in contests(*each.arguments(weights)):
            for claimant in contest.claimants:
                label = each.labels.get((claimant.topic.thread.id, contest.answer.commit))
                for claim in contest.claims(claimant) if label else ():
                    path = at_base.get(claim.edits[0].path)
                    if path and path not in label["incidental"]:
                        yield claim, path in label["needed"]


def labelled_samples(changes, weights):
    """Yields the features of each sample, and whether it is right, complete and findable."""
    for each in changes:
        outcomes = attribute(*each.arguments(weights))
        for thread in each.analysis.change.threads:
            outcome = outcomes[thread.id]
            if label := outcome.answer and each.labels.get((thread.id, outcome.answer.commit)):
                gold = ReviewGold(each.analysis, thread, outcome)
                paths = {file.old_path for file in gold.files}
                if 0 < len(paths) <= TASK.max_gold and paths == gold.leads.keys():
                    yield gold.features, paths == set(label["needed"]) and label["findable"]


def logistic(cases):
    names = list(cases[0][0])
    values = np.array([[1, *(features[name] for name in names)] for features, _ in cases], dtype=float)
    truth = np.array([is_true for _, is_true in cases], dtype=float)

    def loss(weights):
        odds = values @ weights
        total = np.logaddexp(0, odds).sum() - truth @ odds + _PULL_TO_ZERO * weights @ weights
        return total, values.T @ (special.expit(odds) - truth) + 2 * _PULL_TO_ZERO * weights

    best = optimize.minimize(loss, np.zeros(len(names) + 1), jac=True).x
    return {name: round(weight, 2) for name, weight in zip(["bias", *names], best.tolist(), strict=True)}


def fit(changes):
    """Today's weights decide only which threads are still open when an answer comes."""
    weights = fitted_weights()
    for model in ("alone", "together"):
        cases = [(getattr(claim, model), is_needed) for claim, is_needed in labelled_claims(changes, weights)]
        weights = msgspec.structs.replace(weights, **{model: logistic(cases)})
    return msgspec.structs.replace(weights, sample=logistic(list(labelled_samples(changes, weights))))


def measure(changes, weights):
    rated = [
        (chance(log_odds(weights.sample, each)), is_good)
        for each, is_good in labelled_samples(changes, weights)
    ]
    for low, high in ((0, 0.5), (0.5, MIN_STRENGTH), (MIN_STRENGTH, 0.85), (0.85, 1), (MIN_STRENGTH, 1)):
        if band := [(strength, is_good) for strength, is_good in rated if low <= strength < high]:
            strength, good = np.mean(band, axis=0)
            print(
                f"  strength {low} to {high}: {len(band)} samples, {strength:.0%} expected and {good:.0%} good"
            )


def main():
    largest, *others = map(labelled_changes, FITTED_ON)
    rest = [change for changes in others for change in changes]
    print(f"Fitted on {FITTED_ON[0]}, and measured on the others:")
    measure(rest, fit(largest))
    print(f"Fitted on the others, and measured on {FITTED_ON[0]}:")
    measure(largest, fit(rest))
    WEIGHTS_FILE.write_bytes(
        msgspec.json.format(msgspec.json.encode(fit([*largest, *rest])), indent=2) + b"\n"
    )


if __name__ == "__main__":
    main()
