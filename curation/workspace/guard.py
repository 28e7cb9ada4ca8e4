"""The guard that keeps every output out of frozen versions, and off the command's own inputs."""

from pathlib import Path

from curation.core.errors import UsageError
from curation.core.files import is_input
from curation.workspace.version import MANIFEST


def check_outputs(*outputs: Path | None) -> None:
    """Raises if writing these files would replace an input, one another, or a part of a frozen version.

    The inputs are the files that the command has read so far, so call it after reading them.
    """
    refuse_frozen(*outputs)
    paths = [output for output in outputs if output]
    for number, path in enumerate(paths):
        if is_input(path):
            raise UsageError(
                "this is an input of the command, and would be overwritten", path=path, fix="Write elsewhere."
            )
        if not path.is_char_device() and path.resolve() in map(Path.resolve, paths[:number]):
            raise UsageError(
                "two of the outputs would go to this one file", path=path, fix="Name another for one."
            )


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
