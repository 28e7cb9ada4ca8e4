"""What differs between two commits: files, and hunks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from curation.repos.git import SUBMODULE_MODE, Repository, decode_path

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# Fixed here, so that nobody's git settings change what is mined.
_RAW = ("-r", "-z", "--raw", "--no-abbrev", "-l1000")
_PATCH = (
    "-r",
    "-p",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--diff-algorithm=myers",
    "--full-index",
)


@dataclass(frozen=True)
class FileChange:
    # A, M, D, R or T, as git has them.
    status: str
    old_path: str
    path: str
    old_blob: str
    blob: str
    old_mode: str
    mode: str

    @property
    def is_added(self) -> bool:
        return self.status == "A"

    @property
    def is_deleted(self) -> bool:
        return self.status == "D"

    @property
    def is_submodule(self) -> bool:
        """Whether the path is a submodule after the change. A deleted path is none."""
        return self.mode == SUBMODULE_MODE

    @property
    def is_edit(self) -> bool:
        """An existing file whose content changed, whether or not it moved too."""
        return self.status in "MR" and self.old_blob != self.blob and not self.is_submodule


@dataclass(frozen=True)
class Hunk:
    old_start: int
    old_count: int
    new_start: int
    new_count: int
    text: str

    @cached_property
    def added(self) -> list[str]:
        return [line[1:] for line in self.text.split("\n")[1:] if line.startswith("+")]

    @cached_property
    def removed(self) -> list[str]:
        return [line[1:] for line in self.text.split("\n")[1:] if line.startswith("-")]

    @property
    def base_lines(self) -> tuple[int, int]:
        """The lines of the old file that it covers; for an insertion, the line that it follows."""
        start = max(self.old_start, 1)
        return start, max(start, self.old_start + self.old_count - 1)


def changed_files(
    repository: Repository, pairs: Sequence[tuple[str, str]], *, renames: bool = True
) -> list[list[FileChange]]:
    """For each (base, fix), the files that differ. One process serves them all."""
    stdin = "".join(f"{fix} {base}\n" for base, fix in pairs).encode()
    detection = "-M" if renames else "--no-renames"
    output = (
        repository.run("diff-tree", "--stdin", "--always", *_RAW, detection, stdin=stdin) if pairs else b""
    )
    changes: list[list[FileChange]] = []
    fields = iter(decode_path(output).split("\0")[:-1])
    for field in fields:
        if not field.startswith(":"):
            changes.append([])
            continue
        old_mode, mode, old_blob, blob, status = field[1:].split(" ")
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        changes[-1].append(FileChange(status[0], old_path, path, old_blob, blob, old_mode, mode))
    return changes


def hunks_between(
    repository: Repository, base: str, fix: str, files: Iterable[FileChange], context: int = 0
) -> dict[str, list[Hunk]]:
    """The hunks of the files, by their new path. Binary files have none."""
    wanted = list(files)
    if not wanted:
        return {}
    paths = sorted({path for file in wanted for path in (file.old_path, file.path)})
    # Git would take the working folder for this repository's tree, and obey a .gitattributes there.
    patch = repository.run(
        "-C", repository.git_dir, "diff-tree", *_PATCH, "-M", f"-U{context}", base, fix, "--", *paths
    ).decode(errors="replace")
    # Blob ids identify a file's section whatever characters its name has.
    by_blobs = {}
    for section in re.split(r"(?m)^diff --git ", patch):
        if index := re.search(r"(?m)^index (\w+)\.\.(\w+)", section):
            by_blobs[index[1], index[2]] = parse_hunks(section)
    return {file.path: by_blobs.get((file.old_blob, file.blob), []) for file in wanted}


def parse_hunks(patch: str) -> list[Hunk]:
    hunks = []
    for text in re.split(r"(?m)^(?=@@ -)", patch):
        if header := _HUNK_HEADER.match(text):
            old_start, old_count, new_start, new_count = (int(number or 1) for number in header.groups())
            hunks.append(Hunk(old_start, old_count, new_start, new_count, text.removesuffix("\n")))
    return hunks
