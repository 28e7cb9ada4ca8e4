"""What a tool answers with: text, and over MCP also a structure and resources. Its hits may be in any of them."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from curation.retrieval.protocol import path_of_hit
from curation.retrieval.tools.definition import OutputForm
from curation.retrieval.tools.output import NonsenseError, best_score, read_hits
from curation.samples.query import strings_in
from curation.samples.sample import Span

_LINES_IN_A_LINK = re.compile(r"L?(\d+)(?:-L?(\d+))?")

_Hits = list[str | Span]


@dataclass(frozen=True, kw_only=True)
class ToolAnswer:
    """A command's is text alone."""

    text: str
    # As JSON.
    structure: str = ""
    # The addresses of resources, and the texts of those that came whole.
    links: Sequence[str] = ()
    resource_texts: Sequence[str] = ()
    # It has a block such as an image.
    has_other_blocks: bool = False

    @property
    def shown(self) -> str:
        """What an agent reads. A server repeats its structure as text for clients that know no other."""
        is_repeated = self.text.lstrip().startswith(("{", "[")) or self.structure == json.dumps(
            {"result": self.text}
        )
        return "\n".join(
            filter(
                None, [self.text, "" if is_repeated else self.structure, *self.links, *self.resource_texts]
            )
        )

    def read(self, form: OutputForm, *, checkout: str, paths: Container[str]) -> tuple[_Hits, float | None]:
        """Returns the hits and the best score. Raises NonsenseError unless some part has hits, or plainly none."""
        found: list[tuple[_Hits, float | None]] = []
        failures = []
        for output, its_form in self._readings(form):
            try:
                found.append(
                    (
                        read_hits(output, its_form, checkout=checkout, paths=paths),
                        best_score(output, its_form),
                    )
                )
            except NonsenseError as error:
                failures.append(error)
        if not found and (failures or self.has_other_blocks or self.shown.strip()):
            raise failures[0] if failures else NonsenseError("it answered with neither text nor files")
        best = found[0] if found else ([], None)
        for other in found[1:]:
            # A heading may name one file, and the links all of them.
            if set(map(path_of_hit, other[0])) > set(map(path_of_hit, best[0])):
                best = other
        return best

    def _readings(self, form: OutputForm) -> Iterator[tuple[str, OutputForm]]:
        """Each part that there is, as a command would print it."""
        if self.text.strip():
            yield self.text, form
        if self.structure and form.format == "json":
            yield self.structure, form
        elif lists := list(_lists_in(json.loads(self.structure or "null"))):
            yield "\n".join(strings_in(lists)), form
        if self.links:
            yield "\n".join(map(_as_line, self.links)), OutputForm()
        # Where the resources are no files, they may be lists of results.
        if any(self.resource_texts) and not any(link.startswith("file:") for link in self.links):
            yield "\n".join(self.resource_texts), form


def _lists_in(value: object) -> Iterator[list[object]]:
    """Results come in lists. What stands beside those may be the query again."""
    if isinstance(value, list):
        yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _lists_in(each)


def _as_line(link: str) -> str:
    url = urlsplit(link)
    lines = _LINES_IN_A_LINK.fullmatch(url.fragment)
    path = unquote(url.path if url.scheme in ("file", "") else url.netloc + url.path)
    return f"{path}:{lines[1]}-{lines[2] or lines[1]}" if lines else path
