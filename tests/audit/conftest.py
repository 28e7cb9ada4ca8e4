"""One real Label Studio for all the browser tests, since its first start takes minutes."""

import json
from types import SimpleNamespace

import pytest

from curation.audit.server import serving
from tests.support.label_studio import PASSWORD, free_port, sign_up


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("studio")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARB_AUDIT_HOME", str(home))
        with serving(free_port()) as served:
            clients = {
                name: sign_up(served.invitation, f"{name}@example.org") for name in ("ada", "bob", "cy")
            }
            login = json.loads(served.credentials.read_text())
            yield SimpleNamespace(home=home, served=served, url=login["url"], password=PASSWORD, **clients)
