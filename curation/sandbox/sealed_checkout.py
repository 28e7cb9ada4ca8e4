"""A working tree that moves from commit to commit, and that never holds anything of a later one."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from curation.core.errors import DataError
from curation.repos.commits import merge_base
from curation.repos.git import Repository, decode_path, git, split_terminated, stdin_lines
from curation.repos.patches import PRISTINE
from curation.sandbox.sealed_history import BRANCH, SealedHistory, create_repository

Companion = TypeVar("Companion")


class _Layer(NamedTuple):
    """The pack that one move added."""

    commit: str
    pack: str
    shallow: tuple[str, ...]


class SealedCheckout:
    """A working tree on which a move writes only the files that differ, so that a search tool can update its index."""

    def __init__(self, source: Repository, root: Path, *, has_history: bool = True):
        # The top of the working tree.
        self.root = root
        self._has_history = has_history
        # Each commit is a descendant of the one before, and the last is checked out.
        self._layers: list[_Layer] = []
        self._source = source
        self._paths: frozenset[str] | None = None
        self._companions: dict[Hashable, Any] = {}
        self._open_companions = ExitStack()

    @property
    def commit(self) -> str | None:
        return self._layers[-1].commit if self._layers else None

    @property
    def source_folder(self) -> Path:
        """Where the later commits are, with the working tree if the source has one."""
        git_dir = self._source.git_dir
        return git_dir.parent if git_dir.name == ".git" else git_dir

    @property
    def paths(self) -> frozenset[str]:
        """Every path of the commit, those that a corpus leaves out included."""
        if self._paths is None:
            self._paths = frozenset(split_terminated(decode_path(self._git("ls-files", "-z")), "\0"))
        return self._paths

    def move_to(self, commit: str) -> None:
        """Check the commit out, undoing edits to its files. Other files stay while history only moves forward."""
        if not self.root.exists():
            create_repository(self.root, like=commit)
        goes_back = self._drop_layers_not_before(commit)
        if goes_back:
            self.close()
        if commit != self.commit:
            if self._has_history:
                history = SealedHistory.of(self._source, commit, beyond=self.commit)
            else:
                history = SealedHistory.of_depth_one(self._source, commit)
            self._layers.append(_Layer(commit, history.add_to(self.root), history.shallow))
            self._paths = None
        # `update-ref` would look for the commit that was there before, which may be gone.
        (self.root / ".git" / BRANCH).write_text(f"{commit}\n")
        self._write_files(commit)
        if goes_back:
            self._git("clean", "-ffdxq")
            self._paths = None

    def companion(self, key: Hashable, make: Callable[[], AbstractContextManager[Companion]]) -> Companion:
        """Something that has seen this checkout, such as an index. It is closed and made anew when history goes back."""
        if key not in self._companions:
            self._companions[key] = self._open_companions.enter_context(make())
        found: Companion = self._companions[key]
        return found

    def close(self) -> None:
        """Close every companion."""
        self._companions.clear()
        self._open_companions.close()

    def _drop_layers_not_before(self, commit: str) -> bool:
        """Delete the objects that the commit does not reach. Returns whether there were any."""
        count = len(self._layers)
        while (
            self.commit
            and self.commit != commit
            and (not self._has_history or merge_base(self._source, self.commit, commit) != self.commit)
        ):
            dropped = self._layers.pop()
            for file in (self.root / ".git/objects/pack").glob(f"{dropped.pack}.*"):
                file.unlink()
        if len(self._layers) == count:
            return False
        edge = self.root / ".git/shallow"
        edge.unlink(missing_ok=True)
        if shallow := [root for layer in self._layers for root in layer.shallow]:
            edge.write_text("".join(f"{root}\n" for root in shallow))
        return True

    def _write_files(self, commit: str) -> None:
        try:
            self._git("read-tree", "--reset", "-u", commit)
        except DataError:
            # Mirrors leave out very large files. Any other gap has stopped the corpus already.
            self._leave_out_absent_files(commit)
            self._git("read-tree", "--reset", "-u", commit)

    def _leave_out_absent_files(self, commit: str) -> None:
        files = [entry for entry in self._source.tree(commit) if not entry.is_submodule]
        held = self._source.sizes([file.blob for file in files])
        absent = [re.sub(r"[\\*?\[ ]", r"\\\g<0>", file.path) for file in files if file.blob not in held]
        patterns = "/*\n" + "".join(f"!/{path}\n" for path in absent)
        (self.root / ".git/info").mkdir(exist_ok=True)
        (self.root / ".git/info/sparse-checkout").write_text(patterns, errors="surrogateescape")
        self._git("config", "core.sparseCheckout", "true")

    def _git(self, *arguments: str) -> bytes:
        return git("-C", self.root, *arguments, env=PRISTINE)


def ancestors_first(repository: Repository, commits: Sequence[str]) -> list[str]:
    """The commits in an order in which a checkout seldom has to go back."""
    # One commit may be given both whole and shortened.
    given_as = defaultdict(list)
    for commit in commits:
        given_as[repository.resolve(commit) if len(commit) < 40 else commit].append(commit)
    stdin = stdin_lines(commits)
    history = repository.run("rev-list", "--topo-order", "--reverse", "--stdin", stdin=stdin).decode().split()
    return [given for commit in history for given in given_as.get(commit, ())]
