"""What differs between two commits: files, and hunks."""

import os
import re
import string
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from curation.core.errors import DataError
from curation.repos.git import SUBMODULE_MODE, Repository, decode_path, split_terminated, stdin_lines

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_INDEX_LINE = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
# Fixed here, so that nobody's git settings change what is mined.
_RAW = ("-r", "-z", "--raw", "--no-abbrev", "-l1000", "--ignore-submodules=none")
_PATCH = (
    "-r",
    "-p",
    # Else an attribute such as `-diff` would hide a file's lines.
    "--text",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--diff-algorithm=myers",
    "--full-index",
    "--no-commit-id",
    "-M",
)


@dataclass(frozen=True)
class FileChange:
    """One file that differs between two commits. The `old_` fields describe it in the first."""

    # Added, Modified, Deleted, Renamed, or Type changed: git's letter.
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
    def blobs(self) -> list[str]:
        """What a diff of the file has to read."""
        sides = [(self.old_blob, self.old_mode), (self.blob, self.mode)]
        return [blob for blob, mode in sides if blob.strip("0") and mode != SUBMODULE_MODE]

    @property
    def is_edit(self) -> bool:
        """An existing file whose content changed, whether or not it moved too."""
        return self.status in "MR" and self.old_blob != self.blob and not self.is_submodule


@dataclass(frozen=True)
class Hunk:
    """One `@@` section of a patch. `text` includes that header line."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int
    text: str

    @cached_property
    def added(self) -> list[str]:
        return self._lines_marked("+")

    @cached_property
    def removed(self) -> list[str]:
        return self._lines_marked("-")

    def _lines_marked(self, sign: str) -> list[str]:
        _header, *lines = self.text.split("\n")
        return [line.removeprefix(sign) for line in lines if line.startswith(sign)]

    @property
    def base_lines(self) -> tuple[int, int]:
        """The lines of the old file that it covers; for an insertion, the line that it follows."""
        start = max(self.old_start, 1)
        return start, max(start, self.old_start + self.old_count - 1)


def changed_files(
    repository: Repository,
    pairs: Sequence[tuple[str, str]],
    *,
    renames: bool = True,
    paths: Collection[str] = (),
) -> list[list[FileChange]]:
    """For each (base, fix), the files that differ, among `paths` if any are given. One process serves them all."""
    if not pairs:
        return []
    detection = "-M" if renames else "--no-renames"
    try:
        output = _diff_pairs(repository, pairs, ["--always", *_RAW, detection], paths)
    except DataError:
        if not renames:
            raise
        # Finding renames reads files, and a filtered clone lacks large ones. Only their pairs go without.
        if len(pairs) == 1:
            return changed_files(repository, pairs, renames=False, paths=paths)
        halves = (pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :])
        return [files for half in halves for files in changed_files(repository, half, paths=paths)]
    changes: list[list[FileChange]] = []
    # For each pair git prints a commit id, and then for each file `:modes blobs status` and its paths.
    fields = iter(split_terminated(decode_path(output), "\0"))
    for field in fields:
        if not field.startswith(":"):
            changes.append([])
            continue
        old_mode, mode, old_blob, blob, scored_status = field.removeprefix(":").split(" ")
        status = scored_status.rstrip(string.digits)
        old_path = next(fields)
        path = next(fields) if status in ("R", "C") else old_path
        changes[-1].append(FileChange(status, old_path, path, old_blob, blob, old_mode, mode))
    return changes


def hunks_between(
    repository: Repository, base: str, fix: str, files: Iterable[FileChange], context: int = 0
) -> dict[str, list[Hunk]]:
    """The hunks of the files, by their new path. Binary files have none."""
    wanted = list(files)
    hunks = _read_hunks(repository, [(base, fix)], wanted, paths_of(wanted), context)
    return {file.path: own for file, own in hunks.items()}


def hunks_of_files(
    repository: Repository, pairs: Sequence[tuple[str, str]], files: Collection[FileChange]
) -> dict[FileChange, list[Hunk]]:
    """The hunks of files that differ in any of the (base, fix) pairs. One process serves them all."""
    paths = paths_of(files)
    try:
        return _read_hunks(repository, pairs, files, paths)
    except DataError:
        # A filtered clone lacks large files. They get no hunks, as binary files do.
        return _read_hunks(repository, pairs, files, paths - _paths_without_content(repository, pairs, paths))


def paths_of(files: Iterable[FileChange]) -> set[str]:
    """The paths that the files have before and after the change."""
    return {path for file in files for path in (file.old_path, file.path)}


def _paths_without_content(
    repository: Repository, pairs: Sequence[tuple[str, str]], paths: set[str]
) -> set[str]:
    """Those of the paths for which the repository lacks a blob that some pair's diff needs."""
    needed = []
    for files in changed_files(repository, pairs, renames=False, paths=paths):
        needed += [(file.path, file.old_blob) for file in files if not file.is_added]
        needed += [(file.path, file.blob) for file in files if not file.is_deleted]
    held = repository.sizes([blob for _path, blob in needed])
    return {path for path, blob in needed if blob not in held}


def _diff_pairs(
    repository: Repository, pairs: Sequence[tuple[str, str]], options: Sequence[str], paths: Iterable[str]
) -> bytes:
    """What `git diff-tree` prints for the pairs."""
    stdin = stdin_lines(f"{fix} {base}" for base, fix in pairs)
    # Git would obey a .gitattributes in the working folder, the index or HEAD, which differ from clone to clone.
    no_attributes = ("-C", repository.git_dir, "-c", f"core.attributesFile={os.devnull}", "-c", "attr.tree=")
    no_index = {"GIT_INDEX_FILE": "arb-no-index", "GIT_ATTR_NOSYSTEM": "1"}
    arguments = ("diff-tree", "--stdin", *options, "--", *sorted(paths))
    return repository.run(*no_attributes, *arguments, stdin=stdin, env=no_index)


def _read_hunks(
    repository: Repository,
    pairs: Sequence[tuple[str, str]],
    files: Iterable[FileChange],
    paths: set[str],
    context: int = 0,
) -> dict[FileChange, list[Hunk]]:
    """Each file's hunks in the patch of these paths. Blob ids identify it, whatever characters its name has."""
    patch = _diff_pairs(repository, pairs, [*_PATCH, f"-U{context}"], paths) if paths else b""
    sections = {}
    for section in patch.decode(errors="replace").split("\ndiff --git "):
        index = _INDEX_LINE.search(section)
        is_binary = "\0" in section
        if index and not is_binary:
            sections[index[1], index[2]] = section
    return {file: parse_hunks(sections.get((file.old_blob, file.blob), "")) for file in files}


def parse_hunks(patch: str) -> list[Hunk]:
    """The hunks in the patch of one file."""
    hunks = []
    for text in re.split(r"(?m)^(?=@@ -)", patch):
        if header := _HUNK_HEADER.match(text):
            old_start, old_count, new_start, new_count = (int(number or 1) for number in header.groups())
            hunks.append(Hunk(old_start, old_count, new_start, new_count, text.removesuffix("\n")))
    return hunks
