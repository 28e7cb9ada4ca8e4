"""A Label Studio of one's own: on loopback, with no telemetry and no open sign-up."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import httpx2
import msgspec
import platformdirs
from filelock import FileLock, Timeout
from uv import find_uv_bin

from curation.core.cache import cache_home
from curation.core.environment import without_secrets
from curation.core.errors import ServiceError, UsageError
from curation.core.files import locked, remove, write_file
from curation.core.jsonl import pretty
from curation.core.progress import notice, progress
from curation.core.records import read_checked, stored_format, to_json
from curation.core.resources import resource

_REQUIREMENT = "label-studio==1.23.2"
_LOOPBACK = "127.0.0.1"
_CREDENTIALS_FILE = "credentials.json"
_START_SECONDS = 900
_STOP_SECONDS = 15
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK": "true",
}

_NonEmpty = Annotated[str, msgspec.Meta(min_length=1)]


@stored_format("credentials")
class Credentials(msgspec.Struct, frozen=True, kw_only=True):
    """credentials.json of `arb audit serve`: the first user's login, and where the server last listened."""

    schema_version: Literal[1]
    url: _NonEmpty
    email: _NonEmpty
    password: _NonEmpty
    # For the API.
    token: _NonEmpty


@dataclass(frozen=True)
class Access:
    """What a client needs to reach a Label Studio."""

    url: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Served:
    """A running server."""

    access: Access
    # The file that holds the login.
    credentials: Path
    # The link with which other auditors sign up.
    invitation: str
    process: "subprocess.Popen[bytes]"


def audit_home() -> Path:
    """The server's folder. It holds verdicts that were not pulled yet, so it is not under the cache."""
    default = Path(platformdirs.user_data_dir("arb"), "label-studio")
    return Path(os.environ.get("ARB_AUDIT_HOME") or default).absolute()


def find_access() -> Access:
    """A team's server, by the environment; else the one that `arb audit serve` started."""
    url = os.environ.get("LABEL_STUDIO_URL", "").strip()
    token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
    if url and token and token.isascii() and token.isprintable():
        return Access(url.rstrip("/"), token)
    if url or token:
        raise UsageError("a team's server needs both LABEL_STUDIO_URL and a valid LABEL_STUDIO_API_KEY")
    path = audit_home() / _CREDENTIALS_FILE
    if not path.exists():
        fix = "Start one with `arb audit serve`, or set LABEL_STUDIO_URL."
        raise UsageError("no Label Studio is known", fix=fix)
    credentials = read_checked(Credentials, "credentials", path)
    return Access(credentials.url, credentials.token)


def _lock_home(home: Path) -> AbstractContextManager[object]:
    """Keep a second server out, which would share the database and send every later command to its own port."""
    try:
        return FileLock(home / ".serving.lock", blocking=False).acquire()
    except Timeout:
        path = home / _CREDENTIALS_FILE
        where = f" at {read_checked(Credentials, 'credentials', path).url}" if path.exists() else ""
        cause = f"a Label Studio is already running{where} on this data"
        fix = "Use that one, or set ARB_AUDIT_HOME to another folder."
        raise UsageError(cause, path=home, fix=fix) from None


@contextmanager
def serving(port: int) -> Iterator[Served]:
    """Install Label Studio if need be, and run it for as long as the block lasts."""
    home = audit_home()
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _lock_home(home):
        _require_free(port)
        program = _install()
        credentials_path = home / _CREDENTIALS_FILE
        credentials = _save_credentials(credentials_path, url=f"http://{_LOOPBACK}:{port}")
        access = Access(credentials.url, credentials.token)
        log = home / "server.log"
        process = _start(program, credentials, port=port, home=home, log=log)
        # SIGTERM then acts as Ctrl-C does, so that the server is stopped with us.
        earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            _await_health(process, access.url, log)
            yield Served(access, credentials_path, _invitation(access), process)
        finally:
            signal.signal(signal.SIGTERM, earlier_handler)
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()


def _save_credentials(path: Path, url: str) -> Credentials:
    """Record the server's URL. The login is made up on the first start, and kept from then on."""
    if path.exists():
        credentials = msgspec.structs.replace(read_checked(Credentials, "credentials", path), url=url)
    else:
        credentials = Credentials(
            schema_version=1,
            url=url,
            email="curator@example.org",
            password=secrets.token_urlsafe(18),
            token=secrets.token_hex(20),
        )
    write_file(path, pretty(to_json(credentials)), mode=0o600)
    return credentials


def _require_free(port: int) -> None:
    """Refuse a port that is in use, where Label Studio would silently move to the next."""
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        fix = "Label Studio may be running already; else set --port."
        raise UsageError(f"port {port} is in use", fix=fix) from error


def _install() -> Path:
    """The `label-studio` program, installed on first use. Its pins clash with ours, so it has its own environment."""
    folder = Path(os.environ.get("ARB_LABEL_STUDIO_ENV") or cache_home() / "label-studio").absolute()
    program = folder / "bin/label-studio"
    # Outlasts an install that was interrupted.
    marker = folder / ".installing"
    with locked(folder):
        if not program.exists() or marker.exists():
            notice(f"Installing {_REQUIREMENT} into {folder} (about 800 MB, once)")
            write_file(marker, "")
            with progress("Installing Label Studio"):
                _run_uv("venv", "--allow-existing", "--python", sys.executable, str(folder))
                _run_uv("pip", "install", "--python", str(folder / "bin/python"), _REQUIREMENT)
            remove(marker)
    return program


def _run_uv(*arguments: str) -> None:
    # uv reads neither the system's certificates nor pip's index unless it is told to.
    environment = {"UV_SYSTEM_CERTS": "1", **without_secrets()}
    if "PIP_INDEX_URL" in environment:
        environment.setdefault("UV_DEFAULT_INDEX", environment["PIP_INDEX_URL"])
    command = [find_uv_bin(), "--quiet", *arguments]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    if finished.returncode:
        last_line = (finished.stderr or finished.stdout).strip().rpartition("\n")[2]
        raise ServiceError(f"cannot install {_REQUIREMENT}: {last_line}")


def _start(
    program: Path, credentials: Credentials, *, port: int, home: Path, log: Path
) -> "subprocess.Popen[bytes]":
    # The login goes by the environment, since any user can read another's command line.
    environment = {
        **without_secrets(),
        **_SETTINGS,
        "PYTHONPATH": str(resource("annotation", "server")),
        "DJANGO_SETTINGS_MODULE": "arb_settings",
        "LABEL_STUDIO_BASE_DATA_DIR": str(home / "data"),
        "LABEL_STUDIO_USERNAME": credentials.email,
        "LABEL_STUDIO_PASSWORD": credentials.password,
        "LABEL_STUDIO_USER_TOKEN": credentials.token,
    }
    options = ["--no-browser", "--internal-host", _LOOPBACK, "--port", str(port), "--enable-legacy-api-token"]
    with log.open("wb") as output:
        return subprocess.Popen(
            [program, "start", *options],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


def _await_health(process: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with progress("Starting Label Studio (minutes, the first time)"):
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.RequestError):
                if httpx2.get(f"{url}/health", follow_redirects=True, trust_env=False).is_success:
                    return
            time.sleep(0.5)
    raise ServiceError("Label Studio did not start", fix=f"Its log is {log}.")


def _invitation(access: Access) -> str:
    headers = {"Authorization": f"Token {access.token}"}
    response = httpx2.get(f"{access.url}/api/invite", headers=headers, timeout=60, trust_env=False)
    if not response.is_success:
        raise ServiceError(
            f"Label Studio refuses the saved token ({response.status_code})",
            path=audit_home(),
            fix="Restore the credentials file that belongs to this data folder.",
        )
    return f"{access.url}/user/signup/?token={response.json()['token']}"
