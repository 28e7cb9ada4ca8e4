"""A log that an agent wrote itself, in a form that is the same for every agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from curation.core.jsonl import Record
from curation.core.plugins import discover


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One reply of the model, and what came back."""

    # Shell commands.
    commands: Sequence[str] = ()
    # What it did with tools of its own: the files that it opened, searched and edited, and how many tools we do not know.
    opened: Sequence[str] = ()
    searched: Sequence[str] = ()
    edited: Sequence[str] = ()
    has_searched: bool = False
    known_calls: int = 0
    unknown_calls: int = 0
    # None where the log does not keep it.
    output: str | None
    # The folder in which the commands began, where the log says.
    folder: str = ""
    # Its shell lives on, so a `cd` holds for later commands.
    keeps_folder: bool = False
    # What the provider counted for the reply, its prompt included.
    billed_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class AgentLog:
    turns: Sequence[Turn]
    # What the log calls its task.
    task_names: Sequence[str] = ()
    # What the agent handed in.
    patch: str = ""
    # The other files in which the run goes on, or in which its subagents' are.
    other_files: Sequence[Path] = ()


# Returns None for a record that is not of its format. Where it is, a malformed one raises DataError.
ReadLog = Callable[[Record], AgentLog | None]


@cache
def _readers() -> list[ReadLog]:
    return discover("curation.trajectories.formats", "READ_LOG")


def agent_log_in(record: Record) -> AgentLog | None:
    return next(filter(None, (read(record) for read in _readers())), None)


def text_of(content: object) -> str:
    """The text of a message's content, which is a text, or a list of parts of which some are."""
    if isinstance(content, list):
        return "\n".join(
            str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in content
        )
    return "" if content is None else str(content)
