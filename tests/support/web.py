"""Loopback HTTP servers: a publisher of datasets, and a proxy that injects faults in front of a real server."""

import hashlib
import http.client
import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes
    time: float
    port: int  # The client's, which tells its connections apart.
    status: int = 0

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""  # Bytes, text, JSON data, or a generator of chunks.
    status: int = 200
    headers: dict = field(default_factory=dict)  # A Content-Length that is too long cuts the body off.


class Server:
    def __init__(self, certificate=None):
        """With one of trustme's certificates, it speaks https."""
        self.requests = []
        self._server = _Listener(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, True, do_handshake_on_connect=False)
        self.address = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed on purpose, so a broken connection is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] == "chunked":
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        request = Request(self.command, self.path, self.headers, body, time.monotonic(), self.client_address[1])
        self.server.owner.requests.append(request)
        reply = self.server.owner.answer(request)
        request.status, body, headers = reply.status, reply.body, dict(reply.headers)
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            body, headers = [body], {"Content-Length": len(body)} | headers
        self.send_response(reply.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        sent = 0
        for chunk in body if self.command != "HEAD" else ():
            sent += self.wfile.write(chunk)
        self.close_connection = self.command != "HEAD" and str(sent) != str(headers.get("Content-Length"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class Publisher(Server):
    def __init__(self, latency=0.0, certificate=None):
        super().__init__(certificate)
        self.latency = latency
        self._pages = {}

    def publish(self, path, page):
        """Data is served with an ETag. A Reply, or a function from a Request to one, is served as it is."""
        self._pages[f"/{path}"] = page.encode() if isinstance(page, str) else page
        return self.url(path)

    def url(self, path):
        return f"{self.address}/{path}"

    def statuses(self):
        """Of the requests since the last call."""
        requests, self.requests = self.requests, []
        return [request.status for request in requests]

    def answer(self, request):
        time.sleep(self.latency)
        page = self._pages.get(request.path, Reply("not found", 404))
        if isinstance(page, bytes):
            tag = {"ETag": f'"{hashlib.sha1(page).hexdigest()}"'}
            return Reply(b"", 304, tag) if request.headers["If-None-Match"] == tag["ETag"] else Reply(page, 200, tag)
        return page(request) if callable(page) else page


class Proxy(Server):
    """`fault(request, forward)` may answer in the server's place, before or after calling `forward()`."""

    def __init__(self, upstream):
        super().__init__()
        self._upstream = urlsplit(upstream).netloc
        self.fault = None

    def answer(self, request):
        def forward():
            connection = http.client.HTTPConnection(self._upstream, timeout=60)
            headers = {name: value for name, value in request.headers.items() if name.lower() != "expect"}
            connection.request(request.method, request.target, request.body, headers)
            with connection.getresponse() as response:
                dropped = ("transfer-encoding", "connection", "date", "server")
                kept = {name.title(): value for name, value in response.getheaders() if name.lower() not in dropped}
                reply = Reply(response.read(), response.status, kept)
            connection.close()
            return reply

        return (self.fault and self.fault(request, forward)) or forward()
