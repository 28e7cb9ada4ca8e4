"""Mines again the 30 drafted samples that a model judged without seeing arb's rules, and counts those with good gold."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from curation import Sample

LABELS = Path(__file__).with_name("gold_labels.jsonl")


def todays_gold(label, out):
    period = ["--since", label["day"], "--until", label["day"]]
    mine = ["mine", label["repo"], "--task", label["task"], *period, "--out", out]
    subprocess.run([sys.executable, "-m", "curation", *mine], check=True, stdout=subprocess.DEVNULL)
    samples = [Sample(json.loads(line)) for line in out.read_text().splitlines()]
    return next((list(sample.gold_files) for sample in samples if sample.id == label["id"]), None)


def main():
    labels = list(map(json.loads, LABELS.read_text().splitlines()))
    with TemporaryDirectory() as folder:
        same = [
            each for each in labels if todays_gold(each, Path(folder, f"{each['id']}.jsonl")) == each["gold"]
        ]
    good = sum(each["right"] and each["complete"] for each in same)
    print(f"{len(same)} of {len(labels)} samples still have the gold that was judged.")
    print(f"It is right and complete in {good} of them.")


if __name__ == "__main__":
    main()
