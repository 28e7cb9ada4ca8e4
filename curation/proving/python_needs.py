"""What a Python project's tests need installed, read from its files without running any."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from curation.proving.runner import Project

_TEST_GROUPS = ("tests", "test", "testing", "dev")
_REQUIREMENT_FILES = (
    "requirements/{}.txt",
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
)
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(?:\[[^\]]*\])?")


def project_name(project: Project) -> str:
    pyproject = _toml(project, "pyproject.toml")
    declared = pyproject.get("project", {}).get("name") or _setup_py(project).get("name")
    return str(
        declared or _setup_cfg(project).get("metadata", "name", fallback=project.repo.partition("/")[2])
    )


def requirements(project: Project) -> list[str]:
    """As the project pins them, less the project itself."""
    found = [*_declared(project), *_from_file(project, "requirements.txt"), *_for_tests(project)]
    own = _canonical(project_name(project))
    named = {
        line.strip(): _canonical(line)
        for line in found
        if isinstance(line, str) and _NAME.match(line.strip())
    }
    locked = {
        _canonical(package["name"]): package.get("version")
        for lock in ("uv.lock", "poetry.lock")
        for package in _toml(project, lock).get("package", ())
    }
    wanted = {line for line, name in named.items() if name != own} | ({"pytest"} - set(named.values()))
    return sorted(f"{line}=={locked[line.lower()]}" if locked.get(line.lower()) else line for line in wanted)


def unpinned(requirement: str) -> str:
    name, marker = _NAME.match(requirement), requirement.partition(";")[2]
    return (name[0] if name else requirement) + (f";{marker}" if marker else "")


def _declared(project: Project) -> Iterator[str]:
    pyproject = _toml(project, "pyproject.toml")
    yield from pyproject.get("project", {}).get("dependencies", ())
    yield from (
        name
        for name in pyproject.get("tool", {}).get("poetry", {}).get("dependencies", ())
        if name != "python"
    )
    yield from _setup_cfg(project).get("options", "install_requires", fallback="").splitlines()
    yield from _as_list(_setup_py(project).get("install_requires"))


def _for_tests(project: Project) -> list[str]:
    pyproject, setup_py = _toml(project, "pyproject.toml"), _setup_py(project)
    extras = setup_py.get("extras_require")
    for group in _TEST_GROUPS:
        sources = (
            pyproject.get("dependency-groups", {}).get(group),
            *(list(_from_file(project, pattern.format(group))) for pattern in _REQUIREMENT_FILES),
            pyproject.get("project", {}).get("optional-dependencies", {}).get(group),
            _setup_cfg(project).get("options.extras_require", group, fallback="").splitlines(),
            extras.get(group) if isinstance(extras, dict) else None,
        )
        if found := next(filter(None, sources), None):
            return _as_list(found)
    return _as_list(setup_py.get("tests_require"))


def _from_file(project: Project, path: str) -> Iterator[str]:
    for line in project.text(path).splitlines():
        yield re.split(r"\s#|\s--|\\", line)[0]


def _as_list(value: object) -> list[str]:
    return (
        value.splitlines()
        if isinstance(value, str)
        else list(value)
        if isinstance(value, list | tuple)
        else []
    )


def _canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _toml(project: Project, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(project.text(path))
    except tomllib.TOMLDecodeError:
        return {}


def _setup_cfg(project: Project) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(project.text("setup.cfg"))
    return parser


def _setup_py(project: Project) -> dict[str, Any]:
    """Those arguments of its calls that are written out as literals."""
    arguments: dict[str, Any] = {}
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(project.text("setup.py"))):
            if isinstance(node, ast.keyword) and node.arg:
                with suppress(ValueError, TypeError):
                    arguments.setdefault(node.arg, ast.literal_eval(node.value))
    return arguments
