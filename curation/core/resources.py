"""The package's own files."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def resource(folder: str, name: str) -> Path:
    """A file of `schemas/` or `annotation/`: inside the package in a wheel, beside it in a checkout."""
    home = _PACKAGE if (_PACKAGE / folder).is_dir() else _PACKAGE.parent
    return home / folder / name


@cache
def code_digest(*subpackages: str) -> str:
    """Goes into cache keys, so that changed code never meets results of the old."""
    digest = hashlib.sha256()
    for subpackage in subpackages:
        for path in sorted((_PACKAGE / subpackage).rglob("*.*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
