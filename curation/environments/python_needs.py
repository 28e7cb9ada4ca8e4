"""Which of a Python project's own lists hold what its tests need. uv and the build backend then read them."""

import configparser
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from curation.core.jsonl import Json
from curation.environments.declared import ci_files
from curation.environments.project import Project, strings, table

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPMENT = ("dev", "develop", "development", "ci")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
_REQUIREMENT_FILES = (
    "requirements/{}.txt",
    "requirements/requirements-{}.txt",
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "{}/requirements.txt",
)
# Lists that CI installs for other jobs than the tests.
_NOT_FOR_TESTS = re.compile(
    r"doc|lint|typ|style|release|publish|bench|translat|action|min|old|gpu|cuda|\$|\{"
)
PACKAGE_OF_MODULE = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "git": "GitPython",
    "jose": "python-jose",
    "jwt": "PyJWT",
    "multipart": "python-multipart",
    "OpenSSL": "pyOpenSSL",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "xdist": "pytest-xdist",
    "yaml": "PyYAML",
    "zmq": "pyzmq",
}
# What pytest says when a well-known plug-in is missing.
PLUGIN_OF_MESSAGE = {
    r"unrecognized arguments:.* --(?:no-)?cov": "pytest-cov",
    r"unrecognized arguments:.* (?:-n|--numprocesses|--dist)": "pytest-xdist",
    r"unrecognized arguments:.* --timeout|Unknown config option: timeout": "pytest-timeout",
    r"unrecognized arguments:.* --benchmark|fixture 'benchmark' not found": "pytest-benchmark",
    r"Unknown config option: asyncio_|'asyncio' not found in `markers`": "pytest-asyncio",
    r"fixture 'mocker' not found": "pytest-mock",
}


@dataclass(frozen=True)
class Needs:
    """The lists that the tests need installed. Names and paths are relative to the project's folder."""

    extras: list[str]
    # Standard dependency groups.
    groups: list[str]
    requirement_files: list[str]
    # What tools keep in tables of their own, which uv does not read.
    requirements: list[str]


class PythonProject:
    def __init__(self, project: Project, folder: str):
        self._project = project
        self._folder = folder
        self._pyproject = project.toml(folder, "pyproject.toml")

    @property
    def is_package(self) -> bool:
        """Whether a build backend can install it."""
        tools = table(self._pyproject, "tool")
        if table(tools, "uv").get("package") is False or table(tools, "poetry").get("package-mode") is False:
            return False
        declared = {"project", "build-system"} & self._pyproject.keys()
        return bool(declared) or self._project.has(self._folder, "setup.py")

    @property
    def has_standard_metadata(self) -> bool:
        """Whether uv can read `[project]`, which it refuses where an application leaves out its version."""
        project = table(self._pyproject, "project")
        return "version" in project or "version" in project.get("dynamic", ())

    @property
    def listed_dependencies(self) -> list[str]:
        return list(table(self._pyproject, "project").get("dependencies", ()))

    def needs(self, *, everything: bool = False) -> Needs:
        """The lists that are named for tests, or that CI installs. Those for development stand in where none is."""
        needs = self._named(_FOR_TESTS)
        has_test_list = (
            needs.groups or needs.requirement_files or needs.requirements or self._has_test_extra()
        )
        names = [*_FOR_TESTS]
        if everything or not has_test_list:
            names += _FOR_DEVELOPMENT
        if everything:
            names += ["all", "full"]
        needs = self._named(names)
        tox_lines = self._tox("deps")
        tox_files = [line.removeprefix("-r").strip() for line in tox_lines if line.startswith("-r")]
        from_ci = self._from_ci(r"-r +([\w./-]+\.txt)")
        files = self._existing(["requirements.txt", *needs.requirement_files, *tox_files, *from_ci])
        extras = needs.extras + re.split(r"[, ]+", " ".join(self._tox("extras")))
        extras += self._from_ci(r"\.\[([\w, -]+)\]|--extras?[ =]([\w,-]+)")
        groups = [*needs.groups, *self._groups(self._from_ci(r"--group[ =]([\w-]+)"))]
        if any("--all-extras" in text for text in ci_files(self._project)):
            extras += _for_tests(table(self._pyproject, "project", "optional-dependencies"))
            extras += _for_tests(table(self._pyproject, "tool", "poetry", "extras"))
        return Needs(
            extras=sorted({extra for extra in extras if re.fullmatch(r"[A-Za-z0-9][\w.-]*", extra)}),
            groups=sorted(set(groups)),
            requirement_files=files,
            requirements=sorted({*needs.requirements, *filter(_is_from_index, tox_lines)}),
        )

    @cached_property
    def _packaging_text(self) -> str:
        names = ("pyproject.toml", "setup.py", "setup.cfg")
        return "\n".join(self._project.text(self._folder, name) for name in names)

    def poetry_requirements(self, *keys: str) -> list[str]:
        """The names in one of Poetry's tables. Its lock file, or else the day, decides their versions."""
        requirements = []
        for name, wanted in table(self._pyproject, "tool", "poetry", *keys).items():
            details = table(wanted)
            if name == "python" or details.keys() & {"path", "git", "url"}:
                continue
            extras = strings(details.get("extras"))
            requirements.append(f"{name}[{','.join(extras)}]" if extras else name)
        return requirements

    @cached_property
    def locked_versions(self) -> list[str]:
        """`name==version` from a lock file. A package that is locked at several versions is left to the resolver."""
        locks = [self._project.toml(folder, name) for folder in (self._folder, "") for name in _LOCK_FILES]
        locked: list[Json] = next((lock["package"] for lock in locks if "package" in lock), [])
        published = [
            package
            for package in locked
            if "version" in package and table(package, "source").keys() <= {"registry"}
        ]
        counts = Counter(package["name"] for package in published)
        return [
            f"{package['name']}=={package['version']}"
            for package in published
            if counts[package["name"]] == 1
        ]

    def declared_pythons(self) -> list[str]:
        """The versions in tox's list of environments, and in the classifiers."""
        environments = re.findall(r"(?<!py)py\{?([\d,]+)", " ".join(self._tox("envlist", "tox")))
        from_tox = [f"3.{minor}" for minor in re.findall(r"\b3(\d+)", ",".join(environments))]
        return re.findall(r"Python :: (3\.\d+)", self._packaging_text) + from_tox

    def allows_python(self, series: str) -> bool:
        text = self._packaging_text
        found = re.search(r"""(?:requires-python|python_requires)\s*=\s*['"]?([<>=!~][^'"\n#]+)""", text)
        by_poetry = table(self._pyproject, "tool", "poetry", "dependencies").get("python", "")
        wanted = found[1] if found else str(by_poetry)
        try:
            return SpecifierSet(wanted.replace("^", ">=")).contains(f"{series}.99")
        except InvalidSpecifier:
            return True

    def _named(self, names: Sequence[str]) -> Needs:
        tools = table(self._pyproject, "tool")
        requirements = []
        for name in names:
            requirements += self.poetry_requirements("group", name, "dependencies")
            requirements += strings(table(tools, "pdm", "dev-dependencies").get(name))
        hatch_environments = [*names, "hatch-test"]
        if "dev" in names:
            hatch_environments.append("default")
            requirements += self.poetry_requirements("dev-dependencies")
            requirements += strings(table(tools, "uv").get("dev-dependencies"))
        extras = list(names)
        for name in hatch_environments:
            environment = table(tools, "hatch", "envs", name)
            requirements += strings(environment.get("dependencies"))
            requirements += strings(environment.get("extra-dependencies"))
            extras += strings(environment.get("features"))
        files = self._existing(pattern.format(name) for name in names for pattern in _REQUIREMENT_FILES)
        return Needs(extras, self._groups(names), files, list(filter(_is_from_index, requirements)))

    def _has_test_extra(self) -> bool:
        """Whether an extra for tests is declared in the usual spelling. One that code computes is missed."""
        text = self._packaging_text
        return re.search(r"""(?m)(?:^|['"])test(?:s|ing)?(?:['"]\s*:| *= *(?:\[|$))""", text) is not None

    def _groups(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in table(self._pyproject, "dependency-groups")]

    def _existing(self, paths: Iterable[str]) -> list[str]:
        normal = dict.fromkeys(map(posixpath.normpath, paths))
        return [path for path in normal if self._project.has(self._folder, path)]

    def _from_ci(self, pattern: str) -> list[str]:
        found = []
        for text in ci_files(self._project):
            if re.search(r"pytest|\btests?\.sh|\btox\b|coverage run|make test", text):
                for match in re.finditer(pattern, text):
                    found += re.split(r"[, ]+", match[match.lastindex or 0])
        return _for_tests(found)

    def _tox(self, key: str, section: str = "testenv") -> list[str]:
        """The lines of a tox setting that hold for every environment."""
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
        with suppress(configparser.Error):
            parser.read_string(self._project.text(self._folder, "tox.ini"))
        value = parser.get(section, key, fallback="").replace("{toxinidir}/", "")
        return [line.strip() for line in value.splitlines() if not re.match(r"\s*[\w!{},.-]+:\s|\s*$", line)]


def _is_from_index(text: str) -> bool:
    """Whether the text is a requirement that asks the index for a package."""
    try:
        return not Requirement(text).url
    except InvalidRequirement:
        return False


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if name and not _NOT_FOR_TESTS.search(name)]
