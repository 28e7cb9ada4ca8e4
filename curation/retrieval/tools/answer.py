"""What a tool answers with: text, and over MCP also a structure and resources. Its hits may be in any of them."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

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
        failures, is_empty = [], not self.shown.strip() and not self.has_other_blocks
        for output, its_form in self._readings(form):
            try:
                if hits := read_hits(output, its_form, checkout=checkout, paths=paths):
                    return hits, best_score(output, its_form)
                is_empty = True
            except NonsenseError as error:
                failures.append(error)
        if is_empty:
            return [], None
        raise failures[0] if failures else NonsenseError("it answered with neither text nor files")

    def _readings(self, form: OutputForm) -> Iterator[tuple[str, OutputForm]]:
        links = "\n".join(map(_as_line, self.links))
        plain = OutputForm()
        if form.format == "json":
            readings = [(self.text, form), (self.structure, form), (links, plain)]
        else:
            strings = "\n".join(strings_in(json.loads(self.structure or "null")))
            # A heading may name one file, and the links all of them.
            readings = [(links, plain), (self.text, form), (strings, form)]
        readings += [("\n".join(self.resource_texts), form)]
        yield from ((output, its_form) for output, its_form in readings if output.strip())
        if form.format != "json" and self.structure and not strings:
            yield "", form


def _as_line(link: str) -> str:
    url = urlsplit(link)
    lines = _LINES_IN_A_LINK.fullmatch(url.fragment)
    path = unquote(url.path if url.scheme in ("file", "") else url.netloc + url.path)
    return f"{path}:{lines[1]}-{lines[2] or lines[1]}" if lines else path
