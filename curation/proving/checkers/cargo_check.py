"""`cargo check`, which is several times as quick as building the tests."""

import posixpath
import shlex

from curation.environments.ecosystems.rust import DEFAULT_FEATURES, Rust
from curation.environments.environment import Environment
from curation.proving.checker import Checker
from curation.proving.runners.cargo import CargoRunner


class CargoCheck(Checker):
    name = "cargo check"
    ecosystem_kind = Rust
    endings = (".rs",)

    def is_used(self) -> bool:
        return bool(self._packages)

    def project_folder(self) -> str:
        return CargoRunner(self.project).project_folder()

    def script(self, environment: Environment) -> str:
        features = "" if environment.plan.has(DEFAULT_FEATURES) else " --all-features"
        manifests = [self.relative(posixpath.join(package, "Cargo.toml")) for package in self._packages]
        return " && ".join(f"cargo check --manifest-path={shlex.quote(path)}{features}" for path in manifests)

    @property
    def _packages(self) -> list[str]:
        folders = (self.project.nearest(path, "Cargo.toml") for path in self.files)
        return sorted({folder for folder in folders if folder is not None})


CHECKER = CargoCheck
