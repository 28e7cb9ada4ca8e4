"""cargo test. Its JSON results need a nightly toolchain, so its plain lines are read."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from curation.proving.runner import Places, Results, Runner, Setup, tally

_RESULT = re.compile(
    r"(?m)^\s+Running (?:unittests )?(\S+)|^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED)$"
)


class CargoTest(Runner):
    name = "cargo"
    programs = ("cargo", "rustc", "rustdoc", "rustup", "cc")
    version_command = "cargo --version; rustc --version"
    dependency_files = r"Cargo\.(?:toml|lock)"
    installed = ("Cargo.lock",)
    writes_cache = True

    def applies(self) -> bool:
        return self._package() is not None

    def setups(self) -> list[Setup]:
        """Tests behind a feature are silently left out without it, but some features build only on nightly."""
        fetch = [f"cargo fetch --manifest-path {shlex.quote(self._manifest())}"]
        return [Setup(fetch, options=["--all-features"]), Setup(fetch)]

    def environment(self, places: Places) -> dict[str, str]:
        return {
            "CARGO_HOME": f"{places.cache}/cargo",
            "CARGO_TARGET_DIR": places.build,
            "CARGO_PROFILE_DEV_DEBUG": "0",
            # Warnings that old code denies have multiplied since.
            "RUSTFLAGS": "--cap-lints=allow",
        }

    def plain_command(self) -> list[str]:
        return ["cargo", "test", *self._targets()]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        options = ("--offline", "--no-fail-fast", "--manifest-path", self._manifest(), *setup.options)
        names = ["--exact", *sorted({test.partition("::")[2] for test in only})] if only else []
        return self.shell("cargo test", *options, *self._targets(), "--", *names)

    def read(self, output: str, out: Path, tree: Path) -> Results:
        results, target = [], ""
        for running, test, outcome in _RESULT.findall(output):
            target = running or target
            if test:
                results.append((f"{target}::{test}", outcome == "ok"))
        return Results(tally(results), "error: could not compile" in output, output)

    def _package(self) -> str | None:
        return self.project.nearest(next(iter(self.tests_ending(".rs")), ""), "Cargo.toml")

    def _manifest(self) -> str:
        return posixpath.join(".", self._package() or "", "Cargo.toml")

    def _targets(self) -> list[str]:
        package, targets = self._package() or ".", set()
        for path in self.tests_ending(".rs"):
            top, *rest = posixpath.relpath(path, package).split("/")
            is_folder_target = (
                posixpath.normpath(f"{package}/tests/{''.join(rest[:1])}/main.rs") in self.project.files
            )
            if top == "tests" and (len(rest) == 1 or is_folder_target):
                targets.add(f"--test={rest[0].removesuffix('.rs')}")
            elif top != "..":
                targets.add("--tests")
        return ["--tests"] if "--tests" in targets else sorted(targets)


RUNNER = CargoTest
