"""What running says of published code2test gold. It takes about ten minutes, and resumes.

`published_tests.jsonl` has the ids, commits and gold of those rows of Agent Retrieval Bench V1.1 that name their fix.
"""

import argparse
import os
from pathlib import Path

from curation.samples.sample import Sample, SnapshotRef
from tools.speed.proofs import reproduce, rows_of


def as_sample(pin):
    """No proof reads the query, so it is left blank."""
    query = {"pr_title": pin["sample_id"], "pr_body": "", "changed_file": ""}
    gold = {"related_tests": pin["gold_files"], "fix_commit": pin["fix_commit"]}
    ref = SnapshotRef(pin["repo"], pin["base_commit"])
    return Sample.create("code2test", ref, 0, query=query, gold=gold, metadata={}).row | {
        "id": pin["sample_id"]
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/published-tests"))
    rows = list(map(as_sample, rows_of(Path(__file__).with_suffix(".jsonl"))))
    reproduce(rows, parser.parse_args().folder.absolute(), "proven", dict(os.environ))


if __name__ == "__main__":
    main()
