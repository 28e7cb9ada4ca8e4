"""Maven: Surefire, Failsafe, and tests that do not compile."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import MAX_FAILURES, Failure
from curation.logs.frameworks._jvm import JvmFramework, is_test_source, read_trace

_TEST = re.compile(r"(?:\[ERROR\] )?(.+?) (?:--)? Time elapsed: [^<]*+(<<< (?:FAILURE|ERROR)!)$")
_OLD_NAME = re.compile(r"([^(]++)\(((?>(?:\w++\.)+)[A-Z][\w$]*+)\)$")
_TOTALS = re.compile(
    r"(?:\[\w++\] )?Tests run: \d++, Failures: (\d++), Errors: (\d++), Skipped: \d++(, Flakes)?"
)
_END = re.compile(r"\[(?:INFO|ERROR|WARNING)\]|Running \S++$|Results ?:|Tests run: |.*<<< (?:FAILURE|ERROR)!")
_NOT_COMPILER_DETAIL = re.compile(r"(?!(?:\[ERROR\] )? ++(?:symbol|location|required|found|reason) *+:)")


class MavenOutput(JvmFramework):
    name = "maven"
    opening = (
        r".*+(?:(?<=<<< FAILURE!)|(?<=<<< ERROR!))|(?:\[\w++\] )?Tests run: "
        r"|\[ERROR\] \S+\.(?:java|kt): ?[\[(]\d"
    )

    def __init__(self) -> None:
        super().__init__()
        # A test that passes when it is rerun is no failure, and only the module's totals tell.
        self._in_module: list[Failure] = []

    def read(self, line: str, cursor: Cursor) -> None:
        if totals := _TOTALS.match(line):
            failures, errors, has_flakes = totals.groups()
            if has_flakes and failures == errors == "0":
                self._in_module = []
            if "Time elapsed" not in line:
                self.finish()
        elif test := _TEST.match(line):
            body = read_trace(cursor, _END)
            old = _OLD_NAME.match(test[1])
            name = f"{old[2]}.{old[1]}" if old else test[1]
            self.reported += 1
            if len(self._in_module) < MAX_FAILURES:
                self._in_module.append(Failure(name, f"{name} {test[2]}", body))
        elif line.startswith("[ERROR] ") and is_test_source(line):
            self.report(Failure("", line, cursor.section(_NOT_COMPILER_DETAIL), "compile_error"))

    def finish(self) -> None:
        for failure in self._in_module:
            self.report(failure)
        self._in_module = []


FRAMEWORK = MavenOutput
