"""pytest, in each of its traceback styles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

from curation.logs.cursor import Cursor
from curation.logs.framework import MAX_FAILURES, Failure, Framework, Part, Use, messages
from curation.logs.frameworks._python import CARETS, CHAINING, FILE_LINE, frame_part, traceback_parts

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
_SUMMARY = re.compile(r"(FAILED|ERROR) ([^\s:\[]++(?:::[^\s\[]++)?(?:\[.*?\](?= - |$))?)(?: - (.*))?$")
_LOCATION = re.compile(r"((?:[A-Za-z]:)?[^\s:]++|<frozen [\w.]++>):\d++:(?: (in )?\S++)?$")
_ERROR_LINE = re.compile(r"E(?: {2}|$)")
_HINT = re.compile(r"E\s*+(?:$|Use -v+ to get|\.\.\.Full output truncated|\? )")
_DEFINITION = re.compile(r">?\s++(?:async )?def (\w++)")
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
            body = cursor.section(re.compile(r"(?!E |\s|\S++ in \S++$)"))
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
            if not (entry := _SUMMARY.match(line)) or self._name(entry[2]):
                continue
            if not has_reports or (entry[1] == "FAILED" and len(self._unnamed) < MAX_FAILURES):
                kind = "" if "::" in entry[2] else "compile_error"
                body = [f"E   {entry[3]}"] if entry[3] else []
                without_report.append(Failure(entry[2], f"{entry[1]} {entry[2]}", body, kind))
                del without_report[MAX_FAILURES:]
        self._unnamed += without_report
        self.finish()

    def _name(self, node_id: str) -> bool:
        """Give the node id to the first report whose title it matches."""
        path, bracket, parameters = node_id.partition("[")
        title = (".".join(path.split("::")[1:]) or path) + bracket + parameters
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
        self._unnamed, self._named = [], set()

    def parts(self, failure: Failure) -> list[Part]:
        if any(_ERROR_LINE.match(line) for line in failure.body):
            return _styled_parts(failure.body)
        if any(FILE_LINE.match(line) for line in failure.body):
            return traceback_parts(failure.body)
        return messages(line for line in failure.body if not line.startswith("[gw"))


def _failure(title: str, body: Sequence[str]) -> Failure:
    if stage := _STAGE.match(title):
        return Failure(title[stage.end() :], title, body, "compile_error" if "collecting" in stage[0] else "")
    return Failure(title, f"FAILED {title}", body)


def _styled_parts(lines: Sequence[str]) -> list[Part]:
    """In the short style, whichever was used: a frame's location, its failing line, then the error."""
    parts: list[Part] = []
    # A long entry ends with its location, so what it holds waits until then.
    function = source = ""
    errors: list[Part] = []
    for above, line in pairwise(["", *lines]):
        if location := _LOCATION.match(line):
            if location[2]:
                parts += [*errors, frame_part(location[1], line)]
            else:
                place = line.partition(": ")[0].removesuffix(":") + (f": in {function}" if function else ":")
                parts += [frame_part(location[1], place + source), *errors]
            function, source, errors = "", "", []
        elif line.startswith("    ") and (short := _LOCATION.match(above)) and short[2]:
            parts[-1] = Part(parts[-1].use, f"{parts[-1].text}\n{line}")
        elif _ERROR_LINE.match(line):
            errors += [] if _HINT.match(line) or CARETS.match(line) else messages([line])
        elif line.startswith(CHAINING):
            parts += [*errors, Part(Use.CONTEXT, line)]
            function, source, errors = "", "", []
        elif not errors:
            source = f"\n    {line[1:].strip()}" if line.startswith("> ") else source
            function = function or (found[1] if (found := _DEFINITION.match(line)) else "")
    return parts + errors


FRAMEWORK = Pytest
