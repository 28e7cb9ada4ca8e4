"""Patches as people and benchmarks hand them over, and commits made from them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from curation.core.errors import DataError
from curation.repos.diffs import FileChange
from curation.repos.git import Repository, git

# Nobody's hooks, templates or filters may enter.
PRISTINE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# The same patch on the same base is always the same commit.
_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "arb"), ("EMAIL", "arb@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
_PLACEHOLDER = re.compile(rb"(?m)^Binary files .* differ\r?$")
_HEADER_WITH_CRLF = re.compile(rb"(?m)^\+\+\+ .*\r$")


@dataclass(frozen=True)
class Patched:
    """A throwaway repository that borrows the objects of another, and has a commit for each patch."""

    repository: Repository
    commits: Sequence[str]


def applicable(patch: bytes) -> bytes:
    """The patch as `git apply` takes it. A plain `git diff` names binary files without their content; those go."""
    sections = re.split(rb"(?m)^(?=diff --git )", patch)
    kept = b"".join(section for section in sections if not _PLACEHOLDER.search(section))
    # A binary section must end in a blank line, which is often trimmed.
    return kept.removesuffix(b"\n") + b"\n\n" if kept.strip() else b""


def apply_as_saved(patch: bytes, git_apply: Callable[[bytes], object]) -> None:
    """Applies a patch whose line ends an editor may have turned into CRLF. They may also be the files' own."""
    try:
        git_apply(applicable(patch))
    except DataError:
        if not _HEADER_WITH_CRLF.search(patch):
            raise
        git_apply(applicable(re.sub(rb"(?m)\r$", b"", patch)))


@contextmanager
def patched(
    repository: Repository, base: str, patches: Sequence[str], *, in_reverse: bool = False
) -> Iterator[Patched]:
    """Apply the patches in turn, without writing to the repository. Raises DataError where one does not apply."""
    with _scratch(repository, base) as scratch:
        commits = [base]
        for patch in patches:
            _apply(scratch, patch, *(["--reverse"] if in_reverse else []))
            commits.append(_commit(scratch, commits[-1]))
        yield Patched(scratch, commits[1:])


@contextmanager
def with_changes(repository: Repository, base: str, changes: Sequence[FileChange]) -> Iterator[Patched]:
    """The same for whole files, as `changed_files` lists them without renames."""
    entries = "".join(f"{change.mode} {change.blob}\t{change.path}\0" for change in changes)
    with _scratch(repository, base) as scratch:
        scratch.run("update-index", "-z", "--index-info", stdin=os.fsencode(entries), env=PRISTINE)
        yield Patched(scratch, [_commit(scratch, base)])


@contextmanager
def _scratch(repository: Repository, base: str) -> Iterator[Repository]:
    """A repository whose index holds the base."""
    objects = repository.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    hash_name = repository.text("rev-parse", "--show-object-format")
    with TemporaryDirectory(prefix="arb-") as folder:
        git("init", "--quiet", "--bare", "--template=", f"--object-format={hash_name}", folder, env=PRISTINE)
        Path(folder, "objects/info/alternates").write_text(f"{objects}\n")
        scratch = Repository(Path(folder))
        scratch.run("read-tree", base, env=PRISTINE)
        yield scratch


def _apply(scratch: Repository, patch: str, *more: str) -> None:
    options = (*more, "--cached", "--allow-empty", "--whitespace=nowarn")
    try:
        # Git would take the working folder for a part of this repository's tree.
        apply_as_saved(
            patch.encode(),
            lambda text: scratch.run("-C", scratch.git_dir, "apply", *options, stdin=text, env=PRISTINE),
        )
    except DataError as error:
        raise DataError(error.cause) from error


def _commit(scratch: Repository, parent: str) -> str:
    tree = scratch.text("write-tree")
    commit = scratch.run("commit-tree", tree, "-p", parent, "-m", "patch", env=PRISTINE | _AUTHOR)
    return commit.decode().strip()


def old_paths(patch: str) -> list[str]:
    """Returns the existing files that a patch edits, by its headers alone, so that a damaged one is read too."""
    return re.findall(r"(?m)^--- a/([^\t\r\n]+)", patch)
