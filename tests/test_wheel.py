import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent


@pytest.mark.full
def test_the_wheel_releases_from_outside_the_checkout(tmp_path, workspace):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", "dist", PROJECT], check=True)
    [wheel] = Path("dist").iterdir()
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", wheel], check=True
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = subprocess.check_output(
        [sys.executable, "-c", "import curation; print(curation.__file__)"], env=env
    )
    assert where.decode().startswith(str(tmp_path / "site"))
    built = subprocess.check_output(["site/bin/arb", "release", "v1", "--root", workspace, "--json"], env=env)
    assert Path(json.loads(built)["bundle"]).exists()
    for shipped in ("schemas", "annotation"):
        assert set(os.listdir(f"site/curation/{shipped}")) == set(os.listdir(PROJECT / shipped))
