"""What a file is for, by its path and its ecosystem's conventions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache


class Role(StrEnum):
    SOURCE = "source"
    TEST = "test"
    FIXTURE = "fixture"  # data and helpers that tests use
    EXAMPLE = "example"  # examples and benchmarks
    DOCS = "docs"
    CONFIG = "config"  # build files, settings and other data
    GENERATED = "generated"  # vendored code too


_EXTENSIONS = {
    "Python": "py pyi pyx",
    "Go": "go",
    "Rust": "rs",
    "JavaScript": "js jsx mjs cjs vue svelte",
    "TypeScript": "ts tsx mts cts",
    "Java": "java",
    "Kotlin": "kt",
    "Scala": "scala",
    "Groovy": "groovy",
    "C": "c h",
    "C++": "cc cpp cxx hh hpp hxx",
    "C#": "cs",
    "Objective-C": "m mm",
    "Ruby": "rb",
    "PHP": "php",
    "Swift": "swift",
    "Shell": "sh bash zsh fish",
}
_LANGUAGES = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}

BINARY_EXTENSIONS = frozenset(
    "7z avif bin bmp bz2 class dll dylib eot exe gif gz ico jar jpeg jpg mp4 o otf pdf png pyc so svg tar tgz "
    "ttf wasm webp woff woff2 zip".split()
)

_VENDORED = {"node_modules", "vendor", "vendored", "_vendor", "third_party", "__pycache__", ".venv", ".tox"}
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
_TEST_NAME = re.compile(
    r"test_.*\.(?:py|rb|c|cc|cpp)|tests?\.(?:py|rs|c)|tests_\w+\.[ch]"
    r"|.*_(?:test|tests|unittest|spec)\.(?:py|rs|c|cc|cpp|cxx|rb|sh)"
    r"|.*[.-](?:test|spec)(?:-d)?\.[cm]?[jt]sx?"
)
_TEST_CLASS = re.compile(
    r"(?:\w*[a-z0-9A-Z](?:Tests?|TestCase|IT|Spec)|Test[A-Z]\w*)\.(?:java|kt|scala|groovy|cs|php|swift)"
)
_TEST_HELPER = re.compile(r"conftest\.py|__init__\.py|\w+_helper\.rb|.*\.config\.[cm]?[jt]s")
_GENERATED_NAME = re.compile(
    r".*(?:\.lock|\.lockb|-lock\.json|-lock\.yaml|\.min\.js|\.min\.css|\.map|\.pb\.go|\.pb\.cc|\.pb\.h|_pb2(?:_grpc)?\.pyi?"
    r"|[._]generated\.\w+|_gen\.go|\.g\.cs|\.designer\.cs)|go\.sum|zz_generated.*",
    re.IGNORECASE,
)
_DOCS_NAME = re.compile(
    r".*\.(?:md|mdx|markdown|rst|adoc|mediawiki|png|jpe?g|gif|svg|pdf)"
    r"|(?:readme|changelog|changes|news|history|authors|contributors|licen[sc]e|copying|notice)(?:[-.]\w+)?",
    re.IGNORECASE,
)
_BUILD_SCRIPT = re.compile(r"setup\.py|noxfile\.py|\.?[\w.-]*(?:\.config|\.conf|rc)\.[cm]?[jt]s|gulpfile\.js")


def extension_of(path: str) -> str:
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if stem else ""


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(extension_of(path))


@lru_cache(maxsize=2**17)
def role_of(path: str) -> Role:
    *folders, name = path.split("/")
    # Below a JVM source set, folders are packages: `src/main/java/org/x/test/` holds no tests.
    if main := re.search(r"(?:^|/)src/main/", path):
        folders = path[: main.end()].split("/")[:-1]
    root = next((depth for depth, folder in enumerate(folders) if folder in _SOURCE_ROOTS), len(folders))
    lower = [folder.lower() for folder in folders]
    outer = set(lower[:root])
    is_code = language_of(path) is not None
    if _VENDORED.intersection(lower) or _GENERATED_NAME.fullmatch(name):
        return Role.GENERATED
    if _FIXTURES.intersection(lower):
        return Role.FIXTURE
    if name.endswith("_test.go"):
        return Role.TEST
    if any(map(_TEST_FOLDER.fullmatch, folders)) or lower[:1] in (["testing"], ["spec"]):
        if "snapshots" in lower and not _is_named_as_test(name):
            return Role.FIXTURE
        is_helper = name.rpartition(".")[0].lower() in _HELPERS or bool(_HELPERS.intersection(lower[-1:]))
        return _role_among_tests(name, is_code and not (is_helper and not _is_named_as_test(name)))
    if outer & _OUTPUT and not name.endswith(".go"):
        return Role.GENERATED
    if outer & _DOCS or (not is_code and _DOCS_NAME.fullmatch(name)):
        return Role.DOCS
    if outer & _EXAMPLES:
        return Role.EXAMPLE
    if not is_code or path.startswith(".") or _BUILD_SCRIPT.fullmatch(name):
        return Role.CONFIG
    if _TEST_NAME.fullmatch(name) or (not main and _TEST_CLASS.fullmatch(name)):
        return Role.TEST
    return Role.FIXTURE if name == "conftest.py" else Role.SOURCE


def _is_named_as_test(name: str) -> bool:
    return bool(_TEST_NAME.fullmatch(name) or _TEST_CLASS.fullmatch(name))


def _role_among_tests(name: str, is_code: bool) -> Role:
    if name.lower().startswith("readme"):
        return Role.DOCS
    # Go compiles only `_test.go` files as tests.
    return (
        Role.TEST
        if is_code and not name.endswith(".go") and not _TEST_HELPER.fullmatch(name)
        else Role.FIXTURE
    )


@dataclass(frozen=True)
class Roles:
    """The conventions, after a repository's own patterns (role to globs; the first match wins)."""

    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __call__(self, path: str) -> Role:
        for role, patterns in self.overrides.items():
            if any(fnmatchcase(path, pattern) for pattern in patterns):
                return Role(role)
        return role_of(path)
