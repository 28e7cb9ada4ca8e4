"""The part of the diff that a comment was written on. Gerrit stores none, so it is rebuilt as GitHub would give it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from curation.mining.answers import line_after
from curation.mining.reviewed_code import heading_after
from curation.repos.diffs import Hunk, changed_files, hunks_of_files
from curation.repos.git import Repository

_LINES_SHOWN = 80
_PATCH_SETS_PER_BATCH = 25


class Place(NamedTuple):
    """A line of a patch set."""

    parent: str
    commit: str
    path: str
    line: int
    # The line is counted in the parent's version of the file.
    on_parent: bool


class DiffExcerpt(NamedTuple):
    # It ends at the place.
    hunk: str
    # The place's line, counted in the patch set's version of the file.
    line: int


class _DiffRow(NamedTuple):
    """A line of a diff, with the numbers that it has, or would have, on either side."""

    sign: str
    text: str
    old_line: int
    new_line: int


def diff_hunks(repository: Repository, places: Iterable[Place]) -> dict[Place, DiffExcerpt]:
    """The excerpt of the diff for each place that exists."""
    by_pair = defaultdict(list)
    for place in places:
        by_pair[place.parent, place.commit].append(place)
    groups = list(by_pair.values())
    found: dict[Place, DiffExcerpt] = {}
    for start in range(0, len(groups), _PATCH_SETS_PER_BATCH):
        batch = [place for group in groups[start : start + _PATCH_SETS_PER_BATCH] for place in group]
        found.update(_hunks_of_batch(repository, batch))
    return found


def _hunks_of_batch(repository: Repository, places: Sequence[Place]) -> Iterator[tuple[Place, DiffExcerpt]]:
    pairs = list(dict.fromkeys((place.parent, place.commit) for place in places))
    contents = repository.read_files((place.commit, place.path) for place in places)
    commented = {(place.commit, place.path) for place in places}
    changed = {}
    for (_parent, commit), files in zip(pairs, changed_files(repository, pairs), strict=True):
        for file in files:
            if (commit, file.path) in commented:
                changed[commit, file.path] = file
    hunks = hunks_of_files(repository, pairs, changed.values())
    for place in places:
        version = (place.commit, place.path)
        lines = contents.get(version, b"").decode(errors="replace").split("\n")
        own_hunks = hunks[changed[version]] if version in changed else []
        if version in contents or own_hunks:
            new_line = line_after(place.line, own_hunks) if place.on_parent else place.line
            yield place, DiffExcerpt(_hunk_ending_at(place, new_line, lines, own_hunks), new_line)


def _hunk_ending_at(place: Place, new_line: int, lines: Sequence[str], hunks: Sequence[Hunk]) -> str:
    """The hunk that ends at the place. `lines` are the patch set's file, and `hunks` its diff without context."""
    first_line = max(min(new_line, len(lines)) - _LINES_SHOWN, 1)
    other_side = "+" if place.on_parent else "-"
    shown: deque[_DiffRow] = deque(maxlen=_LINES_SHOWN)
    for row in _rows(lines, hunks, first_line):
        shown.append(row)
        line = row.old_line if place.on_parent else row.new_line
        if line >= place.line and row.sign != other_side:
            break
    if not shown:
        return ""
    old_count = sum(row.sign != "+" for row in shown)
    new_count = sum(row.sign != "-" for row in shown)
    heading = heading_after(lines[: shown[0].new_line - 1])
    header = f"@@ -{shown[0].old_line},{old_count} +{shown[0].new_line},{new_count} @@ {heading}"
    return "\n".join([header.rstrip(), *(row.sign + row.text.removesuffix("\r") for row in shown)])


def _rows(lines: Sequence[str], hunks: Sequence[Hunk], first_line: int) -> Iterator[_DiffRow]:
    """The file as a diff, from about `first_line` on."""
    # The next line of the new file, and how much further down the old file has it.
    new_line = first_line
    shift = 0
    for hunk in hunks:
        # A hunk that adds nothing is numbered by the line before it.
        start = hunk.new_start if hunk.new_count else hunk.new_start + 1
        end = start + hunk.new_count
        for number in range(new_line, min(start, len(lines) + 1)):
            yield _DiffRow(" ", lines[number - 1], number + shift, number)
        if end >= first_line:
            for offset, text in enumerate(hunk.removed):
                yield _DiffRow("-", text, start + shift + offset, start)
            for number in range(max(start, first_line), min(end, len(lines) + 1)):
                yield _DiffRow("+", lines[number - 1], start + shift + hunk.old_count, number)
        new_line = max(end, first_line)
        shift += hunk.old_count - hunk.new_count
    for number in range(new_line, len(lines) + 1):
        yield _DiffRow(" ", lines[number - 1], number + shift, number)
