"""What a JavaScript project's own files say: its package manager, its Node versions, and how it is built."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import yaml

from curation.environments.project import Project, strings, table
from curation.repos.globs import glob_matcher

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
        return self.name == "yarn" and not any(_allows_major(self.version, major) for major in (0, 1))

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
        if "node_modules" not in folder and (folder == locked[-1] or "test" in scripts_of(project, folder)):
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
    """Whether `engines.node` allows some release of a major version."""
    wanted = table(project.json(folder, "package.json"), "engines").get("node", "")
    return _allows_major(str(wanted), int(major))


def _allows_major(npm_range: str, major: int) -> bool:
    """Whether some release of the major version satisfies the range. What is no range rules nothing out."""
    import nodesemver  # type: ignore[import-untyped]

    try:
        allowed = nodesemver.make_range(npm_range, loose=True)
    except ValueError:
        return True
    # The lowest release that satisfies it is the major version's first, one of its bounds, or the next after one.
    bounds = [each.semver for both in allowed.set for each in both if each.semver is not nodesemver.ANY]
    lowest = [f"{major}.{bound.minor}.{bound.patch + step}" for bound in bounds for step in (0, 1)]
    return any(map(allowed.test, [f"{major}.0.0", *lowest]))


def packages_to_build(project: Project, folder: str) -> list[str]:
    """The workspace's published packages whose entry point is not in git, each after those that it needs."""
    folders = {}
    for member in _workspace_members(project, folder):
        manifest = project.json(member, "package.json")
        entry = manifest.get("main") or manifest.get("module")
        is_in_git = isinstance(entry, str) and project.has(posixpath.normpath(posixpath.join(member, entry)))
        is_published = (entry or manifest.get("exports")) and not manifest.get("private")
        if "build" in table(manifest, "scripts") and is_published and not is_in_git:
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


def _workspace_members(project: Project, folder: str) -> list[str]:
    workspaces = project.json(folder, "package.json").get("workspaces")
    globs = strings(workspaces) + strings(table(workspaces).get("packages"))
    with suppress(yaml.YAMLError):
        globs += strings(table(yaml.safe_load(project.text(folder, "pnpm-workspace.yaml"))).get("packages"))
    matchers = [glob_matcher(posixpath.normpath(posixpath.join("/", folder, glob))) for glob in globs]
    packages = [posixpath.dirname(path) for path in sorted(project.files) if path.endswith("/package.json")]
    return [package for package in packages if any(matches(package) for matches in matchers)]
