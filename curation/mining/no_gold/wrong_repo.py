"""Made-up samples: a real query about one repository, asked of another in the same language."""

import re
from collections import Counter
from collections.abc import Sequence
from posixpath import basename

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import language_of
from curation.mining.change import timestamp
from curation.mining.miner import Outcomes, score_evidence
from curation.mining.no_gold.samples import no_gold_sample, tip_at
from curation.mining.repository import MinedRepository
from curation.samples.sample import Sample, SnapshotRef
from curation.samples.tasks.abstention import WRONG_REPO

# A repository is in a language that this share of its code is written in.
_LEAST_LANGUAGE_SHARE = 0.2


def pair(queries: Sequence[Sample], repos: Sequence[MinedRepository]) -> Outcomes:
    """Ask each query once, of the fitting repository that has the fewest so far."""
    languages = {repo.name: _languages(repo) for repo in repos}
    given: Counter[str] = Counter()
    for query in queries:
        fitting = [
            repo for repo in repos if query.language in languages[repo.name] and not _is_home(repo, query)
        ]
        if not fitting:
            yield Drop(Reason.NO_OTHER_REPOSITORY, query.language, query)
            continue
        repo = min(fitting, key=lambda repo: given[repo.name])
        outcome = _paired(query, repo)
        given[repo.name] += isinstance(outcome, Sample)
        yield outcome


def _languages(repo: MinedRepository) -> set[str]:
    counts = Counter(filter(None, (language_of(entry.path) for entry in repo.git.tree("HEAD"))))
    return {language for language, count in counts.items() if count >= _LEAST_LANGUAGE_SHARE * counts.total()}


def _is_home(repo: MinedRepository, query: Sample) -> bool:
    """Whether the query comes from this repository, or from a fork or former name of it that has the same commit."""
    return repo.name.lower() == query.repo.lower() or not repo.git.missing_commits([query.base_commit])


def _paired(query: Sample, repo: MinedRepository) -> Sample | Drop:
    text = query.query.prose.strip()
    names = [*query.repo.split("/"), *repo.name.split("/")]
    if named := re.search(rf"(?<![a-z])(?:{'|'.join(map(re.escape, names))})(?![a-z])", text, re.IGNORECASE):
        return Drop(Reason.NAMES_A_REPOSITORY, named[0], query)
    base = tip_at(repo, query.date) or tip_at(repo, None) or ""
    file_names = {basename(entry.path) for entry in repo.git.tree(base)}
    if alike := file_names.intersection(map(basename, query.gold_files)):
        return Drop(Reason.MAY_HAVE_AN_ANSWER, f"{repo.name} has {min(alike)} too", query)
    dated = {"created_at": timestamp(query.date)} if query.date else {}
    return no_gold_sample(
        SnapshotRef(repo.name, base),
        f"query of {query.id}",
        source=WRONG_REPO,
        text=text,
        reason=WRONG_REPO,
        evidence=score_evidence("wrong_repository", 0.5, {}),
        about={**dated, "source_repo": query.repo, "source_sample_id": query.id},
    )
