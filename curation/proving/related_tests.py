"""Which files hold tests, and which of them are likeliest to meet some changed code. Only their text is read."""

import re
from collections import Counter
from collections.abc import Sequence

from curation.languages.file_kinds import Role, language_of
from curation.mining.edits import names_in
from curation.proving.case import Case
from curation.repos.diffs import FileChange
from curation.retrieval.related_files import subject_of
from curation.sandbox.tree import File

_A_TEST = re.compile(
    r"""(?mx) \b(?:def|function|void)[ ]test | ^func[ ](?:\([^)]*\)[ ])?(?:Test(?!Main\()|Example|Fuzz)
    | \#\[(?:\w+::)*\w*test | ^\s*[@\[](?:\w+\.)*(?:\w*Test|Fact|Theory)\b
    | ^\s*(?:await[ ])?(?:describe|it|test|specify|suite)(?:\.\w+)*(?:[(`]|[ ]['"])
    | ^\s*\w*(?:TEST|SCENARIO)\w*[ ]*\("""
)


def holds_tests(path: str, file: File) -> bool:
    """False for a helper. A test file in no known language, such as a list of cases, is taken at its word."""
    return not language_of(path) or _A_TEST.search(file.text) is not None


def related_tests(case: Case, changes: Sequence[FileChange]) -> dict[str, float]:
    """Returns the existing test files that the change keeps, each with its nearness to these edits, nearest first.

    A name in an edit counts for less the more files use it. A twin counts as a name that no other file uses.
    """
    paths = case.roles.having([Role.TEST], filter(case.fixed_tree.__contains__, case.base))
    texts = {
        path: case.base[path].text
        for path in paths
        if language_of(path) and holds_tests(path, case.base[path])
    }
    edited = names_in(hunk.text for change in changes for hunk in case.hunks.get(change.path, ()))
    shared = {path: edited.intersection(re.findall(r"\w+", text)) for path, text in texts.items()}
    users = Counter(name for names in shared.values() for name in names)
    subjects = {subject_of(change.old_path) for change in changes}
    nearness = {
        path: round(sum(1 / users[name] for name in sorted(names)), 6) + (subject_of(path) in subjects)
        for path, names in shared.items()
    }
    return dict(sorted(nearness.items(), key=lambda item: (-item[1], item[0])))
