"""What the tuning scripts share: reading features off samples, fitting weights, and writing them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import optimize, special

from curation.core.resources import resource
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Ranking
from curation.retrieval.retrievers.hybrid import Hybrid
from curation.samples.sample import Sample
from curation.scoring.rules import FAIR
from curation.scoring.system import System


@dataclass(frozen=True)
class Case:
    """One sample's eligible files."""

    sample: Sample
    names: list[str]
    # A row for each file, and a column for each name.
    values: np.ndarray
    is_gold: np.ndarray


def opened(file):
    """The samples under `fair`, on the corpus profile that the original's releases have."""
    benchmark = open_samples([file], Path(), RepoFinder.configured())
    return replace(benchmark, protocol=FAIR, corpus=GitCorpus(benchmark.finder, profile_named("published")))


def cases_of(benchmark, features):
    """A case for each sample that has eligible gold. `features` takes a request and the paths to describe."""
    by_question = {(sample.ref, sample.query.text): sample for sample in benchmark.samples}
    cases = []

    class Recorder(Hybrid):
        def rank(self, request):
            sample = by_question[request.snapshot.ref, request.query.text]
            is_gold = np.array([path in sample.gold_files for path in request.candidates])
            if is_gold.any():
                values = features(request, request.candidates)
                cases.append(Case(sample, list(values), np.array(list(values.values())).T, is_gold))
            return Ranking([])

    benchmark.run([System(Recorder())])
    return cases


def fit(cases, *, prior, towards, floors=None, every_gold=False):
    """The weights under which a softmax over each sample's files gives its gold the most.

    `prior` pulls each weight to `towards`, so that a feature which the samples seldom show keeps a sane one.
    With `floors`, no weight is negative or under its floor. With `every_gold`, finding one gold file is not enough.
    """
    names = cases[0].names

    def loss(weights):
        total = prior * ((weights - towards) ** 2).sum()
        gradient = 2 * prior * (weights - towards)
        for case in cases:
            scores = case.values @ weights
            gold_scores = scores[case.is_gold]
            if every_gold:
                gold_score = gold_scores.mean()
                gold_values = case.values[case.is_gold].mean(axis=0)
            else:
                gold_score = special.logsumexp(gold_scores)
                gold_values = special.softmax(gold_scores) @ case.values[case.is_gold]
            total += (special.logsumexp(scores) - gold_score) / len(cases)
            gradient += (special.softmax(scores) @ case.values - gold_values) / len(cases)
        return total, gradient

    bounds = None if floors is None else [(floors.get(name, 0), None) for name in names]
    best = optimize.minimize(loss, np.ones(len(names)), jac=True, bounds=bounds)
    return {name: round(weight, 2) for name, weight in zip(names, best.x.tolist(), strict=True)}


def write_weights(file_name, weights, cases, **more):
    """Writes a file of the package. `weights` and `cases` are by the name of a set of weights."""
    samples = {name: len(cases[name]) for name in weights}
    stored = {"schema_version": 1, "samples": samples, "weights": weights, **more}
    resource("retrieval", file_name).write_text(json.dumps(stored, indent=2) + "\n")
