"""Files that changed only because code moved or was renumbered. No query can lead to them, so they are no gold."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from curation.mining.edits import code_lines
from curation.repos.diffs import Hunk

_NUMBER = re.compile(r"\d{1,18}")
# A line number in expected output, as in `main.rs:12:5` or `line 12`, or the number of a test.
_POSITION = re.compile(r"(\.[A-Za-z]\w{0,9}:|\b[Ll]ine |\b[Tt]est\w{0,80}?)\d++(?::\d++)?")
# Fewer numbers than this may shift alike by chance, as when two expected values grow by one.
_MIN_SHIFTED_NUMBERS = 4
# A shorter block may be deleted here and written there by chance.
_MIN_MOVED_LINES = 3

_HunksByPath = Mapping[str, Sequence[Hunk]]


def only_moved_or_renumbered(path: str, hunks_by_path: _HunksByPath, *, is_source: bool) -> bool:
    """Whether the file's code only moved or was renumbered. `hunks_by_path` has every file of the change."""
    removed, added = _changed_code({path: hunks_by_path[path]})
    # In a source file, putting the same lines in another order is a common fix.
    if is_source and Counter(removed) == Counter(added):
        return False
    elsewhere = {other: hunks for other, hunks in hunks_by_path.items() if other != path}
    return _only_moved(Counter(removed), Counter(added), elsewhere) or _only_renumbered(removed, added)


def _only_moved(removed: Counter[str], added: Counter[str], elsewhere: _HunksByPath) -> bool:
    if max(removed.total(), added.total()) < _MIN_MOVED_LINES:
        return False
    # One edit that is repeated in several files moves nothing, so only what the others gain or lose in all counts.
    removed_elsewhere, added_elsewhere = map(Counter, _changed_code(elsewhere))
    left_for_good = removed - added - (added_elsewhere - removed_elsewhere)
    newly_written = added - removed - (removed_elsewhere - added_elsewhere)
    return not left_for_good and not newly_written


def _only_renumbered(removed: Sequence[str], added: Sequence[str]) -> bool:
    if removed == added or _masked(_NUMBER, "0", removed) != _masked(_NUMBER, "0", added):
        return False
    if _masked(_POSITION, r"\1", removed) == _masked(_POSITION, r"\1", added):
        return True
    before = _NUMBER.findall("\n".join(removed))
    after = _NUMBER.findall("\n".join(added))
    shifted = {(int(old), int(new)) for old, new in zip(before, after, strict=True) if old != new}
    shifts = {new - old for old, new in shifted}
    return len(shifted) >= _MIN_SHIFTED_NUMBERS and len(shifts) == 1


def _masked(pattern: re.Pattern[str], mask: str, lines: Iterable[str]) -> list[str]:
    return [pattern.sub(mask, line) for line in lines]


def _changed_code(hunks_by_path: _HunksByPath) -> tuple[list[str], list[str]]:
    """The lines of code that the hunks remove, and those that they add."""
    hunks = [(path, hunk) for path, own in hunks_by_path.items() for hunk in own]
    removed = [line.strip() for path, hunk in hunks for line in code_lines(hunk.removed, path)]
    added = [line.strip() for path, hunk in hunks for line in code_lines(hunk.added, path)]
    return removed, added
