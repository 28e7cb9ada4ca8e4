"""The one driver of mining. It lists a repository's changes, and turns those that it is fed into candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from curation.checks.gates import Drop, Funnel, strongest_first
from curation.checks.reasons import Reason
from curation.core.errors import UsageError, some
from curation.core.executor import SERIAL, Workers
from curation.core.progress import progress
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.mining.analysis import ChangeAnalysis, code_versions
from curation.mining.change import Change, with_files
from curation.mining.miner import Miner, Outcomes
from curation.mining.repository import MinedRepository
from curation.mining.sources.source import Source, SourceOptions, source_for, sources
from curation.mining.spans import with_spans
from curation.repos.git import UnreadableObjectError
from curation.samples.sample import Sample
from curation.workspace.version import DEFAULT_PROFILE

_CHANGES_PER_BATCH = 1_000


@dataclass(frozen=True, kw_only=True)
class MiningOptions:
    """Which changes are mined, and which of their candidates are kept."""

    changes: SourceOptions
    # The name of the source. None takes the best that the repository has for the task.
    source: str | None = None
    # Only this many are kept, the best evidenced.
    limit: int | None = None
    # Samples that no candidate may duplicate.
    exclude: Sequence[Sample] = ()
    # The corpus profile that gold must be in.
    profile: str = DEFAULT_PROFILE
    # The candidates go straight to their proofs, which check their gold and find their spans. Few of
    # thousands are ever proven.
    proves_next: bool = False
    # False where the caller keeps few of the candidates, and finds the spans of those.
    finds_spans: bool = True


class RepositoryMiner:
    """Mines one repository. Each source is read once, whatever the tasks."""

    def __init__(self, repo: MinedRepository, options: MiningOptions, workers: Workers = SERIAL):
        self.repo = repo
        self.options = options
        self._workers = workers
        self._changes: dict[str, list[Change]] = {}

    def source(self, miner: Miner) -> Source:
        """Unless one is named, takes history where that is enough, and else the first source that knows the remote."""
        if self.options.source or not miner.needs:
            return source_for(self.options.source or "git", miner)
        suitable = [source for source in sources().values() if not source.lacks(miner)]
        for source in suitable:
            if source.recognises(self.repo):
                return source
        titles = " or ".join(source.title for source in suitable)
        raise UsageError(f"{miner.task} needs {titles}, and {self.repo.name} is on neither")

    def changes(self, miner: Miner) -> list[Change]:
        """Lists the changes, oldest first."""
        source = self.source(miner)
        if source.name not in self._changes:
            self._changes[source.name] = source.changes(self.repo, miner, self.options.changes)
        return self._changes[source.name]

    def mine(self, miner: Miner, changes: Sequence[Change], mined_before: Sequence[Sample] = ()) -> Funnel:
        """Returns the changes' candidates, strongest first. Of duplicates, the one that was given first stays."""
        options = self.options
        funnel = Funnel.of(_run_miner(self.repo, changes, miner))
        self.repo.role_tally.report()
        funnel.apply(self.repo.with_origin)
        is_left_to_proofs = options.proves_next and all(sample.awaits_reproduction for sample in funnel.kept)
        corpus = GitCorpus(self.repo.finder, profile_named(options.profile), offline=True)
        with progress("Checking gold against the corpus"):
            funnel.apply_rules(None if is_left_to_proofs else corpus)
        funnel.drop_repeats(options.exclude, mined_before)
        ranked = strongest_first(funnel.kept)
        limit = options.limit or len(ranked)
        funnel.replace_kept(
            [*ranked[:limit], *(Drop(Reason.OVER_LIMIT, sample=each) for each in ranked[limit:])]
        )
        if options.finds_spans and miner.spans_from_fix and not is_left_to_proofs:
            funnel.replace_kept(with_spans(funnel.kept, self.repo.git, self._workers))
        self.repo.keep(
            commit for sample in funnel.kept for commit in (*sample.commits, *(sample.answer or ()))
        )
        return funnel


def mine(
    repos: Sequence[MinedRepository], miner: Miner, options: MiningOptions, workers: Workers = SERIAL
) -> Funnel:
    """Mines all the changes of the repositories. A fork's candidates do not repeat those of a repository before it."""
    whole = Funnel()
    for repo in repos:
        mining = RepositoryMiner(repo, options, workers)
        funnel = mining.mine(miner, mining.changes(miner), whole.kept)
        whole = Funnel(strongest_first([*whole.kept, *funnel.kept]), [*whole.dropped, *funnel.dropped])
    return whole


def _run_miner(repo: MinedRepository, changes: Sequence[Change], miner: Miner) -> Outcomes:
    with progress(f"Mining {miner.task}", len(changes)) as advance:
        for start in range(0, len(changes), _CHANGES_PER_BATCH):
            batch = with_files(repo.git, changes[start : start + _CHANGES_PER_BATCH])
            for change, unreadable in zip(batch, _read_ahead(batch, repo), strict=True):
                repo.role_tally.add(change.files)
                yield from _outcomes(ChangeAnalysis(change, repo), miner, unreadable)
                advance(1)


def _read_ahead(changes: Sequence[Change], repo: MinedRepository) -> list[list[str]]:
    """Ask git about all the changes' code files at once. Returns, for each change, the paths that it cannot read."""
    versions_by_change = [code_versions(change, repo) for change in changes]
    repo.generated.load(version for versions in versions_by_change for version in versions.values())
    files_by_change = [list(versions.keys()) for versions in versions_by_change]
    blobs = {blob for files in files_by_change for file in files for blob in file.blobs}
    readable = repo.git.sizes(list(blobs)).keys()
    return [[file.path for file in files if not readable >= set(file.blobs)] for files in files_by_change]


def _outcomes(analysis: ChangeAnalysis, miner: Miner, unreadable: Sequence[str]) -> list[Sample | Drop]:
    """What git cannot read costs this change alone."""
    if unreadable:
        return [analysis.drop(Reason.UNREADABLE_FILE, some(unreadable))]
    try:
        return list(_within_folder(analysis, miner))
    except UnreadableObjectError as error:
        return [analysis.drop(Reason.UNREADABLE_FILE, error.cause)]


def _within_folder(analysis: ChangeAnalysis, miner: Miner) -> Outcomes:
    """What the miner makes of the change, as far as that lies in the folder that is mined."""
    folder = analysis.repo.folder
    files = analysis.change.files
    if files and not any(file.path.startswith(folder) for file in files):
        yield analysis.drop(Reason.OUTSIDE_FOLDER)
        return
    for outcome in miner.mine(analysis):
        if isinstance(outcome, Sample) and not all(path.startswith(folder) for path in outcome.gold_files):
            yield Drop(Reason.OUTSIDE_FOLDER, "some of its gold does", outcome, analysis.change.about())
        elif isinstance(outcome, Sample) and folder:
            yield outcome.updated(metadata={"mined_folder": folder})
        else:
            yield outcome
