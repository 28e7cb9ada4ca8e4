"""What a JavaScript project's own files say: its package manager, its Node versions, and how it is built."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter

import yaml

from curation.environments.project import Project, strings, table

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_PNPM_OF_LOCK_VERSION = {"5.1": "5", "5.2": "5", "5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_YARN_OF_LOCK_VERSION = {"4": "2", "5": "3", "6": "3"}


@dataclass(frozen=True)
class PackageManager:
    # npm, yarn or pnpm.
    name: str
    # An exact version or a range. Blank for the npm that comes with Node.
    version: str
    has_lock_file: bool

    @property
    def is_yarn_berry(self) -> bool:
        return self.name == "yarn" and not re.match(r"\D*[01]\b", self.version)

    @property
    def package(self) -> str:
        """The npm package that holds it."""
        return f"{'@yarnpkg/cli-dist' if self.is_yarn_berry else self.name}@{self.version}"


def workspace_root(project: Project, path: str) -> str | None:
    """The folder that is installed for a file's sake: the outermost with a lock file, or else with a manifest."""
    locked = [
        folder for folder in project.folders_with(path, *LOCK_FILES) if project.has(folder, "package.json")
    ]
    for folder in locked:
        if "node_modules" not in folder and (folder == locked[-1] or _has_tests(project, folder)):
            return folder
    return next(reversed(project.folders_with(path, "package.json")), None)


def package_manager(project: Project, folder: str) -> PackageManager:
    manifest = project.json(folder, "package.json")
    locks = [file for file in LOCK_FILES if project.has(folder, file)]
    pinned = re.match(r"(npm|yarn|pnpm)@(\d[\w.-]*)", str(manifest.get("packageManager")))
    if pinned:
        return PackageManager(pinned[1], pinned[2], any(LOCK_FILES[file] == pinned[1] for file in locks))
    if not locks:
        is_pnpm = project.has(folder, "pnpm-workspace.yaml")
        return PackageManager("pnpm", "*", False) if is_pnpm else PackageManager("npm", "", False)
    name = LOCK_FILES[locks[0]]
    lock = project.text(folder, locks[0])
    wanted = table(manifest, "devEngines", "packageManager")
    if wanted.get("name") == name and isinstance(wanted.get("version"), str):
        return PackageManager(name, wanted["version"], True)
    if name == "pnpm":
        # Since pnpm 11 the file can hold two YAML documents, and then starts with `---`.
        found = re.search(r"(?m)^lockfileVersion: ['\"]?([\d.]+)", lock)
        newest = ">=11" if lock.startswith("---") else ">=9"
        return PackageManager(name, _PNPM_OF_LOCK_VERSION.get(found[1] if found else "", newest), True)
    if name == "yarn":
        found = re.search(r"(?m)^__metadata:\s+version: (\d+)", lock)
        return PackageManager(name, _YARN_OF_LOCK_VERSION.get(found[1], "4") if found else "1", True)
    # npm 6, which came with Node 14, cannot read the third format.
    is_third_format = re.search(r'"lockfileVersion": *3', lock[:2000])
    return PackageManager(name, "9" if is_third_format and project.day.year < 2023 else "", True)


def allows_node(project: Project, folder: str, major: str) -> bool:
    """Whether `engines.node` allows a major version, judged by the first number of each of its bounds."""
    wanted = str(table(project.json(folder, "package.json"), "engines").get("node", ""))
    for alternative in wanted.split("||"):
        bounds = re.findall(r"(>=?|<=?|\^|~|=|- )?\s*v?(\d+)(?:\.[\dx*]+)*", alternative)
        if " - " in alternative and len(bounds) == 2:
            bounds = [(">=", bounds[0][1]), ("<=", bounds[1][1])]
        if all(_is_within(int(major), operator, int(bound)) for operator, bound in bounds):
            return True
    return False


def packages_to_build(project: Project, folder: str) -> list[str]:
    """The workspace's published packages whose entry point is not in git, each after those that it needs."""
    folders = {}
    for member in _workspace_members(project, folder):
        manifest = project.json(member, "package.json")
        entry = manifest.get("main") or manifest.get("module")
        is_in_git = isinstance(entry, str) and project.has(posixpath.normpath(posixpath.join(member, entry)))
        has_entry = entry or manifest.get("exports")
        if (
            "build" in table(manifest, "scripts")
            and has_entry
            and not is_in_git
            and not manifest.get("private")
        ):
            folders[str(manifest.get("name"))] = member
    needs = {
        name: declared_packages(project, member) & folders.keys() - {name} for name, member in folders.items()
    }
    try:
        return [folders[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError:
        return list(folders.values())


def declared_packages(project: Project, folder: str) -> set[str]:
    manifest = project.json(folder, "package.json")
    kinds = ("dependencies", "devDependencies", "peerDependencies")
    return {name for kind in kinds for name in table(manifest, kind)}


def scripts_of(project: Project, folder: str) -> dict[str, str]:
    scripts = table(project.json(folder, "package.json"), "scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _has_tests(project: Project, folder: str) -> bool:
    return "test" in scripts_of(project, folder)


def _is_within(major: int, operator: str, bound: int) -> bool:
    if operator in (">", ">="):
        return major >= bound
    if operator == "<=":
        return major <= bound
    return major < bound if operator == "<" else major == bound


def _workspace_members(project: Project, folder: str) -> list[str]:
    workspaces = project.json(folder, "package.json").get("workspaces")
    patterns = strings(workspaces) + strings(table(workspaces).get("packages"))
    with suppress(yaml.YAMLError):
        patterns += strings(
            table(yaml.safe_load(project.text(folder, "pnpm-workspace.yaml"))).get("packages")
        )
    members = [posixpath.dirname(path) for path in sorted(project.files) if path.endswith("/package.json")]
    return [
        member
        for member in members
        if any(
            _is_member(member, posixpath.normpath(posixpath.join(folder, pattern))) for pattern in patterns
        )
    ]


def _is_member(folder: str, pattern: str) -> bool:
    has_the_depth = "**" in pattern or folder.count("/") == pattern.count("/")
    return has_the_depth and fnmatchcase(folder, pattern)
