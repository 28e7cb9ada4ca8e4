"""An outside program or MCP server, which works on a checkout."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from msgspec import structs

from curation.corpus.filters import FILTERS
from curation.retrieval.protocol import Description, Ranking, Request, Retriever, path_of_hit
from curation.retrieval.tools.definition import ToolFile, find_tool_file, read_tool_file
from curation.retrieval.tools.installation import Installation
from curation.retrieval.tools.session import open_session
from curation.sandbox.process import require_bubblewrap


@dataclass(frozen=True, eq=False)
class Tool(Retriever):
    mode = "tool"

    definition: ToolFile
    # The tool file.
    path: Path
    sandbox: bool = True

    @property
    def label(self) -> str:
        return self.definition.name

    @property
    def is_cacheable(self) -> bool:
        return False

    @property
    def resume_key(self) -> str:
        return self.installation.fingerprint

    @cached_property
    def installation(self) -> Installation:
        return self.require_installed()

    def describe(self) -> Description:
        described = {"description": self.definition.description} if self.definition.description else {}
        return {**super().describe(), **described}

    def require_installed(self) -> Installation:
        """Raises where the tool cannot be started at all."""
        installation = Installation(self.definition, self.path)
        if self.sandbox:
            require_bubblewrap()
        return installation

    def limited(self, timeout: float | None, *, sandbox: bool) -> "Tool":
        """The same tool under a command's flags."""
        definition = structs.replace(self.definition, timeout=timeout or self.definition.timeout)
        return replace(self, definition=definition, sandbox=self.sandbox and sandbox)

    def rank(self, request: Request) -> Ranking:
        checkout = request.checkout()
        start = partial(open_session, self.definition, self.installation, checkout, isolated=self.sandbox)
        hits, cost, confidence = checkout.companion(self, start).ask(request.query)
        is_candidate = FILTERS[request.candidate_filter]
        candidates = [hit for hit in hits if is_candidate(path_of_hit(hit))]
        return replace(Ranking.of(candidates, request.snapshot), cost=cost, confidence=confidence)


def tool(file: str, sandbox: bool = True, *, relative_to: Path = Path()) -> Tool:
    """`file` is a tool file, or the name of a preset."""
    path = find_tool_file(file, relative_to)
    return Tool(read_tool_file(path), path, sandbox)


RETRIEVERS = {"tool": tool}
