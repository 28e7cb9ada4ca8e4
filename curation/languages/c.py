"""C."""

from curation.languages.language import SLASH_COMMENTS, Edits, FileNames, Imports, Language
from curation.languages.minor import TEST_SUFFIX

LANGUAGE = Language(
    name="C",
    extensions=("c", "h"),
    files=FileNames(
        tests=rf"(?:test_.*|tests?|{TEST_SUFFIX})\.c|tests_\w+\.[ch]",
        test_helpers=r"(?!tests_).*\.h",
        test_markers=r"\b(?:\w*TEST\w*|main|test_\w+)\s*\(",
        generated=r".*\.pb\.h",
    ),
    imports=Imports(forms={"#include": r"""\s+[<"]([^>"]+)[>"]"""}),
    edits=Edits(
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(r"#include\b",),
        common_words="char const enum size_t static struct switch void",
    ),
)
