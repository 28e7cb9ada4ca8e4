"""Finds the shortcuts that answer each sample, from its snapshot, history and query alone."""

from collections.abc import Callable, Mapping, Sequence

import orjson

from curation.core.cache import Cache
from curation.core.executor import Workers
from curation.core.progress import progress
from curation.corpus.corpus import Corpus, by_repo
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Request, Shard
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.evaluate import result_key
from curation.scoring.jobs import whole_histories
from curation.scoring.rules import Rules
from curation.scoring.shortcut import shortcuts

# The slice of the samples that no shortcut answers.
HARD = "hard"
# The names of the shortcuts that answer it, by sample id. A sample that could not be tagged is absent.
Tags = Mapping[str, Sequence[str]]


def find_shortcuts(
    samples: Sequence[Sample], corpus: Corpus, finder: RepoFinder, rules: Rules, workers: Workers
) -> dict[str, list[str]]:
    cache = Cache("shortcuts")
    keys = {sample.id: result_key(sample, corpus, rules) for sample in samples}
    saved = cache.get_many(keys.values())
    pending = [sample for sample in samples if keys[sample.id] not in saved]
    corpus.prepare(snapshot_refs(pending), workers)
    depth = max(shortcut.history_depth for shortcut in shortcuts().values())
    samples_at = by_snapshot(pending)
    new = {}
    with progress("Finding shortcuts", len(pending)) as advance:
        for repo, refs in by_repo(samples_at):
            history_at = whole_histories(finder, repo, [ref.commit for ref in refs], depth)
            for snapshot in corpus.snapshots(refs):
                for sample in samples_at[snapshot.ref]:
                    request = Request(
                        query=sample.query,
                        snapshot=snapshot,
                        shard=Shard([snapshot]),
                        history=history_at[sample.base_commit],
                        roles=rules.roles_in(repo),
                        is_eligible=_counted(sample, rules),
                    )
                    new[keys[sample.id]] = orjson.dumps(_answering(sample, request))
                    advance(1)
    cache.put_many(new)
    saved |= new
    return {sample_id: orjson.loads(saved[key]) for sample_id, key in keys.items()}


def hard_ids(tags: Tags) -> set[str]:
    return {sample_id for sample_id, names in tags.items() if not names}


def _counted(sample: Sample, rules: Rules) -> Callable[[str], bool] | None:
    """A shortcut loses no place to a supporting file, since no system does."""
    is_eligible, supporting = rules.eligibility(sample), rules.passed_over(sample)
    return (
        (lambda path: path not in supporting and is_eligible(path))
        if is_eligible and supporting
        else is_eligible
    )


def _answering(sample: Sample, request: Request) -> list[str]:
    """Returns the names of the shortcuts that point to a gold file."""
    # Shortcuts that share a request share its list of candidates.
    requests = {each.history_depth: request.with_history(each.history_depth) for each in shortcuts().values()}
    return [
        name
        for name, shortcut in shortcuts().items()
        if not set(sample.gold_files).isdisjoint(shortcut.files(requests[shortcut.history_depth]))
    ]
