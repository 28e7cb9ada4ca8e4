"""SWE-agent's `.traj`: shell commands, and the commands of its own file viewer and editor."""

import json
import re
from contextlib import suppress

from msgspec import Struct

from curation.core.jsonl import Record
from curation.core.records import from_json
from curation.trajectories.agent_log import AgentLog, Turn

_VIEWER_HEADING = re.compile(r"^\[File: (.+) \(\d+ lines total\)\]", re.MULTILINE)
_EDITOR = re.compile(r"""str_replace_editor (\w+) ['"]?([^\s'"]+)""")
_FILE_SEARCHED = re.compile(r"Found \d+ matches for .* in (\S+):")
_VIEWER_COMMANDS = set(
    "open goto scroll_up scroll_down set_cursors search_file search_dir find_file filemap".split()
)
_EDITING_COMMANDS = {"create", "edit", "insert"}
_ENDING_COMMANDS = {"submit", "exit_cost", "exit_forfeit", "exit_context", "exit_error", "exit_format"}


class _ShellState(Struct, frozen=True):
    working_dir: str = ""


class _SweAgentStep(Struct, frozen=True):
    action: str = ""
    observation: str | None = None
    # Early versions write it as JSON in a string.
    state: _ShellState | str | None = None


class RunInfo(Struct, frozen=True):
    # The patch that the agent handed in.
    submission: str | None = None


class _SweAgentLog(Struct, frozen=True):
    trajectory: list[_SweAgentStep]
    info: RunInfo = RunInfo()


def _read_log(record: Record) -> AgentLog | None:
    if not record.value.keys() >= {"trajectory", "environment"} or "sample_id" in record.value:
        return None
    log = from_json(_SweAgentLog, record.value, record.path)
    turns = [turn_of(step.action, step.observation or "", _folder(step.state)) for step in log.trajectory]
    return AgentLog(turns=turns, patch=log.info.submission or "")


def turn_of(action: str, output: str, folder: str = "") -> Turn:
    """Where the folder is not known, it follows from each `cd`, since the shell lives on."""
    word = next(iter(action.split()), "")
    if editor := _EDITOR.match(action):
        edited = [] if editor[1] == "view" else [editor[2]]
        return Turn(opened=[editor[2]], edited=edited, known_calls=1, output=output, folder=folder)
    if word not in _VIEWER_COMMANDS | _EDITING_COMMANDS | _ENDING_COMMANDS:
        return Turn(commands=[action] if word else [], output=output, folder=folder, keeps_folder=not folder)
    shown = _VIEWER_HEADING.findall(output) + _FILE_SEARCHED.findall(output)
    edited = shown if word in _EDITING_COMMANDS else []
    return Turn(opened=shown, edited=edited, known_calls=1, output=output, folder=folder)


def _folder(state: _ShellState | str | None) -> str:
    if isinstance(state, str):
        with suppress(ValueError, AttributeError):
            return str(json.loads(state).get("working_dir", ""))
    return state.working_dir if isinstance(state, _ShellState) else ""


READ_LOG = _read_log
