"""What JavaScript's test tools share: finding the test files, and how the project's own scripts call the tool."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

from curation.environments.ecosystem import as_argument, in_folder
from curation.environments.ecosystems.node import Node
from curation.environments.node_packages import declared_packages, scripts_of, workspace_root
from curation.languages.file_kinds import Role
from curation.proving.data_users import users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.runner import Runner
from curation.repos.globs import glob_matcher

_SCRIPT = re.compile(r".*(?<!\.d)\.[cm]?[jt]sx?")
_DEFINES_TESTS = re.compile(r"(?m)^\s*(?:await )?(?:describe|it|test|suite)(?:\.\w+)*[(`]")
_ASSIGNMENT = re.compile(r"(?!COVERAGE=)[A-Z_][A-Z0-9_]*=[^$`]*")
_TEST = re.compile(
    r"""(?m)^[ \t]*(?:await )?(?:it|test|specify)\b[\w.]*[(`](?:\s*(['"`])((?:(?!\1)[^\\\n]|\\.)*)\1\s*,)?"""
)


@dataclass(frozen=True)
class Invocation:
    """One call of the tool in a script of package.json."""

    # `NAME=value` words before it.
    variables: tuple[str, ...] = ()
    # The words after it.
    arguments: tuple[str, ...] = ()

    def option(self, *names: str) -> str:
        """The value of an option, or ""."""
        words = [part for word in self.arguments for part in word.split("=", 1)]
        return next((value for name, value in pairwise(words) if name in names), "")


class NodeRunner(Runner):
    ecosystem_kind = Node
    test_opening = _TEST
    # A pattern for its name in a script, and the module that its test files import, if they import one.
    call: ClassVar[str]
    module: ClassVar[str]

    def fit(self) -> int:
        is_imported = any(
            re.search(rf"""['"]{self.module}['"]""", self.project.text(path)) for path in self.files
        )
        is_declared = any(self.name in declared_packages(self.project, folder) for folder in self._folders)
        if not self.files or not (is_imported or is_declared or self.invocations):
            return 0
        changed = set(self.files).intersection(self.project.tests)
        # Tests that only use the changed data count for less.
        claim = sum(map(self.claim_on, changed)) or max(map(self.claim_on, self.files)) // 4
        return claim + 3 * is_imported + is_declared + bool(self.invocations)

    def claim_on(self, path: str) -> int:
        """How surely a changed file is this tool's, in a project that may have several."""
        return 10

    def edited_titles(self, path: str) -> list[str] | None:
        """Returns the titles of the file's edited tests, or None where code makes up one of them."""
        tests = edited_tests(self.project, path, _TEST)
        if any(test[2] is None or "${" in test[2] for test in tests):
            return None
        return [re.sub(r"\\(.)", r"\1", test[2]) for test in tests]

    def project_folder(self) -> str:
        return workspace_root(self.project, next(iter(self.files), "")) or ""

    @cached_property
    def files(self) -> list[str]:
        """The changed test files, or else those that use the changed snapshots and data."""
        changed = list(filter(self._is_test_file, self.project.tests))
        snapshots = [
            path.replace("__snapshots__/", "").removesuffix(".snap")
            for path in self.project.tests_ending(".snap")
        ]
        changed += filter(self._is_test_file, snapshots)
        if changed or not any(self.project.folders_with(path, "package.json") for path in self.project.tests):
            return sorted(set(changed))
        return users_of(self.project, self.project.tests, self.all_tests)

    @cached_property
    def all_tests(self) -> list[str]:
        return list(filter(self._is_test_file, self.project.roles.having([Role.TEST], self.project.files)))

    @cached_property
    def working_folder(self) -> str:
        """The nearest package above the tests whose scripts call the tool."""
        return next(filter(self._invocations_in, self._folders), self.project_folder())

    @cached_property
    def invocations(self) -> list[Invocation]:
        """The scripts' calls of the tool. Those that set no variable, the plain way to run it, come first."""
        return sorted(self._invocations_in(self.working_folder), key=lambda each: len(each.variables))

    def shell(self, invocation: Invocation, program: str, *arguments: str) -> str:
        """A shell command that calls the tool as the project's own script does."""
        words = []
        for assignment in invocation.variables:
            name, _, value = assignment.partition("=")
            words.append(f"{name}={shlex.quote(value)}")
        return in_folder(self.working_folder, " ".join([*words, self.program(program, *arguments)]))

    def binary(self) -> str:
        """The tool's path from the working folder. npm and Yarn install it at the top, and pnpm where it is declared."""
        folder = self.ecosystem.folder
        is_pnpm = self.project.has(folder, "pnpm-lock.yaml")
        if is_pnpm and self.name in declared_packages(self.project, self.working_folder):
            folder = self.working_folder
        if self.project.settings.install is not None:
            return self.name
        return shlex.quote(self.relative(posixpath.join(folder, "node_modules/.bin", self.name)))

    def relative(self, path: str) -> str:
        return as_argument(posixpath.relpath(path, self.working_folder or "."))

    @cached_property
    def _folders(self) -> list[str]:
        return self.project.folders_with(next(iter(self.files), ""), "package.json")

    def _is_test_file(self, path: str) -> bool:
        is_named = re.search(r"[.-](?:test|spec)\.", path)
        if not _SCRIPT.fullmatch(path) or not self.project.has(path):
            return False
        return bool(is_named or _DEFINES_TESTS.search(self.project.text(path)))

    def _invocations_in(self, folder: str) -> list[Invocation]:
        found = []
        for name, script in scripts_of(self.project, folder).items():
            if re.search(r"debug|watch|bench|update", name):
                continue
            for command in re.split(r"&&|\|\||[;|]", script):
                call = re.search(rf"(?<![\w.:-])(?:{self.call})(?= |$)", command)
                if call:
                    found += _invocation(command[: call.start()], command[call.end() :])
        return found


def name_pattern(names: Iterable[str]) -> str:
    """A JavaScript pattern for titles that end in one of these."""
    escaped = [re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in sorted(set(names))]
    return f"({'|'.join(escaped)})$"


def is_among(path: str, patterns: Iterable[str]) -> bool:
    """Whether a path is matched by one of these globs, which may have braces, or lies in one of these folders."""
    for pattern in patterns:
        if braces := re.search(r"\{([^{}]*)\}", pattern):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            if is_among(path, [before + choice + after for choice in braces[1].split(",")]):
                return True
            continue
        glob = posixpath.normpath(pattern).lstrip("/")
        if path.startswith(f"{glob}/") or glob_matcher(f"/{glob}")(path):
            return True
    return False


def _invocation(before: str, after: str) -> list[Invocation]:
    try:
        words = shlex.split(before)
        arguments = shlex.split(after)
    except ValueError:
        return []
    variables = list(filter(_ASSIGNMENT.fullmatch, words))
    node_options = [word for word in words if word.startswith("--experimental-")]
    if node_options:
        variables.append(f"NODE_OPTIONS={' '.join(node_options)}")
    return [Invocation(tuple(variables), tuple(arguments))]


def kept_options(invocation: Invocation, switches: str, with_value: str) -> list[str]:
    """Those of the script's own options that the two patterns name."""
    kept = []
    words = iter(invocation.arguments)
    for word in words:
        name, equals, _ = word.partition("=")
        if re.fullmatch(with_value, name) and not equals:
            kept += [word, next(words, "")]
        elif re.fullmatch(with_value, name) or re.fullmatch(switches, name):
            kept.append(word)
    return kept
