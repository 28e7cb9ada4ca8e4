"""The network of an install: a proxy to other machines, and of this machine only the mirrors that are configured.

The sandbox has a network of its own with nothing on it. Its first step opens ports there and hands them to arb.
"""

import base64
import ipaddress
import re
import shlex
import socket
import ssl
import threading
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import SplitResult, unquote, urlsplit

_PROXY_PORT = 47_831
_FIRST_UNPRIVILEGED_PORT = 1_024
_CONNECT_SECONDS = 30
_CHUNK_BYTES = 2**16
_MOST_CONNECTIONS = 256
_URL = re.compile(r"https?://[^\s,|\"'<>]+")
_HAND_OVER = """
import socket, sys
channel, *ports = map(int, sys.argv[1:])
listeners = [socket.create_server(("", port), backlog=512) for port in ports]
socket.send_fds(socket.socket(fileno=channel), [b"."], [each.fileno() for each in listeners])
"""

_Address = tuple[str, int]


@dataclass(frozen=True)
class Gateway:
    # A shell command that the sandbox runs first, and the file descriptor that it needs.
    first_step: str
    descriptor: int
    variables: dict[str, str]


@contextmanager
def open_gateway(python: str, settings: Iterable[str]) -> Iterator[Gateway]:
    """Any URL in the `settings` is a mirror, which may be on this machine."""
    mirrors = set()
    for url in _URL.findall(" ".join(settings)):
        with suppress(ValueError):
            mirrors.add(_address(urlsplit(url)))
    # Many programs never ask a proxy for these, so their ports are opened in the sandbox too.
    direct = {port: host for host, port in mirrors if host == "localhost" or host.startswith("127.")}
    servers: dict[int, Callable[[socket.socket], None]] = {
        port: partial(_forward, (host, port))
        for port, host in direct.items()
        if port >= _FIRST_UNPRIVILEGED_PORT
    }
    not_proxied = "localhost,127.0.0.1" if len(servers) == len(direct) else ""
    servers[_PROXY_PORT] = partial(_proxy, mirrors)
    ours, theirs = socket.socketpair()
    listeners: list[socket.socket] = []

    def take_over() -> None:
        with suppress(OSError):
            _, descriptors, _, _ = socket.recv_fds(ours, 1, len(servers))
            listeners.extend(socket.socket(fileno=each) for each in descriptors)
            for listener, serve in zip(listeners, servers.values(), strict=False):
                _start(_accept, listener, serve)

    receiver = _start(take_over)
    words = [python, "-I", "-S", "-c", _HAND_OVER, *map(str, (theirs.fileno(), *servers))]
    try:
        yield Gateway(shlex.join(words), theirs.fileno(), _proxy_variables(not_proxied))
    finally:
        _end(ours)
        receiver.join()
        for each in (theirs, *listeners):
            _end(each)


def _proxy_variables(not_proxied: str) -> dict[str, str]:
    url = f"http://127.0.0.1:{_PROXY_PORT}"
    usual = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": not_proxied}
    java = [
        f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={_PROXY_PORT}" for scheme in ("http", "https")
    ]
    maven = [
        "-Daether.connector.http.useSystemProperties=true",
        "-Daether.transport.apache.useSystemProperties=true",
    ]
    return {
        **usual,
        **{name.lower(): value for name, value in usual.items()},
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join([*java, *maven]),
    }


def _accept(listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
    room = threading.Semaphore(_MOST_CONNECTIONS)

    def serve_one(client: socket.socket) -> None:
        with client, suppress(OSError):
            serve(client)
        room.release()

    with suppress(OSError):
        while room.acquire():
            _start(serve_one, listener.accept()[0])


def _forward(address: _Address, client: socket.socket) -> None:
    _join(client, socket.create_connection(address, _CONNECT_SECONDS))


def _proxy(mirrors: set[_Address], client: socket.socket) -> None:
    """Serves one request: a tunnel, or plain HTTP."""
    received = b""
    while b"\r\n\r\n" not in received:
        more = client.recv(_CHUNK_BYTES)
        if not more or len(received) > _CHUNK_BYTES:
            return
        received += more
    head, _, body = received.partition(b"\r\n\r\n")
    request, *headers = head.decode("latin-1").split("\r\n")
    try:
        method, target, version = request.split(" ")
        is_tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if is_tunnel else target)
        upstream = _upstream_proxy(url)
        server = _connect(_address(url), upstream, is_mirror=_address(url) in mirrors)
    except (OSError, ValueError) as error:
        status = "403 Forbidden" if isinstance(error, PermissionError) else "502 Bad Gateway"
        client.sendall(
            f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\narb: {error}\n".encode(errors="replace")
        )
        return
    if is_tunnel and not upstream:
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
    else:
        headers = [each for each in headers if not each.lower().startswith(("connection:", "proxy-"))]
        # A second request on this connection would go unchecked.
        headers += [] if is_tunnel else ["Connection: close"]
        if not upstream:
            target = url._replace(scheme="", netloc="").geturl() or "/"
        elif upstream.username:
            login = unquote(f"{upstream.username}:{upstream.password or ''}")
            headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
        body = "\r\n".join([f"{method} {target} {version}", *headers, "", ""]).encode("latin-1") + body
    server.sendall(body)
    _join(client, server)


def _upstream_proxy(url: SplitResult) -> SplitResult | None:
    """The user's own proxy for this URL."""
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(url.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _connect(address: _Address, upstream: SplitResult | None, *, is_mirror: bool) -> socket.socket:
    try:
        found = [str(each[4][0]) for each in socket.getaddrinfo(*address, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        # Behind a proxy, only that may know the name.
        if not upstream:
            raise
        found = []
    if not is_mirror and any(map(_is_this_machine, found)):
        raise PermissionError(f"{address[0]}:{address[1]} is on this machine, and is no configured mirror")
    if upstream:
        server = socket.create_connection(_address(upstream), _CONNECT_SECONDS)
        if upstream.scheme == "https":
            return ssl.create_default_context().wrap_socket(server, server_hostname=upstream.hostname)
        return server
    # By number, since a name could lead elsewhere the second time.
    for number in found[:-1]:
        with suppress(OSError):
            return socket.create_connection((number, address[1]), _CONNECT_SECONDS)
    return socket.create_connection((found[-1], address[1]), _CONNECT_SECONDS)


def _is_this_machine(number: str) -> bool:
    """Link-local addresses count, since a cloud keeps a machine's credentials at one."""
    address = ipaddress.ip_address(number)
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback or address.is_unspecified or address.is_link_local:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        # This sends nothing. The route to one of the machine's own addresses starts at that address.
        probe.connect((str(address), 9))
        return ipaddress.ip_address(probe.getsockname()[0]) == address
    return False


def _address(url: SplitResult) -> _Address:
    if not url.hostname or url.scheme not in ("http", "https"):
        raise ValueError(f"only HTTP and HTTPS are passed on, and not {url.scheme or 'this'}")
    return url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _join(client: socket.socket, server: socket.socket) -> None:
    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(_CHUNK_BYTES):
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    with server:
        server.settimeout(None)
        sender = _start(copy, client, server)
        copy(server, client)
        sender.join()


def _end(connection: socket.socket) -> None:
    """Closing alone would not wake a thread that waits on it."""
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
