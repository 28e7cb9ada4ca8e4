"""V8 stack traces, and the source listings that JavaScript runners print beside them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from curation.logs.framework import Failure, Framework, Part, Use

_FRAME = re.compile(r"\s++(?:at \S.*[\d)>]|❯ \S.*\d)(?: \{)?$")
_RUNTIME = re.compile(r"[( ](?:node:|internal/[\w/]++\.js:|native\)|<anonymous>|index \d)")
_RUNNER = re.compile(r"node_modules/(?:@?jest|@?vitest|mocha|expect/|chai/)")
_LISTING = re.compile(r"\s*+(>)?\s*+\d*+ ?\|(?: |$)")
_POINTER = re.compile(r"\s*+\|\s*+\^")
_LOADING = re.compile(
    r"SyntaxError|Cannot find (?:module|package)|Failed to (?:resolve|load)|Transform failed|TS\d{4}"
)


def loading_kind(body: Sequence[str]) -> str:
    """The kind of a file that failed before any of its tests ran."""
    return "compile_error" if any(_LOADING.search(line) for line in body) else ""


class JavaScriptFramework(Framework):
    def parts(self, failure: Failure) -> list[Part]:
        """The message, the failing source line and the frames, without the runtime's and the runner's own."""
        parts: list[Part] = []
        for line, below in pairwise([*failure.body, ""]):
            if _FRAME.match(line):
                line = line.replace("\\", "/")
                if not (_RUNTIME.search(line) or _RUNNER.search(line)):
                    parts.append(Part(Use.LIBRARY_FRAME if "node_modules/" in line else Use.FRAME, line))
            elif listing := _LISTING.match(line):
                if listing[1] or _POINTER.match(below):
                    parts.append(Part(Use.FAILING_SOURCE, line))
            elif line.strip():
                parts.append(Part(Use.MESSAGE, line))
        return parts
