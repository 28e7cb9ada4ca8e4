"""What child processes may inherit."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|APIKEY|(?:^|_)KEY$|ACCESS_KEY", re.IGNORECASE
)


def secret_names(names: Iterable[str] = os.environ) -> list[str]:
    """Those of the variables whose names suggest a credential."""
    return list(filter(_SECRET_NAME.search, names))


def without_secrets() -> dict[str, str]:
    """This process's environment, without the variables of `secret_names`."""
    return {name: value for name, value in os.environ.items() if not _SECRET_NAME.search(name)}


def hide_credentials(text: str) -> str:
    """The text without the `user:password@` of any URL in it."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)
