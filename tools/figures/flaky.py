"""How often a test that fails one time in three is kept out of a proof.

Each trial is a made-up change, which `arb reproduce` proves with its default repeats. A seeded script answers in
pytest's place, so that hundreds of trials take minutes.
"""

import json
import os
import shutil
import subprocess

from curation.sandbox.host import base_python
from tools.running import arb, rows_of
from tools.tables import table

TRIALS = 120
FLAKY = {
    "test_anyway": "with and without the fix",
    "test_with_fix": "with the fix, and always fails without it",
}
RUNNER = """\
import os, random, re, sys
out = os.environ["ARB_OUT"]
trial = re.search(r"test_(\\d+)", " ".join(sys.argv))[1]
only = re.findall(r"::(test_\\w+)", open(out + "/only.json").read())
is_fixed = "True" in open(f"shop/rate{trial}.py").read()
with open(out + "/events.jsonl", "w") as events, open(f"{os.environ['ARB_BUILD']}/{trial}", "a") as runs:
    for name in only or ["test_steady", "test_anyway", "test_with_fix"]:
        is_lucky = name == "test_steady" or random.Random(f"{trial} {name} {runs.tell()}").random() > 1 / 3
        has_passed = is_lucky and (is_fixed or name == "test_anyway")
        print(f'["{"passed" if has_passed else "failed"}", "tests/test_{trial}.py::{name}"]', file=events)
    runs.write("x")
print("error: the rate of trial", random.Random(trial).getrandbits(60), "is off")
"""


def make_repository(path):
    """Every second change also edits a file that no test needs."""
    subprocess.run(["git", "init", "--quiet", path], check=True)
    commits = [
        {f"shop/{name}{trial}.py": "ON = False\n" for name in ("rate", "spare") for trial in range(TRIALS)}
    ]
    commits[0]["runner.py"] = RUNNER
    for trial in range(TRIALS):
        tests = "".join(f"def {name}():\n    check({trial})\n" for name in ("test_steady", *FLAKY))
        edits = {f"shop/{name}{trial}.py": "ON = True\n" for name in ("rate", "spare")[: 1 + trial % 2]}
        commits.append(edits | {f"tests/test_{trial}.py": tests})
    for number, files in enumerate(commits):
        for name, text in files.items():
            (path / name).parent.mkdir(exist_ok=True)
            (path / name).write_text(text)
        git = ["git", "-C", path, "-c", "user.name=arb", "-c", "user.email=arb@localhost"]
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", f"Switch on rate {number}"], check=True)


def measure(folder):
    shutil.rmtree(folder)
    make_repository(folder / "shop")
    (folder / "repos").mkdir()
    (folder / "repos/made__shop.git").symlink_to(folder / "shop/.git")
    command = json.dumps(f"{base_python()} -I -S runner.py")
    (folder / "repos/made__shop.toml").write_text(f"[tests]\ninstall = []\ncommand = {command}\n")
    here = {
        "cwd": folder,
        "env": os.environ | {"ARB_REPOS": str(folder / "repos"), "ARB_CACHE": str(folder / "cache")},
    }
    arb("mine", "made/shop", "--task", "trace2code", "--out", "mined.jsonl", **here)
    # The runner counts its runs in the build folder, of which each job has its own.
    arb("reproduce", "mined.jsonl", "--out", "proven.jsonl", "--jobs", 1, **here)
    proofs = [
        " ".join(row["metadata"]["evidence"]["fail_to_pass"]) for row in rows_of(folder / "proven.jsonl")
    ]
    rows = [
        [where, f"{sum(name not in tests for tests in proofs)} of {len(proofs)}"]
        for name, where in FLAKY.items()
    ]
    return {"flaky": table(["A test that fails one time in three", "Is kept out of the proof"], rows)}
