"""Which shortcuts answer each sample, and the hard slice: the samples that none answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from curation.core.cache import Cache
from curation.core.errors import DataError, UsageError, some
from curation.core.executor import SERIAL, Workers
from curation.core.progress import notice, progress
from curation.corpus.corpus import Corpus, by_repo
from curation.languages.roles import Roles
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.protocol import Request, Shard
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.evaluate import result_key
from curation.scoring.jobs import whole_histories
from curation.scoring.rules import FAIR, Rules
from curation.scoring.shortcut import shortcuts

HARD = "hard"
# The names of the shortcuts that answer it, by sample id. A sample that could not be tagged is absent.
Tags = Mapping[str, Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Tagger:
    """Tags samples from their snapshot, history and query alone."""

    corpus: Corpus
    finder: RepoFinder
    roles: Mapping[str, Roles]
    # The tags that a version was frozen with. They are never worked out again.
    frozen: Tags = field(default_factory=dict)
    workers: Workers = SERIAL
    # What `lacking_history` gives, where the caller has asked it already.
    without_history: Sequence[str] | None = None

    def tags(self, samples: Sequence[Sample]) -> dict[str, list[str]]:
        """For the samples that have frozen tags, or whose snapshot and history are at hand."""
        untagged = [sample for sample in samples if sample.id not in self.frozen]
        without_history = self.without_history
        if without_history is None:
            without_history = lacking_history(untagged, self.finder)
        untagged = [sample for sample in untagged if sample.repo not in without_history]
        absent = set(self.corpus.missing(snapshot_refs(untagged)))
        known = {**self.frozen, **self._computed([sample for sample in untagged if sample.ref not in absent])}
        return {sample.id: list(known[sample.id]) for sample in samples if sample.id in known}

    def all_tags(self, samples: Sequence[Sample]) -> dict[str, list[str]]:
        """As `tags`, but repositories are cloned for it, and a sample that still has none is an error."""
        untagged = [sample for sample in samples if sample.id not in self.frozen]
        for repo, refs in by_repo(snapshot_refs(untagged)):
            self.finder.get(repo, [ref.commit for ref in refs])
        tags = self.tags(samples)
        repos = sorted({sample.repo for sample in samples if sample.id not in tags})
        if repos:
            cause = f"shortcuts cannot be told without the snapshots and the whole history of {some(repos)}"
            raise DataError(cause, fix="Put full clones of these in ARB_REPOS.")
        return tags

    def sliced(self, samples: Sequence[Sample], name: str | None) -> list[Sample]:
        """The samples of the named slice; all of them for None."""
        if name is None:
            return list(samples)
        if name != HARD:
            raise UsageError(f"there is no slice {name!r}", fix=f"Use {HARD}.")
        hard = hard_ids(self.all_tags(samples))
        if not hard:
            cause = f"a shortcut answers each of the {len(samples)} samples, so none is hard"
            raise DataError(cause, fix="`arb health` counts the samples that each shortcut answers.")
        notice(f"{len(hard)} of {len(samples)} samples are hard.")
        return [sample for sample in samples if sample.id in hard]

    def _computed(self, samples: Sequence[Sample]) -> dict[str, list[str]]:
        rules = Rules(FAIR, self.roles)
        cache = Cache("shortcuts")
        keys = {sample.id: result_key(sample, self.corpus, rules) for sample in samples}
        answers = cache.get_many(keys.values())
        pending = [sample for sample in samples if keys[sample.id] not in answers]
        self.corpus.prepare(snapshot_refs(pending), self.workers)
        new = {}
        with progress("Finding shortcuts", len(pending)) as advance:
            for sample, request in self._requests(pending, rules):
                new[keys[sample.id]] = orjson.dumps(_answering(sample, request))
                advance(1)
        cache.put_many(new)
        answers |= new
        return {sample_id: orjson.loads(answers[key]) for sample_id, key in keys.items()}

    def _requests(self, samples: Sequence[Sample], rules: Rules) -> Iterator[tuple[Sample, Request]]:
        depth = max(shortcut.history_depth for shortcut in shortcuts().values())
        samples_at = by_snapshot(samples)
        for repo, refs in by_repo(samples_at):
            history_at = whole_histories(self.finder, repo, [ref.commit for ref in refs], depth)
            for snapshot in self.corpus.snapshots(refs):
                for sample in samples_at[snapshot.ref]:
                    request = Request(
                        query=sample.query,
                        snapshot=snapshot,
                        shard=Shard([snapshot]),
                        history=history_at[sample.base_commit],
                        roles=rules.roles_in(repo),
                        is_eligible=rules.eligibility(sample),
                    )
                    yield sample, request


def hard_ids(tags: Tags) -> set[str]:
    return {sample_id for sample_id, names in tags.items() if not names}


def lacking_history(samples: Sequence[Sample], finder: RepoFinder) -> list[str]:
    """The repositories whose whole history up to the base commits is not at hand."""
    lacking = []
    for repo, refs in by_repo(snapshot_refs(samples)):
        commits = [ref.commit for ref in refs]
        repository = finder.get_offline(repo, commits)
        if not repository or repository.missing_commits(commits) or is_shallow(repository):
            lacking.append(repo)
    return lacking


def _answering(sample: Sample, request: Request) -> list[str]:
    """The names of the shortcuts that point to a gold file."""
    gold = set(sample.gold_files)
    depths = {shortcut.history_depth for shortcut in shortcuts().values()}
    # Shortcuts that share a request share its list of candidates.
    requests = {depth: request.with_history(depth) for depth in depths}
    names = []
    for name, shortcut in shortcuts().items():
        if gold.intersection(shortcut.files(requests[shortcut.history_depth])):
            names.append(name)
    return names
