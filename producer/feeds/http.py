"""HTTP for the feeds: certificates, proxies, a service's refusals, and a token that no message shows."""

import re
import ssl
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from http import HTTPStatus
from itertools import chain
from typing import Any, TypeVar

import certifi
import httpx
import msgspec
from socksio import SOCKSError

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import MAX_FRAME_BYTES, DroppedError
from moodwire.producer.options import TOKEN_VARIABLES, SourceOptions
from moodwire.threads import in_background

Answer = TypeVar("Answer")

PASSING = (408, 409, 420, 429)
"""With the server's own errors, these are the statuses after which a later request may work."""
USAGE_CAP = b"UsageCapExceeded"
"""X reports a spent monthly allowance with the status of a rate limit, but no short wait cures it."""
LONGEST_EXPLANATION = 300
BAD_PROXY = (
    "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. "
    "Write it as http://HOST:PORT or socks5://HOST:PORT, or unset the variable."
)


class NoAnswerError(SourceError):
    """The service refused the request, or did not answer in the expected form."""


@cache
def certificates() -> ssl.SSLContext:
    """Trusts the system's authorities and certifi's, because Python from python.org finds none on a Mac."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def explanation(body: bytes) -> str:
    """What a service says in the body of a refusal, on one line."""
    try:
        said = msgspec.json.decode(body, type=dict[str, Any])
        parts = [said.get(name) for name in ("title", "error", "detail", "message")]
        text = ": ".join(part for part in parts if isinstance(part, str))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        text = ""
    return " ".join((text or body.decode(errors="replace")).split()).rstrip(".")


class Service:
    def __init__(self, name: str, options: SourceOptions, timeout: float, token_needs: str) -> None:
        """`token_needs` ends the sentence "Check that the token ..."."""
        self._name, self._timeout, self._token_needs = name, timeout, token_needs
        self._variable = TOKEN_VARIABLES[name][0]
        self._token = options.tokens.get(name, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UsageError(f"{name} needs an access token, on one line, in the variable {self._variable}.")
        try:
            self._client = httpx.Client(
                timeout=timeout,
                limits=httpx.Limits(),  # none, so that connections which `_send` gave up hold up no later one
                follow_redirects=True,
                verify=certificates(),
                headers={"User-Agent": "moodwire"},
            )
        except (ValueError, httpx.InvalidURL):  # the library's message may quote the proxy's password
            raise UsageError(BAD_PROXY) from None

    def json(self, url: str, answer: type[Answer], body: Any = None, signed: bool = True) -> Answer:
        with self._response("GET" if body is None else "POST", url, signed, json=body) as response:
            chunks = response.iter_bytes()
            first = next(chunks, b"")
            try:  # an address that streams would never end, so the rest is read only after a likely start
                whole = _at_most(chain([first], chunks)) if first.lstrip().startswith(b"{") else first
                return msgspec.json.decode(whole, type=answer)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                raise NoAnswerError(f"The server does not answer as {self._name} does. Check --url.") from None

    def lines(self, url: str, **parameters: str) -> Iterator[bytes]:
        """A stream's lines, split at line feeds only. A line that the connection's end cuts off comes last."""
        with self._response("GET", url, True, params=parameters or None) as response:
            unfinished = b""
            for chunk in response.iter_bytes():
                *whole, unfinished = (unfinished + chunk).split(b"\n")
                yield from whole
                if len(unfinished) > MAX_FRAME_BYTES:
                    raise DroppedError(f"it sent a line of over {MAX_FRAME_BYTES >> 20} MiB")
            if unfinished:
                yield unfinished

    def redacted(self, text: object) -> str:
        return str(text).replace(self._token, "***")[:LONGEST_EXPLANATION]

    @contextmanager
    def _response(self, method: str, url: str, signed: bool, **details: Any) -> Iterator[httpx.Response]:
        headers = {"Authorization": f"Bearer {self._token}"} if signed else {}
        try:
            with closing(self._send(self._client.build_request(method, url, headers=headers, **details))) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.TimeoutException, TimeoutError):
            raise DroppedError("it went silent") from None
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError) as error:
            raise DroppedError(self.redacted(error) or type(error).__name__) from None

    def _send(self, request: httpx.Request) -> httpx.Response:
        """Waits for the start of the answer. httpx's own time-outs do not cover the handshake with a SOCKS proxy."""
        sending = in_background(partial(self._client.send, request, stream=True))
        try:
            return sending.result(2 * self._timeout)
        except TimeoutError:
            sending.add_done_callback(lambda late: None if late.exception() else late.result().close())
            raise

    def _refusal(self, response: httpx.Response) -> SourceError:
        status, body = response.status_code, _at_most(response.iter_bytes())
        said = self.redacted(explanation(body))
        answer = f"HTTP {status}: {said}" if said else f"HTTP {status}"
        if status == HTTPStatus.PAYMENT_REQUIRED or USAGE_CAP in body:
            cure = "Add credit or raise the cap in the account's billing settings."
        elif status in PASSING or response.is_server_error:
            return DroppedError(answer, status, response.headers.get("Retry-After"))
        elif status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            cure = "Check --url and --track."
        elif response.history and "Authorization" not in response.request.headers:
            cure = f"The server redirects to {response.url.host}, which is not sent the token. Give that host in --url."
        else:
            cure = f"Check that the token in {self._variable} {self._token_needs}."
        return NoAnswerError(f"{self._name} refused the request ({answer}). {cure}")


def _at_most(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_FRAME_BYTES:
            break
    return bytes(body)
