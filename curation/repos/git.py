"""Reading a repository's objects in batches, with no checkout."""

import hashlib
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from curation.core.environment import hide_credentials, without_secrets
from curation.core.errors import DataError, ServiceError

SUBMODULE_MODE = "160000"
_BYTES_PER_READ = 32 * 2**20
# Set by hooks and worktrees, these would point every call at the caller's own repository.
_LOCATION_VARIABLES = (
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR GIT_NAMESPACE "
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_EXTERNAL_DIFF GIT_DIFF_OPTS"
).split()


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
    """Paths that are not UTF-8 survive the round trip back to git."""
    return raw.decode("utf-8", "surrogateescape")


def git_environment() -> dict[str, str]:
    environment = {
        name: value for name, value in without_secrets().items() if name not in _LOCATION_VARIABLES
    }
    fixed = {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1"}
    return environment | fixed | {"LC_ALL": "C", "TZ": "UTC"}


def git(*arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    command = ["git", *map(str, arguments)]
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, env=git_environment() | dict(env or {})
        )
    except FileNotFoundError as error:
        raise ServiceError("git is not installed", fix="Install git and put it on the PATH.") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in said if line.startswith(("fatal:", "error:"))), said[-1])
        raise DataError(hide_credentials(f"git: {cause.removeprefix('fatal: ')}"))
    return done.stdout


@dataclass(frozen=True)
class Repository:
    git_dir: Path

    @classmethod
    def open(cls, path: Path) -> "Repository":
        """A bare repository, or the one that a working tree belongs to."""
        if (path / "HEAD").is_file() and (path / "objects").is_dir():
            return cls(path.absolute())
        try:
            return cls(Path(decode_path(git("-C", path, "rev-parse", "--absolute-git-dir").strip())))
        except DataError as error:
            raise DataError(f"not a git repository ({error.cause})", path=path) from error

    def run(self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        try:
            return git(f"--git-dir={self.git_dir}", *arguments, stdin=stdin, env=env)
        except DataError as error:
            raise DataError(error.cause, path=self.git_dir) from error

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names, if the repository holds it."""
        found = self._describe([f"{revision}^{{commit}}"])[0] if "\n" not in revision else None
        return found[0] if found else None

    def missing_commits(self, commits: Iterable[str]) -> list[str]:
        wanted = list(dict.fromkeys(commits))
        found = self._describe([f"{commit}^{{commit}}" for commit in wanted])
        return [commit for commit, description in zip(wanted, found, strict=True) if description is None]

    def tree(self, commit: str) -> list[TreeEntry]:
        """Every file and submodule, in git's recursive order."""
        entries = []
        listing = decode_path(self.run("ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit))
        for row in listing.split("\0")[:-1]:
            description, _, path = row.partition("\t")
            mode, _, blob = description.split(" ")
            entries.append(TreeEntry(path, blob, mode))
        return entries

    def sizes(self, blobs: Sequence[str]) -> dict[str, int]:
        """Sizes in bytes of those blobs that the repository holds."""
        return dict(found for found in self._describe(blobs) if found)

    def read_blobs(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """The blobs of an answer of `sizes`, a bounded batch at a time."""
        batch: list[str] = []
        weight = 0
        for position, (blob, size) in enumerate(sizes.items(), 1):
            batch.append(blob)
            weight += size
            if weight >= _BYTES_PER_READ or position == len(sizes):
                output, end = self.run("cat-file", "--batch", "--buffer", stdin=_one_a_line(batch)), -1
                for name in batch:
                    start = output.index(b"\n", end + 1) + 1
                    end = start + sizes[name]
                    yield name, output[start:end]
                batch, weight = [], 0

    def read_file(self, commit: str, path: str) -> bytes | None:
        try:
            return self.run("cat-file", "blob", f"{commit}:{path}")
        except DataError:
            return None

    def _describe(self, names: Sequence[str]) -> list[tuple[str, int] | None]:
        if not names:
            return []
        output = self.run(
            "cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer", stdin=_one_a_line(names)
        )
        rows = [row.rpartition(" ") for row in decode_path(output).split("\n")[:-1]]
        return [(name, int(size)) if size.isdigit() else None for name, _, size in rows]


def _one_a_line(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode("utf-8", "surrogateescape")
