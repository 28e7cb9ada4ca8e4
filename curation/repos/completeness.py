"""Repositories that are not whole: filtered or damaged. What cannot be read is never taken for absent."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from curation.core.cache import Cache
from curation.core.errors import DataError, some
from curation.core.jsonl import digest
from curation.repos.git import Repository

# A mirror that leaves out only very large files lacks far less of its objects, and a blobless clone far more.
_MOST_LACKED_BY_A_MIRROR = 0.005
_MAY_NAME_A_PROMISOR = re.compile(rb"promisor|include|worktreeconfig", re.IGNORECASE)


def promisor_url(repository: Repository) -> str | None:
    """Where a clone that was made with `--filter` gets what it lacks. None for any other."""
    config = repository.git_dir / "config"
    # This is asked at every use of a repository, and most can be ruled out without starting git.
    if config.is_file() and not _MAY_NAME_A_PROMISOR.search(config.read_bytes()):
        return None
    with suppress(DataError):
        key = repository.text("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", "true")
        remote = key.split("\n")[0].removesuffix(".promisor")
        return repository.text("config", "--get", f"{remote}.url")
    return None


def filtered_packs(repository: Repository) -> list[Path]:
    """The marks that git puts beside packs which came through a filter. A copy of such a clone has only these."""
    return sorted(repository.git_dir.glob("objects/pack/*.promisor"))


def lacking_share(repository: Repository) -> float:
    """The share of the objects of its history that the repository lacks. It is kept until packs or refs change."""
    packs = sorted(path.name for path in repository.git_dir.glob("objects/pack/*.pack"))
    tips = repository.text("rev-parse", "--all")
    key = digest([str(repository.git_dir), packs, tips, repository.resolve("HEAD")])
    cache = Cache("completeness")
    if known := cache.get(key):
        return float(known)
    objects = repository.run("rev-list", "--objects", "--missing=print", "--no-object-names", "--all")
    share = objects.count(b"?") / max(objects.count(b"\n"), 1)
    cache.put(key, repr(share).encode())
    return share


def readable_sizes(repository: Repository, paths: Mapping[str, str]) -> dict[str, int]:
    """The sizes of blobs, which `paths` names. Only files that a mirror leaves out for their size may be missing."""
    sizes = repository.sizes(list(paths))
    lacking = sorted({path for blob, path in paths.items() if blob not in sizes})
    if not lacking:
        return sizes
    if not filtered_packs(repository):
        fix = "The repository is damaged, as `git fsck` will show. Clone it again."
    elif lacking_share(repository) > _MOST_LACKED_BY_A_MIRROR:
        fix = "It is a partial clone, or a copy of one. Put a whole clone in its place, or mine your clone again."
    else:
        return sizes
    raise DataError(f"cannot read {some(lacking)}", path=repository.git_dir, fix=fix)
