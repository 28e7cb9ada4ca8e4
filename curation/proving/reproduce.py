"""`arb reproduce`: run the proofs, and turn them into samples, drops and a report."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from curation.checks.gates import Drop, Funnel, strongest_first
from curation.checks.leaks import gold_named
from curation.core.executor import SERIAL, Workers
from curation.core.files import locked
from curation.core.journal import Journal
from curation.core.jsonl import Json, digest, write_json
from curation.core.progress import progress
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.logs.cleaning import scrub
from curation.mining.miner import score_evidence
from curation.mining.spans import with_spans
from curation.proving.case import Case
from curation.proving.proof import ProofBudget, ProofJob, prove
from curation.repos.finder import RepoFinder
from curation.repos.settings import load_settings
from curation.samples.sample import PROVEN, Sample
from curation.samples.tasks.trace2code import TASK
from curation.sandbox.process import SandboxOptions

_FORMAT_VERSION = 1
# These may pass another time, or on another machine.
_WORTH_RETRYING = ("broken_environment", "timeout", "flaky", "no_runner")
_EVIDENCE = (
    "runner",
    "tool_versions",
    "failure_kind",
    "fail_to_pass",
    "pass_to_pass",
    "flaky",
    "spans_minimal",
)


@dataclass(frozen=True)
class ReproduceOptions:
    finder: RepoFinder
    conditions: SandboxOptions = field(default_factory=SandboxOptions)
    rigour: ProofBudget = field(default_factory=ProofBudget)
    config: Path | None = None
    keep_named: bool = False
    retry: bool = False


@dataclass(frozen=True)
class Reproduction:
    funnel: Funnel
    # For each sample that came with gold of its own: confirmed, disputed or unproven.
    checks: list[Json]

    @property
    def verdicts(self) -> dict[str, int]:
        return dict(Counter(check["verdict"] for check in self.checks))


def report_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.report.json")


def reproduce(samples: Sequence[Sample], out: Path, plan: ReproduceOptions, workers: Workers) -> Reproduction:
    with locked(out):
        results = _results(samples, Journal(out.with_name(f".{out.stem}.journal")), plan, workers)
        outcomes = {sample.id: _outcome(sample, results[sample.id], plan) for sample in samples}
        funnel = Funnel.of(outcomes[sample.id] for sample in samples if sample.awaits_reproduction)
        funnel.replace_kept(_with_symbols(funnel.kept, plan.finder))
        funnel.apply_rules(GitCorpus(plan.finder, profile_named(), offline=True))
        funnel.replace_kept(strongest_first(funnel.kept))
        funnel.drop_repeats()
        # Rows that were samples already keep their place, whatever today's gates would say of them.
        given = [sample for sample in samples if not sample.awaits_reproduction]
        funnel.replace_kept([*funnel.kept, *(outcomes[sample.id] for sample in given)])
        done = Reproduction(funnel, [_check(sample, results[sample.id]) for sample in given])
        funnel.write(out)
        counts = {"kept": len(funnel.kept), "dropped": funnel.reasons, "verdicts": done.verdicts}
        write_json(report_path(out), {"schema_version": _FORMAT_VERSION, **counts, "checks": done.checks})
    return done


def _results(
    samples: Sequence[Sample], journal: Journal, plan: ReproduceOptions, workers: Workers
) -> dict[str, Json]:
    settings = {
        repo: load_settings(repo, plan.finder, plan.config) for repo in {sample.repo for sample in samples}
    }
    results = {sample.id: refusal for sample in samples if (refusal := _refusal(sample, plan.finder))}
    keys = {
        sample.id: digest([sample.ref, sample.fix_commit, asdict(settings[sample.repo]), asdict(plan.rigour)])
        for sample in samples
        if sample.id not in results
    }
    done = {
        key
        for key, result in journal.results.items()
        if not (plan.retry and result.get("reason") in _WORTH_RETRYING)
    }
    pending = {
        keys[sample.id]: sample for sample in samples if sample.id in keys and keys[sample.id] not in done
    }

    by_repo = sorted(pending.items(), key=lambda item: item[1].repo)
    jobs = (
        ProofJob(key, Case.of(s, plan.finder, plan.config), plan.conditions, plan.rigour)
        for key, s in by_repo
    )
    with progress("Running tests", len(pending)) as advance:
        for key, result in workers.map(prove, jobs):
            journal.add(key, result)
            advance(1)
    return results | {id_: journal.results[key] for id_, key in keys.items()}


def _refusal(sample: Sample, finder: RepoFinder) -> Json | None:
    if sample.task.gold_keys != TASK.gold_keys:
        return {"reason": "wrong_task", "detail": f"running tests proves nothing of {sample.task.name}"}
    if not sample.fix_commit or not sample.fix_commit.isalnum():
        return {"reason": "no_fix_commit", "detail": "gold.fix_commit names no commit"}
    commits = [sample.base_commit, sample.fix_commit]
    if absent := finder.get(sample.repo, commits).missing_commits(commits):
        return {"reason": "missing_commit", "detail": absent[0]}
    return None


def _outcome(sample: Sample, result: Json, plan: ReproduceOptions) -> Sample | Drop:
    if "reason" in result:
        return Drop(result["reason"], scrub(result["detail"]), sample)
    proven = _with_proof(sample, result)
    if not sample.query.prose.strip():
        if not result["excerpt"]:
            return Drop("no_test_failure", "the output shows no failure that can be quoted", proven)
        query = {"failure_excerpt": result["excerpt"], "command": shlex.join(result["command"])}
        proven = proven.updated(
            query=query | {"run_strategy": "fail_to_pass", "source_type": "local_test_reproduction"}
        )
    if sample.awaits_reproduction and len(proven.gold_files) > TASK.max_gold:
        return Drop("too_many_gold", f"{len(proven.gold_files)} files", proven)
    if gold_named(proven) and (plan.keep_named or not sample.awaits_reproduction):
        return proven.updated(metadata={"evidence": proven.evidence | {"names_gold": True}})
    return proven


def _with_proof(sample: Sample, result: Json) -> Sample:
    signals = {
        "fails_at_run_time": (result["failure_kind"] != "compile_error", 0.2),
        "one_file": (len(result["gold"]) == 1, 0.05),
        "other_tests_still_pass": (bool(result["pass_to_pass"]), 0.05),
    }
    details = {key: result[key] for key in _EVIDENCE} | {"command": shlex.join(result["command"])}
    evidence = sample.evidence | score_evidence(PROVEN, 0.7, signals, **details)
    reason = "needed by the failing tests" if result["spans_minimal"] else "changed by the fix"
    spans = [
        {"path": p, "start_line": start, "end_line": end, "reason": reason}
        for p, start, end in result["spans"]
    ]
    gold = {"related_tests": result["tests"], "supporting_files": result["supporting"]}
    proven = sample.with_gold(result["gold"]).updated(
        gold=gold, metadata={"confidence": "strong", "evidence": evidence}
    )
    return proven.with_optional("gold_spans", spans)


def _with_symbols(samples: Sequence[Sample], finder: RepoFinder) -> Iterator[Sample]:
    for repo in sorted({sample.repo for sample in samples}):
        its = [sample for sample in samples if sample.repo == repo]
        located = with_spans(its, finder.get(repo, [sample.base_commit for sample in its]), SERIAL)
        for sample, found in zip(its, located, strict=True):
            yield sample.updated(gold={"root_cause_symbols": found.gold["root_cause_symbols"]})


def _check(sample: Sample, result: Json) -> Json:
    row = {"id": sample.id, "repo": sample.repo, "claimed": sample.gold_files}
    if "reason" in result:
        return row | {"verdict": "unproven", "reason": result["reason"], "detail": scrub(result["detail"])}
    claimed, proven = set(sample.gold_files), set(result["gold"])
    differences = {"not_needed": sorted(claimed - proven), "also_needed": sorted(proven - claimed)}
    return (
        row
        | {"verdict": "confirmed" if claimed == proven else "disputed", "proven": result["gold"]}
        | differences
    )
