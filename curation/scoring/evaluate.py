"""The one evaluation loop."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from curation.core.cache import Cache
from curation.core.errors import DataError, some
from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import Json, digest
from curation.core.progress import progress
from curation.core.resources import code_digest
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.snapshot import Document, Snapshot
from curation.repos.finder import RepoFinder
from curation.repos.history import History, histories, is_shallow
from curation.retrieval.protocol import Request, Retriever, Shard
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs
from curation.scoring.metrics import TOP_FILES
from curation.scoring.run import Run, details_row

# A shard ends when its snapshots add this much, compressed, to its first. That bounds a worker's memory.
_SHARD_GROWTH_BYTES = 6 * 2**20
_SHARD_SNAPSHOTS = 64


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
        suffix = "" if self.candidate_filter == "all_files" else f"_{self.candidate_filter}"
        return re.sub(r"[^A-Za-z0-9.+]+", "_", label).strip("_.") + suffix


@dataclass(frozen=True)
class _Question:
    key: str
    system: System
    sample: Sample


@dataclass
class _Job:
    repo: str
    snapshots: list[Snapshot] = field(default_factory=list)
    questions: list[_Question] = field(default_factory=list)
    histories: Mapping[str, History] = field(default_factory=dict)


def evaluate(
    systems: Sequence[System],
    samples: Sequence[Sample],
    corpus: Corpus,
    *,
    workers: Workers = SERIAL,
    finder: RepoFinder | None = None,
    allow_skips: bool = False,
) -> list[Run]:
    """Score every system on every sample, working only on what no earlier run has scored."""
    scorable, skipped = set_aside_unscorable(samples, corpus, allow_skips=allow_skips)
    code = code_digest("languages", "repos", "samples", "logs", "retrieval", "scoring")
    identities = {
        sample.id: digest([sample.row, corpus.fingerprint(sample.ref), code]) for sample in scorable
    }
    questions = [_questions(system, place, scorable, identities) for place, system in enumerate(systems)]
    everything = [question for its in questions for question in its]
    cache = Cache("scores")
    cacheable = {question.key for question in everything if question.system.retriever.portable}
    rows = cache.get_many(cacheable)
    pending = [question for question in everything if question.key not in rows]
    corpus.prepare(snapshot_refs(question.sample for question in pending), workers)
    pool = workers if all(question.key in cacheable for question in pending) else SERIAL
    with progress("Scoring", len(pending)) as advance:
        for scored in pool.map(_score, _jobs(pending, corpus, finder or RepoFinder.configured())):
            cache.put_many({key: row for key, row in scored.items() if key in cacheable})
            rows |= scored
            advance(len(scored))
    return [
        Run(
            _about(system, corpus),
            [orjson.loads(rows[q.key]) | {"profile": corpus.profile} for q in its],
            skipped,
        )
        for system, its in zip(systems, questions, strict=True)
    ]


def set_aside_unscorable(
    samples: Sequence[Sample], corpus: Corpus, *, allow_skips: bool
) -> tuple[list[Sample], dict[str, int]]:
    """The samples that can be scored, and how many cannot, by reason."""
    absent = set(corpus.missing(snapshot_refs(samples)))
    scorable: list[Sample] = []
    skipped: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.ref in absent:
            skipped["missing_corpus"].append(sample)
        elif not sample.gold_files and not sample.no_gold:
            skipped["no_gold"].append(sample)
        else:
            scorable.append(sample)
    if skipped and not (allow_skips and scorable):
        reason, [first, *others] = next(iter(skipped.items()))
        cause = f"the snapshot {first.ref} is missing" if reason == "missing_corpus" else "it has no gold"
        more = f" (nor {some(sample.id for sample in others)})" if others else ""
        fix = (
            "Get what is missing; `release` and `eval` can go on without it, with --allow-skips."
            if scorable
            else "No sample can be scored."
        )
        raise first.error(f"cannot be scored{more}: {cause}", fix)
    if not scorable:
        raise DataError("there are no samples to score")
    return scorable, {reason: len(its) for reason, its in skipped.items()}


def _questions(
    system: System, place: int, samples: Sequence[Sample], identities: Mapping[str, str]
) -> list[_Question]:
    key = (
        digest([repr(system.retriever), system.candidate_filter, system.depth])
        if system.retriever.portable
        else place
    )
    return [
        _Question(f"{key}:{identities[s.id]}", system, s) for s in samples if s.repo not in system.leave_out
    ]


def _about(system: System, corpus: Corpus) -> Json:
    named = {"label": system.name} if system.name else {}
    return (
        system.retriever.describe()
        | named
        | {"candidate_filter": system.candidate_filter, "profile": corpus.profile}
    )


def _jobs(questions: Sequence[_Question], corpus: Corpus, finder: RepoFinder) -> Iterator[_Job]:
    asked: defaultdict[SnapshotRef, list[_Question]] = defaultdict(list)
    for question in questions:
        asked[question.sample.ref].append(question)
    for repo, refs in by_repo(snapshot_refs(question.sample for question in questions)):
        depth = max(question.system.retriever.history_depth for ref in refs for question in asked[ref])
        past = _histories(finder, repo, [ref.commit for ref in refs], depth) if depth else {}
        for snapshots in _shards(corpus.snapshots(refs)):
            its_questions = [question for snapshot in snapshots for question in asked[snapshot.ref]]
            yield _Job(
                repo, snapshots, its_questions, {s.ref.commit: past.get(s.ref.commit, ()) for s in snapshots}
            )


def _histories(finder: RepoFinder, repo: str, commits: list[str], depth: int) -> dict[str, History]:
    repository = finder.get(repo, commits)
    if absent := repository.missing_commits(commits):
        raise DataError(
            f"this retriever needs history, but {repo} has no commit {some(absent)}", path=repository.git_dir
        )
    if is_shallow(repository):
        fix = "Run `git fetch --unshallow` in it."
        raise DataError(
            "this retriever needs history, but the clone is shallow", path=repository.git_dir, fix=fix
        )
    return histories(repository, commits, depth)


def _shards(snapshots: Iterator[Snapshot]) -> Iterator[list[Snapshot]]:
    shard: list[Snapshot] = []
    held: set[Document] = set()
    growth = 0
    for snapshot in snapshots:
        growth += (
            sum(len(document.packed) for document in set(snapshot.files.values()) - held) if shard else 0
        )
        if growth > _SHARD_GROWTH_BYTES or len(shard) == _SHARD_SNAPSHOTS:
            yield shard
            shard, held, growth = [], set(), 0
        shard.append(snapshot)
        held.update(snapshot.files.values())
    if shard:
        yield shard


def _score(job: _Job) -> dict[str, bytes]:
    shard = Shard(job.snapshots, [question.sample.query for question in job.questions])
    snapshots, rows = {snapshot.ref: snapshot for snapshot in job.snapshots}, {}
    for question in job.questions:
        sample, system = question.sample, question.system
        history = job.histories[sample.base_commit][: system.retriever.history_depth]
        request = Request(sample.query, snapshots[sample.ref], shard, system.candidate_filter, history)
        row = details_row(
            sample, system.retriever.rank(request), request.snapshot, system.candidate_filter, system.depth
        )
        rows[question.key] = orjson.dumps(row)
    return rows
