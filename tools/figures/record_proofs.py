"""Records real proofs for `tools.figures.scheduler` to replay. It takes about an hour on two cores, and resumes.

Each repository gets a seeded draw of its candidates. `arb reproduce` tries them in order of date, with default flags,
until they have taken 400 seconds of processor time. No scheduler chooses them, so the record favours none.
"""

import argparse
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from curation.campaigns.grow.likely_shortcuts import likely_shortcuts
from curation.core.jsonl import digest, write_jsonl
from curation.mining.repository import open_repositories
from curation.repos.finder import RepoFinder, folder_name
from curation.samples.reading import load_samples
from tools.figures.replay import HELD_OUT, RECORD, TUNING
from tools.pins import pinned
from tools.running import ARB

DRAWN = 40
CPU_SECONDS = 400


def run_proofs(repo: str, folder: Path) -> None:
    stem = folder / folder_name(repo)
    mined = Path(f"{stem}.all.jsonl")
    if not mined.exists():
        mine = ["mine", repo, "--task", "trace2code", "--since", "2023-01-01", "--out", mined, "-j1"]
        subprocess.run([*ARB, *mine], check=True, stdout=subprocess.DEVNULL)
    samples = sorted(load_samples([mined]), key=lambda sample: sample.id)
    drawn = sorted(random.Random(0).sample(samples, min(DRAWN, len(samples))), key=lambda sample: sample.date)
    write_jsonl(Path(f"{stem}.candidates.jsonl"), (sample.row for sample in drawn))
    count = 0
    while count < len(drawn) and sum(cost["cpu"] for cost in costs_of(stem).values()) < CPU_SECONDS:
        count = min(len(costs_of(stem)) + 2, len(drawn))
        reproduce = [
            "reproduce",
            f"{stem}.candidates.jsonl",
            "--out",
            f"{stem}.jsonl",
            "--limit-samples",
            str(count),
        ]
        subprocess.run([*ARB, *reproduce, "-j1"], check=True, stdout=subprocess.DEVNULL)


def costs_of(stem: Path) -> dict[str, dict[str, float]]:
    """Returns what each candidate that has been tried took, by its id."""
    report = Path(f"{stem}.report.json")
    rows = json.loads(report.read_text())["costs"] if report.exists() else []
    return {row["id"]: row["seconds"] for row in rows if row["outcome"] != "not_reproduced"}


def recorded_rows(repo: str, folder: Path) -> list[dict]:
    """Returns what a scheduler can know of each tried candidate, and what came of it. Paths are hashed."""
    stem = folder / folder_name(repo)
    candidates = load_samples([Path(f"{stem}.candidates.jsonl")])
    costs = costs_of(stem)
    drops = map(json.loads, Path(f"{stem}.dropped.jsonl").read_text().splitlines())
    reasons = {row["id"]: row["reason"] for row in drops}
    tried = [sample for sample in candidates if costs.get(sample.id, {}).get("total")]
    shortcuts = likely_shortcuts(tried, open_repositories([repo], RepoFinder.configured())[0])
    return [
        {
            "id": sample.id,
            "repo": repo,
            "day": sample.metadata["merged_at"][:10],
            "files": [digest(path)[:6] + Path(path).suffix for path in sample.gold_files],
            "tests": [digest(path)[:6] for path in sample.paths("related_tests")],
            "shortcuts": shortcuts[sample.id],
            "outcome": reasons.get(sample.id, "proven"),
            # Processor time, which other work on the machine does not stretch.
            "seconds": costs[sample.id]["cpu"],
            "installing": round(
                costs[sample.id]["cpu"] * costs[sample.id]["installing"] / costs[sample.id]["total"], 2
            ),
        }
        for sample in sorted(tried, key=lambda sample: sample.metadata["merged_at"])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/recorded-proofs"))
    folder = parser.parse_args().folder
    pinned(*TUNING, *HELD_OUT)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda repo: run_proofs(repo, folder), [*TUNING, *HELD_OUT]))
    write_jsonl(RECORD, [row for repo in (*TUNING, *HELD_OUT) for row in recorded_rows(repo, folder)])


if __name__ == "__main__":
    main()
