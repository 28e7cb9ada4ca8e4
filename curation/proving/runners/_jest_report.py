"""What Jest and Vitest share: configurations that each own some test files, and one JSON report."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

import msgspec

from curation.environments.environment import Environment
from curation.environments.project import Project
from curation.proving.results import Results, reports, tally
from curation.proving.runner import MAX_NAMED_TESTS, TestCommand, by_unit
from curation.proving.runners._node import Invocation, NodeRunner, name_pattern
from curation.sandbox.process import Finished


class Assertion(msgspec.Struct, frozen=True, rename="camel"):
    status: str
    title: str = ""
    ancestor_titles: list[str] = []

    @property
    def name(self) -> str:
        """The test's title after those of its suites. The report's `fullName` differs between versions."""
        return " ".join([*self.ancestor_titles, self.title]).strip()


class SuiteResult(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    status: str = ""
    assertion_results: list[Assertion] = []


class JestReport(msgspec.Struct, frozen=True, rename="camel"):
    test_results: list[SuiteResult] = []


class JestLikeRunner(NodeRunner):
    run_arguments: ClassVar[tuple[str, ...]]
    # With these, the tool writes its JSON report to `--outputFile`.
    report_arguments: ClassVar[tuple[str, ...]]
    # With these, the tool names those of the given files that the configuration owns.
    list_arguments: ClassVar[tuple[str, ...]]

    def __init__(self, project: Project):
        super().__init__(project)
        # The test files of each way in which the project calls the tool.
        self._owned: list[tuple[Invocation, list[str]]] = []
        # Each test's own title, without its suites.
        self._titles: dict[str, str] = {}

    def find_tests(self, environment: Environment) -> None:
        by_config: dict[str, Invocation] = {}
        for invocation in self.invocations or [Invocation()]:
            by_config.setdefault(invocation.option("-c", "--config"), invocation)
        ways = sorted(by_config.values(), key=lambda way: way.option("-c", "--config"))
        self._owned = []
        left = list(self.files)
        # The last one gets what no other owns, so a project with a single configuration is not asked.
        for way in ways[:-1]:
            arguments = [*self.list_arguments, *_config(way), *map(self.relative, left)]
            answer = (
                environment.shell("query", self.shell(way, self.binary(), *arguments)).output if left else ""
            )
            named = [
                line for line in answer.splitlines() if not line.lstrip().startswith(("filter:", "Pattern:"))
            ]
            owned = [path for path in left if any(self.relative(path) in line for line in named)]
            self._owned.append((way, owned))
            left = [path for path in left if path not in owned]
        self._owned.append((ways[-1], left))

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        commands = []
        for way, owned in self._owned:
            files = [path for path in owned if not only or path in by_unit(only)]
            if not files:
                continue
            wanted = [test for test in only if test.partition("::")[0] in files]
            commands.append(self._command(environment, way, files, self._selection(wanted), wanted))
        return commands

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        commands = []
        for way, owned in self._owned:
            edited = {path: titles for path in owned if (titles := self.edited_titles(path)) != []}
            titles = [title for titles in edited.values() for title in titles or ()]
            selection = [] if None in edited.values() else [f"--testNamePattern={name_pattern(titles)}"]
            if edited:
                commands.append(self._command(environment, way, list(edited), selection, ()))
        return commands

    def _command(
        self,
        environment: Environment,
        way: Invocation,
        files: list[str],
        selection: list[str],
        only: Sequence[str],
    ) -> TestCommand:
        arguments = [*self.run_arguments, *_config(way), *selection, *map(self.relative, files)]
        reporting = [*self.report_arguments, f"--outputFile={environment.places.out}/results.json"]
        return TestCommand(
            script=self.shell(way, self.binary(), *arguments, *reporting),
            shown=self.shell(way, self.binary(), *arguments),
            scope=posixpath.commonprefix([f"{path}::" for path in files]),
            only=only,
        )

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        results = Results(output=finished.output)
        files = _file_reports(environment)
        for file in files:
            results += self._results_of(file, posixpath.relpath(file.name, environment.places.tree))
        if not finished.exit_code or not results.is_clean:
            return results
        # A run that left no report may have been killed by a test, rather than by its own set-up.
        if files or finished.exit_code > 128 or "process.exit called with" in finished.output:
            return results + Results(cut_short=True)
        return results + Results(unloaded=frozenset([command.scope]))

    def _results_of(self, file: SuiteResult, path: str) -> Results:
        outcomes = []
        for assertion in file.assertion_results:
            self._titles[f"{path}::{assertion.name}"] = assertion.title
            if assertion.status in ("passed", "failed"):
                outcomes.append((f"{path}::{assertion.name}", assertion.status == "passed"))
        # A file that fails with no failing test could not be loaded, or its set-up failed.
        if file.status == "failed" and all(passed for _, passed in outcomes):
            unloaded = frozenset([f"{path}::"])
            return Results(tally(outcomes), unloaded=unloaded, is_compile_error=not file.assertion_results)
        return Results(tally(outcomes))

    def _selection(self, wanted: Sequence[str]) -> list[str]:
        if not wanted or not all(test in self._titles for test in wanted):
            return []
        titles = {self._titles[test] for test in wanted}
        return [f"--testNamePattern={name_pattern(titles)}"] if len(titles) <= 4 * MAX_NAMED_TESTS else []


def _config(invocation: Invocation) -> list[str]:
    config = invocation.option("-c", "--config")
    return [f"--config={config}"] if config else []


def _file_reports(environment: Environment) -> list[SuiteResult]:
    for report in reports(environment.out, r"results\.json"):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(report.decode(errors="replace"), type=JestReport).test_results
    return []
