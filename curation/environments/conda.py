"""Toolchains from conda-forge, with no root and no conda on the machine."""

import asyncio
import os
from pathlib import Path

from curation.core.cache import cache_home
from curation.core.environment import hide_credentials
from curation.core.errors import ServiceError
from curation.core.files import locked, remove
from curation.core.progress import notice

_READY = ".arb-ready"
# Rust's package asks for a C compiler of its own. The machine's links against the libraries that are there.
_LEFT_OUT = (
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


def conda_prefix(package: str, version: str) -> Path:
    """The folder that holds this version of a package, which is downloaded once. A blank version is the newest."""
    prefix = toolchains_home() / f"{package}-{version or 'newest'}"
    # Its files hold their own path, so it is installed in place and marked once whole.
    with locked(prefix):
        if not (prefix / _READY).exists():
            notice(f"Downloading {package} {version} from conda-forge")
            remove(prefix)
            _install(f"{package} {version}.*" if version else package, prefix)
        (prefix / _READY).touch()
    return prefix


def _install(wanted: str, prefix: Path) -> None:
    import rattler

    async def solve_and_install() -> None:
        downloads = toolchains_home() / ".downloads"
        records = await rattler.solve(
            [os.environ.get("ARB_CONDA_CHANNEL") or "conda-forge"],
            [wanted],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
            add_pip_as_python_dependency=False,
        )
        needed = [record for record in records if not record.name.normalized.startswith(_LEFT_OUT)]
        await rattler.install(
            needed, prefix, cache_dir=downloads / "packages", execute_link_scripts=False, show_progress=False
        )

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        cause = hide_credentials(" ".join(str(error).split()))[:300]
        raise ServiceError(f"cannot get {wanted} from conda-forge: {cause}") from error
