"""Tells a fault of the machine, such as a full disk or a dead network, from a failure of the project."""

import re
import shutil
from pathlib import Path

from curation.core.environment import hide_credentials
from curation.core.errors import ArbError

_OUT_OF_SPACE = re.compile(r"no space left on device|disk quota exceeded|\bENOSPC\b", re.IGNORECASE)
# A tool that runs out of room often deletes what it had written.
_NEARLY_FULL_BYTES = 2 * 2**30
_NO_ANSWER = re.compile(
    r"\bE(?:AI_AGAIN|NOTFOUND|CONNREFUSED|CONNRESET|TIMEDOUT|NETUNREACH|HOSTUNREACH|50[234])\b|dial tcp|dns error"
    r"|(?:could not|couldn't|failed to) (?:resolve (?:host|proxy)|connect|establish)|unknown ?host|name resolution"
    r"|connection (?:refused|reset|timed out)|network is unreachable|error sending request|operation timed out"
    r"|bad gateway|service unavailable|gateway time-?out|name or service not known",
    re.IGNORECASE,
)
_PROBE_SECONDS = 20


class MachineFaultError(ArbError):
    """It stops the run, and is never saved as a fact about a commit."""


def require_room(output: str, folder: Path) -> None:
    """Raises if the output tells of a full disk and the folder's bears that out, since tests print such errors too."""
    if (
        _OUT_OF_SPACE.search(output)
        and folder.exists()
        and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES
    ):
        fix = "Make room, as with `arb cache --prune`, or set ARB_CACHE to another disk. A rerun goes on from here."
        raise MachineFaultError("the disk is full", path=folder, fix=fix)


def lost_connection(output: str) -> bool:
    return _NO_ANSWER.search(output) is not None


def require_registry(url: str) -> None:
    """Raises unless the registry answers. If it does, a lost connection was to a host of the project's own choosing."""
    import httpx2

    if not url.startswith(("http://", "https://")):
        return
    try:
        answer = httpx2.head(url, timeout=_PROBE_SECONDS)
    except httpx2.HTTPError as error:
        cause = str(error) or type(error).__name__
    else:
        if answer.status_code not in (502, 503, 504):
            return
        cause = answer.reason_phrase
    fix = "Check the network, or name a mirror. A rerun goes on from here."
    raise MachineFaultError(hide_credentials(f"the registry at {url} does not answer ({cause})"), fix=fix)
