"""The original's commands for leaderboards, cross-validation and trajectories."""

from pathlib import Path
from typing import Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_json, print_tables, say
from curation.cli.trajectories import RESULTS, Out, write_and_print
from curation.core.errors import DataError, UsageError, some
from curation.workspace.guard import check_outputs, refuse_frozen


def report_models(
    eval_dir: Annotated[Path, Option(help="The folder of summaries.")] = Path("data/eval/v0_1"),
    out: Annotated[Path, Option(help="The Markdown to write.")] = Path(
        "data/reports/v0_1/model_leaderboard.md"
    ),
    json_out: Annotated[Path | None, Option(help="The JSON to write. Default: beside the Markdown.")] = None,
    required_baseline: Annotated[list[str] | None, Option(help="Fail without this system; repeats.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Write the leaderboard of a folder of results.

    Example: arb report-models --eval-dir eval/v1 --out work/leaderboard.md
    """
    from curation.core.files import write_file
    from curation.core.jsonl import write_json
    from curation.reports.leaderboard import leaderboard_of_folder
    from curation.reports.leaderboard_tables import as_markdown, tables

    board = leaderboard_of_folder(eval_dir)
    json_out = json_out or out.with_suffix(".json")
    if out == json_out:
        raise UsageError(
            "--out is the Markdown, and the JSON would replace it", path=out, fix="End it in .md."
        )
    check_outputs(out, json_out)
    present = {name for each in board.standings for name in (each.row["model"], each.row["model_label"])}
    absent = [name for name in required_baseline or () if name not in present]
    stored = board.to_json()
    stored["contains_required_baselines"] = not absent
    stored["missing_required_baselines"] = absent
    write_file(out, as_markdown(board))
    write_json(json_out, stored)
    if as_json or is_piped():
        print_json(
            {
                "eval_dir": eval_dir,
                "summaries": stored["summary_count"],
                "rows": stored["row_count"],
                "markdown": out,
                "json": json_out,
                "contains_required_baselines": not absent,
                "missing_required_baselines": absent,
            }
        )
    else:
        print_tables(tables(board))
        for caution in board.cautions:
            say(caution)
        say(f"Wrote {out} and {json_out}")
    if absent:
        raise DataError(
            f"no results of {some(absent)}", path=eval_dir, fix=f"It has {some(sorted(present), 12)}."
        )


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


def eval_ranked_context(
    baseline_details: Annotated[Path, Option(help="The details of any retriever.")],
    top_k: Annotated[int, Option(min=1, help="How many files count as read.")] = 3,
    out: Out = RESULTS / "ranked_context_summary.json",
    details: opt.Details = None,
    model_label: Annotated[str, Option(help="Default: after the details' file.")] = "",
    as_json: opt.AsJson = False,
) -> None:
    """Score a retriever's first files as a trajectory, to set it beside agents.

    Example: arb eval-ranked-context --baseline-details work/bm25_details.jsonl --out work/top3_summary.json
    """
    from curation.trajectories.evaluation import evaluate_ranked_context

    evaluation = evaluate_ranked_context(baseline_details, top_k)
    label = model_label or f"{baseline_details.stem}@{top_k}-context"
    summary = evaluation.ranked_summary(label, top_k)
    write_and_print(evaluation, summary, out, details, as_json=as_json)


def record_trajectory_step(
    path: Annotated[
        str, Option(help="The file that entered the agent's context, from the repository's root.")
    ],
    log: Annotated[Path, Option(envvar="ARB_TRAJECTORY_LOG", help="Default: ARB_TRAJECTORY_LOG.")],
    sample_id: Annotated[str, Option(envvar="ARB_SAMPLE_ID", help="Default: ARB_SAMPLE_ID.")],
    start_line: Annotated[int | None, Option(help="The first line that was read.")] = None,
    end_line: Annotated[int | None, Option(help="The last.")] = None,
    final: Annotated[bool, Option("--final", help="It is among what the agent settled on.")] = False,
    used: Annotated[bool, Option("--used", help="The agent made use of it.")] = False,
    step: Annotated[int, Option(min=0, help="Its number. Default: the sample's next.")] = 0,
    tool: Annotated[str, Option(help="What read it.")] = "read",
    kind: Annotated[str, Option(help="file, symbol or block.")] = "block",
    symbol: Annotated[str, Option(help="The name that these lines define.")] = "",
    content_hash: Annotated[str, Option(help="Tells a repeat from a read of changed lines.")] = "",
    repo_root: Annotated[Path | None, Option(help="A checkout, from which to compute that hash.")] = None,
    run_id: Annotated[str | None, Option(help="Is stored with the step.")] = None,
    model_label: Annotated[str | None, Option(help="Is stored with the step.")] = None,
) -> None:
    """Append one step to a log for `arb eval-trajectories`.

    Example: arb record-trajectory-step --log work/steps.jsonl --sample-id s1 --path src/app.py --final
    """
    from curation.trajectories import steps

    refuse_frozen(log)
    if repo_root and not content_hash:
        content_hash = steps.content_hash(repo_root / path, start_line, end_line)
    new = steps.Step(
        step=step,
        path=path,
        tool=tool,
        start_line=start_line,
        end_line=end_line,
        kind=kind,
        symbol=symbol,
        content_hash=content_hash,
        is_final_context=final,
        is_utilized_context=used,
    )
    print_json(steps.record_step(log, sample_id, new, run_id=run_id, model=model_label))
