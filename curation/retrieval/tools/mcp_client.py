"""One running MCP server, through the official client."""

import json
import logging
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from curation.core.environment import without_values
from curation.core.errors import missing_extra
from curation.logs.secrets import mask_secrets
from curation.retrieval.protocol import NoAnswerError
from curation.sandbox.process import Launch, Sandbox
from curation.sandbox.relay import STOPPED, relayed

_LOG_BYTES = 20_000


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
        # Every server answers the handshake, whereas an older one may leave the newer probe waiting.
        client = Client(stdio_client(server, self._errors), read_timeout_seconds=timeout, mode="legacy")
        self._portal = self._open.enter_context(start_blocking_portal())
        try:
            self._client = self._open.enter_context(self._portal.wrap_async_context_manager(client))
        except Exception as error:
            failure = self._failure("the server did not start", error)
            self.close()
            raise failure from error

    def call(self, tool: str, arguments: Mapping[str, object], timeout: float) -> str:
        """The text of the answer, as an agent would be shown it."""
        try:
            result = self._portal.call(self._client.call_tool, tool, dict(arguments), timeout)
        except Exception as error:
            raise self._failure(f"{tool} gave no answer", error) from error
        texts = [block.text for block in result.content if block.type == "text"]
        if not texts and result.structured_content is not None:
            texts = [json.dumps(result.structured_content)]
        text = without_values("\n".join(texts), self._secrets)
        if result.is_error:
            text = mask_secrets(text[: 2 * _LOG_BYTES])
            raise NoAnswerError(
                f"{tool} reported an error: {text[:200]}", f"{text[:_LOG_BYTES]}\n{self._log()}"
            )
        return text

    def close(self) -> None:
        # A server that has died makes the client's own shutdown fail.
        with suppress(Exception):
            self._open.close()

    def _failure(self, what: str, error: BaseException) -> NoAnswerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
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
