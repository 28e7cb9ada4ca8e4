"""Localise, then patch."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_json, print_table, say
from curation.core.errors import DataError, UsageError, some
from curation.sandbox.limits import Limits
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import place_of

if TYPE_CHECKING:
    from curation.agents.locate import Hit
    from curation.agents.outcomes import AgentSummary
    from curation.core.api_client import Chat

Budget = Annotated[int, Option(min=1, help="The most tokens of packed code.")]
Top = Annotated[int, Option("--top", "-k", min=1, help="How many files.")]


def _chat(model: str, timeout: float = 120) -> "Chat":
    from curation.core.api_client import Chat, Endpoint

    return Chat(Endpoint.from_environment("OPENAI", timeout), model)


def locate(
    text: Annotated[
        str | None, Argument(help="An issue, a failure or an intent. Default: standard input.")
    ] = None,
    repo: Annotated[Path, Option(help="A working tree or a bare repository.")] = Path(),
    commit: Annotated[str | None, Option(help="Search this commit, not the working tree.")] = None,
    retriever: Annotated[str, Option(help="Any retriever.")] = "hybrid",
    task: Annotated[
        str, Option(help="issue2code and trace2code look for source files, code2test for tests.")
    ] = "issue2code",
    top: Top = 10,
    pack: Annotated[bool, Option("--pack", help="Print the code itself.")] = False,
    budget: Budget = 8000,
    rerank: Annotated[
        str | None, Option(help="A chat model at OPENAI_BASE_URL to reorder the files.")
    ] = None,
    config: opt.Config = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Find the files and lines that a text is about.

    Example: arb locate "a truncated chunk file is not reported" --repo .
    """
    from curation.agents import locate as locating
    from curation.agents import packing
    from curation.core.executor import Workers
    from curation.repos.finder import RepoFinder
    from curation.retrieval.registry import parse_retriever
    from curation.samples.query import Query
    from curation.samples.task import tasks

    if text in (None, "-") and not sys.stdin.isatty():
        text = sys.stdin.buffer.read().decode(errors="replace")
    if task not in tasks():
        raise UsageError(f"--task is one of {', '.join(tasks())}")
    if not text or not text.strip():
        raise UsageError("give a text to look for")
    text_field = tasks()[task].prose_fields[0]
    query = Query(tasks()[task], {text_field: text.encode(errors="replace").decode()})
    ranker = parse_retriever(retriever)
    with Workers(jobs) as workers:
        snapshot, history = locating.read_place(repo, commit, ranker.history_depth, workers)
    if not snapshot.files:
        raise DataError("holds no text files", path=repo)
    roles = locating.roles_at(repo, commit, RepoFinder.configured(config=config))
    hits = locating.locate(query, snapshot, history, roles, ranker, top)
    if rerank:
        hits = locating.rerank_by_chat(query.prose, hits, _chat(rerank))
    code = packing.pack(snapshot, [hit.path for hit in hits], query.prose, budget) if pack else None
    _print_hits(hits, code, as_json=as_json)


def _print_hits(hits: list["Hit"], code: str | None, *, as_json: bool) -> None:
    if as_json:
        print_json({"files": list(map(_hit_as_json, hits)), "code": code})
    elif code is None:
        rows = []
        for rank, hit in enumerate(hits, 1):
            lines = [f"{span.start_line}-{span.end_line} {span.symbol}".strip() for span in hit.spans]
            rows.append((rank, hit.path, lines))
        print_table(("#", "File", "Lines"), rows)
    elif is_piped():
        print(code)
    else:
        say(code)


def _hit_as_json(hit: "Hit") -> object:
    spans = [
        {"start_line": span.start_line, "end_line": span.end_line, "symbol": span.symbol}
        for span in hit.spans
    ]
    return {"path": hit.path, "spans": spans}


def seal(
    workspace: opt.Workspace,
    choice: opt.SampleNames,
    sample_id: Annotated[str, Argument(help="The sample's id.")],
    out: Annotated[Path, Option(help="The new repository.")],
) -> None:
    """Make a repository at a sample's base commit, with no trace of what came after.

    Example: arb seal 27801f382096eabc8e450072 v1 --out work/sealed
    """
    from curation.core.files import atomic_folder
    from curation.sandbox.sealed_history import SealedHistory

    benchmark = workspace.open(choice.names)
    sample = next((sample for sample in benchmark.samples if sample.id == sample_id), None)
    if sample is None:
        raise DataError(f"there is no sample {sample_id}", path=choice.names[0])
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError("this exists already", path=out, fix="Name a new folder.")
    repository = benchmark.finder.get(sample.repo, [sample.base_commit])
    if repository.missing_commits([sample.base_commit]):
        raise sample.error(f"{sample.repo} has no commit {sample.base_commit}")
    with atomic_folder(out) as folder:
        SealedHistory.of(repository, sample.base_commit).unpack(folder)
    say(f"Sealed {sample.ref} in {out}")


def eval_agent(
    workspace: opt.ClusterWorkspace,
    choice: opt.SampleChoice,
    tests: opt.TestRuns,
    out: Annotated[Path, Option(help="The folder for results, prompts, patches and logs.")],
    agent: Annotated[
        str | None, Option(help="A shell command; it gets the prompt on standard input.")
    ] = None,
    model: Annotated[
        str | None, Option(help="Use the built-in stage two, with this model at OPENAI_BASE_URL.")
    ] = None,
    predictions: Annotated[Path | None, Option(help="Grade this SWE-bench prediction file.")] = None,
    prompt: Annotated[
        list[str] | None, Option(help="none, hint, constraint or embedded; repeats. Default: all.")
    ] = None,
    retriever: Annotated[str, Option(help="Any retriever, or oracle for the gold.")] = "hybrid",
    top: Top = 5,
    budget: Budget = 8000,
    env: Annotated[
        list[str] | None, Option(help="Pass this environment variable to the agent; repeats.")
    ] = None,
    expose: Annotated[list[Path] | None, Option(help="Let the agent read this path; repeats.")] = None,
    network: Annotated[
        bool, Option("--network", help="Give the agent the network. Grading never has it.")
    ] = False,
    no_test_environment: Annotated[
        bool,
        Option("--no-test-environment", help="Do not give the agent the environment that proved the sample."),
    ] = False,
    agent_timeout: Annotated[float, Option(min=0.1, help="Seconds for one attempt.")] = 1800,
    as_json: opt.AsJson = False,
) -> None:
    """Run an agent on proven samples in sealed trees, and grade its patches by the tests.

    Example: arb eval-agent work/proven.jsonl --agent 'my-agent --fix' --retriever hybrid --out work/agent
    """
    from curation.agents import agent as agents
    from curation.agents import swebench
    from curation.agents.experiment import require_grades, run_experiment
    from curation.agents.trials import Experiment

    _require_one_agent(agent, model, predictions)
    prompts = _prompts(prompt, agent, model)
    passed_variables = _variables(env or [])
    refuse_frozen(out)
    whole = workspace.open(choice.names)
    proven = swebench.proven(whole.samples)
    patcher: agents.Agent
    if predictions:
        patcher = agents.Predictions(swebench.read_predictions(predictions, proven))
    elif model:
        patcher = agents.ChatAgent(_chat(model, agent_timeout))
    else:
        patcher = agents.CommandAgent(
            command=agent or "",
            isolated=not tests.no_sandbox,
            network=network,
            limits=Limits(agent_timeout, tests.memory),
            env=passed_variables,
            exposed=[path.resolve() for path in expose or ()],
            hidden=[*(place_of(name, workspace.root) for name in choice.names), out],
        )
    experiment = Experiment(
        benchmark=choice.narrow(whole.with_samples(proven)),
        agent=patcher,
        prompts=prompts,
        retriever=retriever,
        top=top,
        budget=budget,
        sandbox=tests.sandbox,
        test_environment=not no_test_environment,
    )
    summary = run_experiment(experiment, out)
    _print_outcomes(summary, as_json=as_json)
    require_grades(summary, out)


def _require_one_agent(agent: str | None, model: str | None, predictions: Path | None) -> None:
    if len([given for given in (agent, model, predictions) if given]) != 1:
        raise UsageError("give exactly one of --agent, --model and --predictions")
    try:
        shlex.split(agent or "")
    except ValueError as error:
        raise UsageError(f"cannot read the --agent command: {error}") from error


def _prompts(asked: list[str] | None, agent: str | None, model: str | None) -> list[str]:
    from curation.agents.prompts import PROMPTS

    possible = ["none"]
    if agent:
        possible = list(PROMPTS)
    elif model:
        possible = ["embedded"]
    prompts = [name.strip() for typed in asked or possible for name in typed.split(",")]
    if not set(prompts) <= set(possible):
        raise UsageError(f"--prompt can be {', '.join(possible)} here")
    return prompts


def _variables(names: list[str]) -> dict[str, str]:
    # A value that was typed after the name by mistake may be a secret, and is not repeated.
    unset = [name.partition("=")[0] for name in names if name not in os.environ]
    if unset:
        raise UsageError(f"--env names a variable that is not set: {some(unset)}")
    return {name: os.environ[name] for name in names}


def _print_outcomes(summary: "AgentSummary", *, as_json: bool) -> None:
    from curation.agents.outcomes import PromptCounts
    from curation.core.records import to_json

    if as_json:
        print_json(to_json(summary))
        return
    rows = [
        (name.replace("_", " "), *(getattr(counts, name) for counts in summary.prompts.values()))
        for name in PromptCounts.__struct_fields__
    ]
    print_table(("", *summary.prompts), rows)
    if summary.efforts:
        efforts = [to_json(effort) for effort in summary.efforts.values()]
        rows = [(name.replace("_", " "), *(effort[name] for effort in efforts)) for name in efforts[0]]
        print_table(("From its logs", *summary.efforts), rows)
