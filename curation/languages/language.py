"""The definition of a language. Only the name and the extensions are required."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class Frame:
    """A place in a source file that a stack trace or a compiler's message names."""

    path: str
    line: int | None
    # The function, or the empty string where the trace names none.
    symbol: str


class Fact(StrEnum):
    """What a repository says of one of its folders or files."""

    # A folder with a manifest. The names of the folders in it count as they do at the repository's top.
    PROJECT = "project"
    # A part of the program, whatever its name says.
    PACKAGE = "package"
    IMPORTED = "imported"
    TESTS = "tests"
    # It is among the tests, and holds none.
    SUPPORT = "support"
    TOOLING = "tooling"
    VENDORED = "vendored"


@dataclass(frozen=True)
class Declaration:
    """Where a project's settings say what some of its folders are."""

    # A pattern for the name of the file.
    manifest: str
    # It is searched in that file. Its group lists the folders, and without a group it is about the file's own.
    pattern: str
    fact: Fact
    # The group lists patterns of files' names instead.
    names_files: bool = False


@dataclass(frozen=True, kw_only=True)
class FileNames:
    """What the name of a file says of its role. Each pattern must match a whole name, without folders."""

    # Tests, wherever they are.
    tests: str = ""
    # Tests that are named after a class. Among the source, such a file is one only if it has `test_markers`.
    test_classes: str = ""
    # For a toolchain that itself decides what is a test: these are, and no other file of the language is.
    only_tests: str = ""
    # Tests that are data, which a driver runs. They are tests even in a folder of fixtures.
    data_tests: str = ""
    # Code that holds no tests although it is in a folder of tests.
    test_helpers: str = ""
    # Unlike the others, this is searched in a file's text. It tells tests from the code that serves them.
    test_markers: str = ""
    # Code that serves the tests, wherever it is.
    fixtures: str = ""
    # Lock files and the output of generators, in any letter case.
    generated: str = ""
    build_scripts: str = ""
    # Files that make their folder the top of a project.
    manifests: str = ""
    # Names, not patterns, of folders that hold other people's code or a tool's cache.
    vendored_folders: tuple[str, ...] = ()
    # Files that make their folder a package.
    package_markers: str = ""
    # Every folder that holds its code is one.
    folders_are_packages: bool = False
    declarations: tuple[Declaration, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Grammar:
    """A tree-sitter grammar, and its nodes that define a name."""

    # Unique among all grammars.
    dialect: str
    extensions: tuple[str, ...]
    # The Python package, which is imported when a file is first parsed, and its function that gives the grammar.
    package: str
    loader: str = "language"
    # Types of node with a `name` field. What a function defines inside itself is not listed as a symbol.
    functions: tuple[str, ...]
    types: tuple[str, ...]
    # Query patterns for functions that have no such node. Each captures `@name` and `@whole`.
    function_patterns: tuple[str, ...] = ()
    # The same for types. Each captures `@name` and `@type`.
    type_patterns: tuple[str, ...] = ()
    # Types of node that hold a name and more, as `*Foo::bar(int x)` does. The name inside is the symbol.
    name_wrappers: tuple[str, ...] = ()
    # False where a top-level block means something else without the text above it.
    parses_in_blocks: bool = True


@dataclass(frozen=True, kw_only=True)
class Traces:
    """How a language's files appear in stack traces and in a compiler's messages."""

    # `path:line` is a frame when the path has one of these extensions.
    extensions: tuple[str, ...] = ()
    # The function of such a frame, or "", from its line and the line above. The default reads
    # `path:line: in function` and `at function (path:line)`.
    read_function: Callable[[str, str], str] | None = None
    # For frames that are not written as `path:line`: the frame on a line, if it has one.
    read_frame: Callable[[str], Frame | None] | None = None
    # Where the `read_frame` of two languages both accept a line, the higher one is believed.
    precedence: int = 0
    # For each place where libraries are installed, a pattern, and the prefix that an excerpt shows instead.
    library_folders: Mapping[str, str] = field(default_factory=dict)
    # How the paths of the runtime's own frames start.
    runtime_prefixes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Imports:
    """How one file names another."""

    # For each keyword, a pattern for what follows it, whose only group is the module or path.
    # These are tried on the files of every language that has no `read_paths`.
    forms: Mapping[str, str] = field(default_factory=dict)
    # The stems of the files that stand for their folder.
    index_files: tuple[str, ...] = ()
    # Given a file's text: for each import, the paths that it may mean, the likeliest first. `./a/b.h` starts at the
    # file's folder, and `a/b.h` at any. `a/b` is the file in `a` that defines `b`, and `a/*` those that the text names.
    read_paths: Callable[[str], Iterable[list[str]]] | None = None
    # A pattern for what a file's stem has over its twin's, besides the affixes that `words.twin_stem` takes off.
    twin_affixes: str = ""


@dataclass(frozen=True, kw_only=True)
class Edits:
    """What tells an edit that changes behaviour from one that does not.

    Files embed other languages, so the patterns of all shared rules, except those for comments, are tried together.
    Each must therefore be too specific to match ordinary code of another language.
    """

    # False for rules that hold only in the language's own files, where no other patterns are tried.
    is_shared: bool = True
    # Patterns for the start of a comment line, after its indentation.
    comment_lines: tuple[str, ...] = ()
    # The signs that start a comment after code. One counts only with a space on either side.
    trailing_comment: str = ""
    # Patterns for the start of imports, module lists and linter directives, after their indentation.
    wiring_lines: tuple[str, ...] = ()
    # Patterns for the start of a line that declares a name, after its indentation. The only group is the name.
    declarations: tuple[str, ...] = ()
    # Keywords that can come and go on a declaration while its users stay as they are.
    modifiers: str = ""
    # Keywords and everyday names, in lower case. Two files that share one have nothing in common.
    common_words: str = ""
    # The extensions of files in which indentation has a meaning.
    indented_extensions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Language:
    """All that file roles, chunking, retrieval, log reading and mining know of one language."""

    # As reports show it.
    name: str
    # In lower case and without the dot, like every extension here.
    extensions: tuple[str, ...]
    files: FileNames = field(default_factory=FileNames)
    # For a language that keeps tests inside source files: the lines of each, from 1, given the file's bytes.
    inline_tests: Callable[[bytes], list[range]] | None = None
    grammars: tuple[Grammar, ...] = ()
    traces: Traces = field(default_factory=Traces)
    imports: Imports = field(default_factory=Imports)
    edits: Edits = field(default_factory=Edits)


# `//`, `/*`, and the star that continues a block comment.
SLASH_COMMENTS = ("//", r"/\*", r"\*(?:/| |$)")
# Not `#include` or `#[derive]`.
HASH_COMMENTS = ("#(?: |$|#)",)
