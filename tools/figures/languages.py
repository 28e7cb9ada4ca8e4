"""Prints how well `bm25` and `hybrid` find the files of real issues in C, C++, Kotlin, PHP and Ruby."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from curation.repos.finder import RepoFinder

# SWE-bench Multilingual, and Kotlin-bench.
DATA = {
    "joyon1104/coding-agent-eval": "data/swebench_multi_origin.jsonl",
    "firebenders/Kotlin-bench": "agent-bench/data/kotlin_bench.json",
}
# No weight was fitted on any of these. The languages' rules were tried on the first group only.
GROUPS = {
    "tried": ["jqlang/jq", "fmtlib/fmt", "rubocop/rubocop", "briannesbitt/carbon"],
    "set aside": ["redis/redis", "fluent/fluentd", "pinterest/ktlint"],
}
RETRIEVERS = ("bm25", "hybrid")
METRICS = ("Acc@5", "MRR")


def arb(*arguments):
    subprocess.run([sys.executable, "-m", "curation", *arguments], check=True, stdout=sys.stderr)


def published_rows():
    finder = RepoFinder.configured()
    for repo, path in DATA.items():
        text = subprocess.check_output(["git", "-C", finder.path(repo), "show", f"HEAD:{path}"])
        yield from map(json.loads, text.splitlines()) if path.endswith(".jsonl") else json.loads(text)


def details_of(repos, folder):
    """For each retriever, its result on each sample of the repositories."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = folder / "rows.jsonl"
    rows.write_text("".join(json.dumps(row) + "\n" for row in published_rows() if row["repo"] in repos))
    samples = folder / "samples.jsonl"
    arb("import", rows, "--task", "issue2code", "--out", samples)
    details = {}
    for retriever in RETRIEVERS:
        path = folder / f"{retriever}_details.jsonl"
        arb("eval", retriever, samples, "--out", folder / f"{retriever}_summary.json", "--details", path)
        details[retriever] = [json.loads(line) for line in path.read_text().splitlines()]
    return details


def print_row(label, repos, details):
    results = [
        [each["metrics"] for each in details[name] if each["repo"].lower() in repos] for name in RETRIEVERS
    ]
    means = [f"{fmean(each[metric] for each in result):.2f}" for metric in METRICS for result in results]
    print("|", " | ".join([label, str(len(results[0])), *means]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/languages"))
    parser.add_argument("--group", choices=GROUPS, action="append", help="Default: both.")
    arguments = parser.parse_args()
    columns = [f"{metric}, `{retriever}`" for metric in METRICS for retriever in RETRIEVERS]
    print("| Repository | Samples |", " | ".join(columns), "|")
    print("|---|" + "---:|" * (1 + len(columns)))
    for group in arguments.group or GROUPS:
        details = details_of(GROUPS[group], arguments.folder / group.replace(" ", "-"))
        for repo in GROUPS[group]:
            print_row(repo, [repo], details)
        print_row(f"**All that were {group}**", GROUPS[group], details)


if __name__ == "__main__":
    main()
