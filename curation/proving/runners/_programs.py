"""Tests that are each one run of a program, and that fail by its exit status. A crash then hides no other test."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from curation.proving.results import Results, tally

_END = re.compile(r"(?m)^arb: (\d+) ended with (\d+)$")
_MAX_LINES = 25
_LAST_LINES = 3


@dataclass(frozen=True)
class ProgramTest:
    id: str
    # A shell command.
    run: str
    # A pattern for what it prints where it was skipped, or where this build does not have it.
    did_not_run: str
    # A pattern for the lines that only the tool around the test prints.
    noise: str = "(?!)"


def script_for(tests: Sequence[ProgramTest]) -> str:
    return "\n".join(
        f'({test.run}); printf "\\narb: {number} ended with $?\\n"' for number, test in enumerate(tests)
    )


def read_script(tests: Sequence[ProgramTest], output: str) -> Results:
    """The results' output is that of the tests which failed."""
    outcomes = []
    printed = []
    summaries = []
    start = 0
    for end in _END.finditer(output):
        test = tests[int(end[1])]
        text = output[start : end.start()]
        start = end.end()
        if re.search(test.did_not_run, text):
            continue
        outcomes.append((test.id, end[2] == "0"))
        if end[2] != "0":
            printed.append(re.sub(rf"(?m)^(?:{test.noise}).*\n?", "", text))
            summaries.append(f"FAILED {test.id}\n{_telling_part(printed[-1])}")
    return Results(
        tally(outcomes), "".join(printed), has_skips=len(outcomes) < len(tests), summary="\n".join(summaries)
    )


def _telling_part(output: str) -> str:
    """Returns the end of the output without its progress, which is lines that start as many others do."""
    lines = [line for line in output.splitlines() if line.strip()]
    counts = Counter(line.split()[0] for line in lines)
    rare = [number for number, line in enumerate(lines) if counts[line.split()[0]] <= _MAX_LINES]
    # The line above a complaint often says what was being tried.
    kept = {*rare, *(number - 1 for number in rare if number), *range(len(lines))[-_LAST_LINES:]}
    return "\n".join(lines[number] for number in sorted(kept)[-_MAX_LINES:])
