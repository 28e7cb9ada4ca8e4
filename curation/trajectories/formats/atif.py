"""The Agent Trajectory Interchange Format, which Harbor writes for many agents. Each has tools of its own."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from curation.core.errors import DataError
from curation.core.jsonl import Json, Record, read_json
from curation.core.records import from_json
from curation.trajectories.agent_log import AgentLog, Turn, text_of
from curation.trajectories.formats.mini_swe_agent import commands_in, output_in
from curation.trajectories.formats.swe_agent import turn_of
from curation.trajectories.shell import patched_paths

_PATH_KEYS = ("file_path", "path", "filePath", "absolute_path", "target_file", "notebook_path")
_COMMAND_KEYS = ("command", "cmd", "keystrokes")
_MINI = "mini-swe-agent"
_WRAPPED = re.compile(r'\s*\{\s*"(?:returncode|exit_code|output|stdout)":')
# By the words in a tool's name, or in the `command` of an editor.
_EDITS = re.compile(r"edit|write|replace|create|insert|patch")
_READS = re.compile(r"read|view|open")
_SEARCHES = re.compile(r"grep|search")
_READS_NO_FILE = re.compile(
    r"^ls$|list|glob|find|todo|plan|think|finish|complete|submit|web|^task$|agent|delegate"
)


class _ToolCall(Struct, frozen=True):
    function_name: str
    arguments: Json = {}


class _SubagentRef(Struct, frozen=True):
    trajectory_id: str | None = None
    trajectory_path: str | None = None


class _ToolResult(Struct, frozen=True):
    content: object = None
    subagent_trajectory_ref: list[_SubagentRef] | None = None


class _Observation(Struct, frozen=True):
    results: list[_ToolResult] = []


class _StepMetrics(Struct, frozen=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _AtifStep(Struct, frozen=True):
    source: str
    message: object = None
    tool_calls: list[_ToolCall] | None = None
    observation: _Observation | None = None
    metrics: _StepMetrics | None = None
    # It is repeated from an earlier log, after a summary.
    is_copied_context: bool | None = None


class _Agent(Struct, frozen=True):
    name: str = ""


class _AtifLog(Struct, frozen=True):
    steps: list[_AtifStep]
    agent: _Agent = _Agent()
    session_id: str | None = None
    trajectory_id: str | None = None
    extra: Json | None = None
    subagent_trajectories: list["_AtifLog"] | None = None
    continued_trajectory_ref: str | None = None


def _read_log(record: Record) -> AgentLog | None:
    if not str(record.value.get("schema_version")).startswith("ATIF"):
        return None
    log = from_json(_AtifLog, record.value, record.path)
    run = _Run(record.path)
    turns = list(run.turns_of(log))
    names = [log.session_id, *((log.extra or {}).get(key) for key in ("sample_id", "instance_id"))]
    # The format has no place for the patch, but these two agents end by printing it.
    last_output = turns[-1].output if turns and log.agent.name in (_MINI, "swe-agent") else ""
    return AgentLog(
        turns=turns,
        task_names=[str(name) for name in names if name],
        patch=last_output or "",
        other_files=run.files[1:],
    )


class _Run:
    """A run may go on in other files, and hand work to other agents. What those read counts as read."""

    def __init__(self, path: Path):
        self.files = [path]

    def turns_of(self, log: _AtifLog) -> Iterator[Turn]:
        within = list(log.subagent_trajectories or ())
        for step in (step for step in log.steps if not step.is_copied_context):
            if step.source == "agent":
                yield _turn(step, log.agent.name)
            results = step.observation.results if step.observation else ()
            for ref in (ref for result in results for ref in result.subagent_trajectory_ref or ()):
                if named := [
                    each for each in within if ref.trajectory_id and each.trajectory_id == ref.trajectory_id
                ]:
                    within.remove(named[0])
                    yield from self.turns_of(named[0])
                elif ref.trajectory_path:
                    yield from self._turns_in(ref.trajectory_path)
        for subagent in within:
            yield from self.turns_of(subagent)
        if log.continued_trajectory_ref:
            yield from self._turns_in(log.continued_trajectory_ref)

    def _turns_in(self, name: str) -> Iterator[Turn]:
        folder = self.files[0].parent
        # A whole path is one of the machine that wrote the log.
        is_inside = not name.startswith("/") and ".." not in Path(name).parts
        path = folder / (name if is_inside else Path(name).name)
        if not path.is_file():
            raise DataError(f"a part of the run is in {name}, which is not here", path=self.files[0])
        if path not in self.files:
            self.files.append(path)
            yield from self.turns_of(from_json(_AtifLog, read_json(path), path))


def _turn(step: _AtifStep, agent: str) -> Turn:
    output = None
    if step.observation:
        output = "\n".join(_output_in(text_of(result.content), agent) for result in step.observation.results)
    metrics = step.metrics or _StepMetrics()
    billed = (
        None if metrics.prompt_tokens is None else metrics.prompt_tokens + (metrics.completion_tokens or 0)
    )
    calls = step.tool_calls or []
    if actions := [call for call in calls if call.function_name == "swe_agent_action"]:
        return replace(
            turn_of(str(actions[0].arguments.get("raw_action", "")), output or ""), billed_tokens=billed
        )
    turn = Turn(output=output, billed_tokens=billed)
    for call in calls:
        turn = _with_call(turn, call)
    if agent == _MINI:
        # Each of its commands gets a new shell.
        commands = turn.commands if calls else commands_in(text_of(step.message))
        return replace(turn, commands=commands, output=output or "", keeps_folder=False)
    return turn


def _output_in(content: str, agent: str) -> str:
    """Several agents wrap an output in a JSON object, beside its exit status."""
    return output_in(content) if agent == _MINI or _WRAPPED.match(content) else content


def _with_call(turn: Turn, call: _ToolCall) -> Turn:
    paths = [str(path) for path in _values(call, _PATH_KEYS)]
    command = next(_values(call, _COMMAND_KEYS), None)
    name = call.function_name.lower()
    known = replace(turn, known_calls=turn.known_calls + 1)
    if command and not paths and "patch" not in name:
        text = shlex.join(map(str, command)) if isinstance(command, list) else str(command)
        folder = str(call.arguments.get("workdir") or "")
        # A tool that takes a folder, or a command as its words, starts afresh each time.
        keeps_folder = not folder and not isinstance(command, list)
        return replace(turn, commands=[*turn.commands, text], folder=folder, keeps_folder=keeps_folder)
    action = str(command) if command and paths else name
    if _SEARCHES.search(action) and "web" not in action and not _EDITS.search(action):
        return replace(known, searched=[*turn.searched, *paths], has_searched=True)
    if _READS_NO_FILE.search(action):
        return known
    if _EDITS.search(action):
        patched = [path for value in call.arguments.values() for path in patched_paths(str(value))]
        return replace(known, edited=[*turn.edited, *paths, *patched])
    if _READS.search(action) and paths:
        return replace(known, opened=[*turn.opened, *paths])
    return replace(turn, unknown_calls=turn.unknown_calls + 1)


def _values(call: _ToolCall, keys: tuple[str, ...]) -> Iterator[object]:
    return (call.arguments[key] for key in keys if call.arguments.get(key))


READ_LOG = _read_log
