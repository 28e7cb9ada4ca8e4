"""Who makes the patch: any command in a sealed tree, the built-in stage two, or a file of predictions."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from curation.agents.edits import INSTRUCTIONS, apply_edits
from curation.agents.patches import make_patch, read_tree
from curation.agents.workplace import TestEnvironment, Workplace, open_workplace
from curation.core.api_client import Chat
from curation.core.cache import cache_home
from curation.core.environment import hide_values, private_values
from curation.core.errors import ServiceError
from curation.core.jsonl import MAX_RECORD_CHARS
from curation.environments.failures import BrokenEnvironmentError
from curation.sandbox.host import base_python
from curation.sandbox.limits import Limits
from curation.sandbox.process import Sandbox, SandboxOptions, scratch_folder
from curation.sandbox.sealed_history import SealedHistory
from curation.sandbox.tree import Files, not_held_by

_TRAJECTORY = "trajectory.json"
UNANSWERED = "the endpoint gave no answer"
NO_ENVIRONMENT = "its environment could not be built"


@dataclass(frozen=True, kw_only=True)
class Assignment:
    sample_id: str
    prompt: str
    retrieved: Sequence[str]
    base: Files
    # Only for an agent that works in a tree.
    history: SealedHistory | None = None
    environment: TestEnvironment | None = None
    # The repositories that hold the fix, which the agent must not see.
    repositories: Sequence[Path] = ()


@dataclass(frozen=True)
class AgentAttempt:
    patch: bytes
    log: str = ""
    # How the agent ended, if not well.
    error: str = ""
    tokens: int | None = None
    # The time of the agent itself, where arb had more to do than wait for it.
    seconds: float | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    # What the agent wrote to ARB_TRAJECTORY_LOG.
    trajectory: bytes = b""

    def masked(self, content: bytes) -> bytes:
        """The content without secrets, for saving. The patch is graded as it was made."""
        return hide_values(content, self.secrets)


class Agent(Protocol):
    """Its `repr` identifies it in saved results, and so holds no secret."""

    @property
    def name(self) -> str: ...

    def attempt(self, assignment: Assignment) -> AgentAttempt: ...


def _left_in(path: Path) -> bytes:
    """A link could lead to any file of the user's."""
    is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_RECORD_CHARS
    return path.read_bytes() if is_plain else b""


@dataclass(frozen=True)
class CommandAgent:
    command: str
    isolated: bool
    network: bool
    limits: Limits
    env: Mapping[str, str] = field(repr=False)
    exposed: Sequence[Path] = ()
    hidden: Sequence[Path] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        return self.command

    def attempt(self, assignment: Assignment) -> AgentAttempt:
        options = SandboxOptions(self.isolated, self.limits)
        try:
            with (
                open_workplace(assignment.history, assignment.environment, options) as workplace,
                scratch_folder() as logs,
            ):
                return self._attempt_in(workplace, assignment, logs)
        except BrokenEnvironmentError as error:
            return AgentAttempt(b"", error.failure.output, NO_ENVIRONMENT)

    def _attempt_in(self, workplace: Workplace, assignment: Assignment, logs: Path) -> AgentAttempt:
        before = read_tree(workplace.tree, workplace.spared)
        sandbox = self._sandbox(workplace, assignment)
        sandbox = replace(sandbox, folders={**sandbox.folders, "log": logs})
        # The real id stays hidden, since it could be looked up.
        logging = {"ARB_TRAJECTORY_LOG": f"{sandbox.inside('log')}/{_TRAJECTORY}", "ARB_SAMPLE_ID": "sample"}
        done = sandbox.run(
            ["/bin/sh", "-c", self._with_own_program() if assignment.environment else self.command],
            writable=tuple(sandbox.folders.keys() - {"cache"}),
            env={**workplace.variables, **logging, **self.env},
            network="all" if self.network else "none",
            stdin=assignment.prompt.encode(),
        )
        patch = make_patch(before, read_tree(workplace.tree, workplace.spared))
        problem: str = done.stopped
        if done.exit_code and not problem:
            problem = f"exit status {done.exit_code}"
        secrets = not_held_by(assignment.base, private_values(self.env))
        trajectory = _left_in(logs / _TRAJECTORY)
        return AgentAttempt(
            patch, done.output, problem, seconds=done.seconds, secrets=secrets, trajectory=trajectory
        )

    def _sandbox(self, workplace: Workplace, assignment: Assignment) -> Sandbox:
        words = shlex.split(self.command)
        # The scripts that the command names must be there to be run.
        scripts = [Path(word) for word in words if word.startswith("/") and Path(word).is_file()]
        sandbox = workplace.sandbox
        return replace(
            sandbox,
            programs=[*sandbox.programs, *words[:1], base_python(), "git", "node"],
            exposed=[*sandbox.exposed, *self.exposed, *scripts],
            hidden=[*self.hidden, *assignment.repositories, cache_home()],
            limits=self.limits,
        )

    def _with_own_program(self) -> str:
        """`python agent.py` means the user's Python, although the project's now comes first on the PATH."""
        program = re.match(r"\s*([\w.-]+)(?=\s|$)", self.command)
        path = shutil.which(program[1]) if program else None
        if program is None or path is None:
            return self.command
        return shlex.quote(path) + self.command[program.end() :]


@dataclass(frozen=True)
class ChatAgent:
    chat: Chat

    @property
    def name(self) -> str:
        return self.chat.model

    def attempt(self, assignment: Assignment) -> AgentAttempt:
        try:
            reply, tokens = self.chat.ask(assignment.prompt + INSTRUCTIONS)
        except ServiceError as error:
            return AgentAttempt(b"", str(error), UNANSWERED)
        files, refusals = apply_edits(assignment.base, assignment.retrieved, reply)
        log = "\n".join([reply, *(f"Refused: {refusal}" for refusal in refusals)])
        problem = f"{len(refusals)} edits refused" if refusals else ""
        return AgentAttempt(make_patch(assignment.base, files), log, problem, tokens)


@dataclass(frozen=True)
class Predictions:
    # By sample id.
    patches: Mapping[str, str]

    @property
    def name(self) -> str:
        return "predictions"

    def attempt(self, assignment: Assignment) -> AgentAttempt:
        return AgentAttempt(self.patches.get(assignment.sample_id, "").encode())
