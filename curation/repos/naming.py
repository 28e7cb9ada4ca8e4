"""From what a user types (a path, a URL or owner/name) to a named repository that later stages can find."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from curation.core.environment import git_credentials, hide_credentials
from curation.core.errors import DataError, UsageError
from curation.core.progress import notice
from curation.repos.finder import REPO_NAME, RepoFinder
from curation.repos.git import Repository, decode_path, git
from curation.repos.origin import Origin, on_github, origin_of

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
        if name:
            _require_own_name(name, repository, finder)
        finder = _as_named(finder, name, origin_of(repository))
        name = name or local_name(repository, finder)
        finder = finder.with_sources({name: str(repository.git_dir)})
        if head := repository.resolve("HEAD") or next(iter(repository.refs("refs/heads").values()), None):
            finder.keep_copy(name, head)
        return NamedRepository(name, repository, finder, _folder_within(path, repository))
    if path.is_file():
        # A git bundle.
        name = name or _tidy("local", path.stem)
        finder = finder.with_sources({name: str(path.absolute())})
    elif _is_url(typed):
        finder = _as_named(finder, name, Origin.of(typed))
        name = name or name_of_url(typed, finder, offline=offline)
        finder = finder.with_sources({name: typed})
    elif REPO_NAME.fullmatch(typed):
        if name and name != typed:
            notice(f"{typed} is a name already, and keeps it. Only a path or a URL can be called {name}.")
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


def local_name(repository: Repository, finder: RepoFinder) -> str:
    """Names a clone after its remote, or else after its folder, and apart from any other that has that name."""
    folder = repository.git_dir.parent if repository.git_dir.name == ".git" else repository.git_dir
    stem = folder.name.removesuffix(".git")
    origin = origin_of(repository)
    name = _spelled_out(stem) or (_name_of(origin) if origin else _tidy("local", stem))
    if not _is_kept_by_unrelated(name, repository, finder):
        return name
    return _renamed(name, _name_with_host(origin) if origin else f"{name}-{''.join(_roots(repository))[:7]}")


def _is_kept_by_unrelated(name: str, repository: Repository, finder: RepoFinder) -> bool:
    kept = _kept_by_another(name, origin_of(repository), finder)
    if kept is None or kept.git_dir.samefile(repository.git_dir):
        return False
    return not _has_any(kept, _roots(repository)) and not _has_any(repository, _roots(kept))


def _require_own_name(name: str, repository: Repository, finder: RepoFinder) -> None:
    """A name has one origin, so the samples of two projects cannot share it."""
    if origin_of(repository) and _is_kept_by_unrelated(name, repository, finder):
        other = origin_of(Repository.open(finder.path(name)))
        if other:
            raise UsageError(
                f"{name} is the name of {other} here, which is unrelated", fix="Give another --name."
            )


def name_of_url(url: str, finder: RepoFinder, *, offline: bool) -> str:
    origin = Origin.of(url)
    if origin is None:
        match = _NAME_IN_URL.search(url)
        if not match:
            raise UsageError(
                f"cannot tell owner/name from {hide_credentials(url)}", fix="Give it with --name."
            )
        return _spelled_out(match[2]) or _tidy(match[1], match[2])
    name = _name_of(origin)
    kept = _kept_by_another(name, origin, finder)
    # A mirror, or a clone from before hosts were kept, has some of the commits that the remote lists.
    if kept and (
        offline
        or not _has_any(
            kept,
            git("ls-remote", "--", url, "refs/tags/*", "HEAD", env=git_credentials()).decode().split()[::2],
        )
    ):
        return _renamed(name, _name_with_host(origin))
    return name


def _as_named(finder: RepoFinder, name: str | None, origin: Origin | None) -> RepoFinder:
    """A name that is typed for a clone from GitHub says which project its fork is of."""
    return (
        finder.with_origins({name: str(on_github(name))}) if name and origin and origin.is_github else finder
    )


def _name_of(origin: Origin) -> str:
    """Returns an owner/name whose owner stands for all the groups, as in `team.a/api`."""
    groups, _, name = origin.path.rpartition("/")
    return _spelled_out(name) or _tidy(groups.replace("/", ".") or origin.host, name)


def _name_with_host(origin: Origin) -> str:
    groups, _, name = f"{origin.host}{origin.port}/{origin.path}".rpartition("/")
    return _tidy(groups.replace("/", "."), name)


def _spelled_out(folder: str) -> str | None:
    owner, _, name = folder.partition("__")
    return _tidy(owner, name) if owner and name else None


def _kept_by_another(name: str, origin: Origin | None, finder: RepoFinder) -> Repository | None:
    """Returns the clone that has this name already, unless it is known to have the same origin."""
    if not finder.path(name).exists() or (origin and origin.is_same(finder.origin(name))):
        return None
    return Repository.open(finder.path(name))


def _roots(repository: Repository) -> list[str]:
    return repository.text("rev-list", "--max-parents=0", "--ignore-missing", "HEAD", "--branches").split()[
        ::-1
    ]


def _has_any(repository: Repository, commits: list[str]) -> bool:
    return len(repository.missing_commits(commits)) < len(set(commits))


def _renamed(taken: str, name: str) -> str:
    notice(f"{taken} is the name of another repository here, so this one is called {name}.")
    return name


def _tidy(owner: str, name: str) -> str:
    """A valid owner/name, whatever characters the two hold."""
    return "/".join(re.sub(r"[^A-Za-z0-9_.-]+", "-", part).strip(".") or "repo" for part in (owner, name))
