"""PHP."""

import re
from collections.abc import Iterator

from curation.languages.language import (
    SLASH_COMMENTS,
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
from curation.languages.minor import TEST_CLASS

# An indented `use` mixes in a trait, and imports nothing.
_USE = re.compile(r"^use (?:function |const )?\\?([\w\\]{1,500}+)(?:\{([^{}]{1,2000}+)\})?", re.MULTILINE)
_REQUIRE = re.compile(r"""\b(?:require|include)(?:_once)?\b[^'";\n]{0,80}+['"]/?([^'"\n]{1,500}\.php)['"]""")
# `#0 a.php(12): f()`, whose function is the one that is called there, and `in a.php on line 12`.
_PLACE = re.compile(r"(?<![^\s(])([^\s(]{1,500}\.php)(?:\((?=\d++\))| on line )(\d{1,9})")


def _read_paths(text: str) -> Iterator[list[str]]:
    for prefix, group in _USE.findall(text):
        for member in group.strip(", \r\n").split(","):
            parts = (prefix + member.strip().partition(" ")[0]).split("\\")
            # An autoloader maps the first parts, usually a vendor and a package, to a folder of any name.
            yield ["/".join(parts[start:]) + ".php" for start in range(min(len(parts), 3))]
    for path in _REQUIRE.findall(text):
        yield [f"./{path}", path]


def _read_frame(line: str) -> Frame | None:
    match = _PLACE.search(line) if ".php" in line else None
    return Frame(match[1], int(match[2]), "") if match else None


LANGUAGE = Language(
    name="PHP",
    extensions=("php",),
    files=FileNames(
        test_classes=rf"{TEST_CLASS}\.php",
        test_helpers=r"bootstrap\.php|(?:Abstract\w*)?TestCase\w*\.php",
        test_markers=r"function test|@test\b|#\[Test\b|\b(?:it|test)\(['\"]",
        build_scripts=r"phpstan.*|phpunit.*|psalm.*|rector\.php",
        manifests=r"composer\.json",
        declarations=(
            Declaration(r"composer\.json", r'"autoload"\s*:([^}]*)', Fact.PACKAGE),
            Declaration(r"phpunit\.xml.*", r"(?s)<testsuites>(.*?)</testsuites>", Fact.TESTS),
        ),
    ),
    grammars=(
        Grammar(
            dialect="php",
            extensions=("php",),
            package="tree_sitter_php",
            loader="language_php",
            functions=("function_definition", "method_declaration"),
            types=("class_declaration", "interface_declaration", "trait_declaration", "enum_declaration"),
            # Without the `<?php` above it, code is text.
            parses_in_blocks=False,
        ),
    ),
    traces=Traces(
        extensions=("php",),
        read_frame=_read_frame,
        library_folders={r"/vendor/(?=[^/]++/[^/]++/.{0,300}\.php)": "vendor/"},
    ),
    imports=Imports(read_paths=_read_paths, twin_affixes=r"(?:Spec|TestCase|Cest)$"),
    edits=Edits(
        is_shared=False,
        # `#[` starts an attribute.
        comment_lines=(*SLASH_COMMENTS, r"#(?!\[)"),
        trailing_comment="// #",
        wiring_lines=(
            r"(?<![ \t])use [\w\\]",
            r"namespace \w",
            r"(?:require|include)(?:_once)?[ (]",
            r"<\?php\s*+$",
        ),
        declarations=(
            r"(?:\w++ ){0,4}function &?(\w+)",
            r"(?:\w++ ){0,3}(?:class|interface|trait|enum|const) (?:\w++ (?=\w++ =))?(\w+)",
            r"(?:public|protected|private) [^$(=]{0,100}+\$(\w+)",
        ),
        modifiers="public protected private final readonly",
        common_words="array echo elseif empty foreach instanceof isset mixed namespace parent php unset __construct",
    ),
)
