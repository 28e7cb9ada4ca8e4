"""Which shortcuts will probably answer a candidate, told from git alone before its tests are run."""

from collections import Counter
from collections.abc import Sequence

from curation.languages.file_kinds import Role
from curation.mining.repository import MinedRepository
from curation.repos.history import histories
from curation.retrieval.related_files import subject_of
from curation.retrieval.retrievers.controls import Churn
from curation.samples.sample import Sample
from curation.scoring.shortcut import TOP


def likely_shortcuts(candidates: Sequence[Sample], repo: MinedRepository) -> dict[str, list[str]]:
    """Returns the shortcuts by candidate id.

    The candidates are of one task. All that was mined counts as gold here, and the biggest files are looked up once a year.
    """
    if not candidates:
        return {}
    history_at = histories(repo.git, sorted({sample.base_commit for sample in candidates}), Churn().commits)
    paths = {path for history in history_at.values() for changed in history for path in changed}
    roles = candidates[0].task.gold_roles
    eligible = {path for path in paths if repo.roles(path) in roles}
    biggest_in: dict[int | None, set[str]] = {}
    likely = {}
    for sample in candidates:
        year = sample.date.year if sample.date else None
        if year not in biggest_in:
            biggest_in[year] = _biggest(repo, sample.base_commit, roles)
        changes = Counter(
            path for changed in history_at[sample.base_commit] for path in changed if path in eligible
        )
        known = set(map(subject_of, sample.query.given_files or sample.paths("related_tests")))
        pointed_to = {
            "big": biggest_in[year],
            "hot": {path for path, _ in changes.most_common(TOP)},
            "patch": set(sample.query.patch_files),
            "twin": {path for path in sample.gold_files if subject_of(path) in known},
        }
        likely[sample.id] = [
            name for name, files in pointed_to.items() if files.intersection(sample.gold_files)
        ]
    return likely


def _biggest(repo: MinedRepository, commit: str, roles: Sequence[Role]) -> set[str]:
    entries = [entry for entry in repo.git.tree(commit) if repo.roles(entry.path) in roles]
    sizes = repo.git.sizes([entry.blob for entry in entries])
    entries.sort(key=lambda entry: -sizes.get(entry.blob, 0))
    return {entry.path for entry in entries[:TOP]}
