"""JavaScript and TypeScript, installed by the project's own package manager."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from urllib.parse import urlsplit

from curation.core.jsonl import Json
from curation.environments import node_helpers, node_needs, node_packages
from curation.environments.declared import ci_versions, pinned_version
from curation.environments.ecosystem import Ecosystem, Places, as_argument, in_folder
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import ADD_PACKAGE, WHOLE_TREE, EnvironmentPlan, Repair
from curation.environments.project import table
from curation.environments.toolchains import Toolchain, ToolchainKind, release_days
from curation.languages.file_kinds import Role
from curation.sandbox.host import mirror_settings
from curation.sandbox.tree import Files, content_digest

NODE = ToolchainKind(
    name="node",
    program="node",
    conda_package="nodejs",
    releases=release_days("14:2020-04 16:2021-04 18:2022-04 20:2023-04 22:2024-04 24:2025-05 26:2026-04"),
    catching_up=timedelta(days=180),
    homes=(
        "~/.nvm/versions/node/*",
        "~/.local/share/fnm/node-versions/*/installation",
        "/opt/hostedtoolcache/node/*/*",
    ),
)

# Repairs
ALL_PACKAGES = "all_packages"
BUILD = "build"
FULL_BUILD = "full_build"
LINK_BROWSER = "link_browser"
NEXT_VERSION = "next_version"
NO_SCRIPTS = "no_scripts"
NO_LOCK = "no_lock"

_NEED_ALL_PACKAGES = (ALL_PACKAGES, BUILD, WHOLE_TREE)
_TARBALL = re.compile(r"/(?P<name>(?:@[\w.-]+/)?[\w.-]+)/-/[\w.-]+?-(?P<version>\d+\.\d+\.\d+[\w.-]*)\.tgz")
_NOT_BUILT = (
    r"Cannot find (?:module|package)|Failed to resolve (?:entry|import)|Failed to load url|ERR_MODULE_NOT_FOUND"
    r"|ENOENT.*/(?:dist|lib|build)/"
)


class Node(Ecosystem):
    name = "node"
    toolchain = NODE
    programs = ("git", "cc", "python3", *node_helpers.BROWSERS)
    dependency_files = (
        r"package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|\.npmrc"
        r"|\.yarnrc(?:\.yml)?|patches/[^/]+\.patch"
    )
    package_folder = "node_modules"
    registry = ("NPM_CONFIG_REGISTRY", "https://registry.npmjs.org")
    install_example = 'install = ["npm ci"]'

    @cached_property
    def _manager(self) -> node_packages.PackageManager:
        return node_packages.package_manager(self.project, self.folder)

    def toolchain_choices(self) -> list[str]:
        declared = ci_versions(self.project, r"node(?:[-_.]?(?:js|versions?))?")
        choices = NODE.choices(
            self.project.day,
            declared,
            lambda major: node_packages.allows_node(self.project, self.folder, major),
        )
        choices = NODE.at_hand_first(choices or NODE.choices(self.project.day, declared), declared)
        pinned = pinned_version(self.project, "nodejs", ".nvmrc", ".node-version")
        majors = [NODE.series_of(version) for version in pinned]
        return list(dict.fromkeys([*(major for major in majors if major in NODE.releases), *choices]))

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        steps = []
        if self._manager.version:
            # In the environment, and not through npx, whose variables make projects take it for npm.
            wanted = [self._manager.package]
            if self._manager.version in ("*", ">=9", ">=11") and plan.as_of:
                wanted.append(f"--before={self.project.day + timedelta(days=1)}")
            steps.append(f'cd / && npm install --global --prefix "$ARB_ENV/tools" {shlex.join(wanted)}')
        if self._manifest(plan):
            steps.append('mv package.json "$ARB_ENV" && cp "$ARB_OUT/lean.json" package.json')
        for gone in plan.values(NEXT_VERSION):
            name, _, version = map(shlex.quote, gone.rpartition("@"))
            listed = f'"$(cd / && npm view --json -- {name} versions)"'
            steps.append(f'node "$ARB_OUT/next-version.cjs" {name} {version} {listed}')
        steps.append(self._install_command(plan))
        if self._manifest(plan):
            steps.append('mv "$ARB_ENV/package.json" .')
        if plan.added_packages:
            # Beside the project, where Node looks last, so that its own lock file stays as it is.
            added = shlex.join([*self._before(plan), *map(as_argument, plan.added_packages)])
            steps.append(f'cd / && npm install --prefix "$ARB_ENV/added" --legacy-peer-deps {added}')
            steps.append(
                'mkdir -p node_modules && for package in "$ARB_ENV"/added/node_modules/*; do '
                '[ -e "node_modules/${package##*/}" ] || ln -s "$package" node_modules/; done'
            )
        return steps

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        files = {"browser": node_helpers.BROWSER_SCRIPT, "skip-checks.cjs": node_helpers.SKIP_CHECKS_SCRIPT}
        if plan.has(NEXT_VERSION):
            files["next-version.cjs"] = node_helpers.NEXT_VERSION_SCRIPT
        if manifest := self._manifest(plan):
            files["lean.json"] = json.dumps(manifest, indent=2)
        return files

    def install_inputs(self, plan: EnvironmentPlan, files: Files) -> object:
        """Neither a release of the project nor a new linter changes what the tests get."""
        lock = self.project.json(self.folder, "package-lock.json")
        manifest = self._manifest(plan)
        locked = manifest and node_needs.locked_packages(lock, manifest)
        others = [path for path in files if self.is_dependency_file(path)]
        if locked:
            return [
                locked,
                content_digest(files, {path for path in others if not path.endswith(".json")}.__contains__),
            ]
        manifests = {
            path: self.project.json(path) | {"version": ""}
            for path in others
            if path.endswith("package.json")
        }
        return [manifests, content_digest(files, (set(others) - manifests.keys()).__contains__)]

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        tools = [
            posixpath.join(places.tree, self.folder, "node_modules/.bin"),
            f"{places.env}/tools/bin",
            f"{places.env}/added/node_modules/.bin",
        ]
        variables = node_helpers.SKIPPED_DOWNLOADS | {
            "PATH": ":".join([*tools, "$PATH"]),
            "PLAYWRIGHT_BROWSERS_PATH": f"{places.build}/browsers",
            "PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS": "1",
            "PUPPETEER_EXECUTABLE_PATH": f"{places.out}/browser",
            "CHROME_BIN": f"{places.out}/browser",
            "npm_config_cache": f"{places.downloads}/npm",
            "npm_config_audit": "false",
            "npm_config_fund": "false",
            "npm_config_update_notifier": "false",
            "npm_config_unsafe_perm": "true",
            # Native modules are built against this Node's own headers, which need no download.
            "npm_config_nodedir": str(toolchain.home),
            "YARN_CACHE_FOLDER": f"{places.downloads}/yarn",
        }
        if self._manager.name == "pnpm":
            settings = {
                "store_dir": f"{places.downloads}/pnpm",
                "manage_package_manager_versions": "false",
                "verify_deps_before_run": "false",
                "engine_strict": "false",
            }
            for name, value in settings.items():
                variables[f"npm_config_{name}"] = value
                variables[f"pnpm_config_{name}"] = value
        if self._manager.is_yarn_berry:
            del variables["YARN_CACHE_FOLDER"]
            variables["YARN_GLOBAL_FOLDER"] = f"{places.downloads}/berry"
            variables["YARN_ENABLE_GLOBAL_CACHE"] = "1"
            variables["YARN_NODE_LINKER"] = "node-modules"
            variables["YARN_ENABLE_TELEMETRY"] = "0"
        return variables

    def online_variables(self) -> dict[str, str]:
        """pnpm and Yarn ignore npm's variables, and Yarn those of a proxy too."""
        given = {name.upper(): value for name, value in mirror_settings().items()}
        is_berry = self._manager.is_yarn_berry
        ours = {
            "pnpm_config_registry": "NPM_CONFIG_REGISTRY",
            "YARN_NPM_REGISTRY_SERVER" if is_berry else "YARN_REGISTRY": "NPM_CONFIG_REGISTRY",
            "YARN_HTTPS_PROXY": "HTTPS_PROXY",
            "YARN_HTTP_PROXY": "HTTP_PROXY",
        }
        variables = {name: given[source] for name, source in ours.items() if source in given}
        mirror = urlsplit(given.get("NPM_CONFIG_REGISTRY", ""))
        if is_berry and mirror.scheme == "http":
            variables["YARN_UNSAFE_HTTP_WHITELIST"] = mirror.hostname or ""
        return variables

    def offline_variables(self) -> dict[str, str]:
        # Yarn makes its folders before it runs any script, and only an install may write to the real ones.
        yarn_folder = "YARN_GLOBAL_FOLDER" if self._manager.is_yarn_berry else "YARN_CACHE_FOLDER"
        return {
            "npm_config_cache": "/tmp/npm",
            yarn_folder: "/tmp/yarn",
            "npm_config_offline": "true",
            "FORCE_COLOR": "0",
        }

    def build_steps(self, plan: EnvironmentPlan, made_by_install: Sequence[str]) -> list[str]:
        steps = []
        for path in plan.values(LINK_BROWSER):
            link = f'"$ARB_BUILD/browsers"/{shlex.quote(path)}'
            steps.append(f'mkdir -p "$(dirname {link})" && cp "$ARB_OUT/browser" {link}')
        # What an install script built would otherwise stay as it was, whatever the patch.
        was_built = any(
            path.endswith((".js", ".mjs", ".cjs")) and "/." not in f"/{path}" for path in made_by_install
        )
        if plan.has(BUILD) or plan.has(FULL_BUILD) or was_built:
            first = "" if plan.has(FULL_BUILD) else 'node "$ARB_OUT/skip-checks.cjs" && '
            for folder, script in self._builds.items():
                steps.append(in_folder(folder, f"{first}{self._manager.name} run {script}"))
        return steps

    def is_build_input(self, path: str) -> bool:
        return self.project.roles(path) not in (Role.TEST, Role.FIXTURE, Role.EXAMPLE, Role.DOCS)

    def is_shared(self, repair: Repair) -> bool:
        return super().is_shared(repair) and repair.kind not in (BUILD, FULL_BUILD)

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if failure.stage == SetupStage.INSTALL:
            yield from self._install_repairs(plan, failure)
        if failure.stage != SetupStage.TESTS:
            return
        if any(map(shutil.which, node_helpers.BROWSERS)):
            for path in failure.find(r"(?i)executable doesn't exist at \S*/build/browsers/(chrom[\w./-]+)"):
                yield Repair(LINK_BROWSER, path)
        if failure.find(r'Cannot load browser "\w+": it is not registered|No provider for "launcher:Chrome'):
            yield Repair(ADD_PACKAGE, "karma-chrome-launcher")
        missing = failure.find(
            r"(?:Cannot find (?:module|package|dependency)|Could not resolve) ['\"]((?:@[\w.-]+/)?\w[\w.-]*)"
        )
        if self._is_lean(plan) and node_packages.declared_packages(self.project, self.folder).intersection(
            missing
        ):
            yield Repair(ALL_PACKAGES)
        if self._builds and not plan.has(FULL_BUILD):
            if failure.find(r"TS7016|TS2307"):
                yield Repair(FULL_BUILD)
            if failure.find(_NOT_BUILT):
                yield Repair(BUILD)
        for package in failure.find(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)'"):
            if not self._is_own_package(package):
                yield Repair(ADD_PACKAGE, package)

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if self._is_lean(plan) and not failure.tests_ran:
            yield Repair(ALL_PACKAGES)
        if failure.stage == SetupStage.INSTALL:
            yield Repair(NO_SCRIPTS)
        # Tests that ran where nothing has been built do not wait for a build.
        if (
            failure.stage == SetupStage.TESTS
            and self._builds
            and not (failure.tests_ran and self._is_lean(plan))
        ):
            yield Repair(FULL_BUILD)
        yield from self.other_toolchains(1)
        if failure.stage == SetupStage.INSTALL:
            yield Repair(NO_LOCK)

    def _install_repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        for line in failure.find(r"(?m)^.*\b404\b.*$"):
            if tarball := _TARBALL.search(line):
                yield Repair(NEXT_VERSION, f"{tarball['name']}@{tarball['version']}")
        if failure.find(r"ETARGET|NO_MATCHING_VERSION|No matching version|ENOVERSIONS"):
            yield from self.later_days(plan)
        if failure.find(r"OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|are in sync|needs to be updated|YN0028"):
            yield Repair(NO_LOCK)
        if failure.find(r"ELIFECYCLE|(?i:command failed)|gyp ERR!|YN0009|IGNORED_BUILDS"):
            yield Repair(NO_SCRIPTS)

    def _install_command(self, plan: EnvironmentPlan) -> str:
        manager = self._manager
        is_locked = manager.has_lock_file and not plan.has(NO_LOCK) and not plan.has(NEXT_VERSION)
        no_scripts = "--ignore-scripts"
        if manager.name == "pnpm":
            words = ["pnpm", "install", "--frozen-lockfile" if is_locked else "--no-frozen-lockfile"]
        elif manager.is_yarn_berry:
            words = ["yarn", "install", "--immutable" if is_locked else "--no-immutable"]
            no_scripts = "--mode=skip-build"
        elif manager.name == "yarn":
            locking = "--frozen-lockfile" if is_locked else "--non-interactive"
            words = ["yarn", "install", "--ignore-engines", locking]
        else:
            words = ["npm", "ci"] if is_locked else ["npm", "install", *self._before(plan)]
        if plan.has(NO_SCRIPTS):
            words.append(no_scripts)
        command = shlex.join(words)
        # A lock file has the peers or lacks them, by the flags that it was written with. Only npm can tell which.
        return f"{command} || {command} --legacy-peer-deps" if manager.name == "npm" else command

    def _is_lean(self, plan: EnvironmentPlan) -> bool:
        """Whether only the packages that the tests use are installed."""
        return self._manifest(plan) is not None and not any(map(plan.has, _NEED_ALL_PACKAGES))

    def _manifest(self, plan: EnvironmentPlan) -> Json | None:
        """Returns what is installed in the place of package.json, or None where that is taken as it is."""
        settings = plan.settings
        if (
            self._used is None
            or plan.has(FULL_BUILD)
            or settings.build
            or settings.command
            or settings.install is not None
        ):
            return None
        manifest = self.project.json(self.folder, "package.json")
        others = table(manifest, "devDependencies") if any(map(plan.has, _NEED_ALL_PACKAGES)) else {}
        return node_needs.lean_manifest(manifest, self._used | others)

    @cached_property
    def _used(self) -> dict[str, object] | None:
        """Yarn and pnpm refuse a manifest that names less than the lock file."""
        return (
            node_needs.used_by_tests(self.project, self.folder, self.tool)
            if self._manager.name == "npm"
            else None
        )

    def _before(self, plan: EnvironmentPlan) -> list[str]:
        return [f"--before={plan.as_of + timedelta(days=1)}"] if plan.as_of else []

    @cached_property
    def _builds(self) -> dict[str, str]:
        """The script to run in each folder: in the packages that have no entry point without it, or else at the top."""
        members = node_packages.packages_to_build(self.project, self.folder)
        if members:
            return {posixpath.relpath(member, self.folder or "."): "build" for member in members}
        scripts = node_packages.scripts_of(self.project, self.folder)
        named = [name for name in ("build", "compile", "prepare") if name in scripts]
        return {"": named[0]} if named else {}

    def _is_own_package(self, name: str) -> bool:
        """Whether the project has a package of this name, which must then never be taken from the registry."""
        manifests = [path for path in self.project.files if posixpath.basename(path) == "package.json"]
        return any(self.project.json(path).get("name") == name for path in manifests)


ECOSYSTEM = Node
