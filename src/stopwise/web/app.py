"""The page as an application, and the server that runs it on this computer only."""

import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from stopwise.errors import InputError
from stopwise.web.uploads import Uploads
from stopwise.web.visit import Visit
from stopwise.web.worker import Worker

HOST = "127.0.0.1"


def application(folder: Path) -> ASGIApp:
    """Return the page, which keeps uploads in `folder`. It answers only to itself."""
    uploads = Uploads(folder)

    async def visit(socket: WebSocket) -> None:
        if not _is_own(socket):
            return await socket.close(1008)
        await socket.accept()
        await Visit(socket, uploads).serve()

    async def upload(request: Request) -> Response:
        if not _is_own(request):
            return Response(status_code=403)
        try:
            await uploads.store(**request.path_params, chunks=request.stream())
        except (InputError, OSError, ClientDisconnect) as error:
            return PlainTextResponse(getattr(error, "strerror", None) or str(error), 400)
        return Response(status_code=204)

    routes = [
        WebSocketRoute("/visit", visit),
        Route("/uploads/{token}/{name:path}", upload, methods=["PUT"]),
        Mount("/views", StaticFiles(packages=[("stopwise.views", "templates")])),
        Mount("/", StaticFiles(packages=[("stopwise.web", "static")], html=True)),
    ]
    return TrustedHostMiddleware(Starlette(routes=routes), [HOST, "localhost"])


def _is_own(connection: HTTPConnection) -> bool:
    """A browser lets any site that is open in it connect to this computer."""
    return connection.headers.get("origin") == f"http://{connection.headers['host']}"


def serve(port: int, ready: Callable[[str], None]) -> None:
    """Serve the page until interrupted; `ready` gets its address. Port 0 picks a free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another `port`.") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are removed
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    sys.modules["__main__"].__spec__ = ModuleSpec("__main__", None)  # workers skip the launcher
    with (
        listener,
        tempfile.TemporaryDirectory(prefix="stopwise-", ignore_cleanup_errors=True) as folder,
    ):
        Worker().close()  # the first is slow to start
        config = uvicorn.Config(
            application(Path(folder)),
            log_level="warning",
            timeout_graceful_shutdown=2,
            ws_per_message_deflate=False,
            ws_ping_interval=None,
            headers=[("Cache-Control", "no-cache"), ("X-Frame-Options", "DENY")],
        )
        ready(f"http://{HOST}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])
