"""Which of an npm project's development packages its tests use. Linters, bundlers and release tools are most of them."""

import json
import posixpath
import re

from curation.core.jsonl import Json
from curation.environments.node_packages import declared_packages, scripts_of
from curation.environments.project import Project, table
from curation.languages.file_kinds import Role

_SCRIPT = re.compile(r".*\.(?:[cm]?[jt]sx?|vue|svelte)")
_IMPORTED = re.compile(
    r"""(?:\bfrom|\bimport|\brequire(?:\.resolve)?|\.mock)\s*\(?\s*['"]((?:@[\w.-]+/)?\w[\w.-]*)"""
)
_COMPILERS = "babel|tsconfig|swcrc"
# The packages that each tool loads by itself, and the files from which it learns of others.
_LOADED_BY = {
    "jest": (r".*jest.*|@babel/core", "jest"),
    "karma": (
        r"karma(?!.*-launcher).*|.*(?:chrome|jsdom)-launcher|mocha|jasmine.*|chai.*|sinon.*|webpack|esbuild",
        "karma|webpack",
    ),
    "mocha": (r"mocha", "mocha"),
    "node": (r"", "^$"),
    "vitest": (r"vite|vitest|@vitest/browser.*|jsdom|happy-dom", "vite"),
}
_AFFIXES = re.compile(r"^(?:@babel/|babel-)(?:plugin|preset)-|^karma-|-loader$")
_TYPESCRIPT = re.compile(r"typescript|tslib|@types/.*|@tsconfig/.*")
_OWN_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")


def used_by_tests(project: Project, folder: str, tool: str) -> dict[str, object] | None:
    """Returns the development packages that the code, the tests or the tool's settings name, or None for all."""
    manifest = project.json(folder, "package.json")
    scripts = scripts_of(project, folder)
    entry = posixpath.normpath(posixpath.join(folder, str(manifest.get("main", ""))))
    # Without its install script, a build that is kept in git would stay as it was, whatever the patch.
    is_built_in_git = project.has(entry) and project.roles(entry) is not Role.SOURCE
    patches_packages = "patch" in scripts.get("prepare", "")
    if tool not in _LOADED_BY or "workspaces" in manifest or is_built_in_git or patches_packages:
        return None
    loaded, settings_name = _LOADED_BY[tool]
    is_settings = re.compile(f"{settings_name}|{_COMPILERS}").search
    own = [path for path in project.files if (project.nearest(path, "package.json") or "") == folder]
    files = [path for path in own if is_settings(posixpath.basename(path)) and not path.endswith(".md")]
    settings = [
        *map(project.text, files),
        *(json.dumps(manifest[key]) for key in manifest if is_settings(key)),
    ]
    settings += [text for name, text in scripts.items() if tool in text or name in _OWN_INSTALL_SCRIPTS]
    words = set(re.findall(r"(?:@[\w.-]+/)?\w[\w.-]*", "\n".join(settings)))
    code = project.roles.having([Role.SOURCE, Role.TEST, Role.FIXTURE], filter(_SCRIPT.fullmatch, own))
    imported = {name for path in {*code, *project.tests} for name in _IMPORTED.findall(project.text(path))}
    has_typescript = bool(project.tests_ending(".ts", ".tsx", ".mts", ".cts"))
    has_babel = any("babel" in word for word in words)
    # Code may import what it does not declare, since another package brings it along.
    lock = project.json(folder, "package-lock.json")
    brought_along = {
        name: locked["version"]
        for name in sorted(
            imported - declared_packages(project, folder) - table(manifest, "optionalDependencies").keys()
        )
        if "version"
        in (locked := table(lock, "packages", f"node_modules/{name}") or table(lock, "dependencies", name))
    }
    return brought_along | {
        name: version
        for name, version in table(manifest, "devDependencies").items()
        if name in imported
        or re.fullmatch(loaded, name)
        or (words & {name, _AFFIXES.sub("", name)} and not name.endswith("-launcher"))
        or (has_typescript and _TYPESCRIPT.fullmatch(name))
        or (has_babel and name.startswith(("@babel/", "babel-")))
        # An override may refer to a package by `$name`.
        or f"${name}" in json.dumps(manifest.get("overrides"))
    }


def lean_manifest(manifest: Json, used: dict[str, object]) -> Json:
    """Returns what an install needs of package.json. Scripts that build the project or set up git hooks are left out."""
    kept = (
        "name",
        "type",
        "dependencies",
        "optionalDependencies",
        "peerDependencies",
        "peerDependenciesMeta",
    )
    lean = {key: value for key, value in manifest.items() if key in (*kept, "overrides", "config", "gypfile")}
    lean["devDependencies"] = used
    scripts = table(manifest, "scripts")
    has_own_install = scripts.keys() & _OWN_INSTALL_SCRIPTS
    lean["scripts"] = {
        name: text for name, text in scripts.items() if has_own_install and not name.startswith("prep")
    }
    return lean


def locked_packages(lock: Json, manifest: Json) -> dict[str, object] | None:
    """Returns the entries of package-lock.json that the manifest leads to. None for its first format."""
    packages = table(lock, "packages")
    found: dict[str, object] = {}
    pending = [("", manifest)]
    while pending:
        place, package = pending.pop()
        kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
        for name in {name for kind in kinds for name in table(package, kind)}:
            path = _resolve(packages, place, name)
            if path and path not in found:
                entry = table(packages, path)
                found[path] = [entry.get(key) for key in ("version", "integrity", "link")]
                pending.append((path, entry))
    return dict(sorted(found.items())) if packages else None


def _resolve(packages: Json, place: str, name: str) -> str:
    """Returns where Node finds a package from a folder, or ""."""
    while True:
        path = posixpath.join(place, "node_modules", name)
        if path in packages or not place:
            return path if path in packages else ""
        place = place.rpartition("node_modules/")[0].rstrip("/")
