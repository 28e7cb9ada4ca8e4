"""Reading a repository's objects in batches, with no checkout."""

import hashlib
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from curation.core.environment import hide_credentials, without_secrets
from curation.core.errors import DataError, ServiceError, some

SUBMODULE_MODE = "160000"
COMMIT_ID = re.compile(r"[0-9a-f]{40,64}")
_BYTES_PER_READ = 8 * 2**20
# Set by hooks and worktrees, these would point every call at the caller's own repository.
_LOCATION_VARIABLES = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE "
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_EXTERNAL_DIFF GIT_DIFF_OPTS"
).split()
_FIXED_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
    "TZ": "UTC",
}


_TREE_ROW = re.compile(r"(\d+) \w+ (\w+)\t([^\0]*)\0")
_UNREADABLE = re.compile(r"unable to read|bad (?:tree )?object|is corrupt|unable to unpack|inflate: ")


class UnreadableObjectError(DataError):
    """The repository lacks an object that it should have, or it is damaged."""


class TreeEntry(NamedTuple):
    """A file or a submodule of a commit's tree."""

    path: str
    blob: str
    mode: str

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE_MODE


def blob_id(data: bytes) -> str:
    """The name that git gives to these bytes."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def decode_path(raw: bytes) -> str:
    """Decode a path so that it survives the round trip back to git, even if it is not UTF-8."""
    return raw.decode("utf-8", "surrogateescape")


def split_terminated(text: str, terminator: str) -> list[str]:
    """The items of a text in which each, even the last, is followed by the terminator."""
    *items, _after_last = text.split(terminator)
    return items


def git(*arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """What git prints. A failure is a DataError with git's own reason."""
    # No secrets, no prompts, and output that reads alike everywhere.
    inherited = {name: value for name, value in without_secrets().items() if name not in _LOCATION_VARIABLES}
    environment = inherited | _FIXED_VARIABLES | dict(env or {})
    command = ["git", *map(str, arguments)]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment)
    except FileNotFoundError as error:
        raise ServiceError("git is not installed", fix="Install git and put it on the PATH.") from error
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        lines = message.splitlines()
        errors = [line for line in lines if line.startswith(("fatal:", "error:"))]
        cause = errors[0] if errors else lines[-1]
        raise DataError(hide_credentials(f"git: {cause.removeprefix('fatal: ')}"))
    return done.stdout


@dataclass(frozen=True)
class Repository:
    """A repository on this machine, by its git folder."""

    git_dir: Path
    # The git folder of another repository, whose objects are read as if they were this one's.
    borrows_from: Path | None = None

    @classmethod
    def open(cls, path: Path) -> "Repository":
        """A bare repository, or the one that a working tree belongs to."""
        if (path / "HEAD").is_file() and (path / "objects").is_dir():
            return cls(path.absolute())
        try:
            git_dir = git("-C", path, "rev-parse", "--absolute-git-dir").strip()
        except DataError as error:
            raise DataError(f"not a git repository ({error.cause})", path=path) from error
        return cls(Path(decode_path(git_dir)))

    def run(self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        env = {**self.variables, **(env or {})}
        try:
            return git(f"--git-dir={self.git_dir}", *arguments, stdin=stdin, env=env)
        except DataError as error:
            kind = UnreadableObjectError if _UNREADABLE.search(error.cause) else DataError
            raise kind(error.cause, path=self.git_dir) from error

    @property
    def variables(self) -> dict[str, str]:
        """What git must find in its environment to read this repository."""
        if not self.borrows_from:
            return {}
        # Unquoted, a colon in the path would start another path.
        escaped = str(self.borrows_from / "objects").replace("\\", "\\\\").replace('"', '\\"')
        return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{escaped}"'}

    def refs(self, *prefixes: str) -> dict[str, str]:
        """The object that each ref below the prefixes points at, by the ref's name."""
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        rows = [row.rpartition(" ") for row in listing.split("\n") if row]
        return {name: target for name, _, target in rows}

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names, if the repository holds it."""
        if "\n" in revision:
            return None
        [full_id] = self._commit_ids([revision])
        return full_id or None

    def missing_commits(self, commits: Iterable[str]) -> list[str]:
        wanted = list(dict.fromkeys(commits))
        return [
            commit for commit, full_id in zip(wanted, self._commit_ids(wanted), strict=True) if not full_id
        ]

    def commit_ids(self, commits: Sequence[str]) -> list[str]:
        """The full id of each commit. One that the repository lacks is an error."""
        full_ids = self._commit_ids(commits)
        if not all(full_ids):
            raise DataError(f"there is no commit {some(self.missing_commits(commits))}", path=self.git_dir)
        return full_ids

    def _commit_ids(self, commits: Sequence[str]) -> list[str]:
        """The full id of each commit, or "" for one that the repository lacks."""
        described = self._describe([f"{commit}^{{commit}}" for commit in commits])
        return [found[0] if found else "" for found in described]

    def tree(self, commit: str) -> list[TreeEntry]:
        """Every file and submodule, in git's recursive order."""
        listing = decode_path(self.run("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit))
        return [TreeEntry(path, blob, mode) for mode, blob, path in _TREE_ROW.findall(listing)]

    def sizes(self, blobs: Sequence[str]) -> dict[str, int]:
        """Sizes in bytes of those blobs that the repository holds."""
        return dict(found for found in self._describe(blobs) if found)

    def read_blobs(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """The blobs of an answer of `sizes`, a bounded batch at a time."""
        batch: list[str] = []
        batch_bytes = 0
        for position, (blob, size) in enumerate(sizes.items(), 1):
            batch.append(blob)
            batch_bytes += size
            if batch_bytes >= _BYTES_PER_READ or position == len(sizes):
                yield from self._read_batch(batch, sizes)
                batch = []
                batch_bytes = 0

    def _read_batch(self, blobs: Sequence[str], sizes: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """Read blobs through one process, which prints a header line, the content and a line end for each."""
        output = self.run("cat-file", "--batch", "--buffer", stdin=stdin_lines(blobs))
        header_start = 0
        for blob in blobs:
            start = output.index(b"\n", header_start) + 1
            if output.endswith(b" missing\n", header_start, start):
                raise UnreadableObjectError(f"git cannot read the object {blob}", path=self.git_dir)
            end = start + sizes[blob]
            yield blob, output[start:end]
            header_start = end + 1

    def read_available(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each of the blobs that the repository holds, with its content."""
        return self.read_blobs(self.sizes(list(blobs)))

    def read_file(self, commit: str, path: str) -> bytes | None:
        """The file's content at the commit, or None if it is not there."""
        try:
            return self.run("cat-file", "blob", f"{commit}:{path}")
        except DataError:
            return None

    def read_files(self, places: Iterable[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
        """The content of each (commit, path) that exists. A few processes serve them all."""
        # Git is given one name a line.
        wanted = [(commit, path) for commit, path in dict.fromkeys(places) if path.isprintable() and path]
        descriptions = self._describe([f"{commit}:{path}" for commit, path in wanted])
        found = {place: blob for place, blob in zip(wanted, descriptions, strict=True) if blob}
        contents = dict(self.read_blobs(dict(found.values())))
        return {place: contents[blob] for place, (blob, _size) in found.items()}

    def _describe(self, names: Sequence[str]) -> list[tuple[str, int] | None]:
        """For each name, the object's id and size, or None if the repository lacks it."""
        if not names:
            return []
        output = self.run(
            "cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer", stdin=stdin_lines(names)
        )
        rows = [row.rpartition(" ") for row in split_terminated(decode_path(output), "\n")]
        return [(name, int(size)) if size.isdigit() else None for name, _, size in rows]


def stdin_lines(names: Iterable[str]) -> bytes:
    """The input for a git command that reads one name a line."""
    return "".join(f"{name}\n" for name in names).encode("utf-8", "surrogateescape")
