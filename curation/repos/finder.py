"""Finding the repository that holds given commits, and getting it where it is not at hand."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from curation.core.cache import cache_home
from curation.core.environment import hide_credentials
from curation.core.errors import DataError
from curation.core.files import atomic_folder, locked
from curation.core.progress import notice, progress
from curation.repos.git import Repository, git
from curation.workspace.recipe import load_recipe
from curation.workspace.version import Version

GITHUB = "https://github.com"
# A file of this name marks a copy that was made from a user's clone, not from the remote.
_SEEDED = "arb-copied-from-a-clone"
_REMOTE_HEAD = "refs/arb/HEAD"
_COMMITS_PER_FETCH = 500
# Each commit that the remote refuses costs one more fetch.
_MAX_REFUSED_COMMITS = 200
_COMMIT_ID = re.compile(r"\b[0-9a-f]{40,64}\b")
REPO_NAME = re.compile(r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+", re.ASCII)


def folder_name(repo: str) -> str:
    """`owner__name`, as folders and files of one repository are called."""
    if not REPO_NAME.fullmatch(repo):
        raise DataError(f"{repo!r} is not a repository name of the form owner/name")
    return repo.replace("/", "__")


@dataclass(frozen=True)
class RepoFinder:
    """Where repositories are kept, and where they come from."""

    # Holds a bare clone of each, as `owner__name.git`.
    repos_dir: Path
    # `<remote_base>/owner/name.git` is cloned where `sources` names no other place.
    remote_base: str = GITHUB
    # A folder, git bundle or URL, by owner/name.
    sources: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def configured(cls, repos_dir: Path | None = None, remote_base: str | None = None) -> "RepoFinder":
        """Flags first, then ARB_REPOS and ARB_REMOTE_BASE, then the user's cache and GitHub."""
        folder = repos_dir or Path(os.environ.get("ARB_REPOS") or cache_home() / "repos")
        return cls(folder, remote_base or os.environ.get("ARB_REMOTE_BASE") or GITHUB)

    def with_sources(self, sources: Mapping[str, str]) -> "RepoFinder":
        return replace(self, sources={**self.sources, **sources})

    def for_version(self, version: Version | None) -> "RepoFinder":
        """With the sources that the version's recipe names."""
        return self.with_sources(load_recipe(version).sources) if version else self

    def path(self, repo: str) -> Path:
        return self.repos_dir / f"{folder_name(repo)}.git"

    def remote(self, repo: str) -> str:
        """Where the repository is cloned and fetched from."""
        if repo in self.sources:
            return self.sources[repo]
        url = f"{self.remote_base.rstrip('/')}/{repo}"
        return url if Path(url).is_dir() else f"{url}.git"

    def at_hand(self, repo: str, commits: Iterable[str] = ()) -> Repository | None:
        """The repository, if it can be had without the network."""
        wanted = list(commits)
        if held := self._holding(repo, wanted):
            return held
        if Path(self.remote(repo)).exists() and repo in self.sources:
            return self.get(repo, wanted)
        return Repository.open(self.path(repo)) if self.path(repo).exists() else None

    def get(self, repo: str, commits: Iterable[str] = ()) -> Repository:
        """The repository, only read if it holds the commits. Those that no fetch brings stay missing."""
        wanted = list(commits)
        if held := self._holding(repo, wanted):
            return held
        with locked(self.path(repo)), progress(f"Fetching {repo}"):
            if not self.path(repo).exists():
                self._clone(repo)
            repository = Repository.open(self.path(repo))
            if repository.missing_commits(wanted):
                self.fetch(repo, ["+refs/heads/*:refs/arb/heads/*"])
            self.fetch_commits(repo, repository.missing_commits(wanted))
        return repository

    def fetch_commits(self, repo: str, commits: Sequence[str]) -> None:
        """Commits of pull requests and force-pushed ones are on no branch, so they are asked for by id.

        One commit that the remote lacks fails a whole fetch. Git names it, and the rest are asked for again.
        """
        pending = [commit for commit in commits if _COMMIT_ID.fullmatch(commit)]
        refusals = 0
        while pending and refusals < _MAX_REFUSED_COMMITS:
            batch = pending[:_COMMITS_PER_FETCH]
            try:
                self._fetch(repo, [_by_sha(commit) for commit in batch])
                done = set(batch)
            except DataError as error:
                done = set(_COMMIT_ID.findall(error.cause)).intersection(batch)
                if not done:
                    # The remote cannot be reached, so no other commit would come either.
                    return
                refusals += 1
            pending = [commit for commit in pending if commit not in done]
        if pending:
            notice(
                f"The remote of {repo} lacks {refusals} commits; {len(pending):,} more were not asked for."
            )

    def keep_copy(self, repo: str, head: str) -> None:
        """Have the repositories folder hold a local source's history up to `head`."""
        path = self.path(repo)
        if path.exists() and not Repository.open(path).missing_commits([head]):
            return
        try:
            with locked(path):
                if not path.exists():
                    self._clone(repo)
                    (path / _SEEDED).touch()
                self.fetch(repo, [_by_sha(head)])
        except (OSError, DataError):
            notice(f"Cannot copy {repo} to {path}; later commands will need --repos-dir to find it.")

    def follow_remote(self, repo: str, *, update: bool) -> None:
        """Bring the branches up to date. A copy of someone's clone, whose HEAD may be unpushed work, always is."""
        seeded = self.path(repo) / _SEEDED
        if not update and not seeded.exists():
            return
        if not self.fetch(repo, ["+refs/heads/*:refs/heads/*", f"+HEAD:{_REMOTE_HEAD}"]):
            fix = "Set --remote-base, or give the path of your clone."
            raise DataError(f"cannot fetch {repo} from {hide_credentials(self.remote(repo))}", fix=fix)
        if seeded.exists():
            Repository.open(self.path(repo)).run("symbolic-ref", "HEAD", _REMOTE_HEAD)
            seeded.unlink()

    def fetch(self, repo: str, refspecs: Sequence[str]) -> bool:
        """Returns whether the fetch succeeded."""
        with suppress(DataError):
            self._fetch(repo, refspecs)
            return True
        return False

    def _fetch(self, repo: str, refspecs: Sequence[str]) -> None:
        options = ("--quiet", "--no-tags", "--update-shallow", "--stdin")
        stdin = "".join(f"{refspec}\n" for refspec in refspecs).encode()
        Repository.open(self.path(repo)).run("fetch", *options, "--", self.remote(repo), stdin=stdin)

    def _holding(self, repo: str, commits: list[str]) -> Repository | None:
        """The local source or the kept clone, if it has all the commits."""
        for place in (self.sources.get(repo), self.path(repo)):
            if place and Path(place).is_dir():
                repository = Repository.open(Path(place))
                if not repository.missing_commits(commits):
                    return repository
        return None

    def _clone(self, repo: str) -> None:
        remote = self.remote(repo)
        try:
            with atomic_folder(self.path(repo)) as scratch:
                usual_remote_name = ("-c", "clone.defaultRemoteName=origin")
                git(*usual_remote_name, "clone", "--quiet", "--bare", "--", remote, scratch)
                # The URL may hold credentials, and every fetch names it anyway.
                Repository(scratch).run("config", "--remove-section", "remote.origin")
        except DataError as error:
            raise DataError(
                f"cannot clone {repo} from {hide_credentials(remote)} ({error.cause})",
                fix=f"Put a clone at {self.path(repo)}, or set --repos-dir or --remote-base.",
            ) from error


def _by_sha(commit: str) -> str:
    return f"{commit}:refs/arb/commits/{commit}"
