"""The one evaluation loop."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import orjson

from curation.checks.reasons import Reason
from curation.core.cache import Cache
from curation.core.errors import DataError, some
from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import digest
from curation.core.progress import progress
from curation.core.resources import code_digest
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.snapshot import Document, Snapshot
from curation.repos.finder import RepoFinder
from curation.repos.history import History, histories, is_shallow
from curation.retrieval.protocol import Request, Retriever, Shard
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs
from curation.scoring.metrics import TOP_FILES
from curation.scoring.protocol import Rules
from curation.scoring.records import About, SampleResult
from curation.scoring.run import PUBLISHED_RULES, Run, details_row

# A shard ends when its snapshots add this much, compressed, to its first. That bounds a worker's memory.
_SHARD_GROWTH_BYTES = 6 * 2**20
_SHARD_SNAPSHOTS = 64
# The summary's name for samples that were skipped because the corpus lacks their snapshot.
_MISSING_CORPUS = "missing_corpus"


@dataclass(frozen=True)
class System:
    """A retriever as it enters a leaderboard."""

    retriever: Retriever
    candidate_filter: str = "all_files"
    name: str = ""
    # How many files its details list; None lists all.
    depth: int | None = TOP_FILES
    # Repositories on which it is not scored.
    leave_out: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or self.retriever.label

    @property
    def file_stem(self) -> str:
        """What its result files are called, as in the original: `bm25`, `repomap`, `grep_strict`."""
        label = self.label.removeprefix("aider-style-")
        stem = re.sub(r"[^A-Za-z0-9.+]+", "_", label).strip("_.")
        if self.candidate_filter == "all_files":
            return stem
        return f"{stem}_{self.candidate_filter}"


@dataclass(frozen=True)
class _Question:
    """One system on one sample."""

    # Names the result, in the cache too.
    key: str
    system: System
    sample: Sample


@dataclass(frozen=True)
class _Job:
    """The questions about one shard, with all that a worker needs to answer them."""

    repo: str
    snapshots: list[Snapshot]
    questions: list[_Question]
    # By base commit.
    histories: Mapping[str, History]
    rules: Rules


def evaluate(
    systems: Sequence[System],
    samples: Sequence[Sample],
    corpus: Corpus,
    *,
    workers: Workers = SERIAL,
    finder: RepoFinder | None = None,
    allow_skips: bool = False,
    rules: Rules = PUBLISHED_RULES,
) -> list[Run]:
    """A run for each system, in their order. Only what no earlier run has scored is worked on."""
    scorable, skipped = set_aside_unscorable(samples, corpus, allow_skips=allow_skips)
    sample_keys = {sample.id: result_key(sample, corpus, rules) for sample in scorable}
    questions_by_system = [
        _questions(system, position, scorable, sample_keys) for position, system in enumerate(systems)
    ]
    all_questions = [question for questions in questions_by_system for question in questions]
    answers = _answer(all_questions, corpus, finder or RepoFinder.configured(), workers, rules)
    runs = []
    for system, questions in zip(systems, questions_by_system, strict=True):
        details: list[SampleResult] = [orjson.loads(answers[question.key]) for question in questions]
        for row in details:
            row["profile"] = corpus.profile
        runs.append(Run(_about(system, corpus, rules), details, skipped))
    return runs


def result_key(sample: Sample, corpus: Corpus, rules: Rules) -> str:
    """A digest of all that decides a result on the sample, besides the system."""
    code = code_digest("languages", "repos", "samples", "logs", "retrieval", "scoring")
    return digest([sample.row, corpus.fingerprint(sample.ref), rules.cache_key(sample.repo), code])


def set_aside_unscorable(
    samples: Sequence[Sample], corpus: Corpus, *, allow_skips: bool
) -> tuple[list[Sample], dict[str, int]]:
    """The samples that can be scored, and how many cannot, by reason. Unless skips are allowed, one is an error."""
    absent = set(corpus.missing(snapshot_refs(samples)))
    scorable: list[Sample] = []
    skipped: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.ref in absent:
            skipped[_MISSING_CORPUS].append(sample)
        elif not sample.gold_files and not sample.no_gold:
            skipped[Reason.NO_GOLD.value].append(sample)
        else:
            scorable.append(sample)
    if skipped and not scorable:
        raise _unscorable_error(skipped, fix="No sample can be scored.")
    if skipped and not allow_skips:
        fix = "Get what is missing; `release` and `eval` can go on without it, with --allow-skips."
        raise _unscorable_error(skipped, fix=fix)
    if not scorable:
        raise DataError("there are no samples to score")
    return scorable, {reason: len(group) for reason, group in skipped.items()}


def _unscorable_error(skipped: Mapping[str, Sequence[Sample]], fix: str) -> DataError:
    reason = next(iter(skipped))
    first, *others = skipped[reason]
    cause = f"the snapshot {first.ref} is missing" if reason == _MISSING_CORPUS else "it has no gold"
    more = f" (nor {some(sample.id for sample in others)})" if others else ""
    return first.error(f"cannot be scored{more}: {cause}", fix)


def _questions(
    system: System, position: int, samples: Sequence[Sample], sample_keys: Mapping[str, str]
) -> list[_Question]:
    if system.retriever.portable:
        system_key = digest([repr(system.retriever), system.candidate_filter, system.depth])
    else:
        # Its results are not cached, so its key need only be unique within this evaluation.
        system_key = str(position)
    return [
        _Question(f"{system_key}:{sample_keys[sample.id]}", system, sample)
        for sample in samples
        if sample.repo not in system.leave_out
    ]


def _answer(
    questions: Sequence[_Question], corpus: Corpus, finder: RepoFinder, workers: Workers, rules: Rules
) -> dict[str, bytes]:
    """Each question's row as JSON, by its key: from the cache, or else scored and put there."""
    cache = Cache("scores")
    cacheable = {question.key for question in questions if question.system.retriever.portable}
    answers = cache.get_many(cacheable)
    pending = [question for question in questions if question.key not in answers]
    corpus.prepare(snapshot_refs(question.sample for question in pending), workers)
    # A retriever that is not portable cannot be sent to another process.
    pool = workers if all(question.key in cacheable for question in pending) else SERIAL
    with progress("Scoring", len(pending)) as advance:
        for scored in pool.map(_score, _jobs(pending, corpus, finder, rules)):
            cache.put_many({key: row for key, row in scored.items() if key in cacheable})
            answers |= scored
            advance(len(scored))
    return answers


def _about(system: System, corpus: Corpus, rules: Rules) -> About:
    about = cast(About, dict(system.retriever.describe()))
    if system.name:
        about["label"] = system.name
    about["candidate_filter"] = system.candidate_filter
    about["profile"] = corpus.profile
    if not rules.is_published:
        about["protocol"] = rules.protocol
    return about


def _jobs(questions: Sequence[_Question], corpus: Corpus, finder: RepoFinder, rules: Rules) -> Iterator[_Job]:
    questions_at: defaultdict[SnapshotRef, list[_Question]] = defaultdict(list)
    for question in questions:
        questions_at[question.sample.ref].append(question)
    for repo, refs in by_repo(snapshot_refs(question.sample for question in questions)):
        depth = max(question.system.retriever.history_depth for ref in refs for question in questions_at[ref])
        history_at = whole_histories(finder, repo, [ref.commit for ref in refs], depth) if depth else {}
        for snapshots in _shards(corpus.snapshots(refs)):
            shard_refs = [snapshot.ref for snapshot in snapshots]
            yield _Job(
                repo=repo,
                snapshots=snapshots,
                questions=[question for ref in shard_refs for question in questions_at[ref]],
                histories={ref.commit: history_at.get(ref.commit, ()) for ref in shard_refs},
                rules=rules,
            )


def whole_histories(finder: RepoFinder, repo: str, commits: list[str], depth: int) -> dict[str, History]:
    """Up to `depth` changes before each commit. A clone that cannot give them all is an error."""
    repository = finder.get(repo, commits)
    absent = repository.missing_commits(commits)
    if absent:
        cause = f"this retriever needs history, but {repo} has no commit {some(absent)}"
        raise DataError(cause, path=repository.git_dir)
    if is_shallow(repository):
        cause = "this retriever needs history, but the clone is shallow"
        raise DataError(cause, path=repository.git_dir, fix="Run `git fetch --unshallow` in it.")
    return histories(repository, commits, depth)


def _shards(snapshots: Iterator[Snapshot]) -> Iterator[list[Snapshot]]:
    """Neighbouring snapshots, in groups that are small enough for one worker."""
    shard: list[Snapshot] = []
    held: set[Document] = set()
    growth = 0
    for snapshot in snapshots:
        if shard:
            new_documents = set(snapshot.files.values()) - held
            growth += sum(len(document.packed) for document in new_documents)
        if growth > _SHARD_GROWTH_BYTES or len(shard) == _SHARD_SNAPSHOTS:
            yield shard
            shard = []
            held = set()
            growth = 0
        shard.append(snapshot)
        held.update(snapshot.files.values())
    if shard:
        yield shard


def _score(job: _Job) -> dict[str, bytes]:
    shard = Shard(job.snapshots, [question.sample.query for question in job.questions])
    snapshots = {snapshot.ref: snapshot for snapshot in job.snapshots}
    answers = {}
    for question in job.questions:
        sample = question.sample
        system = question.system
        request = Request(
            query=sample.query,
            snapshot=snapshots[sample.ref],
            shard=shard,
            candidate_filter=system.candidate_filter,
            history=job.histories[sample.base_commit][: system.retriever.history_depth],
            roles=job.rules.roles_in(sample.repo),
            is_eligible=job.rules.eligibility(sample),
        )
        ranking = system.retriever.rank(request)
        row = details_row(
            sample, ranking, request.snapshot, system.candidate_filter, depth=system.depth, rules=job.rules
        )
        answers[question.key] = orjson.dumps(row)
    return answers
