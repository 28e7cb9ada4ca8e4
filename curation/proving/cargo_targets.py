"""Which of cargo's test targets a changed file belongs to, and what must be switched on for its tests to exist."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from curation.environments.declared import ci_files
from curation.environments.project import Project
from curation.languages.rust import TEST_ATTRIBUTE
from curation.proving.data_users import users_of

_CONDITION = re.compile(r"#!?\[cfg(?:_attr)?\(([^\]]*)\]")
_NEGATION = re.compile(r"not\((?:[^()]|\([^()]*\))*\)")


class Target(msgspec.Struct, frozen=True, rename={"required_features": "required-features"}):
    """A target, as `cargo metadata` lists it."""

    name: str
    kind: list[str]
    src_path: str
    required_features: list[str] = []


class CargoPackage(msgspec.Struct, frozen=True):
    manifest_path: str
    targets: list[Target]
    features: dict[str, list[str]] = {}


class Metadata(msgspec.Struct, frozen=True):
    packages: list[CargoPackage]


@dataclass
class TestTarget:
    """A target to run. Paths are from the top of the tree."""

    manifest: str
    root_file: str
    # Such as `--lib` or `--test=builder`.
    flag: str
    offered_features: Sequence[str]
    required_features: Sequence[str]
    # The files whose tests are to run.
    files: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        """How its tests' ids start: with the root file, as cargo names it."""
        return posixpath.relpath(self.root_file, posixpath.dirname(self.manifest) or ".")

    def modules(self, project: Project) -> list[str]:
        """Filters for the tests of its changed modules. None, which runs all, where other tests may reach those."""
        modules = []
        for path in self.files:
            if path == self.root_file or not re.search(TEST_ATTRIBUTE, project.text(path)):
                return []
            relative = posixpath.relpath(path, posixpath.dirname(self.root_file) or ".")
            modules.append(re.sub(r"(?:/mod)?\.rs$", "", relative).replace("/", "::") + "::")
        return modules

    def features(self, project: Project) -> list[str]:
        """The features to switch on, without which the tests behind them are silently left out."""
        named = re.findall(r'feature *= *"([^"]+)"', self._conditions(project))
        wanted = {*named, *self.required_features, "full"}
        return sorted(wanted.intersection(self.offered_features))

    def flags(self, project: Project) -> list[str]:
        """The `--cfg` names that its tests ask for, and that the project's CI passes."""
        in_ci = {name for text in ci_files(project) for name in re.findall(r"--cfg[ =](\w+)", text)}
        return sorted(in_ci.intersection(re.findall(r"\w+", self._conditions(project))) - {"docsrs", "loom"})

    def _conditions(self, project: Project) -> str:
        texts = [project.text(path) for path in self.files]
        # Of the root file, only what holds for the whole target or for the changed modules.
        stems = "|".join(re.escape(posixpath.basename(path).removesuffix(".rs")) for path in self.files)
        texts += re.findall(
            rf"#!\[cfg\([^\]]*\]|#\[cfg\([^\]]*\]\s*(?:pub )?mod (?:{stems});", project.text(self.root_file)
        )
        return _NEGATION.sub("", " ".join(found for text in texts for found in _CONDITION.findall(text)))


def changed_targets(project: Project, metadata: Metadata, tree: str) -> list[TestTarget]:
    """The targets that hold the changed tests, or else the tests that use the changed data."""
    targets = [
        TestTarget(
            manifest=posixpath.relpath(package.manifest_path, tree),
            root_file=posixpath.relpath(target.src_path, tree),
            flag=f"--{target.kind[0]}={target.name}" if target.kind[0] in ("test", "bin") else "--lib",
            offered_features=list(package.features),
            required_features=target.required_features,
        )
        for package in metadata.packages
        for target in package.targets
        if target.kind[0] not in ("example", "bench", "custom-build")
    ]
    targets = [target for target in targets if project.has(target.root_file)]
    _assign(project, project.tests_ending(".rs"), targets)
    if not any(target.files for target in targets):
        folders = tuple(posixpath.join(posixpath.dirname(target.root_file), "") for target in targets)
        sources = [path for path in project.files if path.endswith(".rs") and path.startswith(folders)]
        with_tests = [path for path in sources if re.search(TEST_ATTRIBUTE, project.text(path))]
        _assign(project, users_of(project, project.tests, with_tests), targets)
    return [target for target in targets if target.files]


def _assign(project: Project, paths: Sequence[str], targets: Sequence[TestTarget]) -> None:
    helpers = []
    for path in paths:
        owners = [target for target in targets if target.root_file == path]
        owners = owners or [target for target in targets if _declares(project, target, path)]
        if len(owners) == 1:
            owners[0].files.append(path)
        else:
            helpers += [(owner, path) for owner in owners]
    # A module of several targets is a helper. All of them are run only where no test of its own changed.
    if not any(target.files for target in targets):
        for owner, path in helpers:
            owner.files.append(path)


def _declares(project: Project, target: TestTarget, path: str) -> bool:
    """Whether the target's root file has the top module that the file is in."""
    folder = posixpath.join(posixpath.dirname(target.root_file), "")
    if not path.startswith(folder):
        return False
    module = path.removeprefix(folder).split("/")[0].removesuffix(".rs")
    # A macro can declare every file beside a main.rs as a module.
    declaration = rf"\bmod {re.escape(module)}\b|automod::dir!|#\[path *= *\"{re.escape(module)}"
    return re.search(declaration, project.text(target.root_file)) is not None
