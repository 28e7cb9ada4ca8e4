"""Roles and mined gold in C, Ruby and Kotlin, against the labels of models that had seen neither arb's rules nor its roles.

`role_labels.jsonl` has 100 changed files of each repository, and `gold_labels.jsonl` 30 samples of a draft of them.
"""

from pathlib import Path

from curation import Sample
from curation.mining.repository import open_repositories
from curation.repos.finder import RepoFinder
from curation.repos.generated import FileVersion
from tools.pins import pinned
from tools.running import mined, rows_of
from tools.tables import table

REPOS = ["redis/redis", "fluent/fluentd", "pinterest/ktlint"]
FILES = rows_of(Path(__file__).with_name("role_labels.jsonl"))
SAMPLES = rows_of(Path(__file__).with_name("gold_labels.jsonl"))


def role_of(repo, row):
    version = FileVersion(
        row["commit"], row["path"], repo.git.text("rev-parse", f"{row['commit']}:{row['path']}")
    )
    return repo.roles(row["path"], generated=bool(repo.generated.among([version])))


def todays_gold(label, folder):
    day = label["day"]
    rows = mined(label["repo"], label["task"], folder / day, "--since", day, "--until", day)
    return next((Sample(row).gold_files for row in rows if row["id"] == label["id"]), None)


def measure(folder):
    repos = {repo.name: repo for repo in open_repositories(pinned(*REPOS), RepoFinder.configured())}
    roles = [(role_of(repos[row["repo"]], row), row) for row in FILES]
    same = [label for label in SAMPLES if todays_gold(label, folder) == label["gold"]]
    counts = {
        "Files whose role is the label": [role == row["role"] for role, row in roles],
        "Those, and files with a role that the model called equally right": [
            role in (row["role"], row.get("also_right")) for role, row in roles
        ],
        "Drafted samples that still have the gold that was judged": [label in same for label in SAMPLES],
        "Of those, the ones whose gold is right and complete": [
            each["right"] and each["complete"] for each in same
        ],
    }
    return {
        "roles": table(
            ["Measure", "Result"], [[name, f"{sum(each)} of {len(each)}"] for name, each in counts.items()]
        )
    }
