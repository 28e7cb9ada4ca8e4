"""How much of the host a sandbox sees: the system, the toolchains, and nothing that holds a credential."""

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from curation.core.environment import hide_credentials
from curation.sandbox.installations import installation_of, stand_ins

_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/sys/devices/system/cpu",
)
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_FROM_ETC = (
    "alternatives ca-certificates* chromium* crypto-policies fonts gai.conf gradle group host.conf hosts java* "
    "ld.so.* localtime maven mime.types nsswitch.conf os-release passwd pki/ca-trust pki/java pki/tls/certs "
    "protocols python3* resolv.conf services ssl/cert.pem ssl/certs ssl/openssl.cnf terminfo timezone"
).split()
# Containers often keep a project here.
SOURCES_IN_SYSTEM = (Path("/usr/src"), Path("/usr/local/src"))
_TOOLCHAIN_HOMES = ("JAVA_HOME", "GOROOT", "RUSTUP_HOME")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
# Where packages come from. They reach install commands only, and without any user or password.
_MIRRORS = (
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_DEFAULT_TIMEOUT UV_DEFAULT_INDEX UV_INDEX GOPROXY GOSUMDB "
    "NPM_CONFIG_REGISTRY npm_config_registry HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy"
).split()


@dataclass(frozen=True)
class HostView:
    """The part of the host that a sandbox is shown."""

    readable: list[Path]
    # Those of the programs and of what was exposed, which are shown even inside a folder that is hidden.
    toolchains: list[Path]
    # Files below the readable paths that may hold credentials, with what is shown in their place.
    masked: dict[Path, bytes]
    environment: dict[str, str]


def base_python() -> str:
    """The interpreter behind arb's own environment, which itself stays out of sight."""
    return str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())


def host_view(programs: Iterable[str], exposed: Iterable[Path] = ()) -> HostView:
    """What must be visible for these programs to run. Earlier programs come earlier on the PATH."""
    found = [Path(path).absolute() for path in map(shutil.which, programs) if path]
    homes = _variables(_TOOLCHAIN_HOMES)
    if (Path.home() / ".rustup").is_dir():
        homes.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    certificates = _variables(_CERTIFICATES)

    toolchains = {*map(Path, homes.values()), *exposed}
    for program in found:
        toolchains.update(installation_of(program))
    system = set(map(Path, _SYSTEM))
    for pattern in _FROM_ETC:
        system.update(Path("/etc").glob(pattern))

    readable = outermost({*system, *toolchains, *map(Path, certificates.values())})
    masked = stand_ins([path for path in toolchains if path.is_dir()])
    search_path = dict.fromkeys([*(str(program.parent) for program in found), *_SYSTEM_PATH])
    return HostView(
        readable=readable,
        toolchains=sorted(path for path in toolchains if path.exists()),
        masked={path: shown for path, shown in masked.items() if any(map(path.is_relative_to, readable))},
        environment=homes | certificates | {"PATH": os.pathsep.join(search_path)},
    )


def mirror_settings() -> dict[str, str]:
    return {name: hide_credentials(value) for name, value in _variables(_MIRRORS).items()}


def _variables(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those paths that exist and lie inside none of the others."""
    kept: list[Path] = []
    for path in sorted(paths):
        if path.exists() and not any(map(path.is_relative_to, kept)):
            kept.append(path)
    return kept
