"""`arb reproduce`: run the proofs, and write the samples, the drops, the logs and a report."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote

import msgspec

from curation.checks.gates import Funnel, strongest_first
from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import locked, write_file
from curation.core.journal import Journal
from curation.core.jsonl import digest, write_json
from curation.core.progress import notice, progress
from curation.core.records import to_json
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.proving.case import Case
from curation.proving.outcomes import CandidateCost, NoProof, Outcome, Proof, ReproductionReport, read_outcome
from curation.proving.proof import FinishedJob, ProofBudget, ProofJob, prove
from curation.proving.proven_samples import check_gold, with_outcome, with_symbols
from curation.repos.finder import RepoFinder
from curation.repos.settings import load_settings
from curation.samples.sample import Sample, snapshot_refs
from curation.samples.tasks.trace2code import TASK
from curation.sandbox.process import SandboxOptions

# These may pass another time, or on another machine.
WORTH_RETRYING = (
    Reason.BROKEN_ENVIRONMENT,
    Reason.FAILS_WITH_FIX,
    Reason.FLAKY,
    Reason.NO_RUNNER,
    Reason.TIMEOUT,
)
_INTERRUPTED = NoProof(reason=Reason.NOT_REPRODUCED, detail="the run was interrupted; run it again to go on")


@dataclass(frozen=True)
class ReproduceOptions:
    finder: RepoFinder
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
    budget: ProofBudget = field(default_factory=ProofBudget)
    # A repository's settings file, or a folder of them.
    config: Path | None = None
    keep_named: bool = False
    retry: bool = False
    # The corpus profile that gold must be in.
    profile: str = "published"


@dataclass(frozen=True)
class Reproduction:
    funnel: Funnel
    report: ReproductionReport


def report_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.report.json")


def logs_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}.logs")


def reproduce(
    samples: Sequence[Sample], out: Path, options: ReproduceOptions, workers: Workers
) -> Reproduction:
    with locked(out):
        proofs = _Proofs(samples, out, options)
        try:
            proofs.run(workers)
        except BaseException:
            # What has been proven is worth hours, and must not wait for the rest.
            if proofs.has_finished_any:
                _write(samples, proofs.outcomes, out, options)
            raise
        return _write(samples, proofs.outcomes, out, options)


class _Proofs:
    """The outcome of each sample: from the journal where it is there, and else by running its tests."""

    def __init__(self, samples: Sequence[Sample], out: Path, options: ReproduceOptions):
        self._out = out
        self._options = options
        self._journal = Journal(out.with_name(f".{out.stem}.journal"))
        self.outcomes: dict[str, Outcome] = {}
        self.has_finished_any = False
        # Samples of one change share a proof.
        self._pending: dict[str, list[Sample]] = {}
        # In order of date, so that neighbours follow each other into the same environment.
        order = {ref: position for position, ref in enumerate(snapshot_refs(samples))}
        for sample in sorted(samples, key=lambda sample: order[sample.ref]):
            known = _refusal(sample, options.finder) or self._saved(sample)
            if known:
                self.outcomes[sample.id] = known
            else:
                self._pending.setdefault(self._key(sample), []).append(sample)

    def run(self, workers: Workers) -> None:
        with progress("Running tests", len(self._pending)) as advance:
            for number, finished in enumerate(workers.map(prove, self._jobs()), 1):
                summary = self._keep(finished)
                advance(1)
                # A terminal has the bar.
                if not sys.stderr.isatty():
                    notice(f"[{number}/{len(self._pending)}] {summary}")

    def _key(self, sample: Sample) -> str:
        settings = load_settings(sample.repo, self._options.finder, self._options.config)
        fix = sample.patches or sample.fix_commit
        return digest([sample.ref, fix, settings.identity(), asdict(self._options.budget)])

    def _saved(self, sample: Sample) -> Outcome | None:
        saved = self._journal.results.get(self._key(sample))
        if saved is None:
            return None
        outcome = read_outcome(saved)
        is_retried = self._options.retry and isinstance(outcome, NoProof) and outcome.reason in WORTH_RETRYING
        return None if is_retried else outcome

    def _jobs(self) -> Iterator[ProofJob]:
        options = self._options
        for key, samples in self._pending.items():
            try:
                case = Case.of(samples[0], options.finder, options.config)
            except DataError as error:
                reason = Reason.PATCH_DOES_NOT_APPLY if samples[0].patches else Reason.MALFORMED
                self.outcomes |= {sample.id: NoProof(reason=reason, detail=error.cause) for sample in samples}
                continue
            yield ProofJob(
                key=key, case=case, sandbox=options.sandbox, budget=options.budget, retry=options.retry
            )

    def _keep(self, finished: FinishedJob) -> str:
        """Save a result and its logs. Returns a line that sums it up."""
        samples = self._pending[finished.key]
        outcome = with_log_kept(finished, samples[0], logs_folder(self._out))
        self._journal.add(finished.key, to_json(outcome))
        self.outcomes |= {sample.id: outcome for sample in samples}
        self.has_finished_any = True
        return f"{samples[0].repo} {samples[0].id}: {_summary(outcome)} ({outcome.cost.total:.0f} s)"


def with_log_kept(finished: FinishedJob, sample: Sample, folder: Path) -> Outcome:
    """Write what the job printed into the folder. Returns its outcome, which names that log if it is a failure."""
    outcome = finished.outcome
    if not finished.logs:
        return outcome
    log = folder / f"{quote(sample.id, safe='')}.log"
    earlier = log.read_text(errors="replace") if log.exists() else ""
    text = "\n".join(entry.text for entry in finished.logs)
    write_file(log, (earlier + text).encode(errors="replace"))
    if isinstance(outcome, NoProof):
        return msgspec.structs.replace(outcome, detail=f"{outcome.detail}\nLog: {folder.name}/{log.name}")
    return outcome


def judged_candidates(
    candidates: Sequence[Sample], outcomes: Mapping[str, Outcome], options: ReproduceOptions
) -> Funnel:
    """The samples that proven candidates make, after the gates that every new sample must pass."""
    funnel = Funnel.of(
        with_outcome(each, outcomes[each.id], keep_named=options.keep_named) for each in candidates
    )
    funnel.apply(partial(with_symbols, finder=options.finder))
    funnel.apply_rules(GitCorpus(options.finder, profile_named(options.profile), offline=True))
    funnel.replace_kept(strongest_first(funnel.kept))
    funnel.drop_repeats()
    return funnel


def _summary(outcome: Outcome) -> str:
    if isinstance(outcome, Proof):
        summary = f"proven, gold {', '.join(outcome.gold)}"
    else:
        cause, _, _ = outcome.detail.partition("\n")
        summary = f"{outcome.reason}, {cause[:200]}"
    # What tests printed must not reach the terminal as control codes.
    return "".join(filter(str.isprintable, summary))


def _refusal(sample: Sample, finder: RepoFinder) -> NoProof | None:
    """Why a sample's tests are not even tried. Commits that the repository lacks are fetched here."""
    has_root_cause_gold = sample.task.gold_keys == TASK.gold_keys
    if not has_root_cause_gold:
        return NoProof(reason=Reason.WRONG_TASK, detail=f"running tests proves nothing of {sample.task.name}")
    # Anything else could be taken by git for an option or a range.
    names_a_commit = (sample.fix_commit or "").isalnum()
    if not sample.patches and not names_a_commit:
        return NoProof(reason=Reason.NO_FIX_COMMIT, detail="gold.fix_commit names no commit")
    absent = finder.get(sample.repo, sample.commits).missing_commits(sample.commits)
    return NoProof(reason=Reason.MISSING_COMMIT, detail=absent[0]) if absent else None


def _write(
    samples: Sequence[Sample], known: Mapping[str, Outcome], out: Path, options: ReproduceOptions
) -> Reproduction:
    outcomes = {sample.id: known.get(sample.id, _INTERRUPTED) for sample in samples}
    funnel = judged_candidates(
        [sample for sample in samples if sample.awaits_reproduction], outcomes, options
    )
    # Rows that were samples already skip the gates. Like candidates, they are dropped where there is no proof.
    given = [sample for sample in samples if not sample.awaits_reproduction]
    checked = [with_outcome(sample, outcomes[sample.id], keep_named=options.keep_named) for sample in given]
    funnel.replace_kept([*funnel.kept, *checked])
    funnel.write(out)

    checks = [check_gold(sample, outcomes[sample.id]) for sample in given]
    report = ReproductionReport(
        kept=len(funnel.kept),
        dropped=funnel.reasons,
        verdicts=dict(Counter(check.verdict for check in checks)),
        checks=checks,
        costs=[_cost(sample, outcomes[sample.id]) for sample in samples],
    )
    write_json(report_path(out), to_json(report))
    return Reproduction(funnel, report)


def _cost(sample: Sample, outcome: Outcome) -> CandidateCost:
    return CandidateCost(
        id=sample.id,
        repo=sample.repo,
        language=sample.language,
        outcome=outcome.reason if isinstance(outcome, NoProof) else "proven",
        seconds=outcome.cost,
    )
