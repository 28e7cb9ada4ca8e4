"""cargo test. Its JSON results need a nightly toolchain, so its plain lines are read."""

import posixpath
import re
import shlex
from collections.abc import Sequence

import msgspec

from curation.environments.ecosystems.rust import ALL_FEATURES, DEFAULT_FEATURES, Rust
from curation.environments.environment import Environment
from curation.environments.project import Project, strings, table
from curation.languages.rust import TEST_ATTRIBUTE
from curation.proving.cargo_targets import Metadata, TestTarget, changed_targets
from curation.proving.edited_tests import edited_tests
from curation.proving.results import Results
from curation.proving.runner import Runner, TestCommand, by_unit
from curation.sandbox.process import Finished

# A child process of a test can print into the middle of these lines, so they are sought anywhere.
_RESULT = re.compile(r"test ([\w:#]+)(?: - should panic)? \.\.\. (ok$|FAILED$|ignored|)", re.MULTILINE)
_FUNCTION = re.compile(r"(?m)^[ \t]*(?:#\[.*\] )?(?:pub )?(?:async )?fn (\w+)\(")
_FAILURES = re.compile(r"\nfailures:\n((?:    \S+\n)+)\ntest result: ")


class CargoRunner(Runner):
    name = "cargo"
    ecosystem_kind = Rust
    is_compiled = True

    def __init__(self, project: Project):
        super().__init__(project)
        self._targets: list[TestTarget] = []

    def fit(self) -> int:
        in_crate = [path for path in self.project.tests if self.project.folders_with(path, "Cargo.toml")]
        return 10 * sum(path.endswith(".rs") for path in in_crate) + 2 if in_crate else 0

    def project_folder(self) -> str:
        """The top of the workspace, or the outermost package."""
        first = next(iter(self.project.tests_ending(".rs") or self.project.tests), "")
        folders = self.project.folders_with(first, "Cargo.toml")
        # Test data can hold workspaces of its own.
        folders = [folder for folder in folders if "/tests/" not in f"/{folder}/"] or folders or [""]
        for folder in folders:
            manifest = self.project.toml(folder, "Cargo.toml")
            excluded = strings(table(manifest, "workspace").get("exclude"))
            is_excluded = posixpath.relpath(folders[0] or ".", folder or ".") in excluded
            if "workspace" in manifest and not is_excluded:
                return folder
        return folders[0]

    def find_tests(self, environment: Environment) -> None:
        answer = environment.shell(
            "query", self.ecosystem.in_folder("cargo metadata --no-deps --format-version 1")
        )
        lines = [line for line in answer.output.splitlines() if line.startswith("{")]
        metadata = msgspec.json.decode(lines[0], type=Metadata) if lines else Metadata([])
        self._targets = changed_targets(self.project, metadata, environment.places.tree)

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        """A command for each target, since one that does not compile keeps cargo from running any."""
        wanted = by_unit(only)
        return [
            self._command(environment, target, ["--exact", *sorted(wanted[target.unit])], only)
            if only
            else self._command(environment, target, target.modules(self.project))
            for target in self._targets
            if not only or target.unit in wanted
        ]

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        commands = []
        for target in self._targets:
            names = {
                test[1]
                for path in target.files
                for test in edited_tests(self.project, path, _FUNCTION, TEST_ATTRIBUTE)
            }
            if names:
                commands.append(self._command(environment, target, sorted(names)))
        return commands

    def _command(
        self, environment: Environment, target: TestTarget, filters: Sequence[str], only: Sequence[str] = ()
    ) -> TestCommand:
        arguments = [*self._options(environment, target), target.flag, *(["--", *filters] if filters else [])]
        command = self.program("cargo test", *arguments)
        if flags := " ".join(f"--cfg {name}" for name in target.flags(self.project)):
            # Unlike RUSTFLAGS, this adds to the flags in the project's own configuration.
            command = f"CARGO_BUILD_RUSTFLAGS={shlex.quote(flags)} {command}"
        command = self.ecosystem.in_folder(command)
        return TestCommand(script=command, shown=command, scope=f"{target.unit}::", only=only)

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        output = finished.output
        if not re.search(r"(?m)^running \d+ tests?$", output):
            unloaded = frozenset([command.scope] if finished.exit_code else [])
            return Results(
                output=output, unloaded=unloaded, is_compile_error="error: could not compile" in output
            )
        lines = {name: outcome for name, outcome in _RESULT.findall(output) if outcome != "ignored"}
        if "\ntest result: " in output:
            # The closing list is whole whatever was printed before it.
            failed = {name for names in _FAILURES.findall(output)[-1:] for name in names.split()}
            passed = {command.scope + name: name not in failed for name in [*lines, *failed]}
            return Results(passed=passed, output=output)
        passed = {command.scope + name: outcome == "ok" for name, outcome in lines.items() if outcome}
        running = [name for name, outcome in lines.items() if not outcome]
        running += re.findall(r"thread '([\w:#]+)'(?: \(\d+\))? has overflowed", output)
        return Results(
            passed=passed,
            output=output,
            cut_short=True,
            running=frozenset(command.scope + name for name in running),
            waiting=frozenset(self._listed(environment, command)),
        )

    def _options(self, environment: Environment, target: TestTarget) -> list[str]:
        options = []
        manifest = posixpath.relpath(target.manifest, self.ecosystem.folder or ".")
        if manifest != "Cargo.toml":
            options.append(f"--manifest-path={manifest}")
        if environment.plan.has(DEFAULT_FEATURES):
            return options
        if environment.plan.has(ALL_FEATURES):
            return [*options, "--all-features"]
        features = target.features(self.project)
        return [*options, f"--features={','.join(features)}"] if features else options

    def _listed(self, environment: Environment, command: TestCommand) -> list[str]:
        separator = "" if " -- " in command.script else " --"
        listing = environment.shell("query", f"{command.script}{separator} --list").output
        return [command.scope + name for name in re.findall(r"(?m)^(\S+): test$", listing)]


RUNNER = CargoRunner
