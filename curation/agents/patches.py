"""Between trees and patches. Git only ever runs in a folder of ours, never in one that an agent has had."""

from collections.abc import Collection
from pathlib import Path

from curation.repos.git import git
from curation.repos.patches import PRISTINE, applicable, apply_as_saved
from curation.sandbox.process import scratch_folder
from curation.sandbox.tree import Checkout, File, Files, read_back, walk

_MAX_FILE_BYTES = 16 * 2**20
_LITTER = {".git", "__pycache__", ".pytest_cache"}


def read_tree(root: Path, spared: Collection[str] = ()) -> dict[str, File]:
    """The files that could be part of a patch."""
    files = {}
    for path, status in walk(root, {".git", *spared}):
        if _LITTER.isdisjoint(path.split("/")) and status.st_size <= _MAX_FILE_BYTES:
            file = read_back(root, path, status)
            if file:
                files[path] = file
    return files


def changed_paths(old: Files, new: Files) -> list[str]:
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def make_patch(old: Files, new: Files, *, keep_ignored: bool = False) -> bytes:
    """A patch in UTF-8. New files that the project ignores, such as build output, are left out unless kept."""
    changed = changed_paths(old, new)
    texts = [path for path in changed if _is_utf8(old.get(path)) and _is_utf8(new.get(path))]
    others = [path for path in changed if path not in texts]
    # As binary, a file in any other encoding survives being stored in JSON.
    patch = _diff(old, new, texts, attributes="", keep_ignored=keep_ignored)
    return patch + _diff(old, new, others, attributes="* binary\n", keep_ignored=keep_ignored)


def apply_patch(files: Files, patch: bytes) -> dict[str, File]:
    """Raises DataError where it does not apply. Git refuses paths that lead outside."""
    if not applicable(patch):
        return dict(files)
    with scratch_folder() as scratch:
        tree = scratch / "tree"
        Checkout(tree).show(files)
        readable = read_tree(tree)
        outside_any_repository = PRISTINE | {"GIT_CEILING_DIRECTORIES": str(scratch)}
        apply_as_saved(
            patch,
            lambda text: git(
                "-C", tree, "apply", "--whitespace=nowarn", stdin=text, env=outside_any_repository
            ),
        )
        untouched = {path: file for path, file in files.items() if path not in readable}
        return untouched | read_tree(tree)


def _diff(old: Files, new: Files, changed: list[str], *, attributes: str, keep_ignored: bool) -> bytes:
    if not changed:
        return b""
    rules = {path: file for path, file in old.items() if path.rpartition("/")[2] == ".gitignore"}
    with scratch_folder() as scratch:
        checkout = Checkout(scratch / "tree")
        git("init", "--quiet", "--bare", "--template=", scratch / "git", env=PRISTINE)
        (scratch / "git/info").mkdir()
        (scratch / "git/info/attributes").write_text(attributes)

        def run(*arguments: str) -> bytes:
            return git("-C", checkout.root, "--git-dir=../git", "--work-tree=.", *arguments, env=PRISTINE)

        checkout.show(rules | {path: old[path] for path in changed if path in old})
        run("add", "--all", "--force")
        before = run("write-tree").decode().strip()
        unchanged_rules = {path: file for path, file in rules.items() if path not in changed}
        checkout.show(unchanged_rules | {path: new[path] for path in changed if path in new})
        # An edit of the same size, within the same tick of the clock, would pass for none.
        run("read-tree", before)
        run("add", "--all", "--force" if keep_ignored else "--no-force")
        return run("diff", "--cached", "--binary", "--no-renames", before)


def _is_utf8(file: File | None) -> bool:
    return file is None or file.text.encode() == file.data
