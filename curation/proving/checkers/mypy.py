"""mypy, in a project that has settings for it."""

import re
import shlex

from curation.environments.ecosystems.python import Python
from curation.environments.environment import Environment
from curation.proving.checker import Checker
from curation.proving.runners.pytest import PytestRunner
from curation.sandbox.process import Finished

_SETTINGS = ("pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg")


class Mypy(Checker):
    name = "mypy"
    ecosystem_kind = Python
    endings = (".py", ".pyi")
    error = re.compile(r"(?m)^(?P<path>[^\s:]+):[\d:]+ error: (?P<message>.*)")

    def is_used(self) -> bool:
        texts = (self.project.text(self.project_folder(), name) for name in _SETTINGS)
        return any(re.search(r"(?m)^\[(?:tool\.)?mypy\]", text) for text in texts)

    def project_folder(self) -> str:
        return PytestRunner(self.project).project_folder()

    def script(self, environment: Environment) -> str:
        files = shlex.join(map(self.relative, self.files))
        # Where the tree is on PYTHONPATH, mypy takes it for an installed package, whose errors it hides.
        return f'PYTHONPATH= MYPY_CACHE_DIR="$ARB_BUILD/mypy" python -m mypy --no-pretty --no-color-output {files}'

    def has_stopped_early(self, finished: Finished) -> bool:
        return finished.exit_code != 1


CHECKER = Mypy
