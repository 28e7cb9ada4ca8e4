"""Toolchains from conda-forge, with no root and no conda on the machine."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from curation.core.cache import cache_home
from curation.core.environment import hide_credentials
from curation.core.errors import ServiceError
from curation.core.files import locked, remove
from curation.core.progress import notice
from curation.environments.machine import lost_connection, require_registry

_READY = ".arb-ready"
# Rust's package asks for a C compiler of its own. The machine's links against the libraries that are there.
_LEFT_OUT_OF_RUST = (
    "gcc_",
    "binutils",
    "sysroot_",
    "kernel-headers",
    "libgcc-devel",
    "libsanitizer",
    "libstdcxx-devel",
)


def toolchains_home() -> Path:
    return cache_home() / "toolchains"


def _prefix_of(package: str, version: str) -> Path:
    return toolchains_home() / f"{package}-{version or 'newest'}"


def is_downloaded(package: str, version: str) -> bool:
    return (_prefix_of(package, version) / _READY).exists()


def conda_prefix(package: str, version: str, companions: Sequence[str] = ()) -> Path:
    """The folder that holds this version of a package, which is downloaded once. A blank version is the newest."""
    prefix = _prefix_of(package, version)
    # Its files hold their own path, so it is installed in place and marked once whole.
    with locked(prefix):
        if not (prefix / _READY).exists():
            notice(f"Downloading {package} {version}".rstrip() + " from conda-forge")
            remove(prefix)
            _install(f"{package} {version}.*" if version else package, companions, prefix)
        (prefix / _READY).touch()
    return prefix


def _install(wanted: str, companions: Sequence[str], prefix: Path) -> None:
    import rattler

    channel = os.environ.get("ARB_CONDA_CHANNEL") or "conda-forge"

    async def solve_and_install() -> None:
        downloads = toolchains_home() / ".downloads"
        records = await rattler.solve(
            [channel],
            [wanted, *companions],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
            add_pip_as_python_dependency=False,
        )
        left_out = _LEFT_OUT_OF_RUST if wanted.split()[0] == "rust" else ()
        needed = [record for record in records if not record.name.normalized.startswith(left_out)]
        await rattler.install(
            needed, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
        )

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        if lost_connection(str(error)):
            require_registry(rattler.Channel(channel).base_url)
        cause = hide_credentials(" ".join(str(error).split()))[:300]
        raise ServiceError(f"cannot get {wanted} from conda-forge: {cause}") from error
