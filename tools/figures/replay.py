"""Replays recorded proofs through a scheduler, on a simulated clock. It imports nothing of arb."""

import heapq
import json
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from statistics import fmean

RECORD = Path(__file__).with_name("recorded_proofs.jsonl")
# The rules were chosen on the first five. Figures are quoted from the others.
TUNING = ["pallets/click", "gin-gonic/gin", "pytest-dev/pytest", "google/gson", "fastapi/fastapi"]
HELD_OUT = ["pallets/flask", "spf13/cobra", "clap-rs/clap", "pylint-dev/pylint", "axios/axios"]
BUDGETS = (600, 1_800, 3_600)
SEEDS = range(12)
JOBS = 2
# A record is repeated in earlier years, so that no repository runs out within the budget.
REPEATS = 12
YEARS_APART = timedelta(days=4 * 365)


@dataclass(frozen=True)
class Recorded:
    row: dict
    outcome: str
    shortcuts: list[str]
    testing: float
    # The candidates of one month share an environment, and the first of them to be tried installs it.
    environment: str
    installing: float


def draw(repos: list[str], seed: int) -> dict[str, list[Recorded]]:
    """Returns each repository's candidates, in a seeded order of repositories and without a seeded quarter."""
    chance = random.Random(seed)
    rows = [row for row in map(json.loads, RECORD.read_text().splitlines()) if row["repo"] in repos]
    installs = defaultdict(float)
    for row in rows:
        installs[row["repo"], row["day"][:7]] = max(installs[row["repo"], row["day"][:7]], row["installing"])
    pools = {repo: [] for repo in chance.sample(repos, len(repos))}
    for repeat, row in product(range(REPEATS), rows):
        if chance.random() < 0.75:
            sample = {
                "id": f"{row['id']}-{repeat}",
                "task_type": "trace2code",
                "repo": row["repo"],
                "gold": {"root_cause_files": row["files"], "related_tests": row["tests"]},
                "metadata": {"merged_at": str(date.fromisoformat(row["day"]) - repeat * YEARS_APART)},
            }
            month = (row["repo"], row["day"][:7])
            testing = row["seconds"] - row["installing"]
            recorded = Recorded(
                sample, row["outcome"], row["shortcuts"], testing, f"{month}{repeat}", installs[month]
            )
            pools[row["repo"]].append(recorded)
    return pools


def replay(make_scheduler, pools: dict[str, list[Recorded]], budget: float) -> dict[str, float]:
    """Runs one growth. A scheduler has `start`, which names a candidate and its limits, and `finish`."""
    scheduler = make_scheduler(pools, budget)
    recorded = {each.row["id"]: each for pool in pools.values() for each in pool}
    installed = set()
    running = []
    proven = []
    first_tries = {}
    now = 0.0
    while True:
        while len(running) < JOBS and (started := scheduler.start()):
            sample_id, whole_limit, run_limit = started
            each = recorded[sample_id]
            installing = 0 if each.environment in installed else each.installing
            outcome, seconds = each.outcome, installing + each.testing
            # A proof runs its tests about seven times, and any other try twice.
            if each.testing / (7 if outcome in ("proven", "gold_in_query") else 2) > run_limit:
                outcome, seconds = "timeout", installing + run_limit
            if seconds > whole_limit:
                outcome, seconds = "not_reproduced", whole_limit
            first_tries.setdefault(each.row["repo"], min(seconds, budget - now))
            heapq.heappush(running, (now + seconds, sample_id, outcome, seconds, seconds >= installing))
        if not running or running[0][0] > budget:
            break
        now, sample_id, outcome, seconds, has_installed = heapq.heappop(running)
        if has_installed:
            installed.add(recorded[sample_id].environment)
        if outcome == "proven":
            proven.append(recorded[sample_id])
        scheduler.finish(sample_id, outcome, seconds)
    by_repo = Counter(each.row["repo"] for each in proven)
    return {
        "proofs": len(proven) * 3_600 / budget,
        "hard": sum(not each.shortcuts for each in proven) * 3_600 / budget,
        "top_repo_share": max(by_repo.values(), default=0) / max(len(proven), 1),
        "probed": len(first_tries) / len(pools),
        "longest_probe": max(first_tries.values(), default=math.nan) / budget,
    }


def mean_figures(make_scheduler, repos: list[str]) -> dict[str, float]:
    runs = [replay(make_scheduler, draw(repos, seed), budget) for seed, budget in product(SEEDS, BUDGETS)]
    return {name: fmean(run[name] for run in runs) for name in runs[0]} | {
        "longest_probe": max(run["longest_probe"] for run in runs)
    }
