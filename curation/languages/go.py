"""Go."""

import re

from curation.languages.language import SLASH_COMMENTS, Edits, FileNames, Grammar, Imports, Language, Traces

_CALL = re.compile(r"created by (\S++)|(\S+)\([^()]*+\)$")
# A line of an import block: a quoted path, perhaps with a name for it.
_IMPORTED_PATH = r'(?!return|yield)(?:\w+ )?"[\w./-]+"$'
# A field of a struct: a name and then a type.
_FIELD = r"(?!(?:return|go|defer|case|goto|break|continue|else)\b)(\w+) +[\w.*\[\]]+(?: +`.*)?$"


def _read_function(line: str, above: str) -> str:
    """The function of a frame. A goroutine's stack has each call on one line, and its place indented below."""
    call = _CALL.match(above) if line[:1].isspace() else None
    if not call:
        return ""
    return call[1] or call[2]


LANGUAGE = Language(
    name="Go",
    extensions=("go",),
    files=FileNames(
        only_tests=r"(?s:.*)_test\.go",
        data_tests=r".*\.txtar",
        generated=r".*\.pb\.go|.*_gen\.go|go\.sum|zz_generated.*",
        manifests=r"go\.mod",
        folders_are_packages=True,
    ),
    grammars=(
        Grammar(
            dialect="go",
            extensions=("go",),
            package="tree_sitter_go",
            functions=("function_declaration", "method_declaration"),
            types=("type_spec",),
        ),
    ),
    traces=Traces(
        extensions=("go",),
        read_function=_read_function,
        library_folders={
            r"/pkg/mod/": "pkg/mod/",
            r"/(?:go[\d.-]*+|go/[\d.]++/\w++|toolchain@[^/]++)/src/(?=[a-z]\w*+/)": "GOROOT/src/",
        },
    ),
    imports=Imports(forms={"import": r"""\s+['"]([^'"]+)['"]"""}),
    edits=Edits(
        declarations=(r"func (?:\([^)]*\) )?(\w+)", r"(?:type|var|const) (\w+)", _FIELD),
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(r"import\b", "package (?![=:])", _IMPORTED_PATH),
        common_words="byte const ctx err errors fmt func import interface nil package panic range struct switch "
        "testing var",
    ),
)
