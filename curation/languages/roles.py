"""What a file is for, by its path and its ecosystem's conventions."""

import fnmatch
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from curation.languages.language import FileNames
from curation.languages.registry import all_languages, any_of, languages_by_extension

if TYPE_CHECKING:
    from pathspec import PathSpec, Pattern


class Role(StrEnum):
    """What a file is for."""

    SOURCE = "source"
    TEST = "test"
    FIXTURE = "fixture"  # data and helpers that tests use
    EXAMPLE = "example"  # examples and benchmarks
    DOCS = "docs"
    CONFIG = "config"  # build files, settings and other data
    GENERATED = "generated"  # vendored code too


# The published corpus profile leaves out exactly these, so the list is frozen.
BINARY_EXTENSIONS = frozenset(
    "7z avif bin bmp bz2 class dll dylib eot exe gif gz ico jar jpeg jpg mp4 o otf pdf png pyc so svg tar tgz "
    "ttf wasm webp woff woff2 zip".split()
)

_VENDORED = {"vendor", "vendored", "_vendor", "third_party"}
# Under a source root these are ordinary package names, as in `src/build/` or `org/example/`.
_OUTPUT = {"build", "dist", "target", "generated", "__generated__"}
_DOCS = {"doc", "docs", "documentation", "changelog", "changelog.d", "changes", ".changeset", "news"}
_EXAMPLES = {
    "example",
    "examples",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "samples",
    "demo",
    "demos",
    "fuzz",
    "playground",
}
_SOURCE_ROOTS = {"src", "lib", "pkg", "internal"}
_FIXTURES = {
    "testdata",
    "test_data",
    "fixtures",
    "__fixtures__",
    "__snapshots__",
    "__mocks__",
    "testfixtures",
}
_HELPERS = {"support", "helper", "helpers", "testutil", "testutils", "test_utils", "test-utils"}
_TEST_FOLDER = re.compile(
    r"tests?|__tests(?:_\w+)?__|testsuites?|e2e|tests-\w+|[\w-]+[-_]tests|[\w.]+\.(?:Unit|Integration)?Tests?"
    r"|(?:android|integration|functional|common|jvm|int)Test|Tests"
)
# These hold tests only at the top of a repository.
_TOP_TEST_FOLDERS = {"testing", "spec"}
_MAIN_SOURCE_SET = re.compile(r"(?:^|/)src/main/")
_GENERATED_IN_ANY_LANGUAGE = r".*(?:\.lock|\.min\.css|\.map|[._]generated\.\w+)"
# Gherkin, Robot Framework, SQL logic tests, PHP's tests and Hurl.
_DATA_TESTS_OF_ANY_LANGUAGE = r".+\.(?:feature|robot|slt|phpt|hurl)"
# Go's script tests are text archives too, although they end in `.txt`.
_SCRIPT_TEST = re.compile(r"(?:^|/)testdata/scripts?/[^/]+\.txt$")
_DOCS_NAME = re.compile(
    r".*\.(?:md|mdx|markdown|rst|adoc|mediawiki|png|jpe?g|gif|svg|pdf)"
    r"|(?:readme|changelog|changes|news|history|authors|contributors|licen[sc]e|copying|notice)(?:[-.]\w+)?",
    re.IGNORECASE,
)


class _Conventions:
    """The `FileNames` of all languages together."""

    def __init__(self) -> None:
        names = [language.files for language in all_languages()]
        self.tests = re.compile(any_of(each.tests for each in names))
        self.test_classes = re.compile(any_of(each.test_classes for each in names))
        self.only_tests = re.compile(any_of(each.only_tests for each in names))
        self.data_tests = re.compile(
            any_of([_DATA_TESTS_OF_ANY_LANGUAGE, *(each.data_tests for each in names)])
        )
        self.test_helpers = re.compile(any_of(each.test_helpers for each in names))
        self.fixtures = re.compile(any_of(each.fixtures for each in names))
        self.build_scripts = re.compile(any_of(each.build_scripts for each in names))
        generated = [_GENERATED_IN_ANY_LANGUAGE, *(each.generated for each in names)]
        self.generated = re.compile(any_of(generated), re.IGNORECASE)
        self.vendored_folders = _VENDORED.union(*(each.vendored_folders for each in names))
        self.suffixes_with_only_tests = _suffixes(lambda files: bool(files.only_tests))
        self.suffixes_never_built = _suffixes(lambda files: files.has_no_output_folders)


def _suffixes(has_convention: Callable[[FileNames], bool]) -> tuple[str, ...]:
    languages = [language for language in all_languages() if has_convention(language.files)]
    return tuple(f".{extension}" for language in languages for extension in language.extensions)


_conventions = cache(_Conventions)


def extension_of(path: str) -> str:
    """In lower case and without the dot. A name such as `.gitignore` has none."""
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if stem else ""


def language_of(path: str) -> str | None:
    """The name of the file's language, or None if it is not code."""
    language = languages_by_extension().get(extension_of(path))
    return language.name if language else None


@lru_cache(maxsize=2**17)
def role_of(path: str) -> Role:
    """The first convention that fits decides."""
    conventions = _conventions()
    *folders, name = path.split("/")
    # Below a JVM source set, folders are packages: `src/main/java/org/x/test/` holds no tests.
    source_set = _MAIN_SOURCE_SET.search(path)
    if source_set:
        folders = path[: source_set.end()].removesuffix("/").split("/")
    lower_folders = [folder.lower() for folder in folders]
    if conventions.vendored_folders.intersection(lower_folders) or conventions.generated.fullmatch(name):
        return Role.GENERATED
    if conventions.data_tests.fullmatch(name) or _SCRIPT_TEST.search(path):
        return Role.TEST
    if _FIXTURES.intersection(lower_folders):
        return Role.FIXTURE
    if conventions.only_tests.fullmatch(name):
        return Role.TEST
    if any(map(_TEST_FOLDER.fullmatch, folders)) or (folders and lower_folders[0] in _TOP_TEST_FOLDERS):
        return _role_among_tests(name, lower_folders)
    outer_folders = {folder.lower() for folder in takewhile(lambda each: each not in _SOURCE_ROOTS, folders)}
    is_code = language_of(name) is not None
    if outer_folders & _OUTPUT and not name.endswith(conventions.suffixes_never_built):
        return Role.GENERATED
    if outer_folders & _DOCS or (not is_code and _DOCS_NAME.fullmatch(name)):
        return Role.DOCS
    if outer_folders & _EXAMPLES:
        return Role.EXAMPLE
    if not is_code or path.startswith(".") or conventions.build_scripts.fullmatch(name):
        return Role.CONFIG
    if conventions.tests.fullmatch(name) or (not source_set and conventions.test_classes.fullmatch(name)):
        return Role.TEST
    return Role.FIXTURE if conventions.fixtures.fullmatch(name) else Role.SOURCE


def _role_among_tests(name: str, lower_folders: Sequence[str]) -> Role:
    """The role of a file somewhere below a folder of tests."""
    conventions = _conventions()
    is_named_as_test = conventions.tests.fullmatch(name) or conventions.test_classes.fullmatch(name)
    if "snapshots" in lower_folders and not is_named_as_test:
        return Role.FIXTURE
    if name.lower().startswith("readme"):
        return Role.DOCS
    stem = name.rpartition(".")[0].lower()
    if not is_named_as_test and (stem in _HELPERS or lower_folders[-1] in _HELPERS):
        return Role.FIXTURE
    if language_of(name) is None or name.endswith(conventions.suffixes_with_only_tests):
        return Role.FIXTURE
    return Role.FIXTURE if conventions.test_helpers.fullmatch(name) else Role.TEST


@dataclass(frozen=True)
class Roles:
    """What each of a repository's files is for: by its own patterns, of which the first match wins, then by convention."""

    # The patterns of each role, as in gitignore.
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Format 1 stored patterns that match the whole path, and in which `*` crosses folders.
    is_format_1: bool = False

    def __call__(self, path: str, *, generated: bool = False) -> Role:
        """Returns the file's role. `generated` says that the file is marked as a generator's output."""
        for role, patterns in self.overrides.items():
            if _path_spec(tuple(patterns), self.is_format_1).match_file(path):
                return Role(role)
        return Role.GENERATED if generated else role_of(path)

    def having(self, roles: Container[Role], paths: Iterable[str]) -> list[str]:
        """Those of the paths that have one of the roles."""
        role = self if self.overrides else role_of
        return [path for path in paths if role(path) in roles]


@cache
def _path_spec(patterns: tuple[str, ...], is_format_1: bool) -> "PathSpec[Pattern]":
    from pathspec import PathSpec, RegexPattern

    if is_format_1:
        return PathSpec([RegexPattern("^" + fnmatch.translate(pattern)) for pattern in patterns])
    return PathSpec.from_lines("gitignore", patterns)
