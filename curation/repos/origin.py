"""Where a repository is published: its host, and its whole path there."""

import re
import subprocess
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from curation.core.errors import DataError
from curation.repos.git import Repository

GITHUB = "https://github.com"
# arb's own clones keep no remote, since its URL may hold credentials. This setting says where they came from.
ORIGIN_SETTING = "arb.origin"
_GITHUB_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
_HOST = r"(?:[^/]*@)?(?P<host>\w[\w.-]*+)"
_PATH = r"/*+(?P<path>[^?#\s]*[^?#\s/])/*"
_URL = re.compile(rf"(?P<scheme>https?|ssh|git)://{_HOST}(?P<port>:\d++)?/{_PATH}", re.ASCII)
_SCP_LIKE = re.compile(rf"(?P<scheme>){_HOST}(?P<port>):(?!//|:){_PATH}", re.ASCII)


class Origin(NamedTuple):
    """A remote's URL without its credentials."""

    scheme: str
    host: str
    # With its colon, or empty.
    port: str
    # It may have any number of parts, as where groups nest.
    path: str
    # `.git`, if the URL ends so.
    suffix: str = ""

    @classmethod
    def of(cls, url: str) -> "Origin | None":
        """Returns None for what names no host, such as a path."""
        match = _URL.fullmatch(url) or _SCP_LIKE.fullmatch(url)
        if match is None:
            return None
        scheme = match["scheme"] or "ssh"
        host = (_behind_alias(match["host"]) if scheme == "ssh" else match["host"]).lower()
        path = match["path"].removesuffix(".git")
        if host in _GITHUB_HOSTS:
            return on_github(path)
        return cls(scheme, host, match["port"] or "", path, match["path"].removeprefix(path))

    def __str__(self) -> str:
        user = "git@" if self.scheme == "ssh" else ""
        return f"{self.scheme}://{user}{self.host}{self.port}/{self.path}{self.suffix}"

    @property
    def is_github(self) -> bool:
        return self.host == _GITHUB_HOSTS[0]

    @property
    def site(self) -> str:
        """The address of the host's web pages."""
        return (
            f"{self.scheme}://{self.host}{self.port}"
            if self.scheme.startswith("http")
            else f"https://{self.host}"
        )

    def is_same(self, other: "Origin | None") -> bool:
        return other is not None and (self.site, self.path.lower()) == (other.site, other.path.lower())


def on_github(repo: str) -> Origin:
    return Origin("https", _GITHUB_HOSTS[0], "", repo)


def origin_of(clone: Repository) -> Origin | None:
    """Returns where a clone came from. A fork's samples are about its `upstream`, so that goes before `origin`."""
    for setting in (ORIGIN_SETTING, "remote.upstream.url", "remote.origin.url"):
        with suppress(DataError):
            if origin := Origin.of(clone.text("config", "--local", "--get", setting)):
                return origin
    return None


@cache
def _behind_alias(host: str) -> str:
    """Returns the real name of a host, for which people keep aliases such as `github-work` in ssh's settings."""
    with suppress(OSError):
        settings = subprocess.run(["ssh", "-G", "--", host], capture_output=True, text=True).stdout
        if named := re.search(r"(?m)^hostname (\S+)", settings):
            return named[1]
    return host
