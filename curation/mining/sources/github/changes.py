"""Changes from stored answers and git. Nothing here calls the API, so gates can be retuned offline."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from curation.checks.reasons import Reason
from curation.core.progress import progress
from curation.mining.change import Change, Check, Extra, Revision, Thread
from curation.mining.repository import MinedRepository
from curation.mining.sources.github.closed_issues import ClosedIssues
from curation.mining.sources.github.landing import Landing, Landings, commits_needed
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import (
    BranchKey,
    Comment,
    Pull,
    RunJobs,
    User,
    WorkflowRun,
    branch_key,
)
from curation.mining.sources.github.revisions import revisions_of
from curation.mining.sources.github.titles import with_titles
from curation.mining.text import encodable
from curation.repos.commits import Commit, commits_between, read_commits
from curation.repos.git import COMMIT_ID
from curation.samples.dates import parse_time

_EPOCH = datetime.fromtimestamp(0, UTC)
_PULL_HEADS = "+refs/pull/*/head:refs/arb/pull/*"
_NEW_START = re.compile(r"@@ -\S+ \+(\d+)")
_PULL_NUMBER_IN_URL = re.compile(r"/pulls?/(\d+)")


def merged_pulls(raw: RawAnswers) -> list[Pull]:
    """The stored pull requests that were merged, in that order."""
    merged = [pull for pull in raw.all("pull", Pull) if pull.merged_at]
    return sorted(merged, key=lambda pull: (pull.merged_at, pull.number))


def changes_of(
    repo: MinedRepository, pulls: Sequence[Pull], raw: RawAnswers, extras: Collection[Extra]
) -> list[Change]:
    """A change for each merged pull request, with the CI jobs that are stored for it, and the other extras if asked."""
    repo.fetch([sha for pull in pulls for sha in commits_needed(pull)], refspecs=[_PULL_HEADS])
    landings = Landings(repo.git, pulls)
    comments = comments_by_pull(raw) if Extra.COMMENTS in extras else defaultdict(list)
    reviewed = _reviewed_commits(repo, [comment for pull in pulls for comment in comments[pull.number]])
    runs = _Runs(raw)
    issues = ClosedIssues(raw, repo.name) if Extra.ISSUES in extras else None
    changes = []
    with progress("Locating pull requests", len(pulls)) as advance:
        for pull in pulls:
            landing = landings.of(pull)
            author = _login(pull.user)
            threads = list(_threads(comments[pull.number], author))
            revisions: Sequence[Revision] = ()
            if threads and landing.base:
                revisions = with_titles(
                    revisions_of(repo.git, landing, threads, reviewed), threads, pull, raw
                )
            change = Change(
                repo=repo.name,
                base=landing.base,
                fix=landing.fix,
                title=encodable(pull.title),
                body=encodable(pull.body),
                author=author,
                by_bot=is_bot_account(pull.user),
                created_at=_time(pull.created_at),
                merged_at=_time(pull.merged_at),
                landed_by=landing.how,
                number=pull.number,
                url=pull.html_url or "",
                commits=landing.commits,
                threads=threads,
                revisions=revisions,
                issues=issues.of(pull, _all_commits(repo, landing)) if issues else (),
                checks=runs.checks(pull, landing),
                unusable=None if landing.base else Reason.COMMITS_GONE,
            )
            changes.append(change)
            advance(1)
    return changes


def _all_commits(repo: MinedRepository, landing: Landing) -> list[str]:
    """A rebase gives the pull request's commits new ids, and one of those may have closed an issue."""
    rebased = commits_between(repo.git, landing.base, landing.fix) if landing.how == "rebase" else ()
    return [landing.fix, *(commit.sha for commit in (*landing.commits, *rebased))]


def _reviewed_commits(repo: MinedRepository, comments: Sequence[Comment]) -> dict[str, Commit]:
    """The commits that the comments were written on, as far as they can be had."""
    named = sorted({comment.original_commit_id or "" for comment in comments})
    wanted = [sha for sha in named if COMMIT_ID.fullmatch(sha)]
    repo.fetch(wanted)
    return read_commits(repo.git, wanted, "--no-walk", "--ignore-missing")


def comments_by_pull(raw: RawAnswers) -> defaultdict[int, list[Comment]]:
    comments = defaultdict(list)
    for comment in raw.all("comment", Comment):
        match = _PULL_NUMBER_IN_URL.search(comment.pull_request_url or comment.html_url or "")
        if match:
            comments[int(match[1])].append(comment)
    return comments


def _threads(comments: Sequence[Comment], pull_author: str) -> Iterator[Thread]:
    by_author = [comment for comment in comments if _login(comment.user) == pull_author]
    for comment in sorted(comments, key=lambda comment: comment.id):
        if comment.in_reply_to_id:
            continue
        in_place = _line_in_place_of_removed(comment.diff_hunk or "")
        yield Thread(
            id=comment.id,
            author=_login(comment.user),
            by_bot=is_bot_account(comment.user),
            body=encodable(comment.body),
            path=encodable(comment.path),
            line=comment.original_line and (in_place or comment.original_line),
            start_line=None if in_place else comment.original_start_line,
            reviewed_commit=comment.original_commit_id or "",
            diff_hunk=encodable(comment.diff_hunk),
            created_at=_time(comment.created_at),
            url=comment.html_url or "",
            author_replies=[
                encodable(reply.body) for reply in by_author if reply.in_reply_to_id == comment.id
            ],
        )


def _line_in_place_of_removed(hunk: str) -> int | None:
    """GitHub numbers a removed line as the old file did. Returns the line of the reviewed file that stands there."""
    header, *rows = hunk.rstrip("\n").split("\n")
    start = _NEW_START.match(header)
    if not start or not rows or not rows[-1].startswith("-"):
        return None
    return max(int(start[1]) + sum(not row.startswith(("-", "\\")) for row in rows), 1)


class _Runs:
    """The stored workflow runs. Those of forks name no pull request, so they are found by commit and by branch."""

    def __init__(self, raw: RawAnswers):
        self._raw = raw
        self._by_commit: defaultdict[str, list[WorkflowRun]] = defaultdict(list)
        self._by_branch: defaultdict[BranchKey, list[WorkflowRun]] = defaultdict(list)
        for run in raw.all("run", WorkflowRun):
            self._by_commit[run.head_sha].append(run)
            self._by_branch[branch_key(run.head_repository, run.head_branch)].append(run)

    def checks(self, pull: Pull, landing: Landing) -> list[Check]:
        """The pull request's jobs that passed or failed, oldest first."""
        runs = {run.id: run for commit in landing.commits for run in self._by_commit.get(commit.sha, ())}
        # Only the branch leads to runs on commits that a force-push has replaced.
        for run in self._by_branch.get(branch_key(pull.head.repo, pull.head.ref), ()):
            if (pull.created_at or "") <= run.created_at <= (pull.merged_at or ""):
                runs[run.id] = run
        checks = [check for run in runs.values() for check in self._checks_of(run)]
        in_doubt = {_workflow(run) for run in runs.values() if self._jobs(run).is_lacking}
        checks = [replace(check, is_in_doubt=check.workflow in in_doubt) for check in checks]
        return sorted(checks, key=lambda check: (check.started_at, check.id))

    def _jobs(self, run: WorkflowRun) -> RunJobs:
        return self._raw.get("jobs", run.id, RunJobs) or RunJobs()

    def _checks_of(self, run: WorkflowRun) -> Iterator[Check]:
        for job in self._jobs(run).jobs:
            if job.conclusion not in ("success", "failure"):
                continue
            passed = job.conclusion == "success"
            log = self._raw.log_path(job.id)
            why_no_log = None if passed else self._raw.get("no_log", job.id, str)
            yield Check(
                id=job.id,
                workflow=_workflow(run),
                name=encodable(job.name),
                commit=run.head_sha,
                passed=passed,
                started_at=_time(run.created_at),
                url=job.html_url or "",
                log=log if log.exists() else None,
                no_log=Reason(why_no_log or Reason.LOG_NOT_COLLECTED),
                merges_base=run.event == "pull_request",
            )


def _workflow(run: WorkflowRun) -> str:
    return f"{run.workflow_id} {run.event}"


def _time(value: str | None) -> datetime:
    return parse_time(value) or _EPOCH


def _login(user: User | None) -> str:
    return encodable(user.login) if user else ""


def is_bot_account(user: User | None) -> bool:
    return user is not None and user.type == "Bot"
