"""A stand-in for GitHub's REST API: paging and its caps, ETags, renames, log redirects, and issues by GraphQL."""

import hashlib
import json
import re
from urllib.parse import urlencode

from curation.repos.git import Repository
from tests.support.server import Reply, StandIn


class GitHubStandIn(StandIn):
    def __init__(self, name="acme/shop", page_size=100):
        super().__init__()
        self.name, self.page_size = name, page_size
        self.pulls, self.comments, self.runs, self.jobs, self.log_urls = [], [], [], {}, {}
        self.issues, self.issue_comments, self.histories = [], [], {}
        # By issue: what GraphQL says of its closing.
        self.closings = {}
        # So many items of a list can be paged through, and of one that is filtered by time.
        self.cap, self.cap_when_filtered = 30_000, 1_000
        # A page that holds one of these ids breaks down.
        self.poisoned = set()

    def answer(self, call):
        if call.path == "/graphql":
            return self.graphql(call)
        named = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/7)(.*)", call.path)
        if not named or call.headers["X-GitHub-Api-Version"] != "2022-11-28":
            return super().answer(call)
        rest = named[2]
        if named[1] not in (None, self.name):
            return Reply(
                {"message": "Moved Permanently"}, 301, {"Location": f"{self.url}/repositories/7{rest}"}
            )
        if not rest:
            return self.tagged(call, {"id": 7, "full_name": self.name, "default_branch": "main"})
        if rest == "/pulls":
            return self.page(
                call, self.ordered(call, [pull for pull in self.pulls if pull["state"] == "closed"])
            )
        if rest == "/issues":
            pulls = [pull | {"pull_request": {}} for pull in self.pulls]
            return self.page(call, self.ordered(call, self.issues + pulls))
        if rest == "/issues/comments":
            return self.page(call, self.ordered(call, self.issue_comments))
        if rest == "/pulls/comments":
            return self.page(call, self.ordered(call, self.comments))
        if rest == "/actions/runs":
            until = call.query.get("created", "<=9").removeprefix("<=")
            runs = [run for run in self.runs if run["created_at"] <= until]
            return self.page(
                call, sorted(runs, key=lambda run: run["created_at"], reverse=True), "workflow_runs"
            )
        return self.one(call, re.sub(r"\d+", "N", rest), int(re.search(r"\d+", rest)[0]))

    def graphql(self, call):
        if not call.headers["Authorization"]:
            return Reply({"message": "This endpoint requires you to be authenticated."}, 401)
        asked = re.findall(r"(\w+): (?:issue|pullRequest)\(number: (\d+)\)", call.json["query"])
        known = self.closings if "CLOSED_EVENT" in call.json["query"] else self.histories
        found = {alias: known.get(int(number)) for alias, number in asked}
        errors = [{"type": "NOT_FOUND", "message": alias} for alias, issue in found.items() if not issue]
        return Reply({"data": {"repository": found}} | ({"errors": errors} if errors else {}))

    def one(self, call, route, number):
        pull = next((pull for pull in self.pulls if pull["number"] == number), None)
        if route == "/pulls/N" and pull:
            return Reply(pull)
        if route == "/pulls/N/comments":
            return self.page(call, [c for c in self.comments if f"/pull/{number}#" in c["html_url"]])
        if route == "/actions/runs/N/jobs":
            return self.page(call, self.jobs[number], "jobs")
        if route == "/actions/jobs/N/logs":
            url = self.log_urls.get(number)
            return Reply(b"", 302, {"Location": url}) if url else Reply({"message": "Gone"}, 410)
        return super().answer(call)

    def ordered(self, call, items):
        clock = f"{call.query.get('sort', 'created')}_at"
        if call.path.endswith(("/comments", "/issues")):
            items = [item for item in items if item["updated_at"] >= call.query.get("since", "")]
        return sorted(
            items, key=lambda item: (item[clock], item["id"]), reverse=call.query.get("direction") == "desc"
        )

    def page(self, call, items, key=None):
        size, number = (
            min(int(call.query.get("per_page", 30)), self.page_size),
            int(call.query.get("page", 1)),
        )
        total, first = len(items), (number - 1) * size
        if "created" in call.query:
            items = items[: self.cap_when_filtered]
        elif first >= self.cap:
            return Reply({"message": "Pagination is limited for this resource."}, 422)
        shown = items[first : first + size]
        if any(item["id"] in self.poisoned for item in shown):
            return Reply(b"<html>", 502)
        reply = self.tagged(call, {key: shown, "total_count": total} if key else shown)
        if number * size < len(items):
            reply.headers["Link"] = (
                f'<{self.url}{call.path}?{urlencode(call.query | {"page": number + 1})}>; rel="next"'
            )
        return reply

    def tagged(self, call, body):
        etag = f'"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"'
        return (
            Reply(b"", 304) if call.headers["If-None-Match"] == etag else Reply(body, headers={"ETag": etag})
        )

    def replay(self, name, backup):
        """Answer with the pull requests, issues and comments of a repository of recorded answers."""
        repository = Repository.open(backup)
        blobs = [
            entry.blob for entry in repository.tree("HEAD") if entry.path.startswith(("pulls/", "issues/"))
        ]
        records = [json.loads(data) for _, data in repository.read_blobs(repository.sizes(blobs))]
        self.name = name
        self.pulls = [record["pull"] for record in records if "pull" in record]
        self.comments = [comment for record in records for comment in record.get("comments", ())]
        for record in records:
            if "pull" not in record and record["issue"]["state"] == "closed":
                self.replay_issue(record["issue"], record["events"])

    def replay_issue(self, issue, events):
        self.issues.append(issue)
        comments = [event for event in events if event["event"] == "commented"]
        self.issue_comments += [
            comment | {"user": comment.get("user") or comment["actor"]} for comment in comments
        ]
        # The recordings are of REST, which names a commit that closed an issue, but never a pull request.
        closings = [event for event in events if event["event"] == "closed"]
        if closings and closings[-1]["commit_id"]:
            self.close(issue["number"], {"oid": closings[-1]["commit_id"]})

    def close(self, number, closer=None, *, actor="mia", linked=()):
        closer = {"number": closer, "repository": {"id": 7}} if isinstance(closer, int) else closer
        self.closings[number] = {
            "closings": {"nodes": [{"actor": {"login": actor}, "closer": closer}]},
            "linked": {"nodes": [{"merged": merged} for merged in linked]},
        }

    def add_pull(self, repo, title, head, merged, base, **more):
        """Record a pull request that has just landed in `repo`."""
        number, now = len(self.pulls) + 1, stamp(repo.now)
        pull = {
            "id": 100 + number,
            "number": number,
            "state": "closed",
            "title": title,
            "body": None,
            "user": {"login": "ada", "type": "User"},
            "html_url": f"https://github.com/{self.name}/pull/{number}",
            "created_at": "2024-01-01T00:00:00Z",
            "updated_at": now,
            "merged_at": now,
            "merge_commit_sha": merged,
            "head": {"sha": head, "ref": f"topic-{number}", "repo": None},
            "base": {"sha": base},
        }
        self.pulls.append(pull | more)
        repo.git("update-ref", f"refs/pull/{number}/head", head)
        return self.pulls[-1]

    def add_issue(self, number, title, body, **more):
        issue = {
            "id": 700 + number,
            "number": number,
            "title": title,
            "body": body,
            "state": "closed",
            "user": {"login": "reporter"},
            "html_url": f"https://github.com/{self.name}/issues/{number}",
            "created_at": "2023-12-01T00:00:00Z",
            "updated_at": "2024-06-01T00:00:00Z",
        }
        self.issues.append(issue | more)

    def add_issue_comment(self, number, body, association="MEMBER", login="mia"):
        moment = f"2024-05-01T00:{len(self.issue_comments):02}:00Z"
        comment = {
            "id": 300 + len(self.issue_comments),
            "issue_url": f"{self.url}/repos/{self.name}/issues/{number}",
            "body": body,
            "author_association": association,
            "user": {"login": login},
            "created_at": moment,
            "updated_at": moment,
        }
        self.issue_comments.append(comment)

    def add_comment(self, repo, body, path, hunk="@@ -1 +1 @@\n context\n+added", **more):
        """A comment on the commit at HEAD, for the pull request that is recorded next."""
        id, now = 500 + len(self.comments), stamp(repo.now.replace(hour=12))
        comment = {
            "id": id,
            "body": body,
            "path": path,
            "diff_hunk": hunk,
            "line": None,
            "original_line": 1,
            "original_commit_id": repo.head,
            "user": {"login": "bob", "type": "User"},
            "html_url": f"https://github.com/{self.name}/pull/{len(self.pulls) + 1}#discussion_r{id}",
            "created_at": now,
            "updated_at": now,
        }
        self.comments.append(comment | more)
        return self.comments[-1]

    def add_run(self, repo, conclusion, log_url=None):
        id = 900 + len(self.runs)
        now = stamp(repo.now.replace(minute=len(self.runs)))
        run = {
            "id": id,
            "workflow_id": 1,
            "event": "pull_request",
            "status": "completed",
            "conclusion": conclusion,
        }
        where = {"head_sha": repo.head, "head_branch": f"topic-{len(self.pulls) + 1}", "pull_requests": []}
        self.runs.append(run | where | {"created_at": now, "updated_at": now})
        self.jobs[id] = [
            {"id": id, "name": "tests", "conclusion": conclusion, "html_url": f"https://example.org/{id}"}
        ]
        self.log_urls[id] = log_url


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
