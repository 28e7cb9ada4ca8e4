"""One environment, installed: a tree that can be set to any variant of the project, and a shell in it."""

import math
import posixpath
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from curation.core.cache import cache_home
from curation.core.environment import secret_values
from curation.core.errors import DataError
from curation.core.files import remove
from curation.core.jsonl import digest, read_json, write_json
from curation.core.records import from_json, to_json
from curation.environments.ecosystem import OUT, Ecosystem, Places
from curation.environments.failures import BrokenEnvironmentError, SetupFailure, SetupStage
from curation.environments.machine import lost_connection, require_registry, require_room
from curation.environments.package_files import fingerprint, restore
from curation.environments.plan import CLOCK, WHOLE_TREE, EnvironmentPlan
from curation.environments.toolchains import Toolchain
from curation.sandbox.host import mirror_settings
from curation.sandbox.process import Finished, Sandbox, SandboxOptions
from curation.sandbox.tree import (
    Checkout,
    File,
    Files,
    content_digest,
    edited,
    not_held_by,
    read_folder,
    walk,
)

READY = "ready.json"
TEST_FOLDERS = ("tree", "out", "build", "compiled")
_INSTALL_SECONDS = 1_800
_GIT = "git -c user.name=arb -c user.email=arb@localhost"

Purpose = Literal["install", "build", "query", "tests"]
# Is told of every command: what it was for, the command, and how it ended.
Listener = Callable[[Purpose, str, Finished], None]


class Installed(msgspec.Struct, frozen=True, kw_only=True):
    """What an install left behind. It is written last, so an environment that has it is whole."""

    schema_version: Literal[1] = 1
    packages: tuple[str, ...] = ()
    # Paths in the tree that hold installed packages, and that stay from one run to the next.
    spared: tuple[str, ...] = ()
    # A digest of the sources that the install built the project from.
    built_from: str = ""
    # The `fingerprint` of the spared paths.
    fingerprint: str = ""
    finished_at_ns: int = 0


@dataclass(frozen=True)
class Folders:
    """Where an environment's folders are on the host."""

    # Holds `tree`, `env` and what the install made. It belongs to one environment.
    own: Path
    # Holds `build` and `out`. It belongs to one job at a time.
    slot: Path
    # Holds `cache` and `downloads`. All of a repository's environments share it, but for a private one.
    shared: Path
    # Holds builds of the repository's other commits, unless the environment is private.
    compiled: Path


def environment_key(ecosystem: Ecosystem, plan: EnvironmentPlan, toolchains: Sequence[Toolchain]) -> str:
    """The same for all commits whose install would do the same."""
    inputs = [
        ecosystem.install_inputs(plan, _as_built(ecosystem, plan, ecosystem.project.files)),
        content_digest(ecosystem.project.submodules),
        ecosystem.helper_files(plan),
        _install_steps(ecosystem, plan, toolchains[0]),
        [str(toolchain.program) for toolchain in toolchains],
        [ecosystem.name, plan.settings.env],
    ]
    return digest(inputs)[:16]


class Environment:
    def __init__(
        self,
        ecosystem: Ecosystem,
        plan: EnvironmentPlan,
        *,
        toolchains: Sequence[Toolchain],
        folders: Folders,
        options: SandboxOptions,
        listener: Listener,
    ):
        self.ecosystem = ecosystem
        self.plan = plan
        self.toolchains = toolchains
        self.out = folders.slot / "out"
        self.build_folder = folders.slot / "build"
        self.checkout = Checkout(folders.own / "tree", ecosystem.dated_by_content)
        self._folders = folders
        self._options = options
        self._listener = listener
        self._installed = Installed()
        self._made_by_install: Files = {}
        # What each build made, by a digest of its sources, since a proof returns to the same trees.
        self._builds: dict[str, Files] = {}
        # The output of the last build, if it failed.
        self.build_failure = ""
        self._shown: Files | None = None
        # What builds have left in the tree, where the ecosystem builds there.
        self._built: set[str] = set()

    @property
    def record(self) -> EnvironmentPlan:
        """The plan with the exact versions that it came to."""
        return msgspec.structs.replace(
            self.plan, toolchain=self.toolchains[0].version, packages=self._installed.packages
        )

    @cached_property
    def places(self) -> Places:
        sandbox = self.sandbox("install")
        return Places(**{name: sandbox.inside(name) for name in sandbox.folders})

    def prepare(self) -> None:
        """Install, unless that has been done. Raises BrokenEnvironmentError."""
        ready = self._folders.own / READY
        try:
            self._installed = from_json(Installed, read_json(ready))
            ready.touch()
        except DataError:
            self._installed = self._install()
            write_json(ready, to_json(self._installed))
        self.checkout.spare = {".git", *self._installed.spared}
        self._made_by_install = read_folder(self._folders.own / "made")
        if self.ecosystem.installs_project:
            self._builds[self._installed.built_from] = {}

    def show(self, files: Files) -> None:
        """Set the tree to these files, and bring whatever is built from them up to date."""
        is_repeat = files is self._shown
        if not is_repeat and not self._restore_packages():
            # A test has changed the packages.
            remove(self._folders.own / READY)
            self.prepare()
        self._shown = files
        tree = self._with_installed_files(_as_built(self.ecosystem, self.plan, files))
        steps = self.ecosystem.build_steps(self.plan, list(self._made_by_install))
        self.build_failure = ""
        if not steps or self.plan.settings.install is not None:
            is_kept = self.ecosystem.is_kept_for_repeats
            self.checkout.show(tree, lambda path: path in self._built or (is_repeat and is_kept(path)))
            return
        sources = content_digest(files, self.ecosystem.is_build_input)
        if sources in self._builds:
            self.checkout.show(tree | dict(self._builds[sources]))
            return
        self.checkout.show(tree)
        # A failed build is the tests' to report: it may have made all that they need.
        built = [self.shell("build", self.ecosystem.in_folder(step)) for step in steps]
        self.build_failure = "".join(finished.output for finished in built if finished.failed)
        self._builds[sources] = self.checkout.changes()

    def build(self, script: str) -> Finished:
        """Run a build, which has longer than tests have."""
        finished = self.shell("build", script)
        if self.ecosystem.builds_in_tree:
            self._built = {path for path, _ in walk(self.checkout.root, self.checkout.spare)}
            self._built -= (self._shown or {}).keys() - self.ecosystem.trimming.keys()
        return finished

    def shell(
        self,
        purpose: Purpose,
        script: str,
        helper_files: Mapping[str, str] | None = None,
        seconds: float = math.inf,
    ) -> Finished:
        """Run a shell script at the top of the tree, for at most so long. Only an install has the network."""
        self.lay_out(helper_files)
        sandbox = self.sandbox(purpose)
        if seconds < sandbox.limits.seconds:
            sandbox = replace(sandbox, limits=replace(sandbox.limits, seconds=seconds))
        # On standard input, since a list of tests can be longer than an argument may be.
        stdin = f"{{ {script}\n}} < /dev/null\n".encode(errors="surrogateescape")
        finished = sandbox.run(
            ["/bin/sh"],
            writable=tuple(sandbox.folders) if self._may_install(purpose) else TEST_FOLDERS,
            env=self.variables(purpose),
            network="registries" if purpose == "install" else "none",
            stdin=stdin,
        )
        self._listener(purpose, script, finished)
        if finished.failed:
            require_room(finished.output, self._folders.shared)
        return finished

    def lay_out(self, helper_files: Mapping[str, str] | None = None) -> None:
        """Empty the `out` folder, and put the files there that the next command needs."""
        texts = self.ecosystem.helper_files(self.plan) | dict(helper_files or {})
        place = self.places.out
        files = {name: File(text.replace(OUT, place).encode(), "100755") for name, text in texts.items()}
        Checkout(self.out).show(files)

    def sandbox(self, purpose: Purpose) -> Sandbox:
        folders = {
            "tree": self.checkout.root,
            "env": self._folders.own / "env",
            "cache": self._folders.shared / "cache",
            "build": self.build_folder,
            "compiled": self._folders.compiled,
            "out": self.out,
        }
        if self._may_install(purpose):
            folders["downloads"] = self._folders.shared / "downloads"
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        seconds = self.plan.settings.timeout or self._options.limits.seconds
        if purpose in ("install", "build"):
            seconds = max(seconds, _INSTALL_SECONDS)
        downloaded = [toolchain.prefix for toolchain in self.toolchains if toolchain.prefix]
        return Sandbox(
            folders,
            isolated=self._options.isolated,
            programs=[
                *(str(toolchain.program) for toolchain in self.toolchains),
                *self.ecosystem.host_programs(),
            ],
            exposed=[*downloaded, *self.ecosystem.exposed()],
            hidden=[cache_home()],
            secrets=self._secrets,
            limits=replace(self._options.limits, seconds=seconds),
        )

    def variables(self, purpose: Purpose) -> dict[str, str]:
        places = self.places
        variables = {
            "ARB_ENV": places.env,
            "ARB_CACHE_DIR": places.cache,
            "ARB_BUILD": places.build,
            "ARB_OUT": places.out,
            # A second toolchain is a helper, such as a cargo that can resolve by date.
            "ARB_HELPER": str(self.toolchains[:2][-1].home),
        }
        variables |= self.ecosystem.variables(self.plan, places, self.toolchains[0])
        if purpose == "install":
            variables = mirror_settings() | self.ecosystem.online_variables() | variables | {"PYTHONPATH": ""}
        else:
            variables |= self.ecosystem.offline_variables()
        if purpose == "tests" and self.plan.has(CLOCK):
            variables |= self.ecosystem.clock_variables(self.toolchains)
        return variables | (self.plan.settings.env or {})

    @cached_property
    def _secrets(self) -> list[str]:
        return not_held_by(self.ecosystem.project.files, secret_values(self.plan.settings.env or {}))

    def _may_install(self, purpose: Purpose) -> bool:
        return purpose == "install" or (purpose == "build" and self.ecosystem.installs_project)

    def _with_installed_files(self, files: Files) -> dict[str, File]:
        """A lock file stays as the install completed it. Any other file of the project wins over one that it made."""
        tree = {**self._made_by_install, **files}
        for path, file in self._made_by_install.items():
            if self.ecosystem.is_dependency_file(path):
                tree[path] = file
        return tree

    def _install(self) -> Installed:
        project = self.ecosystem.project
        remove(self._folders.own)
        self.checkout = Checkout(self.checkout.root, self.ecosystem.dated_by_content)
        self.checkout.show(_as_built(self.ecosystem, self.plan, self.ecosystem.files_to_install_from()))
        steps = _install_steps(self.ecosystem, self.plan, self.toolchains[0])
        if steps or self.plan.settings.install is None:
            self.shell("install", _git_stub(project.tag))
        for step in steps:
            finished = self._install_step(step)
            if finished.failed:
                remove(self._folders.own)
                ending = f"\nerror: stopped at the {finished.stopped}" if finished.stopped else ""
                raise BrokenEnvironmentError(SetupFailure(SetupStage.INSTALL, step, finished.output + ending))
        packages = self._installed_packages() if steps else ()
        spared = self._package_paths()
        self.checkout.spare = {".git", *spared}
        Checkout(self._folders.own / "made").show(self.checkout.changes())
        built_from = content_digest(project.files, self.ecosystem.is_build_input)
        is_watched = spared and not self.ecosystem.writes_to_packages
        return Installed(
            packages=packages,
            spared=spared,
            built_from=built_from,
            fingerprint=fingerprint(self.checkout.root, spared) if is_watched else "",
            finished_at_ns=time.time_ns(),
        )

    def _install_step(self, step: str) -> Finished:
        """Runs the step, and once more if it lost a connection to a registry that answers now."""
        for _ in range(2):
            finished = self.shell("install", step)
            if not finished.failed or not (finished.stopped == "timeout" or lost_connection(finished.output)):
                break
            require_registry(self.ecosystem.registry_url())
            if finished.stopped:
                break
        return finished

    def _restore_packages(self) -> bool:
        installed = self._installed
        if not installed.fingerprint:
            return True
        return restore(self.checkout.root, installed.spared, installed.fingerprint, installed.finished_at_ns)

    def _installed_packages(self) -> tuple[str, ...]:
        command = self.ecosystem.packages_command()
        if not command:
            return ()
        lines = self.shell("install", self.ecosystem.in_folder(command)).output.splitlines()
        return tuple(line for line in lines if "==" in line and " " not in line and line.isprintable())

    def _package_paths(self) -> tuple[str, ...]:
        """Each entry of each package folder. What tests add beside them, such as caches, is then cleared."""
        name = self.ecosystem.package_folder
        if not name:
            return ()
        files = self.ecosystem.project.files
        root = self.checkout.root.resolve()
        tracked = {path[: path.index(f"{name}/")] + name for path in files if f"{name}/" in path}
        paths = []
        for parent in {posixpath.dirname(path) for path in files if self.ecosystem.is_dependency_file(path)}:
            relative = posixpath.join(parent, name)
            folder = root / relative
            # The install could have left a link here that leads to the host's files.
            if folder.is_dir() and folder.resolve() == folder and relative not in tracked:
                paths += [f"{relative}/{entry.name}" for entry in folder.iterdir()]
        return tuple(sorted(paths))


def _install_steps(ecosystem: Ecosystem, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
    if plan.settings.install is not None:
        return ecosystem.custom_steps(plan.settings.install, toolchain)
    return [ecosystem.in_folder(step) for step in ecosystem.install_steps(plan, toolchain)]


def _git_stub(tag: str) -> str:
    """Builds ask git for the version, and install hooks into it. One empty commit answers, and tells nothing."""
    commit = f"{_GIT} commit --quiet --allow-empty --message=base"
    return (
        f"git init --quiet --template= && {commit} && {_GIT} tag -m base -- {shlex.quote(tag or 'v9999.0.0')}"
    )


def _as_built(ecosystem: Ecosystem, plan: EnvironmentPlan, files: Files) -> Files:
    """Returns the files with those of the submodules, and without what the tests do not need."""
    return edited(ecosystem.project.submodules, files, {} if plan.has(WHOLE_TREE) else ecosystem.trimming)
