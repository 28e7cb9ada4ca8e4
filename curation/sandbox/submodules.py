"""The files of a commit's submodules, which are found as any other repository is."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from curation.core.environment import hide_credentials
from curation.core.errors import ArbError, DataError
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, TreeEntry, decode_path
from curation.repos.naming import name_of_url
from curation.repos.origin import Origin
from curation.sandbox.tree import File, Files

_MAX_DEPTH = 4
# The commits that this process has failed to get, so that each candidate does not ask the remote again.
_unavailable: set[tuple[str, str, str]] = set()


@dataclass(frozen=True)
class Contents:
    files: Files = field(default_factory=dict)
    # The files and submodules that could not be had, described by path.
    lacking: dict[str, str] = field(default_factory=dict)


def read_available(repository: Repository, entries: Iterable[TreeEntry]) -> Contents:
    """Reads the files that the repository holds. A mirror may leave out large ones."""
    wanted = [entry for entry in entries if not entry.is_submodule]
    blobs = dict(repository.read_available({entry.blob for entry in wanted}))
    files = {entry.path: File(blobs[entry.blob], entry.mode) for entry in wanted if entry.blob in blobs}
    return Contents(
        files, {entry.path: f"the file {entry.path}" for entry in wanted if entry.blob not in blobs}
    )


def read_submodules(
    finder: RepoFinder, repo: str, repository: Repository, commit: str, depth: int = 0
) -> Contents:
    """Reads the submodules at the commits that the tree names, and theirs in turn."""
    links = [entry for entry in repository.tree(commit) if entry.is_submodule]
    urls = _urls_by_path(repository, commit) if links and depth < _MAX_DEPTH else {}
    files: dict[str, File] = {}
    lacking = {}
    for link in links:
        found = _open(finder, repo, urls[link.path], link.blob) if link.path in urls else None
        if found is None:
            lacking[link.path] = (
                f"the submodule {link.path} ({urls.get(link.path, 'no address')}, at {link.blob[:10]})"
            )
            continue
        own = read_available(found[2], found[2].tree(link.blob))
        for part in (own, read_submodules(*found, link.blob, depth + 1)):
            files |= {f"{link.path}/{path}": file for path, file in part.files.items()}
            lacking |= {
                f"{link.path}/{path}": f"{name} in {link.path}" for path, name in part.lacking.items()
            }
    return Contents(files, lacking)


def _urls_by_path(repository: Repository, commit: str) -> dict[str, str]:
    settings = {}
    with suppress(DataError):
        listing = decode_path(repository.run("config", "--null", "--list", f"--blob={commit}:.gitmodules"))
        settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    names = [key.removesuffix(".url") for key in settings if key.endswith(".url")]
    return {settings.get(f"{name}.path", ""): hide_credentials(settings[f"{name}.url"]) for name in names}


def _open(
    finder: RepoFinder, parent: str, url: str, commit: str
) -> tuple[RepoFinder, str, Repository] | None:
    """A path in the URL only gives a name: a project's own files never point arb at a folder of this machine."""
    key = (str(finder.repos_dir), url, commit)
    if url.startswith(("./", "../")):
        above = finder.origin(parent)
        path = posixpath.normpath(f"{above.path if above else parent}/{url}")
        url = str(above._replace(path=path, suffix="")) if above else f"/{path}"
    with suppress(ArbError):
        name = name_of_url(url, finder, offline=True)
        finder = finder.with_origins({name: url}) if Origin.of(url) else finder
        repository = finder.get_offline(name, [commit]) if key in _unavailable else finder.get(name, [commit])
        if repository and not repository.missing_commits([commit]):
            return finder, name, repository
    _unavailable.add(key)
    return None
