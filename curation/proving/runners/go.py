"""go test, read through its JSON events."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from functools import cached_property

import msgspec

from curation.environments.ecosystem import in_folder
from curation.environments.ecosystems.go import Go
from curation.environments.environment import Environment
from curation.proving.data_users import users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.results import Results, reports, tally
from curation.proving.runner import Line, Runner, TestCommand, by_unit
from curation.sandbox.process import Finished

_TEST_FUNCTION = re.compile(r"(?m)^func ((?:Test(?!Main\()|Example|Fuzz)\w*)\(")
_SUITE_METHOD = re.compile(r"(?m)^func \([^)]*\) Test")
# A line of a coverage profile whose count is not 0.
_RUN_BLOCK = re.compile(r"(?m)([^/\n]+\.go):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]")
_BUILD_TAG = re.compile(r"(?m)^// ?(?:go:|\+)build (\w+)$")
_NOT_A_TAG = ("linux", "unix", "windows", "darwin", "ignore", "race", "cgo", "amd64", "arm64", "js", "wasm")


class Event(msgspec.Struct, frozen=True, rename="pascal"):
    """A line of `go test -json`."""

    action: str = ""
    test: str = ""
    output: str = ""


class GoTestRunner(Runner):
    name = "go"
    ecosystem_kind = Go
    is_compiled = True
    test_opening = _TEST_FUNCTION

    def fit(self) -> int:
        if not self.project.tests or not self._changed_by_package:
            return 0
        return 10 * len(self.project.tests_ending("_test.go")) + 4

    def project_folder(self) -> str:
        first = next(iter(self.project.tests_ending("_test.go") or self.project.tests), "")
        return self.project.nearest(first.partition("testdata/")[0] + "x", "go.mod") or ""

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        commands = []
        wanted = by_unit(only)
        for package, changed in self._changed_by_package.items():
            path = self._import_path(package)
            if only and path not in wanted:
                continue
            names = wanted.get(path) or self._tests_in(changed)
            tags = {tag for file in changed for tag in _BUILD_TAG.findall(self.project.text(file))}
            options = ["-count=1", "-vet=off"]
            if tags := tags - set(_NOT_A_TAG):
                options.append(f"-tags={','.join(sorted(tags))}")
            for selection in _selections(names):
                relative = posixpath.relpath(package or ".", self.ecosystem.folder or ".")
                arguments = [*options, *selection, relative if relative == "." else f"./{relative}"]
                command = TestCommand(
                    script=self.ecosystem.in_folder(self.program("go test", "-json", *arguments)),
                    shown=self.ecosystem.in_folder(self.program("go test", *arguments)),
                    scope=f"{path}::",
                    only=[f"{path}::{name}" for name in names or self._tests_in(self._test_files(package))],
                )
                commands.append(command)
        return commands

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = [
            f"{self._import_path(package)}::{test[1]}"
            for package, changed in self._changed_by_package.items()
            for path in changed
            if path.endswith("_test.go")
            for test in edited_tests(self.project, path, _TEST_FUNCTION)
        ]
        return self.commands(environment, edited) if edited else []

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = list(map(_event, finished.output.splitlines()))
        output = "".join(event.output for event in events)
        started = {command.scope + event.test for event in events if event.action == "run"}
        if not started:
            unloaded = frozenset([command.scope] if finished.exit_code else [])
            is_compile_error = bool(re.search(r"\[(?:build|setup) failed\]", output))
            return Results(output=output, unloaded=unloaded, is_compile_error=is_compile_error)
        # A test binary that reaches its end says so on a line of its own.
        cut_short = bool(finished.exit_code) and not re.search(r"(?m)^(?:PASS|FAIL)$", output)
        ended = _ended(events, output if cut_short else None)
        passed = tally((command.scope + test, action == "pass") for test, action in ended if action != "skip")
        running = started - {command.scope + test for test, _ in ended}
        return Results(
            passed=passed,
            output=output,
            cut_short=cut_short,
            running=frozenset(running),
            waiting=frozenset(set(command.only) - started),
        )

    def lines_run(
        self, environment: Environment, lines: Collection[Line], seconds: int
    ) -> dict[str, set[Line]]:
        """Each package with a changed line has its tests built once, and run file by file."""
        packages = sorted(
            {posixpath.dirname(line.path) for line in lines}.intersection(self._changed_by_package)
        )
        files = [
            path
            for package in packages
            for path in self._changed_by_package[package]
            if self._tests_in([path])
        ]
        if not files or self.project.settings.command:
            return {}
        steps = []
        for package in packages:
            steps.append(in_folder(package, 'go test -c -cover -vet=off -o "$ARB_OUT/tests"'))
            for path in filter(files.__contains__, self._changed_by_package[package]):
                options = f'-test.timeout={seconds}s -test.coverprofile="$ARB_OUT/{files.index(path)}.cover"'
                selection = shlex.quote(f"-test.run=^({'|'.join(self._tests_in([path]))})$")
                steps.append(in_folder(package, f'"$ARB_OUT/tests" {options} {selection}'))
        environment.shell("query", "\n".join(f"({step})" for step in steps), seconds=3 * seconds)
        run = {}
        for number, path in enumerate(files):
            profile = b"".join(reports(environment.out, rf"{number}\.cover")).decode(errors="replace")
            blocks = [
                (name, range(int(first), int(last) + 1)) for name, first, last in _RUN_BLOCK.findall(profile)
            ]
            run[path] = {
                line
                for line in lines
                for name, numbers in blocks
                if line.number in numbers and line.path == posixpath.join(posixpath.dirname(path), name)
            }
        return run

    @cached_property
    def _changed_by_package(self) -> dict[str, list[str]]:
        """The changed files of each folder that has tests. Data belongs to the nearest such folder, or to its users."""
        module = self.project_folder()
        tests = [path for path in self.project.files if path.endswith("_test.go")]
        tests = [path for path in tests if (self.project.nearest(path, "go.mod") or "") == module]
        with_tests = set(map(posixpath.dirname, tests))
        changed: dict[str, list[str]] = {}
        for path in self.project.tests:
            folder = posixpath.dirname(path.partition("testdata/")[0])
            folders = [folder] if folder in with_tests else []
            if not folders and (self.project.nearest(posixpath.join(folder, "x"), "go.mod") or "") == module:
                folders = sorted(set(map(posixpath.dirname, users_of(self.project, [path], tests))))
            for folder in folders:
                changed.setdefault(folder, []).append(path)
        return dict(sorted(changed.items()))

    def _test_files(self, package: str) -> list[str]:
        return [
            path
            for path in self.project.files
            if path.endswith("_test.go") and posixpath.dirname(path) == package
        ]

    def _tests_in(self, files: Sequence[str]) -> list[str]:
        """The files' test functions. None, which runs the whole package, where other tests may reach what changed."""
        texts = [self.project.text(path) for path in files]
        if not all(path.endswith("_test.go") for path in files) or any(map(_SUITE_METHOD.search, texts)):
            return []
        return sorted({name for text in texts for name in _TEST_FUNCTION.findall(text)})

    def _import_path(self, package: str) -> str:
        module = re.search(r'(?m)^module\s+"?([^\s"]+)', self.project.text(self.ecosystem.folder, "go.mod"))
        root = module[1] if module else f"github.com/{self.project.repo}"
        return posixpath.normpath(f"{root}/{posixpath.relpath(package or '.', self.ecosystem.folder or '.')}")


def _selections(names: Sequence[str]) -> list[list[str]]:
    """The `-run` arguments of each command. A subtest whose parent is not wanted needs a command of its own."""
    if not names:
        return [[]]
    siblings: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        *parents, last = name.split("/")
        has_wanted_parent = any("/".join(parents[:depth]) in names for depth in range(1, len(parents) + 1))
        if not has_wanted_parent:
            siblings.setdefault(tuple(parents), []).append(last)
    selections = []
    for path, lasts in siblings.items():
        levels = [*map(re.escape, path), "|".join(map(re.escape, sorted(lasts)))]
        selections.append(["-run", "/".join(f"^({level})$" for level in levels)])
    return selections


def _event(line: str) -> Event:
    try:
        return msgspec.json.decode(line, type=Event)
    except msgspec.DecodeError:
        return Event(output=line + "\n")


def _ended(events: Sequence[Event], crash_output: str | None) -> list[tuple[str, str]]:
    """Each test that ended, and how. After a crash, go blames tests that never ended, so their own lines decide."""
    ended = [
        (event.test, event.action)
        for event in events
        if event.test and event.action in ("pass", "fail", "skip")
    ]
    if crash_output is None:
        return ended
    return [(test, action) for test, action in ended if f"--- {action.upper()}: {test} (" in crash_output]


RUNNER = GoTestRunner
