"""pytest. The project is never installed: its tree comes first on PYTHONPATH."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from curation.proving.python_needs import project_name, requirements, unpinned
from curation.proving.runner import Places, Results, Runner, Setup, reports, tally
from curation.sandbox.host import base_python

_PLUGIN = Path(__file__).parent.parent / "pytest_report.py"
_TEST_FILE = re.compile(r"(?:.*/)?(?:test[^/]*|[^/]*_test)\.py")
_RESULT = re.compile(rb'(?m)^\[(?:null|".*"), (?:true|false)\]$')


class Pytest(Runner):
    name = "pytest"
    programs = ()
    version_command = "python --version; python -m pytest --version"
    dependency_files = (
        r"pyproject\.toml|setup\.(?:py|cfg)|.*requirements.*\.txt|uv\.lock|poetry\.lock|(?:tox|pytest)\.ini"
    )

    def applies(self) -> bool:
        return bool(self.tests_ending(".py")) or (
            self.project.nearest("x", "pyproject.toml", "setup.py") is not None and bool(self._files())
        )

    def needed_programs(self) -> list[str]:
        return [self.project.settings.get("python") or base_python()]

    def setups(self) -> list[Setup]:
        """Old pins often do not run on today's Python, so the same packages unpinned come second."""
        pinned = requirements(self.project)
        choices = dict.fromkeys(map(tuple, (pinned, sorted({unpinned(line) for line in pinned}))))
        return [
            Setup([self._venv(), f"python -m pip install --quiet {shlex.join(its)}"], inputs=())
            for its in choices
        ]

    def custom_setup(self, commands: Sequence[str]) -> Setup:
        return Setup([self._venv(), *commands] if commands else [])

    def environment(self, places: Places) -> dict[str, str]:
        roots = [f"{places.tree}/{folder}" for folder in ("src", "lib") if self._is_import_root(folder)]
        return {
            "PATH": f"{places.env}/venv/bin:$PATH",
            "PYTHONPATH": ":".join([*roots, places.tree, places.out]),
            # Cached bytecode would hide an edit of the same size within the same second.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            "PIP_CACHE_DIR": f"{places.cache}/pip",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "SETUPTOOLS_SCM_PRETEND_VERSION": "9999",
        }

    def install_environment(self, places: Places) -> dict[str, str]:
        # pip must not take the tree for an installed package, nor import from it.
        return self.environment(places) | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}

    def helper_files(self, only: Sequence[str]) -> dict[str, str]:
        # Many packages look up their own version, which needs the metadata of an install.
        name = re.sub(r"[^\w.]+", "_", project_name(self.project))
        return {
            "arb_report.py": _PLUGIN.read_text(),
            "only.json": json.dumps(list(only)),
            f"{name}-9999.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 9999\n",
        }

    def plain_command(self) -> list[str]:
        return ["python", "-m", "pytest", *self._files()]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        options = (
            "-p",
            "arb_report",
            "-p",
            "no:cacheprovider",
            "--tb=short",
            "--continue-on-collection-errors",
        )
        files = [f"./{path}" for path in self._files()]
        return self.shell("python -m pytest", *options, "--maxfail=0", "--rootdir=.", *files)

    def read(self, output: str, out: Path, tree: Path) -> Results:
        lines = [
            json.loads(line) for report in reports(out, r"results\.jsonl") for line in _RESULT.findall(report)
        ]
        unbuilt = any(test is None for test, _ in lines) or "while loading conftest" in output
        return Results(tally((test, passed) for test, passed in lines if test), unbuilt, output)

    def _venv(self) -> str:
        return f'{shlex.quote(self.needed_programs()[0])} -m venv "$ARB_ENV/venv"'

    def _is_import_root(self, folder: str) -> bool:
        holds_code = any(
            path.startswith(f"{folder}/") and path.endswith(".py") for path in self.project.files
        )
        return holds_code and f"{folder}/__init__.py" not in self.project.files

    def _files(self) -> list[str]:
        """The changed test files; where only helpers or data changed, the tests around them."""
        if changed := list(filter(_TEST_FILE.fullmatch, self.project.tests)):
            return changed
        tops = {path.partition("/")[0] for path in self.project.tests if posixpath.dirname(path)}
        return [
            path
            for path in self.project.files
            if path.partition("/")[0] in tops and _TEST_FILE.fullmatch(path)
        ]


RUNNER = Pytest
