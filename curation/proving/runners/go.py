"""go test, read through its JSON events."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from curation.proving.runner import Places, Results, Runner, Setup, tally

_TEST_FUNCTION = re.compile(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")


class GoTest(Runner):
    name = "go"
    programs = ("go", "gcc")
    version_command = "go version"
    dependency_files = r"go\.(?:mod|sum|work)"
    installed = ("go.mod", "go.sum")
    writes_cache = True

    def applies(self) -> bool:
        return bool(self._packages())

    def setups(self) -> list[Setup]:
        module = self._module()
        if module is None:
            # Older than modules: what it imports decides what must be fetched.
            imports = {
                line for path in self.project.files if path.endswith(".go") for line in self._imports(path)
            }
            start = f"rm -rf vendor && go mod init {shlex.quote('github.com/' + self.project.repo)}"
            return [Setup([start, "go mod tidy -e"], inputs=sorted(imports))]
        # Old go.mod files list less than today's go wants; listing the tests' imports completes them.
        return [
            Setup(
                [f"cd ./{shlex.quote(module)} && go list -e -deps -test ./... > /dev/null && go mod download"]
            )
        ]

    def environment(self, places: Places) -> dict[str, str]:
        return self.install_environment(places) | {"GOPROXY": "off", "GONOSUMDB": "*"}

    def install_environment(self, places: Places) -> dict[str, str]:
        return {
            "GOPATH": f"{places.cache}/go",
            "GOCACHE": f"{places.cache}/go-build",
            "GOFLAGS": "-mod=mod -modcacherw -buildvcs=false",
            "GOTOOLCHAIN": "local",
            "GOWORK": "off",
            # The compiler spends a third of a short build collecting garbage.
            "GOGC": "400",
        }

    def plain_command(self) -> list[str]:
        return ["go", "test", *self._packages()]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        in_changed_files = (
            n
            for path in self.tests_ending("_test.go")
            for n in _TEST_FUNCTION.findall(self.project.text(path))
        )
        names = sorted({test.partition("::")[2].partition("/")[0] for test in only} or set(in_changed_files))
        selection = ["-run", f"^({'|'.join(names)})$"] if names else []
        # Debugging information takes most of the linker's time.
        options = ("-json", "-count=1", "-vet=off", "-ldflags=-s -w", "-gcflags=-dwarf=false")
        return f"cd ./{shlex.quote(self._module() or '')} && " + self.shell(
            "go test", *options, *selection, *self._packages()
        )

    def read(self, output: str, out: Path, tree: Path) -> Results:
        text, results = [], []
        for line in output.splitlines():
            try:
                event = dict(json.loads(line))
            except (ValueError, TypeError):
                event = {"Output": line + "\n"}
            text.append(str(event.get("Output", "")))
            if event.get("Test") and event.get("Action") in ("pass", "fail"):
                results.append((f"{event.get('Package')}::{event['Test']}", event["Action"] == "pass"))
        shown = "".join(text)
        return Results(tally(results), "[build failed]" in shown or "[setup failed]" in shown, shown)

    def _module(self) -> str | None:
        return self.project.nearest(next(iter(self.tests_ending(".go") or self.project.tests), "x"), "go.mod")

    def _packages(self) -> list[str]:
        with_tests = {posixpath.dirname(path) for path in self.project.files if path.endswith("_test.go")}
        owners = {posixpath.dirname(path.partition("testdata/")[0]) for path in self.project.tests}
        relative = (
            posixpath.relpath(folder or ".", self._module() or ".") for folder in sorted(owners & with_tests)
        )
        return [
            folder if folder == "." else f"./{folder}" for folder in relative if not folder.startswith("..")
        ]

    def _imports(self, path: str) -> list[str]:
        return re.findall(r'(?m)^(?:import|\t)\s*(?:[\w.]+ )?"(\w+\.\w+/[^"]+)"$', self.project.text(path))


RUNNER = GoTest
