"""The original's log: a line for each piece of a file that entered an agent's context."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from curation.core.errors import DataError, UsageError
from curation.core.files import locked
from curation.core.jsonl import Json, Record, dumps, read_records
from curation.core.records import to_json
from curation.samples.sample import Span

_FINAL_KEYS = ("is_final_context", "final", "selected")
_UTILIZED_KEYS = ("is_utilized_context", "utilized", "used")


class Step(Struct, frozen=True, kw_only=True):
    step: int
    path: str
    tool: str = "read"
    start_line: int | None = None
    end_line: int | None = None
    kind: str = "block"
    symbol: str = ""
    content_hash: str = ""
    # It is among what the agent settled on, and among what it made use of.
    is_final_context: bool = False
    is_utilized_context: bool = False

    @property
    def span(self) -> Span | None:
        return Span(self.path, self.start_line, self.end_line) if self.start_line and self.end_line else None


class LoggedStep(Step, frozen=True, kw_only=True):
    """A line that `arb record-trajectory-step` writes."""

    sample_id: str
    logged_at: str
    run_id: str | None = None
    model: str | None = None


def is_steps(record: Record) -> bool:
    keys = record.value.keys()
    return bool(keys & {"sample_id", "id"} and keys & {"path", "trajectory"})


def steps_by_sample(records: Iterable[Record]) -> dict[str, list[Step]]:
    """The steps of each sample. A record is one step, or holds a sample's steps under `trajectory`."""
    written_steps: defaultdict[str, list[object]] = defaultdict(list)
    for record in records:
        sample_id = str(record.value.get("sample_id") or record.value.get("id") or "").strip()
        if not sample_id:
            raise DataError(
                "the row has no sample_id, and is no agent's log", path=record.path, line=record.line
            )
        nested = record.value.get("trajectory")
        written_steps[sample_id] += nested if isinstance(nested, list) else [record.value]
    return {sample_id: list(_steps(written)) for sample_id, written in written_steps.items()}


def _steps(written_steps: Iterable[object]) -> Iterator[Step]:
    for position, written in enumerate(written_steps, 1):
        if isinstance(written, dict) and written.get("path"):
            yield _step(written, position)


def _step(written: Json, position: int) -> Step:
    start = _whole_number(written.get("start_line"))
    end = _whole_number(written.get("end_line"))
    has_lines = 0 < start <= end
    return Step(
        step=_whole_number(written.get("step") or written.get("turn")) or position,
        path=str(written["path"]).strip().removeprefix("./"),
        tool=str(written.get("tool") or written.get("action") or "read"),
        start_line=start if has_lines else None,
        end_line=end if has_lines else None,
        kind=str(written.get("kind") or "block"),
        symbol=str(written.get("symbol") or ""),
        content_hash=str(written.get("content_hash") or ""),
        is_final_context=any(written.get(key) for key in _FINAL_KEYS),
        is_utilized_context=any(written.get(key) for key in _UTILIZED_KEYS),
    )


def _whole_number(value: object) -> int:
    """The value as a whole number, or 0 for anything that is none."""
    try:
        return int(float(str(value)))
    except (ValueError, OverflowError):
        return 0


def record_step(log: Path, sample_id: str, step: Step, *, run_id: str | None, model: str | None) -> Json:
    """Append the step, and return its line. A step numbered 0 gets the sample's next number."""
    if (step.start_line or step.end_line) and not 0 < (step.start_line or 0) <= (step.end_line or 0):
        raise UsageError("give both --start-line and --end-line, the first no greater than the second")
    with locked(log):
        earlier = steps_by_sample(read_records(log)).get(sample_id, []) if log.exists() else []
        number = step.step or max((each.step for each in earlier), default=0) + 1
        now = datetime.now(UTC).isoformat(timespec="seconds")
        fields = structs.asdict(structs.replace(step, step=number))
        row = to_json(LoggedStep(**fields, sample_id=sample_id, logged_at=now, run_id=run_id, model=model))
        row = {key: value for key, value in row.items() if value or key not in ("run_id", "model")}
        is_open = log.exists() and log.read_bytes()[-1:] not in (b"", b"\n")
        with log.open("a", encoding="utf-8") as stream:
            if is_open:
                stream.write("\n")
            stream.write(dumps(row) + "\n")
    return row


def content_hash(file: Path, start_line: int | None, end_line: int | None) -> str:
    lines = file.read_bytes().splitlines(keepends=True)
    return hashlib.sha256(b"".join(lines[(start_line or 1) - 1 : end_line])).hexdigest()
