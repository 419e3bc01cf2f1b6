"""An HTTP and HTTPS proxy on loopback that answers every host itself. It never forwards."""

from __future__ import annotations

import logging
import selectors
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from .access import Token
from .certificates import Impersonator
from .messages import Hangup, Request, Response

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Tunnel:
    """The way to a local server that does its own TLS."""

    port: int
    is_open: Callable[[], bool]


class Proxy(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(
        self,
        token: Token,
        impersonator: Impersonator,
        answer: Callable[[Request], Response],
        control: Callable[[Request], Response],
        tunnel: Callable[[str, int], Tunnel | None],
    ) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.token = token
        self.impersonator, self.answer, self.control, self.tunnel = impersonator, answer, control, tunnel

    def server_bind(self) -> None:
        """Unlike the inherited method, this asks no name server."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # clients drop their connections when they exit
            logging.exception("A request failed")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy
    inside_tls = False

    def log_message(self, format: str, *args: Any) -> None:
        """The call log has it all."""

    def _is_turned_away(self) -> bool:
        """A tunnel shows the token once, when it is opened."""
        if self.inside_tls or self.server.token.opens_proxy(self.headers.get("Proxy-Authorization", "")):
            return False
        advice = b"The token is missing or wrong. Use the environment that kops_sandbox returns."
        self._reply(Response(407, advice, {"proxy-authenticate": 'Basic realm="sandbox"', "connection": "close"}))
        return True

    def do_CONNECT(self) -> None:
        if self._is_turned_away():
            return
        address = urlsplit(f"//{self.path}")
        host = address.hostname or ""
        if tunnel := self.server.tunnel(host, address.port or 443):
            self._relay(tunnel)
            return
        self._reply(Response(200), with_length=False)
        self.request = self.server.impersonator.context(host).wrap_socket(self.request, server_side=True)
        self.setup()
        self.inside_tls, self.close_connection = True, False

    def _relay(self, tunnel: Tunnel) -> None:
        self.close_connection = True
        if not tunnel.is_open():
            self._reply(Response(503))
            return
        with socket.create_connection((LOOPBACK, tunnel.port)) as server, selectors.DefaultSelector() as selector:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._reply(Response(200), with_length=False)
            for ends in ((server, self.request), (self.request, server)):
                selector.register(ends[0], selectors.EVENT_READ, ends)
            while True:
                for source, destination in (key.data for key, _events in selector.select()):
                    if not (data := source.recv(65536)) or not tunnel.is_open():
                        return
                    destination.sendall(data)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(length)) < length:
                raise Hangup
            return body
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items() if name.lower() != "transfer-encoding"}
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        is_path = self.path.startswith("/")
        if not is_path and self._is_turned_away():
            return
        target = self.path if is_path else "/" + self.path.split("/", 3)[-1]
        answer = self.server.control if is_path and not self.inside_tls else self.server.answer
        try:
            self._reply(answer(Request(self.command, host, target, headers, self._body())))
        except Hangup:
            self.close_connection = True

    def _reply(self, response: Response, with_length: bool = True) -> None:
        headers = {name.lower(): value for name, value in response.headers.items()}
        if with_length and not (self.command == "HEAD" and "content-length" in headers):
            headers["content-length"] = str(len(response.body))
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    def finish(self) -> None:
        super().finish()
        if self.inside_tls:  # the server closes only the socket that it accepted
            self.request.close()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve
