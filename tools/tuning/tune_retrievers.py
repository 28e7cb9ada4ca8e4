"""Fits the weights of `hybrid` and of the query-blind control, and writes them into the package.

It first mines and proves its samples, which takes about an hour, and resumes.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from curation.retrieval.issue_signals import issue_signals
from curation.retrieval.retrievers.fitted import blind_features
from curation.retrieval.retrievers.hybrid import NO_HISTORY
from curation.retrieval.signals import signals
from curation.scoring.tagging import HARD, hard_ids
from tools.tuning import examples
from tools.tuning.fitting import cases_of, fit, opened, write_weights

# The gates drop most samples that name their gold, so few can show what a named file is worth.
FLOORS = {"frame": 1.5, "mentioned": 1.5}
FROM_HISTORY = ("co_change", "churn")


def without_history(case):
    kept = [number for number, name in enumerate(case.names) if name not in FROM_HISTORY]
    return replace(case, names=[case.names[number] for number in kept], values=case.values[:, kept])


def fit_hybrid(changes, issues):
    cases_by_set = defaultdict(list)
    for case in cases_of(changes, signals):
        task = case.sample.task.name
        name = task if task in ("code2test", "trace2code") else "other"
        cases_by_set[name].append(case)
        cases_by_set[name + NO_HISTORY].append(without_history(case))
    # This prior was chosen by leaving out one repository at a time.
    weights = {
        name: fit(cases, prior=0.005, towards=1, floors=FLOORS) for name, cases in cases_by_set.items()
    }
    cases = cases_by_set["issue2code"] = cases_of(issues, issue_signals)
    weights["issue2code"] = fit(cases, prior=0.01, towards=0.5, floors={}, every_gold=True)
    repositories = [*examples.MINED, *examples.REVIEWED]
    write_weights("hybrid_weights.json", weights, cases_by_set, repositories=repositories)


def fit_control(changes):
    hard = hard_ids(changes.shortcuts())
    every_case = cases_of(changes, blind_features)
    cases = {"all": every_case, HARD: [case for case in every_case if case.sample.id in hard]}
    weights = {name: fit(some_cases, prior=0.002, towards=0) for name, some_cases in cases.items()}
    write_weights("fitted_weights.json", weights, cases)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/tuning"))
    folder = parser.parse_args().folder.absolute()
    changes = opened(examples.changes(folder))
    fit_hybrid(changes, opened(examples.issues(folder)))
    fit_control(changes)


if __name__ == "__main__":
    main()
