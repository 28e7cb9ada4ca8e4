"""pytest, in each of its traceback styles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from curation.logs.cursor import Cursor
from curation.logs.framework import MAX_FAILURES, Failure, Framework, Part, Use, frame_part, messages
from curation.logs.frameworks._python import CARETS, CHAINING, FILE_LINE, traceback_parts

_TITLE = r"_++ (?!_ )(.+) _++$"
_TOTALS = r"(?:=++ )?(?:\d++ \w++|no tests ran).* in [\d.]++ ?s"
_BANNER = rf"=++ \w.* =++$|{_TOTALS}"
_HEADING = re.compile(_TITLE)
_FAILURE_BANNER = re.compile(r"=++ (?:FAILURES|ERRORS) =")
_SESSION_START = re.compile(r"=++ test session starts =")
_SESSION_END = re.compile(_TOTALS)
_ANY_BANNER = re.compile(_BANNER)
_REPORT_END = re.compile(rf"{_TITLE}|{_BANNER}|-++ (?:Captured |generated |coverage: )")
_OUTPUT_END = re.compile(rf"{_TITLE}|{_BANNER}")
_STAGE = re.compile(r"ERROR (?:at \w++ of|collecting) ")
_SUMMARY = re.compile(r"(FAILED|ERROR) ([^\s:\[]++(?:::[^\s\[]++)?(?:\[.*?\](?= - (?!\[)|$))?)(?: - (.*))?$")
_PARAMETERS_END = re.compile(r"\](?= - |$)")
_LOCATION = re.compile(r"((?:[A-Za-z]:)?[^\s:]++|<frozen [\w.]++>):\d++:(?: (in )?\S++)?$")
_ERROR_LINE = re.compile(r"E(?: {2}|$)")
_HINT = re.compile(r"E\s*+(?:$|Use -v+ to get|\.\.\.Full output truncated|\? )")
_DEFINITION = re.compile(r">?\s++(?:async )?def (\w++)")
_CONFTEST_ERROR_END = re.compile(r"(?!E |\s|\S++ in \S++$)")
_MAX_SUMMARY_LINES = 50_000


class Pytest(Framework):
    name = "pytest"
    opening = r"=++ (?:FAILURES|ERRORS|short test summary info) =|ImportError while loading conftest "
    innermost_frame_last = True

    def __init__(self) -> None:
        super().__init__()
        # Reports wait for the summary below them, which has their full names.
        self._unnamed: list[Failure] = []
        self._named: set[int] = set()

    def read(self, line: str, cursor: Cursor) -> None:
        if line.startswith("ImportError"):
            body = cursor.section(_CONFTEST_ERROR_END)
            self.report(Failure("", line, body, "compile_error"))
        elif _FAILURE_BANNER.match(line):
            self._read_reports(cursor)
        else:
            self._read_summary(cursor)

    def _read_reports(self, cursor: Cursor) -> None:
        cursor.skip(_OUTPUT_END)
        while not self.has_enough and (line := cursor.take()) is not None:
            if title := _HEADING.match(line):
                body = cursor.section(_REPORT_END)
                self.reported += 1
                if len(self._unnamed) < MAX_FAILURES:
                    self._unnamed.append(_failure(title[1], body))
            elif _SESSION_START.match(line):
                # A test that runs pytest has a whole session in its captured output.
                cursor.skip(_SESSION_END)
                cursor.take()
            else:
                cursor.put_back(line)
                return
            cursor.skip(_OUTPUT_END)

    def _read_summary(self, cursor: Cursor) -> None:
        has_reports = bool(self._unnamed)
        without_report: list[Failure] = []
        for line in islice(cursor.until(_ANY_BANNER), _MAX_SUMMARY_LINES):
            entry = _SUMMARY.match(line)
            if not entry:
                continue
            verdict, node_id, message = entry.groups()
            if any(map(self._name_report, [node_id, *_longer_ids(line, entry)])):
                continue
            if not has_reports or (verdict == "FAILED" and len(self._unnamed) < MAX_FAILURES):
                kind = "" if "::" in node_id else "compile_error"
                body = [f"E   {message}"] if message else []
                without_report.append(Failure(node_id, f"{verdict} {node_id}", body, kind))
                del without_report[MAX_FAILURES:]
        self._unnamed += without_report
        self.finish()

    def _name_report(self, node_id: str) -> bool:
        """Give the node id to the first report whose title it matches. Returns whether a report has it."""
        address, bracket, parameters = node_id.partition("[")
        _file, *names = address.split("::")
        title = (".".join(names) or address) + bracket + parameters
        for index, failure in enumerate(self._unnamed):
            if failure.name.removeprefix("[doctest] ") == title and index not in self._named:
                heading = failure.heading.removesuffix(failure.name) + node_id
                self._unnamed[index] = replace(failure, name=node_id, heading=heading)
                self._named.add(index)
                return True
        return any(failure.name == node_id for failure in self._unnamed)

    def finish(self) -> None:
        for failure in self._unnamed:
            self.report(failure)
        self._unnamed = []
        self._named = set()

    def parts(self, failure: Failure) -> list[Part]:
        if any(_ERROR_LINE.match(line) for line in failure.body):
            return _styled_parts(failure.body)
        if any(FILE_LINE.match(line) for line in failure.body):
            return traceback_parts(failure.body)
        return messages(line for line in failure.body if not line.startswith("[gw"))


def _longer_ids(line: str, entry: re.Match[str]) -> list[str]:
    """The other node ids that the line could hold, since a parameter may contain the ` - ` that ends an id."""
    ends = [match.end() for match in _PARAMETERS_END.finditer(line, entry.end(2))]
    return [line[entry.start(2) : end] for end in ends] if "[" in entry[2] else []


def _failure(title: str, body: Sequence[str]) -> Failure:
    if stage := _STAGE.match(title):
        kind = "compile_error" if "collecting" in stage[0] else ""
        return Failure(title.removeprefix(stage[0]), title, body, kind)
    return Failure(title, f"FAILED {title}", body)


@dataclass
class _TracebackEntry:
    """What a traceback entry of the long style holds. Its location comes last, so all this waits for it."""

    function: str = ""
    failing_line: str | None = None
    errors: list[Part] = field(default_factory=list)

    def read_source(self, line: str) -> None:
        if line.startswith("> "):
            self.failing_line = line.removeprefix(">").strip()
        if not self.function and (definition := _DEFINITION.match(line)):
            self.function = definition[1]

    def in_short_style(self, location_line: str) -> str:
        text = location_line.partition(": ")[0].removesuffix(":") + ":"
        if self.function:
            text += f" in {self.function}"
        if self.failing_line is not None:
            text += f"\n    {self.failing_line}"
        return text


def _styled_parts(lines: Sequence[str]) -> list[Part]:
    """A traceback of any style, rewritten in the short one: a frame's location, its failing line, then the error."""
    parts: list[Part] = []
    entry = _TracebackEntry()
    for above, line in pairwise(["", *lines]):
        if location := _LOCATION.match(line):
            if _is_short_location(line):
                parts += [*entry.errors, frame_part(location[1], line)]
            else:
                parts += [frame_part(location[1], entry.in_short_style(line)), *entry.errors]
            entry = _TracebackEntry()
        elif line.startswith("    ") and _is_short_location(above):
            parts[-1] = Part(parts[-1].use, f"{parts[-1].text}\n{line}")
        elif _ERROR_LINE.match(line):
            if not (_HINT.match(line) or CARETS.match(line)):
                entry.errors += messages([line])
        elif line.startswith(CHAINING):
            parts += [*entry.errors, Part(Use.CONTEXT, line)]
            entry = _TracebackEntry()
        elif not entry.errors:
            entry.read_source(line)
    return parts + entry.errors


def _is_short_location(line: str) -> bool:
    """Whether the line reads `path:line: in function`, which comes before its source."""
    location = _LOCATION.match(line)
    return bool(location and location[2])


FRAMEWORK = Pytest
