"""The one driver of proofs. It is fed candidates, runs their tests, and keeps each outcome in a journal."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from curation.proving.case import Case, commits_to_run
from curation.proving.options import ProofOptions
from curation.proving.outcomes import GoldCheck, NoProof, Outcome, Proof, ProofCost, read_outcome
from curation.proving.proof import FinishedProof, ProofJob, prove
from curation.proving.proven_samples import (
    as_unproven,
    check_gold,
    stands_unproven,
    with_outcome,
    with_symbols,
    within_gold_limit,
)
from curation.proving.task_proof import may_name_gold, task_proofs
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample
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

    @property
    def kept(self) -> Sample | Drop:
        """The result, or else the candidate with the reason why it is unproven, where it stands without a proof."""
        is_open = self.gold_check is not None and self.gold_check.verdict == "unproven"
        if isinstance(self.result, Drop) and is_open and stands_unproven(self.candidate):
            return as_unproven(self.candidate, self.result)
        return self.result

    def __str__(self) -> str:
        if isinstance(self.result, Sample):
            summary = f"proven, gold {', '.join(self.result.gold_files)}"
        else:
            cause, _, _ = self.result.detail.partition("\n")
            stays = "stays unproven: " if isinstance(self.kept, Sample) else ""
            summary = cause if self.is_postponed else f"{stays}{self.reason}, {cause[:200]}"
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
        changes: Iterable[Sequence[Sample]],
        workers: Workers,
        time_limit: Callable[[Sample], float] = lambda _: math.inf,
    ) -> Iterator[Attempt]:
        """Takes candidates as `by_change` groups them, and yields an attempt for each as it ends.

        The next group is drawn only when a worker has room for it.
        """
        settled: deque[Attempt] = deque()
        # The candidates that wait for each proof.
        running: dict[str, list[Sample]] = {}

        def jobs() -> Iterator[ProofJob]:
            for candidates in changes:
                new = {}
                for candidate in candidates:
                    key = self._job_key(candidate)
                    if refusal := why_unprovable(candidate):
                        settled.append(self.judge(candidate, refusal))
                    elif key in running:
                        running[key].append(candidate)
                    elif (saved := self.saved(candidate)) and not saved.is_postponed:
                        settled.append(saved)
                    else:
                        running[key] = [candidate]
                        new[key] = candidate
                if not new:
                    continue
                case = self._case(next(iter(new.values())))
                if isinstance(case, NoProof):
                    settled.extend(self.judge(each, case) for key in new for each in running.pop(key))
                else:
                    seconds = max(map(time_limit, new.values()))
                    yield ProofJob(samples=new, case=case, options=self._options, time_limit=seconds)

        for proofs in workers.map(prove, jobs()):
            for finished in proofs:
                outcome = self._save(finished, running[finished.key][0])
                settled.extend(self.judge(candidate, outcome) for candidate in running.pop(finished.key))
            while settled:
                yield settled.popleft()
        yield from settled

    def judge(self, candidate: Sample, outcome: Outcome) -> Attempt:
        """Makes the sample of a proven candidate, and puts it through the gates that every new sample must pass."""
        result = with_outcome(candidate, outcome, keep_named=self._options.keep_named)
        check = None if candidate.awaits_reproduction else check_gold(candidate, outcome)
        # A row that was a sample already meets the gates only if it has gained gold.
        if check and not (check.also_needed and stands_unproven(candidate)):
            return Attempt(candidate, result, outcome.cost, check)
        funnel = Funnel.of([result])
        try:
            funnel.apply(within_gold_limit)
            if candidate.awaits_reproduction:
                funnel.apply(partial(with_symbols, finder=self._finder))
            funnel.apply_rules(self._corpus)
        except DataError as error:
            return Attempt(
                candidate, Drop(Reason.MISSING_COMMIT, error.cause, candidate), outcome.cost, check
            )
        return Attempt(candidate, funnel.kept[0] if funnel.kept else funnel.dropped[0], outcome.cost, check)

    def _key(self, candidate: Sample) -> str:
        """Returns a digest of what decides a proof. arb's code is left out, so that an upgrade loses no hours."""
        runs = {"repeats": self._options.repeats, "hunk_runs": self._options.hunk_runs}
        kind = task_proofs().get(candidate.task.name)
        question = kind.question(candidate) if kind else [candidate.task.name]
        return digest([*change_of(candidate), self._settings_of(candidate.repo), runs, *question])

    def _job_key(self, candidate: Sample) -> str:
        """A proof that may stop at a trace which names gold serves no candidate that could keep such a trace."""
        key = self._key(candidate)
        return key if may_name_gold(candidate, self._options) else f"{key}-unnamed"

    def _case(self, candidate: Sample) -> Case | NoProof:
        """Takes the candidate's fix apart, or says why its tests cannot even be tried."""
        try:
            commits = commits_to_run(candidate)
            if absent := self._finder.get(candidate.repo, commits).missing_commits(commits):
                return NoProof(reason=Reason.MISSING_COMMIT, detail=absent[0])
            return Case.of(candidate, self._finder)
        except DataError as error:
            reason = Reason.PATCH_DOES_NOT_APPLY if candidate.patches else Reason.MALFORMED
            return NoProof(reason=reason, detail=error.cause)

    def _save(self, finished: FinishedProof, candidate: Sample) -> Outcome:
        outcome = self._keep_log(finished, candidate)
        reason = outcome.reason if isinstance(outcome, NoProof) else None
        # What is missing today may be there tomorrow.
        if reason is not Reason.MISSING_COMMIT:
            key = finished.key if reason is Reason.GOLD_IN_QUERY else self._key(candidate)
            self._journal.add(key, to_json(outcome))
        return outcome

    def _keep_log(self, finished: FinishedProof, candidate: Sample) -> Outcome:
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


def change_of(sample: Sample) -> tuple[object, ...]:
    return sample.ref, sample.patches or sample.answer or sample.fix_commit


def by_change(candidates: Iterable[Sample]) -> list[list[Sample]]:
    """Groups the candidates of each change, in the order of their first, so that its runs serve them all."""
    groups: dict[object, list[Sample]] = {}
    for candidate in candidates:
        groups.setdefault(change_of(candidate), []).append(candidate)
    return list(groups.values())


def why_unprovable(sample: Sample) -> NoProof | None:
    """Says why no test can prove a sample, as far as its row shows."""
    if sample.task.name not in task_proofs():
        return NoProof(reason=Reason.WRONG_TASK, detail=f"running tests proves nothing of {sample.task.name}")
    # Anything else could be taken by git for an option or a range.
    if not sample.patches and not (sample.fix_commit or "").isalnum():
        return NoProof(reason=Reason.NO_FIX_COMMIT, detail="gold.fix_commit names no commit")
    return None
