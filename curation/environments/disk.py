"""Tells a full disk, which is a fault of the machine, from a failure of the project."""

import re
import shutil
from pathlib import Path

from curation.core.errors import ArbError

_OUT_OF_SPACE = re.compile(r"no space left on device|disk quota exceeded|\bENOSPC\b", re.IGNORECASE)
# A tool that runs out of room often deletes what it had written.
_NEARLY_FULL_BYTES = 2 * 2**30


class FullDiskError(ArbError):
    """It stops the run, and is never saved as a fact about a commit."""


def require_room(output: str, folder: Path) -> None:
    """Raises if the output tells of a full disk and the folder's bears that out, since tests print such errors too."""
    if (
        _OUT_OF_SPACE.search(output)
        and folder.exists()
        and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES
    ):
        fix = "Make room, as with `arb cache --prune`, or set ARB_CACHE to another disk. A rerun goes on from here."
        raise FullDiskError("the disk is full", path=folder, fix=fix)
