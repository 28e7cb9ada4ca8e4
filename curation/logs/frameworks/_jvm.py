"""JVM stack traces and compiler messages."""

import re
from collections.abc import Iterator

from curation.languages.file_kinds import Role
from curation.languages.java import jvm_frame
from curation.languages.language import Frame
from curation.languages.roles import role_of
from curation.logs.cursor import Cursor, abridged
from curation.logs.frames import find_frames
from curation.logs.framework import Failure, Framework, Part, Use, messages

_FRAME = re.compile(r"\s++at \S[^(]*+\(")
_ELISION = re.compile(r"\s*+(?:\.\.\. \d++ |\[\.\.\.\])")
_CAUSE = re.compile(r"\s*+(?:Caused by|Suppressed):")
_HARNESS = re.compile(
    r"(?:jdk\.internal|sun\.reflect|java\.lang\.(?:reflect|Thread)|java\.util\.concurrent|junit"
    r"|org\.(?:junit|testng|gradle|spockframework"
    r"|codehaus\.groovy|apache\.maven\.surefire|apache\.tools\.ant)|worker\.org|spock)\."
)
_PLATFORM = ("java.", "javax.", "jdk.", "sun.", "kotlin.", "scala.", "groovy.")
# A message may hold blank lines, so nothing else ends a failure that has no frames.
_MAX_MESSAGE_LINES = 200
# As in `org.example`.
_ORGANISATION_DEPTH = 2


def is_test_source(line: str) -> bool:
    """Whether a compiler's message is about test code."""
    # Kotlin's compiler writes the place as `Foo.kt: (3, 8)`.
    frames = find_frames(line.replace(": (", ":", 1))
    if not frames:
        return False
    # Folders above the source set belong to the machine, whatever they are called.
    path = re.sub(r"^.*/(?=src/)", "", frames[0].path)
    return role_of(path) in (Role.TEST, Role.FIXTURE)


def read_trace(cursor: Cursor, end: re.Pattern[str]) -> list[str]:
    """An exception with its causes, without the program's output that may follow it."""
    return abridged(_trace_lines(cursor, end))


def _trace_lines(cursor: Cursor, end: re.Pattern[str]) -> Iterator[str]:
    message_lines = 0
    in_frames = False
    for line in cursor.until(end):
        is_frame = bool(_FRAME.match(line) or _ELISION.match(line) or _stack_frame(line))
        if in_frames and not line:
            continue
        if (in_frames and not is_frame and not _CAUSE.match(line)) or message_lines > _MAX_MESSAGE_LINES:
            cursor.put_back(line)
            return
        in_frames = is_frame
        message_lines = 0 if is_frame else message_lines + 1
        yield line


def _stack_frame(line: str) -> Frame | None:
    """The frame on a line. Mockito names places in its message with an arrow, and those are no frames."""
    return None if "-> at" in line else jvm_frame(line)


def _project_package(failure: Failure) -> str:
    """The start of the test's own package, which tells the project's frames from its libraries'."""
    words = set(re.findall(r"\w+", failure.heading))
    for frame in filter(None, map(jvm_frame, failure.body)):
        *package, file = frame.path.split("/")
        if file.partition(".")[0] in words:
            return "".join(f"{name}." for name in package[:_ORGANISATION_DEPTH])
    qualified = re.search(r"(?<![\w.])([a-z]\w*+\.[a-z]\w*+\.)[\w.]*\.[A-Z]", failure.heading)
    return qualified[1] if qualified else ""


class JvmFramework(Framework):
    def parts(self, failure: Failure) -> list[Part]:
        """The messages and frames, without those of the test framework and of reflection."""
        if failure.kind == "compile_error":
            return messages(line for line in failure.body if line.strip() != "^")
        package = _project_package(failure)
        parts: list[Part] = []
        for line in failure.body:
            frame = _stack_frame(line)
            if frame is None:
                if not (_ELISION.match(line) or _FRAME.match(line)):
                    parts += messages([line])
            elif not _HARNESS.match(frame.symbol):
                is_own = frame.symbol.startswith(package) and not frame.symbol.startswith(_PLATFORM)
                parts.append(
                    Part(Use.FRAME if is_own else Use.LIBRARY_FRAME, line.replace("at app//", "at "))
                )
        return parts
