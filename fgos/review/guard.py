"""Keeps other accounts on the machine, and other sites in the browser, out of the review app.

The launch address holds a token, which is exchanged for a cookie. A browser sends a host's cookies
to all of its ports, so the app lives under a secret path and the cookie is confined to that path:
a server on another port is never sent it.
"""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.sansio.utils import host_is_trusted
from werkzeug.utils import redirect

HOST = "127.0.0.1"
COOKIE = "fgos-review"
NOT_LET_IN = "Open the whole address that fgos review printed at its latest start, with its token."


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _from_elsewhere(request: Request) -> bool:
    own = request.host_url.rstrip("/")
    site = request.headers.get("Sec-Fetch-Site", "none")
    return site not in ("same-origin", "none") or request.headers.get("Origin", own) != own


class Guard:
    """A WSGI application that passes on to ``app`` only the requests of whoever started it."""

    def __init__(self, app: WSGIApplication) -> None:
        self.token, self._cookie = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._home = f"/{secrets.token_urlsafe(12)}/"
        self._app = DispatcherMiddleware(Response(status=404), {self._home.rstrip("/"): app})

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._choose(Request(environ))(environ, start_response)

    def _choose(self, request: Request) -> WSGIApplication:
        # Any other name is a site that has pointed its own at this machine.
        if not host_is_trusted(request.headers.get("Host"), [HOST, "localhost"]):
            return Response(NOT_LET_IN, 403)
        if request.path == "/" and _same(request.args.get("token", ""), self.token):
            response = redirect(self._home, 303)
            response.set_cookie(
                COOKIE, self._cookie, path=self._home, httponly=True, samesite="Lax"
            )
            return response
        # Another port can set a cookie of the same name, so all are tried.
        if not any(_same(given, self._cookie) for given in request.cookies.getlist(COOKIE)):
            return Response(NOT_LET_IN, 403)
        # The page itself is opened from the launch file or a link, which count as other sites.
        opening = request.path == self._home and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if _from_elsewhere(request) and not opening:
            return Response("Requests from other sites are refused.", 403)
        return self._app
