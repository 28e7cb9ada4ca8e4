"""`arb mine`: from a repository to a file of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from curation.checks.gates import Drop, Funnel, strongest_first
from curation.checks.reasons import Reason
from curation.core.errors import UsageError, some
from curation.core.executor import SERIAL, Workers
from curation.core.progress import progress
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.mining.analysis import ChangeAnalysis, code_versions
from curation.mining.change import Change, with_files
from curation.mining.miner import Miner, Outcomes, miner_for
from curation.mining.repository import MinedRepository
from curation.mining.sources.source import SourceOptions, source_for
from curation.mining.spans import with_spans
from curation.repos.finder import RepoFinder
from curation.repos.git import UnreadableObjectError
from curation.repos.naming import open_repository
from curation.samples.sample import Sample
from curation.workspace.guard import refuse_frozen

_CHANGES_PER_BATCH = 1_000


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which of the mined candidates to keep."""

    # Only this many, the best evidenced.
    limit: int | None = None
    # Samples that no candidate may duplicate.
    exclude: Sequence[Sample] = ()
    # The candidates of other repositories in the same run, such as a fork.
    mined_before: Sequence[Sample] = ()
    # The corpus profile that gold must be in.
    profile: str = "published"
    # The candidates go straight to their proofs, which check their gold and find their spans. Few of
    # thousands are ever proven.
    proves_next: bool = False


@dataclass(frozen=True, kw_only=True)
class MiningOptions:
    """All that `arb mine` is told besides the repository and the output."""

    task: str
    source: str
    source_options: SourceOptions
    selection: Selection = field(default_factory=Selection)
    # The owner/name of a repository that is given as a path or a URL.
    name: str | None = None
    # Fetch the clone's branches first.
    update: bool = False
    # The repository's settings, or a folder of them.
    config: Path | None = None


def mine(
    locations: Sequence[str], out: Path, options: MiningOptions, finder: RepoFinder, workers: Workers
) -> Funnel:
    """Mine the repositories at these paths, URLs or names. Candidates go to `out`, and drops beside it."""
    refuse_frozen(out)
    miner = miner_for(options.task)
    source = source_for(options.source, miner)
    if options.name and len(locations) > 1:
        raise UsageError("--name names one repository, but several are given")
    offline = options.source_options.offline
    # All are opened first, so that a mistyped one is named before the others have been mined.
    origins = [
        open_repository(each, finder, name=options.name, update=options.update, offline=offline)
        for each in locations
    ]
    source_options = replace(options.source_options, branches_may_lack=len(origins) > 1)
    whole = Funnel()
    for origin in origins:
        repo = MinedRepository(origin, options.config, offline=offline)
        changes = source.changes(repo, miner, source_options)
        selection = replace(options.selection, mined_before=whole.kept)
        funnel = mine_changes(repo, changes, miner, selection, workers)
        repo.keep(commit for sample in funnel.kept for commit in sample.commits)
        whole = Funnel([*whole.kept, *funnel.kept], [*whole.dropped, *funnel.dropped])
    whole.replace_kept(strongest_first(whole.kept))
    whole.write(out)
    return whole


def mine_changes(
    repo: MinedRepository,
    changes: Sequence[Change],
    miner: Miner,
    selection: Selection,
    workers: Workers = SERIAL,
) -> Funnel:
    """The changes' candidates, strongest first. Give changes oldest first, so that of duplicates the original stays."""
    funnel = Funnel.of(_run_miner(repo, changes, miner))
    is_left_to_proofs = selection.proves_next and all(sample.awaits_reproduction for sample in funnel.kept)
    corpus = GitCorpus(repo.finder, profile_named(selection.profile), offline=True)
    with progress("Checking gold against the corpus"):
        funnel.apply_rules(None if is_left_to_proofs else corpus)
    funnel.drop_repeats(selection.exclude, selection.mined_before)
    funnel.replace_kept(strongest_first(funnel.kept))
    if selection.limit:
        funnel.replace_kept(_first(funnel.kept, selection.limit))
    if miner.spans_from_fix and not is_left_to_proofs:
        funnel.replace_kept(with_spans(funnel.kept, repo.git, workers))
    return funnel


def _run_miner(repo: MinedRepository, changes: Sequence[Change], miner: Miner) -> Outcomes:
    with progress(f"Mining {miner.task}", len(changes)) as advance:
        for start in range(0, len(changes), _CHANGES_PER_BATCH):
            batch = with_files(repo.git, changes[start : start + _CHANGES_PER_BATCH])
            for change, unreadable in zip(batch, _read_ahead(batch, repo), strict=True):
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
        else:
            yield outcome


def _first(samples: Sequence[Sample], limit: int) -> Outcomes:
    """The first `limit` samples, and a drop for each of the rest."""
    yield from samples[:limit]
    for sample in samples[limit:]:
        yield Drop(Reason.OVER_LIMIT, sample=sample)
