"""Which API serves a repository, and which token that API may see."""

import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import httpx2

from curation.repos.origin import Origin

_PUBLIC_API = "https://api.github.com"


class Address(NamedTuple):
    url: str
    token: str
    # The variable that the token is read from.
    token_name: str


def address_of(origin: Origin) -> Address:
    """GITHUB_TOKEN goes only to github.com, or to the server of GITHUB_API_URL. Any other may be an Enterprise one."""
    if _is_configured_for(origin):
        url = os.environ.get("GITHUB_API_URL", _PUBLIC_API)
        return Address(url, os.environ.get("GITHUB_TOKEN", "").strip(), "GITHUB_TOKEN")
    url = f"{origin.site}/api/v3"
    token = os.environ.get("GH_ENTERPRISE_TOKEN", "").strip()
    return Address(
        url,
        token if token and _may_see_token(origin) and _answers_as_github(url) else "",
        "GH_ENTERPRISE_TOKEN",
    )


def _may_see_token(origin: Origin) -> bool:
    """Never in the clear over a network, and never another host than GH_HOST names."""
    site = httpx2.URL(origin.site)
    is_safe = site.scheme == "https" or site.host in ("localhost", "127.0.0.1", "::1")
    return is_safe and os.environ.get("GH_HOST", "").lower() in ("", site.host, site.netloc.decode())


def is_on_github(origin: Origin | None) -> bool:
    return origin is not None and (_is_configured_for(origin) or _answers_as_github(f"{origin.site}/api/v3"))


def _is_configured_for(origin: Origin) -> bool:
    api = httpx2.URL(os.environ.get("GITHUB_API_URL", _PUBLIC_API))
    site = httpx2.URL(origin.site)
    is_same_port = api.port == site.port or not origin.scheme.startswith("http")
    return origin.is_github or (api.host.removeprefix("api.") == site.host and is_same_port)


@cache
def _answers_as_github(url: str) -> bool:
    """Asks without a token or a name. A private Enterprise server refuses, and still shows in its headers what it is."""
    with suppress(httpx2.HTTPError):
        answer = httpx2.get(f"{url}/meta", timeout=20, headers={"User-Agent": "arb"})
        return (
            any(name.startswith("x-github-") for name in answer.headers)
            or '"installed_version"' in answer.text
        )
    return False
