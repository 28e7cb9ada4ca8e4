"""Each sample under each prompt, saved as it ends."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from msgspec import structs

from curation.agents.agent import NO_ENVIRONMENT, UNANSWERED, Agent, Assignment, CommandAgent
from curation.agents.grading import PatchStatus, grade
from curation.agents.outcomes import Trial
from curation.agents.packing import pack
from curation.agents.prompts import prompt_for
from curation.agents.workplace import TestEnvironment
from curation.benchmark import Benchmark
from curation.core.errors import DataError
from curation.core.files import write_file
from curation.core.journal import Journal
from curation.core.jsonl import digest
from curation.core.progress import notice, progress
from curation.core.records import from_json, to_json
from curation.logs.secrets import mask_secrets
from curation.proving.case import Case
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions
from curation.sandbox.sealed_history import SealedHistory
from curation.trajectories.evaluation import score_own_log
from curation.trajectories.replay import Tree

ORACLE = "oracle"
JOURNAL = ".journal"
# Where the agent never got to work, its empty patch says nothing of it.
_STATUS_OF_ERROR = {UNANSWERED: PatchStatus.NO_ANSWER, NO_ENVIRONMENT: PatchStatus.BROKEN_ENVIRONMENT}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    agent: Agent
    prompts: Sequence[str]
    retriever: str
    # How many files are retrieved, and the most tokens of their code that a prompt embeds.
    top: int
    budget: int
    benchmark: Benchmark
    # For grading.
    sandbox: SandboxOptions
    # Whether an agent that is a command works in the environment that proved the sample.
    test_environment: bool = True


@dataclass(frozen=True, kw_only=True)
class _Job:
    key: str
    repo: str
    sample: Sample
    prompt: str
    agent: Agent
    assignment: Assignment
    case: Case
    sandbox: SandboxOptions


@dataclass(frozen=True)
class _FinishedJob:
    key: str
    trial: Trial
    # What to keep in the trial's folder, by name.
    files: Mapping[str, bytes]


def run_trials(
    retrieved: Mapping[str, Sequence[str]],
    experiment: Experiment,
    out: Path,
    reported: Set[tuple[str, float]],
) -> list[Trial]:
    """Runs the trials, but for those of an unfinished run. `reported` names those of a finished one."""
    samples = experiment.benchmark.samples
    journal = Journal(out / JOURNAL)
    trials = {key: from_json(Trial, saved, out / JOURNAL) for key, saved in journal.results.items()}
    done = {
        key
        for key, trial in trials.items()
        if trial.status.is_graded and (trial.folder, trial.seconds) not in reported
    }
    keys = {
        (sample.id, prompt): _key(sample, prompt, retrieved[sample.id], experiment)
        for sample in samples
        for prompt in experiment.prompts
    }

    if resumed := len(done.intersection(keys.values())):
        notice(
            f"{resumed} of {len(keys)} attempts come from a run that did not finish. "
            f"Delete {out / JOURNAL} to make them again."
        )

    def jobs() -> Iterator[_Job]:
        for sample in sorted(samples, key=lambda sample: sample.repo):
            own_keys = {prompt: keys[sample.id, prompt] for prompt in experiment.prompts}
            pending = {prompt: key for prompt, key in own_keys.items() if key not in done}
            if pending:
                yield from _jobs_of(sample, pending, retrieved[sample.id], experiment)

    with progress("Running the agent", len(set(keys.values()) - done)) as advance:
        for finished in experiment.benchmark.workers.map(_run, jobs()):
            for name, content in finished.files.items():
                write_file(out / finished.trial.folder / name, content)
            journal.add(finished.key, to_json(finished.trial))
            trials[finished.key] = finished.trial
            advance(1)
    return [trials[key] for key in keys.values()]


def _key(sample: Sample, prompt: str, retrieved: Sequence[str], experiment: Experiment) -> str:
    told = [retrieved, experiment.budget, experiment.retriever == ORACLE]
    if _has_test_environment(experiment):
        told.append("test environment")
    if isinstance(experiment.agent, CommandAgent) and experiment.agent.env:
        told.append(digest(experiment.agent.env))
    settings = experiment.benchmark.finder.settings(sample.repo)
    grading = [asdict(experiment.sandbox), settings.identity()]
    return digest([sample.row, prompt, repr(experiment.agent), told, grading])


def _has_test_environment(experiment: Experiment) -> bool:
    return experiment.test_environment and isinstance(experiment.agent, CommandAgent)


def _jobs_of(
    sample: Sample, keys: Mapping[str, str], retrieved: Sequence[str], experiment: Experiment
) -> Iterator[_Job]:
    """A job for each prompt that `keys` names."""
    case = Case.of(sample, experiment.benchmark.finder)
    repository = experiment.benchmark.finder.get(sample.repo, [sample.base_commit])
    history = None
    if isinstance(experiment.agent, CommandAgent):
        history = SealedHistory.of(repository, sample.base_commit)
    code = ""
    if "embedded" in keys:
        first = sample.spans if experiment.retriever == ORACLE else ()
        snapshot = experiment.benchmark.corpus.snapshot(sample.ref)
        code = pack(snapshot, retrieved, sample.query.prose, experiment.budget, first)
    for prompt, key in keys.items():
        assignment = Assignment(
            sample_id=sample.id,
            prompt=prompt_for(prompt, sample, retrieved, code),
            retrieved=retrieved,
            base=case.base,
            history=history,
            environment=TestEnvironment.of(case) if _has_test_environment(experiment) else None,
            repositories=[*experiment.benchmark.finder.folders, repository.git_dir],
        )
        yield _Job(
            key=key,
            repo=sample.repo,
            sample=sample,
            prompt=prompt,
            agent=experiment.agent,
            assignment=assignment,
            case=case,
            sandbox=experiment.sandbox,
        )


def _with_trajectory(trial: Trial, job: _Job, log: bytes) -> Trial:
    """A log that cannot be read costs these figures, and not the grade."""
    base = job.assignment.base
    tree = Tree(base.keys(), lambda path: base[path].text)
    try:
        result = score_own_log(
            log, Path(trial.folder, "trajectory.json"), job.sample, tree, edited=trial.edited
        )
    except DataError as error:
        notice(str(error))
        return trial
    return structs.replace(trial, trajectory_metrics=result.metrics, effort=result.effort)


def _run(job: _Job) -> _FinishedJob:
    started = time.monotonic()
    attempt = job.agent.attempt(job.assignment)
    seconds = attempt.seconds or time.monotonic() - started
    graded = grade(job.sample, job.case, attempt.patch, job.sandbox)
    sample_folder = quote(job.sample.id, safe="").replace(".", "%2E")
    trial = Trial(
        sample_id=job.sample.id,
        prompt=job.prompt,
        status=_STATUS_OF_ERROR.get(attempt.error, graded.status),
        agent_trouble=attempt.error,
        gold_files=job.sample.gold_files,
        retrieved=list(job.assignment.retrieved),
        edited=graded.edited,
        patch_sha256=hashlib.sha256(attempt.patch).hexdigest() if attempt.patch else None,
        seconds=round(seconds, 2),
        tokens=attempt.tokens,
        folder=f"{sample_folder}/{job.prompt}-{job.key[:8]}",
    )
    files = {
        "patch.diff": attempt.patch,
        "prompt.txt": job.assignment.prompt.encode(),
        "agent.log": mask_secrets(attempt.log).encode(),
        "tests.log": mask_secrets(graded.output).encode(),
    }
    if attempt.trajectory:
        files["trajectory.json"] = mask_secrets(attempt.trajectory.decode(errors="replace")).encode()
        trial = _with_trajectory(trial, job, attempt.trajectory)
    return _FinishedJob(job.key, trial, {name: attempt.masked(content) for name, content in files.items()})
