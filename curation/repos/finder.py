"""Finding the repository that holds given commits, and getting it where it is not on this machine."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import platformdirs

from curation.core.cache import cache_home
from curation.core.environment import git_credentials, hide_credentials
from curation.core.errors import DataError
from curation.core.files import atomic_folder, locked
from curation.core.progress import notice, progress
from curation.languages.layout import Layout
from curation.languages.roles import Roles
from curation.repos.completeness import filtered_packs, lacking_share, promisor_url
from curation.repos.git import Repository, git
from curation.repos.history import is_shallow
from curation.repos.origin import GITHUB, ORIGIN_SETTING, Origin, on_github, origin_of
from curation.repos.settings import RepoSettings, TestsTable, read_settings
from curation.repos.survey import layout_of

# A file of this name marks a copy that was made from a user's clone, not from the remote.
_SEEDED = "arb-copied-from-a-clone"
_REMOTE_HEAD = "refs/arb/HEAD"
BRANCHES = "+refs/heads/*:refs/arb/heads/*"
# All objects, as if none were there, and kept as a pack.
_REFETCH = ("--refetch", "--keep")
_COMMITS_PER_FETCH = 500
# Each commit that the remote refuses costs one more fetch.
_MAX_REFUSED_COMMITS = 200
_COMMIT_ID = re.compile(r"\b[0-9a-f]{40,64}\b")
# The owner of a repository that is published nowhere.
LOCAL = "local/"
REPO_NAME = re.compile(r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+", re.ASCII)


def folder_name(repo: str) -> str:
    """`owner__name`, as folders and files of one repository are called."""
    if not REPO_NAME.fullmatch(repo):
        raise DataError(f"{repo!r} is not a repository name of the form owner/name")
    return repo.replace("/", "__")


@dataclass(frozen=True)
class RepoFinder:
    """Where repositories are kept, where they come from, and what their settings are."""

    # Holds a bare clone of each, as `owner__name.git`.
    repos_dir: Path
    # `<remote_base>/owner/name.git` is cloned where `sources` names no other place.
    remote_base: str = GITHUB
    # A folder, git bundle or URL, by owner/name.
    sources: Mapping[str, str] = field(default_factory=dict)
    # Where `repos_dir` is in the cache: the folder for copies of users' clones, which no remote could replace.
    lasting_dir: Path | None = None
    # A repository's settings file, or a folder of `<owner>__<name>.toml`. `settings_path` has the default.
    config: Path | None = None
    # The patterns and the layouts that a version was frozen with, by repository. They take the place of today's.
    frozen_roles: Mapping[str, Roles] = field(default_factory=dict)
    layouts: Mapping[str, Layout | None] = field(default_factory=dict)
    # How a version's parent ran their tests. This holds where the user's settings say nothing of that.
    inherited_tests: Mapping[str, TestsTable] = field(default_factory=dict)
    # Where repositories are published, as samples and manifests say.
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @classmethod
    def configured(
        cls, repos_dir: Path | None = None, remote_base: str | None = None, config: Path | None = None
    ) -> "RepoFinder":
        """Follows the flags first, then ARB_REPOS and ARB_REMOTE_BASE, then the user's cache and GitHub."""
        remote_base = remote_base or os.environ.get("ARB_REMOTE_BASE") or GITHUB
        if chosen := repos_dir or os.environ.get("ARB_REPOS"):
            return cls(Path(chosen), remote_base, config=config)
        lasting_dir = platformdirs.user_data_path("arb") / "repos"
        return cls(cache_home() / "repos", remote_base, lasting_dir=lasting_dir, config=config)

    def with_sources(self, sources: Mapping[str, str]) -> "RepoFinder":
        return replace(self, sources={**self.sources, **sources})

    def with_origins(self, urls: Mapping[str, str]) -> "RepoFinder":
        origins = {repo: origin for repo, url in urls.items() if (origin := Origin.of(url))}
        return replace(self, origins={**self.origins, **origins})

    def settings_path(self, repo: str) -> Path:
        """Returns where the settings are: as --config says, else beside the clone, unless that is in the cache."""
        name = f"{folder_name(repo)}.toml"
        if self.config:
            return _in_any_case(self.config / name) if self.config.is_dir() else self.config
        beside = _in_any_case(self.repos_dir / name)
        if not self.lasting_dir:
            return beside
        path = _in_any_case(platformdirs.user_config_path("arb") / "repos" / name)
        if beside.exists() and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(beside, path)
            notice(f"{beside} has been moved to {path}, since a cache may be deleted at any time.")
        return path

    def settings(self, repo: str) -> RepoSettings:
        """Returns what the user has written. `roles` adds what the repository itself says."""
        path = self.settings_path(repo)
        settings = read_settings(path) if path == self.config or path.exists() else RepoSettings()
        if repo in self.inherited_tests and settings.tests == TestsTable():
            settings = replace(settings, tests=self.inherited_tests[repo])
        return replace(settings, roles=self.frozen_roles.get(repo, settings.roles))

    def roles(self, repo: str) -> Roles:
        patterns = self.frozen_roles[repo] if repo in self.frozen_roles else self.settings(repo).roles
        if repo in self.layouts:
            return replace(patterns, layout=self.layouts[repo])
        repository = self.get_offline(repo)
        return replace(patterns, layout=layout_of(repository)) if repository else patterns

    def stated_origin(self, repo: str) -> Origin | None:
        """Returns where the repository is published, as far as its samples, its source or its clone say."""
        source = self.sources.get(repo, "")
        if origin := self.origins.get(repo) or Origin.of(source):
            return origin
        for place in (source, self.path(repo)):
            if place and Path(place).is_dir() and (origin := origin_of(Repository.open(Path(place)))):
                return origin
        return None if source or repo.startswith(LOCAL) else Origin.of(self._at_remote_base(repo))

    def origin(self, repo: str) -> Origin | None:
        """Returns where the repository is published. A name that comes with no host is one of GitHub's."""
        return self.stated_origin(repo) or (None if repo.startswith(LOCAL) else on_github(repo))

    @property
    def folders(self) -> list[Path]:
        return [self.repos_dir, self.lasting_dir] if self.lasting_dir else [self.repos_dir]

    def path(self, repo: str) -> Path:
        name = f"{folder_name(repo)}.git"
        if self.lasting_dir:
            is_local = repo in self.sources and (repo.startswith(LOCAL) or Path(self.sources[repo]).is_dir())
            lasting = _in_any_case(self.lasting_dir / name)
            if is_local or lasting.exists():
                return lasting
        return _in_any_case(self.repos_dir / name)

    def remote(self, repo: str) -> str:
        """Returns where the repository is cloned and fetched from. Its name goes to no host but its own."""
        if repo in self.sources:
            return self.sources[repo]
        usual = self._at_remote_base(repo)
        origin = self.origin(repo)
        if Path(usual).exists() or (origin and origin.is_github):
            return usual
        # One that is published nowhere has no more than its copy holds.
        return str(origin or self.path(repo))

    def _at_remote_base(self, repo: str) -> str:
        url = f"{self.remote_base.rstrip('/')}/{repo}"
        return url if Path(url).is_dir() else f"{url}.git"

    def get_offline(self, repo: str, commits: Iterable[str] = ()) -> Repository | None:
        """The repository, if it can be had without the network."""
        wanted = list(commits)
        if held := self._holding(repo, wanted):
            return held
        if repo in self.sources and Path(self.sources[repo]).exists():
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
            self._complete(repo)
            if repository.missing_commits(wanted):
                self.fetch(repo, [BRANCHES])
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
                    notice(
                        f"{len(pending):,} commits of {repo} cannot be fetched ({error.cause}). {_advice(error)}".strip()
                    )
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
        source = Repository.open(Path(self.sources[repo]))
        if path.exists() and Repository.open(path).git_dir.samefile(source.git_dir):
            self.get(repo)
            return
        try:
            with locked(path):
                if not path.exists():
                    self._clone(repo)
                    (path / _SEEDED).touch()
                    notice(f"A copy of {repo} is kept at {path}, where later commands will look for it.")
                self._complete(repo)
                if Repository.open(path).missing_commits([head]):
                    # A partial clone cannot hand over what it lacks itself.
                    if promisor_url(source):
                        self._fetch(repo, [BRANCHES], origin=self._whole_origin(repo))
                    self.fetch(repo, [_by_sha(head)])
        except (OSError, DataError) as error:
            if promisor_url(source):
                cause = error.cause if isinstance(error, DataError) else error.strerror
                fix = "Make its remote reachable, or use a clone that was made without --filter."
                message = f"this is a partial clone, and the files that it lacks cannot be fetched: {cause}"
                raise DataError(message, path=source.git_dir, fix=fix) from error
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

    def _complete(self, repo: str) -> None:
        """Get what the kept clone lacks for being shallow or filtered."""
        kept = Repository.open(self.path(repo))
        origin = self._whole_origin(repo)
        if (own_origin := promisor_url(kept)) and lacking_share(kept):
            notice(f"{kept.git_dir} is a partial clone, so the files that it lacks are fetched.")
            self._fetch(repo, [BRANCHES], *_REFETCH, origin=own_origin)
            if lacking_share(kept):
                cause = "this is a partial clone, and its remote no longer has all that it lacks"
                raise DataError(cause, path=kept.git_dir, fix="Put a whole clone in its place.")
        elif (kept.git_dir / _SEEDED).exists() and filtered_packs(kept) and not _is_filtered_folder(origin):
            with suppress(DataError):
                self._fetch(repo, [BRANCHES], *_REFETCH, origin=origin)
                for mark in filtered_packs(kept):
                    mark.unlink()
        if is_shallow(kept) and (kept.git_dir / _SEEDED).exists():
            with suppress(DataError):
                self._fetch(repo, [BRANCHES, "HEAD"], "--unshallow", origin=origin)

    def _whole_origin(self, repo: str) -> str:
        """The remote, unless that is a partial clone: then what it was cloned from."""
        remote = self.remote(repo)
        if Path(remote).is_dir():
            return promisor_url(Repository.open(Path(remote))) or remote
        return remote

    def _fetch(self, repo: str, refspecs: Sequence[str], *more: str, origin: str | None = None) -> None:
        options = ("--quiet", "--no-tags", "--update-shallow", "--stdin", *more)
        stdin = "".join(f"{refspec}\n" for refspec in refspecs).encode()
        Repository.open(self.path(repo)).run(
            "fetch", *options, "--", origin or self.remote(repo), stdin=stdin, env=git_credentials()
        )

    def _holding(self, repo: str, commits: list[str]) -> Repository | None:
        """The local source or the kept clone, if it has all the commits and is no partial clone."""
        for place in dict.fromkeys(
            (self.sources.get(repo), self.path(repo), self.repos_dir / self.path(repo).name)
        ):
            if place and Path(place).is_dir():
                repository = Repository.open(Path(place))
                is_partial = promisor_url(repository) and lacking_share(repository)
                if not is_partial and not repository.missing_commits(commits):
                    return repository
        return None

    def _clone(self, repo: str) -> None:
        remote = self._whole_origin(repo)
        origin = self.stated_origin(repo)
        try:
            with atomic_folder(self.path(repo)) as scratch:
                usual_remote_name = ("-c", "clone.defaultRemoteName=origin")
                git(
                    *usual_remote_name,
                    "clone",
                    "--quiet",
                    "--bare",
                    "--",
                    remote,
                    scratch,
                    env=git_credentials(),
                )
                # The URL may hold credentials, and every fetch names it anyway.
                Repository(scratch).run("config", "--remove-section", "remote.origin")
                if origin:
                    Repository(scratch).run("config", ORIGIN_SETTING, str(origin))
        except DataError as error:
            raise DataError(
                f"cannot clone {repo} from {hide_credentials(remote)} ({error.cause})",
                fix=_advice(error)
                or f"Put a clone at {self.path(repo)}, or set --repos-dir or --remote-base.",
            ) from error


def _advice(error: DataError) -> str:
    is_refused = re.search(r"could not read Username|Authentication failed|error: 40[13]", error.cause)
    return (
        "If it is private, give git a credential helper, as `gh auth setup-git` does." if is_refused else ""
    )


def _in_any_case(path: Path) -> Path:
    """Returns the path as it is spelled on disk, since names on GitHub ignore case."""
    if path.exists() or not path.parent.is_dir():
        return path
    return next(
        (each for each in sorted(path.parent.iterdir()) if each.name.lower() == path.name.lower()), path
    )


def _is_filtered_folder(origin: str) -> bool:
    return Path(origin).is_dir() and bool(filtered_packs(Repository.open(Path(origin))))


def _by_sha(commit: str) -> str:
    return f"{commit}:refs/arb/commits/{commit}"
