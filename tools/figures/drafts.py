"""Makes default drafts of three repositories each, and prints how well the controls and the baselines do on them."""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

# The draft's rules were tried on the first three. The others were set aside.
TRIOS = [
    ["pallets/click", "gin-gonic/gin", "pallets/flask"],
    ["spf13/cobra", "axios/axios", "google/gson"],
    ["clap-rs/clap", "pytest-dev/pytest", "fastapi/fastapi"],
]


def row_of(repos, root):
    root.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    subprocess.run(
        [sys.executable, "-m", "curation", "draft", *repos, "--root", root], check=True, stdout=sys.stderr
    )
    seconds = time.monotonic() - started
    health = json.loads((root / "reports/draft/health.json").read_text())
    mrrs = {each["label"]: each["MRR"]["overall"] for each in health["systems"]}
    control = max((each["label"] for each in health["systems"] if each["control"]), key=mrrs.get)
    samples = map(json.loads, (root / "benchmark/draft/samples.jsonl").read_text().splitlines())
    months = Counter((each["repo"], each["metadata"]["merged_at"][:7]) for each in samples)
    overall = health["tasks"]["overall"]
    return [
        ", ".join(repo.partition("/")[2] for repo in repos),
        f"{overall['shortcuts']['hard']} of {overall['samples']}",
        max(months.values()),
        f"{mrrs[control]:.2f} ({control})",
        *(f"{mrrs[label]:.2f}" for label in ("bm25", "hybrid")),
        f"{overall['detectable_difference']:.2f}",
        f"{seconds:.0f} s",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/drafts"))
    parser.add_argument("--trio", type=int, action="append", help="Counted from 0. Default: all.")
    arguments = parser.parse_args()
    print(
        "| Repositories | Hard samples | Most from one month | Best control | `bm25` | `hybrid` | Detectable | Time |"
    )
    print("|---|" + "---:|" * 7)
    for number in arguments.trio or range(len(TRIOS)):
        print(
            "|", " | ".join(map(str, row_of(TRIOS[number], arguments.folder / str(number)))), "|", flush=True
        )


if __name__ == "__main__":
    main()
