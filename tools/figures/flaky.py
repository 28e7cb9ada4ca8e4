"""How often a test that fails one time in three is kept out of a proof, now and in the released commit.

Each trial is a made-up change, which `arb reproduce` proves with its default repeats. A seeded script answers in
pytest's place, so that hundreds of trials take minutes.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.figures import released
from tools.speed.proofs import ARB, reproduce, rows_of

TRIALS = 120
# `anyway` fails by chance on both sides. `with_fix` always fails without the fix, and by chance with it.
FLAKY = ("test_anyway", "test_with_fix")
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/flaky"))
    folder = parser.parse_args().folder.absolute()
    shutil.rmtree(folder, ignore_errors=True)
    make_repository(folder / "shop")
    (folder / "runner.py").write_text(RUNNER)
    (folder / "repos").mkdir()
    (folder / "repos/made__shop.git").symlink_to(folder / "shop/.git")
    command = json.dumps(f"{sys.executable} -I -S {folder / 'runner.py'}")
    (folder / "repos/made__shop.toml").write_text(f"[tests]\ninstall = []\ncommand = {command}\n")
    repos = {"ARB_REPOS": str(folder / "repos")}
    sides = {"released": released.environment(folder / "code") | repos, "ours": os.environ | repos}
    mine = [*ARB, "mine", "made/shop", "--task", "trace2code", "--out", folder / "mined.jsonl"]
    subprocess.run(mine, check=True, env=sides["released"], stdout=subprocess.DEVNULL)
    rows = rows_of(folder / "mined.jsonl")
    for side, variables in sides.items():
        tried = reproduce(rows, folder / side, "shop", variables, "--no-sandbox").values()
        proofs = [each.sample["metadata"]["evidence"]["fail_to_pass"] for each in tried if each.sample]
        kept_out = {name: sum(name not in " ".join(tests) for tests in proofs) for name in FLAKY}
        wrong = sum(len(each.gold or ()) > 1 for each in tried)
        print(
            f"{side}: of {len(proofs)} proofs, kept out {kept_out}; {wrong} have a file too many in their gold"
        )


if __name__ == "__main__":
    main()
