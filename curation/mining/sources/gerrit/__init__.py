"""Changes, patch sets and review threads that Gerrit keeps in the repository itself. No API is called.

`reviews` and `notes` read `refs/changes/*`, and `changes` builds changes from that.
"""

import re

from curation.core.errors import DataError
from curation.core.progress import notice, progress
from curation.mining.change import Change, Extra
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository
from curation.mining.sources.gerrit.changes import changes_of
from curation.mining.sources.gerrit.reviews import read_reviews
from curation.mining.sources.source import Source, SourceOptions

_CHANGES = "refs/changes"
_META_REF = re.compile(r"refs/changes/\d\d/([1-9]\d{0,11})/meta")


def change_of_review(repo: MinedRepository, number: int) -> Change:
    """One merged change with its comments. Only its own refs are fetched."""
    prefix = f"{_CHANGES}/{number % 100:02d}/{number}"
    stored = read_reviews(repo.git, _meta_tips(repo, prefix), with_comments=True)
    # What is stored may be from before the change was merged.
    if not any(review.is_merged for review in stored.reviews):
        stored = read_reviews(repo.git, _fetch_meta_tips(repo, prefix), with_comments=True)
    if not any(review.is_merged for review in stored.reviews):
        raise DataError(
            f"change {number} is not merged", fix="Only a merged change says what the answer was."
        )
    return changes_of(repo, stored.reviews, stored.bots)[0]


def has_reviews(repo: MinedRepository) -> bool:
    """Whether the repository or its remote holds Gerrit's refs, or it says that it is reviewed there."""
    if _meta_tips(repo, _CHANGES) or repo.git.read_file("HEAD", ".gitreview") is not None:
        return True
    return repo.remote_has(f"{_CHANGES}/*/meta")


def _changes(repo: MinedRepository, miner: Miner, options: SourceOptions) -> list[Change]:
    tips = _meta_tips(repo, _CHANGES)
    if options.offline and not tips:
        raise DataError(f"{repo.name} holds no Gerrit reviews", fix="Run once without --offline.")
    if options.update or not tips:
        tips = _fetch_meta_tips(repo, _CHANGES)
    with progress("Reading Gerrit's reviews"):
        stored = read_reviews(repo.git, tips, with_comments=Extra.COMMENTS in (*miner.needs, *miner.wants))
        reviews = [review for review in stored.reviews if options.covers(review.closed_at)]
        if Extra.COMMENTS in miner.needs:
            reviews = [review for review in reviews if review.comments]
        reviews.sort(key=lambda review: (review.closed_at, review.number))
        return changes_of(repo, reviews, stored.bots)


def _meta_tips(repo: MinedRepository, prefix: str) -> dict[int, str]:
    """The commit of each meta ref below the prefix, by the change's number."""
    tips = {}
    for name, commit in repo.refs(prefix).items():
        if meta := _META_REF.fullmatch(name):
            tips[int(meta[1])] = commit
    return tips


def _fetch_meta_tips(repo: MinedRepository, prefix: str) -> dict[int, str]:
    unreachable = repo.fetch_refs(f"{prefix}/*")
    tips = _meta_tips(repo, prefix)
    fix = (
        "Give the URL of the repository on its Gerrit server, with --name; most mirrors leave these refs out."
    )
    if unreachable and not tips:
        raise DataError(f"cannot fetch {prefix}/* from {' or '.join(unreachable)}", fix=fix)
    if not tips:
        raise DataError(f"neither {repo.name} nor its remote has Gerrit reviews under {prefix}/", fix=fix)
    if unreachable:
        notice(f"Cannot fetch from {' or '.join(unreachable)}; the reviews are those fetched before.")
    return tips


SOURCE = Source(
    name="gerrit", title="Gerrit", supplies=(Extra.COMMENTS,), recognises=has_reviews, changes=_changes
)
