"""Changes from stored answers and git. Nothing here calls the API, so gates can be retuned offline."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.mining.change import Change, Check, Thread
from curation.mining.miner import Site
from curation.mining.sources.github.landing import Landing, Landings, commits_needed
from curation.mining.sources.github.raw import RawAnswers
from curation.samples.sample import parse_time

_EPOCH = datetime.fromtimestamp(0, UTC)


def merged_pulls(raw: RawAnswers) -> list[Json]:
    pulls = (_essentials(pull) for pull in raw.all("pull") if pull.get("merged_at"))
    return sorted(pulls, key=lambda pull: (pull["merged_at"], pull["number"]))


def changes_of(repo: str, pulls: Sequence[Json], raw: RawAnswers, site: Site) -> list[Change]:
    site.fetch([sha for pull in pulls for sha in commits_needed(pull)])
    landings, comments, runs = Landings(site.repository, pulls), _comments_by_pull(raw), _Runs(raw)
    changes = []
    with progress("Locating pull requests", len(pulls)) as advance:
        for pull in pulls:
            landing = landings.of(pull) or Landing("", pull.get("merge_commit_sha") or "", "unknown", ())
            changes.append(
                Change(
                    repo=repo,
                    base=landing.base,
                    fix=landing.fix,
                    title=_text(pull.get("title")),
                    body=_text(pull.get("body")),
                    author=_login(pull),
                    by_bot=_is_bot(pull),
                    created_at=_time(pull.get("created_at")),
                    merged_at=_time(pull.get("merged_at") or pull.get("updated_at")),
                    landed_by=landing.how,
                    number=pull["number"],
                    url=pull.get("html_url") or "",
                    commits=landing.commits,
                    threads=list(_threads(comments[pull["number"]], _login(pull))),
                    checks=runs.checks(pull, landing),
                    unusable="" if landing.base else "commits_gone",
                )
            )
            advance(1)
    return changes


def _essentials(pull: Json) -> Json:
    """A pull request carries two whole repository records, which thousands of them need not hold in memory."""
    head = pull["head"] | {"repo": {"id": (pull["head"].get("repo") or {}).get("id")}}
    return pull | {"head": head, "base": {"sha": pull["base"].get("sha")}, "_links": None}


def _comments_by_pull(raw: RawAnswers) -> defaultdict[int, list[Json]]:
    comments = defaultdict(list)
    for comment in raw.all("comment"):
        if number := re.search(
            r"/pulls?/(\d+)", comment.get("pull_request_url") or comment.get("html_url") or ""
        ):
            comments[int(number[1])].append(comment)
    return comments


def _threads(comments: Sequence[Json], pull_author: str) -> Iterator[Thread]:
    for comment in sorted(comments, key=lambda comment: comment["id"]):
        if not comment.get("in_reply_to_id"):
            replies = (
                c for c in comments if c.get("in_reply_to_id") == comment["id"] and _login(c) == pull_author
            )
            yield Thread(
                id=comment["id"],
                author=_login(comment),
                by_bot=_is_bot(comment),
                body=_text(comment.get("body")),
                path=_text(comment.get("path")),
                # `line` and `commit_id` drift with later pushes; these two stay as the reviewer saw them.
                line=comment.get("original_line"),
                reviewed_commit=comment.get("original_commit_id") or "",
                diff_hunk=_text(comment.get("diff_hunk")),
                created_at=_time(comment.get("created_at")),
                url=comment.get("html_url") or "",
                author_replies=[_text(reply.get("body")) for reply in replies],
            )


class _Runs:
    def __init__(self, raw: RawAnswers):
        self._raw = raw
        self._by_commit: defaultdict[str, list[Json]] = defaultdict(list)
        self._by_branch: defaultdict[tuple[object, object], list[Json]] = defaultdict(list)
        for whole in raw.all("run"):
            run = {key: whole.get(key) for key in ("id", "workflow_id", "event", "head_sha", "created_at")}
            self._by_commit[whole["head_sha"]].append(run)
            self._by_branch[(whole.get("head_repository") or {}).get("id"), whole.get("head_branch")].append(
                run
            )

    def checks(self, pull: Json, landing: Landing) -> list[Check]:
        """Runs of forks name no pull request: they join by commit, or by branch where it was force-pushed."""
        on_commits = (run for commit in landing.commits for run in self._by_commit.get(commit.sha, ()))
        on_branch = self._by_branch.get(
            ((pull["head"].get("repo") or {}).get("id"), pull["head"].get("ref")), ()
        )
        in_its_time = (
            run
            for run in on_branch
            if pull["created_at"] <= run["created_at"] <= (pull.get("merged_at") or "9")
        )
        runs = {run["id"]: run for run in (*on_commits, *in_its_time)}
        return sorted(self._jobs(runs.values()), key=lambda check: (check.started_at, check.id))

    def _jobs(self, runs: Iterable[Json]) -> Iterator[Check]:
        for run in runs:
            for job in (self._raw.get("jobs", run["id"]) or {}).get("jobs", ()):
                if job.get("conclusion") in ("success", "failure"):
                    log, passed = self._raw.log_path(job["id"]), job["conclusion"] == "success"
                    yield Check(
                        id=job["id"],
                        workflow=f"{run['workflow_id']} {run['event']}",
                        name=_text(job.get("name")),
                        commit=run["head_sha"],
                        passed=passed,
                        started_at=_time(run["created_at"]),
                        url=job.get("html_url") or "",
                        log=log if log.exists() else None,
                        no_log="" if passed else self._raw.get("no_log", job["id"]) or "log_not_collected",
                    )


def _text(value: object) -> str:
    return str(value or "").encode(errors="replace").decode()


def _time(value: object) -> datetime:
    return parse_time(value) or _EPOCH


def _login(record: Json) -> str:
    return _text((record.get("user") or {}).get("login"))


def _is_bot(record: Json) -> bool:
    return (record.get("user") or {}).get("type") == "Bot"
