"""What vitest and jest share: installing with the project's package manager, and one report format."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from curation.proving.runner import Places, Results, Runner, Setup, reports, tally

_SCRIPT_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_PNPM_FOR_LOCKFILE = {"5": "7", "6": "8"}


class NodeRunner(Runner):
    programs = ("node", "npm", "npx")
    dependency_files = r"package(?:-lock)?\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock"
    installed = ("node_modules",)

    def applies(self) -> bool:
        manifests = (
            self.project.text(posixpath.join(folder, "package.json")) for folder in ("", self._package())
        )
        return bool(self.test_files()) and any(f'"{self.name}"' in manifest for manifest in manifests)

    def setups(self) -> list[Setup]:
        """By the lock file first; then as package.json allows, for a lock that today's tools refuse."""
        locked = []
        if lock := re.match(r"lockfileVersion: '?(\d+)", self.project.text("pnpm-lock.yaml")):
            pnpm = f"npx --yes pnpm@{_PNPM_FOR_LOCKFILE.get(lock[1], '10')}"
            locked.append(f'{pnpm} install --frozen-lockfile --store-dir "$ARB_CACHE_DIR/pnpm"')
        elif "yarn.lock" in self.project.files:
            locked.append("npx --yes yarn@1 install --frozen-lockfile --ignore-engines")
        elif "package-lock.json" in self.project.files:
            locked.append("npm ci")
        root = "" if "package.json" in self.project.files else self._package()
        return [
            Setup([f"cd ./{shlex.quote(root)} && {its}"])
            for its in (*locked, "npm install --legacy-peer-deps")
        ]

    def environment(self, places: Places) -> dict[str, str]:
        tools = (posixpath.join(places.tree, folder, "node_modules/.bin") for folder in (self._package(), ""))
        return {
            "PATH": ":".join([*tools, "$PATH"]),
            "npm_config_cache": f"{places.cache}/npm",
            "npm_config_audit": "false",
            "npm_config_fund": "false",
            "npm_config_update_notifier": "false",
            "npm_config_manage_package_manager_versions": "false",
            "YARN_CACHE_FOLDER": f"{places.cache}/yarn",
        }

    def read(self, output: str, out: Path, tree: Path) -> Results:
        results, unbuilt = [], False
        for report in reports(out, r"results\.json"):
            with suppress(ValueError, KeyError, TypeError):
                for suite in json.loads(report)["testResults"]:
                    file, tests = suite["name"].partition("/tree/")[2], suite["assertionResults"]
                    unbuilt |= suite["status"] == "failed" and not tests
                    ran = (test for test in tests if test["status"] in ("passed", "failed"))
                    results += [
                        (f"{file}::{test['fullName'].strip()}", test["status"] == "passed") for test in ran
                    ]
        return Results(tally(results), unbuilt, output)

    def test_files(self) -> list[str]:
        snapshots = (
            path.replace("__snapshots__/", "").removesuffix(".snap") for path in self.tests_ending(".snap")
        )
        return sorted({*self.tests_ending(*_SCRIPT_ENDINGS), *snapshots})

    def selection(self, only: Sequence[str]) -> list[str]:
        names = sorted({re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", test.partition("::")[2]) for test in only})
        by_name = [f"--testNamePattern=^ ?({'|'.join(names)}) ?$"] if names else []
        return [*by_name, *(f"./{path}" if path.startswith("-") else path for path in self.test_files())]

    def _package(self) -> str:
        return self.project.nearest(next(iter(self.test_files()), ""), "package.json") or ""
