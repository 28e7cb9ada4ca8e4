"""Fit hybrid's weights on changes before 2023, and write them into the package.

Usage: python -m tests.tuning.tune_hybrid FILE...
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, special

from curation.core.resources import resource
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Ranking
from curation.retrieval.retrievers.hybrid import Hybrid, contenders
from curation.retrieval.signals import signals
from curation.samples.reading import load_samples
from curation.scoring.evaluate import System, evaluate

CUTOFF_YEAR = 2023
PER_FILE = 70
# Pulls each weight towards 1, so that a signal which the samples seldom show keeps a sane weight.
PRIOR = 0.002
# The gates drop every sample that names its gold, so no sample can show what a named file is worth.
FLOORS = {"frame": 1.5, "mentioned": 1.5}


def main(files):
    samples = []
    for path in files:
        loaded = load_samples([Path(path)])
        early = [sample for sample in loaded if sample.metadata["merged_at"] < str(CUTOFF_YEAR)]
        samples += sorted(early, key=lambda sample: sample.metadata["merged_at"])[-PER_FILE:]
    gold = {sample.query.text: sample.gold_files for sample in samples}
    cases_by_task = defaultdict(list)
    names = []

    class Recorder(Hybrid):
        def rank(self, request):
            paths = contenders(request)[0]
            is_gold = np.array([path in gold[request.query.text] for path in paths])
            if is_gold.any():
                values = signals(request, paths)
                names[:] = values
                task = request.query.task.name
                if task not in ("code2test", "trace2code"):
                    task = "other"
                cases_by_task[task].append((np.array(list(values.values())).T, is_gold))
            return Ranking([])

    evaluate([System(Recorder())], samples, GitCorpus(RepoFinder.configured(), profile_named()))
    fitted = {}
    for task, cases in sorted(cases_by_task.items()):
        fitted[task] = dict(zip(names, fit(cases, names), strict=True))
    about = {
        "schema_version": 1,
        "samples": {task: len(cases_by_task[task]) for task in fitted},
        "weights": fitted,
    }
    resource("retrieval", "hybrid_weights.json").write_text(json.dumps(about, indent=2) + "\n")


def fit(cases, names):
    """The non-negative weights under which a softmax over each sample's files gives its gold the most."""

    def loss(weights):
        total = PRIOR * ((weights - 1) ** 2).sum()
        gradient = 2 * PRIOR * (weights - 1)
        for values, is_gold in cases:
            scores = values @ weights
            total += (special.logsumexp(scores) - special.logsumexp(scores[is_gold])) / len(cases)
            gradient += (
                special.softmax(scores) @ values - special.softmax(scores[is_gold]) @ values[is_gold]
            ) / len(cases)
        return total, gradient

    bounds = [(FLOORS.get(name, 0), None) for name in names]
    best = optimize.minimize(loss, np.ones(len(names)), jac=True, bounds=bounds)
    return [round(weight, 2) for weight in best.x.tolist()]


if __name__ == "__main__":
    main(sys.argv[1:])
