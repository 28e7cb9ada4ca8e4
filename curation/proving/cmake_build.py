"""What a configured CMake build says of its programs and of its tests."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from curation.proving.results import reports

_WORD = re.compile(r'\[(=*)\[(.*?)\]\1\]|"((?:[^"\\]|\\.)*)"|([^\s()]+)', re.DOTALL)
_CALL = re.compile(r"(?m)^\s*(add_test|set_tests_properties)\((.*)\)$")
# How the scripts that discover a program's tests after its build are told where to run them.
_DISCOVERY = re.compile(r"TEST_EXECUTABLE=(\S+) .*?TEST_WORKING_DIR=(\S+)")


class _Path(msgspec.Struct, frozen=True):
    path: str


class _Dependency(msgspec.Struct, frozen=True):
    id: str


class Target(msgspec.Struct, frozen=True):
    """A target, as CMake's file API lists it."""

    id: str
    name: str
    type: str
    paths: dict[str, str]
    sources: list[_Path] = []
    artifacts: list[_Path] = []
    dependencies: list[_Dependency] = []


@dataclass
class CTest:
    name: str
    words: list[str]
    folder: str
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Program:
    target: str
    # These two are as the tests see them.
    path: str
    folder: str
    variables: list[str]


class CMakeBuild:
    def __init__(self, on_host: Path, build: str, tree: str, folder: str):
        """`build` and `tree` are as the tests see them, and `folder` is the project's in the tree."""
        self._build = build
        self._tree = tree
        self._folder = folder
        self._targets = list(_read_targets(on_host))
        self.tests = [
            test for text in reports(on_host, r"(?:.*/)?CTestTestfile\.cmake") for test in self._read(text)
        ]
        rules = b"".join(reports(on_host, r"build\.ninja")).decode(errors="replace")
        self._folders = dict(_DISCOVERY.findall(rules))

    def programs_of(self, path: str) -> list[Program]:
        """Returns the programs that a source file is compiled into, itself or through a library."""
        owners = [target for target in self._targets if path in self._sources(target)]
        programs = [target for target in owners if target.type == "EXECUTABLE"]
        if not programs:
            ids = {target.id for target in owners}
            users = [target for target in self._targets if ids & {each.id for each in target.dependencies}]
            programs = [target for target in users if target.type == "EXECUTABLE"]
        return [self._program(target) for target in programs if target.artifacts]

    def programs_in(self, test: CTest) -> list[Program]:
        programs = [target for target in self._targets if target.type == "EXECUTABLE" and target.artifacts]
        return [
            self._program(target)
            for target in programs
            if any(self._place(target) in word for word in test.words)
        ]

    def files_in(self, test: CTest) -> list[str]:
        """Returns the paths in the tree that a test's command names."""
        places = [posixpath.join(test.folder, word.rpartition("=")[2]) for word in test.words]
        return [
            posixpath.relpath(place, self._tree) for place in places if place.startswith(f"{self._tree}/")
        ]

    @property
    def sources(self) -> set[str]:
        return {path for target in self._targets for path in self._sources(target)}

    def _sources(self, target: Target) -> list[str]:
        return [posixpath.normpath(posixpath.join(self._folder, source.path)) for source in target.sources]

    def _place(self, target: Target) -> str:
        return posixpath.join(self._build, target.artifacts[0].path)

    def _program(self, target: Target) -> Program:
        path = self._place(target)
        own = next((test for test in self.tests if test.words[:1] == [path]), None)
        usual = posixpath.normpath(posixpath.join(self._build, target.paths["build"]))
        variables = own.properties.get("ENVIRONMENT", "").split(";") if own else []
        folder = own.folder if own else self._folders.get(path, usual)
        return Program(target.name, path, folder, [each for each in variables if "=" in each])

    def _read(self, report: bytes) -> Iterator[CTest]:
        text = report.decode(errors="replace")
        folder = next(iter(re.findall(r"# Build directory: (.*)", text)), self._build)
        tests: dict[str, CTest] = {}
        for function, arguments in _CALL.findall(text):
            name, *words = ["".join(word[1:]) for word in _WORD.findall(arguments)] or [""]
            if function == "add_test":
                tests[name] = CTest(name, words, folder)
            elif name in tests:
                tests[name].properties |= dict(zip(words[1::2], words[2::2], strict=False))
                tests[name].folder = tests[name].properties.get("WORKING_DIRECTORY", folder)
        yield from (test for test in tests.values() if test.words != ["NOT_AVAILABLE"])


def _read_targets(on_host: Path) -> Iterator[Target]:
    for report in reports(on_host, r"\.cmake/api/v1/reply/target-.*\.json"):
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(report, type=Target)
