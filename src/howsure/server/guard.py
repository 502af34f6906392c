"""What every request passes first: who may ask, how much, and whether they are still there."""

import asyncio
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from howsure.server.hosts import is_loopback
from howsure.server.replies import Refusal

OPEN_PATHS = ("/health",)
SECONDS_FOR_A_BODY = 60
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Guard:
    def __init__(self, app: ASGIApp, *, key: str, max_queue: int, max_body: int) -> None:
        self._app, self._key = app, key.encode()
        self._max_queue, self._max_body = max_queue, max_body
        self._under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            await self._app(scope, receive, send)
            return
        try:
            headers = Headers(scope=scope)
            self._check_caller(scope, headers)
            if scope["method"] == "POST":
                await self._work(scope, headers, receive, send)
            else:
                await self._app(scope, receive, send)
        except Refusal as refusal:
            await refusal.response(_ADVICE.get(refusal.status))(scope, receive, send)

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            raise Refusal(403, "A page from another origin may not call this server.")
        if self._key:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode("latin-1"), self._key)
            if not (is_right and scheme.lower() == "bearer"):
                raise Refusal(401, "Send the server's HOWSURE_SERVE_KEY as the API key.")
        # A page can point its own name at 127.0.0.1, and is then of the same origin.
        elif not (is_loopback(_name_in(host)) and is_loopback((scope.get("client") or [""])[0])):
            raise Refusal(403, "Without HOWSURE_SERVE_KEY, this server answers only on loopback.")

    async def _work(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Refusal(415, "Send JSON, with the header Content-Type: application/json.")
        if self._under_way >= self._max_queue:
            raise Refusal(429, f"{self._max_queue:,} requests are under way. Try again shortly.")
        self._under_way += 1
        try:
            if (body := await self._body(headers, receive)) is not None:
                await self._until_the_client_leaves(scope, body, receive, send)
        finally:
            self._under_way -= 1

    async def _body(self, headers: Headers, receive: Receive) -> bytes | None:
        """None if the client left."""
        too_large = Refusal(413, f"The request is over {self._max_body:,} bytes.")
        if int(headers.get("content-length", 0)) > self._max_body:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(SECONDS_FOR_A_BODY):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    if len(body) > self._max_body:
                        raise too_large
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise Refusal(408, "The request's body didn't arrive in time.") from None
        return None

    async def _until_the_client_leaves(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        """Cancelling the work cancels its calls to the model."""
        unread: asyncio.Queue[Message] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": body})
        work = asyncio.ensure_future(self._app(scope, unread.get, send))
        left = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            left.cancel()
            await asyncio.wait([work])
        if not work.cancelled():
            work.result()


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
