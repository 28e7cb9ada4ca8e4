"""Python, installed by uv as of the commit's day, with the project itself in editable mode."""

import os
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from curation.core.errors import ServiceError
from curation.environments import python_builds
from curation.environments.declared import ci_versions, pinned_version
from curation.environments.ecosystem import Ecosystem, Places, as_argument
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import ADD_PACKAGE, ANY_DAY, TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.project import strings, table
from curation.environments.python_builds import UV
from curation.environments.python_needs import PACKAGE_OF_MODULE, PLUGIN_OF_MESSAGE, Needs, PythonProject
from curation.environments.toolchains import Toolchain, ToolchainKind, as_numbers, release_days
from curation.sandbox.host import base_python, mirror_settings
from curation.sandbox.tree import Files

PYTHON = ToolchainKind(
    name="python",
    program="python3",
    conda_package="python",
    releases=release_days(
        "3.6:2016-12 3.7:2018-06 3.8:2019-10 3.9:2020-10 3.10:2021-10 3.11:2022-10 3.12:2023-10 3.13:2024-10 "
        "3.14:2025-10 3.15:2026-10"
    ),
    catching_up=timedelta(days=180),
    homes=("~/.pyenv/versions/3*", "~/.local/share/uv/python/cpython-*", "/opt/hostedtoolcache/Python/*/*"),
)

# Repairs
LEAVE_OUT = "leave_out"
NEWER_PACKAGE = "newer_package"
NEWEST_PACKAGE = "newest_package"
LATER_BACKEND = "later_backend"
NOT_EDITABLE = "not_editable"
NOT_INSTALLED = "project_not_installed"
ALL_LISTS = "all_lists"
NO_LISTS = "no_lists"
NO_LOCK = "no_lock"
FROM_SOURCE = "from_source"
NEWER_PYTEST = "newer_pytest"

# Build backends learnt editable installs about then, and setuptools its standard hooks by the second day.
_EDITABLE_BACKENDS = date(2022, 9, 1)
_STANDARD_BACKENDS = date(2019, 9, 1)
# The first day with a pytest that has the options which arb gives it.
_USABLE_PYTEST = date(2018, 4, 1)
_PROJECT_DOES_NOT_BUILD = (
    r"Failed to build `(?:\S+ @ )?file://|Failed to build editable|--editable|build_editable"
    r"|error: Failed to parse metadata from built wheel"
)
_NATIVE_SOURCE = re.compile(r"\.(?:c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90)$")


class Python(Ecosystem):
    name = "python"
    toolchain = PYTHON
    dependency_files = (
        r"pyproject\.toml|setup\.(?:py|cfg)|[^/]*requirements[^/]*\.txt|requirements/[^/]*\.txt"
        r"|(?:uv|poetry|pdm)\.lock|(?:tox|pytest)\.ini|meson\.build"
    )
    dated_by_content = (".py",)
    installs_project = True
    registry = ("UV_DEFAULT_INDEX", "https://pypi.org/simple/")
    install_example = 'install = ["pip install -e . pytest"]'

    @cached_property
    def _declared(self) -> PythonProject:
        return PythonProject(self.project, self.folder)

    def toolchain_choices(self) -> list[str]:
        declared = (
            ci_versions(self.project, r"py(?:thon)?(?:[-_.]?versions?)?") or self._declared.declared_pythons()
        )
        choices = PYTHON.choices(self.project.day, declared, self._declared.allows_python)
        pinned = map(PYTHON.series_of, pinned_version(self.project, "python", ".python-version"))
        return list(dict.fromkeys([*(series for series in pinned if series in choices), *choices])) or [""]

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        named = plan.settings.python
        if plan.toolchain and not named:
            return super().toolchains(plan)
        found = PYTHON.at(Path(shutil.which(named) or named) if named else Path(base_python()))
        if found is None:
            raise ServiceError(f"the interpreter {named} does not run")
        return [found]

    def exposed(self) -> list[Path]:
        return [Path(find_uv_bin())]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        day = self._day(plan, toolchain)
        # One install does, where the build backends of the day can make it editable.
        at_once = self._is_editable(plan) and (day is None or day >= _EDITABLE_BACKENDS)
        arguments = [*self._project_arguments(plan, editable=at_once), *self._test_arguments(plan)]
        # Environments of older Pythons came with setuptools, and projects relied on that.
        if as_numbers(toolchain.version) < (3, 12):
            arguments.append("setuptools")
        if not at_once:
            arguments.append("--no-editable")
        lists = '--constraints "$ARB_OUT/versions.txt" --excludes "$ARB_OUT/left_out.txt"'
        # Compiling NumPy takes far longer than getting another Python.
        may_compile = plan.has(FROM_SOURCE) or plan.settings.toolchain or plan.packages
        others = shlex.quote(" ".join(self.toolchain_choices()[:6]))
        install = f"{UV} pip install" if may_compile else f'sh "$ARB_OUT/wheels.sh" {others}'
        steps = [
            f'{UV} venv --quiet --python {shlex.quote(str(toolchain.program))} "$ARB_ENV/venv"',
            f"{install} {lists} {shlex.join([*self._cutoff(plan, day), *arguments])}",
        ]
        if not at_once:
            steps += self._build(plan)
        # Later ones compile what they import into a folder of its own.
        if as_numbers(toolchain.version) < (3, 8):
            steps.append('python -m compileall -qq "$ARB_ENV/venv/lib"; true')
        return steps

    def custom_steps(self, commands: Sequence[str], toolchain: Toolchain) -> list[str]:
        venv = f'{shlex.quote(str(toolchain.program))} -m venv "$ARB_ENV/venv"'
        return [venv, *commands] if commands else []

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        locked = [] if plan.has(NO_LOCK) else self._declared.locked_versions
        return {
            "versions.txt": "\n".join(plan.packages or locked),
            "left_out.txt": "\n".join(plan.values(LEAVE_OUT)),
            "wheels.sh": python_builds.WHEELS_SCRIPT,
            "copy.sh": python_builds.COPY_SCRIPT,
        }

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        roots = [posixpath.join(places.tree, root).rstrip("/") for root in self._import_roots()]
        variables = {
            "PATH": f"{places.env}/venv/bin:$PATH",
            "VIRTUAL_ENV": f"{places.env}/venv",
            # The tree wins over any copy of the project that is installed.
            "PYTHONPATH": os.pathsep.join([*roots, places.out]),
            "PYTHONHASHSEED": "0",
            "PIP_CACHE_DIR": f"{places.downloads}/pip",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "ARB_UV": find_uv_bin(),
            "UV_CACHE_DIR": f"{places.downloads}/uv",
            "UV_LINK_MODE": "copy",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_SYSTEM_CERTS": "1",
            "UV_NO_WRAP": "1",
        }
        # pip compiles what it installs. uv does not, and tests cannot write to the environment.
        if plan.settings.install is None:
            variables["PYTHONPYCACHEPREFIX"] = f"{places.build}/bytecode"
        return variables

    def install_inputs(self, plan: EnvironmentPlan, files: Files) -> object:
        # Many builds take the project's version from the tag.
        return [super().install_inputs(plan, files), self.project.tag]

    def online_variables(self) -> dict[str, str]:
        mirrors = mirror_settings()
        is_named_for_pip = "PIP_INDEX_URL" in mirrors and "UV_DEFAULT_INDEX" not in mirrors
        return {"UV_DEFAULT_INDEX": mirrors["PIP_INDEX_URL"]} if is_named_for_pip else {}

    def offline_variables(self) -> dict[str, str]:
        return {"UV_OFFLINE": "1"}

    def packages_command(self) -> str:
        return f"{UV} pip freeze --quiet"

    def build_steps(self, plan: EnvironmentPlan, made_by_install: Sequence[str]) -> list[str]:
        return self._build(plan) if any(path.endswith(".so") for path in made_by_install) else []

    def is_build_input(self, path: str) -> bool:
        return _NATIVE_SOURCE.search(path) is not None

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if failure.stage == SetupStage.INSTALL:
            yield from self._install_repairs(plan, failure)
        if failure.stage != SetupStage.TESTS:
            return
        if failure.find(r"no attribute 'hookimpl'|unrecognized arguments:.* --rootdir"):
            yield Repair(NEWER_PYTEST)
        for module in failure.find(r"(?:ModuleNotFound|Import)Error: .*No module named '?(\w+)(?![\w.])"):
            if module == "distutils":
                yield Repair(ADD_PACKAGE, "setuptools")
            elif module not in sys.stdlib_module_names and not self._has_module(module):
                yield Repair(ADD_PACKAGE, PACKAGE_OF_MODULE.get(module, canonicalize_name(module)))
        for message, plugin in PLUGIN_OF_MESSAGE.items():
            if failure.find(message):
                yield Repair(ADD_PACKAGE, plugin)
        for plugins in failure.find(r"Missing required plugins: ([\w, -]+)"):
            yield from (Repair(ADD_PACKAGE, plugin) for plugin in plugins.split(", "))

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if failure.stage == SetupStage.TESTS:
            yield Repair(ALL_LISTS)
        if failure.stage == SetupStage.INSTALL:
            # What the tests need of the lists then shows as missing modules, which are added one by one.
            yield Repair(NO_LISTS)
        yield from self.other_toolchains(2)
        yield from self.later_days(plan)

    def _install_repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        for series in failure.find(python_builds.NO_WHEEL):
            yield from (Repair(TOOLCHAIN, each) for each in series.split()[:2])
            yield Repair(FROM_SOURCE)
        if failure.find("is missing an upload date"):
            # A mirror that tells no dates would leave no package at all.
            yield Repair(ANY_DAY)
        if failure.find(_PROJECT_DOES_NOT_BUILD):
            # Projects of that time were installed by `setup.py`, so faults of the standard hooks went unseen.
            if plan.as_of and plan.as_of < _EDITABLE_BACKENDS:
                yield Repair(LATER_BACKEND)
            yield Repair(NOT_EDITABLE if self._is_editable(plan) else NOT_INSTALLED)
        for package in failure.find(r"Failed to (?:download and )?build `([\w.-]+)(?:==| @ (?!file:))"):
            yield Repair(NEWER_PACKAGE, package)
            yield Repair(LEAVE_OUT, package)
        if failure.find("No solution found"):
            yield from self._resolution_repairs(plan, failure)

    def _resolution_repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        too_new = failure.find(r"`([\w.-]+)` was filtered by `exclude-newer")
        # A package with no version of the day at all was deleted, and uploaded again later.
        for package in failure.find(r"there are no versions of ([\w.-]+) "):
            if package in too_new:
                yield Repair(NEWEST_PACKAGE, package)
        # The commit may ask for what came out just before it.
        if too_new:
            yield from [*self.later_days(plan)][:1]
        yield from (Repair(NEWEST_PACKAGE, package) for package in too_new)
        if self._declared.locked_versions:
            yield Repair(NO_LOCK)
        gone = (
            r"no versions? of ([\w.-]+)|([\w.-]+)(?:[=<>!~]\S*)? (?:was not found|was yanked|has no wheels)"
        )
        for names in failure.find(gone)[:1]:
            yield Repair(LEAVE_OUT, "".join(names))

    def _needs(self, plan: EnvironmentPlan) -> Needs:
        # Lists that pin so old a pytest pin what it needs too.
        if plan.has(NO_LISTS) or plan.has(NEWER_PYTEST):
            return Needs(extras=[], groups=[], requirement_files=[], requirements=[])
        return self._declared.needs(everything=plan.has(ALL_LISTS))

    def _is_installed(self, plan: EnvironmentPlan) -> bool:
        return self._declared.is_package and not plan.has(NOT_INSTALLED)

    def _is_editable(self, plan: EnvironmentPlan) -> bool:
        # No setuptools for Python 3.6 has the standard hook for it.
        is_possible = PYTHON.series_of(plan.toolchain) != "3.6" and not self._builds_wheel(plan)
        return is_possible and self._is_installed(plan) and not plan.has(NOT_EDITABLE)

    def _builds_wheel(self, plan: EnvironmentPlan) -> bool:
        return self._is_installed(plan) and python_builds.builds_out_of_tree(self.project, self.folder)

    def _project_arguments(self, plan: EnvironmentPlan, *, editable: bool) -> list[str]:
        if self._builds_wheel(plan):
            optional = table(
                self.project.toml(self.folder, "pyproject.toml"), "project", "optional-dependencies"
            )
            extras = [each for extra in self._needs(plan).extras for each in strings(optional.get(extra))]
            needed = [*self._declared.listed_dependencies, *extras]
            return [*map(as_argument, needed), *python_builds.build_requirements(self.project, self.folder)]
        if self._is_installed(plan):
            # uv passes over the extras that the project does not have.
            extras = self._needs(plan).extras
            project = f".[{','.join(extras)}]" if extras else "."
            return ["--editable", project] if editable else [project]
        if self._declared.has_standard_metadata:
            return ["--requirements", "pyproject.toml"]
        listed = map(as_argument, self._declared.listed_dependencies)
        return [*listed, *self._declared.poetry_requirements("dependencies")]

    def _test_arguments(self, plan: EnvironmentPlan) -> list[str]:
        needs = self._needs(plan)
        arguments = [f"--group={group}" for group in needs.groups]
        arguments += [f"--requirements={as_argument(path)}" for path in needs.requirement_files]
        tool = "mypy" if self.tool == "mypy" else "pytest"
        return [*arguments, *needs.requirements, *map(as_argument, plan.added_packages), tool]

    def _build(self, plan: EnvironmentPlan) -> list[str]:
        """Build the project in its tree, so that its extensions are beside their sources."""
        if self._builds_wheel(plan):
            return python_builds.wheel_steps(
                posixpath.relpath(self._import_roots()[0] or ".", self.folder or ".")
            )
        if self._is_editable(plan):
            cutoff = self._cutoff(plan, plan.as_of and max(plan.as_of, _EDITABLE_BACKENDS))
            return [f"{UV} pip install --no-deps --reinstall {shlex.join(cutoff)} --editable ."]
        has_extensions = "ext_modules" in self.project.text(self.folder, "setup.py")
        return ["python setup.py build_ext --inplace"] if has_extensions and self._is_installed(plan) else []

    def _day(self, plan: EnvironmentPlan, toolchain: Toolchain) -> date | None:
        """The day of the packages, put off for a newer interpreter, on which older ones rarely run."""
        released = PYTHON.releases.get(PYTHON.series_of(toolchain.version))
        earliest = [_USABLE_PYTEST] if plan.has(NEWER_PYTEST) else []
        if released and released + PYTHON.catching_up > self.project.day:
            earliest.append(released + PYTHON.catching_up)
        return plan.as_of and max([plan.as_of, *earliest])

    def _cutoff(self, plan: EnvironmentPlan, day: date | None) -> list[str]:
        if day is None:
            return []
        exceptions: dict[str, object] = {}
        if day < _STANDARD_BACKENDS:
            exceptions |= dict.fromkeys(("setuptools", "wheel"), _STANDARD_BACKENDS)
        if plan.has(LATER_BACKEND) and day < _EDITABLE_BACKENDS:
            exceptions |= dict.fromkeys(("setuptools", "wheel"), _EDITABLE_BACKENDS)
        exceptions |= dict.fromkeys(plan.values(NEWER_PACKAGE), day + timedelta(days=730))
        exceptions |= dict.fromkeys(plan.values(NEWEST_PACKAGE), "false")
        return [
            f"--exclude-newer={day}",
            *(f"--exclude-newer-package={package}={later}" for package, later in exceptions.items()),
        ]

    def _import_roots(self) -> list[str]:
        roots = [posixpath.join(self.folder, name) for name in ("src", "lib", "python")]
        code = [path for path in self.project.files if path.endswith(".py")]
        roots = [root for root in roots if any(path.startswith(f"{root}/") for path in code)]
        return [*(root for root in roots if not self.project.has(root, "__init__.py")), self.folder]

    def _has_module(self, name: str) -> bool:
        """Whether the project has a module of this name, which must then never be taken from the index."""
        return any(
            f"/{name}/" in f"/{path}" or f"/{path}".endswith(f"/{name}.py") for path in self.project.files
        )


ECOSYSTEM = Python
