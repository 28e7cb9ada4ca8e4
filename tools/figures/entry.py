"""`hybrid` under the ordinary condition on published rows, and an entry that the original's code scores again.

The published subsets stand in a stand-in for the Hub, made of the same rows. It takes an hour, and resumes.
"""

import argparse
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from curation.core.jsonl import write_jsonl
from curation.corpus.opening import is_corpus, open_corpus
from curation.opening import open_samples
from curation.release.hub.original import POSITIVE
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.scoring.system import System
from tests.support.bundles import bundle_name, forge, tree_of
from tests.support.hub import HubStandIn
from tools.figures.published_rows import FOLDER, rebuilt_changes, rebuilt_traces
from tools.speed.proofs import ARB, rows_of


def print_scores(sets, folder):
    """The published baselines run as they are published, and so RepoMap is told the task."""
    systems = [System(parse_retriever("hybrid"), is_ordinary=True)]
    systems += [System(parse_retriever(name)) for name in ("repomap", "lexical", "bm25")]
    print("| Rows | Samples | " + " | ".join(f"`{system.label}`" for system in systems) + " |")
    for name, rows in sets.items():
        write_jsonl(folder / "rows.jsonl", rows)
        benchmark = open_samples([folder / "rows.jsonl"], folder, RepoFinder.configured())
        # Chunk files, as they are released, hold less of a long file than git does.
        corpus = folder / "corpora" / name
        if not is_corpus(corpus):
            build = [*ARB, "build-corpus", folder / "rows.jsonl", "--out", corpus]
            subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        runs = replace(benchmark, protocol="published", corpus=open_corpus(corpus)).run(systems)
        cells = " | ".join(f"{run.metrics['overall']['MRR']:.3f}" for run in runs)
        print(f"| {name} | {len(rows)} | {cells} |", flush=True)


def score_again(rows, folder, original):
    shutil.rmtree(folder, ignore_errors=True)
    with HubStandIn() as hub:
        hub.exists = True
        for number, release in enumerate(POSITIVE):
            author = folder / release.id
            samples = author / "data/benchmark" / release.id / "samples.jsonl"
            write_jsonl(samples, rows[number :: len(POSITIVE)])
            build = [*ARB, "build-corpus", samples, "--out", f"data/corpus/{release.id}"]
            subprocess.run(build, cwd=author, check=True, stdout=subprocess.DEVNULL)
            bundle = forge(author / bundle_name(release.id), tree_of(author / "data"))
            hub.add_commit(
                {str(path.relative_to(author)): path.read_bytes() for path in bundle.parent.iterdir()}
            )
        subprocess.run([*ARB, "entry", "hybrid"], cwd=folder, env=hub.environment(folder / "hf"), check=True)
    subprocess.run([Path(original).with_name("python"), "entry/rescore.py"], cwd=folder, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--early", type=Path, help="Rows of the published V0.1, which have their queries.")
    parser.add_argument("--original", help="The original's `arb` program.")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    sets = {"trace2code, rebuilt": rebuilt_traces(folder), "code2test, rebuilt": rebuilt_changes(folder)}
    if arguments.early:
        early = sets["V0.1"] = rows_of(arguments.early)
        sets["V0.1, code2test"] = [row for row in early if row["task_type"] == "code2test"]
    print_scores(sets, folder)
    if arguments.original:
        distinct = {row["id"]: row for rows in sets.values() for row in rows}
        score_again(list(distinct.values()), folder / "stand-in", arguments.original)


if __name__ == "__main__":
    main()
