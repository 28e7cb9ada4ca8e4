"""`arb reproduce`: proves a file of candidates, and writes the samples, the drops, the logs and a report."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.benchmark import Benchmark
from curation.checks.duplicates import Seen
from curation.checks.gates import Funnel, strongest_first
from curation.checks.reasons import Reason
from curation.core.files import locked
from curation.core.journal import Journal
from curation.core.jsonl import write_json
from curation.core.progress import notice, progress
from curation.core.records import to_json
from curation.proving.options import ProofOptions
from curation.proving.outcomes import CandidateCost, NoProof, ReproductionReport
from curation.proving.prover import Attempt, Prover, by_change, why_unprovable
from curation.samples.sample import Sample, by_snapshot
from curation.workspace.guard import check_outputs

_INTERRUPTED = NoProof(reason=Reason.NOT_REPRODUCED, detail="the run was interrupted; run it again to go on")


@dataclass(frozen=True)
class Reproduction:
    funnel: Funnel
    report: ReproductionReport
    report_path: Path


def reproduce(benchmark: Benchmark, out: Path, options: ProofOptions) -> Reproduction:
    check_outputs(out)
    with locked(out):
        journal = Journal(out.with_name(f".{out.stem}.journal"))
        prover = Prover(
            options, benchmark.finder, benchmark.corpus.profile, journal, out.with_name(f"{out.stem}.logs")
        )
        # A repository that cannot be had is named now, and not after hours.
        for repo in sorted({sample.repo for sample in benchmark.samples if not why_unprovable(sample)}):
            benchmark.finder.get(repo)
        attempts = {sample.id: saved for sample in benchmark.samples if (saved := prover.saved(sample))}
        # In order of date, so that neighbours follow each other into the same environment.
        by_date = [sample for group in by_snapshot(benchmark.samples).values() for sample in group]
        pending = [sample for sample in by_date if sample.id not in attempts]
        seen = Seen(each.result for each in attempts.values() if isinstance(each.result, Sample))
        try:
            with progress("Running tests", len(pending)) as advance:
                for number, attempt in enumerate(prover.prove(by_change(pending), benchmark.workers), 1):
                    attempts[attempt.candidate.id] = attempt
                    advance(1)
                    # A terminal has the bar.
                    if not sys.stderr.isatty():
                        name = f"{attempt.candidate.repo} {attempt.candidate.id}"
                        notice(f"[{number}/{len(pending)}] {name}: {_summary(attempt, seen)}")
        except BaseException:
            # What has been proven is worth hours, and must not wait for the rest.
            if any(sample.id in attempts for sample in pending):
                _write(
                    [attempts.get(each.id) or prover.judge(each, _INTERRUPTED) for each in benchmark.samples],
                    out,
                )
            raise
        return _write([attempts[sample.id] for sample in benchmark.samples], out)


def _summary(attempt: Attempt, seen: Seen) -> str:
    if isinstance(attempt.result, Sample) and not attempt.gold_check:
        if twin := seen.repeated_by(attempt.result):
            return f"{Reason.NEAR_DUPLICATE} of {twin.id}, so one of the two is kept ({attempt.cost.total:.0f} s)"
        seen.add(attempt.result)
    return str(attempt)


def _write(attempts: Sequence[Attempt], out: Path) -> Reproduction:
    funnel = Funnel.of(attempt.result for attempt in attempts if not attempt.gold_check)
    funnel.replace_kept(strongest_first(funnel.kept))
    funnel.drop_repeats()
    # Rows that were samples already have been held against each other before.
    funnel.replace_kept([*funnel.kept, *(attempt.kept for attempt in attempts if attempt.gold_check)])
    funnel.write(out)
    checks = [attempt.gold_check for attempt in attempts if attempt.gold_check]
    report = ReproductionReport(
        kept=len(funnel.kept),
        dropped=funnel.reasons,
        verdicts=dict(Counter(check.verdict for check in checks)),
        checks=checks,
        costs=list(map(_cost, attempts)),
    )
    report_path = out.with_name(f"{out.stem}.report.json")
    write_json(report_path, to_json(report))
    return Reproduction(funnel, report, report_path)


def _cost(attempt: Attempt) -> CandidateCost:
    sample = attempt.candidate
    outcome = attempt.reason or "proven"
    return CandidateCost(
        id=sample.id, repo=sample.repo, language=sample.language, outcome=outcome, seconds=attempt.cost
    )
