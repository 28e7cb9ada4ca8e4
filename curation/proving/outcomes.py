"""How an attempt at a proof ends, as the journal of `arb reproduce` keeps it."""

import shlex
from typing import Literal

import msgspec

from curation.checks.reasons import Reason
from curation.core.jsonl import Json
from curation.core.records import from_json, stored_format
from curation.environments.plan import EnvironmentPlan
from curation.samples.query import TestSource


class ProofCost(msgspec.Struct, frozen=True, kw_only=True):
    """What one candidate took. Times are in seconds."""

    total: float = 0
    # Of the total: getting toolchains and packages, and the project's builds and test runs.
    installing: float = 0
    testing: float = 0
    # Processor time, of arb and of all that it ran.
    cpu: float = 0
    # How often the tests were started.
    runs: int = 0


class Proof(msgspec.Struct, frozen=True, kw_only=True):
    # The files that the runs have shown to be needed.
    gold: list[str]
    # The other files that the change touched, and for a fix its tests, as far as they exist at the base.
    supporting: list[str]
    tests: list[str]
    # The path, first line and last line at the base of each hunk that is needed.
    spans: list[tuple[str, int, int]]
    spans_minimal: bool
    fail_to_pass: list[str]
    # Proofs leave these to whoever needs them. Older journals have them.
    pass_to_pass: list[str] | None = None
    flaky: list[str]
    # assertion, exception, panic, timeout, crash, compile_error or unknown.
    failure_kind: str
    # What the fail-to-pass tests printed before the fix. In the journals of format 1 it can be blank.
    excerpt: str
    runner: str
    command: str
    tool_versions: list[str]
    # The journals of format 1 lack these three.
    environment: EnvironmentPlan | None = None
    failing_tests: list[TestSource] = []
    # For each gold file, in a few words, what showed it.
    shown_by: dict[str, str] = {}
    # Existing tests that run the changed lines, and that the change did not touch.
    covering: list[str] = []
    cost: ProofCost = ProofCost()


class NoProof(msgspec.Struct, frozen=True, kw_only=True):
    reason: Reason
    detail: str = ""
    cost: ProofCost = ProofCost()


Outcome = Proof | NoProof


def read_outcome(saved: Json) -> Outcome:
    if "reason" in saved:
        return from_json(NoProof, saved)
    # The journals of format 1 hold a command as its words.
    if isinstance(saved.get("command"), list):
        saved = saved | {"command": shlex.join(saved["command"])}
    return from_json(Proof, saved)


class GoldCheck(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What running the tests says of the gold that a sample came with."""

    id: str
    repo: str
    verdict: Literal["confirmed", "disputed", "unproven"]
    claimed: list[str]
    # With a proof.
    proven: list[str] | None = None
    not_needed: list[str] | None = None
    also_needed: list[str] | None = None
    # Without one.
    reason: Reason | None = None
    detail: str | None = None


class CandidateCost(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    repo: str
    language: str
    # `proven`, or the reason why not.
    outcome: str
    seconds: ProofCost


@stored_format("reproduction")
class ReproductionReport(msgspec.Struct, frozen=True, kw_only=True):
    """`<name>.report.json` of `arb reproduce`."""

    schema_version: Literal[1] = 1
    kept: int
    # Counts by reason, and by verdict.
    dropped: dict[str, int]
    verdicts: dict[str, int]
    checks: list[GoldCheck]
    costs: list[CandidateCost] = []
