"""Serving a site to the browsers of this machine."""

import contextlib
import logging
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness.api.errors import HarnessError, InputError
from harness.report.site import INDEX, Site

_log = logging.getLogger(__name__)
USUAL_PORT = 8642
_LOOPBACK = "127.0.0.1"


class SiteServer(ThreadingHTTPServer):
    """It answers with the site's own files alone, so no address leads to a file on the disk."""

    def __init__(self, site: Site, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self._site, self._lock = site, threading.Lock()
        self.url = f"http://{_LOOPBACK}:{self.server_port}/"

    def file(self, name: str) -> str | None:
        with self._lock:
            if name == INDEX:
                self._site = self._site.renewed()
            site = self._site
        return site.file(name) if name in site.names else None


def open_server(site: Site, port: int | None) -> SiteServer:
    """Listen on ``port``. Without one, take the usual port if it is free, so that saved addresses keep working."""
    if port is None:
        with contextlib.suppress(OSError):
            return SiteServer(site, USUAL_PORT)
    try:
        return SiteServer(site, port or 0)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


class _Handler(BaseHTTPRequestHandler):
    server: SiteServer

    def do_GET(self) -> None:
        # Another site can point its own name at this machine, and could then read the results.
        if self.headers.get("Host", "").partition(":")[0].lower() not in (_LOOPBACK, "localhost"):
            return self._send(HTTPStatus.FORBIDDEN, "text/plain", f"Open {self.server.url}")
        name = self.path.partition("?")[0].removeprefix("/") or INDEX
        try:
            text = self.server.file(name)
        except HarnessError as error:
            return self._send(HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", str(error))
        if text is None:
            return self._send(HTTPStatus.NOT_FOUND, "text/plain", f"There is no such page. Open {self.server.url}")
        return self._send(HTTPStatus.OK, "text/javascript" if name.endswith(".js") else "text/html", text)

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        with contextlib.suppress(ConnectionError):  # The reader has gone on to another page.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        _log.debug(format, *args)
