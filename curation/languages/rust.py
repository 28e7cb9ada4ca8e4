"""Rust."""

import re
from typing import TYPE_CHECKING

from curation.languages.language import SLASH_COMMENTS, Edits, FileNames, Grammar, Imports, Language, Traces
from curation.languages.minor import TEST_SUFFIX

if TYPE_CHECKING:
    from tree_sitter import Node

_FOR_TESTS = re.compile(rb"#\[(?:cfg\((?:all\([^()]*)?\btest\b|(?:\w+::)*test\b)")
_NUMBERED_FUNCTION = re.compile(r"\s*+\d++: ++(?:0x\S++ - )?(\S.*)")


def _read_function(line: str, above: str) -> str:
    """The function of a frame. A backtrace has each function on a numbered line, and `at` its place below."""
    function = _NUMBERED_FUNCTION.match(above) if line.lstrip().startswith("at ") else None
    return function[1] if function else ""


def _inline_tests(data: bytes) -> list[range]:
    """The lines of each item that is compiled only for tests, with its attributes."""
    if not _FOR_TESTS.search(data):
        return []
    import tree_sitter
    import tree_sitter_rust

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
    return _test_items(parser.parse(data).root_node)


def _test_items(parent: "Node") -> list[range]:
    found = []
    attributes: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
            continue
        if node.type.endswith("comment"):
            continue
        body = node.child_by_field_name("body")
        if any(_FOR_TESTS.match(attribute.text or b"") for attribute in attributes):
            first_row, _ = attributes[0].start_point
            last_row, _ = node.end_point
            found.append(range(first_row + 1, last_row + 2))
        elif node.type == "mod_item" and body:
            found += _test_items(body)
        attributes = []
    return found


# Also `#[tokio::test]` and `#[rstest]`.
TEST_ATTRIBUTE = r"#\[(?:\w+::)*\w*test"

LANGUAGE = Language(
    name="Rust",
    extensions=("rs",),
    files=FileNames(tests=rf"(?:tests?|{TEST_SUFFIX})\.rs", manifests=r"Cargo\.toml"),
    inline_tests=_inline_tests,
    grammars=(
        Grammar(
            dialect="rust",
            extensions=("rs",),
            package="tree_sitter_rust",
            functions=("function_item",),
            types=("struct_item", "enum_item", "trait_item", "type_item", "macro_definition"),
        ),
    ),
    traces=Traces(
        extensions=("rs",),
        read_function=_read_function,
        library_folders={
            r"/registry/src/[^/]++/": "registry/",
            r"/rustc/[0-9a-f]{40}/|/rustlib/src/rust/": "rustc/",
        },
    ),
    imports=Imports(forms={"use": r"\s+(?:crate::|super::)?([\w:]+)"}, index_files=("mod",)),
    edits=Edits(
        declarations=(
            r"(?:pub(?:\(\w+\))? )?(?:(?:async|const|unsafe) )*(?:fn|struct|enum|trait|type) (\w+)",
            r"pub (\w+):",
        ),
        modifiers="pub",
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(
            r"(?:pub(?:\(\w+\))? )?(?:use|mod) (?![=:])",
            "extern crate ",
            r"#!?\[(?:allow|warn|deny|doc|rustfmt)\b",
        ),
        common_words="as_mut as_ref assert_eq async await cfg clone const crate derive dyn enum feature impl into "
        "is_empty is_none is_some let loop match mod move mut option panic pub ref self some std struct to_string "
        "trait u32 u64 u8 unsafe unwrap use usize vec where",
    ),
)
