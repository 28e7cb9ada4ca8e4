"""The released commit that speeds are compared with."""

import compileall
import os
import subprocess
from pathlib import Path

COMMIT = "a4caf0a"
ROOT = Path(__file__).resolve().parents[2]


def environment(folder: Path) -> dict[str, str]:
    """Unpacks its `curation` into the folder, and returns an environment in which `python -P` imports that one."""
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(
        ["git", "archive", COMMIT, "curation", "schemas"], cwd=ROOT, check=True, capture_output=True
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder, quiet=1)
    return os.environ | {"PYTHONPATH": f"{folder.absolute()}{os.pathsep}{ROOT}"}
