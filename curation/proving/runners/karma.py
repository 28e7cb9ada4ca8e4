"""Karma, with the project's own configuration narrowed to one file and to the machine's Chromium."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from curation.environments.environment import Environment
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import TestCommand
from curation.proving.runners._node import Invocation, is_among
from curation.proving.runners._one_file import OneFileRunner
from curation.sandbox.process import Finished

_USUAL_CONFIGS = ("karma.conf.js", "karma.conf.cjs", ".config/karma.conf.js", "test/karma.conf.js")


class KarmaRunner(OneFileRunner):
    name = "karma"
    call = r"karma(?= start)"
    module = "karma"

    def claim_on(self, path: str) -> int:
        """A file that Mocha's scripts name too is left to Mocha, which needs no browser."""
        globs = re.findall(r"""['"`]([^'"`\s]*\*[^'"`\s]*)['"`]""", self.project.text(self._config))
        return 8 if is_among(self.relative(path), globs) else 2

    def command(self, environment: Environment, path: str, pattern: str, only: Sequence[str]) -> TestCommand:
        asked = {
            "config": self.relative(self._config),
            "others": [self.relative(other) for other in self.all_tests if other != path],
            "pattern": pattern,
        }
        ours = f"{environment.places.out}/karma.js"
        return TestCommand(
            script=self.shell(self.invocation, self.binary(), "start", ours, "--single-run"),
            shown=self.shell(
                self.invocation, self.binary(), "start", self.relative(self._config), "--single-run"
            ),
            scope=f"{path}::",
            only=only,
            helper_files=reporter("karma.js") | {"asked.json": json.dumps(asked)},
        )

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        results = events.results(command.scope, finished.output)
        if finished.exit_code and not results.passed and not results.has_skips:
            return replace(results, unloaded=frozenset([command.scope]), is_compile_error=True)
        return replace(results, cut_short=bool(events.names("died")))

    def _invocations_in(self, folder: str) -> list[Invocation]:
        """A package's script may have outlived its settings, and the tests are then run from further up."""
        return [call for call in super()._invocations_in(folder) if self._config_of(call, folder)]

    @cached_property
    def _config(self) -> str:
        folder = self.working_folder
        return self._config_of(self.invocation, folder) or posixpath.join(folder, _USUAL_CONFIGS[0])

    def _config_of(self, call: Invocation, folder: str) -> str:
        paths = (
            posixpath.normpath(posixpath.join(folder, name)) for name in (*call.arguments, *_USUAL_CONFIGS)
        )
        return next(filter(self.project.has, paths), "")


RUNNER = KarmaRunner
