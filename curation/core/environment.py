"""What child processes may inherit, and taking what they were given out of what they print."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|APIKEY|(?:^|_)KEY$|ACCESS_KEY", re.IGNORECASE
)
_OTHER_SERVICES = ("HF_", "HUGGING", "OPENAI_", "GEMINI_", "ANTHROPIC_", "LABEL_STUDIO_")
MASK = "<secret>"
# Settings such as MAX_TOKENS=4096 only sound like secrets.
_SHORTEST_SECRET = 8


def secret_names(names: Iterable[str] = os.environ) -> list[str]:
    """Those of the variables whose names suggest a credential."""
    return list(filter(_SECRET_NAME.search, names))


def without_secrets() -> dict[str, str]:
    """This process's environment, without the variables of `secret_names`."""
    return {name: value for name, value in os.environ.items() if not _SECRET_NAME.search(name)}


def git_credentials() -> dict[str, str]:
    """What a credential helper may read, for a git that talks to a remote. The keys of other services stay out."""
    return {name: os.environ[name] for name in secret_names() if not name.startswith(_OTHER_SERVICES)}


def hide_credentials(text: str) -> str:
    """The text without the `user:password@` of any URL in it."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def private_values(variables: Mapping[str, str]) -> list[str]:
    """Those that are long enough to be a credential, and are no path on this machine."""
    return [
        value
        for value in map(str.strip, variables.values())
        if len(value) >= _SHORTEST_SECRET and not (value.startswith("/") and os.path.exists(value))  # noqa: PTH110
    ]


def secret_values(variables: Mapping[str, str] = os.environ) -> list[str]:
    """The `private_values` of the variables whose names suggest a credential."""
    return private_values({name: variables[name] for name in secret_names(variables)})


def hide_values(content: bytes, values: Iterable[str]) -> bytes:
    """The content without the values, as they are and as URLs, JSON and base64 spell them."""
    spellings = set()
    for value in values:
        # A program may quote one line of a key, or only the token of `Bearer …` or of a URL.
        password = re.search(r"://[^/\s:@]*:([^/\s]+)@", value)
        parts = [value, *value.split(), *(password.groups() if password else ())]
        for part in filter(lambda part: len(part) >= _SHORTEST_SECRET, parts):
            raw = os.fsencode(part)
            escaped = (quote(raw), quote(raw, safe=""), quote_plus(raw), json.dumps(part)[1:-1])
            spellings |= {raw, base64.b64encode(raw).rstrip(b"="), *map(str.encode, escaped)}
    for spelling in sorted(spellings, key=len, reverse=True):
        content = content.replace(spelling, MASK.encode())
    return content


def without_values(text: str, values: Iterable[str]) -> str:
    return hide_values(text.encode(errors="replace"), values).decode()
