"""From a log's bytes to the lines that the tool inside the CI job printed."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from curation.core.files import encoding_of
from curation.logs.cleaning import strip_terminal_codes
from curation.logs.ctest_lines import VerboseOutput

MAX_LINE_CHARS = 4000
_BLOCK_SIZE = 2**17
_BYTES_THAT_SHOW_THE_ENCODING = 4
_TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d++)?Z"
# These patterns start at a line feed, which the engine finds far faster than `^`.
_PREFIX = re.compile(
    r"\n(?>(?:"
    rf"(?:[^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t)?{_TIMESTAMP}(?: \d\d[OE][ +]| ?)"  # Actions, `gh`, GitLab
    rf"|\[{_TIMESTAMP}\] ?"  # Jenkins
    r"|(?:\[\d\d:\d\d:\d\d\]|\d\d:\d\d:\d\d)(?: |(?=\n))"  # Jenkins, AppVeyor
    r")?)(?>(?:"
    r"##\[(?:error|warning)\](?!Process completed|The operation was)"
    r"|#\d++ \d++\.\d++ "  # BuildKit
    r"|[a-z][\w.-]{0,60}+(?<=\d) ++\| ?"  # Compose
    r"| *+\[(?:junit|junitlauncher|javac)\] ?"  # Ant
    r"|[@\w][\w./-]{0,60}+[: ]test(?::[a-z0-9]++)?:(?: |(?=\n))"  # Turborepo, pnpm
    r")?)(?<!\n)"
)
# A colour code whose ESC was spelt out, replaced or lost on the way. One in a quoted string is what a test compares.
_SPELT_COLOUR = re.compile(r"(?:\^\[|[␛\ufffd]|#033)\[[\d;]*+[mK]")
_UNQUOTED_BRACKET = r"\[(?<!\\x1b\[)(?<!\\033\[)(?<!\\u001b\[)(?<!\\e\[)"
_BARE_COLOUR = re.compile(rf"{_UNQUOTED_BRACKET}\d{{1,3}}+(?>(?:;\d{{1,3}}+)*)m")
# `[5m]` can be five minutes, so bare codes are taken for colours only where one of them ends a colour.
_BARE_RESET = re.compile(rf"{_UNQUOTED_BRACKET}(?:00?|22|39(?:;49;00)?)m(?!s?\])")
_GO_EVENT = re.compile(r'\n(\{"(?:Time|ImportPath)":"[^"\n]*+","Action":.*+)')


def decoded_blocks(stream: BinaryIO) -> Iterator[str]:
    """Runs of whole lines. The end of a line longer than a block is dropped as it is read."""
    data = b""
    while len(data) < _BYTES_THAT_SHOW_THE_ENCODING and (more := stream.read(_BLOCK_SIZE)):
        data += more
    decoder = codecs.getincrementaldecoder(encoding_of(data))("replace")
    unfinished = ""
    while data:
        block, newline, unfinished = (unfinished + _with_line_feeds(decoder.decode(data))).rpartition("\n")
        if newline:
            yield block
        if len(unfinished) > _BLOCK_SIZE:
            unfinished = _last_drawn(unfinished)[: 2 * MAX_LINE_CHARS]
        data = stream.read(_BLOCK_SIZE)
    yield unfinished + decoder.decode(b"", final=True)


def joined_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Runs of whole lines, as `decoded_blocks` gives them."""
    block: list[str] = []
    size = 0
    for line in lines:
        block.append(line.removesuffix("\n"))
        size += len(line) + 1
        if size > _BLOCK_SIZE:
            yield "\n".join(block)
            block = []
            size = 0
    if block:
        yield "\n".join(block)


def _with_line_feeds(text: str) -> str:
    """The text, with its carriage returns as line ends if it has no line feed."""
    return text if "\n" in text.rstrip() else text.replace("\r\n", "\n").replace("\r", "\n")


def _last_drawn(line: str) -> str:
    """What a terminal is left showing of a line that a progress bar redrew after each carriage return."""
    return line[line.rstrip("\r").rfind("\r") + 1 :]


def _go_output(event: re.Match[str]) -> str:
    """The line that an event of `go test -json` carries, if any."""
    try:
        output = str(json.loads(event[1]).get("Output", ""))
    except (ValueError, RecursionError):
        return ""
    return "\n" + output.removesuffix("\n") if output else ""


def _without_colours(block: str) -> str:
    text = _SPELT_COLOUR.sub("", strip_terminal_codes(block))
    return _BARE_COLOUR.sub("", text) if _BARE_RESET.search(text) else text


def plain_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Lines without colours, timestamps or the prefixes that CI wrappers add."""
    ctest = VerboseOutput()
    for block in blocks:
        text = _PREFIX.sub("\n", "\n" + _without_colours(block))
        _before_first_line, *lines = _GO_EVENT.sub(_go_output, text).split("\n")
        if "\r" in text:
            lines = [_last_drawn(line) for line in lines]
        lines = [line[:MAX_LINE_CHARS].rstrip() for line in lines]
        yield from ctest.regrouped(lines) if ctest.is_in(text) else lines
    yield from ctest.rest()
