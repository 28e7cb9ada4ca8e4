"""Collecting a repository's records: resumable, and on a rerun only what is new."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter

import httpx2
from msgspec import UNSET, Struct, UnsetType, structs

from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.progress import progress
from curation.core.records import from_json, to_json
from curation.mining.change import Extra, timestamp
from curation.mining.sources.github.client import PER_PAGE, GitHub, GoneError, items_of, next_page
from curation.mining.sources.github.closed_issues import ClosedIssues
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import (
    BranchKey,
    Listed,
    Pull,
    RepositoryInfo,
    RunJobs,
    WorkflowJob,
    WorkflowRun,
    branch_key,
)
from curation.samples.dates import parse_time


@dataclass(frozen=True)
class _Listing:
    """A paged list that comes newest first."""

    # What its items are stored under.
    kind: str
    path: str
    # The time that it is sorted by.
    sorted_by: str
    # The key that holds the items, where a page is an object.
    items_key: str | None = None
    # For how long an item can still change without moving to the front.
    changes_for: timedelta | None = None


_PULLS = _Listing("pull", "pulls?state=closed&sort=updated&direction=desc", "updated_at")
_COMMENTS = _Listing("comment", "pulls/comments?sort=updated&direction=desc", "updated_at")
_ISSUES = _Listing("issue", "issues?state=closed&sort=updated&direction=desc", "updated_at")
_ISSUE_COMMENTS = _Listing("issue_comment", "issues/comments?sort=updated&direction=desc", "updated_at")
# Any filter would cap the list at 1,000 runs.
_RUNS = _Listing(
    "run",
    "actions/runs?exclude_pull_requests=true",
    "created_at",
    items_key="workflow_runs",
    # A run can be started again for this long, and keeps its `created_at`.
    changes_for=timedelta(days=30),
)
_LOG_GONE_FOR_GOOD = (Reason.LOG_EXPIRED, Reason.LOG_MISSING)


class _PagePosition(Struct, frozen=True, kw_only=True):
    """Where a walk through a listing stands. Times are ISO 8601 text, and the empty one is before all."""

    # The next page; None after the last.
    url: str | None
    # How far back items were asked for.
    floor: str
    # How far back this walk must go: the floor, or where an earlier walk began.
    stop: str
    # How far back the next walk must go.
    newest: str = ""
    # The first page's ETag.
    etag: str | None = None


class _WalkState(Struct, frozen=True, kw_only=True):
    """What is stored about a listing: the last walk that ended, and one that was interrupted."""

    # Every item from `floor` to `newest` is stored.
    floor: str | UnsetType = UNSET
    newest: str | UnsetType = UNSET
    etag: str | UnsetType | None = UNSET
    pending: _PagePosition | UnsetType = UNSET

    def reaches(self, floor: str) -> bool:
        """Whether a walk has ended that went back at least this far."""
        return self.floor is not UNSET and self.floor <= floor


class Crawler:
    """Stores one repository's records from the API in `raw`."""

    def __init__(self, github: GitHub, raw: RawAnswers, repo: str):
        self._github = github
        self._raw = raw
        info = self._look_up(repo)
        # The present name spares a redirect on every request after a rename.
        self._name = info.full_name
        self._root = f"repos/{info.full_name}"
        self._default_branch = info.default_branch

    def collect(self, extras: Collection[Extra], since: datetime | None) -> None:
        """Store the pull requests that were merged since then, and their extras."""
        floor = timestamp(since) if since else ""
        self._walk(_PULLS, floor)
        if Extra.COMMENTS in extras:
            self._walk(_COMMENTS, self._first_opened(floor))
        if Extra.CHECKS in extras:
            self._walk(_RUNS, self._first_opened(floor))
            self._collect_jobs(self._runs_since(floor))
        if Extra.ISSUES in extras:
            self._walk(_ISSUES, floor)
            if self._github.has_token:
                issues = ClosedIssues(self._raw, self._name)
                issues.collect_histories(self._github, self._merged_since(floor))

    def collect_discussions(self, since: datetime | None) -> None:
        """Store the issues that were closed since then, their comments, and the pull requests that may close them."""
        floor = timestamp(since) if since else ""
        for listing in (_PULLS, _ISSUES, _ISSUE_COMMENTS):
            self._walk(listing, floor)

    def collect_pull(self, number: int) -> None:
        """Store one pull request and its comments."""
        pull = self._github.get(f"{self._root}/pulls/{number}").json()
        comments = self._github.items(f"{self._root}/pulls/{number}/comments?per_page={PER_PAGE}")
        self._raw.save(_keyed(_PULLS, [pull]) | _keyed(_COMMENTS, comments))

    def _look_up(self, repo: str) -> RepositoryInfo:
        stored = self._raw.get("repository", "self", RepositoryInfo)
        response = self._github.get(f"repos/{repo}", etag=stored.etag if stored else None)
        if stored and response.status_code == httpx2.codes.NOT_MODIFIED:
            return stored
        answer = response.json() | {"etag": response.headers.get("etag")}
        info = from_json(RepositoryInfo, answer)
        if stored and stored.id != info.id:
            raise DataError(
                f"{repo} now names another repository than the one that these answers are about",
                path=self._raw.folder,
                fix="Give the repository's new name, or another --raw folder.",
            )
        self._raw.save({("repository", "self"): answer})
        return info

    def _first_opened(self, floor: str) -> str:
        """The floor for comments and runs: a pull request that was merged after `floor` may have some from before."""
        if not floor:
            return ""
        return min([floor, *(pull.created_at or "" for pull in self._merged_since(floor))])

    def _merged_since(self, floor: str) -> list[Pull]:
        return [pull for pull in self._raw.all("pull", Pull) if pull.merged_at and pull.merged_at >= floor]

    def _runs_since(self, floor: str) -> list[WorkflowRun]:
        """The finished runs from `floor` on, and the earlier ones of pull requests that were merged since."""
        opened_at: dict[BranchKey, str] = {}
        for pull in self._merged_since(floor):
            branch = branch_key(pull.head.repo, pull.head.ref)
            opened_at[branch] = min(opened_at.get(branch, floor), pull.created_at or "")
        runs = []
        for run in self._raw.all("run", WorkflowRun):
            start = opened_at.get(branch_key(run.head_repository, run.head_branch), floor)
            if run.created_at >= start and self._is_finished_on_branch(run):
                runs.append(run)
        return runs

    def _walk(self, listing: _Listing, floor: str) -> None:
        """Page back to where the last whole walk began, or to the floor if that is further."""
        state = self._raw.get("walk", listing.kind, _WalkState) or _WalkState()
        if state.pending is not UNSET and state.pending.floor == floor:
            # Finish the interrupted walk, and then fetch what is new since it began.
            state = self._walk_from(state.pending, listing, state)
        stop = floor
        if state.reaches(floor):
            stop = state.newest or ""
            if listing.changes_for and (newest := parse_time(stop)):
                stop = max(timestamp(newest - listing.changes_for), floor)
        self._walk_from(_PagePosition(url=self._first_page(listing), floor=floor, stop=stop), listing, state)

    def _walk_from(self, position: _PagePosition, listing: _Listing, state: _WalkState) -> _WalkState:
        """Store each page together with the position after it. Returns the state at the end."""
        only_new = state.reaches(position.floor)
        with progress(f"Listing {listing.kind}s"):
            while position.url:
                is_first = position.url == self._first_page(listing)
                first_page_tells_all = only_new and not listing.changes_for
                etag = state.etag if is_first and first_page_tells_all else None
                response = self._github.get(position.url, etag=etag or None)
                if response.status_code == httpx2.codes.NOT_MODIFIED:
                    break
                items = items_of(response, listing.items_key)
                position = _advance(position, listing, response, is_first=is_first)
                if position.url:
                    state = structs.replace(state, pending=position)
                else:
                    floor = state.floor if only_new else position.floor
                    state = _WalkState(floor=floor, newest=position.newest, etag=position.etag)
                self._raw.save(_keyed(listing, items) | {("walk", listing.kind): to_json(state)})
        return state

    def _first_page(self, listing: _Listing) -> str:
        return f"{self._root}/{listing.path}&per_page={PER_PAGE}"

    def _collect_jobs(self, runs: Sequence[WorkflowRun]) -> None:
        """Store the jobs of every branch that failed once, and the logs of the failed ones.

        Open pull requests are included, since their logs may expire before they are merged.
        """
        failed_once = {_workflow_on_branch(run) for run in runs if self._may_have_failed(run)}
        wanted = [
            run
            for run in runs
            if _workflow_on_branch(run) in failed_once and run.event in ("pull_request", "push")
        ]
        failing = set()
        with progress("Collecting CI logs", len(wanted)) as advance:
            for run in sorted(wanted, key=attrgetter("created_at", "id")):
                for job in sorted(self._jobs_of(run), key=attrgetter("id")):
                    same_job = (_workflow_on_branch(run), run.event, job.name)
                    if job.conclusion == "failure":
                        failing.add(same_job)
                        self._collect_log(job)
                    elif job.conclusion == "success" and same_job in failing:
                        failing.remove(same_job)
                        if run.event == "pull_request":
                            # Its log says which state of the base branch it passed with.
                            self._collect_log(job)
                advance(1)

    def _may_have_failed(self, run: WorkflowRun) -> bool:
        """Whether any attempt may have failed. A run that passed when started again no longer shows its failure."""
        if run.conclusion == "failure" or (run.run_attempt or 1) > 1:
            return True
        stored = self._raw.get("jobs", run.id, RunJobs)
        return stored is not None and any(job.conclusion == "failure" for job in stored.jobs)

    def _is_finished_on_branch(self, run: WorkflowRun) -> bool:
        pushed_to_default = run.event == "push" and run.head_branch == self._default_branch
        return run.status == "completed" and not pushed_to_default

    def _jobs_of(self, run: WorkflowRun) -> list[WorkflowJob]:
        """The run's jobs, which are listed again only if the run has changed."""
        stored = self._raw.get("jobs", run.id, RunJobs)
        if stored and stored.updated_at == run.updated_at:
            return stored.jobs
        url = f"{self._root}/actions/runs/{run.id}/jobs?filter=all&per_page={PER_PAGE}"
        try:
            jobs = list(self._github.items(url, "jobs"))
        except GoneError:
            # The run has expired, so what is stored of it stays.
            stored_whole = self._raw.get("jobs", run.id, dict)
            jobs = stored_whole["jobs"] if stored_whole else []
        answer = {"jobs": jobs, "updated_at": run.updated_at}
        self._raw.save({("jobs", run.id): answer})
        return from_json(RunJobs, answer).jobs

    def _collect_log(self, job: WorkflowJob) -> None:
        path = self._raw.log_path(job.id)
        if path.exists() or self._raw.get("no_log", job.id, str) in _LOG_GONE_FOR_GOOD:
            return
        why_none = self._github.save_log(f"{self._root}/actions/jobs/{job.id}/logs", path)
        self._raw.save({("no_log", job.id): why_none or ""})


def _advance(
    position: _PagePosition, listing: _Listing, page: httpx2.Response, *, is_first: bool
) -> _PagePosition:
    """The position after a page."""
    time_of = attrgetter(listing.sorted_by)
    items = from_json(list[Listed], items_of(page, listing.items_key))
    times = [time_of(item) for item in items]
    if is_first:
        newest = max(times, default=position.stop)
        position = structs.replace(position, newest=newest, etag=page.headers.get("etag"))
    unfinished = [time_of(item) for item in items if item.status != "completed"]
    if unfinished:
        # The next walk must come back for a run that had not ended.
        position = structs.replace(position, newest=min(position.newest, *unfinished), etag=None)
    is_last = not times or times[-1] < position.stop
    return structs.replace(position, url=None if is_last else next_page(page))


def _keyed(listing: _Listing, items: Iterable[object]) -> dict[tuple[str, object], object]:
    """The items under the keys that `RawAnswers.save` takes."""
    return {(listing.kind, from_json(Listed, item).id): item for item in items}


def _workflow_on_branch(run: WorkflowRun) -> tuple[int | None, BranchKey]:
    return run.workflow_id, branch_key(run.head_repository, run.head_branch)
