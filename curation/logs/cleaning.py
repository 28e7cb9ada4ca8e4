"""Taking what is private out of text that will be published."""

import re
from collections.abc import Sequence

from curation.logs.paths import shorten_paths
from curation.logs.secrets import mask_secrets

_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-B])"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]"
)
# Not addresses: a URL's user, an SSH remote, a version, an image's scale, a matrix product.
_EMAIL = re.compile(
    r"(?<![\w.%+/-])(?!git@)\w[\w.%+-]*+(?:\[bot\])?@(?!\dx\.)(?:[A-Za-z0-9-]++\.){1,8}"
    r"(?!(?:js|ts|py|go|rs|java|json|patch)\b)[A-Za-z]{2,24}+(?![\w(@-]|:[\w~/]|\.\w)"
)


def strip_terminal_codes(text: str) -> str:
    """The text without colours, cursor moves and control characters other than tabs and line ends."""
    return _TERMINAL_CODE.sub("", text)


def scrub(text: str, *, roots: Sequence[str] = ()) -> str:
    """The text without colour codes, secrets, e-mail addresses, and home and runner paths.

    Paths below `roots` become relative.
    """
    text = strip_terminal_codes(text)
    # Removing one thing can uncover another, such as a token right after a folder.
    while True:
        cleaned = shorten_paths(mask_secrets(text), roots)
        cleaned = _EMAIL.sub("<email>", cleaned)
        if cleaned == text:
            return text
        text = cleaned
