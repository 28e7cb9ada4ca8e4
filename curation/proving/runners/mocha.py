"""Mocha, with the options that the project's own script gives it."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from curation.environments.environment import Environment
from curation.environments.node_packages import declared_packages
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import TestCommand
from curation.proving.runners._node import is_among, kept_options
from curation.proving.runners._one_file import OneFileRunner
from curation.sandbox.process import Finished

_SWITCHES = r"--check-leaks|--delay|--(?:no-)?experimental-[\w-]+|--expose-gc|--harmony\S*"
_WITH_VALUE = r"-[rtun]|--(?:require|timeout|ui|compilers|config|opts|file|import|loader|node-option|globals)"


class MochaRunner(OneFileRunner):
    name = "mocha"
    call = r"_?mocha(?:\.js)?"
    module = "mocha"

    def claim_on(self, path: str) -> int:
        """Scripts that name their tests leave the others to another tool, such as those for a browser."""
        named = [word for call in self.invocations for word in call.arguments if re.match(r"[^-@].*/", word)]
        if not self.invocations and "karma" in declared_packages(self.project, self.working_folder):
            return 5
        return 10 if not named or is_among(self.relative(path), named) else 5

    def command(self, environment: Environment, path: str, pattern: str, only: Sequence[str]) -> TestCommand:
        arguments = [*kept_options(self.invocation, _SWITCHES, _WITH_VALUE), "--exit", self.relative(path)]
        if pattern:
            arguments += ["--grep", pattern]
        reporting = ["--reporter", f"{environment.places.out}/mocha.cjs"]
        if self._has_spec:
            reporting += [f"--ignore={self.relative(other)}" for other in self.all_tests if other != path]
        asked = {"file": self.relative(path), "pattern": pattern}
        return TestCommand(
            script=self.shell(self.invocation, self.binary(), *arguments, *reporting),
            shown=self.shell(self.invocation, self.binary(), *arguments),
            scope=f"{path}::",
            only=only,
            helper_files=reporter("mocha.cjs") | {"asked.json": json.dumps(asked)},
        )

    @cached_property
    def _has_spec(self) -> bool:
        """Whether Mocha's settings name files, which it adds to those that it is given."""
        named = self.invocation.option("--config")
        files = (
            [named] if named else [f".mocharc.{ending}" for ending in "js cjs json jsonc yml yaml".split()]
        )
        texts = [
            self.project.text(posixpath.normpath(posixpath.join(self.working_folder, name))) for name in files
        ]
        texts.append(json.dumps(self.project.json(self.working_folder, "package.json").get("mocha")))
        return any(re.search(r"""\bspec['"]?\s*:""", text) for text in texts)

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        if finished.exit_code and not events.names("loaded"):
            return Results(output=finished.output, unloaded=frozenset([command.scope]), is_compile_error=True)
        return events.results(command.scope, finished.output)


RUNNER = MochaRunner
