"""Asks a tool, a model or a plug-in: in this process, one sample at a time, and with no failure ending the run."""

import time
import traceback
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from msgspec import structs

from curation.core.cache import SEARCH_LOGS, Cache, cache_home
from curation.core.deadline import OutOfTime, time_limit
from curation.core.environment import secret_values, without_values
from curation.core.errors import ArbError, DataError
from curation.core.executor import Workers
from curation.core.files import clear_scratch, write_file
from curation.core.progress import notice, progress
from curation.corpus.corpus import Corpus
from curation.corpus.filters import FILTERS
from curation.logs.cleaning import scrub
from curation.logs.secrets import mask_secrets
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Cost, NoAnswerError, Ranking, Request
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs, stable_id
from curation.sandbox.sealed_checkout import SealedCheckout, ancestors_first
from curation.scoring.answers import Answer, answer_row, as_answered, note_left_out, note_outcome
from curation.scoring.jobs import Question, jobs
from curation.scoring.records import SampleResult
from curation.scoring.rules import Rules
from curation.scoring.run import FAILED, details_row
from curation.scoring.system import System

_FAILURES_ANNOUNCED = 5
_MAX_CAUSE_CHARS = 300
_DAY_SECONDS = 86_400


class ExternalRun:
    """The run of one system from outside arb. Nothing else runs meanwhile, so that its timings are its own."""

    def __init__(self, system: System, corpus: Corpus, finder: RepoFinder, rules: Rules):
        self._system = system
        self._corpus = corpus
        self._finder = finder
        self._rules = rules
        self._failures = 0
        self._checkout: SealedCheckout | None = None
        self._checked_out_repo = ""
        self._open_checkout = ExitStack()

    def answers(self, questions: Sequence[Question], workers: Workers, *, resume: bool) -> dict[str, bytes]:
        """Returns each question's row as JSON, by its key. Saved answers only ever finish an interrupted run."""
        label = self._system.label
        cache = Cache("answers")
        saves = self._system.answers_key is not None
        answers = cache.get_many(question.key for question in questions) if saves and resume else {}
        pending = [question for question in questions if question.key not in answers]
        if answers:
            notice(
                f"{label} answered {len(answers)} of {len(questions)} samples in a run that was interrupted, "
                "and is not asked those again."
            )
        self._corpus.prepare(snapshot_refs(question.sample for question in pending), workers)
        with progress(f"Asking {label}", len(pending)) as advance, self._open_checkout:
            for job in jobs(pending, self._corpus, self._finder, self._rules, self._in_order):
                for question, request in job.requests():
                    row = self._row(question.sample, request)
                    answers[question.key] = orjson.dumps(row)
                    if saves and row.get("status") != FAILED:
                        cache.put(question.key, answers[question.key])
                    advance(1)
        if self._failures:
            notice(f"{label} failed on {self._failures} samples. The logs are in {self._logs}")
        # What it imports, reads or calls may change unseen, so a finished run is never served again.
        cache.delete_many(answers if saves else ())
        return answers

    @property
    def _logs(self) -> Path:
        return cache_home() / SEARCH_LOGS / self._system.file_stem

    def _in_order(self, refs: list[SnapshotRef]) -> list[SnapshotRef]:
        repo = refs[0].repo
        commits = [ref.commit for ref in refs]
        # A tool needs a checkout anyway, so its repository may be cloned now.
        retriever = self._system.retriever
        find = (
            self._finder.get
            if retriever.resume_key and not retriever.is_cacheable
            else self._finder.get_offline
        )
        repository = find(repo, commits)
        if repository is None or repository.missing_commits(commits):
            return refs
        return [SnapshotRef(repo, commit) for commit in ancestors_first(repository, commits)]

    def _row(self, sample: Sample, request: Request) -> SampleResult:
        system = self._system
        started = time.perf_counter()
        try:
            ranking = self._rank(replace(request, checkout=partial(self._checkout_at, sample.ref)))
        except NoAnswerError as failure:
            return self._failed_row(sample, request, failure)
        if system.is_ordinary and (cost := ranking.cost or Cost()).latency_seconds is None:
            seconds = round(time.perf_counter() - started, 4)
            ranking = replace(ranking, cost=structs.replace(cost, latency_seconds=seconds))
        ranking = _with_strays_masked(ranking, request.snapshot.files)
        answered = ranking.hits or ranking.files
        ranking = ranking.only(FILTERS[system.candidate_filter])
        row = details_row(
            sample, ranking, request.snapshot, system.candidate_filter, depth=system.depth, rules=self._rules
        )
        row["ranked_files"] = as_answered(answered, sample, self._rules)
        if ranking.cost:
            note_outcome(row, ranking.only(request.is_eligible).files, request.snapshot, ranking.cost)
            if self._checkout and row["paths_not_in_snapshot"]:
                note_left_out(row, self._checkout.paths)
        return row

    def _rank(self, request: Request) -> Ranking:
        """Asks the retriever. Only arb's own errors, such as a missing key, end the run, since each sample has them."""
        try:
            with time_limit(self._system.timeout):
                ranking = self._system.retriever.rank(request)
                # A generator can be read only once.
                if isinstance(ranking, Ranking):
                    ranking = replace(ranking, files=list(ranking.files))
        except (ArbError, NoAnswerError):
            raise
        except OutOfTime:
            cause = f"it gave no answer within {self._system.timeout:g} s"
            raise NoAnswerError(cause, traceback.format_exc()) from None
        except (Exception, SystemExit) as error:
            raise NoAnswerError(f"{type(error).__name__}: {error}", traceback.format_exc()) from error
        if not isinstance(ranking, Ranking) or not all(isinstance(path, str) for path in ranking.files):
            raise NoAnswerError(f"it must return a Ranking of paths, not {ranking!r:.60}")
        return ranking

    def _failed_row(self, sample: Sample, request: Request, failure: NoAnswerError) -> SampleResult:
        cause = scrub(_masked(failure.cause))[:_MAX_CAUSE_CHARS]
        answer = Answer(failed=True, cost=failure.cost)
        row = answer_row(sample, answer, request.snapshot, self._system.candidate_filter, self._rules)
        row["failure"] = cause
        name = sample.id if sample.id.replace("-", "").replace("_", "").isalnum() else stable_id(sample.id)
        write_file(self._logs / f"{name[:200]}.log", f"{cause}\n\n{_masked(failure.log)}\n".encode())
        self._failures += 1
        if self._failures <= _FAILURES_ANNOUNCED:
            notice(f"{self._system.label} failed on sample {sample.id}: {cause!r}")
        return row

    def _checkout_at(self, ref: SnapshotRef) -> SealedCheckout:
        repository = self._finder.get(ref.repo, [ref.commit])
        commit = repository.resolve(ref.commit)
        if commit is None:
            raise DataError(f"a checkout is needed, but {ref.repo} has no commit {ref.commit}")
        if self._checkout is None or self._checked_out_repo != ref.repo:
            self._open_checkout.close()
            folder = self._open_checkout.enter_context(_scratch_in_cache())
            self._checkout = self._open_checkout.enter_context(
                closing(SealedCheckout(repository, folder / "tree", has_history=not self._system.is_ordinary))
            )
            self._checked_out_repo = ref.repo
        self._checkout.move_to(commit)
        return self._checkout


@contextmanager
def _scratch_in_cache() -> Iterator[Path]:
    """Yields a scratch folder on disk, since an index can be larger than a /tmp that is held in memory."""
    parent = cache_home() / "checkouts"
    parent.mkdir(parents=True, exist_ok=True)
    clear_scratch(parent, older_than=7 * _DAY_SECONDS)
    with TemporaryDirectory(".partial", ".checkout.", parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _masked(text: str) -> str:
    """A plug-in or a model's client runs in this process, and so has all of its variables."""
    return mask_secrets(without_values(text, secret_values()))


def _with_strays_masked(ranking: Ranking, known: Container[str]) -> Ranking:
    """What is no path of the snapshot is stored too, and may be any line that a program printed."""
    strays = [path for path in ranking.files if path not in known]
    if _masked(text := "\n".join(strays)) == text:
        return ranking
    shown = {path: _masked(path) for path in strays}
    hits = [
        shown.get(hit, hit) if isinstance(hit, str) else hit._replace(path=shown.get(hit.path, hit.path))
        for hit in ranking.hits
    ]
    return replace(ranking, files=[shown.get(path, path) for path in ranking.files], hits=hits)
