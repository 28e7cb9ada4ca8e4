"""Changes from git history alone: merged, squashed and plain commits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from curation.core.errors import DataError
from curation.mining.change import Change
from curation.repos.commits import Commit, read_commits
from curation.repos.diffs import changed_files
from curation.repos.git import Repository
from curation.repos.history import is_shallow

# How forges and merge bots word a merge. Where the subject has no title, the body's first line is it.
_MERGE_SUBJECTS = tuple(
    map(
        re.compile,
        (
            r"Merge pull request #(?P<number>\d{1,9})\b",
            r"(?:Auto merge|Rollup merge) of #(?P<number>\d{1,9})\b",
            r"Merged in \S+ \(pull request #(?P<number>\d{1,9})\)",
            r"Merge (?:[\w.-]+/[\w.-]+)?#(?P<number>\d{1,9}):? *(?P<title>.*)",
            r"Merged PR (?P<number>\d{1,9}): (?P<title>.+)",
            r"(?P<title>.*\S) *\([#!](?P<number>\d{1,9})\)$",
        ),
    )
)
_MERGE_REQUEST = re.compile(r"^See merge request \S*!(\d{1,9})$", re.MULTILINE)
# A merged branch longer than this is a line of development, not one change.
_LONGEST_TOPIC = 10


def scan_history(repo: str, repository: Repository, tip: str = "HEAD") -> list[Change]:
    """Every change that reached the tip, oldest first, without its files."""
    head = repository.resolve(tip)
    if head is None:
        cause = "the repository has no commits" if tip == "HEAD" else f"there is no commit {tip}"
        raise DataError(cause, path=repository.git_dir)
    graph = read_commits(repository, [head])
    rootless = "shallow_boundary" if is_shallow(repository) else "root_commit"
    return [describe(repo, commit, own, rootless) for commit, own in _landings(graph, head, set(graph))]


def change_at(repo: str, repository: Repository, revision: str) -> Change:
    sha = repository.resolve(revision)
    if sha is None:
        raise DataError(f"there is no commit {revision}", path=repository.git_dir)
    commit = read_commits(repository, [sha], "-1")[sha]
    side = (
        read_commits(repository, [commit.parents[1], f"^{commit.parents[0]}"]) if commit.parents[1:] else {}
    )
    rootless = "shallow_boundary" if is_shallow(repository) else "root_commit"
    return describe(repo, commit, list(reversed(side.values())) or [commit], rootless)


def with_files(repository: Repository, changes: Sequence[Change]) -> list[Change]:
    files = iter(
        changed_files(repository, [(change.base, change.fix) for change in changes if not change.unusable])
    )
    return [change if change.unusable else replace(change, files=next(files)) for change in changes]


def describe(repo: str, commit: Commit, own: Sequence[Commit], rootless: str) -> Change:
    number, title, body = _read_message(commit)
    written = [its for its in own if len(its.parents) < 2] or [commit]
    if len(commit.parents) > 1:
        if not title or (number is None and title.startswith("Merge ")):
            title, body = written[0].subject, ""
        body = body or _tell(written, title)
    return Change(
        repo=repo,
        base=commit.parents[0] if commit.parents else "",
        fix=commit.sha,
        title=title,
        body=body,
        author=written[0].author,
        created_at=min(its.authored for its in written),
        merged_at=commit.committed,
        landed_by="merge" if len(commit.parents) > 1 else "squash" if number else "commit",
        number=number,
        url=f"https://github.com/{repo}/pull/{number}" if number and _is_on_github(repo, commit) else "",
        commits=own,
        unusable="octopus_merge" if len(commit.parents) > 2 else "" if commit.parents else rootless,
    )


def _landings(
    graph: Mapping[str, Commit], tip: str, allowed: set[str]
) -> Iterator[tuple[Commit, list[Commit]]]:
    """Each first-parent commit with the commits that it brought, oldest first. It uses up `allowed`.

    A merge of a maintenance branch is no change itself: the pull requests on that branch are.
    """
    line, sha = [], tip
    while sha in allowed:
        line.append(graph[sha])
        sha = next(iter(graph[sha].parents), "")
    for commit in reversed(line):
        allowed.discard(commit.sha)
        side = _take_ancestors(graph, commit.parents[1:], allowed)
        is_line_of_work = len(side) > _LONGEST_TOPIC or any(_read_message(its)[0] for its in side)
        if is_line_of_work and len(commit.parents) == 2 and not _read_message(commit)[0]:
            yield from _landings(graph, commit.parents[1], {its.sha for its in side})
        else:
            yield commit, side or [commit]


def _take_ancestors(graph: Mapping[str, Commit], tips: Sequence[str], allowed: set[str]) -> list[Commit]:
    found, pending = [], list(tips)
    while pending:
        if (sha := pending.pop()) in allowed:
            allowed.remove(sha)
            found.append(graph[sha])
            pending += graph[sha].parents
    # Among commits of one second, parents stay before their children.
    found.reverse()
    return sorted(found, key=lambda commit: commit.committed)


def _read_message(commit: Commit) -> tuple[int | None, str, str]:
    """The pull request's number, title and body, as far as the message tells."""
    first, _, rest = commit.body.partition("\n")
    for pattern in _MERGE_SUBJECTS:
        if match := pattern.match(commit.subject[:1_000]):
            title = match.groupdict().get("title")
            return int(match["number"]), title or first.strip(), commit.body if title else rest.strip()
    if len(commit.parents) > 1 and (request := _MERGE_REQUEST.search(commit.body)):
        return int(request[1]), _MERGE_REQUEST.sub("", first).strip(), _MERGE_REQUEST.sub("", rest).strip()
    return None, commit.subject, commit.body


def _tell(commits: Sequence[Commit], title: str) -> str:
    """A merge that says nothing itself is described by its commits."""
    parts = (
        part for c in commits[:_LONGEST_TOPIC] for part in (f"* {c.subject}" * (c.subject != title), c.body)
    )
    return "\n\n".join(filter(None, parts))


def _is_on_github(repo: str, commit: Commit) -> bool:
    return (
        not repo.startswith("local/") and "#" in commit.subject and not commit.subject.startswith("Merged ")
    )
