"""Collecting a repository's records: resumable, and on a rerun only what is new."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from operator import attrgetter

import httpx2

from curation.checks.reasons import Reason
from curation.core.errors import DataError
from curation.core.http import UnavailableError
from curation.core.progress import notice, progress
from curation.core.records import from_json
from curation.mining.change import Extra, timestamp
from curation.mining.sources.github.changes import comments_by_pull
from curation.mining.sources.github.client import GitHub, GoneError
from curation.mining.sources.github.closed_issues import ClosedIssues
from curation.mining.sources.github.closings import collect_closings
from curation.mining.sources.github.paging import all_items
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import (
    BranchKey,
    Pull,
    RepositoryInfo,
    RunJobs,
    WorkflowJob,
    WorkflowRun,
    branch_key,
)
from curation.mining.sources.github.titles import collect_titles
from curation.mining.sources.github.walks import Listing, Walk

_PULLS = Listing("pull", "pulls?state=closed&sort=updated&direction=desc", "updated_at", takes_since=False)
_COMMENTS = Listing("comment", "pulls/comments?sort=updated&direction=desc", "updated_at")
_ISSUES = Listing("issue", "issues?state=closed&sort=updated&direction=desc", "updated_at")
_ISSUE_COMMENTS = Listing("issue_comment", "issues/comments?sort=updated&direction=desc", "updated_at")
# Any filter would cap the list at 1,000 runs.
_RUNS = Listing(
    "run",
    "actions/runs?exclude_pull_requests=true",
    "created_at",
    items_key="workflow_runs",
    # A run can be started again for this long, and keeps its `created_at`.
    changes_for=timedelta(days=30),
)
_LOG_GONE_FOR_GOOD = (Reason.LOG_EXPIRED, Reason.LOG_MISSING)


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
            commented = comments_by_pull(self._raw)
            self._collect_titles(
                [pull.number for pull in self._merged_since(floor) if pull.number in commented]
            )
        if Extra.CHECKS in extras:
            self._walk(_RUNS, self._first_opened(floor))
            self._collect_jobs(self._runs_since(floor))
        if Extra.ISSUES in extras:
            self._walk(_ISSUES, floor)
            if self._github.has_token:
                collect_closings(self._github, self._raw, self._name, floor)
                ClosedIssues(self._raw, self._name).collect_histories(self._github, self._merged_since(floor))

    def collect_discussions(self, since: datetime | None) -> None:
        """Store the issues that were closed since then, their comments, and the pull requests that may close them."""
        floor = timestamp(since) if since else ""
        for listing in (_PULLS, _ISSUES, _ISSUE_COMMENTS):
            self._walk(listing, floor)
        if self._github.has_token:
            collect_closings(self._github, self._raw, self._name, floor)

    def collect_pull(self, number: int) -> None:
        """Store one pull request and its comments."""
        pull = self._github.get(f"{self._root}/pulls/{number}").json()
        comments = all_items(self._github, f"{self._root}/pulls/{number}/comments")
        self._raw.save(_PULLS.keyed([pull]) | _COMMENTS.keyed(comments))
        self._collect_titles([number] if comments else [])

    def _collect_titles(self, pull_numbers: list[int]) -> None:
        if self._github.has_token:
            collect_titles(self._github, self._raw, self._name, pull_numbers)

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

    def _walk(self, listing: Listing, floor: str) -> None:
        Walk(self._github, self._raw, self._root, listing).back_to(floor)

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
        # What is stored of it stays, if the run has expired or cannot be listed now.
        jobs = (self._raw.get("jobs", run.id, dict) or {}).get("jobs", [])
        answer = {"jobs": jobs, "is_lacking": True}
        with self._failing_alone(f"the jobs of run {run.id}"):
            with suppress(GoneError):
                jobs = list(
                    all_items(self._github, f"{self._root}/actions/runs/{run.id}/jobs?filter=all", "jobs")
                )
            answer = {"jobs": jobs, "updated_at": run.updated_at}
        self._raw.save({("jobs", run.id): answer})
        return from_json(RunJobs, answer).jobs

    def _collect_log(self, job: WorkflowJob) -> None:
        path = self._raw.log_path(job.id)
        if path.exists() or self._raw.get("no_log", job.id, str) in _LOG_GONE_FOR_GOOD:
            return
        with self._failing_alone(f"the log of job {job.id}"):
            why_none = self._github.save_log(f"{self._root}/actions/jobs/{job.id}/logs", path)
            self._raw.save({("no_log", job.id): why_none or ""})

    @contextmanager
    def _failing_alone(self, what: str) -> Iterator[None]:
        """Later logs must not wait for this one until they expire. Only if GitHub itself is down does the crawl end."""
        try:
            yield
        except UnavailableError as error:
            self._github.get(self._root)
            notice(f"Going on without {what}, which a rerun asks for again: {error.cause}")


def _workflow_on_branch(run: WorkflowRun) -> tuple[int | None, BranchKey]:
    return run.workflow_id, branch_key(run.head_repository, run.head_branch)
