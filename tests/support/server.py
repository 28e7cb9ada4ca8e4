"""A loopback HTTP server that stand-ins are built on."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


CUT = Reply(status=0)


class StandIn:
    """Subclasses write `answer`. `intercept` sees each call first, and may answer in its place."""

    def __init__(self):
        self.calls = []
        self.intercept = lambda call: None
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                url = urlsplit(self.path)
                call = Call(
                    self.command, url.path, dict(parse_qsl(url.query)), self.headers, self.read_body()
                )
                stand_in.calls.append(call)
                reply = stand_in.intercept(call) or stand_in.answer(call)
                if reply is CUT:
                    self.close_connection = True
                    return
                is_json = not isinstance(reply.body, bytes)
                body = json.dumps(reply.body).encode() if is_json else reply.body
                self.send_response(reply.status)
                usual = {
                    "Content-Length": len(body),
                    "Content-Type": "application/json" if is_json else "text/plain",
                }
                for name, value in (usual | reply.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)
                    self.close_connection |= int(reply.headers.get("Content-Length", 0)) > len(body)

            def read_body(self):
                if self.headers.get("Transfer-Encoding") != "chunked":
                    return self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = b""
                while size := int(self.rfile.readline(), 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
                return body

            do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = serve  # noqa: N815

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            def handle_error(self, request, address):
                """Clients that tests kill leave broken pipes."""

        self.server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def answer(self, call):
        return Reply({"message": "Not Found"}, 404)

    def __enter__(self):
        threading.Thread(
            target=self.server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True
        ).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()


def script(*steps):
    """An `intercept` that gives each (path fragment, reply) once, in order."""
    pending = list(steps)
    return lambda call: pending.pop(0)[1] if pending and pending[0][0] in call.path else None
