"""The samples that `hybrid` is fitted on, from other repositories than those of the published rows that measure it.

It mines them and proves the traces, which takes about an hour, and resumes.
"""

import json
import os
import random
import subprocess
from pathlib import Path

from tools.speed.proofs import ARB, reproduce, rows_of

FOLDER = Path("work/tuning/examples")
YEARS = ["--since", "2019-01-01", "--until", "2025-12-31"]
# How many failures to try of each. Their tests are quick.
TRACED = {
    "spf13/cobra": 40,
    "pallets/flask": 40,
    "labstack/echo": 40,
    "marshmallow-code/marshmallow": 30,
    "urfave/cli": 30,
}
MINED = [*TRACED, "pallets/werkzeug", "google/gson", "axios/axios", "sphinx-doc/sphinx", "sharkdp/bat"]
REVIEWED = ["cue-lang/cue", "eclipse-jgit/jgit", "eclipse-egit/egit", "GerritCodeReview/git-repo"]
PER_REPOSITORY = 40


def drawn(repo, task, folder, *flags):
    mined = folder / "mined" / f"{repo.replace('/', '__')}.{task}.jsonl"
    if not mined.exists():
        mine = ["mine", repo, "--task", task, "--out", mined, *flags]
        subprocess.run([*ARB, *mine], check=True, stdout=subprocess.DEVNULL)
    rows = sorted(rows_of(mined), key=lambda row: row["id"])
    random.Random(0).shuffle(rows)
    return rows[:PER_REPOSITORY]


def traces(repo, folder):
    """A flaky test teaches as much as another, and spans teach nothing, so each side is run once."""
    flags = ["--keep-named", "--repeats", "1", "--hunk-runs", "0", "--timeout", "120"]
    candidates = drawn(repo, "trace2code", folder, *YEARS)[: TRACED[repo]]
    tried = reproduce(candidates, folder, repo.replace("/", "__"), dict(os.environ), *flags)
    return [each.sample for each in tried.values() if each.sample]


def examples(folder):
    """Returns the file that has them all."""
    rows = [row for repo in TRACED for row in traces(repo, folder)]
    for task in ("code2test", "edit2ripple"):
        rows += [row for repo in MINED for row in drawn(repo, task, folder, *YEARS)]
    rows += [row for repo in REVIEWED for row in drawn(repo, "comment2context", folder, "--source", "gerrit")]
    path = folder / "samples.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
