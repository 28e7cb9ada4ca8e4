"""`arb eval-agent`: retrieve, run the trials, and write what they come to."""

from collections.abc import Sequence
from pathlib import Path

from curation.agents.outcomes import failure_kind, summarise
from curation.agents.trials import ORACLE, Experiment, run_trials
from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import locked
from curation.core.jsonl import Json, write_json, write_jsonl
from curation.retrieval.registry import parse_retriever
from curation.samples.sample import Sample
from curation.scoring.evaluate import System, evaluate

_FORMAT_VERSION = 1
_DETAILS = "details.jsonl"


def run_experiment(samples: Sequence[Sample], experiment: Experiment, out: Path, workers: Workers) -> Json:
    retrieved = {sample.id: sample.gold_files for sample in samples}
    if experiment.retriever != ORACLE:
        system = System(parse_retriever(experiment.retriever), depth=experiment.top)
        [run] = evaluate([system], samples, experiment.corpus, workers=workers, finder=experiment.finder)
        retrieved = {row["sample_id"]: row["top_files"] for row in run.details}
    about = {
        "retriever": experiment.retriever,
        "top": experiment.top,
        "sandbox": experiment.conditions.isolated,
    }
    with locked(out):
        rows = run_trials(samples, retrieved, experiment, out, workers)
        summary = {
            "schema_version": _FORMAT_VERSION,
            **experiment.agent.describe(),
            **about,
            "prompts": summarise(rows),
        }
        write_jsonl(
            out / _DETAILS,
            (row | {"schema_version": _FORMAT_VERSION, "failure": failure_kind(row)} for row in rows),
        )
        write_json(out / "summary.json", summary)
    return summary


def require_grades(summary: Json, out: Path) -> None:
    if ungraded := sum(its["not_graded"] for its in summary["prompts"].values()):
        raise DataError(
            f"{ungraded} attempts have no grade", path=out / _DETAILS, fix="A rerun tries them again."
        )
