"""Fit hybrid's weights on changes before 2023, and write them into the package.

Usage: python -m tools.tuning.tune_hybrid FILE...
"""

import sys
from collections import defaultdict
from pathlib import Path

from curation.retrieval.signals import signals
from curation.samples.reading import load_samples
from tools.tuning.fitting import cases_of, fit, opened, write_weights

CUTOFF_YEAR = 2023
PER_FILE = 70
PRIOR = 0.002
# The gates drop every sample that names its gold, so no sample can show what a named file is worth.
FLOORS = {"frame": 1.5, "mentioned": 1.5}


def main(files):
    samples = []
    for path in files:
        loaded = load_samples([Path(path)])
        early = [sample for sample in loaded if sample.metadata["merged_at"] < str(CUTOFF_YEAR)]
        samples += sorted(early, key=lambda sample: sample.metadata["merged_at"])[-PER_FILE:]
    cases_by_task = defaultdict(list)
    for case in cases_of(opened(files).with_samples(samples), signals):
        task = case.sample.task.name
        cases_by_task[task if task in ("code2test", "trace2code") else "other"].append(case)
    weights = {}
    for task, cases in sorted(cases_by_task.items()):
        weights[task] = fit(cases, prior=PRIOR, towards=1, floors=FLOORS)
    write_weights("hybrid_weights.json", weights, cases_by_task)


if __name__ == "__main__":
    main(sys.argv[1:])
