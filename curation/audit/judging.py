"""`arb audit judge`: asks a model or a command for a verdict on each sample, and logs it as it comes."""

import os
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Protocol

from curation.audit.added_gold import CheckGold, gold_checker
from curation.audit.evidence import AuditEvidence, gather_evidence
from curation.audit.judge_prompt import Reply, instructions, prompt_digest, read_reply, shown
from curation.audit.terms import AuditorKind, Grade, VerdictName
from curation.audit.verdicts import (
    JUDGE_FORMAT,
    Judgement,
    Verdict,
    add_to_log,
    judged_digest,
    read_log_so_far,
)
from curation.benchmark import Benchmark
from curation.core.api_client import Chat
from curation.core.errors import ServiceError
from curation.core.jsonl import Json, digest, dumps
from curation.core.progress import progress
from curation.logs.cleaning import scrub
from curation.mining.text import encodable
from curation.samples.sample import Sample

# So many failures in a row are the judge's fault, and not the samples'.
_MOST_FAILURES_IN_A_ROW = 8
_MAX_NOTES_CHARS = 1_000
# A command needs the key of its own model, and none of these.
_OWN_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "HF_TOKEN", "LABEL_STUDIO_API_KEY")


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    def ask(self, evidence: Json) -> tuple[str, int | None]:
        """The reply, and the tokens used if that is known. Raises a ServiceError where there is no reply."""


@dataclass(frozen=True)
class ChatJudge:
    chat: Chat

    @property
    def name(self) -> str:
        """It is published, and a local server may know its model by a path. An `@` would be taken for an address."""
        model = self.chat.model
        return (Path(model).name if model.startswith(("/", "~", ".")) else model).strip("@").replace("@", "-")

    def ask(self, evidence: Json) -> tuple[str, int | None]:
        return self.chat.ask(dumps(evidence), system=instructions())


@dataclass(frozen=True)
class CommandJudge:
    command: str
    timeout: float

    @property
    def name(self) -> str:
        """It is published, and the command may hold paths and keys."""
        words = [word for word in shlex.split(self.command) if "=" not in word]
        return f"{Path(words[0]).name if words else 'command'}-{digest(self.command)[:6]}"

    def ask(self, evidence: Json) -> tuple[str, int | None]:
        try:
            done = subprocess.run(
                self.command,
                shell=True,
                input=dumps({"instructions": instructions(), **evidence}),
                env={name: value for name, value in os.environ.items() if name not in _OWN_TOKENS},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired as error:
            raise ServiceError(f"it gave no answer within {self.timeout:g} s") from error
        if done.returncode:
            last_line = scrub(done.stderr.strip().rpartition("\n")[2])[:200]
            raise ServiceError(f"it ended with exit code {done.returncode}: {last_line}")
        return done.stdout, None


@dataclass
class Judged:
    """What a run came to."""

    verdicts: Counter[str] = field(default_factory=Counter)
    # How many the log had already, from this judge and these instructions.
    before: int = 0
    # Why there is no verdict, by sample id.
    failed: dict[str, str] = field(default_factory=dict)
    # Of all replies, the useless ones too. None if no reply said.
    tokens: int | None = None
    seconds: float = 0


@dataclass(frozen=True)
class _Answer:
    sample: Sample
    text: str = ""
    tokens: int | None = None
    seconds: float = 0
    failure: str = ""


def judge_samples(benchmark: Benchmark, judge: Judge, log: Path, at_once: int) -> Judged:
    done = {
        (line.sample_id, line.digest)
        for line in read_log_so_far(log)
        if line.auditor == judge.name and line.judgement and line.judgement.prompt == prompt_digest()
    }
    pending = [sample for sample in benchmark.samples if (sample.id, judged_digest(sample)) not in done]
    result = Judged(before=len(benchmark.samples) - len(pending))
    check_gold = gold_checker(benchmark)
    started = time.monotonic()
    failures = 0
    evidence = gather_evidence(benchmark.with_samples(pending)) if pending else iter(())
    with progress("Judging", len(pending)) as advance:
        for answer in _answers(judge, evidence, at_once):
            tokens = answer.tokens
            try:
                if answer.failure:
                    raise ValueError(answer.failure)
                reply = read_reply(answer.text)
                tokens = tokens or reply.tokens
                verdict = _verdict(answer, reply, judge.name, tokens, check_gold)
            except ValueError as problem:
                result.failed[answer.sample.id] = str(problem)
            else:
                add_to_log(log, verdict)
                result.verdicts[verdict.verdict] += 1
            if tokens is not None:
                result.tokens = (result.tokens or 0) + tokens
            advance(1)
            failures = failures + 1 if answer.failure else 0
            if failures == _MOST_FAILURES_IN_A_ROW:
                raise ServiceError(
                    f"the judge failed {failures} times in a row: {answer.failure}",
                    fix="A rerun goes on from here.",
                )
    result.seconds = round(time.monotonic() - started, 1)
    return result


def _answers(judge: Judge, evidence: Iterator[AuditEvidence], at_once: int) -> Iterator[_Answer]:
    """Yields answers as they come. No more questions are made than can be asked, so a stop wastes few."""

    def answer(each: AuditEvidence) -> _Answer:
        started = time.monotonic()
        try:
            text, tokens = judge.ask(shown(each))
        except ServiceError as error:
            return _Answer(each.sample, failure=error.cause)
        return _Answer(each.sample, text, tokens, round(time.monotonic() - started, 1))

    running: set[Future[_Answer]] = set()
    with ThreadPoolExecutor(at_once) as threads:
        while running := running | {
            threads.submit(answer, each) for each in islice(evidence, at_once - len(running))
        }:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (each.result() for each in finished)


def _verdict(answer: _Answer, reply: Reply, name: str, tokens: int | None, check_gold: CheckGold) -> Verdict:
    """A `valid` that the judge's own answers contradict becomes the verdict that those imply."""
    sample, verdict = answer.sample, VerdictName(reply.verdict)
    gold = sample.gold_files if sample.is_proven or not reply.gold else reply.gold
    if reply.gold_is_right:
        # It may have listed only what was missing.
        gold = sorted({*gold, *sample.gold_files})
    is_faulted = False in (reply.gold_is_right, reply.gold_is_complete)
    if verdict is VerdictName.VALID and reply.findable is False:
        verdict = VerdictName.AMBIGUOUS
    elif (
        verdict is VerdictName.VALID
        and is_faulted
        and not sample.is_proven
        and set(gold) == set(sample.gold_files)
    ):
        verdict = VerdictName.WRONG_GOLD
    grades = {}
    if verdict is VerdictName.VALID:
        check_gold(sample, gold)
        grades = dict.fromkeys(gold, Grade.GOLD)
    return Verdict(
        schema_version=JUDGE_FORMAT,
        sample_id=sample.id,
        digest=judged_digest(sample),
        auditor=name,
        auditor_kind=AuditorKind.MODEL,
        verdict=verdict.value,
        time=datetime.now(UTC).isoformat(),
        grades=grades,
        notes=scrub(encodable(reply.notes))[:_MAX_NOTES_CHARS],
        seconds=answer.seconds,
        judgement=Judgement(
            prompt=prompt_digest(),
            gold_is_right=reply.gold_is_right,
            gold_is_complete=reply.gold_is_complete,
            findable=reply.findable,
            tokens=tokens,
        ),
    )
