"""A private repository, served by git itself over HTTP on loopback."""

import base64
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import pytest

from curation.core.errors import DataError
from tests.support.repos import SHOP, RepoBuilder
from tests.support.server import Reply, StandIn

LOGIN = f"Basic {base64.b64encode(b'x:let-me-in').decode()}"


class PrivateHost(StandIn):
    def answer(self, call):
        if call.headers["Authorization"] != LOGIN:
            return Reply(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        request = {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": call.path.replace(".git/", "/.git/"),
            "QUERY_STRING": urlencode(call.query),
            "REQUEST_METHOD": call.method,
            "CONTENT_TYPE": call.headers["Content-Type"] or "",
            "GIT_PROTOCOL": call.headers["Git-Protocol"] or "",
        }
        done = subprocess.run(
            ["git", "http-backend"], env=os.environ | request, input=call.body, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        return Reply(body, headers=dict(line.split(": ", 1) for line in head.decode().split("\r\n")))


def test_a_credential_helper_gets_its_variable_and_no_key_of_another_service(tmp_path, finder, monkeypatch):
    private = RepoBuilder(tmp_path / "hosted/acme/private")
    private.commit("Open", SHOP)
    with PrivateHost() as host:
        host.root = tmp_path / "hosted"
        finder = replace(finder, remote_base=host.url)
        with pytest.raises(DataError, match="give git a credential helper"):
            finder.get("acme/private")
        helper = f"!f() {{ env > {tmp_path}/seen; echo username=x; echo password=$CI_JOB_TOKEN; }}; f"
        subprocess.run(["git", "config", "--file", "config", "credential.helper", helper], check=True)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("config").absolute()))
        monkeypatch.setenv("CI_JOB_TOKEN", "let-me-in")
        monkeypatch.setenv("OPENAI_API_KEY", "not-for-git")
        finder.get("acme/private")
        later = private.commit("Later", {"a.py": ""})
        assert not finder.get("acme/private", [later]).missing_commits([later])
    assert "not-for-git" not in (tmp_path / "seen").read_text()
