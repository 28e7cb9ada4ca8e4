"""Proofs of code2test and edit2ripple: one default `grow` of eight repositories. It takes some hours, and resumes.

fastapi, gin and zod were set aside while the proofs were tuned.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

from curation import Sample
from tools.speed.proofs import ARB, rows_of

TUNED_ON = ("pallets/click", "pytest-dev/pytest", "clap-rs/clap", "google/gson", "axios/axios")
SET_ASIDE = ("fastapi/fastapi", "gin-gonic/gin", "colinhacks/zod")
RECIPE = """\
[targets]
code2test = 100
edit2ripple = 40

[proof]
code2test = "required"
edit2ripple = "required"

[balance]
min_languages = 4
"""


def report(work):
    lanes = json.loads((work / "status.json").read_text())["lanes"]
    queue = list(map(Sample, rows_of(work / "queue.jsonl")))
    print("| Task | Tried | Proven | CPU minutes | Proof changed the gold | Languages |")
    for task in ("code2test", "edit2ripple"):
        own = [lane for lane in lanes if lane["task"] == task]
        proven = [sample for sample in queue if sample.task.name == task and sample.is_proven]
        changed = sum(set(each.evidence["mined"]["gold"]) != set(each.gold_files) for each in proven)
        languages = Counter(each.evidence["environment"]["ecosystem"] for each in proven)
        cells = [
            task,
            sum(lane["tried"] for lane in own),
            len(proven),
            round(sum(lane["cpu_seconds"] for lane in own) / 60),
            changed,
            ", ".join(f"{name} {count}" for name, count in languages.most_common()),
        ]
        print(f"| {' | '.join(map(str, cells))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/proven-tasks"))
    root = parser.parse_args().folder.absolute()
    (root / "releases/v1").mkdir(parents=True, exist_ok=True)
    (root / "releases/v1/release.toml").write_text(RECIPE)
    subprocess.run([*ARB, "grow", "v1", *TUNED_ON, *SET_ASIDE, "--root", root], check=True)
    report(root / "work/v1")


if __name__ == "__main__":
    main()
