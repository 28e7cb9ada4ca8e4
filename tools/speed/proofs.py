"""Proofs an hour, against the released commit: `python -m tools.speed.proofs`. It takes two hours, and resumes.

Each repository gets one seeded order of its candidates. The first five are set aside for this comparison, and the
next five are for tuning. Both programs prove the same ones with default flags, one job and an empty cache.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tools.figures import released

LANGUAGES = {
    "pytest-dev/pytest": "Python",
    "sphinx-doc/sphinx": "Python",
    "gin-gonic/gin": "Go",
    "spf13/cobra": "Go",
    "clap-rs/clap": "Rust",
    "google/gson": "Java",
    "axios/axios": "JavaScript",
    "preactjs/preact": "JavaScript",
}
PARTS = {"set-aside": slice(0, 5), "tuning": slice(5, 10)}
ARB = [sys.executable, "-P", "-m", "curation"]
SIDES = ("released", "ours")


@dataclass(frozen=True)
class Tried:
    cost: dict
    sample: dict | None
    drop: dict

    @property
    def outcome(self):
        return self.drop.get("reason", "kept")

    @property
    def gold(self):
        """The proven gold, also of a sample that a gate dropped afterwards."""
        row = self.sample or self.drop["sample"]
        return row["gold"]["root_cause_files"] if "fail_to_pass" in row["metadata"]["evidence"] else None


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def drawn(repo, folder, variables):
    """Returns the repository's candidates of three years, in a seeded order."""
    mined = folder / "mined" / f"{repo.replace('/', '__')}.jsonl"
    if not mined.exists():
        years = ["--since", "2023-01-01", "--until", "2025-12-31"]
        mine = ["mine", repo, "--task", "trace2code", *years, "--out", mined]
        subprocess.run([*ARB, *mine], check=True, env=variables, stdout=subprocess.DEVNULL)
    rows = sorted(rows_of(mined), key=lambda row: row["id"])
    random.Random(0).shuffle(rows)
    return rows


def reproduce(rows, folder, name, variables, *flags):
    """Proves the rows unless that has been done, and returns what came of each by its id."""
    out = folder / f"{name}.jsonl"
    report = folder / f"{name}.report.json"
    done = folder / f"{name}.done"
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        candidates = folder / f"{name}.candidates.jsonl"
        candidates.write_text("".join(json.dumps(row) + "\n" for row in rows))
        cache = {"ARB_CACHE": str(folder / "cache")}
        subprocess.run(
            [*ARB, "reproduce", candidates, "--out", out, "-j1", *flags], check=True, env=variables | cache
        )
        done.touch()
    kept = {row["id"]: row for row in rows_of(out)}
    drops = {row["id"]: row for row in rows_of(folder / f"{name}.dropped.jsonl")}
    return {
        cost["id"]: Tried(cost["seconds"], kept.get(cost["id"]), drops.get(cost["id"], {}))
        for cost in json.loads(report.read_text())["costs"]
    }


def print_rates(tried):
    print("| Language | Kept then | Seconds then | Kept now | Seconds now | Times as many an hour |")
    print("|---|---:|---:|---:|---:|---:|")
    for language in [*dict.fromkeys(LANGUAGES.values()), "All"]:
        repos = [repo for repo in LANGUAGES if language in ("All", LANGUAGES[repo])]
        figures = []
        for side in SIDES:
            attempts = [each for repo in repos for each in tried[side][repo].values()]
            figures += [
                sum(bool(each.sample) for each in attempts),
                sum(each.cost["total"] for each in attempts),
            ]
        kept_then, then, kept_now, now = figures
        ratio = f"{kept_now / now / (kept_then / then):.1f}" if kept_then else "none then"
        print(f"| {language} | {kept_then} | {then:,.0f} | {kept_now} | {now:,.0f} | {ratio} |")


def print_differences(tried):
    pairs = [
        (repo, key, then, tried["ours"][repo][key])
        for repo in LANGUAGES
        for key, then in tried["released"][repo].items()
    ]
    both = [(then, now) for _, _, then, now in pairs if then.gold and now.gold]
    print(
        f"Gold is the same in {sum(then.gold == now.gold for then, now in both)} of the {len(both)} that both prove."
    )
    for repo, key, then, now in pairs:
        if then.outcome != now.outcome or (now.gold and then.gold != now.gold):
            print(f"{repo} {key}: {then.outcome} {then.gold} then, {now.outcome} {now.gold} now")


def print_bound(tried, rows):
    """The bound is one run on each side, and one for each file of the fix."""
    kept = [
        (row, tried[repo][row["id"]])
        for repo in LANGUAGES
        for row in rows[repo]
        if tried[repo][row["id"]].sample
    ]
    bound = sum(2 + len(row["gold"]["root_cause_files"]) for row, _ in kept)
    runs, total, installing, testing = (
        sum(each.cost[part] for _, each in kept) for part in ("runs", "total", "installing", "testing")
    )
    print(f"The kept samples took {runs} runs, {runs / bound:.1f} times the bound of {bound}.")
    print(
        f"Of their {total:,.0f} s, {installing / total:.0%} went to installs and {testing / total:.0%} to builds and tests."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/bench/proofs"))
    parser.add_argument("--part", choices=list(PARTS), default="set-aside")
    parser.add_argument("--only", choices=SIDES, help="Run one side, and compare nothing.")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    sides = {"released": released.environment(folder / "released"), "ours": dict(os.environ)}
    rows = {repo: drawn(repo, folder, sides["released"])[PARTS[arguments.part]] for repo in LANGUAGES}
    tried = defaultdict(dict)
    for repo in LANGUAGES:
        for side in [arguments.only] if arguments.only else SIDES:
            tried[side][repo] = reproduce(
                rows[repo], folder / arguments.part / side, repo.replace("/", "__"), sides[side]
            )
    if not arguments.only:
        print_rates(tried)
        print_differences(tried)
        print_bound(tried["ours"], rows)


if __name__ == "__main__":
    main()
