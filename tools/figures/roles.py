"""Compares the roles of 300 changed files with the labels that a model gave them without seeing arb's rules or answers.

The three repositories were set aside while the rules were written. `--draw` prints the files, to be labelled.
"""

import argparse
import json
import random
from pathlib import Path

from curation.mining.repository import open_repositories
from curation.repos.finder import RepoFinder
from curation.repos.generated import FileVersion

REPOS = ["redis/redis", "fluent/fluentd", "pinterest/ktlint"]
LABELS = Path(__file__).with_name("role_labels.jsonl")


def draw(repo):
    """Draws among all changes to files, so that a file counts as often as it was changed."""
    period = ["--since=2019-01-01", "--until=2025-12-31"]
    log = repo.git.text("log", "--no-merges", *period, "--format=%x00%H", "--name-only", "--diff-filter=d")
    changed = []
    for entry in log.split("\0")[1:]:
        commit, *paths = filter(None, entry.splitlines())
        changed += [{"repo": repo.name, "commit": commit, "path": path} for path in paths]
    return random.Random(0).sample(changed, 100)


def role_of(repo, row):
    version = FileVersion(
        row["commit"], row["path"], repo.git.text("rev-parse", f"{row['commit']}:{row['path']}")
    )
    return repo.roles(row["path"], generated=bool(repo.generated.among([version])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", action="store_true")
    repos = {repo.name: repo for repo in open_repositories(REPOS, RepoFinder.configured())}
    if parser.parse_args().draw:
        print(*(json.dumps(row) for repo in repos.values() for row in draw(repo)), sep="\n")
        return
    rows = list(map(json.loads, LABELS.read_text().splitlines()))
    wrong = [(row, role) for row in rows if (role := role_of(repos[row["repo"]], row)) != row["role"]]
    for row, role in wrong:
        print(f"{row['repo']} {row['path']}: labelled {row['role']}, and arb says {role}")
    also = sum(role == row.get("also_right") for row, role in wrong)
    print(
        f"{len(rows) - len(wrong)} of {len(rows)} roles are the label, and {also} more one that it calls as right."
    )


if __name__ == "__main__":
    main()
