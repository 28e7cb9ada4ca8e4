"""Why an environment did not work, in the words of the tool that failed."""

import re
from dataclasses import dataclass
from enum import IntEnum

_MAX_LINE_CHARS = 300
COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# A line that states a cause. Tools end with general advice, so the first such line is the one to quote.
_CAUSE = re.compile(
    r"\s*+(?:E\s++)?(?:[\w.]*(?:Error|Exception)\b[\w \[\]]*:|[×╰]|(?:fatal )?error(?:\[\w+\]| TS\d+)?:? "
    r"|\[?ERR_PNPM|\[ERROR\] \S|npm (?:ERR!|error) (?!code)|go: (?!downloading|finding|creating|found)|\S+\.go:\d+"
    r"|\S+: error:|(?:/bin/)?sh: |.*Executable doesn't exist|FAILURE:|Cannot find module)"
)
_LOOKS_UP_HOST = r"EAI_AGAIN|failure in name resolution|UnknownHostException|dial tcp: lookup"


class SetupStage(IntEnum):
    """How far an attempt came."""

    TOOLCHAIN = 0
    INSTALL = 1
    TESTS = 2


@dataclass(frozen=True)
class SetupFailure:
    stage: SetupStage
    # What failed, such as a command.
    step: str
    output: str
    # Tests were built and loaded, and gave results.
    tests_ran: bool = False

    @property
    def needs_network(self) -> bool:
        """Whether the tests looked up a host, which they cannot do in any environment."""
        return self.stage == SetupStage.TESTS and bool(self.find(_LOOKS_UP_HOST))

    @property
    def cause(self) -> str:
        return first_cause(self.output)

    @property
    def signature(self) -> str:
        """A text that is the same for failures that differ only in versions, line numbers and temporary names."""
        return f"{self.stage.name} " + re.sub(r"\.tmp\w+|\b[0-9a-f]{7,}\b|\d+", "", self.cause)

    def find(self, pattern: str) -> list[str]:
        """The distinct texts that the pattern's group matches in the output."""
        return list(dict.fromkeys(re.findall(pattern, without_colour(self.output))))


class BrokenEnvironmentError(Exception):
    def __init__(self, failure: SetupFailure):
        super().__init__(failure.cause)
        self.failure = failure


def without_colour(output: str) -> str:
    return COLOUR.sub("", output)


def first_cause(output: str) -> str:
    """The first error with the lines that explain it, or else the end of the output."""
    lines = [line[:_MAX_LINE_CHARS] for line in without_colour(output).splitlines()]
    lines = [line for line in lines if line.strip() not in ("", "Caused by:")]
    start = next((number for number, line in enumerate(lines) if _CAUSE.match(line)), None)
    if start is None:
        return "\n".join(lines[-4:])
    explanation = [
        line for line in lines[start + 1 : start + 4] if not line.lstrip().startswith(("at ", "="))
    ]
    return "\n".join([lines[start], *explanation])
