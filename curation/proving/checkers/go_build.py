"""`go build`, which also reaches the packages that have no tests."""

import posixpath
import shlex

from curation.environments.ecosystems.go import Go
from curation.environments.environment import Environment
from curation.proving.checker import Checker


class GoBuild(Checker):
    name = "go build"
    ecosystem_kind = Go
    endings = (".go",)

    def is_used(self) -> bool:
        return True

    def project_folder(self) -> str:
        return self._module_of(self.files[0])

    def script(self, environment: Environment) -> str:
        own = [path for path in self.files if self._module_of(path) == self.ecosystem.folder]
        packages = sorted({self.relative(posixpath.dirname(path)) for path in own})
        return f"go build -o /dev/null {shlex.join(packages)}"

    def _module_of(self, path: str) -> str:
        return self.project.nearest(path, "go.mod") or ""


CHECKER = GoBuild
