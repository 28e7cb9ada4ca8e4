"""Each sample under each prompt, saved as it ends."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from curation.agents.agent import UNANSWERED, Agent, Assignment, CommandAgent
from curation.agents.grading import grade
from curation.agents.packing import pack
from curation.agents.prompts import prompt_for
from curation.agents.seal import Past
from curation.core.executor import Workers
from curation.core.files import write_file
from curation.core.journal import Journal
from curation.core.jsonl import Json, digest
from curation.core.progress import progress
from curation.corpus.corpus import Corpus
from curation.proving.case import Case
from curation.repos.finder import RepoFinder
from curation.repos.settings import load_settings
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions

ORACLE = "oracle"
# Neither says anything of the agent, so a rerun tries them again.
UNGRADED = ("broken_environment", "no_answer")


@dataclass(frozen=True)
class Experiment:
    agent: Agent
    prompts: Sequence[str]
    retriever: str
    top: int
    budget: int
    corpus: Corpus
    finder: RepoFinder
    conditions: SandboxOptions
    config: Path | None = None


@dataclass(frozen=True)
class _Trial:
    key: str
    repo: str
    sample: Sample
    prompt: str
    agent: Agent
    assignment: Assignment
    case: Case
    conditions: SandboxOptions


def run_trials(
    samples: Sequence[Sample],
    retrieved: Mapping[str, Sequence[str]],
    experiment: Experiment,
    out: Path,
    workers: Workers,
) -> list[Json]:
    journal = Journal(out / ".journal")
    keys = {
        (sample.id, prompt): _key(sample, prompt, retrieved[sample.id], experiment)
        for sample in samples
        for prompt in experiment.prompts
    }
    done = {key for key, row in journal.results.items() if row["status"] not in UNGRADED}

    def trials() -> Iterator[_Trial]:
        for sample in sorted(samples, key=lambda sample: sample.repo):
            if pending := {
                prompt: key for prompt in experiment.prompts if (key := keys[sample.id, prompt]) not in done
            }:
                yield from _prepare(sample, pending, retrieved[sample.id], experiment)

    with progress("Running the agent", len(set(keys.values()) - done)) as advance:
        for key, row, files in workers.map(_run, trials()):
            folder = Path(quote(row["sample_id"], safe="").replace(".", "%2E"), f"{row['prompt']}-{key[:8]}")
            for name, content in files.items():
                write_file(out / folder / name, content)
            journal.add(key, row | {"folder": folder.as_posix()})
            advance(1)
    return [journal.results[key] for key in keys.values()]


def _key(sample: Sample, prompt: str, retrieved: Sequence[str], experiment: Experiment) -> str:
    told = [retrieved, experiment.budget, experiment.retriever == ORACLE]
    grading = [
        asdict(experiment.conditions),
        asdict(load_settings(sample.repo, experiment.finder, experiment.config)),
    ]
    return digest([sample.row, prompt, repr(experiment.agent), told, grading])


def _prepare(
    sample: Sample, pending: Mapping[str, str], retrieved: Sequence[str], experiment: Experiment
) -> Iterator[_Trial]:
    case, agent = Case.of(sample, experiment.finder, experiment.config), experiment.agent
    code, repository = "", experiment.finder.get(sample.repo, [sample.base_commit])
    past = Past.of(repository, sample.base_commit) if isinstance(agent, CommandAgent) else None
    if "embedded" in pending:
        first = sample.spans if experiment.retriever == ORACLE else ()
        code = pack(
            experiment.corpus.snapshot(sample.ref), retrieved, sample.query.prose, experiment.budget, first
        )
    for prompt, key in pending.items():
        assignment = Assignment(
            sample.id,
            prompt_for(prompt, sample, retrieved, code),
            retrieved,
            case.base,
            past,
            [experiment.finder.repos_dir, repository.git_dir],
        )
        yield _Trial(key, sample.repo, sample, prompt, agent, assignment, case, experiment.conditions)


def _run(trial: _Trial) -> tuple[str, Json, dict[str, bytes]]:
    started = time.monotonic()
    attempt = trial.agent.attempt(trial.assignment)
    seconds, sample, retrieved = time.monotonic() - started, trial.sample, trial.assignment.retrieved
    graded = grade(sample, trial.case, attempt.patch, trial.conditions)
    row = {
        "sample_id": sample.id,
        "prompt": trial.prompt,
        "status": "no_answer" if attempt.trouble == UNANSWERED else graded.status,
        "agent_trouble": attempt.trouble,
        "gold_files": sample.gold_files,
        "retrieved": list(retrieved),
        "edited": graded.edited,
        "patch_sha256": hashlib.sha256(attempt.patch).hexdigest() if attempt.patch else None,
        "seconds": round(seconds, 2),
        "tokens": attempt.tokens,
    }
    files = {"prompt.txt": trial.assignment.prompt, "agent.log": attempt.log, "tests.log": graded.output}
    saved = {"patch.diff": attempt.patch} | {name: text.encode() for name, text in files.items()}
    return trial.key, row, {name: attempt.masked(content) for name, content in saved.items()}
