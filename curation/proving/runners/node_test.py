"""`node --test`."""

from collections.abc import Sequence
from dataclasses import replace

from curation.environments.environment import Environment
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import TestCommand
from curation.proving.runners._node import kept_options, name_pattern
from curation.proving.runners._one_file import OneFileRunner
from curation.sandbox.process import Finished

_SWITCHES = (
    r"--(?:no-)?experimental-(?!test-coverage)[\w-]+|--expose-\w+|--test-force-exit|--enable-source-maps"
)
_WITH_VALUE = r"-[rC]|--(?:require|import|loader|conditions|test-timeout)"


class NodeTestRunner(OneFileRunner):
    name = "node"
    call = r"node(?=.* --test(?: |$))"
    module = "node:test"

    def pattern_of(self, path: str, names: list[str]) -> str:
        return f"^{name_pattern(self._titles(path, names))}"

    def command(self, environment: Environment, path: str, pattern: str, only: Sequence[str]) -> TestCommand:
        options = ["--test", *kept_options(self.invocation, _SWITCHES, _WITH_VALUE), "--test-reporter=spec"]
        reporting = [
            "--test-reporter-destination=stdout",
            f"--test-reporter={environment.places.out}/node_test.mjs",
            f"--test-reporter-destination={environment.places.out}/events.jsonl",
        ]
        selection = [*([f"--test-name-pattern={pattern}"] if pattern else []), self.relative(path)]
        return TestCommand(
            script=self.shell(self.invocation, "node", *options, *reporting, *selection),
            shown=self.shell(self.invocation, "node", *options, *selection),
            scope=f"{path}::",
            only=only,
            helper_files=reporter("node_test.mjs"),
        )

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        results = events.results(command.scope, finished.output)
        if not finished.exit_code or not (events.names("died") or results.is_clean):
            return results
        # A file that cannot be loaded says why. One whose process a test has ended says nothing, or reports tests.
        if not results.passed and "Error" in finished.output:
            return replace(results, unloaded=frozenset([command.scope]), is_compile_error=True)
        return replace(results, cut_short=True)

    def _titles(self, path: str, names: list[str]) -> list[str]:
        """The tests' own titles, which Node matches: the quoted ends of the names, or else all their ends."""
        text = self.project.text(path)
        titles = []
        for name in names:
            words = name.split(" ")
            endings = [" ".join(words[start:]) for start in range(len(words))]
            quoted = [
                ending for ending in endings if any(f"{quote}{ending}{quote}" in text for quote in "'\"`")
            ]
            titles += quoted[:1] or endings
        return titles


RUNNER = NodeTestRunner
