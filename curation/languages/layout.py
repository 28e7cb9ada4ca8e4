"""A repository's layout, and the role that it gives each file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from curation.core.jsonl import digest
from curation.languages.areas import HELPERS, ROOT, Area, enter
from curation.languages.file_kinds import BINARY_EXTENSIONS, Role, extension_of
from curation.languages.language import Fact
from curation.languages.registry import all_languages, any_of, languages_by_extension

# What each pattern of `FileNames` has besides those of the languages.
_IN_ANY_LANGUAGE = {
    "generated": r".*(?:\.lock|\.min\.css|\.map|\.mo|[._]generated\.\w+)",
    # Gherkin, Robot Framework, SQL logic tests, PHP's tests, Hurl and Bats.
    "data_tests": r".+\.(?:feature|robot|slt|phpt|hurl|bats)",
    "build_scripts": r"\..*|(?:(?:GNU)?[Mm]akefile|Dockerfile)(?:[-.].*)?|CMakeLists\.txt|meson\.build|BUILD(?:\.bazel)?"
    r"|.*\.(?:cmake|cmake\.in|mk|ac|m4|bzl|gradle|gradle\.kts|pro|api|typed|ps1|bat|cmd)|gradle\.properties|requirements.*\.txt",
}
# Go's script tests are text archives too, although they end in `.txt`.
_SCRIPT_TEST = re.compile(r"(?:^|/)testdata/scripts?/[^/]+\.txt$")
# Among tests, a driver runs these, and they are no data of other tests.
_TEST_OF_A_DRIVER = re.compile(r".*\.(?:test|t|tst)|[^.]*[Tt]est")
_DOCUMENT = re.compile(
    r".*\.(?:md|mdx|markdown|rst|adoc|rdoc|mediawiki|png|jpe?g|gif|svg|pdf|\d)", re.IGNORECASE
)
_DOCS_NAME = re.compile(
    r"(?:\d*-?release_?-?notes|readme|changelog|changes|news|history|authors|contribut(?:ors|ing)|licen[sc]e|copying"
    r"|notice|todo|install|bugs|thanks)(?:[-.]\w+)?",
    re.IGNORECASE,
)
# Grammars, templates, schemas, styles and catalogues of messages are part of a program wherever they lie.
_LOADED = set(
    "y yy l ll g4 pest peg lark jinja jinja2 j2 erb haml slim tmpl gotmpl hbs mustache ejs twig cshtml razor "
    "proto thrift graphql sql css scss less po pot resx".split()
)
# Java's messages lie in the folders of their package, also where a project does not follow Maven's layout.
_RESOURCE_BUNDLE = re.compile(r"(?:^|/)(?:res|resources?|src|i18n)/(?:[a-z]\w*/){2,}[^/]+\.properties$")


class Ruling(NamedTuple):
    """A file's role, and the rule that decided it."""

    role: Role
    # Completes "It ...".
    rule: str


@dataclass(frozen=True)
class Layout:
    """What a repository says of its own folders and files. `repos/survey.py` finds that out.

    A frozen version stores its layouts, and its scores rest on the rules here and in `areas.py` as well.
    """

    # By path. A folder's has no slash at its end.
    facts: Mapping[str, Fact] = field(default_factory=dict, compare=False, repr=False)
    # Stands for the facts in comparisons and in the keys of caches.
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprint", digest(self.facts))


@cache
def is_named(kind: str) -> re.Pattern[str]:
    """Returns one pattern for a field of `FileNames`, in all languages together."""
    patterns = [_IN_ANY_LANGUAGE.get(kind, ""), *(getattr(each.files, kind) for each in all_languages())]
    return re.compile(any_of(patterns), re.IGNORECASE if kind == "generated" else 0)


@lru_cache(maxsize=2**16)
def area_of(layout: Layout, folder: str) -> Area:
    if not folder:
        return ROOT
    return enter(area_of(layout, folder.rpartition("/")[0]), folder, layout.facts.get(folder))


@lru_cache(maxsize=2**17)
def ruling_on(layout: Layout, path: str) -> Ruling:
    """Returns what the first rule that fits says."""
    folder, _, name = path.rpartition("/")
    area = area_of(layout, folder)
    language = languages_by_extension().get(extension_of(name))
    if is_named("generated").fullmatch(name):
        return Ruling(Role.GENERATED, "is named as a lock file, or as a generator's output")
    if area.role is Role.GENERATED:
        return Ruling(area.role, f"lies {area.where}")
    if is_named("data_tests").fullmatch(name) or _SCRIPT_TEST.search(path):
        return Ruling(Role.TEST, "is a test that a driver runs")
    if area.role is Role.FIXTURE:
        return Ruling(area.role, f"lies {area.where}")
    if layout.facts.get(path) is Fact.TESTS or is_named("only_tests").fullmatch(name):
        return Ruling(Role.TEST, "holds tests")
    if area.role is Role.TEST:
        return _among_tests(name, area, layout.facts.get(path))
    if not language and _is_document(name, area):
        return Ruling(Role.DOCS, "is named as a document or a picture")
    if area.role in (Role.DOCS, Role.EXAMPLE, Role.CONFIG):
        return Ruling(area.role, f"lies {area.where}")
    if layout.facts.get(path) is Fact.TOOLING:
        return Ruling(Role.CONFIG, "is a shell script beside the source")
    is_module = language and language.grammars and area.role is Role.SOURCE and not name.startswith(".")
    if _is_build_file(name) and not is_module:
        return Ruling(Role.CONFIG, "is named as a build file, or as a tool's settings")
    return _code(name, area, layout.facts.get(path)) if language else _data(path, area)


def has_a_tests_name(name: str) -> bool:
    return any(is_named(kind).fullmatch(name) for kind in ("tests", "test_classes", "only_tests"))


def _is_document(name: str, area: Area) -> bool:
    """Among the source, `history.html` is a page of the program."""
    may_be_loaded = area.role is Role.SOURCE and extension_of(name) not in ("", "txt")
    return bool(_DOCUMENT.fullmatch(name) or (_DOCS_NAME.fullmatch(name) and not may_be_loaded))


def _is_build_file(name: str) -> bool:
    return any(is_named(kind).fullmatch(name) for kind in ("build_scripts", "manifests"))


def _code(name: str, area: Area, fact: Fact | None) -> Ruling:
    may_be_test_class = area.role is None and fact is not Fact.PACKAGE
    if is_named("tests").fullmatch(name) or (may_be_test_class and is_named("test_classes").fullmatch(name)):
        return Ruling(Role.TEST, "is named as a test")
    if is_named("fixtures").fullmatch(name):
        return Ruling(Role.FIXTURE, "is named as code that serves the tests")
    return Ruling(Role.SOURCE, f"is code, and lies {area.where}")


def _data(path: str, area: Area) -> Ruling:
    extension = extension_of(path)
    if extension in _LOADED or _RESOURCE_BUNDLE.search(path):
        return Ruling(Role.SOURCE, "is a grammar, template, schema, style sheet or catalogue of messages")
    if area.role is Role.SOURCE and extension and extension not in BINARY_EXTENSIONS:
        return Ruling(Role.SOURCE, f"ships with the code, since it lies {area.where}")
    return Ruling(Role.CONFIG, f"is no code, and lies {area.where}")


def _among_tests(name: str, area: Area, fact: Fact | None) -> Ruling:
    language = languages_by_extension().get(extension_of(name))
    is_test = has_a_tests_name(name)
    if name.lower().startswith("readme") and not area.is_support:
        return Ruling(Role.DOCS, "is named as a document")
    if name in ("CMakeLists.txt", "Makefile") or (area.is_top and not language and _is_build_file(name)):
        return Ruling(Role.CONFIG, "is named as a build file")
    if fact is Fact.SUPPORT or is_named("test_helpers").fullmatch(name):
        return Ruling(Role.FIXTURE, f"holds no tests, and lies {area.where}")
    if not is_test and (area.is_support or name.rpartition(".")[0].lower() in {*HELPERS, "util", "utils"}):
        return Ruling(Role.FIXTURE, f"serves the tests, and lies {area.where}")
    if (language and not language.files.only_tests) or _TEST_OF_A_DRIVER.fullmatch(name):
        return Ruling(Role.TEST, f"lies {area.where}")
    return Ruling(Role.FIXTURE, f"is no test itself, and lies {area.where}")
