"""Scoring what agents read on their way."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, say
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import version_of

if TYPE_CHECKING:
    from curation.trajectories.evaluation import Evaluation, TrajectorySummary

_ORIGINAL_RESULTS = Path("data/eval/v1_4")
_COLUMNS = {
    "Gold seen": "retrieved_file_recall",
    "Gold read": "final_file_recall",
    "Gold used": "utilized_file_recall",
    "Reads that are gold": "final_file_precision",
    "Repeats": "trajectory_redundancy",
}

Out = Annotated[Path, Option(help="The summary to write (JSON).")]


def eval_trajectories(
    logs: Annotated[
        list[Path], Argument(help="Logs of steps, of mini-swe-agent, SWE-agent or ATIF, or their folders.")
    ],
    derived: Annotated[Path, Option(help="The version's folder, or a sample file.")] = Path(
        "data/benchmark/v1_3"
    ),
    out: Out = _ORIGINAL_RESULTS / "trajectory_summary.json",
    details: opt.Details = None,
    model_label: Annotated[str, Option(help="The agent's name.")] = "trajectory-log",
    supporting_context_annotations: Annotated[
        Path | None,
        Option(help="JSONL of sample_id and supporting_context_files, to replace the samples' own."),
    ] = None,
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    as_json: opt.AsJson = False,
) -> None:
    """Score the files and lines that an agent read, from its logs.

    Example: arb eval-trajectories runs/ --derived work/issues.jsonl --out work/agent_summary.json
    """
    from curation.repos.finder import RepoFinder
    from curation.trajectories.evaluation import evaluate_logs, read_supporting_files

    refuse_frozen(out, details)
    samples = opt.chosen_samples([derived])
    supporting = (
        read_supporting_files(supporting_context_annotations) if supporting_context_annotations else {}
    )
    finder = RepoFinder.configured(repos_dir, remote_base).for_version(version_of(derived))
    evaluation = evaluate_logs(logs, samples, finder, supporting)
    _write_and_print(evaluation, evaluation.summary("trajectory", model_label), out, details, as_json=as_json)


def eval_ranked_context(
    baseline_details: Annotated[Path, Option(help="The details of any retriever.")],
    top_k: Annotated[int, Option(min=1, help="How many files count as read.")] = 3,
    out: Out = _ORIGINAL_RESULTS / "ranked_context_summary.json",
    details: opt.Details = None,
    model_label: Annotated[str, Option(help="Default: after the details' file.")] = "",
    as_json: opt.AsJson = False,
) -> None:
    """Score a retriever's first files as a trajectory, to set it beside agents.

    Example: arb eval-ranked-context --baseline-details work/bm25_details.jsonl --out work/top3_summary.json
    """
    from curation.trajectories.evaluation import evaluate_ranked_context

    refuse_frozen(out, details)
    evaluation = evaluate_ranked_context(baseline_details, top_k)
    label = model_label or f"{baseline_details.stem}@{top_k}-context"
    summary = evaluation.ranked_summary(label, top_k)
    _write_and_print(evaluation, summary, out, details, as_json=as_json)


def _write_and_print(
    evaluation: "Evaluation", summary: "TrajectorySummary", out: Path, details: Path | None, *, as_json: bool
) -> None:
    from curation.core.jsonl import write_json, write_jsonl
    from curation.core.records import to_json
    from curation.scoring.run import details_path

    write_jsonl(details or details_path(out), map(to_json, evaluation.results))
    write_json(out, to_json(summary))
    if as_json or is_piped():
        print_json(to_json(summary))
        return
    rows = [
        (task, int(means["samples"]), *(means[metric] for metric in _COLUMNS.values()))
        for task, means in summary.metrics.items()
    ]
    print_table(("Task", "Samples", *_COLUMNS), rows, summary.model)
    if summary.effort:
        print_fields(to_json(summary.effort))
    for reason, count in summary.skipped.items():
        say(f"Skipped {count}: {reason}")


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
