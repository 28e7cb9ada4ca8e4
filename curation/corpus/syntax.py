"""A file's real definitions, by tree-sitter."""

import importlib
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from curation.languages.roles import extension_of

if TYPE_CHECKING:
    from tree_sitter import Parser, Query

_SCRIPT = "function_declaration generator_function_declaration class_declaration method_definition"
_TYPESCRIPT = (
    f"{_SCRIPT} abstract_class_declaration interface_declaration type_alias_declaration enum_declaration"
)
# Each dialect's module, the function that gives its grammar, and its nodes that define a name.
_GRAMMARS = {
    "python": ("python", "language", "function_definition class_definition"),
    "go": ("go", "language", "function_declaration method_declaration type_spec"),
    "rust": ("rust", "language", "function_item struct_item enum_item trait_item type_item macro_definition"),
    "javascript": ("javascript", "language", _SCRIPT),
    "typescript": ("typescript", "language_typescript", _TYPESCRIPT),
    "tsx": ("typescript", "language_tsx", _TYPESCRIPT),
    "java": (
        "java",
        "language",
        "class_declaration interface_declaration enum_declaration record_declaration method_declaration "
        "constructor_declaration",
    ),
}
_BOUND_FUNCTION = (
    "(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @whole"
)
_DIALECTS = {"py": "python", "pyi": "python", "go": "go", "rs": "rust", "java": "java", "tsx": "tsx"}
_DIALECTS |= dict.fromkeys(("js", "jsx", "mjs", "cjs"), "javascript") | dict.fromkeys(
    ("ts", "mts", "cts"), "typescript"
)
# Larger files are generated or minified, and some take a parser minutes.
_MAX_PARSED_CHARS = 500_000


class Definition(NamedTuple):
    start_line: int
    end_line: int
    name: str
    is_function: bool


def dialect_of(path: str) -> str:
    return _DIALECTS.get(extension_of(path), "")


def definitions(text: str, dialect: str) -> list[Definition]:
    """In order, outer before inner. What a function defines inside itself is left out."""
    from tree_sitter import QueryCursor

    if not dialect or len(text) > _MAX_PARSED_CHARS:
        return []
    parser, query = _tools(dialect)
    tree = parser.parse(text.encode())
    found = []
    for _, captures in QueryCursor(query).matches(tree.root_node):
        [whole], [name] = captures["whole"], captures["name"]
        is_function = any(word in whole.type for word in ("function", "method", "constructor", "variable"))
        found.append(
            Definition(
                whole.start_point[0] + 1, whole.end_point[0] + 1, (name.text or b"").decode(), is_function
            )
        )
    outer: list[Definition] = []
    for definition in sorted(found, key=lambda its: (its.start_line, -its.end_line)):
        if not (outer and outer[-1].is_function and definition.start_line <= outer[-1].end_line):
            outer.append(definition)
    return outer


@cache
def _tools(dialect: str) -> tuple["Parser", "Query"]:
    from tree_sitter import Language, Parser, Query

    module, function, nodes = _GRAMMARS[dialect]
    language = Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
    patterns = [f"({node} name: (_) @name) @whole" for node in nodes.split()] + [_BOUND_FUNCTION] * (
        _SCRIPT in nodes
    )
    return Parser(language), Query(language, "\n".join(patterns))
