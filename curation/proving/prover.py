"""The one driver of proofs. It is fed candidates, runs their tests, and keeps each outcome in a journal."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from msgspec import structs

from curation.checks.gates import Drop, Funnel
from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import write_file
from curation.core.journal import Journal
from curation.core.jsonl import digest
from curation.core.records import to_json
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.proving.case import Case
from curation.proving.options import ProofOptions
from curation.proving.outcomes import GoldCheck, NoProof, Outcome, Proof, ProofCost, read_outcome
from curation.proving.proof import FinishedJob, ProofJob, prove
from curation.proving.proven_samples import check_gold, with_outcome, with_symbols
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample
from curation.samples.tasks.trace2code import TASK
from curation.sandbox.process import require_bubblewrap

# These may pass another time, or on another machine.
WORTH_RETRYING = (
    Reason.BROKEN_ENVIRONMENT,
    Reason.FAILS_WITH_FIX,
    Reason.FLAKY,
    Reason.NO_RUNNER,
    Reason.TIMEOUT,
)


@dataclass(frozen=True)
class Attempt:
    """What came of running one candidate's tests."""

    candidate: Sample
    result: Sample | Drop
    cost: ProofCost = field(default_factory=ProofCost)
    # For a row that was a sample already: whether the tests bear out its gold.
    gold_check: GoldCheck | None = None

    @property
    def reason(self) -> Reason | None:
        return self.result.reason if isinstance(self.result, Drop) else None

    @property
    def is_postponed(self) -> bool:
        """It was stopped before the tests had answered, so the candidate still waits."""
        return self.reason is Reason.NOT_REPRODUCED

    def __str__(self) -> str:
        if isinstance(self.result, Sample):
            summary = f"proven, gold {', '.join(self.result.gold_files)}"
        else:
            cause, _, _ = self.result.detail.partition("\n")
            summary = cause if self.is_postponed else f"{self.reason}, {cause[:200]}"
        return f"{summary} ({self.cost.total:.0f} s)"


class Prover:
    """Proves candidates. `profile` names the corpus profile that gold must be in."""

    def __init__(self, options: ProofOptions, finder: RepoFinder, profile: str, journal: Journal, logs: Path):
        if options.sandbox.isolated:
            require_bubblewrap()
        self._options = options
        self._finder = finder
        self._corpus = GitCorpus(finder, profile_named(profile), offline=True)
        self._journal = journal
        self._logs = logs
        self._settings_of = cache(lambda repo: finder.settings(repo).identity())

    def saved(self, candidate: Sample) -> Attempt | None:
        """Returns the attempt that the journal has for this fix and these options, unless it is to be retried."""
        keys = dict.fromkeys((self._key(candidate), self._job_key(candidate)))
        outcomes = [read_outcome(self._journal.results[key]) for key in keys if key in self._journal.results]
        if not outcomes:
            return None
        # A second outcome comes of trying again what the first had left open.
        attempt = self.judge(candidate, outcomes[0] if isinstance(outcomes[0], Proof) else outcomes[-1])
        return None if self._options.retry and attempt.reason in WORTH_RETRYING else attempt

    def prove(
        self,
        candidates: Iterable[Sample],
        workers: Workers,
        time_limit: Callable[[Sample], float] = lambda _: math.inf,
    ) -> Iterator[Attempt]:
        """Yields an attempt for each candidate as it ends. The next is drawn only when a worker has room for it."""
        settled: deque[Attempt] = deque()
        # Samples of one change share a proof.
        running: dict[str, list[Sample]] = {}

        def jobs() -> Iterator[ProofJob]:
            for candidate in candidates:
                key = self._job_key(candidate)
                if key in running:
                    running[key].append(candidate)
                elif (saved := self.saved(candidate)) and not saved.is_postponed:
                    settled.append(saved)
                elif isinstance(case := self._case(candidate), NoProof):
                    settled.append(self.judge(candidate, case))
                else:
                    running[key] = [candidate]
                    options = replace(self._options, keep_named=self._may_name_gold(candidate))
                    yield ProofJob(key=key, case=case, options=options, time_limit=time_limit(candidate))

        for finished in workers.map(prove, jobs()):
            first = running[finished.key][0]
            outcome = self._keep_log(finished, first)
            reason = outcome.reason if isinstance(outcome, NoProof) else None
            # What is missing today may be there tomorrow.
            if reason is not Reason.MISSING_COMMIT:
                key = finished.key if reason is Reason.GOLD_IN_QUERY else self._key(first)
                self._journal.add(key, to_json(outcome))
            settled.extend(self.judge(candidate, outcome) for candidate in running.pop(finished.key))
            while settled:
                yield settled.popleft()
        yield from settled

    def judge(self, candidate: Sample, outcome: Outcome) -> Attempt:
        """Makes the sample of a proven candidate, and puts it through the gates that every new sample must pass."""
        result = with_outcome(candidate, outcome, keep_named=self._options.keep_named)
        if not candidate.awaits_reproduction:
            return Attempt(candidate, result, outcome.cost, check_gold(candidate, outcome))
        funnel = Funnel.of([result])
        try:
            funnel.apply(partial(with_symbols, finder=self._finder))
            funnel.apply_rules(self._corpus)
        except DataError as error:
            return Attempt(candidate, Drop(Reason.MISSING_COMMIT, error.cause, candidate), outcome.cost)
        return Attempt(candidate, funnel.kept[0] if funnel.kept else funnel.dropped[0], outcome.cost)

    def _key(self, candidate: Sample) -> str:
        """Returns a digest of what decides a proof. arb's code is left out, so that an upgrade loses no hours."""
        runs = {"repeats": self._options.repeats, "hunk_runs": self._options.hunk_runs}
        fix = candidate.patches or candidate.fix_commit
        return digest([candidate.ref, fix, self._settings_of(candidate.repo), runs])

    def _job_key(self, candidate: Sample) -> str:
        """A proof that may stop at a trace which names gold serves no candidate that could keep such a trace."""
        key = self._key(candidate)
        return key if self._may_name_gold(candidate) else f"{key}-unnamed"

    def _may_name_gold(self, candidate: Sample) -> bool:
        has_own_query = bool(candidate.query.prose.strip())
        return self._options.keep_named or has_own_query or not candidate.awaits_reproduction

    def _case(self, candidate: Sample) -> Case | NoProof:
        """Takes the candidate's fix apart, or says why its tests cannot even be tried."""
        if refusal := why_unprovable(candidate):
            return refusal
        try:
            if absent := self._finder.get(candidate.repo, candidate.commits).missing_commits(
                candidate.commits
            ):
                return NoProof(reason=Reason.MISSING_COMMIT, detail=absent[0])
            return Case.of(candidate, self._finder)
        except DataError as error:
            reason = Reason.PATCH_DOES_NOT_APPLY if candidate.patches else Reason.MALFORMED
            return NoProof(reason=reason, detail=error.cause)

    def _keep_log(self, finished: FinishedJob, candidate: Sample) -> Outcome:
        """Writes what the job printed, and returns its outcome, which names that log if it is a failure."""
        outcome = finished.outcome
        if not finished.logs:
            return outcome
        log = self._logs / f"{quote(candidate.id, safe='')}.log"
        earlier = log.read_text(errors="replace") if log.exists() else ""
        write_file(log, (earlier + "\n".join(entry.text for entry in finished.logs)).encode(errors="replace"))
        if isinstance(outcome, NoProof):
            return structs.replace(outcome, detail=f"{outcome.detail}\nLog: {self._logs.name}/{log.name}")
        return outcome


def why_unprovable(sample: Sample) -> NoProof | None:
    """Says why no test can prove a sample, as far as its row shows."""
    if sample.task.gold_keys != TASK.gold_keys:
        return NoProof(reason=Reason.WRONG_TASK, detail=f"running tests proves nothing of {sample.task.name}")
    # Anything else could be taken by git for an option or a range.
    if not sample.patches and not (sample.fix_commit or "").isalnum():
        return NoProof(reason=Reason.NO_FIX_COMMIT, detail="gold.fix_commit names no commit")
    return None
