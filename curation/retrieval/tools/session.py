"""One tool at work on one checkout, for as long as that only moves forward."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import structs

from curation.core.cache import cache_home
from curation.logs.secrets import mask_secrets
from curation.retrieval.protocol import Cost, NoAnswerError
from curation.retrieval.tools.answer import ToolAnswer
from curation.retrieval.tools.definition import (
    CHECKOUT,
    GIVEN_FILES,
    INDEX,
    PATCH,
    PATCH_FILES,
    PLACEHOLDER,
    QUERY,
    McpServer,
    ToolFile,
)
from curation.retrieval.tools.installation import Installation
from curation.retrieval.tools.mcp_client import McpConnection
from curation.retrieval.tools.output import NonsenseError
from curation.retrieval.tools.query_text import patch_text, query_text
from curation.retrieval.words import count_tokens
from curation.samples.query import Query, strings_in
from curation.samples.sample import Span
from curation.sandbox.limits import Limits
from curation.sandbox.process import Finished, Network, Sandbox
from curation.sandbox.sealed_checkout import SealedCheckout
from curation.sandbox.tree import walk

# arb runs git in the checkout outside the sandbox, so `.git` is not among these.
_WRITABLE = ("tree", "index", "home")
_LOGGED_CHARS = 20_000
_DIGITS = 4

# By placeholder: a text, or paths.
_Values = Mapping[str, str | list[str]]


class Reply(NamedTuple):
    hits: list[str | Span]
    cost: Cost
    confidence: float | None


class Session:
    def __init__(
        self, tool: ToolFile, installation: Installation, checkout: SealedCheckout, sandbox: Sandbox
    ):
        self._tool = tool
        self._installation = installation
        self._checkout = checkout
        self._sandbox = sandbox
        self._places = {CHECKOUT: sandbox.inside("tree"), INDEX: sandbox.inside("index")}
        variables = {name: _filled(value, self._places) for name, value in installation.variables.items()}
        self._variables = {"HOME": sandbox.inside("home"), **variables}
        self._network: Network = "all" if tool.network else "none"
        self._indexed_commit: str | None = None
        self._index_failure: NoAnswerError | None = None
        self._server: McpConnection | None = None
        self._running = ExitStack()

    def ask(self, query: Query) -> Reply:
        """Raises NoAnswerError where the tool crashes, runs out of time or answers nonsense."""
        index_seconds = self._prepare()
        values: _Values = {
            **self._places,
            QUERY: query_text(query, self._tool.query),
            PATCH: patch_text(query),
            GIVEN_FILES: [path for path in query.given_files if path in self._checkout.paths],
            PATCH_FILES: [path for path in query.patch_files if path in self._checkout.paths],
        }
        answer, cost = self._call(self._tool.mcp, values) if self._tool.mcp else self._search(values)
        cost = structs.replace(cost, index_seconds=index_seconds, index_bytes=self._index_bytes())
        try:
            hits, confidence = answer.read(
                self._tool.output, checkout=self._places[CHECKOUT], paths=self._checkout.paths
            )
        except NonsenseError as error:
            log = f"Query:\n{values[QUERY]}\n\nOutput:\n{_shortened(answer.shown)}"
            raise NoAnswerError(str(error), log, cost) from error
        return Reply(hits, structs.replace(cost, output_tokens=count_tokens(answer.shown)), confidence)

    def stop_server(self) -> None:
        self._server = None
        self._running.close()

    def _prepare(self) -> float | None:
        """Bring the index up to date, and have the server running. Returns the seconds, if there was anything to do."""
        mcp = self._tool.mcp
        has_moved = self._indexed_commit != self._checkout.commit
        if has_moved:
            self._indexed_commit = self._checkout.commit
            self._index_failure = None
            if mcp and mcp.restart:
                self.stop_server()
        if self._index_failure:
            raise self._index_failure
        started = time.monotonic()
        index = self._tool.index if has_moved else None
        wakes_server = mcp and (has_moved or not self._server)
        try:
            if index:
                self._run(self._command(index, self._places), self._tool.index_timeout)
            if mcp and wakes_server:
                self._wake(mcp)
        except NoAnswerError as error:
            self.stop_server()
            self._index_failure = NoAnswerError(f"while indexing, {error.cause}", error.log)
            raise self._index_failure from error
        return round(time.monotonic() - started, _DIGITS) if index or wakes_server else None

    def _wake(self, mcp: McpServer) -> None:
        if self._server is None:
            command = self._command(mcp.server, self._places)
            launch = self._running.enter_context(
                self._sandbox.prepared(
                    command, writable=_WRITABLE, env=self._variables, network=self._network
                )
            )
            self._server = McpConnection(launch, self._sandbox, self._tool.timeout)
            self._running.callback(self._server.close)
        if mcp.index_tool:
            arguments = _arguments(mcp.index_arguments, self._places)
            self._server.call(mcp.index_tool, arguments, self._tool.index_timeout)

    def _call(self, mcp: McpServer, values: _Values) -> tuple[ToolAnswer, Cost]:
        assert self._server is not None
        started = time.monotonic()
        try:
            answer = self._server.call(mcp.tool, _arguments(mcp.arguments, values), self._tool.timeout)
        except NoAnswerError as error:
            error.cost = Cost(latency_seconds=round(time.monotonic() - started, _DIGITS))
            # It may be dead, or still busy with this query.
            self.stop_server()
            raise
        return answer, Cost(latency_seconds=round(time.monotonic() - started, _DIGITS))

    def _search(self, values: _Values) -> tuple[ToolAnswer, Cost]:
        command = self._command(self._tool.search or (), values)
        before = _cpu_seconds_of_children()
        finished = self._run(command, self._tool.timeout, self._tool.no_match_exit_code)
        cpu_seconds = round(_cpu_seconds_of_children() - before, _DIGITS)
        cost = Cost(latency_seconds=round(finished.seconds, _DIGITS), cpu_seconds=cpu_seconds)
        return ToolAnswer(text="" if finished.exit_code else finished.output), cost

    def _command(self, template: Sequence[str], values: _Values) -> list[str]:
        words = []
        for word in self._installation.located(template):
            if isinstance(paths := values.get(word), list):
                words += [f"./{path}" if path.startswith("-") else path for path in paths]
            else:
                words.append(_filled(word, values))
        return words

    def _run(self, command: Sequence[str], timeout: float, also_fine: int | None = None) -> Finished:
        sandbox = replace(self._sandbox, limits=Limits(timeout, self._tool.memory_gib))
        finished = sandbox.run(
            command, writable=_WRITABLE, env=self._variables, network=self._network, errors_apart=True
        )
        if finished.stopped or finished.exit_code not in (0, also_fine):
            log = f"$ {shlex.join(command)}\n{_shortened(finished.output)}\n{_shortened(finished.errors)}"
            cost = Cost(latency_seconds=round(finished.seconds, _DIGITS))
            raise NoAnswerError(_cause(finished, sandbox.limits), log, cost)
        return finished

    def _index_bytes(self) -> int:
        folders = [self._sandbox.folders[name] for name in ("index", "home")]
        return sum(status.st_size for folder in folders for _path, status in walk(folder))


@contextmanager
def open_session(
    tool: ToolFile, installation: Installation, checkout: SealedCheckout, *, isolated: bool
) -> Iterator[Session]:
    """The tool's index and its home folder last as long as the session."""
    with TemporaryDirectory(dir=checkout.root.parent, ignore_cleanup_errors=True) as scratch:
        own = {name: Path(scratch, name) for name in ("index", "home")}
        for folder in own.values():
            folder.mkdir()
        sandbox = Sandbox(
            {"tree": checkout.root, "tree/.git": checkout.root / ".git", **own},
            isolated=isolated,
            programs=[*installation.programs, "git"],
            exposed=installation.readable,
            hidden=[cache_home(), checkout.source_folder],
            # Masking a word that is in a path would spoil the answer.
            secrets=[
                value for value in installation.secrets if not any(value in path for path in checkout.paths)
            ],
            limits=Limits(memory_gib=tool.memory_gib),
        )
        session = Session(tool, installation, checkout, sandbox)
        try:
            yield session
        finally:
            session.stop_server()


def _filled(text: str, values: _Values) -> str:
    """In one pass, so that a query which itself holds a placeholder stays as it is."""
    return PLACEHOLDER.sub(lambda name: " ".join(strings_in(values.get(name[0], name[0]))), text)


def _arguments(template: Mapping[str, object], values: _Values) -> dict[str, object]:
    def fill(value: object) -> object:
        if isinstance(value, str):
            return values[value] if value in values else _filled(value, values)
        if isinstance(value, dict):
            return _arguments(value, values)
        return list(map(fill, value)) if isinstance(value, list) else value

    return {name: fill(value) for name, value in template.items()}


def _cause(finished: Finished, limits: Limits) -> str:
    if finished.stopped:
        return limits.explain(finished.stopped)
    last_line = mask_secrets(finished.errors).strip().rpartition("\n")[2][:200]
    return f"it ended with exit code {finished.exit_code}" + (f": {last_line}" if last_line else "")


def _shortened(text: str) -> str:
    if len(text) <= _LOGGED_CHARS:
        return text
    half = _LOGGED_CHARS // 2
    return f"{text[:half]}\n[{len(text) - _LOGGED_CHARS:,} characters left out]\n{text[-half:]}"


def _cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
