"""A place to run one project's tests on many variants of its tree."""

import hashlib
import posixpath
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from curation.core.cache import cache_home
from curation.core.files import locked, remove, write_file
from curation.core.jsonl import digest
from curation.proving.runner import Places, Results, Runner, Setup
from curation.repos.finder import folder_name
from curation.sandbox.host import mirror_settings
from curation.sandbox.process import Finished, Limits, Sandbox, SandboxOptions, last_words
from curation.sandbox.tree import Checkout, File, Files, edited

_INSTALL_SECONDS = 1_800
_READY = "tools.txt"


class CannotRunError(Exception):
    """Why the tests gave no answer: `broken_environment`, `timeout` or `output_limit`."""

    def __init__(self, reason: str, detail: str = ""):
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


class Testbed:
    """Environments are built once per distinct set of dependency files; downloads and builds are per repository."""

    def __init__(self, runner: Runner, conditions: SandboxOptions, home: Path, slot: Path):
        self.runner, self._conditions, self._home, self._slot = runner, conditions, home, slot
        self._checkout = Checkout(slot / "tree")
        self._setup, self._env = Setup(()), home
        self._generated: dict[str, File] = {}

    def setups(self) -> list[Setup]:
        custom = self.runner.project.settings.get("install")
        return self.runner.setups() if custom is None else [self.runner.custom_setup(custom)]

    @property
    def tool_versions(self) -> list[str]:
        return (self._env / _READY).read_text(errors="replace").splitlines()

    def use(self, setup: Setup) -> None:
        self._setup, self._env = setup, self._home / "envs" / self._key(setup)
        self._checkout.spare.clear()
        with locked(self._env):
            if not (self._env / _READY).exists():
                self._install(setup)
        self._checkout.show({})
        self._generated = {}
        for path, is_folder in self._installed_in(self._env / "tree"):
            if not is_folder:
                self._generated[path] = File((self._env / "tree" / path).read_bytes())
            elif target := self._checkout.place(path):
                shutil.copytree(self._env / "tree" / path, target, symlinks=True)
                self._checkout.spare.add(path)

    def run(self, files: Files, only: Sequence[str] = ()) -> Results:
        self._checkout.show(edited(files, self._generated))
        settings, limits = self.runner.project.settings, self._conditions.limits
        sandbox, places = self._sandbox(
            replace(limits, seconds=settings.get("timeout", limits.seconds)), only
        )
        script = " && ".join(
            [
                *(f"({step})" for step in settings.get("build", ())),
                self.runner.command(self._setup, places, only),
            ]
        )
        writable = ("tree", "out", "build", *["cache"] * self.runner.writes_cache)
        finished = self._shell(sandbox, script, self.runner.environment(places), writable)
        if finished.stopped:
            raise CannotRunError(finished.stopped, f"stopped within {sandbox.limits.seconds:g} s")
        results = self.runner.read(finished.output, self._slot / "out", self._checkout.root)
        return replace(
            results, output=results.output.replace(places.tree + "/", "").replace(places.tree, ".")
        )

    def _install(self, setup: Setup) -> None:
        remove(self._env)
        self._env.mkdir(parents=True)
        self._checkout.show(self.runner.project.files)
        sandbox, places = self._sandbox(replace(self._conditions.limits, seconds=_INSTALL_SECONDS))
        environment = mirror_settings() | self.runner.install_environment(places)
        for command in setup.commands:
            finished = self._shell(sandbox, command, environment, tuple(sandbox.folders), network=True)
            if finished.exit_code or finished.stopped:
                raise CannotRunError(
                    "broken_environment", f"`{command[:80]}` failed: {last_words(finished.output)}"
                )
        versions = self._shell(
            sandbox, self.runner.version_command, self.runner.environment(places), ("tree",)
        )
        # The install could have left links here that lead to the host's files.
        for ours in ("tree", _READY):
            remove(self._env / ours)
        for path, _ in self._installed_in(self._checkout.root):
            (self._env / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (self._checkout.root / path).rename(self._env / "tree" / path)
        write_file(self._env / _READY, versions.output)

    def _installed_in(self, root: Path) -> Iterator[tuple[str, bool]]:
        """(path, is a folder) of what the runner keeps from an install. Fixtures of that name are not it."""
        project = self.runner.project
        for folder in sorted(
            {posixpath.dirname(path) for path in project.files if self.runner.is_dependency_file(path)} | {""}
        ):
            for path in (posixpath.join(folder, name) for name in self.runner.installed):
                is_real = (root / path).exists() and (root / path).resolve() == root.resolve() / path
                if is_real and not any(tracked.startswith(f"{path}/") for tracked in project.files):
                    yield path, (root / path).is_dir()

    def _key(self, setup: Setup) -> str:
        project, inputs = self.runner.project, setup.inputs
        if inputs is None:
            named = filter(self.runner.is_dependency_file, sorted(project.files))
            inputs = [(path, hashlib.sha256(project.files[path].data).hexdigest()) for path in named]
        tools = [shutil.which(program) for program in self.runner.needed_programs()]
        # Outside a sandbox an install records real paths, which differ by slot.
        slot = self._slot.name if self.runner.installs_into_build or not self._conditions.isolated else ""
        return digest([self.runner.name, setup.commands, inputs, tools, project.settings.get("env"), slot])[
            :20
        ]

    def _sandbox(self, limits: Limits, only: Sequence[str] = ()) -> tuple[Sandbox, Places]:
        Checkout(self._slot / "out").show(
            {n: File(text.encode()) for n, text in self.runner.helper_files(only).items()}
        )
        folders = {"tree": self._checkout.root, "env": self._env, "cache": self._home / "cache"}
        folders |= {"build": self._slot / "build", "out": self._slot / "out"}
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        sandbox = Sandbox(
            folders,
            self._conditions.isolated,
            self.runner.needed_programs(),
            hidden=[cache_home()],
            limits=limits,
        )
        return sandbox, Places(*map(sandbox.inside, ("tree", "env", "cache", "build", "out")))

    def _shell(
        self,
        sandbox: Sandbox,
        script: str,
        env: dict[str, str],
        writable: Sequence[str],
        *,
        network: bool = False,
    ) -> Finished:
        folders = {
            "ARB_ENV": sandbox.inside("env"),
            "ARB_CACHE_DIR": sandbox.inside("cache"),
            "ARB_OUT": sandbox.inside("out"),
        }
        env = env | folders | self.runner.project.settings.get("env", {})
        # On standard input, since a list of tests can be longer than an argument may be.
        stdin = f"{{ {script}\n}} < /dev/null\n".encode(errors="surrogateescape")
        return sandbox.run(["/bin/sh"], writable=writable, env=env, network=network, stdin=stdin)


@contextmanager
def open_testbed(runner: Runner, conditions: SandboxOptions) -> Iterator[Testbed]:
    """Takes the first slot that no other process holds. Cargo trusts file times, so builds cannot be shared live."""
    home = cache_home() / "execution" / folder_name(runner.project.repo)
    home.mkdir(parents=True, exist_ok=True)
    for number in count():
        try:
            held = FileLock(home / f".slot-{number}.lock", timeout=0).acquire()
        except Timeout:
            continue
        with held:
            slot = home / f"slot-{number}"
            try:
                yield Testbed(runner, conditions, home, slot)
            finally:
                shutil.rmtree(slot / "tree", ignore_errors=True)
        return
