"""What running says of published gold, and the published rows with queries that are rebuilt from their fixes.

`published_rows.jsonl` has the ids, commits and gold of those rows of Agent Retrieval Bench V1.1 that name their fix.
It takes about half an hour, and resumes.
"""

import argparse
import os
import subprocess
from pathlib import Path

from curation.samples.sample import Sample, SnapshotRef
from tools.speed.proofs import ARB, reproduce, rows_of

PINS = Path(__file__).with_suffix(".jsonl")
FOLDER = Path("work/figures/published-rows")
GOLD_KEYS = {"code2test": "related_tests", "trace2code": "root_cause_files"}
# No proof reads a query, and that of a trace is written by its proof.
BLANK_QUERIES = {
    "code2test": {"pr_title": "A change", "pr_body": "", "changed_file": ""},
    "trace2code": {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""},
}


def pins_of(task):
    return [pin for pin in rows_of(PINS) if pin["task_type"] == task]


def as_row(pin, query=None):
    task = pin["task_type"]
    gold = {GOLD_KEYS[task]: pin["gold_files"], "fix_commit": pin["fix_commit"]}
    ref = SnapshotRef(pin["repo"], pin["base_commit"])
    sample = Sample.create(task, ref, 0, query=query or BLANK_QUERIES[task], gold=gold, metadata={})
    return sample.row | {"id": pin["sample_id"]}


def proven(task, folder):
    """A published trace may name its gold, so those that do are kept."""
    return reproduce(list(map(as_row, pins_of(task))), folder, task, dict(os.environ), "--keep-named")


def rebuilt_traces(folder):
    """Returns the rows whose tests fail here, with that failure as the query, and with the published gold."""
    tried = proven("trace2code", folder)
    return [
        as_row(pin, sample["query"])
        for pin in pins_of("trace2code")
        if (sample := tried[pin["sample_id"]].sample)
    ]


def rebuilt_changes(folder):
    """Returns the code2test rows whose change is mined, with the mined query, and with the published gold."""
    pins = pins_of("code2test")
    mined = folder / "mined.jsonl"
    if not mined.exists():
        repos = sorted({pin["repo"] for pin in pins})
        mine = ["mine", *repos, "--task", "code2test", "--since", "2020-01-01", "--out", mined]
        subprocess.run([*ARB, *mine], check=True, stdout=subprocess.DEVNULL)
    queries = {row["gold"]["fix_commit"]: row["query"] for row in rows_of(mined)}
    return [as_row(pin, queries[pin["fix_commit"]]) for pin in pins if pin["fix_commit"] in queries]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    folder = parser.parse_args().folder.absolute()
    for task in GOLD_KEYS:
        proven(task, folder)


if __name__ == "__main__":
    main()
