"""What this machine can do of arb's work. Each check tries the thing itself."""

import os
import shutil
import sys
from collections.abc import Iterator
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from typing import NamedTuple

import httpx2
from huggingface_hub import constants, get_token

from curation.core.cache import cache_home
from curation.core.environment import hide_credentials
from curation.core.errors import ArbError, missing_extra
from curation.environments.ecosystem import ecosystems
from curation.environments.toolchains import Toolchain, as_numbers
from curation.mining.sources.github.address import address_of
from curation.repos.git import git
from curation.repos.origin import on_github
from curation.sandbox.process import Sandbox, require_bubblewrap, scratch_folder

_OLDEST_GIT = (2, 32)
_GB_TO_PROVE = 15
_GB_TO_WORK = 1
_SECONDS = 15


class State(StrEnum):
    OK = "ok"
    # Only some work needs it.
    ABSENT = "absent"
    FAILED = "failed"


class Finding(NamedTuple):
    name: str
    state: State
    found: str
    cure: str = ""


def check_machine() -> list[Finding]:
    sandbox = _sandbox()
    return [
        _git(),
        sandbox,
        *_toolchains(in_sandbox=sandbox.state is State.OK),
        _program("cc", "Rust and packages with native code need it", "build-essential", "gcc"),
        _program("rg", "`--tool ripgrep` needs it", "ripgrep", "ripgrep"),
        _audits(),
        _github(),
        _hub(),
        _disk(
            "cache",
            cache_home(),
            "Set ARB_CACHE to another folder, or run `arb cache --prune`.",
            _GB_TO_PROVE,
        ),
        _disk("temporary", Path(gettempdir()), "Set TMPDIR to another folder.", _GB_TO_WORK),
    ]


def _installing(debian: str, homebrew: str) -> str:
    return (
        f"Run `brew install {homebrew}`." if sys.platform == "darwin" else f"Run `sudo apt install {debian}`."
    )


def _git() -> Finding:
    try:
        version = git("--version").decode(errors="replace").strip()
    except ArbError as error:
        return Finding("git", State.FAILED, error.cause, _installing("git", "git"))
    if as_numbers(version)[:2] < _OLDEST_GIT:
        found = f"{version} is older than {_OLDEST_GIT[0]}.{_OLDEST_GIT[1]}"
        return Finding(
            "git", State.FAILED, found, "Install a newer one, from git-scm.com if your system has none."
        )
    return Finding("git", State.OK, version)


def _sandbox() -> Finding:
    try:
        require_bubblewrap(last_resort="Mining, audits, releases and built-in retrievers work without it.")
    except ArbError as error:
        return Finding("sandbox", State.FAILED, error.cause, error.fix or "")
    with scratch_folder() as scratch:
        install = Sandbox({"tree": scratch}).run(["true"], network="registries")
    if install.failed:
        found = f"an install cannot get its network ({install.output.strip()[-200:]})"
        return Finding(
            "sandbox", State.FAILED, found, "Run arb in its container, as docs/installing.md shows."
        )
    return Finding("sandbox", State.OK, "bubblewrap runs tests, tools and agents")


def _toolchains(*, in_sandbox: bool) -> Iterator[Finding]:
    kinds = {each.toolchain.name: each.toolchain for each in ecosystems().values()}
    # Projects that bring their own commands have git as their toolchain.
    kinds.pop("git", None)
    for name, kind in sorted(kinds.items()):
        toolchain = kind.installed()
        if toolchain is None:
            yield Finding(name, State.OK, "is downloaded from conda-forge when a proof needs it")
        elif in_sandbox and (failure := _failure_in_sandbox(toolchain, kind.version_argument)):
            cure = f"Take {toolchain.program.parent} off the PATH, and arb downloads its own."
            yield Finding(
                name, State.FAILED, f"{toolchain.version} does not run in the sandbox ({failure})", cure
            )
        else:
            yield Finding(name, State.OK, f"{toolchain.version}, at {toolchain.program}")


def _failure_in_sandbox(toolchain: Toolchain, argument: str) -> str:
    with scratch_folder() as scratch:
        done = Sandbox({"tree": scratch}, programs=[str(toolchain.program)]).run(
            [str(toolchain.program), argument]
        )
    return (done.output.strip()[-200:] or f"exit status {done.exit_code}") if done.failed else ""


def _program(name: str, why: str, debian: str, homebrew: str) -> Finding:
    if path := shutil.which(name):
        return Finding(name, State.OK, path)
    return Finding(name, State.ABSENT, why, _installing(debian, homebrew))


def _audits() -> Finding:
    if find_spec("label_studio_sdk"):
        return Finding("audits", State.OK, "in Label Studio or in spreadsheets")
    return Finding(
        "audits", State.ABSENT, "only in spreadsheets", missing_extra("label_studio_sdk", "audit").fix or ""
    )


def _github() -> Finding:
    address = address_of(on_github("any/one"))
    cure = "Run `export GITHUB_TOKEN=$(gh auth token)`, or make a token in GitHub's settings."
    if not address.token:
        return Finding(
            "GitHub", State.ABSENT, "no token, which mining its reviews, issues and CI needs", cure
        )
    return _signed_in("GitHub", f"{address.url.rstrip('/')}/rate_limit", address.token, cure)


def _hub() -> Finding:
    cure = "Run `hf auth login`, or set HF_TOKEN to a token that may write."
    if not (token := get_token()):
        return Finding("Hub", State.ABSENT, "no token, which `publish` needs", cure)
    return _signed_in(
        "Hub", f"{os.environ.get('HF_ENDPOINT', constants.ENDPOINT)}/api/whoami-v2", token, cure
    )


def _signed_in(name: str, url: str, token: str, cure: str) -> Finding:
    if not (token.isascii() and token.isprintable()):
        return Finding(name, State.FAILED, "the token has a character that none has", cure)
    try:
        answer = httpx2.get(
            url, headers={"Authorization": f"Bearer {token}", "User-Agent": "arb"}, timeout=_SECONDS
        )
    except httpx2.HTTPError as error:
        found = f"{hide_credentials(url)} does not answer ({type(error).__name__})"
        return Finding(name, State.FAILED, found, "Check the network, or set HTTPS_PROXY.")
    if answer.is_success:
        return Finding(name, State.OK, "accepts the token")
    return Finding(name, State.FAILED, f"answers the token with {answer.status_code}", cure)


def _disk(name: str, folder: Path, cure: str, wanted_gb: int) -> Finding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        NamedTemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding(name, State.FAILED, f"{folder} cannot be written ({error.strerror})", cure)
    free = shutil.disk_usage(folder).free / 2**30
    found = f"{free:.0f} GB free at {folder}"
    if free >= wanted_gb:
        return Finding(name, State.OK, found)
    return Finding(
        name,
        State.FAILED if free < _GB_TO_WORK else State.ABSENT,
        f"{found}, and {wanted_gb} may be needed",
        cure,
    )
