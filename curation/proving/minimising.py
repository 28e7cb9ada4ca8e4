"""The least of a fix that its tests need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Generic, TypeVar

from curation.corpus.syntax import is_well_formed
from curation.languages.file_kinds import Role
from curation.proving.case import Case
from curation.repos.diffs import FileChange, Hunk
from curation.sandbox.tree import Files, edited

_MOST_PARTS_PAIRED = 5
Part = TypeVar("Part")
# Whether the tests pass on a tree.
Check = Callable[[Files], bool]


@dataclass(frozen=True)
class Minimised(Generic[Part]):
    parts: list[Part]
    # False where the tries ran out before every part was shown to be needed.
    is_minimal: bool


def minimise(
    parts: Sequence[Part], suffices: Callable[[list[Part]], bool], max_tries: int | None = None
) -> Minimised[Part]:
    """Take parts out in turn until none can go."""
    kept = list(parts)
    position = 0
    needed_in_a_row = 0
    tries = 0
    # One part may be needed only by another that goes later, so each is tried again after any removal.
    while len(kept) > 1 and needed_in_a_row < len(kept):
        if tries == max_tries:
            return Minimised(kept, False)
        tries += 1
        position %= len(kept)
        rest = kept[:position] + kept[position + 1 :]
        if suffices(rest):
            kept = rest
            needed_in_a_row = 0
        else:
            position += 1
            needed_in_a_row += 1
    return Minimised(kept, True)


def smallest(parts: Sequence[Part], suffices: Callable[[list[Part]], bool]) -> list[Part]:
    """Minimises, and among a few parts also takes out two at once, since two may be needed only by each other."""
    kept = minimise(parts, suffices).parts
    if 2 < len(kept) <= _MOST_PARTS_PAIRED:
        for rest in map(list, combinations(kept, len(kept) - 2)):
            if suffices(rest):
                return smallest(rest, suffices)
    return kept


def needed_files(case: Case, enough: Sequence[FileChange], passes: Check) -> list[FileChange]:
    """Returns the least of some changes with which the tests are known to pass."""
    # New files go first, so that an existing file is preferred where either would do.
    ordered = sorted(enough, key=lambda change: (not change.is_added, change.path))
    sources = [change for change in ordered if case.roles(change.path) is Role.SOURCE]
    if sources and sources != ordered and passes(case.tree_with(sources)):
        ordered = sources
    return minimise(ordered, lambda changes: passes(case.tree_with(changes))).parts


def needed_hunks(
    case: Case, tree: Files, files: Sequence[FileChange], passes: Check, max_tries: int
) -> Minimised[tuple[FileChange, Hunk]]:
    """Returns the least of the hunks of some files that the tree, which has them all, needs."""
    hunks = [(change, hunk) for change in files for hunk in case.hunks.get(change.path, ())]
    with_hunks = {change for change, _ in hunks}
    well_formed = {
        change
        for change in with_hunks
        if all(
            is_well_formed(change.path, side.text)
            for side in (case.base[change.old_path], case.new[change.path])
        )
    }

    def suffices(chosen: Sequence[tuple[FileChange, Hunk]]) -> bool:
        partial = {}
        for change in with_hunks:
            own = [hunk for owner, hunk in chosen if owner == change]
            # Each file is already known to be needed.
            if not own:
                return False
            partial[change.path] = case.partly_fixed(change, own)
            # One hunk often closes the bracket that another opens, and that takes no run to see.
            if change in well_formed and not is_well_formed(change.path, partial[change.path].text):
                return False
        return passes(edited(tree, partial))

    return minimise(hunks, suffices, max_tries)
