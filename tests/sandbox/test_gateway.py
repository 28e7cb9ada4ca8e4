"""What an install can reach. Every server here is the test's own, on loopback."""

import base64
import socket
from urllib.parse import urlsplit

import pytest

from curation.sandbox import gateway
from curation.sandbox.host import base_python
from curation.sandbox.process import Sandbox
from tests.support.server import Reply, StandIn

pytestmark = pytest.mark.full
ASK = """
import http.client, os, sys, urllib.parse
way, url = sys.argv[1], urllib.parse.urlsplit(sys.argv[2])
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc
connection = http.client.HTTPConnection(url.netloc if way == "direct" else proxy, timeout=20)
if way == "tunnel":
    connection.set_tunnel(url.netloc)
connection.request("GET", f"{url.geturl() if way == 'proxy' else ''}/simple?page=2")
print(connection.getresponse().status, os.environ)
"""
WAYS = pytest.mark.parametrize("way", ["direct", "proxy", "tunnel"])


class Registry(StandIn):
    def answer(self, call):
        return Reply({})


@pytest.fixture
def ask(tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def run(way, url, **env):
        sandbox = Sandbox({"tree": tmp_path}, programs=[base_python()])
        return sandbox.run([base_python(), "-c", ASK, way, url], env=env, network="registries").output

    return run


@WAYS
def test_a_configured_mirror_is_in_reach_and_no_other_service_of_this_machine(ask, way):
    with Registry() as mirror, Registry() as private:
        assert ask(way, mirror.url, GOPROXY=f"{mirror.url},direct").startswith("200")
        assert mirror.calls[0].path == "/simple"
        port = urlsplit(private.url).port
        for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
            assert not ask(way, f"http://{host}:{port}", GOPROXY=mirror.url).startswith("200")
        assert not private.calls


@pytest.mark.parametrize("way", ["proxy", "tunnel"])
def test_other_machines_are_in_reach(ask, monkeypatch, way):
    monkeypatch.setattr(gateway, "_is_this_machine", lambda _: False)
    with Registry() as registry:
        assert ask(way, registry.url).startswith("200")


def test_the_users_proxy_is_used_with_a_password_that_stays_outside(ask, monkeypatch):
    resolve = socket.getaddrinfo

    def only_numbers(host, *arguments, **options):
        return resolve(host, *arguments, **options | {"flags": socket.AI_NUMERICHOST})

    monkeypatch.setattr(socket, "getaddrinfo", only_numbers)
    with Registry() as proxy, Registry() as private:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ada:planted@"))
        output = ask("proxy", "http://registry.invalid")
        assert (output[:3], "planted" in output) == ("200", False)
        assert ask("proxy", private.url).startswith("403")
    [call] = proxy.calls
    assert call.headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ada:planted').decode()}"
