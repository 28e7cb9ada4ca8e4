from pathlib import Path

import pytest


@pytest.fixture
def bundle(arb, workspace):
    return Path(arb("release", "v1", "--root", workspace, "--json").json["bundle"])
