"""mini-swe-agent's `.traj.json`: a chat in which each reply holds a shell command."""

import json
import re
from contextlib import suppress

from msgspec import Struct, field

from curation.core.jsonl import Record
from curation.core.records import from_json
from curation.trajectories.agent_log import AgentLog, Turn, text_of
from curation.trajectories.formats.swe_agent import RunInfo

_COMMAND_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)
_TAG = re.compile(r"</?(?:output(?:_head|_tail)?|warning)>")


class _TokenUsage(Struct, frozen=True):
    total_tokens: int | None = None


class _ModelResponse(Struct, frozen=True):
    usage: _TokenUsage | None = None


class _Action(Struct, frozen=True):
    command: str = ""


class _MessageExtra(Struct, frozen=True):
    response: _ModelResponse | str | None = None
    # Since version 2.
    actions: list[_Action] | None = None


class _ChatMessage(Struct, frozen=True):
    role: str = ""
    content: object = None
    extra: _MessageExtra | None = None
    # On the Responses API a reply is an object of its own, and a result has `output`.
    kind: str = field(name="object", default="")
    output: object = None
    usage: _TokenUsage | None = None


class _MiniSweAgentLog(Struct, frozen=True):
    messages: list[_ChatMessage]
    info: RunInfo = RunInfo()
    instance_id: str = ""


def _read_log(record: Record) -> AgentLog | None:
    if not str(record.value.get("trajectory_format")).startswith("mini-swe-agent"):
        return None
    log = from_json(_MiniSweAgentLog, record.value, record.path)
    replies: list[tuple[_ChatMessage, list[str]]] = []
    for message in log.messages:
        if message.role == "assistant" or message.kind == "response":
            replies.append((message, []))
        elif replies and message.role != "exit":
            replies[-1][1].append(output_in(text_of(message.content or message.output)))
    turns = [_turn(reply, "\n".join(outputs)) for reply, outputs in replies]
    return AgentLog(turns=turns, task_names=[log.instance_id], patch=log.info.submission or "")


def output_in(content: str) -> str:
    """A command's output, which stands between tags or in a JSON object."""
    with suppress(ValueError, AttributeError, RecursionError):
        return "\n".join(map(str, json.loads(content).values()))
    return _TAG.sub("\n", content)


def commands_in(reply: str) -> list[str]:
    """For a model that calls no tools. A reply with several blocks is refused, and none of them runs."""
    blocks = _COMMAND_BLOCK.findall(reply)
    return blocks if len(blocks) == 1 else []


def _turn(reply: _ChatMessage, output: str) -> Turn:
    extra = reply.extra or _MessageExtra()
    actions = [action.command for action in extra.actions or ()]
    commands = commands_in(text_of(reply.content)) if extra.actions is None else actions
    usage = extra.response.usage if isinstance(extra.response, _ModelResponse) else reply.usage
    return Turn(commands=commands, output=output, billed_tokens=usage.total_tokens if usage else None)


READ_LOG = _read_log
