"""The web server. It runs on a thread of its own, where it also encodes and sends each tab's pictures."""

import asyncio
import base64
import contextlib
import errno
import hashlib
import hmac
import logging
import os
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from importlib import resources
from typing import Self

from aiohttp import WSCloseCode, WSMsgType, web

from ...core.errors import InputError, RunError
from .address import WebAddress
from .tab import PING_SECONDS, Tab

MAX_MESSAGE_BYTES = 1024
MAX_TABS = 128
MAX_PENDING, PENDING_SECONDS = 64, 10
"""Connections that are not a tab's yet: how many there may be before the oldest is closed, and for how long."""
DEAD_SECONDS = 30
"""The silence after which a tab's connection is closed."""
ENCODING_SHARE = 0.3
"""The most of one core that encoding takes, since the game loop shares the interpreter. Frames are skipped instead."""
_LEAST_REST = 0.004
_log = logging.getLogger("loopengine.http")
# aiohttp logs a traceback for each malformed request.
_log.setLevel(logging.CRITICAL)


class Site:
    """Serves the page at `link`, inside a `with` block. Set each tab's picture and status, then call `flush`."""

    def __init__(self, address: WebAddress) -> None:
        address.check()
        self._socket = _listen(address)
        self._address = address._replace(port=self._socket.getsockname()[1])
        self._secret = secrets.token_urlsafe(16)
        self.link = f"{self._address.url()}/{self._secret}/"
        self._page, self._headers = _page()
        self._arrivals: deque[Tab] = deque(maxlen=MAX_TABS)
        self._wakers: dict[Tab, asyncio.Event] = {}
        self._error: Exception | None = None
        self._rest = 0.0
        """Seconds that encoding must pause to stay within its share."""
        self._loop = asyncio.new_event_loop()
        self._closing, self._encoding = asyncio.Event(), asyncio.Lock()
        self._thread = threading.Thread(target=self._run, name="loopengine-web", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(3)

    def new_tabs(self) -> list[Tab]:
        """The tabs that have connected since the last call."""
        return [self._arrivals.popleft() for _ in range(len(self._arrivals))]

    def flush(self) -> None:
        """Have the tabs' newest pictures sent. Raises the error of an earlier picture that cannot be drawn."""
        if self._error:
            raise self._error
        if self._wakers:
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        for waker in self._wakers.values():
            waker.set()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        self._http = _BoundedServer(self._handle)
        listener = await self._loop.create_server(self._http, sock=self._socket)
        while not self._closing.is_set():
            self._wake()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), PING_SECONDS)
        listener.close()
        self._wake()
        deadline = time.perf_counter() + 0.5
        while self._wakers and time.perf_counter() < deadline:
            await asyncio.sleep(0.01)
        for handler in self._http.connections:
            if handler.transport:
                handler.transport.abort()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        response = await self._answer(request)
        response.force_close()
        return response

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        secret, slash, rest = request.raw_path.partition("?")[0].removeprefix("/").partition("/")
        if not hmac.compare_digest(secret.encode(errors="replace"), self._secret.encode()):
            return web.Response(status=403, text="Open the whole link that loopengine printed.")
        if not self._address.allows_host(host):
            return web.Response(status=403, text="Unknown host name. The server needs it as --public-url.")
        if (origin is not None or rest) and not self._address.allows_origin(origin or "", host):
            return web.Response(status=403, text="Another site's page may not use this server.")
        if request.method != "GET" or rest not in ("", "socket"):
            return web.Response(status=404, text="There is no such page.")
        if rest:
            return await self._connect(request)
        if not slash:
            return web.Response(status=307, headers={"Location": f"{self._secret}/"})
        return web.Response(text=self._page, content_type="text/html", headers=self._headers)

    async def _connect(self, request: web.BaseRequest) -> web.StreamResponse:
        if len(self._wakers) >= MAX_TABS:
            return web.Response(status=503, text=f"The server has its limit of {MAX_TABS} tabs.")
        # Pings and compression are off: the first would bypass the rate limit, and the second the encoding share.
        websocket = web.WebSocketResponse(
            timeout=0.3, autoping=False, compress=False, max_msg_size=MAX_MESSAGE_BYTES
        )
        tab, transport = Tab(request.query.get("tab", "")[:100] or secrets.token_hex()), request.transport
        self._wakers[tab] = waker = asyncio.Event()
        try:
            await websocket.prepare(request)
            self._http.admit(request.protocol)
            self._arrivals.append(tab)
            waker.set()
            with contextlib.suppress(ConnectionError):
                await _first_of(self._receive(websocket, tab), self._send(websocket, tab, waker))
            tab.open = False
            code = WSCloseCode.OK if self._closing.is_set() else WSCloseCode.POLICY_VIOLATION
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(websocket.close(code=code), 0.4)
            # A plain close would wait for ever for a tab that reads nothing.
            if transport:
                transport.abort()
        finally:
            tab.open = False
            del self._wakers[tab]
        return websocket

    async def _receive(self, websocket: web.WebSocketResponse, tab: Tab) -> None:
        with contextlib.suppress(TimeoutError):
            while (message := await websocket.receive(DEAD_SECONDS)).type is WSMsgType.TEXT:
                if not tab.hear(message.data, time.perf_counter()):
                    return

    async def _send(self, websocket: web.WebSocketResponse, tab: Tab, waker: asyncio.Event) -> None:
        last = False
        while not last:
            await waker.wait()
            async with self._encoding:
                if self._rest > _LEAST_REST:
                    await asyncio.sleep(min(self._rest, 1))
                    self._rest = 0
                waker.clear()
                last, began = self._closing.is_set(), time.thread_time()
                try:
                    message = tab.outgoing(time.perf_counter())
                except Exception as error:
                    self._error = error
                    return
                self._rest += (time.thread_time() - began) * (1 / ENCODING_SHARE - 1)
            if message:
                await websocket.send_frame(message, WSMsgType.TEXT)


class _BoundedServer(web.Server):
    """Closes connections that do not become a tab's, so that idle ones cannot use up the process's sockets."""

    def __init__(self, handle: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]) -> None:
        super().__init__(handle, access_log=None, logger=_log, lingering_time=0, auto_decompress=False)
        self._pending: dict[web.RequestHandler, tuple[asyncio.Transport, asyncio.TimerHandle]] = {}

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        timer = asyncio.get_running_loop().call_later(PENDING_SECONDS, transport.abort)
        self._pending[handler] = transport, timer
        if len(self._pending) > MAX_PENDING:
            oldest = next(iter(self._pending))
            self._pending[oldest][0].abort()
            self.admit(oldest)

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        self.admit(handler)
        super().connection_lost(handler, exc)

    def admit(self, handler: web.RequestHandler) -> None:
        """Stop counting and timing a connection."""
        if pending := self._pending.pop(handler, None):
            pending[1].cancel()


async def _first_of(*works: Awaitable[None]) -> None:
    """Run until one of the coroutines ends, and cancel the others."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()


def _listen(address: WebAddress) -> socket.socket:
    host, port = address.host, address.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError, TypeError) as error:
        number = getattr(error, "errno", None)
        if number == errno.EADDRINUSE:
            raise RunError(f"TCP port {port} is already in use on {host}; choose another") from None
        cause = os.strerror(number) if number and number > 0 else "there is no such host"
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None


def _page() -> tuple[str, dict[str, str]]:
    """The page as one file, and headers by which a browser runs nothing else and tells nobody the link."""
    html, style, *scripts = (
        resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "pictures.js", "page.js")
    )
    script = "\n".join(scripts)
    script_hash, style_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (script, style)
    )
    html = html.replace("<style></style>", f"<style>{style}</style>")
    return html.replace("<script></script>", f"<script>{script}</script>"), {
        "Content-Security-Policy": f"default-src 'none'; script-src 'sha256-{script_hash}';"
        f" style-src 'sha256-{style_hash}'; connect-src 'self'; img-src data:; form-action 'none'",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
