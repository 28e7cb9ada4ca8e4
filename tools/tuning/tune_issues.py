"""Fit hybrid's weights for issue2code, and write them into the package.

Usage: python -m tools.tuning.tune_issues FILE...
"""

import sys

from curation.retrieval.issue_signals import issue_signals
from curation.samples.tasks.issue2code import TASK
from tools.tuning.fitting import cases_of, fit, opened, write_weights

PRIOR = 0.01


def main(files):
    cases = cases_of(opened(files), issue_signals)
    weights = fit(cases, prior=PRIOR, towards=0.5, floors={}, every_gold=True)
    write_weights("hybrid_weights.json", {TASK.name: weights}, {TASK.name: cases})


if __name__ == "__main__":
    main(sys.argv[1:])
