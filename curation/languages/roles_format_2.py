"""The roles of versions that were frozen without a layout, as those of formats 1 and 2 were.

Their scores rest on this, so it never changes.
"""

import re
from functools import lru_cache
from itertools import takewhile

from curation.languages.file_kinds import Role, extension_of

_CODE = set(
    "bash c cc cjs cpp cs cts cxx fish go groovy h hh hpp hxx java js jsx kt m mjs mm mts php py pyi pyx rb rs scala sh "
    "svelte swift ts tsx vue zsh".split()
)
_VENDORED = set("vendor vendored _vendor third_party node_modules __pycache__ .venv .tox".split())
_OUTPUT = set("build dist target generated __generated__".split())
_DOCS = set("doc docs documentation changelog changelog.d changes .changeset news".split())
_EXAMPLES = set(
    "example examples bench benches benchmark benchmarks samples demo demos fuzz playground".split()
)
_FIXTURES = set("testdata test_data fixtures __fixtures__ __snapshots__ __mocks__ testfixtures".split())
_HELPERS = set("support helper helpers testutil testutils test_utils test-utils".split())
_TEST_FOLDER = re.compile(
    r"tests?|__tests(?:_\w+)?__|testsuites?|e2e|tests-\w+|[\w-]+[-_]tests|[\w.]+\.(?:Unit|Integration)?Tests?"
    r"|(?:android|integration|functional|common|jvm|int)Test|Tests"
)
_TEST = re.compile(
    r"test_.*\.(?:cc|cpp|rb|c|py)|.*_(?:test|tests|unittest|spec)\.(?:cc|cpp|cxx|rb|sh|c|py|rs)|tests?\.(?:c|py|rs)"
    r"|tests_\w+\.[ch]|.*[.-](?:test|spec)(?:-d)?\.[cm]?[jt]sx?"
)
_TEST_CLASS = re.compile(
    r"(?:\w*[a-z0-9A-Z](?:Tests?|TestCase|IT|Spec)|Test[A-Z]\w*)\.(?:cs|php|swift|groovy|java|kt|scala)"
)
_DATA_TEST = re.compile(r".+\.(?:feature|robot|slt|phpt|hurl)|.*\.txtar")
_TEST_HELPER = re.compile(r"\w+_helper\.rb|.*\.config\.[cm]?[jt]s|conftest\.py|__init__\.py")
_BUILD_SCRIPT = re.compile(r"\.?[\w.-]*(?:\.config|\.conf|rc)\.[cm]?[jt]s|gulpfile\.js|setup\.py|noxfile\.py")
_GENERATED = re.compile(
    r".*(?:\.lockb?|\.min\.(?:css|js)|\.map|[._]generated\.\w+|\.pb\.(?:cc|h|go)|\.(?:g|designer)\.cs|_gen\.go"
    r"|-lock\.(?:json|yaml)|_pb2(?:_grpc)?\.pyi?)|go\.sum|zz_generated.*",
    re.IGNORECASE,
)
_DOCS_NAME = re.compile(
    r".*\.(?:md|mdx|markdown|rst|adoc|mediawiki|png|jpe?g|gif|svg|pdf)"
    r"|(?:readme|changelog|changes|news|history|authors|contributors|licen[sc]e|copying|notice)(?:[-.]\w+)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=2**17)
def role_in_format_2(path: str) -> Role:
    source_set = re.search(r"(?:^|/)src/main/", path)
    name = path.rpartition("/")[2]
    folders = (path[: source_set.end()] if source_set else path).split("/")[:-1]
    lower = [folder.lower() for folder in folders]
    is_code = extension_of(name) in _CODE
    is_test_class = _TEST_CLASS.fullmatch(name)
    if _VENDORED.intersection(lower) or _GENERATED.fullmatch(name):
        return Role.GENERATED
    if _DATA_TEST.fullmatch(name) or re.search(r"(?:^|/)testdata/scripts?/[^/]+\.txt$", path):
        return Role.TEST
    if _FIXTURES.intersection(lower):
        return Role.FIXTURE
    if name.endswith("_test.go"):
        return Role.TEST
    if any(map(_TEST_FOLDER.fullmatch, folders)) or lower[:1] in (["testing"], ["spec"]):
        return _among_tests(name, lower, is_named=bool(_TEST.fullmatch(name) or is_test_class))
    outer = {
        each.lower()
        for each in takewhile(lambda each: each not in ("src", "lib", "pkg", "internal"), folders)
    }
    if outer & _OUTPUT and not name.endswith(".go"):
        return Role.GENERATED
    if outer & _DOCS or (not is_code and _DOCS_NAME.fullmatch(name)):
        return Role.DOCS
    if outer & _EXAMPLES:
        return Role.EXAMPLE
    if not is_code or path.startswith(".") or _BUILD_SCRIPT.fullmatch(name):
        return Role.CONFIG
    if _TEST.fullmatch(name) or (is_test_class and not source_set):
        return Role.TEST
    return Role.FIXTURE if name == "conftest.py" else Role.SOURCE


def _among_tests(name: str, folders: list[str], *, is_named: bool) -> Role:
    if "snapshots" in folders and not is_named:
        return Role.FIXTURE
    if name.lower().startswith("readme"):
        return Role.DOCS
    is_helper = not is_named and (name.rpartition(".")[0].lower() in _HELPERS or folders[-1] in _HELPERS)
    if is_helper or extension_of(name) not in _CODE or name.endswith(".go") or _TEST_HELPER.fullmatch(name):
        return Role.FIXTURE
    return Role.TEST
