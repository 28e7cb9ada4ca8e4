"""How well `bm25` and `hybrid` find the files of real issues, in repositories that nothing was fitted on."""

from statistics import fmean

from tools.running import SWE_BENCH_MULTILINGUAL, arb, imported_issues, rows_of
from tools.tables import table

KOTLIN_BENCH = ("firebenders/Kotlin-bench", "agent-bench/data/kotlin_bench.json")
REPOS = ["caddyserver/caddy", "redis/redis", "fluent/fluentd", "pinterest/ktlint"]
COLUMNS = [(metric, retriever) for metric in ("Acc@5", "MRR") for retriever in ("bm25", "hybrid")]


def measure(folder):
    samples = imported_issues(REPOS, folder, SWE_BENCH_MULTILINGUAL, KOTLIN_BENCH)
    details = {}
    for retriever in ("bm25", "hybrid"):
        arb("eval", retriever, samples, "--out", folder / f"{retriever}_summary.json")
        details[retriever] = rows_of(folder / f"{retriever}_details.jsonl")

    def row(label, repos):
        own = {
            name: [each["metrics"] for each in rows if each["repo"] in repos]
            for name, rows in details.items()
        }
        means = (fmean(each[metric] for each in own[retriever]) for metric, retriever in COLUMNS)
        return [label, len(own["bm25"]), *(f"{mean:.2f}" for mean in means)]

    header = ["Repository", "Issues", *(f"{metric} of `{retriever}`" for metric, retriever in COLUMNS)]
    return {"issues": table(header, [*(row(repo, [repo]) for repo in REPOS), row("all", REPOS)])}
