"""C, and what C++ shares with it."""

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
from curation.languages.minor import TEST_SUFFIX

_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+[<"]([^>"\n]{1,500}+)[>"]', re.MULTILINE)
# `#1 0x4f in run(int) a.c:3` of a sanitizer, and `#1  0x4f in run (x=1) at a.c:3` or `#0  run () at a.c:3` of gdb.
_NUMBERED_FUNCTION = re.compile(
    r"\s*+#\d++ ++(?:0x[0-9a-f]++ in )?((?>(?:\(anonymous namespace\)|[^(]){1,500}))"
)
_MSVC_PLACE = re.compile(
    r"\s*+(?:\d++>)?((?:[A-Za-z]:)?[^\s:(]{1,500}\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx))\((\d{1,9})\) ?:"
)


def _read_paths(text: str) -> Iterator[list[str]]:
    for path in _INCLUDE.findall(text):
        # `<vector>` is the standard library's.
        if "." in path:
            yield [f"./{path}", path]


def read_function(line: str, above: str) -> str:
    """The function of a numbered frame, without its return type and its arguments."""
    match = _NUMBERED_FUNCTION.match(line)
    if not match:
        return ""
    # A sanitizer prints no arguments for C, so the place follows the name.
    words = [word for word in match[1].partition("<")[0].split() if not re.search(r":\d", word)]
    return words[-1].removeprefix("namespace)::") if words else ""


def _read_frame(line: str) -> Frame | None:
    """The frame of `a.cpp(12): error`, as MSVC and the tests that it builds write it."""
    match = _MSVC_PLACE.match(line)
    return Frame(match[1], int(match[2]), "") if match else None


GRAMMAR = Grammar(
    dialect="c",
    extensions=("c",),
    package="tree_sitter_c",
    functions=("preproc_function_def",),
    types=(),
    # Without the brackets of a declarator, a "function" is an unknown macro before a block.
    function_patterns=(
        "(function_definition declarator: [(function_declarator) (pointer_declarator)] @name) @whole",
    ),
    type_patterns=(
        *(f"({kind}_specifier name: (_) @name body: (_)) @type" for kind in ("struct", "union", "enum")),
        "(type_definition declarator: (_) @name) @type",
    ),
    name_wrappers=(
        "function_declarator",
        "pointer_declarator",
        "parenthesized_declarator",
        "array_declarator",
    ),
)
IMPORTS = Imports(read_paths=_read_paths, twin_affixes=r"^tests?-|[-_.](?:unittests?|spec|inl|impl)$")
# These cover C++ too, since a `.h` file may be in either language.
EDITS = Edits(
    is_shared=False,
    comment_lines=SLASH_COMMENTS,
    trailing_comment="//",
    wiring_lines=(r"# *+include\b", r"# *+pragma (?:once|warning|\w++ diagnostic)\b", r"using namespace\b"),
    declarations=(
        r"# *+define (\w+)",
        r"(?:typedef )?(?:enum class|struct|union|enum|class) (\w++) *+(?:final\b|[{:]|$)",
        r"typedef [^(;]{1,200}?(?:\(\*)?(\w++)[;)]",
        r"using (\w++) =",
        r"(?!(?:return|else|case|goto|new|delete|throw|co_\w++)\b)(?:\w[\w:<>,]*+[ *&]++){1,8}(?>(?:\w++::)*)~?(\w++)\(",
    ),
    modifiers="static inline extern constexpr explicit virtual",
    common_words="auto define double elif endif extern goto ifdef ifndef include inline long null short sizeof "
    "typedef uint8_t uint32_t uint64_t int64_t union unsigned constexpr decltype delete explicit namespace "
    "noexcept nullptr operator static_cast template typename using vector virtual",
)


LANGUAGE = Language(
    name="C",
    extensions=("c", "h"),
    files=FileNames(
        tests=rf"(?:test_.*|tests?|{TEST_SUFFIX})\.c|tests_\w+\.[ch]",
        test_helpers=r"(?!tests_).*\.h",
        test_markers=r"\b(?:\w*TEST\w*|main|test_\w+)\s*\(",
        generated=r".*\.pb\.h",
    ),
    grammars=(GRAMMAR,),
    traces=Traces(
        extensions=("c", "h"),
        read_function=read_function,
        read_frame=_read_frame,
        library_folders={r"\.sdk/usr/include/": "/usr/include/", r"/\.conan2?/": ".conan/"},
        runtime_prefixes=("/usr/include/", "/usr/local/include/", "/usr/lib/gcc/", "../sysdeps/", "../csu/"),
    ),
    imports=IMPORTS,
    edits=EDITS,
)
