"""A file's real definitions, by the tree-sitter grammar of its language."""

import importlib
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from curation.languages.file_kinds import extension_of
from curation.languages.language import Grammar
from curation.languages.registry import all_languages

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Query

_GRAMMARS = {grammar.dialect: grammar for language in all_languages() for grammar in language.grammars}
_DIALECTS = {extension: grammar.dialect for grammar in _GRAMMARS.values() for extension in grammar.extensions}
# Larger files are generated or minified, and some take a parser minutes.
_MAX_PARSED_CHARS = 500_000
# A blank line, before a word, a decorator or a comment that is not indented.
_BLOCK_GAP = re.compile(r"\n\n(?=[A-Za-z@#]|//|/\*)")


class Definition(NamedTuple):
    """A function or a type, with its lines counted from 1."""

    start_line: int
    end_line: int
    name: str
    is_function: bool


def dialect_of(path: str) -> str:
    """The name of the grammar that parses the file, or the empty string."""
    return _DIALECTS.get(extension_of(path), "")


def is_well_formed(path: str, text: str) -> bool:
    """Whether the file is in a known language, and parses without an error."""
    dialect = dialect_of(path)
    return bool(dialect) and not _parsed(text, dialect).has_error


def definitions(text: str, dialect: str) -> list[Definition]:
    """In order, outer before inner. What a function defines inside itself is left out."""
    if not dialect or len(text) > _MAX_PARSED_CHARS:
        return []
    found = _all_definitions(text, dialect)
    found.sort(key=lambda definition: (definition.start_line, -definition.end_line))
    kept: list[Definition] = []
    for definition in found:
        is_local = kept and kept[-1].is_function and definition.start_line <= kept[-1].end_line
        if not is_local:
            kept.append(definition)
    return kept


def _all_definitions(text: str, dialect: str) -> list[Definition]:
    """Stands for parsing the whole text. Versions of a file share most top-level blocks, so each is parsed once."""
    if not _GRAMMARS[dialect].parses_in_blocks:
        return _definitions_below(_parsed(text, dialect), dialect)
    found = []
    lines_before = 0
    for block in _BLOCK_GAP.split(text):
        in_block = _block_definitions(block, dialect)
        if in_block is None:
            # The cut was inside a string or a comment, or the file has a fault.
            return _definitions_below(_parsed(text, dialect), dialect)
        for start, end, name, is_function in in_block:
            found.append(Definition(lines_before + start, lines_before + end, name, is_function))
        lines_before += block.count("\n") + 2
    return found


@lru_cache(maxsize=2**13)
def _block_definitions(block: str, dialect: str) -> list[Definition] | None:
    """The definitions in a block, or None unless it is whole by itself."""
    root = _parsed(f"{block}\n", dialect)
    return None if root.has_error else _definitions_below(root, dialect)


def _parsed(text: str, dialect: str) -> "Node":
    parser, _ = _parser_and_query(_GRAMMARS[dialect])
    # Kotlin's scanner never returns from an annotation that ends the text.
    return parser.parse(f"{text}\n".encode()).root_node


def _definitions_below(root: "Node", dialect: str) -> list[Definition]:
    from tree_sitter import QueryCursor

    grammar = _GRAMMARS[dialect]
    _, query = _parser_and_query(grammar)
    found = []
    for _, captures in QueryCursor(query).matches(root):
        [whole] = captures.get("whole") or captures["type"]
        [name] = captures["name"]
        start_row, _ = whole.start_point
        end_row, end_column = whole.end_point
        # A macro's node takes in the line break after it.
        if end_column == 0 and end_row > start_row:
            end_row -= 1
        is_function = "whole" in captures
        found.append(Definition(start_row + 1, end_row + 1, _bare_name(name, grammar), is_function))
    return found


def _bare_name(node: "Node", grammar: Grammar) -> str:
    while node.type in grammar.name_wrappers and node.named_children:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or node.named_children[-1]
    return (node.text or b"").decode()


@cache
def _parser_and_query(grammar: Grammar) -> tuple["Parser", "Query"]:
    from tree_sitter import Language, Parser, Query

    load = getattr(importlib.import_module(grammar.package), grammar.loader)
    language = Language(load())
    patterns = [
        *(f"({node} name: (_) @name) @whole" for node in grammar.functions),
        *(f"({node} name: (_) @name) @type" for node in grammar.types),
        *grammar.function_patterns,
        *grammar.type_patterns,
    ]
    return Parser(language), Query(language, "\n".join(patterns))
