"""What the JavaScript tools share that get a command for each file, since one that does not load stops them all."""

from abc import abstractmethod
from collections.abc import Sequence

from curation.environments.environment import Environment
from curation.proving.runner import TestCommand, by_unit
from curation.proving.runners._node import Invocation, NodeRunner, name_pattern


class OneFileRunner(NodeRunner):
    @abstractmethod
    def command(self, environment: Environment, path: str, pattern: str, only: Sequence[str]) -> TestCommand:
        """The command for the file's tests whose names match the pattern, or with a blank one for all."""

    def pattern_of(self, path: str, names: list[str]) -> str:
        """A pattern for the tests with these whole names."""
        return f"^{name_pattern(names)}"

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        wanted = by_unit(only)
        return [
            self.command(environment, path, self.pattern_of(path, wanted[path]) if only else "", only)
            for path in self.files
            if not only or path in wanted
        ]

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = {path: self.edited_titles(path) for path in self.files}
        return [
            self.command(environment, path, name_pattern(titles) if titles else "", ())
            for path, titles in edited.items()
            if titles != []
        ]

    @property
    def invocation(self) -> Invocation:
        return next(iter(self.invocations), Invocation())
