"""Which of a patch's changes are graded: those to the program, and none to how its tests are run.

Runners load more files unasked than any list could name, so a change counts only where there is a reason that it should.
"""

import posixpath
import re
from collections import Counter

from curation.agents.patches import changed_paths
from curation.languages.file_kinds import Role, extension_of, language_of
from curation.languages.registry import languages_by_extension
from curation.proving.case import Case, is_dependency_file
from curation.sandbox.tree import Files

# Code that a runner loads first, and that passes for source by its place.
_TEST_SET_UP = re.compile(
    r"(?i)(?:tests?|jest|vitest|mocha|karma)[._-]?(?:set-?up|env)|set-?up[._-]?(?:tests?|jest|vitest|files?)"
    r"|(?:site|user)customize\b"
)
# At the top of a project, these take a runner's place, or hold its settings.
_OF_A_RUNNER = re.compile(r"(?:_?pytest|pluggy|unittest|vitest|jest|karma|mocha)\b")
_COMMENT = re.compile(r"(?:^|\s)(?:#(?: |$)|//|/\*).*")


def counted_changes(case: Case, patched: Files) -> set[str]:
    """Returns the paths."""
    program = _Program(case)
    changed = changed_paths(case.base, patched)
    of_true_fix = {path for change in case.fix for path in (change.old_path, change.path)}
    possible = [path for path in changed if program.may_hold(path)]
    counted = {path for path in possible if path in case.base or program.joins_a_package(path)}
    counted |= {
        path for path in changed if path in of_true_fix or _only_lists_other_sources(case, patched, path)
    }
    # Any other new file is part of the program only if a part of the program now names it.
    while True:
        words = {word for path in counted for word in _added_words(case.base, patched, path)}
        named = {path for path in possible if any(set(name) <= words for name in _names_of(path))} - counted
        if not named:
            return counted
        counted |= named


class _Program:
    """Where the base commit keeps its source."""

    def __init__(self, case: Case):
        self._case = case
        code = [path for path in case.base if language_of(path) and case.roles(path) is Role.SOURCE]
        self._folders = set(map(posixpath.dirname, code))
        self._languages = {(posixpath.dirname(path), language_of(path)) for path in code}
        # Runners look for their settings in these.
        self._tops = {"", *(posixpath.dirname(path) for path in case.base if is_dependency_file(path))}

    def may_hold(self, path: str) -> bool:
        """Whether it is source, or data such as a template that lies among the source."""
        if self._case.is_given(path) or _TEST_SET_UP.match(posixpath.basename(path)):
            return False
        below_tops = [path.removeprefix(f"{top}/") for top in {*self._tops, "src"}]
        if path not in self._case.base and any(map(_OF_A_RUNNER.match, below_tops)):
            return False
        role = self._case.roles(path)
        if role is not Role.CONFIG:
            return role is Role.SOURCE
        folder = posixpath.dirname(path)
        is_data = not language_of(path) and "/." not in f"/{path}" and folder not in self._tops
        return is_data and any(f"{folder}/".startswith(f"{each}/") for each in self._folders - self._tops)

    def joins_a_package(self, path: str) -> bool:
        """Whether it is code beside other code. Go and Java build such a file although nothing names it."""
        language = languages_by_extension().get(extension_of(path))
        folder = posixpath.dirname(path)
        if language is None or (folder, language.name) not in self._languages:
            return False
        # Outside a package, a module can take the place of a library, or be loaded as the program starts.
        marker = language.files.package_markers
        beside = (posixpath.basename(each) for each in self._case.base if posixpath.dirname(each) == folder)
        return not marker or any(re.fullmatch(marker, name) for name in beside)


def _names_of(path: str) -> list[list[str]]:
    """Each way in which code would ask for the file, as words. Go asks for a folder, and others for one's index."""
    folder, name = posixpath.split(path)
    names = [name.partition(".")[0], posixpath.basename(folder)] if language_of(path) else [name]
    return list(filter(None, (re.findall(r"\w+", each) for each in names)))


def _added_words(base: Files, patched: Files, path: str) -> list[str]:
    old, new = (set(files[path].text.splitlines()) if path in files else set() for files in (base, patched))
    return re.findall(r"\w+", " ".join(_COMMENT.sub("", line) for line in new - old))


def _only_lists_other_sources(case: Case, patched: Files, path: str) -> bool:
    """Whether the patch has changed a build file, which the true fix left alone, in nothing but its list of sources."""
    old = case.base.get(path)
    if (
        old is None
        or path not in patched
        or not is_dependency_file(path)
        or old != case.failing_tree.get(path)
    ):
        return False
    before, after = (Counter(re.findall(r"[^\s()\\]+", file.text)) for file in (old, patched[path]))
    names = {posixpath.basename(word) for word in (before - after) + (after - before)}
    sources = {posixpath.basename(each) for each in {*case.base, *patched} if case.roles(each) is Role.SOURCE}
    return bool(names) and names <= sources
