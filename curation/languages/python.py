"""Python."""

import re

from curation.languages.language import (
    HASH_COMMENTS,
    Declaration,
    Edits,
    Fact,
    FileNames,
    Frame,
    Grammar,
    Imports,
    Language,
    Traces,
)
from curation.languages.minor import TEST_SUFFIX

_FRAME = re.compile(r'File "(?P<path>[^"]{1,500}+)", line (?P<line>\d{1,9})(?:, in (?P<function>\S++))?')
# Directives and fields of reStructuredText, which give away a line of a docstring.
_DOCSTRING_LINES = (r"\.\. \w+::", ":(?:param|return|raise)")
_PYTEST_SETTINGS = r"pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini"
# A list in TOML, or the rest of the line with the indented ones below it.
_VALUE = r" *= *(\[[^\]]*+\]|.*+(?>(?:\n[ \t]++\S.*+)*))"


def _read_frame(line: str) -> Frame | None:
    match = _FRAME.search(line)
    if not match:
        return None
    return Frame(match["path"], int(match["line"]), match["function"] or "")


LANGUAGE = Language(
    name="Python",
    extensions=("py", "pyi", "pyx"),
    files=FileNames(
        tests=rf"(?:test_.*|tests?|{TEST_SUFFIX})\.py",
        test_helpers=r"conftest\.py|__init__\.py",
        fixtures=r"conftest\.py",
        generated=r".*_pb2(?:_grpc)?\.pyi?",
        build_scripts=r"noxfile\.py|setup\.cfg|tox\.ini",
        manifests=r"setup\.py|pyproject\.toml",
        package_markers=r"__init__\.py",
        declarations=(
            Declaration(_PYTEST_SETTINGS, rf"(?m)^\s*testpaths{_VALUE}", Fact.TESTS),
            Declaration(_PYTEST_SETTINGS, rf"(?m)^\s*python_files{_VALUE}", Fact.TESTS, names_files=True),
        ),
        vendored_folders=("__pycache__", ".venv", ".tox"),
    ),
    grammars=(
        Grammar(
            dialect="python",
            extensions=("py", "pyi"),
            package="tree_sitter_python",
            functions=("function_definition",),
            types=("class_definition",),
        ),
    ),
    traces=Traces(
        extensions=("py", "pyx"),
        read_frame=_read_frame,
        # The quoted path and the word `line` are the surest sign of a frame.
        precedence=1,
        library_folders={
            r"/(?:site|dist)-packages/": "site-packages/",
            r"/lib/(?:python|pypy)\d[\d.]*+t?/|/Python/[\d.]++/\w++/Lib/": "lib/python/",
        },
        runtime_prefixes=("<frozen", "<string"),
    ),
    imports=Imports(
        forms={"from": r"\s+([\w.]+)\s+import", "import": r"\s+([\w.]+)"}, index_files=("__init__",)
    ),
    edits=Edits(
        declarations=(r"(?:async )?(?:def|class) (\w+)", r"([A-Z][A-Z_0-9]+) ?[=:]"),
        comment_lines=(*HASH_COMMENTS, *_DOCSTRING_LINES),
        trailing_comment="#",
        wiring_lines=(r"import\b", r"from \S+ import\b"),
        common_words="and async await bytes class def elif except finally from import none not pass raise self "
        "super try with yield __init__ __name__",
        indented_extensions=("py",),
    ),
)
