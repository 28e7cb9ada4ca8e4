"""Mocha, with the options that the project's own script gives it."""

from collections.abc import Sequence
from dataclasses import replace

from curation.environments.environment import Environment
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import TestCommand, by_unit
from curation.proving.runners._node import Invocation, NodeRunner, kept_options, name_pattern
from curation.sandbox.process import Finished

_SWITCHES = r"--check-leaks|--delay|--(?:no-)?experimental-[\w-]+|--expose-gc|--harmony\S*"
_WITH_VALUE = r"-[rtun]|--(?:require|timeout|ui|compilers|config|opts|file|import|loader|node-option|globals)"


class MochaRunner(NodeRunner):
    name = "mocha"
    call = r"_?mocha(?:\.js)?"
    module = "mocha"

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        """A command for each file, since one that does not load keeps Mocha from running any."""
        invocation = next(iter(self.invocations), Invocation())
        wanted = by_unit(only)
        commands = []
        for path in self.files:
            if only and path not in wanted:
                continue
            arguments = [*kept_options(invocation, _SWITCHES, _WITH_VALUE), "--exit", self.relative(path)]
            if only:
                arguments += ["--grep", f"^{name_pattern(wanted[path])}"]
            reporting = ["--reporter", f"{environment.places.out}/mocha.cjs"]
            command = TestCommand(
                script=self.shell(invocation, self.binary(), *arguments, *reporting),
                shown=self.shell(invocation, self.binary(), *arguments),
                scope=f"{path}::",
                only=only,
                helper_files=reporter("mocha.cjs"),
            )
            commands.append(command)
        return commands

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        if finished.exit_code and not events.names("loaded"):
            return Results(output=finished.output, unloaded=frozenset([command.scope]), is_compile_error=True)
        results = events.results(command.scope, finished.output)
        # The reporter lists the tests that --grep leaves out too.
        waiting = results.waiting.intersection(command.only or results.waiting)
        return replace(results, waiting=waiting, cut_short=results.cut_short and bool(waiting))


RUNNER = MochaRunner
