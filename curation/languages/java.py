"""Java, and the stack frames of every language on the JVM."""

import re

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

_FRAME = re.compile(
    r"\s*+(?:(?:-> )?at )?(?:[\w.@-]*+/){0,2}(?P<owner>(?>(?:[\w$]++\.)+))(?P<method>[^(.]++)"
    r"\((?:(?P<file>[\w$-]++\.(?:java|kts?|scala|groovy))(?::(?P<line>\d{1,9}))?|Native Method|Unknown Source)\)"
)


def jvm_frame(line: str) -> Frame | None:
    """The frame of `at org.x.Foo.run(Foo.java:9)`, whose path is made from the package."""
    match = _FRAME.match(line)
    if not match:
        return None
    *package, class_name = match["owner"].removesuffix(".").split(".")
    outer_class = class_name.partition("$")[0]
    file = match["file"] or f"{outer_class}.java"
    number = int(match["line"]) if match["line"] else None
    return Frame("/".join([*package, file]), number, match["owner"] + match["method"])


LANGUAGE = Language(
    name="Java",
    extensions=("java",),
    files=FileNames(
        test_classes=rf"{TEST_CLASS}\.java",
        test_markers=JVM_TEST_MARKERS,
        manifests=r"pom\.xml|build\.gradle(?:\.kts)?",
    ),
    grammars=(
        Grammar(
            dialect="java",
            extensions=("java",),
            package="tree_sitter_java",
            functions=("method_declaration", "constructor_declaration"),
            types=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
        ),
    ),
    traces=Traces(
        extensions=("java",),
        read_frame=jvm_frame,
        library_folders={r"/\.m2/repository/": ".m2/repository/"},
    ),
    imports=Imports(forms={"import": r"\s+([\w.]+)"}),
    edits=Edits(
        declarations=(
            r"(?:\w+ ){0,4}(?:class|interface|enum|record) (\w+)",
            r"(?:public|protected|private|static|abstract|default|void) [^=(]{0,200}?(\w+) ?[(=;]",
        ),
        modifiers="public protected private final",
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(r"import\b", "package (?![=:])", "@SuppressWarnings"),
        common_words="boolean byte catch class extends final finally import interface new null override package "
        "private protected public super this throw throws tostring try",
    ),
)
