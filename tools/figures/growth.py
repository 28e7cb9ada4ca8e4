"""The README's `grow`, with an empty cache, on five repositories that arb's proofs had never met."""

import os
import shutil
import subprocess
import sys

from tools.pins import pinned
from tools.running import ARB, json_of
from tools.tables import table

REPOS = {
    "python-attrs/attrs": "Python",
    "go-chi/chi": "Go",
    "expressjs/express": "JavaScript",
    "jhy/jsoup": "Java",
    "serde-rs/json": "Rust",
}
MINUTES = 15


def grown(folder):
    """Returns the status. A second budget would add to the first, so an interrupted run starts over."""
    status = folder / "work/v1/status.json"
    if not status.exists() or json_of(status)["ending"] in ("running", "interrupted"):
        shutil.rmtree(folder)
        folder.mkdir()
        # Without a token, no reviews are asked for.
        variables = os.environ | {"ARB_CACHE": str(folder / "cache"), "GITHUB_TOKEN": ""}
        grow = [*ARB, "grow", "v1", *pinned(*REPOS), "--budget", f"{MINUTES}m"]
        subprocess.run(grow, cwd=folder, env=variables, stdout=sys.stderr, check=False)
    return json_of(status)


def measure(folder):
    status = grown(folder)
    lanes = {lane["repo"]: lane for lane in status["lanes"] if lane["task"] == "trace2code"}
    rows = [
        [
            repo,
            REPOS[repo],
            *(lane[key] for key in ("tried", "kept", "hard")),
            f"{lane['seconds'] / 60:.1f}",
            f"`{lane['main_reason']}` ({lane['main_reason_count']})" if lane["main_reason"] else "none",
        ]
        for repo, lane in lanes.items()
    ]
    tried, kept, hard = (sum(lane[key] for lane in lanes.values()) for key in ("tried", "kept", "hard"))
    barren = sum(not lane["kept"] for lane in lanes.values())
    headline = (
        f"In {status['seconds'] / 60:.0f} minutes, a default `grow` of five repositories that arb had never met kept\n"
        f"{kept} proven trace2code samples of {tried} that it tried. "
        f"Of those {hard} are hard, and {barren} repositories gave none."
    )
    header = ["Repository", "Language", "Tried", "Kept", "Hard", "Minutes", "Main drop"]
    return {"growth": table(header, rows), "growth-headline": headline}
