"""What a folder is for: by what the project says of it, and else by its name and its place."""

import re
from dataclasses import dataclass, replace
from functools import cache

from curation.languages.file_kinds import Role
from curation.languages.language import Fact
from curation.languages.registry import all_languages

# These names count at any depth.
_VENDORED = {"vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty", "__generated__"}
_FIXTURES = re.compile(
    r"test[-_]?(?:data|fixtures|assets)|_*fixtures?_*|__(?:snapshots|mocks)__", re.IGNORECASE
)
_TEST_SUPPORT = re.compile(r"(?:.*[-_.])?test(?:ing|s)?[-_.]?(?:util|helper|support)\w*", re.IGNORECASE)
_TESTS = re.compile(
    r"[Tt]ests?|__tests(?:_\w+)?__|testsuites?|e2e|tests-\w+|[\w-]+[-_]tests|[\w.]*\.\w*Tests?|\w*[a-z\d]Tests?"
)
# Among tests, these hold what serves them.
HELPERS = {"support", "helper", "helpers", "snapshots", "mocks", "resources"}
# Below a JVM source set, folders are the packages of a name such as `org.example.test`.
_MAIN_SOURCE_SET = re.compile(r"(?:^|/)src/(?:main|\w+Main)/(?:java|kotlin|scala|groovy|resources)$")


def _each(role: Role, names: str) -> dict[str, Role]:
    return dict.fromkeys(names.split(), role)


# These count at the top of a project, and as the last word of a project's own name.
_PROJECTS = {
    **_each(Role.DOCS, "doc docs documentation website"),
    **_each(
        Role.EXAMPLE, "example examples bench benches benchmark benchmarks jmh sample samples demo demos"
    ),
    **_each(Role.EXAMPLE, "fuzz fuzzing playground docs_src"),
}
# These count only at the top of a project.
_AT_TOP = {
    **_PROJECTS,
    **_each(Role.SOURCE, "src source sources lib include app pkg internal templates"),
    **_each(Role.TEST, "testing spec specs"),
    **_each(Role.DOCS, "changelog changelog.d .changeset man"),
    **_each(Role.CONFIG, "build buildsrc build-logic cmake m4 gradle"),
    **_each(Role.GENERATED, "vendor deps external extern dist target generated"),
}
# Where every folder is a package, these are as likely the names of the program's own.
MAY_BE_PACKAGES = {"deps", "external", "extern", "dist", "target", "spec", "specs"}


@dataclass(frozen=True)
class Area:
    """A folder's purpose, which those below it inherit."""

    # None for a folder of no known purpose. Its code is source, and its other files are not.
    role: Role | None = None
    # Completes "The file lies ...".
    where: str = "outside any folder of a known purpose"
    # The folder is the top of a project, or the one with which the tests begin.
    is_top: bool = False
    # No name of a folder below counts.
    is_sealed: bool = False
    # Among tests: a file here is no test unless it is named as one.
    is_support: bool = False


ROOT = Area(is_top=True)
_BY_FACT = {
    Fact.PACKAGE: Area(Role.SOURCE, "which is a package of the project"),
    Fact.IMPORTED: Area(Role.SOURCE, "which the source imports"),
    Fact.TESTS: Area(Role.TEST, "which the project's settings name as tests", is_top=True),
    Fact.TOOLING: Area(Role.CONFIG, "whose scripts stand beside the source, which does not import them"),
    Fact.VENDORED: Area(Role.GENERATED, "which has a licence of its own"),
}


def enter(parent: Area, folder: str, fact: Fact | None) -> Area:
    """Returns the area of a folder, from its parent's and from what the project says of it."""
    name = folder.rpartition("/")[2]
    inherited = replace(parent, is_top=False)
    if parent.is_sealed or parent.role is Role.GENERATED:
        return inherited
    if fact in _BY_FACT:
        return replace(_BY_FACT[fact], where=f"in {folder}/, {_BY_FACT[fact].where}")
    if name.lower() in _vendored_folders():
        return Area(Role.GENERATED, f"in {folder}/, which is named as other people's code")
    # Examples often double as end-to-end tests.
    has_own_tests = parent.role is Role.EXAMPLE and _TESTS.fullmatch(name)
    if parent.role not in (None, Role.SOURCE, Role.TEST) and not has_own_tests:
        return inherited
    if _FIXTURES.fullmatch(name):
        return Area(Role.FIXTURE, f"in {folder}/, which is named as the tests' data")
    is_support = fact is Fact.SUPPORT or bool(_TEST_SUPPORT.fullmatch(name))
    if is_support or (parent.role is Role.TEST and name.lower() in HELPERS):
        return Area(
            Role.TEST, f"in {folder}/, which serves the tests", is_top=fact is Fact.PROJECT, is_support=True
        )
    if parent.role is Role.TEST:
        return inherited
    if _TESTS.fullmatch(name):
        return Area(Role.TEST, f"in {folder}/, which is named as tests", is_top=True)
    if _MAIN_SOURCE_SET.search(folder):
        return Area(Role.SOURCE, f"in the source set {folder}/", is_sealed=True)
    if role := _role_by_name(name.lower(), parent, is_project=fact is Fact.PROJECT):
        return Area(role, f"in {folder}/, by its name and its place in the project", is_top=role is Role.TEST)
    return ROOT if fact is Fact.PROJECT else inherited


def _role_by_name(name: str, parent: Area, *, is_project: bool) -> Role | None:
    if parent.is_top and name in _AT_TOP and not (is_project and _AT_TOP[name] is Role.SOURCE):
        return _AT_TOP[name]
    if is_project or (parent.is_top and name.endswith(("-docs", "-examples", "_examples"))):
        return _PROJECTS.get(re.split(r"[-_.]", name)[-1])
    if parent.role is None and name == "vendor":
        return Role.GENERATED
    # Rails keeps its catalogues in `config/locales`.
    if parent.role is None and name in ("locale", "locales"):
        return Role.SOURCE
    if name == "jmh":
        return Role.EXAMPLE
    return Role.CONFIG if name.startswith(".") else None


@cache
def _vendored_folders() -> set[str]:
    return _VENDORED.union(*(language.files.vendored_folders for language in all_languages()))
