"""Whether proven gold is right more often than mined gold, on three repositories that were set aside.

It proves a seeded draw of their candidates, which takes half an hour and resumes. `cases.jsonl` in its folder is what
the reader saw, and `proven_gold_labels.jsonl` what the reader, a model, said of each case.
"""

import argparse
import json
import os
import random
import subprocess
from pathlib import Path

from curation import Sample
from tools.figures.proven_tasks import SET_ASIDE
from tools.speed.proofs import ARB, reproduce, rows_of

LABELS = Path(__file__).with_name("proven_gold_labels.jsonl")
# Of each repository. As many again are taken untried.
TRIED = {"code2test": 12, "edit2ripple": 4}
CASES = 30


def drawn(repo, task, folder):
    mined = folder / "mined" / f"{repo.replace('/', '__')}.{task}.jsonl"
    if not mined.exists():
        mine = [
            "mine",
            repo,
            "--task",
            task,
            "--since",
            "2022-01-01",
            "--until",
            "2025-12-31",
            "--out",
            mined,
        ]
        subprocess.run([*ARB, *mine], check=True, stdout=subprocess.DEVNULL)
    rows = sorted(rows_of(mined), key=lambda row: row["id"])
    random.Random(0).shuffle(rows)
    return rows


def cases(folder):
    """Returns the proven samples, and the unproven: those that were tried in vain, and then untried ones."""
    tried, untried = [], []
    for repo in SET_ASIDE:
        rows = []
        for task, count in TRIED.items():
            candidates = drawn(repo, task, folder)
            rows += candidates[:count]
            untried += map(Sample, candidates[count : 2 * count])
        outcomes = reproduce(rows, folder, repo.replace("/", "__"), dict(os.environ)).values()
        tried += [Sample(each.sample) for each in outcomes if each.sample]
    for samples in (tried, untried):
        random.Random(0).shuffle(samples)
    unproven = [*(each for each in tried if not each.is_proven), *untried]
    return [each for each in tried if each.is_proven][:CASES], unproven[:CASES]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/proven-gold"))
    folder = parser.parse_args().folder.absolute()
    proven, unproven = cases(folder)
    both = sorted([*proven, *unproven], key=lambda each: each.id)
    (folder / "samples.jsonl").write_text("".join(f"{each.line}\n" for each in both))
    shown = [
        {"id": each.id, "repo": each.repo, "task": each.task.name, "commits": each.commits}
        | {"query": each.query.fields, "gold": sorted(each.gold_files)}
        for each in both
    ]
    (folder / "cases.jsonl").write_text("".join(json.dumps(each) + "\n" for each in shown))
    labels = {(label["id"], *label["gold"]): label for label in rows_of(LABELS)}
    for name, samples in (("proven", proven), ("unproven", unproven)):
        read = list(filter(None, (labels.get((each.id, *sorted(each.gold_files))) for each in samples)))
        right = [label for label in read if label["right"]]
        complete = sum(label["complete"] for label in right)
        print(f"| {name} | {len(read)} of {len(samples)} | {len(right)} | {complete} |")


if __name__ == "__main__":
    main()
