"""From what a user types (a path, a URL or owner/name) to a named repository that later stages can find."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from curation.core.environment import hide_credentials
from curation.core.errors import DataError, UsageError
from curation.core.progress import notice
from curation.repos.finder import REPO_NAME, RepoFinder
from curation.repos.git import Repository, decode_path, git

_NAME_IN_URL = re.compile(r"[/:]([\w.-]+)/([\w.-]+?)(?:\.git)?/*$", re.ASCII)


@dataclass(frozen=True)
class NamedRepository:
    """A repository, its owner/name, and a finder that knows where it is."""

    name: str
    repository: Repository
    finder: RepoFinder
    # The folder of the repository that was named, with a slash at its end. Empty for the whole.
    folder: str = ""


def open_repository(
    typed: str, finder: RepoFinder, *, name: str | None = None, update: bool = False, offline: bool = False
) -> NamedRepository:
    """A local repository is only read; a copy goes into the repositories folder, where later stages look."""
    path = Path(typed).expanduser()
    if path.is_dir():
        repository = Repository.open(path)
        _require_sha1(repository)
        name = name or _local_name(repository)
        finder = finder.with_sources({name: str(repository.git_dir)})
        if head := repository.resolve("HEAD") or next(iter(repository.refs("refs/heads").values()), None):
            finder.keep_copy(name, head)
        return NamedRepository(name, repository, finder, _folder_within(path, repository))
    if path.is_file():
        # A git bundle.
        name = name or _tidy("local", path.stem)
        finder = finder.with_sources({name: str(path.absolute())})
    elif _is_url(typed):
        name = name or _name_in(typed)
        finder = finder.with_sources({name: typed})
    elif REPO_NAME.fullmatch(typed):
        name = typed
    else:
        raise UsageError(f"{typed!r} is no folder, URL or owner/name")
    clone = finder.get_offline(name) if offline else finder.get(name)
    if clone is None:
        raise DataError(
            f"there is no clone of {name}", path=finder.path(name), fix="Run once without --offline."
        )
    _require_sha1(clone)
    if not offline:
        finder.follow_remote(name, update=update)
    return NamedRepository(name, clone, finder)


def remotes_of(clone: Repository) -> list[str]:
    """Where a user's clone fetches from, the project's own repository before a fork."""
    urls = []
    for remote in ("gerrit", "upstream", "origin"):
        with suppress(DataError):
            urls.append(clone.text("config", "--get", f"remote.{remote}.url"))
    return urls


def _require_sha1(repository: Repository) -> None:
    if repository.text("rev-parse", "--show-object-format") != "sha1":
        cause = (
            "this repository names its commits by SHA-256, and the published formats have room only for SHA-1"
        )
        fix = "`git fast-export --all`, piped into `git fast-import` in a new repository, makes a SHA-1 copy."
        raise DataError(cause, path=repository.git_dir, fix=fix)


def _folder_within(path: Path, repository: Repository) -> str:
    if path.resolve().is_relative_to(repository.git_dir.resolve()):
        return ""
    folder = decode_path(git("-C", path, "rev-parse", "--show-prefix")).removesuffix("\n")
    if folder:
        notice(
            f"Only the changes of the folder {folder!r} are mined. Retrievers search the whole repository."
        )
    return folder


def _is_url(text: str) -> bool:
    """Both `scheme://host/path` and `user@host:path` have a colon before any slash."""
    return ":" in text.partition("/")[0]


def _local_name(repository: Repository) -> str:
    folder = repository.git_dir.parent if repository.git_dir.name == ".git" else repository.git_dir
    owner, separator, name = folder.name.removesuffix(".git").partition("__")
    if separator and owner and name:
        return _tidy(owner, name)
    # A fork's `origin` is the fork, and its samples are about the project that it came from.
    for remote in ("upstream", "origin"):
        with suppress(DataError, UsageError):
            url = repository.text("config", "--get", f"remote.{remote}.url")
            if _is_url(url):
                return _name_in(url)
    return _tidy("local", folder.name.removesuffix(".git"))


def _name_in(url: str) -> str:
    match = _NAME_IN_URL.search(url)
    if not match:
        raise UsageError(f"cannot tell owner/name from {hide_credentials(url)}", fix="Give it with --name.")
    owner, separator, name = match[2].partition("__")
    if separator and owner and name:
        return _tidy(owner, name)
    return _tidy(match[1], match[2])


def _tidy(owner: str, name: str) -> str:
    """A valid owner/name, whatever characters the two hold."""
    return "/".join(re.sub(r"[^A-Za-z0-9_.-]+", "-", part).strip(".") or "repo" for part in (owner, name))
