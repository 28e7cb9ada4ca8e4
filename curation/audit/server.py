"""A Label Studio of one's own: on loopback, with no telemetry and no open sign-up."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
import platformdirs

from curation.core.cache import cache_home
from curation.core.environment import without_secrets
from curation.core.errors import ServiceError, UsageError
from curation.core.files import locked, remove, write_file
from curation.core.jsonl import pretty, read_json
from curation.core.progress import notice, progress
from curation.core.schemas import require

_REQUIREMENT = "label-studio==1.23.2"
_FORMAT_VERSION = 1
_START_SECONDS = 900
_STOP_SECONDS = 15
_LOGIN_VARIABLES = {"USERNAME": "email", "PASSWORD": "password", "USER_TOKEN": "token"}
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK": "true",
}


@dataclass(frozen=True)
class Access:
    url: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Served:
    access: Access
    credentials: Path
    invitation: str
    process: "subprocess.Popen[bytes]"


def audit_home() -> Path:
    """Holds verdicts that were not pulled yet, so it is not under the cache."""
    return Path(
        os.environ.get("ARB_AUDIT_HOME") or Path(platformdirs.user_data_dir("arb"), "label-studio")
    ).absolute()


def find_access() -> Access:
    """A team's server, by the environment; else the one that `arb audit serve` started."""
    url, token = (os.environ.get(name, "").strip() for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"))
    if url and token.isascii() and token.isprintable() and token:
        return Access(url.rstrip("/"), token)
    if url or token:
        raise UsageError("a team's server needs both LABEL_STUDIO_URL and a valid LABEL_STUDIO_API_KEY")
    if not (path := audit_home() / "credentials.json").exists():
        raise UsageError(
            "no Label Studio is known", fix="Start one with `arb audit serve`, or set LABEL_STUDIO_URL."
        )
    saved = _read_credentials(path)
    return Access(saved["url"], saved["token"])


@contextmanager
def serving(port: int) -> Iterator[Served]:
    _require_free(port)
    program, home, url = _installed(), audit_home(), f"http://127.0.0.1:{port}"
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    path = home / "credentials.json"
    fresh = {
        "email": "curator@example.org",
        "password": secrets.token_urlsafe(18),
        "token": secrets.token_hex(20),
    }
    login = (_read_credentials(path) if path.exists() else fresh) | {"url": url}
    write_file(path, pretty(login | {"schema_version": _FORMAT_VERSION}), mode=0o600)
    # By the environment, since any user can read another's command line.
    environment = without_secrets() | _SETTINGS | {"LABEL_STUDIO_BASE_DATA_DIR": str(home / "data")}
    environment |= {f"LABEL_STUDIO_{name}": login[key] for name, key in _LOGIN_VARIABLES.items()}
    options = [
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "--port",
        str(port),
        "--enable-legacy-api-token",
    ]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [program, "start", *options],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _await_health(process, url, home / "server.log")
        yield Served(Access(url, login["token"]), path, _invitation(url, login["token"]), process)
    finally:
        signal.signal(signal.SIGTERM, earlier)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        process.kill()


def _read_credentials(path: Path) -> dict[str, str]:
    require("credentials", saved := read_json(path), path)
    return saved


def _require_free(port: int) -> None:
    """Label Studio would silently move to the next port."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(
            f"port {port} is in use", fix="Label Studio may be running already; else set --port."
        ) from error


def _installed() -> Path:
    """Its pins clash with ours, so it has an environment of its own."""
    folder = Path(os.environ.get("ARB_LABEL_STUDIO_ENV") or cache_home() / "label-studio").absolute()
    program = folder / "bin/label-studio"
    with locked(folder):
        if not program.exists() or (folder / ".installing").exists():
            notice(f"Installing {_REQUIREMENT} into {folder} (about 800 MB, once)")
            write_file(folder / ".installing", "")
            install = [folder / "bin/python", "-m", "pip", "install", "--quiet", _REQUIREMENT]
            with progress("Installing Label Studio"):
                for command in ([sys.executable, "-m", "venv", folder], install):
                    step = subprocess.run(
                        list(map(str, command)), env=without_secrets(), capture_output=True, text=True
                    )
                    if step.returncode:
                        said = (step.stderr or step.stdout).strip().rpartition("\n")[2]
                        raise ServiceError(f"cannot install {_REQUIREMENT}: {said}")
            remove(folder / ".installing")
    return program


def _await_health(process: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with progress("Starting Label Studio (minutes, the first time)"):
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.RequestError):
                if httpx2.get(f"{url}/health", follow_redirects=True, trust_env=False).is_success:
                    return
            time.sleep(0.5)
    raise ServiceError("Label Studio did not start", fix=f"Its log is {log}.")


def _invitation(url: str, token: str) -> str:
    response = httpx2.get(
        f"{url}/api/invite", headers={"Authorization": f"Token {token}"}, timeout=60, trust_env=False
    )
    if not response.is_success:
        fix = "Restore the credentials file that belongs to this data folder."
        raise ServiceError(
            f"Label Studio refuses the saved token ({response.status_code})", path=audit_home(), fix=fix
        )
    return f"{url}/user/signup/?token={response.json()['token']}"
