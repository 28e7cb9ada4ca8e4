"""Fit the query-blind control, on all samples and on the hard ones, and write its weights into the package.

Usage: python -m tools.tuning.tune_control FILE...
"""

import sys

from curation.retrieval.retrievers.fitted import blind_features
from curation.scoring.tagging import HARD, hard_ids
from tools.tuning.fitting import cases_of, fit, opened, write_weights

PRIOR = 0.002


def main(files):
    benchmark = opened(files)
    hard = hard_ids(benchmark.shortcuts())
    every_case = cases_of(benchmark, blind_features)
    cases = {"all": every_case, HARD: [case for case in every_case if case.sample.id in hard]}
    weights = {name: fit(some_cases, prior=PRIOR, towards=0) for name, some_cases in cases.items()}
    write_weights("fitted_weights.json", weights, cases)


if __name__ == "__main__":
    main(sys.argv[1:])
