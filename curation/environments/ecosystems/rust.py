"""Rust. Crates come from the commit's Cargo.lock, or are resolved as of its day."""

import json
import os
import re
from collections.abc import Iterator
from datetime import date, timedelta

from curation.environments import trimming
from curation.environments.ecosystem import Ecosystem, Places
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.project import table
from curation.environments.toolchains import Toolchain, ToolchainKind, as_numbers
from curation.sandbox.tree import Edits

# A version comes out every six weeks. Before 1.70 cargo needed the index's git repository.
_RUST_1_70 = date(2023, 6, 1)
RUST = ToolchainKind(
    name="rust",
    program="rustc",
    conda_package="rust",
    releases={f"1.{70 + number}": _RUST_1_70 + timedelta(weeks=6 * number) for number in range(60)},
    homes=(os.environ.get("RUSTUP_HOME", "~/.rustup") + "/toolchains/*",),
)
# The first cargo that can resolve as of a day.
_RESOLVES_BY_DAY = (1, 93)

# Repairs
ALL_FEATURES = "all_features"
DEFAULT_FEATURES = "default_features"
ALLOW_YANKED = "allow_yanked"
NO_LOCK = "no_lock"

# Warnings that old code denies have multiplied since. RUSTFLAGS would replace the project's own flags.
_COMPILER_SCRIPT = '#!/bin/sh\nexec "$@" --cap-lints=allow\n'
# How a lock file names crates.io, wherever the crates are fetched from.
_CRATES_IO = "registry+https://github.com/rust-lang/crates.io-index"


class Rust(Ecosystem):
    name = "rust"
    toolchain = RUST
    dependency_files = r"Cargo\.(?:toml|lock)|\.cargo/config(?:\.toml)?|rust-toolchain(?:\.toml)?"
    registry = ("", "https://index.crates.io/config.json")
    install_example = 'install = ["cargo fetch"]'

    def toolchain_choices(self) -> list[str]:
        """A pinned version, or else the machine's own: Rust keeps old code building, and one compiler shares builds."""
        manifest = self.project.toml(self.folder, "Cargo.toml")
        least = table(manifest, "workspace", "package").get("rust-version")
        least = least or table(manifest, "package").get("rust-version")
        minimum = as_numbers(str(least or ""))[:2]
        choices = RUST.choices(self.project.day, allows=lambda series: as_numbers(series) >= minimum)[:1]
        own = RUST.installed()
        if own and as_numbers(own.version) >= minimum:
            choices.insert(0, "")
        pin = self.project.text(self.folder, "rust-toolchain.toml")
        pin = pin or self.project.text(self.folder, "rust-toolchain")
        pinned = re.search(r"""(?m)^(?:channel *= *['"])?(1\.\d+)""", pin)
        if pinned:
            choices.insert(0, pinned[1] if pinned[1] in RUST.releases else next(iter(RUST.releases)))
        return list(dict.fromkeys(choices))

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        compiler = RUST.get(plan.toolchain)
        if not self._resolves_by_day(plan) or as_numbers(compiler.version) >= _RESOLVES_BY_DAY:
            return [compiler]
        own = RUST.installed()
        is_recent = own is not None and as_numbers(own.version) >= _RESOLVES_BY_DAY
        return [compiler, RUST.get("" if is_recent else "{}.{}".format(*_RESOLVES_BY_DAY))]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        steps = []
        if self._resolves_by_day(plan):
            steps += [
                'RUSTC_BOOTSTRAP=1 RUSTC="$ARB_HELPER/bin/rustc" "$ARB_HELPER/bin/cargo" generate-lockfile '
                f"-Zunstable-options --publish-time {plan.as_of}T23:59:59Z",
                # The two formats differ only in how git addresses are written, and older cargos refuse the later.
                "sed -i 's/^version = 4$/version = 3/' Cargo.lock",
            ]
        elif not self._is_locked(plan):
            steps.append('cp "$ARB_OUT/Cargo.lock" Cargo.lock')
        return [*steps, "cargo fetch"]

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        # Cargo completes a lock file that names only some versions, and takes those even if they are yanked.
        entries = ["version = 3\n"]
        for package in plan.packages or plan.values(ALLOW_YANKED):
            name, _, version = package.partition("==")
            entries.append(
                f'[[package]]\nname = {json.dumps(name)}\nversion = {json.dumps(version)}\nsource = "{_CRATES_IO}"\n'
            )
        return {"rustc-without-lints": _COMPILER_SCRIPT, "Cargo.lock": "\n".join(entries)}

    def left_out(self) -> Edits:
        return trimming.of_rust(self.project)

    def packages_command(self) -> str:
        if self.project.has(self.folder, "Cargo.lock"):
            return ""
        program = (
            '/^name = /{name=$2} /^version = /{version=$2} /^source = "registry/{print name "==" version}'
        )
        return f"awk -F'\"' '{program}' Cargo.lock"

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        variables = {
            "CARGO_HOME": f"{places.cache}/cargo",
            "CARGO_TARGET_DIR": f"{places.build}/cargo",
            # A proof compiles far longer than it runs.
            "CARGO_PROFILE_DEV_DEBUG": "0",
            "CARGO_PROFILE_TEST_DEBUG": "0",
            "CARGO_PROFILE_TEST_OPT_LEVEL": "0",
            "CARGO_PROFILE_DEV_OPT_LEVEL": "0",
            # Tests always unwind, so with `abort` every crate is compiled a second time for the programs.
            "CARGO_PROFILE_DEV_PANIC": "unwind",
            "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
            "RUSTC_WRAPPER": f"{places.out}/rustc-without-lints",
            # conda-forge's Rust would look for conda's own linker.
            f"CARGO_TARGET_{os.uname().machine.upper()}_UNKNOWN_LINUX_GNU_LINKER": "cc",
        }
        if "SSL_CERT_FILE" in os.environ:
            variables["CARGO_HTTP_CAINFO"] = os.environ["SSL_CERT_FILE"]
        return variables

    def offline_variables(self) -> dict[str, str]:
        return {"CARGO_NET_OFFLINE": "true"}

    def is_shared(self, repair: Repair) -> bool:
        return super().is_shared(repair) and repair.kind not in (ALL_FEATURES, DEFAULT_FEATURES)

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        wanted = failure.find(r"failed to select a version for the requirement `([\w-]+)")
        yanked = failure.find(r"version (\S+) is yanked")
        is_unresolved = failure.find(r"failed to select a version|no matching package named")
        if is_unresolved and self._resolves_by_day(plan):
            yield from self.later_days(plan)
        # Last, since one old crate among today's often does not fit those that were released with it.
        if wanted and yanked:
            yield Repair(ALLOW_YANKED, f"{wanted[0]}=={max(yanked, key=as_numbers)}")
        for version in failure.find(r"requires rustc (\d+\.\d+)"):
            yield Repair(TOOLCHAIN, version)
        if failure.find(r"#!\[feature\]` may not be used|requires `--cfg"):
            yield Repair(DEFAULT_FEATURES)

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        broken = failure.find(
            r"could not compile `([\w-]+)`|failed to run custom build command for `([\w-]+)"
        )
        # An error's own place comes first. Notes below it may point into any crate.
        in_registry = failure.find(r"(?m)^error.*\n +--> \S*/registry/src/|custom build command")
        in_dependency = bool(broken) and bool(in_registry)
        if failure.stage == SetupStage.TESTS and not in_dependency:
            # An optional feature that the project's CI leaves out may have stopped compiling unnoticed.
            if failure.find(r"could not compile `[\w-]+` \(lib\)"):
                yield Repair(DEFAULT_FEATURES)
            yield Repair(ALL_FEATURES)
        yield from self.other_toolchains(1)
        if in_dependency or failure.stage == SetupStage.INSTALL:
            # Later releases of the same crates have often been mended for later compilers.
            if self._is_locked(plan):
                yield Repair(NO_LOCK)
            yield from [*self.later_days(plan)][-1:]

    def _is_locked(self, plan: EnvironmentPlan) -> bool:
        return self.project.has(self.folder, "Cargo.lock") and not plan.has(NO_LOCK)

    def _resolves_by_day(self, plan: EnvironmentPlan) -> bool:
        has_versions = plan.packages or plan.has(ALLOW_YANKED) or plan.has(NO_LOCK) or self._is_locked(plan)
        return plan.as_of is not None and plan.settings.install is None and not has_versions


ECOSYSTEM = Rust
