"""TypeScript's compiler, in a project whose scripts call it. Most test tools strip types without checking them."""

import re
import shlex

from curation.environments.ecosystems.node import Node
from curation.environments.environment import Environment
from curation.environments.node_packages import scripts_of, workspace_root
from curation.proving.checker import Checker
from curation.sandbox.process import Finished


class Tsc(Checker):
    name = "tsc"
    ecosystem_kind = Node
    endings = (".ts", ".tsx", ".mts", ".cts")
    error = re.compile(r"(?m)^(?P<path>[^\s(]+)\(\d+,\d+\): error (?P<message>TS\d+: .*)")

    def is_used(self) -> bool:
        packages = self.project.folders_with(self.files[0], "package.json")
        scripts = [text for folder in packages for text in scripts_of(self.project, folder).values()]
        return self._settings_folder is not None and any(re.search(r"\btsc\b", text) for text in scripts)

    def project_folder(self) -> str:
        return workspace_root(self.project, self.files[0]) or ""

    def script(self, environment: Environment) -> str:
        return (
            f"tsc --noEmit --pretty false --project {shlex.quote(self.relative(self._settings_folder or ''))}"
        )

    def has_stopped_early(self, finished: Finished) -> bool:
        """It checks no types where it has found a fault in its settings or in the syntax."""
        return re.search(r"error TS(?:1[01]\d\d|5\d{3}):", finished.output) is not None

    @property
    def _settings_folder(self) -> str | None:
        return self.project.nearest(self.files[0], "tsconfig.json")


CHECKER = Tsc
