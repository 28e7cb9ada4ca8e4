"""Fit hybrid's weights on `examples`, with history and without, and write them into the package."""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from curation.retrieval.retrievers.hybrid import NO_HISTORY
from curation.retrieval.signals import signals
from tools.tuning.examples import FOLDER, MINED, REVIEWED, examples
from tools.tuning.fitting import cases_of, fit, opened, write_weights

# Chosen by leaving out one repository at a time.
PRIOR = 0.005
# The gates drop most samples that name their gold, so few can show what a named file is worth.
FLOORS = {"frame": 1.5, "mentioned": 1.5}
FROM_HISTORY = ("co_change", "churn")


def without_history(case):
    kept = [number for number, name in enumerate(case.names) if name not in FROM_HISTORY]
    return replace(case, names=[case.names[number] for number in kept], values=case.values[:, kept])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    cases_by_set = defaultdict(list)
    for case in cases_of(opened([examples(parser.parse_args().folder.absolute())]), signals):
        task = case.sample.task.name
        name = task if task in ("code2test", "trace2code") else "other"
        cases_by_set[name].append(case)
        cases_by_set[name + NO_HISTORY].append(without_history(case))
    weights = {
        name: fit(cases, prior=PRIOR, towards=1, floors=FLOORS) for name, cases in cases_by_set.items()
    }
    write_weights("hybrid_weights.json", weights, cases_by_set, repositories=[*MINED, *REVIEWED])


if __name__ == "__main__":
    main()
