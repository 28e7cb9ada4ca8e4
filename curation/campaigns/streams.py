"""A repository's samples, newest first, mined only as far back as they are asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from curation.checks.gates import Drop
from curation.core.executor import Workers
from curation.core.progress import hide_progress
from curation.mining.change import Change
from curation.mining.miner import Miner
from curation.mining.pipeline import Selection, mine_changes
from curation.mining.repository import MinedRepository
from curation.mining.sources.gerrit import has_reviews
from curation.mining.sources.source import Source, SourceOptions, source_for
from curation.samples.sample import Sample

# Each batch has a fixed cost in git processes, and each change after the last one needed is wasted.
_FIRST_BATCH = 50
_LARGEST_BATCH = 800


def best_source(repo: MinedRepository, miner: Miner) -> Source:
    """History where that is enough, then Gerrit's refs, which need no token, and then GitHub."""
    if not miner.needs:
        return source_for("git", miner)
    return source_for("gerrit" if has_reviews(repo) else "github", miner)


class SampleStreams:
    """The samples of one repository. Each source is read once, whatever the tasks."""

    def __init__(
        self,
        repo: MinedRepository,
        selection: Selection,
        workers: Workers,
        *,
        since: datetime | None,
        raw: Path,
    ):
        self.repo = repo
        self.dropped: list[Drop] = []
        self._selection = selection
        self._workers = workers
        self._options = SourceOptions(since=since, raw_dir=raw)
        self._changes: dict[str, list[Change]] = {}
        self._kept: list[Sample] = []

    def changes(self, miner: Miner) -> list[Change]:
        """Oldest first."""
        source = best_source(self.repo, miner)
        if source.name not in self._changes:
            self._changes[source.name] = source.changes(self.repo, miner, self._options)
        return self._changes[source.name]

    def samples(self, miner: Miner, changes: Sequence[Change]) -> Iterator[Sample]:
        """Of these changes, which are oldest first. Within a batch the best evidenced come first."""
        end = len(changes)
        size = _FIRST_BATCH
        while end > 0:
            selection = replace(self._selection, exclude=[*self._selection.exclude, *self._kept])
            with hide_progress():
                funnel = mine_changes(
                    self.repo, changes[max(end - size, 0) : end], miner, selection, self._workers
                )
            self.dropped += funnel.dropped
            self._kept += funnel.kept
            yield from funnel.kept
            end -= size
            size = min(2 * size, _LARGEST_BATCH)


def in_turn(streams: Iterable[Iterator[Sample]]) -> Iterator[Sample]:
    """One of each, then another of each, until all have ended. None is read further than it must be."""
    remaining = list(streams)
    while remaining:
        for stream in list(remaining):
            sample = next(stream, None)
            if sample is None:
                remaining.remove(stream)
            else:
                yield sample
