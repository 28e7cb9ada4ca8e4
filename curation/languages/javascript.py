"""JavaScript, and the single-file components of Vue and Svelte."""

from curation.languages.language import SLASH_COMMENTS, Edits, FileNames, Grammar, Imports, Language, Traces

_QUOTED = r"""['"]([^'"]+)['"]"""
# The start of the names that TypeScript shares.
TEST_STEM = r".*[.-](?:test|spec)(?:-d)?"
CONFIG_STEM = r"[\w.-]*\.(?:config|conf)"

GRAMMAR = Grammar(
    dialect="javascript",
    extensions=("js", "jsx", "mjs", "cjs"),
    package="tree_sitter_javascript",
    functions=("function_declaration", "generator_function_declaration", "method_definition"),
    types=("class_declaration",),
    function_patterns=(
        "(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @whole",
    ),
)

LANGUAGE = Language(
    name="JavaScript",
    extensions=("js", "jsx", "mjs", "cjs", "vue", "svelte"),
    files=FileNames(
        tests=rf"{TEST_STEM}\.[cm]?jsx?",
        test_helpers=r".*\.config\.[cm]?js",
        generated=r".*(?:\.lockb|-lock\.json|-lock\.yaml|\.min\.js)",
        build_scripts=rf"{CONFIG_STEM}\.[cm]?js|[Gg](?:ulp|runt)file\.js|[tj]sconfig.*\.json",
        manifests=r"package\.json",
        vendored_folders=("node_modules",),
    ),
    grammars=(GRAMMAR,),
    traces=Traces(
        extensions=("js", "jsx", "mjs", "mjsx", "cjs", "cjsx", "vue", "svelte"),
        library_folders={"/node_modules/": "node_modules/"},
        runtime_prefixes=("node:", "internal/modules/"),
    ),
    imports=Imports(
        forms={"from": rf"\s+{_QUOTED}", "import": rf"\s+{_QUOTED}", "require": rf"\({_QUOTED}\)"},
        index_files=("index",),
    ),
    edits=Edits(
        declarations=(
            r"(?:export )?(?:default )?(?:async )?function\*? (\w+)",
            r"export (?:const|let|class|interface|type|enum) (\w+)",
        ),
        modifiers="export readonly",
        comment_lines=SLASH_COMMENTS,
        trailing_comment="//",
        wiring_lines=(r"import\b",),
        common_words="async await catch class const export extends finally from function import let new null this "
        "throw try typeof var yield",
    ),
)
