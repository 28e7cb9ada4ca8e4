"""Changes from Gerrit's reviews."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import quote

from curation.checks.reasons import Reason
from curation.mining.change import Change, Revision, Thread
from curation.mining.repository import MinedRepository
from curation.mining.sources.gerrit.excerpts import DiffExcerpt, Place, diff_hunks
from curation.mining.sources.gerrit.notes import GerritComment
from curation.mining.sources.gerrit.reviews import Review
from curation.repos.commits import Commit, read_commits

_BRANCHES_AND_TAGS = ("refs/heads", "refs/tags", "refs/remotes", "refs/arb/heads")
_CHANGE_ID = re.compile(r"^Change-Id: *(I[0-9a-f]+)", re.MULTILINE | re.IGNORECASE)
_REVIEWED_ON = re.compile(r"^Reviewed-on: *(https?://\S+/)(\d+)/?$", re.MULTILINE)
_GITREVIEW_SETTING = re.compile(r"^(host|project) *= *(\S+)", re.MULTILINE)


class _Branches:
    """The commits that branches and tags hold. Any clone has these, so a release will find them."""

    def __init__(self, repo: MinedRepository):
        tips = sorted(set(repo.refs(*_BRANCHES_AND_TAGS).values()))
        if head := repo.git.resolve("HEAD"):
            tips.append(head)
        self._commits = read_commits(repo.git, tips)
        self._by_change_id = defaultdict(list)
        for commit in self._commits.values():
            for change_id in _CHANGE_ID.findall(commit.body):
                self._by_change_id[change_id].append(commit)

    def landed(self, review: Review) -> Commit | None:
        """The last patch set, or the one commit with the change's id, where it was applied again on submit."""
        if review.patch_sets and review.patch_sets[-1].commit in self._commits:
            return self._commits[review.patch_sets[-1].commit]
        copies = self._by_change_id.get(review.change_id, [])
        return copies[0] if len(copies) == 1 else None


def changes_of(repo: MinedRepository, reviews: Sequence[Review], bots: frozenset[str]) -> list[Change]:
    """A change for each review. One that is not merged is marked as unusable, so that its comments are counted."""
    branches = _Branches(repo)
    uploaded = [patch_set.commit for review in reviews for patch_set in review.patch_sets]
    commits = read_commits(repo.git, uploaded, "--no-walk", "--ignore-missing")
    url_prefix = _url_prefix(repo)
    places = [place for review in reviews if review.is_merged for place in _places(review, commits).values()]
    hunks = diff_hunks(repo.git, places)
    changes = []
    for review in reviews:
        landed = branches.landed(review) if review.is_merged else None
        url = _url(review, landed, url_prefix)
        own_hunks = {uuid: hunks[place] for uuid, place in _places(review, commits).items() if place in hunks}
        change = Change(
            repo=repo.name,
            base="",
            fix=review.patch_sets[-1].commit if review.patch_sets else "",
            title=review.subject,
            body="",
            author=review.owner,
            by_bot=review.owner in bots,
            created_at=review.created_at,
            merged_at=review.closed_at,
            landed_by="commit",
            number=review.number,
            url=url,
            threads=list(_threads(review, url, own_hunks, bots)),
            revisions=_revisions(review, commits),
            unusable=_why_unusable(review, landed),
        )
        if landed and not change.unusable:
            change = replace(
                change, base=landed.parents[0], fix=landed.sha, body=landed.body, commits=[landed]
            )
        changes.append(change)
    return changes


def _why_unusable(review: Review, landed: Commit | None) -> Reason | None:
    if not review.is_merged:
        return Reason.NOT_MERGED
    if landed is None:
        return Reason.NOT_ON_A_BRANCH
    if not landed.parents:
        return Reason.ROOT_COMMIT
    return Reason.MERGES_A_BRANCH if landed.is_merge else None


def _revisions(review: Review, commits: Mapping[str, Commit]) -> list[Revision]:
    """The patch sets that the repository holds, each on its own parent."""
    revisions: dict[str, Revision] = {}
    previous = None
    for patch_set in review.patch_sets:
        commit = commits.get(patch_set.commit)
        if commit is None or len(commit.parents) != 1 or commit.sha in revisions:
            continue
        revisions[commit.sha] = Revision(
            commit.sha, commit.parents[0], patch_set.created_at, replaces=previous, title=commit.subject
        )
        previous = commit.sha
    return list(revisions.values())


def _reviewed_commit(review: Review, comment: GerritComment) -> str:
    uploaded = (patch_set.commit for patch_set in review.patch_sets if patch_set.number == comment.patch_set)
    return next(uploaded, comment.commit or "")


def _places(review: Review, commits: Mapping[str, Commit]) -> dict[str, Place]:
    """The line of each comment that opens a thread on one, by the comment's id."""
    places = {}
    for comment, _replies in _conversations(review.comments):
        commit = commits.get(_reviewed_commit(review, comment))
        if commit and commit.parents and comment.path and comment.line:
            places[comment.uuid] = Place(
                commit.parents[0], commit.sha, comment.path, comment.line, comment.on_parent
            )
    return places


def _conversations(comments: Sequence[GerritComment]) -> list[tuple[GerritComment, list[GerritComment]]]:
    """Each comment that opens a thread, with all replies below it. A reply to a comment that is gone opens none."""
    by_uuid = {comment.uuid: comment for comment in comments}
    replies: dict[str, list[GerritComment]] = {
        uuid: [] for uuid, each in by_uuid.items() if not each.parent_uuid
    }
    for comment in comments:
        ancestor = comment.parent_uuid
        # Counted, so that damaged notes whose replies form a circle end too.
        for _ in comments:
            if ancestor not in by_uuid or ancestor in replies:
                break
            ancestor = by_uuid[ancestor].parent_uuid
        if ancestor in replies:
            replies[ancestor].append(comment)
    return [(by_uuid[uuid], below) for uuid, below in replies.items()]


def _threads(
    review: Review, url: str, hunks: Mapping[str, DiffExcerpt], bots: frozenset[str]
) -> Iterator[Thread]:
    # Someone else may take a change over, and then answers for it.
    authors = {review.owner, *(patch_set.uploader for patch_set in review.patch_sets)}
    for comment, replies in _conversations(review.comments):
        answering = authors - {comment.author}
        excerpt = hunks.get(comment.uuid)
        # A comment on the parent's side counts its lines there.
        shift = excerpt.line - comment.line if excerpt and comment.line else 0
        yield Thread(
            id=f"{review.number}/{comment.uuid}",
            author=comment.author,
            by_bot=comment.by_robot or comment.author in bots,
            body=comment.message,
            path=comment.path,
            line=comment.line and comment.line + shift,
            start_line=comment.start_line and max(comment.start_line + shift, 1),
            diff_hunk=excerpt.hunk if excerpt else "",
            reviewed_commit=_reviewed_commit(review, comment),
            created_at=comment.written_at,
            url=f"{url}/comment/{quote(comment.uuid, safe='')}/" if url else "",
            author_replies=[reply.message for reply in replies if reply.author in answering],
        )


def _url_prefix(repo: MinedRepository) -> str:
    """A change's URL without its number, if the repository's `.gitreview` names the server."""
    content = repo.git.read_file("HEAD", ".gitreview") or b""
    settings = dict(_GITREVIEW_SETTING.findall(content.decode(errors="replace")))
    if "host" not in settings or "project" not in settings:
        return ""
    return f"https://{settings['host']}/c/{settings['project'].removesuffix('.git')}/+/"


def _url(review: Review, landed: Commit | None, url_prefix: str) -> str:
    """The review's URL. The notes do not name their server, but the commit message may."""
    for prefix, number in _REVIEWED_ON.findall(landed.body if landed else ""):
        if number == str(review.number):
            return f"{prefix}{number}"
    return f"{url_prefix}{review.number}" if url_prefix else ""
