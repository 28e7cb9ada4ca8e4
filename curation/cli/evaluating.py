"""Running and scoring retrievers: `eval`, and the original's `eval-*` commands, which share its flags."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.eval_options import (
    EmbeddingOptions,
    EvalOptions,
    run_like_original,
    run_system,
    with_evaluation_flags,
)
from curation.cli.output import is_piped, print_json, print_table, say

if TYPE_CHECKING:
    from curation.retrieval.protocol import Retriever
    from curation.scoring.run import Run
    from curation.scoring.system import System

# Where the original keeps its results, unless it is told otherwise.
_ORIGINAL_RESULTS = Path("data/eval/v0")
# The metric that each column shows.
_HEADLINE = {
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}
_LEGEND = (
    "MRR is 1 where a gold file always comes first, and 0.5 where it comes second.\n"
    "R@5 is the share of gold files in the top 5, and Gold@8k the share in the first 8,000 characters."
)
# For the columns that only some runs have.
_EXTRA_LEGEND = {
    "Acc@5": "Acc@5 is the share of samples with all their gold in the top 5.",
    "Lines@8k": "Lines@8k is the share of gold lines in the first 8,000 tokens.",
}


class Ranker(StrEnum):
    lexical = "lexical"
    bm25 = "bm25"


def _write_and_print(run: "Run", system: "System", options: EvalOptions) -> None:
    """With the original's default folder, and JSON when piped."""
    default_out = _ORIGINAL_RESULTS / f"{system.file_stem}{options.stem_suffix}_summary.json"
    run.write(options.out or default_out, options.details)
    print_run(run, as_json=options.as_json or is_piped())


def _evaluate_like_original(
    retriever: "Retriever", options: EvalOptions, *, is_dry_run: bool = False
) -> None:
    system = options.system(retriever)
    _write_and_print(
        run_like_original(system, options.chosen_samples(), options, is_dry_run=is_dry_run), system, options
    )


def print_run(run: "Run", *, as_json: bool) -> None:
    from curation.reports.leaderboard import coverage, extra_columns, ineligible_gold_caution
    from curation.reports.run_notes import run_notes
    from curation.scoring.run import by_task

    if as_json:
        print_json(run.summary())
        return
    columns = _HEADLINE | extra_columns(list(run.metrics.values()))
    details = by_task(run.details)
    rows = []
    for task, means in run.metrics.items():
        headline = [means.get(metric) for metric in columns.values()]
        rows.append((task, coverage(details[task]), *headline))
    conditions = [run.about["candidate_filter"]]
    if "protocol" in run.about:
        conditions.append(f"protocol {run.protocol}")
    if run.about.get("slice"):
        conditions.append(f"{run.about['slice']} samples")
    print_table(("Task", "Samples", *columns), rows, f"{run.label} ({', '.join(conditions)})")
    say(_LEGEND)
    for header, meaning in _EXTRA_LEGEND.items():
        if header in columns:
            say(meaning)
    if run.gold_ineligible:
        say(ineligible_gold_caution(len(run.gold_ineligible)))
    for note in run_notes(run):
        say(note)
    for reason, count in run.skipped.items():
        say(f"Skipped {count}: {reason}")
    if "no_gold" in run.skipped:
        say("`arb eval-selective-baseline` scores samples that have no gold.")


@with_evaluation_flags
def eval_(
    options: EvalOptions,
    retriever: Annotated[
        str,
        Argument(
            help='A name such as hybrid, bm25, lexical or repomap; name(setting=value); tool("FILE.toml"); '
            "or module:function, which takes a request and returns paths."
        ),
    ],
    name: Annotated[str, Option(help="Its name on a leaderboard.")] = "",
    timeout: Annotated[
        float | None, Option(min=0.001, help="Seconds for one answer of a tool or a plug-in.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Ask a tool or a plug-in again what it has answered.")
    ] = False,
    no_sandbox: opt.NoSandbox = False,
) -> None:
    """Run and score any retriever or outside tool.

    Example: arb eval bm25 --derived benchmark/v1 --protocol fair --out work/bm25_summary.json
    """
    from curation.scoring.run import details_path

    system = typed_system(retriever, options, name=name, timeout=timeout, no_sandbox=no_sandbox)
    run = run_system(system, options.chosen_samples(), options, resume=not fresh)
    run.write(options.out, options.details)
    print_run(run, as_json=options.as_json)
    if options.as_json:
        return
    if options.out:
        say(
            f"Saved {options.out}, and each sample's result in {options.details or details_path(options.out)}"
        )
    else:
        say("Nothing was saved. Pass --out NAME_summary.json to keep a run, and give two to `arb compare`.")


def typed_system(
    retriever: str, options: EvalOptions, *, name: str, timeout: float | None, no_sandbox: bool
) -> "System":
    from curation.retrieval.registry import parse_retriever, plug_in_key
    from curation.retrieval.retrievers.tool import Tool

    parsed = parse_retriever(retriever)
    if isinstance(parsed, Tool):
        parsed = parsed.limited(timeout, sandbox=not no_sandbox)
        # Its time limit leaves out the index step, which has its own.
        timeout = None
    return replace(options.system(parsed, name), timeout=timeout, plug_in_key=plug_in_key(retriever))


@with_evaluation_flags
def eval_baseline(
    options: EvalOptions,
    ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical,
    dry_run: Annotated[bool, Option("--dry-run", help="Rank only the paths that the samples name.")] = False,
) -> None:
    """Score the lexical or the BM25 baseline.

    Example: arb eval-baseline --derived benchmark/v1 --ranker bm25 --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever

    _evaluate_like_original(parse_retriever(ranker.value), options, is_dry_run=dry_run)


@with_evaluation_flags
def eval_repomap(
    options: EvalOptions,
    query_weight: Annotated[float, Option(help="Weight of the query match.")] = 0.65,
    pagerank_weight: Annotated[float, Option(help="Weight of PageRank.")] = 0.25,
    affinity_weight: Annotated[float, Option(help="Weight of affinity.")] = 0.10,
    max_symbol_refs_per_file: Annotated[int, Option(min=0, help="The most symbol edges from one file.")] = 80,
) -> None:
    """Score the Aider-style RepoMap baseline.

    Example: arb eval-repomap --derived benchmark/v1 --out work/repomap_summary.json
    """
    from curation.retrieval.retrievers.repomap import RepoMap

    retriever = RepoMap(
        query_weight=query_weight,
        pagerank_weight=pagerank_weight,
        affinity_weight=affinity_weight,
        max_symbol_refs_per_file=max_symbol_refs_per_file,
    )
    _evaluate_like_original(retriever, options)


@with_evaluation_flags
def eval_grep(
    options: EvalOptions, pattern_mode: Annotated[str, Option(help="strict or expanded.")] = "strict"
) -> None:
    """Score keyword search for what the query spells out.

    Example: arb eval-grep --derived benchmark/v1 --out work/grep_summary.json
    """
    from curation.retrieval.retrievers.grep import Grep

    _evaluate_like_original(Grep(pattern_mode=pattern_mode), options)


@with_evaluation_flags
def eval_embedding(
    options: EvalOptions,
    embedding: EmbeddingOptions,
    resume_details: Annotated[
        bool, Option("--resume-details", help="Always so: nothing is embedded twice.")
    ] = False,
) -> None:
    """Score an embedding model, local or behind an API.

    Example: arb eval-embedding --model sentence-transformers/all-MiniLM-L6-v2 --version v1
    """
    options = embedding.with_places(options)
    system = embedding.system(options)
    _write_and_print(run_like_original(system, embedding.chosen_samples(options), options), system, options)
