"""A package index and a torch index on the loopback interface.

    with IndexServer() as server:
        server.add("fastai", "2.0.19", requires=["torch>=1.6"], uploaded="2020-11-01")
        server.add("torch", "1.6.0", tags=["cp38-cp38-manylinux1_x86_64"])
        server.add("torch", "1.6.0+cu101", tags=["cp38-cp38-linux_x86_64"], build="cu101")
        server.add("requests", "2.28.1", build="cu101")  # a stale copy, as the real torch index has
        server.fail("/simple/fastai/", status=503, times=1)
        run(index_url=server.url, torch_index=server.torch_url)

/simple/<project>/ is the ordinary index and /links.html its flat page. Files added with `build` appear only under
/whl/: on /whl/<build>/<project>/, /whl/<project>/ and /whl/torch_stable.html, as HTML, with 403 for what is missing.
As on the real index, /whl/ lists the builds and the projects, and the rocm packages have only their build's page.
"""

import base64
import gzip
import hashlib
import json
import re
import socket
import ssl
import struct
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from tests.support.distributions import Distribution

LOGIN_PAGE = b'<!DOCTYPE html><html><body><h1>Sign in</h1><form><input type="password"></form></body></html>'
_JSON = "application/vnd.pypi.simple.v1+json"
_ACCESS_DENIED = b'<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>AccessDenied</Code></Error>'

Mischief = Literal["reset", "hang", "truncate", "truncate-unframed", "endless", "drip", "corrupt"]


class Request(NamedTuple):
    path: str  # percent-decoded
    headers: Mapping[str, str]  # by lower-case name


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = {}


@dataclass
class Fault:
    pattern: str
    mischief: Mischief | None = None
    status: int | None = None
    body: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    times: int | None = None


class IndexServer:
    """Serves from the moment it is made. Every option is an attribute, and can be changed between requests."""

    def __init__(
        self,
        packages: Iterable[Mapping[str, Any]] = (),  # the arguments of `add`, for each release
        *,
        mode: Literal["json", "html"] = "json",
        sidecars: Literal["advertised", "unadvertised", "absent"] = "advertised",
        ranges: Literal["all", "no-suffix", "ignored"] = "all",
        login: tuple[str, str] | None = None,
        compress: bool = False,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.mode, self.sidecars, self.ranges, self.login, self.compress = mode, sidecars, ranges, login, compress
        self.distributions: list[Distribution] = []
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.etags = True
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        for package in packages:
            self.add(**package)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/simple/"
        self.torch_url = f"{self.root}/whl"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self) -> "IndexServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def add(
        self,
        name: str,
        version: str,
        requires: Sequence[str] = (),
        *,
        tags: Sequence[str] = ("py3-none-any",),
        sdist: bool = False,
        uploaded: str | None = "2020-01-01",
        **fields: Any,
    ) -> list[Distribution]:
        """A wheel for each tag, and an sdist if asked. `fields` are those of Distribution: files, yanked, build..."""
        uploaded = f"{uploaded}T00:00:00Z" if uploaded and "T" not in uploaded else uploaded
        kinds = [*tags, None] if sdist else tags
        added = [Distribution(name, version, requires, tag, uploaded=uploaded, **fields) for tag in kinds]
        self.distributions += added
        return added

    def fail(self, pattern: str, mischief: Mischief | None = None, **fields: Any) -> None:
        """Spoil the answers for paths in which the regular expression is found: all, or the next `times`."""
        self.faults.append(Fault(pattern, mischief, **fields))

    @property
    def paths(self) -> list[str]:
        return [request.path for request in self.requests]

    def answer(self, request: Request) -> tuple[Reply, Mischief | None]:
        reply = self._honest_answer(request)
        with self._lock:
            self.requests.append(request)
            fault = next((f for f in self.faults if f.times != 0 and re.search(f.pattern, request.path)), None)
            if fault is None:
                return reply, None
            fault.times = fault.times and fault.times - 1
        if fault.status or fault.body is not None:
            reply = Reply(fault.status or 200, fault.body or b"")
        return reply._replace(headers={**reply.headers, **fault.headers}), fault.mischief

    def _honest_answer(self, request: Request) -> Reply:
        expected = self.login and f"Basic {base64.b64encode(':'.join(self.login).encode()).decode()}"
        if expected and request.headers.get("authorization") != expected:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="index"'})
        path = request.path
        for distribution in self.distributions:
            if path == _path(distribution):
                return self._file(distribution.content, request.headers.get("range"))
            if path == f"{_path(distribution)}.metadata" and distribution.tag and self.sidecars != "absent":
                return Reply(200, distribution.metadata)
        if listed := [distribution for distribution in self.distributions if path in _pages(distribution)]:
            return self._page(listed, request)
        builds = {d.build for d in self.distributions if d.build}
        if builds and path == "/whl/":
            names = builds | {d.project for d in self.distributions if path + f"{d.project}/" in _pages(d)}
            return _html(f'<a href="{name}/">{name}</a>' for name in sorted(names))
        if projects := {d.project for d in self.distributions if d.build and path == f"/whl/{d.build}/"}:
            return _html(f'<a href="{project}/">{project}</a>' for project in sorted(projects))
        return Reply(403, _ACCESS_DENIED) if path.startswith("/whl") else Reply(404)

    def _file(self, content: bytes, span: str | None) -> Reply:
        if self.ranges == "ignored":
            return Reply(200, content)
        found = re.fullmatch(r"bytes=(\d*)-(\d*)", span or "")
        if not found:
            return Reply(200, content, {"Accept-Ranges": "bytes"})
        if not found[1] and self.ranges == "no-suffix":
            return Reply(501)
        first = int(found[1]) if found[1] else max(0, len(content) - int(found[2]))
        last = min(int(found[2]) if found[1] and found[2] else len(content), len(content) - 1)
        if first > last:
            return Reply(416)
        return Reply(206, content[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(content)}"})

    def _page(self, listed: list[Distribution], request: Request) -> Reply:
        if self.mode == "json" and request.path.startswith("/simple/") and _JSON in request.headers.get("accept", ""):
            page = {
                "meta": {"api-version": "1.1"},
                "name": listed[0].project,
                "versions": sorted({distribution.version for distribution in listed}),
                "files": [self._json_entry(distribution) for distribution in listed],
            }
            reply = Reply(200, json.dumps(page).encode(), {"Content-Type": _JSON})
        else:
            reply = _html(map(self._anchor, listed))
        etag = f'"{hashlib.sha256(reply.body).hexdigest()[:16]}"'
        headers = {**reply.headers, **({"ETag": etag} if self.etags else {})}
        if request.headers.get("if-none-match") == etag:
            return Reply(304, b"", headers)
        if self.compress and "gzip" in request.headers.get("accept-encoding", ""):
            return Reply(200, gzip.compress(reply.body), {**headers, "Content-Encoding": "gzip"})
        return Reply(200, reply.body, headers)

    def _sidecar_hash(self, distribution: Distribution) -> str | None:
        advertised = self.sidecars == "advertised" and distribution.tag
        return hashlib.sha256(distribution.metadata).hexdigest() if advertised else None

    def _json_entry(self, distribution: Distribution) -> dict[str, Any]:
        sidecar = self._sidecar_hash(distribution)
        return {
            "filename": distribution.filename,
            "url": quote(_path(distribution)),
            "hashes": {"sha256": distribution.sha256},
            "size": len(distribution.content),
            "requires-python": distribution.requires_python,
            "yanked": distribution.yanked,
            **({"upload-time": distribution.uploaded} if distribution.uploaded else {}),
            **({"core-metadata": {"sha256": sidecar}} if sidecar else {}),
        }

    def _anchor(self, distribution: Distribution) -> str:
        sidecar = self._sidecar_hash(distribution)
        attributes = {
            "href": f"{quote(_path(distribution))}#sha256={distribution.sha256}",
            "data-requires-python": None if distribution.build else distribution.requires_python,
            "data-upload-time": distribution.uploaded,
            "data-core-metadata": sidecar and f"sha256={sidecar}",
            "data-yanked": "" if distribution.yanked else None,
        }
        written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value is not None)
        return f"<a {written}>{distribution.filename}</a>"


def _path(distribution: Distribution) -> str:
    folder = "/files" if distribution.build is None else f"/whl/{distribution.build}".rstrip("/")
    return f"{folder}/{distribution.filename}"


def _pages(distribution: Distribution) -> tuple[str, ...]:
    project = distribution.project
    if distribution.build and project.startswith("rocm"):
        return (f"/whl/{distribution.build}/{project}/",)
    if distribution.build is not None:
        return f"/whl/{distribution.build}/{project}/", f"/whl/{project}/", "/whl/torch_stable.html"
    return f"/simple/{project}/", "/links.html"


def _html(anchors: Iterable[str]) -> Reply:
    body = "<br/>\n".join(anchors)
    page = f"<!DOCTYPE html>\n<html><body><h1>Links for this page</h1>\n{body}\n</body></html>"
    return Reply(200, page.encode(), {"Content-Type": "text/html"})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    index: IndexServer

    def handle_error(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # a client that hangs up is no news; anything else is printed by the thread
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        index = self.server.index
        if index.stopping.is_set():
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply, mischief = index.answer(Request(unquote(urlsplit(self.path).path), headers))
        self.close_connection = self.close_connection or mischief is not None
        if mischief == "hang":
            index.stopping.wait()
        elif mischief == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            self._send(reply, mischief)

    do_HEAD = do_GET

    def _send(self, reply: Reply, mischief: Mischief | None) -> None:
        body, stopping = reply.body, self.server.index.stopping
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if mischief not in ("endless", "drip", "truncate-unframed"):
            self.send_header("Content-Length", str(len(body)))
        if mischief:
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command == "HEAD":
            return
        while mischief in ("endless", "drip") and not stopping.wait(0.01 if mischief == "drip" else 0):
            self.wfile.write(b" " * (1 if mischief == "drip" else 1 << 20))
        if mischief == "corrupt":
            body = bytes(byte ^ 0x55 for byte in body[:60]) + body[60:]
        self.wfile.write(body[: len(body) // 2] if mischief in ("truncate", "truncate-unframed") else body)

    def log_message(self, *_: Any) -> None:
        pass
