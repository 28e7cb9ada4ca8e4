"""The Agent Trajectory Interchange Format, which Harbor writes for many agents. Each has tools of its own."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from curation.core.jsonl import Json, Record
from curation.core.records import from_json
from curation.trajectories.agent_log import AgentLog, Turn, text_of
from curation.trajectories.shell import patched_paths

_PATH_KEYS = ("file_path", "path", "filePath", "absolute_path", "target_file", "notebook_path")
_COMMAND_KEYS = ("command", "cmd", "keystrokes")
# By the words in a tool's name, or in the `command` of an editor.
_EDITS = re.compile(r"edit|write|replace|create|insert|patch")
_READS = re.compile(r"read|view|open")
_SEARCHES = re.compile(r"grep|search")
_READS_NO_FILE = re.compile(r"^ls$|list|glob|find|todo|plan|think|finish|complete|submit|web")


class _ToolCall(Struct, frozen=True):
    function_name: str
    arguments: Json = {}


class _ToolResult(Struct, frozen=True):
    content: object = None


class _Observation(Struct, frozen=True):
    results: list[_ToolResult] = []


class _StepMetrics(Struct, frozen=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _AtifStep(Struct, frozen=True):
    source: str
    tool_calls: list[_ToolCall] | None = None
    observation: _Observation | None = None
    metrics: _StepMetrics | None = None
    # It is repeated from an earlier log, after a summary.
    is_copied_context: bool | None = None


class _AtifLog(Struct, frozen=True):
    steps: list[_AtifStep]
    session_id: str | None = None
    extra: Json | None = None


def _read_log(record: Record) -> AgentLog | None:
    if not str(record.value.get("schema_version")).startswith("ATIF"):
        return None
    log = from_json(_AtifLog, record.value, record.path)
    turns = [_turn(step) for step in log.steps if step.source == "agent" and not step.is_copied_context]
    names = [log.session_id, *((log.extra or {}).get(key) for key in ("sample_id", "instance_id"))]
    return AgentLog(turns=turns, task_names=[str(name) for name in names if name])


def _turn(step: _AtifStep) -> Turn:
    output = None
    if step.observation:
        output = "\n".join(text_of(result.content) for result in step.observation.results)
    metrics = step.metrics or _StepMetrics()
    billed = (
        None if metrics.prompt_tokens is None else metrics.prompt_tokens + (metrics.completion_tokens or 0)
    )
    turn = Turn(output=output, billed_tokens=billed)
    for call in step.tool_calls or ():
        turn = _with_call(turn, call)
    return turn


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
