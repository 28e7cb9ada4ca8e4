"""From what a tool printed to paths and spans, best first."""

import json
import math
import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import islice

from curation.retrieval.protocol import path_of_hit
from curation.retrieval.tools.definition import OutputForm
from curation.samples.sample import Span

# No metric looks further, and a tool may print every line of the repository.
_MAX_FILES = 5_000
_MAX_HITS_IN_A_FILE = 1_000
_MAX_HITS_READ = 200_000
_MAX_LINE_CHARS = 5_000
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PATH_AND_LINES = re.compile(r"(?P<path>.+?):(?P<start_line>\d{1,9})(?:-(?P<end_line>\d{1,9}))?(?:[:\s].*)?")
_SHOWN_CHARS = 80
_ABSENT = object()


class NonsenseError(ValueError):
    """The output is not what the tool file says that it is."""


def read_hits(output: str, form: OutputForm, *, checkout: str, paths: Container[str]) -> list[str | Span]:
    """`checkout` is where the tool saw the tree, and `paths` holds its files. No output at all is no hit."""
    if not output.strip():
        return []
    reader = _Reader(form, checkout, paths)
    if form.format == "json":
        hits = list(_within_limits(reader.from_json(output)))
        if not hits:
            return []
    else:
        hits = list(_within_limits(reader.from_text(_COLOUR.sub("", output))))
    if not any(path_of_hit(hit) in paths for hit in hits):
        raise NonsenseError(
            f"it named no file of the checkout, but printed {output.strip()[:_SHOWN_CHARS]!r}"
        )
    return hits


def _within_limits(hits: Iterator[str | Span]) -> Iterator[str | Span]:
    """A large file that matches on every line must not push the next ones out."""
    counts: Counter[str] = Counter()
    for hit in islice(hits, _MAX_HITS_READ):
        path = path_of_hit(hit)
        counts[path] += 1
        if len(counts) > _MAX_FILES:
            return
        if counts[path] <= _MAX_HITS_IN_A_FILE:
            yield hit


def best_score(output: str, form: OutputForm) -> float | None:
    """For output that `read_hits` has read. Only JSON has scores."""
    if form.format != "json":
        return None
    scores = []
    for value in _json_values(output):
        results = _field(value, form.results) if form.results else value
        scores += [
            _field(result, form.score) for result in (results if isinstance(results, list) else [results])
        ]
    return max(
        (score for score in scores if isinstance(score, int | float) and math.isfinite(score)), default=None
    )


class _Reader:
    def __init__(self, form: OutputForm, checkout: str, paths: Container[str]):
        self._form = form
        self._checkout = checkout
        self._paths = paths

    def from_text(self, output: str) -> Iterator[str | Span]:
        if self._form.pattern:
            yield from map(self._matched, re.finditer(self._form.pattern, output, re.MULTILINE))
            return
        for row in re.finditer(r"[^\n\0]+", output):
            line = row[0][:_MAX_LINE_CHARS].strip()
            with_lines = _PATH_AND_LINES.fullmatch(line)
            is_path = self._relative(line) in self._paths
            hit = self._matched(with_lines) if with_lines and not is_path else self._relative(line)
            # grep without line numbers prints `path:text`.
            before_colon = self._relative(line.partition(":")[0])
            if path_of_hit(hit) not in self._paths and before_colon in self._paths:
                hit = before_colon
            path = path_of_hit(hit)
            # A wrong path keeps its place, but a sentence such as a heading takes none.
            if path in self._paths or (path and " " not in path and re.search(r"\w[./]\w", path)):
                yield hit

    def from_json(self, output: str) -> Iterator[str | Span]:
        form = self._form
        for value in _json_values(output):
            results = _field(value, form.results, _ABSENT) if form.results else value
            if results is _ABSENT:
                raise NonsenseError(f"its JSON has no `{form.results}`: {output.strip()[:_SHOWN_CHARS]!r}")
            # Go writes an empty list as null.
            if results is None:
                continue
            for result in results if isinstance(results, list) else [results]:
                path = result if isinstance(result, str) else _field(result, form.path)
                if not isinstance(path, str):
                    raise NonsenseError(f"a result has no text in `{form.path}`: {result!r:.{_SHOWN_CHARS}}")
                yield self._hit(path, _field(result, form.start_line), _field(result, form.end_line))

    def _matched(self, match: re.Match[str]) -> str | Span:
        groups = match.groupdict()
        return self._hit(groups["path"] or "", groups.get("start_line"), groups.get("end_line"))

    def _hit(self, path: str, start: object, end: object) -> str | Span:
        first = _line_number(start)
        if first is None:
            return self._relative(path)
        return Span(self._relative(path), first, max(_line_number(end) or first, first))

    def _relative(self, path: str) -> str:
        whole = path.encode(errors="replace").decode().strip().removeprefix("file://")
        return whole.removeprefix(f"{self._checkout}/").removeprefix("./")


def _json_values(output: str) -> Iterator[object]:
    """One value, or several with white space between them."""
    decoder = json.JSONDecoder()
    position = 0
    while start := re.compile(r"\S").search(output, position):
        try:
            value, position = decoder.raw_decode(output, start.start())
        except (ValueError, RecursionError) as error:
            shown = output[start.start() : start.start() + _SHOWN_CHARS]
            raise NonsenseError(f"it printed something other than JSON: {shown!r}") from error
        yield value


def _field(value: object, dotted_name: str, default: object = None) -> object:
    for key in dotted_name.split("."):
        value = value.get(key, default) if isinstance(value, dict) else default
    return value


def _line_number(value: object) -> int | None:
    """Some tools count from 0."""
    text = str(value)
    return max(int(text), 1) if text.isdecimal() and len(text) < 10 else None
