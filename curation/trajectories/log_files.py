"""The files of a folder of runs: which of them may be logs, and which task each is about."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from curation.core.errors import DataError
from curation.core.jsonl import Record, read_json

_ENDINGS = ("*.traj", "*.json", "*.jsonl")
# Harbor keeps a trial in `<task>__<trial>/`, with its log here. Its other files are the same run again, or no log.
_OF_A_TRIAL = "agent/trajectory.json"
_NAMING_FOLDERS = 2
CONVERTING = (
    "Harbor converts most agents' logs to ATIF: give arb the `agent/trajectory.json` of a Harbor trial, "
    "or write the log's steps with `arb record-trajectory-step`."
)


def log_files(places: Sequence[Path]) -> Iterator[Path]:
    for place in places:
        if not place.is_dir():
            yield place
            continue
        found = {path for ending in _ENDINGS for path in place.rglob(ending) if path.is_file()}
        trials = {path.parent.parent for path in found if path.match(_OF_A_TRIAL)}
        yield from sorted(
            path for path in found if path.match(_OF_A_TRIAL) or trials.isdisjoint(path.parents)
        )


def names_of(path: Path) -> list[str]:
    """What the place of a log says that its task may be called."""
    folders = path.absolute().parents[:_NAMING_FOLDERS]
    stem = path.name.removesuffix(".jsonl").removesuffix(".json").removesuffix(".traj")
    names = [stem, *(name for folder in folders for name in _harbors_names(folder))]
    return [
        *names,
        *(folder.name for folder in folders),
        *(folder.name.rpartition("__")[0] for folder in folders),
    ]


def _harbors_names(folder: Path) -> Iterator[str]:
    """It cuts the name of a trial's folder to 32 characters."""
    with suppress(DataError, OSError, LookupError, TypeError):
        yield str(read_json(folder / "result.json")["task_name"]).rpartition("/")[2]
    with suppress(DataError, OSError, LookupError, TypeError, AttributeError):
        task = read_json(folder / "config.json")["task"]
        yield str(task.get("path") or task["name"]).rstrip("/").rpartition("/")[2]


def other_agent(record: Record) -> str | None:
    """The agent whose own log this is a line of, among those that arb reads only after Harbor."""
    keys = record.value.keys()
    if "type" in keys and keys & {"sessionId", "session_id"} and keys & {"message", "uuid"}:
        return "Claude Code"
    if record.value.get("type") in ("session_meta", "response_item", "thread.started"):
        return "Codex"
    if keys >= {"instance_id", "history"} or keys >= {"source", "action", "timestamp"}:
        return "OpenHands"
    return None
