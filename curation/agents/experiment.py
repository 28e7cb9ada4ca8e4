"""`arb eval-agent`: retrieve, run the trials, and write what they come to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from curation.agents.agent import CommandAgent
from curation.agents.outcomes import AgentSummary, Trial, count_by_prompt, efforts_by_prompt, failure_kind
from curation.agents.trials import ORACLE, Experiment, run_trials
from curation.core.errors import DataError
from curation.core.files import locked
from curation.core.jsonl import write_json, write_jsonl
from curation.core.records import to_json
from curation.retrieval.registry import parse_retriever
from curation.sandbox.process import require_bubblewrap
from curation.scoring.rules import PUBLISHED
from curation.scoring.system import System

_DETAILS = "details.jsonl"


def run_experiment(experiment: Experiment, out: Path) -> AgentSummary:
    if experiment.sandbox.isolated:
        require_bubblewrap()
    retrieved = _retrieve(experiment)
    with locked(out):
        trials = run_trials(retrieved, experiment, out)
        details = [structs.replace(trial, failure=failure_kind(trial)) for trial in trials]
        summary = _summary(trials, experiment)
        write_jsonl(out / _DETAILS, map(to_json, details))
        write_json(out / "summary.json", to_json(summary))
    return summary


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
    [run] = replace(experiment.benchmark, protocol=PUBLISHED).run([system])
    return {row["sample_id"]: row["top_files"] for row in run.details}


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
