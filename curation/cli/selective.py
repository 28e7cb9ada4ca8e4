"""Abstention: scoring a system that answers only where it is sure enough."""

from dataclasses import replace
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
from curation.cli.evaluating import Ranker, typed_system
from curation.cli.output import is_piped, print_json, print_tables
from curation.core.errors import UsageError

if TYPE_CHECKING:
    from curation.scoring.run import Run

_ORIGINAL_SAMPLES = Path("data/benchmark/v2_selective_retrieval_balanced")
_ORIGINAL_RESULTS = Path("data/eval/v2_selective")

Sweep = Annotated[Path | None, Option(help="Every threshold's figures (JSONL). Default: beside the summary.")]
Report = Annotated[Path | None, Option(help="The report (Markdown). Default: beside the summary.")]


@with_evaluation_flags
def eval_selective(
    options: EvalOptions,
    retriever: Annotated[str, Argument(help="As `arb eval` takes it.")],
    name: Annotated[str, Option(help="Its name in the report.")] = "",
    sweep: Sweep = None,
    report: Report = None,
    no_sandbox: opt.NoSandbox = False,
) -> None:
    """Find out whether any retriever knows when to abstain.

    Example: arb eval-selective hybrid work/mixed.jsonl --out work/hybrid_selective_summary.json
    """
    if not options.out:
        raise UsageError("give --out, beside which the other files are written")
    system = typed_system(retriever, options, name=name, timeout=None, no_sandbox=no_sandbox)
    run = run_system(replace(system, with_confidence=True), options.chosen_samples(), options)
    _write_and_print(run, options.out, options, sweep, report, as_json=options.as_json)


@with_evaluation_flags
def eval_selective_baseline(
    options: EvalOptions,
    ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical,
    sweep: Sweep = None,
    report: Report = None,
) -> None:
    """Sweep the threshold below which the lexical or the BM25 baseline abstains.

    Example: arb eval-selective-baseline --derived data/benchmark/v2_selective_retrieval_natural
    """
    from curation.retrieval.registry import parse_retriever

    derived = options.derived or _ORIGINAL_SAMPLES
    options = replace(options, derived=derived)
    stem = f"{derived.name}_{options.candidate_filter.value}_selective_{ranker.value}{options.stem_suffix}"
    system = replace(options.system(parse_retriever(ranker.value)), with_confidence=True)
    run = run_like_original(system, options.chosen_samples(), options, keep_no_gold=True)
    out = options.out or _ORIGINAL_RESULTS / f"{stem}_summary.json"
    _write_and_print(run, out, options, sweep, report, as_json=options.as_json or is_piped())


@with_evaluation_flags
def eval_selective_embedding(
    options: EvalOptions, embedding: EmbeddingOptions, sweep: Sweep = None, report: Report = None
) -> None:
    """Sweep the threshold below which an embedding model abstains.

    Example: arb eval-selective-embedding --model sentence-transformers/all-MiniLM-L6-v2 --version v2_abstention
    """
    options = embedding.with_places(options, "_selective")
    assert options.out is not None
    system = replace(embedding.system(options), with_confidence=True)
    run = run_like_original(system, embedding.chosen_samples(options), options, keep_no_gold=True)
    _write_and_print(run, options.out, options, sweep, report, as_json=options.as_json or is_piped())


def _write_and_print(
    run: "Run", out: Path, options: EvalOptions, sweep: Path | None, report: Path | None, *, as_json: bool
) -> None:
    from curation.reports.selective import SelectiveFiles, write_selective

    summary, tables = write_selective(run, SelectiveFiles.beside(out, options.details, sweep, report))
    if as_json:
        print_json(summary)
    else:
        print_tables(tables)


def report_selective_cv(
    details: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Any system's details; repeats.")
    ] = None,
    lexical_details: Annotated[Path | None, Option(help="The same as --details lexical=FILE.")] = None,
    bm25_details: Annotated[Path | None, Option(help="The same as --details BM25=FILE.")] = None,
    jina_details: Annotated[Path | None, Option(help="The same as --details Jina-0.5B=FILE.")] = None,
    folds: Annotated[int, Option(min=2, help="Each holds whole repositories.")] = 5,
    out: Annotated[Path, Option(help="The report (Markdown).")] = Path(
        "data/reports/v2_selective/selective_cv.md"
    ),
    json_out: Annotated[Path | None, Option(help="All its figures. Default: beside the report.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Compare systems' abstention, with thresholds that are chosen on other repositories.

    Example: arb report-selective-cv --details hybrid=work/hybrid_selective_details.jsonl --out work/cv.md
    """
    from curation.reports.selective import write_cross_validation

    named = {"lexical": lexical_details, "BM25": bm25_details, "Jina-0.5B": jina_details}
    paths = {name: path for name, path in named.items() if path}
    paths |= {name: Path(path) for name, path in opt.pairs(details, "NAME=FILE").items()}
    if not paths:
        raise UsageError("name the details of at least one system, with --details NAME=FILE")
    json_out = json_out or out.with_suffix(".json")
    content, tables = write_cross_validation(paths, folds, out, json_out)
    if not as_json and not is_piped():
        print_tables(tables)
        return
    natural = content["natural_only"]
    print_json(
        {
            "samples": content["samples"],
            "repos": content["repos"],
            "folds": folds,
            "methods": len(paths),
            "natural_samples": natural["samples"] if isinstance(natural, dict) else None,
            "markdown": out,
            "json": json_out,
        }
    )
