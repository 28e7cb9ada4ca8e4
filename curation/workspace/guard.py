"""The guard that keeps every output out of frozen versions."""

from pathlib import Path

from curation.core.errors import UsageError
from curation.workspace.version import MANIFEST


def refuse_frozen(*outputs: Path | None) -> None:
    """Raise if any of these paths is a frozen version's folder, or lies inside one."""
    for output in outputs:
        if output is None:
            continue
        resolved = output.resolve()
        if any(_is_frozen(folder) for folder in (resolved, *resolved.parents)):
            raise UsageError(
                "this is inside a frozen version, which never changes", path=output, fix="Write elsewhere."
            )


def _is_frozen(folder: Path) -> bool:
    return folder.parent.name == "benchmark" and (folder / MANIFEST).exists()
