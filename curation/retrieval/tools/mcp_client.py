"""One running MCP server, through the official client."""

import json
import logging
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial

from curation.core.environment import without_values
from curation.core.errors import missing_extra
from curation.logs.secrets import mask_secrets
from curation.retrieval.protocol import NoAnswerError
from curation.retrieval.tools.answer import ToolAnswer
from curation.sandbox.process import Launch, Sandbox
from curation.sandbox.relay import STOPPED, relayed

_LOG_BYTES = 20_000
# JSON-RPC's codes for a bad request, an unknown method and bad parameters, and MCP's for a revision that is not spoken.
_REFUSALS = (-32600, -32601, -32602, -32022)


class McpConnection:
    """Every failure is a NoAnswerError that carries the end of the server's standard error."""

    def __init__(self, launch: Launch, sandbox: Sandbox, timeout: float):
        try:
            from anyio.from_thread import start_blocking_portal
            from mcp import Client, StdioServerParameters, stdio_client
        except ImportError as error:
            raise missing_extra("mcp", "mcp") from error
        # The client would print a traceback for each stray line of the server's.
        logging.getLogger("mcp").setLevel(logging.CRITICAL)
        self._secrets = sandbox.secrets
        self._open = ExitStack()
        self._errors = self._open.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        program, *arguments = relayed(launch.command, sandbox.limits, launch.writable)
        server = StdioServerParameters(
            command=program, args=arguments, env=launch.variables, cwd=launch.folder
        )
        self._portal = self._open.enter_context(start_blocking_portal())
        # An older server may leave the newer probe waiting, whereas one with no handshake says so at once.
        for mode in ("legacy", "auto"):
            client = Client(stdio_client(server, self._errors), read_timeout_seconds=timeout, mode=mode)
            try:
                self._client = self._open.enter_context(self._portal.wrap_async_context_manager(client))
                return
            except Exception as error:
                if mode == "auto" or getattr(_first_of(error), "code", None) not in _REFUSALS:
                    failure = self._failure("the server did not start", error)
                    self.close()
                    raise failure from error

    def call(self, tool: str, arguments: Mapping[str, object], timeout: float) -> ToolAnswer:
        try:
            result = self._portal.call(self._client.call_tool, tool, dict(arguments), timeout)
        except Exception as error:
            raise self._failure(f"{tool} gave no answer", error) from error
        texts, links, resource_texts = [], [], []
        for block in result.content:
            if block.type == "text":
                texts.append(block.text)
            elif block.type == "resource_link":
                links.append(str(block.uri))
            elif block.type == "resource":
                links.append(str(block.resource.uri))
                resource_texts.append(getattr(block.resource, "text", ""))
        masked = partial(without_values, values=self._secrets)
        text = masked("\n".join(texts))
        if result.is_error:
            text = mask_secrets(text[: 2 * _LOG_BYTES])
            raise NoAnswerError(
                f"{tool} reported an error: {text[:200]}", f"{text[:_LOG_BYTES]}\n{self._log()}"
            )
        return ToolAnswer(
            text=text,
            structure=""
            if result.structured_content is None
            else masked(json.dumps(result.structured_content)),
            links=list(map(masked, links)),
            resource_texts=list(map(masked, resource_texts)),
            has_other_blocks=len(texts) + len(links) < len(result.content),
        )

    def close(self) -> None:
        # A server that has died makes the client's own shutdown fail.
        with suppress(Exception):
            self._open.close()

    def _failure(self, what: str, error: BaseException) -> NoAnswerError:
        error = _first_of(error)
        log = self._log()
        _, was_stopped, why = log.rpartition(STOPPED)
        cause = why.partition("\n")[0] if was_stopped else str(error) or type(error).__name__
        return NoAnswerError(f"{what}: {without_values(cause, self._secrets)}", log)

    def _log(self) -> str:
        """More is read than is kept, so that no secret is cut in two."""
        descriptor = self._errors.fileno()
        start = max(os.fstat(descriptor).st_size - 2 * _LOG_BYTES, 0)
        text = os.pread(descriptor, 2 * _LOG_BYTES, start).decode(errors="replace")
        return without_values(text, self._secrets)[-_LOG_BYTES:]


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
