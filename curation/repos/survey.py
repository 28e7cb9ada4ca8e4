"""Finds out what a repository says of its own layout: in its manifests, its packages, its licences and its imports."""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import orjson

from curation.core.cache import Cache
from curation.core.errors import DataError
from curation.core.resources import code_digest
from curation.languages.areas import MAY_BE_PACKAGES, Area
from curation.languages.file_kinds import Role, extension_of, language_of
from curation.languages.language import Declaration, Fact
from curation.languages.layout import Layout, area_of, has_a_tests_name, is_named, ruling_on
from curation.languages.registry import all_languages, languages_by_extension
from curation.repos.git import Repository
from curation.repos.importing import imported_by_source

_YEAR_SECONDS = 365 * 86_400
_MOST_YEARS = 16
_LICENCE = re.compile(r"(?:\w+-)?(?:licen[sc]e|copying)(?:[-.]\w+)?", re.IGNORECASE)
_TOOLING = set("script scripts tool tools util utils tasks hack ci dev devtools misc support".split())
_ENDS_AS_A_TEST = re.compile(r".*(?:Tests?|IT|[-_.](?:tests?|spec))\.\w+")
_WORD = re.compile(r"[\w.*/-]+")


def layout_of(repository: Repository, commit: str | None = None) -> Layout:
    """Returns the layout at a commit. Without one it is that of the whole history, as one commit a year shows it."""
    if commit:
        return _layout(repository, (commit,), is_yearly=False)
    head = repository.resolve("HEAD")
    # A kept copy of someone's clone has their newer work under these refs.
    newest = repository.text("rev-list", "--max-count=1", "--glob=refs/arb/*", *filter(None, [head]))
    return _layout(repository, tuple(dict.fromkeys(filter(None, [head, newest]))), is_yearly=True)


@lru_cache(maxsize=64)
def _layout(repository: Repository, tips: tuple[str, ...], *, is_yearly: bool) -> Layout:
    if not tips:
        return Layout()
    cache = Cache("layouts")
    key = f"{code_digest('languages', 'repos')}:{tips}:{is_yearly}"
    if saved := cache.get(key):
        return Layout({path: Fact(fact) for path, fact in orjson.loads(saved).items()})
    commits = [*_one_a_year(repository, tips[0]), *tips] if is_yearly else tips
    blobs: dict[str, str] = {}
    for commit in dict.fromkeys(commits):
        # One commit that a damaged clone cannot read says little that the others do not.
        with suppress(DataError):
            blobs |= {each.path: each.blob for each in repository.tree(commit) if not each.is_submodule}
    # A manifest holds only text.
    layout = _Survey(
        repository, {path: blob for path, blob in blobs.items() if path.isprintable()}, tips[0]
    ).layout()
    cache.put(key, orjson.dumps(layout.facts))
    return layout


def _one_a_year(repository: Repository, tip: str) -> list[str]:
    """Returns the last commit of each year, oldest first."""
    last_of: dict[int, str] = {}
    with suppress(DataError):
        for line in repository.text("rev-list", "--first-parent", "--timestamp", tip).splitlines():
            seconds, commit = line.split()
            last_of.setdefault(int(seconds) // _YEAR_SECONDS, commit)
    return list(last_of.values())[:_MOST_YEARS][::-1]


class _Survey:
    """One survey of some files, given by their blobs. Each step builds on what the earlier ones have found."""

    def __init__(self, repository: Repository, blobs: Mapping[str, str], tip: str):
        self._repository = repository
        self._blobs = blobs
        self._tip = tip
        self._layout = Layout()
        # The code files at any depth below each folder. Every folder is a key.
        self._code_below: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(blobs):
            for folder in _folders_above(path):
                self._code_below[folder] += [path] if language_of(path) else []

    def layout(self) -> Layout:
        for step in (self._projects, self._packages, self._declared, self._vendored, self._tooling):
            self._add(step())
        self._add(self._misnamed())
        self._add(self._by_content())
        return self._layout

    def _add(self, facts: Iterable[tuple[str, Fact]]) -> None:
        found = {path: fact for path, fact in facts if path}
        self._layout = Layout(dict(sorted({**self._layout.facts, **found}.items())))

    def _area(self, folder: str) -> Area:
        return area_of(self._layout, folder)

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        return [path for path in self._blobs if pattern.fullmatch(posixpath.basename(path))]

    def _texts(self, paths: Sequence[str]) -> dict[str, str]:
        contents = {}
        with suppress(DataError):
            contents = dict(self._repository.read_available({self._blobs[path] for path in paths}))
        blobs = {path: self._blobs[path] for path in paths}
        return {
            path: contents[blob].decode(errors="replace") for path, blob in blobs.items() if blob in contents
        }

    def _projects(self) -> Iterator[tuple[str, Fact]]:
        packages = set(map(posixpath.dirname, self._named(is_named("package_markers"))))
        for path in self._named(is_named("manifests")):
            folder = posixpath.dirname(path)
            # Inside a package, `setup.py` is a module like any other.
            is_module = folder and folder in packages and language_of(path)
            if not is_module and self._area(folder).role not in (Role.FIXTURE, Role.GENERATED):
                yield folder, Fact.PROJECT

    def _packages(self) -> Iterator[tuple[str, Fact]]:
        """Finds the outermost packages, and those that are only named like tests."""
        packages = set(map(posixpath.dirname, self._named(is_named("package_markers"))))
        for folder in packages:
            parent = posixpath.dirname(folder)
            if parent not in packages and self._area(folder).role is None and not self._area(folder).is_top:
                yield folder, Fact.PACKAGE
            is_inner = parent in packages and self._area(parent).role in (None, Role.SOURCE)
            area = self._area(folder)
            if is_inner and area.role is Role.TEST and (area.is_support or not self._has_tests(folder)):
                yield folder, Fact.PACKAGE

    def _declared(self) -> Iterator[tuple[str, Fact]]:
        for declaration in (each for language in all_languages() for each in language.files.declarations):
            for manifest, text in self._texts(self._named(re.compile(declaration.manifest))).items():
                if found := re.search(declaration.pattern, text):
                    places = self._places_in(found, posixpath.dirname(manifest), declaration)
                    yield from ((place, declaration.fact) for place in places)

    def _places_in(self, found: re.Match[str], top: str, declaration: Declaration) -> Iterator[str]:
        """Yields what a declaration names. It gives a purpose to what has none, and changes no known one."""
        if not found.re.groups:
            yield from [top] if self._area(top).role in (None, Role.SOURCE) else []
            return
        for word in _WORD.findall(found[1]):
            place = posixpath.normpath(posixpath.join(top, word))
            if place in self._code_below and self._area(place).role is None and not self._area(place).is_top:
                yield place
            elif declaration.names_files and not word.startswith("*."):
                below = self._code_below[top] if top else self._blobs
                named = [path for path in below if fnmatch.fnmatch(posixpath.basename(path), word)]
                yield from (path for path in named if ruling_on(self._layout, path).role is Role.SOURCE)

    def _vendored(self) -> Iterator[tuple[str, Fact]]:
        """Finds the folders deep in a project that have another licence than any project of the repository."""
        licences = self._named(_LICENCE)
        own = {self._blobs[path] for path in licences if self._area(posixpath.dirname(path)).is_top}
        for path in licences:
            folder = posixpath.dirname(path)
            parent = self._area(posixpath.dirname(folder))
            is_deep = parent.role in (Role.SOURCE, Role.TEST) and folder not in self._layout.facts
            is_package = any(
                is_named("package_markers").fullmatch(posixpath.basename(each))
                for each in self._code_below[folder]
            )
            if is_deep and not is_package and not language_of(path) and self._blobs[path] not in own:
                yield from [(folder, Fact.VENDORED)] if self._code_below[folder] else []

    def _tooling(self) -> Iterator[tuple[str, Fact]]:
        """Finds the developers' own scripts, in a project whose source is elsewhere."""
        named = {folder for folder in self._code_below if posixpath.basename(folder).lower() in _TOOLING}
        with_source = {
            top
            for folder in self._code_below.keys() - named
            if self._area(folder).role is Role.SOURCE and named.isdisjoint(_folders_above(folder))
            for top in ("", *_folders_above(folder))
        }
        for folder in named:
            top = posixpath.dirname(folder)
            if self._area(top).is_top and self._area(top).role is None and top in with_source:
                yield folder, Fact.TOOLING
        code = [path for path in self._blobs if language_of(path)]
        shell = [path for path in code if language_of(path) == "Shell"]
        if with_source and 2 * len(shell) < len(code):
            for path in shell:
                if self._area(posixpath.dirname(path)).role is None and named.isdisjoint(
                    _folders_above(path)
                ):
                    yield path, Fact.TOOLING

    def _misnamed(self) -> Iterator[tuple[str, Fact]]:
        """Finds the folders whose name says that they are no source, and that the source imports all the same."""
        doubtful = []
        for folder, code in self._code_below.items():
            role, outer = self._area(folder).role, self._area(posixpath.dirname(folder)).role
            if code and outer in (None, Role.SOURCE) and not self._has_tests(folder):
                is_test_like = role in (Role.TEST, Role.FIXTURE) and outer is Role.SOURCE
                is_doubted = is_test_like or role in (Role.DOCS, Role.EXAMPLE, Role.CONFIG)
                doubtful += [folder] if is_doubted or self._is_own_package(folder) else []
        for folder in imported_by_source(doubtful, self._repository, self._tip, self._blobs, self._layout):
            yield folder, Fact.IMPORTED

    def _is_own_package(self, folder: str) -> bool:
        files = [path for path in self._code_below[folder] if posixpath.dirname(path) == folder]
        languages = [languages_by_extension().get(extension_of(path)) for path in files]
        is_by_name = posixpath.basename(folder) in MAY_BE_PACKAGES
        return (
            is_by_name and bool(files) and all(each and each.files.folders_are_packages for each in languages)
        )

    def _has_tests(self, folder: str) -> bool:
        is_among_tests = self._area(folder).role in (Role.TEST, Role.FIXTURE)
        return is_among_tests and any(
            has_a_tests_name(posixpath.basename(path)) for path in self._code_below[folder]
        )

    def _by_content(self) -> Iterator[tuple[str, Fact]]:
        """Reads the files whose name and place do not settle whether they hold tests."""
        markers = {extension: each.files.test_markers for extension, each in languages_by_extension().items()}
        roles = {
            path: ruling_on(self._layout, path).role
            for path in self._blobs
            if markers.get(extension_of(path))
        }
        unsettled = [path for path, role in roles.items() if self._is_unsettled(path, role)]
        for path, text in self._texts(unsettled).items():
            holds_tests = bool(re.search(markers[extension_of(path)], text))
            if holds_tests != (roles[path] is Role.TEST):
                is_among_tests = self._area(posixpath.dirname(path)).role is Role.TEST
                yield path, Fact.TESTS if holds_tests else Fact.SUPPORT if is_among_tests else Fact.PACKAGE

    def _is_unsettled(self, path: str, role: Role) -> bool:
        folder, _, name = path.rpartition("/")
        area = self._area(folder)
        if area.role is Role.TEST:
            return role is Role.TEST and not _ENDS_AS_A_TEST.fullmatch(name)
        is_code = role in (Role.SOURCE, Role.TEST) and not area.is_sealed
        return is_code and bool(is_named("test_classes").fullmatch(name))


def _folders_above(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]
