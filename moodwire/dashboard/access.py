"""Who may see the page: on loopback, any request that names this machine; elsewhere, one that has the token."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

COOKIE = "moodwire_token"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, token: str | None, on_loopback: bool) -> None:
        super().__init__(app)
        self._token = token
        self._on_loopback = on_loopback

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._turn_away(request) or await call_next(request)
        response.headers.update(HEADERS)
        return response

    def _turn_away(self, request: Request) -> Response | None:
        # Another site can point its own name at 127.0.0.1, and its scripts would then read this page.
        if self._on_loopback and not is_loopback(_host_name(request.headers.get("host", ""))):
            return PlainTextResponse("This page answers only to localhost. To serve others, use --host.", 403)
        if self._token is None or request.scope["path"] == "/healthz":
            return None
        in_link = request.query_params.get("token", "").replace(" ", "+")  # a query's + is read as a space
        if self._is_token(in_link) and request.scope["path"] == "/":
            response = RedirectResponse(".", 303)  # out of the address bar, and into a cookie
            response.set_cookie(COOKIE, self._token, httponly=True, samesite="lax")
            return response
        offered = request.cookies.get(COOKIE), request.headers.get("authorization", "").removeprefix("Bearer ")
        if any(map(self._is_token, offered)):
            return None
        advice = "This page needs its token. Open the link that the dashboard logged, or send Authorization: Bearer."
        return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), (self._token or "").encode())


def _host_name(header: str) -> str:
    try:
        return "" if "@" in header else urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
