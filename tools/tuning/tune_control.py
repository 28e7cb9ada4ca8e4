"""Fit the query-blind control, on all samples and on the hard ones, and write its weights into the package.

Usage: python -m tools.tuning.tune_control FILE...
"""

import sys
from pathlib import Path

from curation.repos.finder import RepoFinder
from curation.retrieval.retrievers.fitted import blind_features
from curation.samples.reading import load_samples
from curation.scoring.tagging import HARD, Tagger, hard_ids
from tools.tuning.fitting import cases_of, fit, git_corpus, write_weights

PRIOR = 0.002


def main(files):
    samples = load_samples([Path(path) for path in files])
    tagger = Tagger(corpus=git_corpus(), finder=RepoFinder.configured(), roles={})
    hard = hard_ids(tagger.all_tags(samples))
    every_case = cases_of(samples, blind_features)
    cases = {"all": every_case, HARD: [case for case in every_case if case.sample.id in hard]}
    weights = {name: fit(some_cases, prior=PRIOR, towards=0) for name, some_cases in cases.items()}
    write_weights("fitted_weights.json", weights, cases)


if __name__ == "__main__":
    main(sys.argv[1:])
