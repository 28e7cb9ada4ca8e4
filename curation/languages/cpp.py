"""C++, whose includes, comments and stack frames are C's."""

from dataclasses import replace

from curation.languages import c
from curation.languages.language import FileNames, Language, Traces
from curation.languages.minor import TEST_CLASS

_EXTENSIONS = ("cc", "cpp", "cxx", "hh", "hpp", "hxx", "ipp", "inl", "tpp", "cppm")
_GRAMMAR = replace(
    c.GRAMMAR,
    dialect="cpp",
    # A `.h` file may be in either language, and this grammar reads both.
    extensions=(*_EXTENSIONS, "h"),
    package="tree_sitter_cpp",
    types=("alias_declaration", "concept_definition"),
    function_patterns=(
        *c.GRAMMAR.function_patterns,
        "(function_definition declarator: [(reference_declarator) (qualified_identifier)] @name) @whole",
    ),
    type_patterns=(
        *c.GRAMMAR.type_patterns,
        "(class_specifier name: (_) @name body: (_)) @type",
        # This is how `class EXPORT Foo {}` is parsed.
        "(function_definition type: [(class_specifier) (struct_specifier)] declarator: (identifier) @name) @type",
    ),
    name_wrappers=(
        *c.GRAMMAR.name_wrappers,
        "reference_declarator",
        "qualified_identifier",
        "template_function",
        "template_type",
    ),
)


LANGUAGE = Language(
    name="C++",
    extensions=_EXTENSIONS,
    files=FileNames(
        tests=r"(?:test_.*|.*[-_.](?:tests?|unittest))\.(?:cc|cpp|cxx)",
        test_classes=rf"{TEST_CLASS}\.(?:cc|cpp|cxx)",
        test_helpers=r".*\.(?:hh|hpp|hxx|ipp|inl|tpp)",
        test_markers=r"\b(?:\w*TEST\w*|SCENARIO|main|static_assert)\s*\(",
        generated=r".*\.pb\.cc|.*amalgamat\w+\.[ch](?:pp)?",
        build_scripts=r"conanfile\.\w+|vcpkg\.json",
        vendored_folders=("gtest", "gmock", "googletest", "googlemock"),
    ),
    grammars=(_GRAMMAR,),
    traces=Traces(
        extensions=_EXTENSIONS,
        read_function=c.read_function,
        library_folders={r"/include/c\+\+/": "include/c++/", "/libsanitizer/": "libsanitizer/"},
    ),
    imports=c.IMPORTS,
    edits=c.EDITS,
)
