"""What running says of published gold, and how retrievers do on those rows with queries that are rebuilt from their fixes.

`published.jsonl` has the ids, commits and gold of those rows of Agent Retrieval Bench V1.1 that name their fix.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from curation.core.jsonl import write_jsonl
from curation.corpus.opening import is_corpus, open_corpus
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.samples.sample import Sample, SnapshotRef
from curation.scoring.system import System
from tools.running import arb, json_of, mined, reproduced, rows_of
from tools.tables import table

ROWS = rows_of(Path(__file__).with_suffix(".jsonl"))
GOLD_KEYS = {"code2test": "related_tests", "trace2code": "root_cause_files"}
# The query of a trace is written by its proof.
BLANK_TRACE = {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""}
VERDICTS = ("confirmed", "disputed", "unproven")
BASELINES = ("repomap", "lexical", "bm25")


def with_query(published, query):
    task = published["task_type"]
    gold = {GOLD_KEYS[task]: published["gold_files"], "fix_commit": published["fix_commit"]}
    ref = SnapshotRef(published["repo"], published["base_commit"])
    return Sample.create(task, ref, 0, query=query, gold=gold, metadata={}).row | {
        "id": published["sample_id"]
    }


def rebuilt_traces(out):
    """Returns the rows whose tests fail here, with that failure as the query. A published trace may name its gold."""
    traces = [each for each in ROWS if each["task_type"] == "trace2code"]
    proven = reproduced([with_query(each, BLANK_TRACE) for each in traces], out, "--keep-named")
    queries = {row["id"]: row["query"] for row in proven if Sample(row).is_proven}
    return [with_query(each, queries[each["sample_id"]]) for each in traces if each["sample_id"] in queries]


def rebuilt_changes(folder):
    """Returns the code2test rows whose change is mined, with the mined query."""
    changes = [each for each in ROWS if each["task_type"] == "code2test"]
    queries = {
        row["gold"]["fix_commit"]: row["query"]
        for repo in sorted({each["repo"] for each in changes})
        for row in mined(repo, "code2test", folder, "--since", "2023-01-01")
    }
    return [
        with_query(each, queries[each["fix_commit"]]) for each in changes if each["fix_commit"] in queries
    ]


def scores(rows, folder):
    """The published baselines run as they are published, and so RepoMap is told the task."""
    samples, corpus = folder / "rows.jsonl", folder / "corpus"
    write_jsonl(samples, rows)
    # Chunk files, as they are released, hold less of a long file than git does.
    if not is_corpus(corpus):
        arb("build-corpus", samples, "--out", corpus)
    benchmark = open_samples([samples], folder, RepoFinder.configured())
    systems = [
        System(parse_retriever("hybrid"), is_ordinary=True),
        *map(System, map(parse_retriever, BASELINES)),
    ]
    runs = replace(benchmark, protocol="published", corpus=open_corpus(corpus)).run(systems)
    return [f"{run.metrics['overall']['MRR']:.3f}" for run in runs]


def measure(folder):
    sets = {"trace2code": rebuilt_traces(folder / "traces.jsonl"), "code2test": rebuilt_changes(folder)}
    checks = Counter(
        (each["repo"], each["verdict"]) for each in json_of(folder / "traces.report.json")["checks"]
    )
    repos = sorted({repo for repo, _ in checks})
    return {
        "published-gold": table(
            ["Published traces of", *map(str.capitalize, VERDICTS)],
            [[repo, *(checks[repo, verdict] for verdict in VERDICTS)] for repo in repos],
        ),
        "published-scores": table(
            ["Task", "Samples", *(f"`{name}`" for name in ("hybrid", *BASELINES))],
            [[task, len(rows), *scores(rows, folder / task)] for task, rows in sets.items()],
        ),
    }
