"""Scoring what agents read on their way."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_fields, print_json, print_table, say
from curation.workspace.guard import check_outputs, refuse_frozen

if TYPE_CHECKING:
    from curation.trajectories.evaluation import TrajectoryEvaluation, TrajectorySummary

# Where the original keeps them.
RESULTS = Path("data/eval/v1_4")
_COLUMNS = {
    "Gold seen": "retrieved_file_recall",
    "Gold read": "final_file_recall",
    "Gold used": "utilized_file_recall",
    "Reads that are gold": "final_file_precision",
    "Repeats": "trajectory_redundancy",
}

Out = Annotated[Path, Option(help="The summary to write (JSON).")]


def eval_trajectories(
    workspace: opt.Workspace,
    logs: Annotated[
        list[Path], Argument(help="Logs of steps, of mini-swe-agent, SWE-agent or ATIF, or their folders.")
    ],
    derived: Annotated[
        str, Option(help="A version's name, a folder or a sample file.")
    ] = "data/benchmark/v1_3",
    out: Out = RESULTS / "trajectory_summary.json",
    details: opt.Details = None,
    model_label: Annotated[str, Option(help="The agent's name.")] = "trajectory-log",
    supporting_context_annotations: Annotated[
        Path | None,
        Option(help="JSONL of sample_id and supporting_context_files, to replace the samples' own."),
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Score the files and lines that an agent read, from its logs.

    Example: arb eval-trajectories runs/ --derived work/issues.jsonl --out work/agent_summary.json
    """
    from curation.trajectories.evaluation import evaluate_logs, read_supporting_files

    refuse_frozen(out, details)
    benchmark = workspace.open([derived])
    supporting = (
        read_supporting_files(supporting_context_annotations) if supporting_context_annotations else {}
    )
    evaluation = evaluate_logs(logs, benchmark.samples, benchmark.finder, supporting)
    write_and_print(evaluation, evaluation.summary("trajectory", model_label), out, details, as_json=as_json)


def write_and_print(
    evaluation: "TrajectoryEvaluation",
    summary: "TrajectorySummary",
    out: Path,
    details: Path | None,
    *,
    as_json: bool,
) -> None:
    from curation.core.jsonl import write_json, write_jsonl
    from curation.core.records import to_json
    from curation.scoring.run import details_path

    details = details or details_path(out)
    check_outputs(out, details)
    write_jsonl(details, map(to_json, evaluation.results))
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
