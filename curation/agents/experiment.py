"""`arb eval-agent`: retrieve, run the trials, and write what they come to."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from curation.agents.agent import CommandAgent
from curation.agents.outcomes import AgentSummary, Trial, count_by_prompt, efforts_by_prompt, failure_kind
from curation.agents.trials import JOURNAL, ORACLE, Experiment, run_trials
from curation.core.errors import DataError
from curation.core.files import locked
from curation.core.jsonl import read_records, write_json, write_jsonl
from curation.core.records import from_json, to_json
from curation.retrieval.registry import parse_retriever
from curation.sandbox.process import require_bubblewrap
from curation.scoring.system import System
from curation.workspace.guard import check_outputs

_DETAILS = "details.jsonl"


def run_experiment(experiment: Experiment, out: Path) -> AgentSummary:
    if experiment.sandbox.isolated:
        require_bubblewrap()
    check_outputs(out / _DETAILS, out / "summary.json")
    retrieved = _retrieve(experiment)
    with locked(out):
        trials = run_trials(retrieved, experiment, out, _reported(out / _DETAILS))
        details = [structs.replace(trial, failure=failure_kind(trial)) for trial in trials]
        summary = _summary(trials, experiment)
        write_jsonl(out / _DETAILS, map(to_json, details))
        write_json(out / "summary.json", to_json(summary))
        # The agent, its model or its service may change unseen, so a finished run is never served again.
        if all(trial.status.is_graded for trial in trials):
            (out / JOURNAL).unlink(missing_ok=True)
    return summary


def _reported(details: Path) -> set[tuple[str, float]]:
    """Returns the trials of the finished run that is in the folder. Format 2 left such a run's journal behind."""
    trials = (
        [from_json(Trial, record.value, details) for record in read_records(details)]
        if details.exists()
        else []
    )
    is_finished = all(trial.status.is_graded for trial in trials)
    return {(trial.folder, trial.seconds) for trial in trials if is_finished}


def require_grades(summary: AgentSummary, out: Path) -> None:
    ungraded = sum(counts.not_graded for counts in summary.prompts.values())
    if ungraded:
        raise DataError(
            f"{ungraded} attempts have no grade", path=out / _DETAILS, fix="A rerun tries them again."
        )


def _retrieve(experiment: Experiment) -> dict[str, list[str]]:
    """The files that the agent is told of, by sample id."""
    if experiment.retriever == ORACLE:
        return {sample.id: sample.gold_files for sample in experiment.benchmark.samples}
    system = System(parse_retriever(experiment.retriever), depth=experiment.top)
    [run] = experiment.benchmark.run([system])
    return {row["sample_id"]: row["top_files"][: experiment.top] for row in run.details}


def _summary(trials: Sequence[Trial], experiment: Experiment) -> AgentSummary:
    agent = experiment.agent
    summary = AgentSummary(
        agent=agent.name,
        retriever=experiment.retriever,
        top=experiment.top,
        sandbox=experiment.sandbox.isolated,
        prompts=count_by_prompt(trials),
        efforts=efforts_by_prompt(trials),
    )
    if not isinstance(agent, CommandAgent):
        return summary
    has_network = agent.network or not agent.isolated
    return structs.replace(summary, network=has_network, test_environment=experiment.test_environment)
