"""Between trees and patches. Git only ever runs in a folder of ours, never in one that an agent has had."""

from pathlib import Path

from curation.agents.seal import PRISTINE
from curation.repos.git import git
from curation.sandbox.process import scratch_folder
from curation.sandbox.tree import Checkout, File, Files, read_back, walk

_MAX_FILE_BYTES = 16 * 2**20
_LITTER = {".git", "__pycache__", ".pytest_cache"}


def read_tree(root: Path) -> dict[str, File]:
    found = (
        (p, s)
        for p, s in walk(root, {".git"})
        if _LITTER.isdisjoint(p.split("/")) and s.st_size <= _MAX_FILE_BYTES
    )
    return {path: file for path, status in found if (file := read_back(root, path, status))}


def changed_paths(old: Files, new: Files) -> list[str]:
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def make_patch(old: Files, new: Files, *, keep_ignored: bool = False) -> bytes:
    """New files that the project ignores, such as build output, are no part of it unless they are kept."""
    paths = [*changed_paths(old, new), *(path for path in old if path.rpartition("/")[2] == ".gitignore")]
    with scratch_folder() as scratch:
        checkout, place = (
            Checkout(scratch / "tree"),
            ("-C", scratch / "tree", "--git-dir=../git", "--work-tree=."),
        )
        git("init", "--quiet", "--bare", "--template=", scratch / "git", env=PRISTINE)
        checkout.show({path: old[path] for path in paths if path in old})
        git(*place, "add", "--all", "--force", env=PRISTINE)
        before = git(*place, "write-tree", env=PRISTINE).decode().strip()
        checkout.show({path: new[path] for path in paths if path in new})
        # An edit of the same size, within the same tick of the clock, would pass for none.
        git(*place, "read-tree", before, env=PRISTINE)
        git(*place, "add", "--all", *["--force"] * keep_ignored, env=PRISTINE)
        return git(*place, "diff", "--cached", "--binary", "--no-renames", before, env=PRISTINE)


def apply_patch(files: Files, patch: bytes) -> dict[str, File]:
    """Raises DataError where it does not apply. Git refuses paths that lead outside."""
    if not patch.strip():
        return dict(files)
    with scratch_folder() as scratch:
        Checkout(scratch / "tree").show(files)
        seen = read_tree(scratch / "tree")
        outside_any_repository = PRISTINE | {"GIT_CEILING_DIRECTORIES": str(scratch)}
        git(
            "-C",
            scratch / "tree",
            "apply",
            "--whitespace=nowarn",
            stdin=patch.removesuffix(b"\n") + b"\n" * 2,
            env=outside_any_repository,
        )
        return {path: file for path, file in files.items() if path not in seen} | read_tree(scratch / "tree")
