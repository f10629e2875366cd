"""Dagster's webserver, which answers only its own pages.

Any page in the user's browser can send requests to a server on loopback, and Dagster would carry
out their mutations. It has no setting for middleware, so this wraps what it hands to uvicorn.
"""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from dagster_webserver.cli import main
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_own_request(headers: Headers) -> bool:
    """Any port will do in Host, as through an SSH tunnel; an Origin must have the same."""
    host = headers.get("host", "")
    try:
        is_local = urlsplit(f"//{host}").hostname in _LOOPBACK
    except ValueError:
        return False
    return is_local and headers.get("origin", f"http://{host}") == f"http://{host}"


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_allowed(scope):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Only the UI's own pages may ask.", 403)(scope, receive, send)

    return guard


def _is_allowed(scope: Scope) -> bool:
    """An image or a link on another site sends no Origin, and GraphQL also answers a GET."""
    headers = Headers(scope=scope)
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    return is_own_request(headers) and not (is_foreign and scope["path"].startswith("/graphql"))


def _guarding(run: Callable[..., None]) -> Callable[..., None]:
    def run_guarded(app: ASGIApp, **options: Any) -> None:
        run(guarded(app), **options)

    return run_guarded


if __name__ == "__main__":
    uvicorn.run = _guarding(uvicorn.run)
    main()  # type: ignore[no-untyped-call]
