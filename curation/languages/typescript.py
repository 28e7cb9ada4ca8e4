"""TypeScript, whose imports and comments are JavaScript's."""

from dataclasses import replace

from curation.languages import javascript
from curation.languages.language import FileNames, Language, Traces

_GRAMMAR = replace(
    javascript.GRAMMAR,
    dialect="typescript",
    extensions=("ts", "mts", "cts"),
    package="tree_sitter_typescript",
    loader="language_typescript",
    types=(
        *javascript.GRAMMAR.types,
        "abstract_class_declaration",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
    ),
)

LANGUAGE = Language(
    name="TypeScript",
    extensions=("ts", "tsx", "mts", "cts"),
    files=FileNames(
        tests=rf"{javascript.TEST_STEM}\.[cm]?tsx?",
        test_helpers=r".*\.config\.[cm]?ts",
        build_scripts=rf"{javascript.CONFIG_STEM}\.[cm]?ts",
    ),
    grammars=(_GRAMMAR, replace(_GRAMMAR, dialect="tsx", extensions=("tsx",), loader="language_tsx")),
    traces=Traces(extensions=("ts", "tsx", "mts", "mtsx", "cts", "ctsx")),
    imports=javascript.LANGUAGE.imports,
    edits=javascript.LANGUAGE.edits,
)
