"""Who makes the patch: any command in a sealed tree, the built-in stage two, or a file of predictions."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from curation.agents.edits import INSTRUCTIONS, apply_edits
from curation.agents.patches import make_patch, read_tree
from curation.agents.seal import Past
from curation.core.api_client import Chat
from curation.core.cache import cache_home
from curation.core.environment import secret_names
from curation.core.errors import ServiceError
from curation.core.jsonl import Json
from curation.sandbox.host import base_python
from curation.sandbox.process import Limits, Sandbox, scratch_folder
from curation.sandbox.tree import Files

# Settings such as MAX_TOKENS=4096 only sound like secrets.
_SHORTEST_SECRET = 8
UNANSWERED = "the endpoint gave no answer"


@dataclass(frozen=True)
class Assignment:
    sample_id: str
    prompt: str
    retrieved: Sequence[str]
    base: Files
    past: Past | None
    # Where the future is kept.
    repositories: Sequence[Path]


@dataclass(frozen=True)
class Attempt:
    patch: bytes
    log: str = ""
    # How the agent ended, if not well.
    trouble: str = ""
    tokens: int | None = None
    secrets: Sequence[str] = field(default=(), repr=False)

    def masked(self, content: bytes) -> bytes:
        """For what is saved. The patch is graded as it was made."""
        for secret in self.secrets:
            content = content.replace(secret.encode(), b"<secret>")
        return content


class Agent(Protocol):
    """Its `repr` identifies it in saved results, and so holds no secret."""

    def attempt(self, assignment: Assignment) -> Attempt: ...

    def describe(self) -> Json:
        """What the summary says of it."""


@dataclass(frozen=True)
class CommandAgent:
    command: str
    isolated: bool
    network: bool
    limits: Limits
    env: Mapping[str, str] = field(repr=False)
    exposed: Sequence[Path] = ()
    hidden: Sequence[Path] = field(default=(), repr=False)

    def attempt(self, assignment: Assignment) -> Attempt:
        words = shlex.split(self.command)
        # The scripts that the command names must be there to be run.
        named = [Path(word) for word in words if word.startswith("/") and Path(word).is_file()]
        with scratch_folder() as scratch:
            if assignment.past:
                assignment.past.unpack(scratch)
            before = read_tree(scratch)
            programs, hidden = (
                [*words[:1], base_python(), "git", "node"],
                [*self.hidden, *assignment.repositories, cache_home()],
            )
            sandbox = Sandbox(
                {"tree": scratch}, self.isolated, programs, [*self.exposed, *named], hidden, self.limits
            )
            command = ["/bin/sh", "-c", self.command]
            done = sandbox.run(command, env=self.env, network=self.network, stdin=assignment.prompt.encode())
            patch, log = make_patch(before, read_tree(scratch)), done.output
        secrets = [
            self.env[name] for name in secret_names(self.env) if len(self.env[name]) >= _SHORTEST_SECRET
        ]
        trouble = done.stopped or (f"exit status {done.exit_code}" if done.exit_code else "")
        return Attempt(patch, log, trouble, secrets=secrets)

    def describe(self) -> Json:
        return {"agent": self.command, "network": self.network or not self.isolated}


@dataclass(frozen=True)
class ChatAgent:
    chat: Chat

    def describe(self) -> Json:
        return {"agent": self.chat.model}

    def attempt(self, assignment: Assignment) -> Attempt:
        try:
            reply, tokens = self.chat.ask(assignment.prompt + INSTRUCTIONS)
        except ServiceError as error:
            return Attempt(b"", str(error), UNANSWERED)
        files, refusals = apply_edits(assignment.base, assignment.retrieved, reply)
        log = "\n".join([reply, *(f"Refused: {refusal}" for refusal in refusals)])
        return Attempt(
            make_patch(assignment.base, files), log, f"{len(refusals)} edits refused" * bool(refusals), tokens
        )


@dataclass(frozen=True)
class Predictions:
    # By sample id.
    patches: Mapping[str, str]

    def attempt(self, assignment: Assignment) -> Attempt:
        return Attempt(self.patches.get(assignment.sample_id, "").encode())

    def describe(self) -> Json:
        return {"agent": "predictions"}
