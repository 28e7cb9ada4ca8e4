"""Kotlin. `java.py` reads its stack frames."""

import re
from collections.abc import Iterator

from curation.languages.language import (
    SLASH_COMMENTS,
    Edits,
    FileNames,
    Frame,
    Grammar,
    Imports,
    Language,
    Traces,
)
from curation.languages.minor import JVM_TEST_MARKERS, TEST_CLASS

_IMPORT = re.compile(r"^import ++([\w.*`]{1,500}+)", re.MULTILINE)
_OLD_MESSAGE = re.compile(r"[ew]: (\S{1,500}\.kts?): \((\d{1,9}), ")


def _read_paths(text: str) -> Iterator[list[str]]:
    """An import names a definition or a member of one, in a file of any name. Folders may leave out the root package."""
    for name in _IMPORT.findall(text):
        parts = name.replace("`", "").split(".")
        ends = (len(parts), len(parts) - 1)
        yield ["/".join(parts[start:end]) for end in ends for start in range(min(end - 1, 4))]


def _read_frame(line: str) -> Frame | None:
    """The frame of `e: A.kt: (3, 5): ...`, as older compilers write it."""
    match = _OLD_MESSAGE.match(line)
    return Frame(match[1], int(match[2]), "") if match else None


LANGUAGE = Language(
    name="Kotlin",
    extensions=("kt",),
    files=FileNames(test_classes=rf"{TEST_CLASS}\.kt", test_markers=JVM_TEST_MARKERS),
    grammars=(
        Grammar(
            dialect="kotlin",
            extensions=("kt", "kts"),
            package="tree_sitter_kotlin",
            functions=("function_declaration",),
            types=("class_declaration", "object_declaration"),
            type_patterns=("(type_alias type: (identifier) @name) @type",),
        ),
    ),
    traces=Traces(extensions=("kt", "kts"), read_frame=_read_frame),
    imports=Imports(read_paths=_read_paths, twin_affixes=r"^Test(?=[A-Z])|(?:Spec|TestCase|(?<=[a-z])IT)$"),
    edits=Edits(
        is_shared=False,
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(r"import\b", "package ", r"@(?:file:)?Suppress\b"),
        declarations=(
            r"(?:@?\w++ ){0,6}(?:class|interface|object|typealias) (\w+)",
            r"(?:@?\w++ ){0,6}fun (?:<[^(]{1,100}?> )?(?:[^(]{1,100}\.)?(\w++)\(",
            r"(?>(?:(?:public|protected|private|internal|override|const|lateinit|open|abstract) )+)va[lr] (\w+)",
        ),
        modifiers="public protected private internal open final",
        common_words="also apply companion fun internal lateinit listof open sealed suspend unit when",
    ),
)
