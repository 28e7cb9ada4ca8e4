"""Writing a proof into the sample that it is about."""

from dataclasses import replace

import msgspec

from curation.checks.gates import Drop
from curation.checks.leaks import gold_named, is_publishable
from curation.checks.reasons import Reason
from curation.core.executor import SERIAL
from curation.core.jsonl import Json
from curation.core.records import to_json
from curation.environments.plan import EnvironmentPlan
from curation.logs.cleaning import scrub
from curation.mining.evidence import Evidence, Signal
from curation.mining.miner import score_evidence
from curation.mining.spans import with_spans
from curation.proving.case import fix_commits
from curation.proving.outcomes import GoldCheck, NoProof, Outcome, Proof
from curation.proving.task_proof import task_proofs
from curation.repos.finder import RepoFinder
from curation.repos.settings import TestSettings
from curation.samples.sample import PROVEN, UNPROVEN, Sample
from curation.samples.written import QUERY_WRITTEN, Written


class ProofEvidence(Evidence):
    """What running the tests showed. `Proof` says what each field means."""

    runner: str
    command: str
    tool_versions: list[str]
    failure_kind: str
    flaky: list[str]
    spans_minimal: bool
    # An `EnvironmentPlan`. Samples that format 1 proved have none.
    environment: object


def with_outcome(sample: Sample, outcome: Outcome, *, keep_named: bool) -> Sample | Drop:
    """The sample with its proven gold, and with the failure as its query if it had none."""
    if isinstance(outcome, NoProof):
        return Drop(outcome.reason, scrub(outcome.detail), sample)
    proven = _with_proof(sample, outcome)
    kind = task_proofs()[sample.task.name]
    if not sample.query.prose.strip() and not kind.stands_unproven:
        if not outcome.excerpt:
            return Drop(Reason.NO_TEST_FAILURE, "the output shows no failure that can be quoted", proven)
        proven = _with_query(proven, outcome)
    # A query that was made for the sample must not name gold. One that somebody really asked may.
    is_made = sample.awaits_reproduction or sample.metadata.get(QUERY_WRITTEN) == Written.WITH_HINDSIGHT
    if kind.is_of_fix and gold_named(proven) and (keep_named or not is_made):
        return proven.updated(metadata={"evidence": proven.evidence | {"names_gold": True}})
    return proven


def stands_unproven(candidate: Sample) -> bool:
    """A row that says it is proven does not, once its proof has failed."""
    kind = task_proofs().get(candidate.task.name)
    return kind is not None and kind.stands_unproven and not candidate.is_proven


def as_unproven(candidate: Sample, drop: Drop) -> Sample:
    why = {"reason": str(drop.reason), "detail": drop.detail.partition("\n")[0]}
    return candidate.updated(metadata={"evidence": candidate.evidence | {UNPROVEN: why}})


def within_gold_limit(sample: Sample) -> Sample | Drop:
    if len(sample.gold_files) > sample.task.max_gold:
        return Drop(Reason.TOO_MANY_GOLD, f"{len(sample.gold_files)} files", sample)
    return sample


def with_symbols(sample: Sample, finder: RepoFinder) -> Sample:
    """The sample with the names of the functions that its proven spans are in."""
    with fix_commits(sample, finder) as commits:
        [located] = with_spans([sample.updated(gold={"fix_commit": commits.fix})], commits.repository, SERIAL)
    return sample.updated(gold={"root_cause_symbols": located.gold["root_cause_symbols"]})


def check_gold(sample: Sample, outcome: Outcome) -> GoldCheck:
    if isinstance(outcome, NoProof):
        return GoldCheck(
            id=sample.id,
            repo=sample.repo,
            verdict="unproven",
            claimed=sample.gold_files,
            reason=outcome.reason,
            detail=scrub(outcome.detail),
        )
    claimed = set(sample.gold_files)
    proven = set(outcome.gold)
    return GoldCheck(
        id=sample.id,
        repo=sample.repo,
        verdict="confirmed" if claimed == proven else "disputed",
        claimed=sample.gold_files,
        proven=outcome.gold,
        not_needed=sorted(claimed - proven),
        also_needed=sorted(proven - claimed),
    )


def _with_query(sample: Sample, proof: Proof) -> Sample:
    query = {
        "failure_excerpt": proof.excerpt,
        "command": scrub(proof.command),
        "run_strategy": "fail_to_pass",
        "source_type": "local_test_reproduction",
    }
    sources = [to_json(replace(source, text=scrub(source.text))) for source in proof.failing_tests]
    return sample.updated(query=query, query_context={"failing_tests": sources})


def _with_proof(sample: Sample, proof: Proof) -> Sample:
    signals = {
        "fails_at_run_time": Signal(proof.failure_kind != "compile_error", weight=0.2),
        "one_file": Signal(len(proof.gold) == 1, weight=0.05),
    }
    evidence = ProofEvidence(
        **score_evidence(PROVEN, base=0.75, signals=signals),
        runner=proof.runner,
        command=scrub(proof.command),
        tool_versions=proof.tool_versions,
        failure_kind=proof.failure_kind,
        flaky=proof.flaky,
        spans_minimal=proof.spans_minimal,
        environment=to_json(_publishable(proof.environment)) if proof.environment else None,
    )
    earlier = {key: value for key, value in sample.evidence.items() if key != UNPROVEN}
    mined = {key: earlier[key] for key in Evidence.__annotations__ if key in earlier} | {
        "gold": sample.gold_files
    }
    # A trace that awaits its proof has only a guess for gold.
    kept = earlier if sample.is_proven or sample.awaits_reproduction else earlier | {"mined": mined}
    proven = sample.with_gold(proof.gold)
    if task_proofs()[sample.task.name].is_of_fix:
        proven = proven.updated(gold={"related_tests": proof.tests})
        shown: Json = {"fail_to_pass": proof.fail_to_pass}
        shown |= {} if proof.pass_to_pass is None else {"pass_to_pass": proof.pass_to_pass}
    else:
        shown = {"deciding_tests": proof.fail_to_pass, "shown_by": proof.shown_by, "failure": proof.excerpt}
        shown |= {"covering_tests": proof.covering} if proof.covering else {}
    supporting = {*proof.supporting, *proof.covering, *sample.supporting_files, *sample.gold_files}
    proven = proven.with_supporting(sorted(supporting - {*proof.gold, *proof.tests}))
    proven = proven.updated(metadata={"confidence": "strong", "evidence": {**kept, **evidence, **shown}})
    return proven.with_optional("gold_spans", _spans(proof)) if proof.spans or proven.spans else proven


def _spans(proof: Proof) -> list[object]:
    reason = "needed by the failing tests" if proof.spans_minimal else "changed by the fix"
    return [
        {"path": path, "start_line": start, "end_line": end, "reason": reason}
        for path, start, end in proof.spans
    ]


def _publishable(environment: EnvironmentPlan) -> EnvironmentPlan:
    is_kept = is_publishable(environment.settings)
    return environment if is_kept else msgspec.structs.replace(environment, settings=TestSettings())
