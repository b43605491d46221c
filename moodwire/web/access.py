"""Who may use which route.

Everything needs the token, apart from the paths listed here. A program sends it as `Authorization: Bearer`. A browser
gives it once, in a link or in the token page's field, and from then on sends a cookie.
"""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import SplitResult, parse_qs, urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moodwire.web.bodies import RefusedError, read_body, refusal

OPEN = {"/healthz", "/page.css"}
"""The second is the style of the page that asks for the token."""
OPEN_ON_LOOPBACK = {"/metrics", "/openapi.json", "/v1/classify"}
"""None of these shows or takes the pipeline's posts."""
PROXY_HEADERS = {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-proto", b"x-real-ip"}
HOW_TO_SEND = "Send it in the header `Authorization: Bearer TOKEN`."
SAFE_METHODS = ("GET", "HEAD")
MAX_FORM_BYTES = 4096
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_RAW_HEADERS = Headers(HEADERS).raw


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    """ASGI middleware that turns away what may not pass, and gives every response its security headers."""

    app: ASGIApp
    token: str = field(repr=False)
    trusts_loopback: bool
    """Whether OPEN_ON_LOOPBACK applies. It never does if the user has set a token, as a proxy is on loopback too."""
    token_page: Path | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RAW_HEADERS]
            await send(message)

        try:
            answer = await self._answer_in_place_of_app(Request(scope, receive))
        except RefusedError as error:
            answer = refusal(error)
        await (answer or self.app)(scope, receive, send_with_headers)

    async def _answer_in_place_of_app(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path in OPEN:
            return None
        if self.trusts_loopback and path in OPEN_ON_LOOPBACK and _is_direct(request):
            return None
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(credentials.strip()):
            return None
        offered = await _offered_by_browser(request)
        if offered is not None and self._is_token(offered):
            return self._sign_in(request)
        is_form = (request.method, path) == ("POST", "/")
        if not is_form and self._is_token(request.cookies.get(_cookie_name(request), "")):
            _check_origin(request)
            return None
        if path == "/" and self.token_page:
            return _token_page(self.token_page, was_wrong=offered is not None)
        if self.trusts_loopback and not _names_loopback(request.headers.get("host", "")):
            raise RefusedError(403, f"A request to another name than localhost needs the token. {HOW_TO_SEND}")
        raise RefusedError(401, f"This needs the token. {HOW_TO_SEND}")

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self.token.encode())

    def _sign_in(self, request: Request) -> Response:
        """Moves the token out of the address bar and into a cookie. The rest of the link stays as it is."""
        query = request.url.remove_query_params("token").query
        response = RedirectResponse(f"./?{query}" if query else "./", 303)
        # With no path, the cookie belongs to the folder under which a proxy serves the page.
        name, token = _cookie_name(request), self.token
        response.set_cookie(name, token, path=None, secure=_came_by_https(request), httponly=True, samesite="lax")
        return response


def _is_direct(request: Request) -> bool:
    """Tells whether the request names this machine and shows no sign of a proxy.

    Another site can point its own name at 127.0.0.1, and its scripts would then count as this page's.
    """
    headers = dict(request.scope["headers"])
    return PROXY_HEADERS.isdisjoint(headers) and _names_loopback(headers.get(b"host", b"").decode("latin-1"))


def _came_by_https(request: Request) -> bool:
    """Tells whether a proxy or the browser says so. A client that lies about this only loses its own cookie."""
    headers = request.headers
    return (
        headers.get("x-forwarded-proto", "").lower().startswith("https")
        or re.search('(?i)proto="?https', headers.get("forwarded", "")) is not None
        or headers.get("origin", "").startswith("https:")
    )


async def _offered_by_browser(request: Request) -> str | None:
    """Finds the token in the page's link, or in the token page's field."""
    if request.scope["path"] != "/":
        return None
    if request.method == "POST":
        form = parse_qs((await read_body(request, MAX_FORM_BYTES)).decode(errors="replace"))
        return form.get("token", [""])[0].strip()
    in_link = request.query_params.get("token")
    return in_link and in_link.replace(" ", "+")  # a query's + is read as a space


def _token_page(file: Path, was_wrong: bool) -> Response:
    page = file.read_text()
    if was_wrong:
        page = page.replace('role="alert" hidden', 'role="alert"')
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})


def _cookie_name(request: Request) -> str:
    """Names the cookie after the port, because browsers share cookies between a host's ports."""
    port = _host(request.headers.get("host", "")).netloc.rpartition(":")[2]
    return f"moodwire_token_{port}" if port.isdecimal() else "moodwire_token"


def _check_origin(request: Request) -> None:
    """Refuses a change that another site asks for. A browser sends the cookie then too, but names that site."""
    if request.method in SAFE_METHODS or request.headers.get("sec-fetch-site") == "same-origin":
        return
    if request.headers.get("origin", "").partition("://")[2] != request.headers.get("host"):
        raise RefusedError(403, "Only the page itself may make changes. A program must send Authorization: Bearer.")


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    return is_loopback(_host(host_header).hostname or "")


def _host(header: str) -> SplitResult:
    try:
        return urlsplit("" if "@" in header else f"//{header}")
    except ValueError:
        return urlsplit("")
