"""Errors from the compilers of C, C++ and C#, and from the linker."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Framework, Part, Use

_PATH = r"(?:[A-Za-z]:)?[^\s:(]++"
_EXTENSION = r"(?:(?<=\.[ch])|(?<=\.(?:cc|hh|cu))|(?<=\.(?:[chit]pp|[ch]xx|inl|tcc)))"
# The standard library's headers have no extension.
_SOURCE = rf"(?:{_PATH}{_EXTENSION}|(?=[^\s+]*+\+\+/){_PATH})"
_ERROR = re.compile(
    rf"{_SOURCE}:\d++(?::\d++)?: (?:fatal )?error: "
    rf"| *+(?:\d++>)?(?:[A-Za-z]:)?[^:(]++\([\d,]++\) ?: (?:fatal )?error (?:C|CS)\d{{4}}: "
    rf"|(?:\S++(?<=ld:) )?{_PATH}:(?:\d++:?)?(?:\([^()]*+\):)? undefined reference to "
)
# What gcc and clang print above an error, to say how they came to it.
_APPROACH = (
    rf"In file included from | ++from {_PATH}:\d"
    rf"|{_SOURCE}:(?: (?:In|At)|[\d:]++ ++(?:required|recursively|in)) "
)
_NOT_APPROACH = re.compile(rf"(?!{_APPROACH}| *+\d*+ \|)")
_END = re.compile(
    rf"{_ERROR.pattern}|{_APPROACH}|\S++ warning: |\[|[\w-]*make(?:\[\d++\])?: |ninja: |FAILED: |\d++ (?:error|warning)s? "
    r"|compilation terminated|collect2: |cc1\w*+: |$"
)
# Build systems compile these to learn what the machine has, and expect some to fail.
_PROBE = re.compile(r"conftest\.|CMake(?:Tmp|Scratch)|meson-private")
_NOTE = re.compile(rf"{_APPROACH}|{_PATH}:[\d:]++ note: ")
_SYSTEM_HEADER = re.compile(r"(?:In file included from | ++from )?(?:/usr/(?:include|bin|lib)/|\S*/c\+\+/)")
_MAX_DETAIL_LINES = 200


class Compiler(Framework):
    name = "compiler"
    opening = rf"(?=[^:]*+:)(?:{_ERROR.pattern}|{_APPROACH})"
    is_fallback = True

    def read(self, line: str, cursor: Cursor) -> None:
        approach: list[str] = []
        if not _ERROR.match(line):
            approach = [line, *cursor.section(_NOT_APPROACH)]
            error = cursor.take_if(_ERROR)
            if error is None:
                return
            line = error.string
        if not _PROBE.search(line):
            # MSBuild and the linker print no source below an error.
            detail = cursor.peek(_END, _MAX_DETAIL_LINES) if " error: " in line else []
            self.report(Failure("", line.strip(), [*detail, *reversed(approach)], "compile_error"))

    def parts(self, failure: Failure) -> list[Part]:
        """The source that the error is in, and the notes, which lead from a template back to its user."""
        parts: list[Part] = []
        for line in failure.body:
            if _NOTE.match(line):
                parts.append(Part(Use.LIBRARY_FRAME if _SYSTEM_HEADER.match(line) else Use.FRAME, line))
            elif not parts and line.strip(" |~^"):
                parts.append(Part(Use.FAILING_SOURCE, line))
        return parts


FRAMEWORK = Compiler
