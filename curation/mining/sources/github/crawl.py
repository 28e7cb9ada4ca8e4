"""Collecting a repository's records: resumable, and on a rerun only what is new."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import httpx2

from curation.core.errors import DataError
from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.mining.change import timestamp
from curation.mining.sources.github.client import PER_PAGE, GitHub, GoneError, next_page
from curation.mining.sources.github.raw import RawAnswers


@dataclass(frozen=True)
class _Listing:
    """A list that comes newest first, by the field `clock`."""

    kind: str
    path: str
    clock: str
    key: str | None = None


_PULLS = _Listing("pull", "pulls?state=closed&sort=updated&direction=desc", "updated_at")
_COMMENTS = _Listing("comment", "pulls/comments?sort=updated&direction=desc", "updated_at")
# Any filter would cap the list at 1,000 runs.
_RUNS = _Listing("run", "actions/runs?exclude_pull_requests=true", "created_at", "workflow_runs")


class Crawler:
    def __init__(self, github: GitHub, raw: RawAnswers, repo: str):
        self._github, self._raw = github, raw
        known = raw.get("repository", "self")
        response = github.get(f"repos/{repo}", etag=known and known["etag"])
        if response.status_code == httpx2.codes.OK:
            if known and known["id"] != response.json()["id"]:
                cause = f"{repo} now names another repository than the one that these answers are about"
                raise DataError(
                    cause, path=raw.folder, fix="Give the repository's new name, or another --raw folder."
                )
            known = response.json() | {"etag": response.headers.get("etag")}
            raw.save({("repository", "self"): known})
        # The present name, which spares a redirect on every request after a rename.
        self._root = f"repos/{known['full_name']}"
        self._default_branch = known.get("default_branch")

    def collect(self, wants: Collection[str], since: datetime | None) -> None:
        floor = timestamp(since) if since else ""
        self._walk(_PULLS, floor)
        if "comments" in wants:
            # A pull request that was merged after the floor may have been reviewed before it.
            opened = (
                pull["created_at"] for pull in self._raw.all("pull") if (pull.get("merged_at") or "") >= floor
            )
            self._walk(_COMMENTS, floor and min(opened, default=floor))
        if "checks" in wants:
            self._walk(_RUNS, "")
            self._collect_jobs()

    def collect_pull(self, number: int) -> None:
        pull = self._github.get(f"{self._root}/pulls/{number}").json()
        comments = self._github.items(f"{self._root}/pulls/{number}/comments?per_page={PER_PAGE}")
        self._raw.save(
            {("pull", pull["id"]): pull} | {("comment", comment["id"]): comment for comment in comments}
        )

    def _walk(self, listing: _Listing, floor: str) -> None:
        """Page back to where the last whole walk began, or to the floor if that is further."""
        state: Json = self._raw.get("walk", listing.kind) or {}
        covered = "floor" in state and state["floor"] <= floor
        first = f"{self._root}/{listing.path}&per_page={PER_PAGE}"
        pending = state.get("pending")
        resumed = bool(pending and pending["floor"] == floor)
        if not pending or not resumed:
            pending = {
                "url": first,
                "floor": floor,
                "stop": state["newest"] if covered else floor,
                "newest": "",
            }
        with progress(f"Listing {listing.kind}s"):
            while pending["url"]:
                is_first = pending["url"] == first
                response = self._github.get(
                    pending["url"], etag=state.get("etag") if is_first and covered else None
                )
                if response.status_code == httpx2.codes.NOT_MODIFIED:
                    return
                items = response.json()[listing.key] if listing.key else response.json()
                times = [item[listing.clock] for item in items]
                if is_first:
                    pending |= {
                        "newest": max(times, default=pending["stop"]),
                        "etag": response.headers.get("etag"),
                    }
                # The next walk must come back for a run that had not ended.
                if unfinished := [
                    item[listing.clock] for item in items if item.get("status", "completed") != "completed"
                ]:
                    pending |= {"newest": min(pending["newest"], *unfinished), "etag": None}
                pending["url"] = next_page(response) if times and times[-1] >= pending["stop"] else None
                done = {
                    "floor": state["floor"] if covered else floor,
                    "newest": pending["newest"],
                    "etag": pending["etag"],
                }
                note = state | {"pending": pending} if pending["url"] else done
                self._raw.save(
                    {(listing.kind, item["id"]): item for item in items} | {("walk", listing.kind): note}
                )
        if resumed:
            self._walk(listing, floor)

    def _collect_jobs(self) -> None:
        """Jobs of every branch that failed once, and the failed ones' logs. Open pull requests too: logs expire."""
        runs = [
            run
            for run in self._raw.all("run")
            if run.get("status") == "completed"
            and (run["event"], run.get("head_branch")) != ("push", self._default_branch)
        ]
        troubled = {_line_of(run) for run in runs if run.get("conclusion") == "failure"}
        wanted = [
            run for run in runs if _line_of(run) in troubled and run["event"] in ("pull_request", "push")
        ]
        with progress("Collecting CI logs", len(wanted)) as advance:
            for run in wanted:
                known = self._raw.get("jobs", run["id"])
                if not known or known["updated_at"] != run.get("updated_at"):
                    url = f"{self._root}/actions/runs/{run['id']}/jobs?filter=all&per_page={PER_PAGE}"
                    known = {"jobs": []} | (known or {}) | {"updated_at": run.get("updated_at")}
                    with suppress(GoneError):
                        known["jobs"] = list(self._github.items(url, "jobs"))
                    self._raw.save({("jobs", run["id"]): known})
                for job in known["jobs"]:
                    if job.get("conclusion") == "failure":
                        self._collect_log(job["id"])
                advance(1)

    def _collect_log(self, job_id: int) -> None:
        path = self._raw.log_path(job_id)
        if not path.exists() and self._raw.get("no_log", job_id) != "log_expired":
            self._raw.save(
                {("no_log", job_id): self._github.save_log(f"{self._root}/actions/jobs/{job_id}/logs", path)}
            )


def _line_of(run: Json) -> tuple[object, ...]:
    return run.get("workflow_id"), (run.get("head_repository") or {}).get("id"), run.get("head_branch")
