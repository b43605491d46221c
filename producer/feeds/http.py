"""HTTP for the feeds that use it, with a token that no message shows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import TOO_MANY_REQUESTS, DroppedError
from moodwire.producer.files.lines import read_blocks
from moodwire.producer.files.reading import Reading
from moodwire.producer.options import TOKEN_VARIABLES

REFUSED = (401, 402, 403)
PASSING = (408, 409, 420, TOO_MANY_REQUESTS)


class Service:
    def __init__(self, reading: Reading, timeout: float) -> None:
        self._reading = reading
        self._variable = TOKEN_VARIABLES[reading.name][0]
        self._token = reading.options.tokens.get(reading.name, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UsageError(f"{reading.name} needs an access token, on one line, in the variable {self._variable}.")
        self._client = httpx.Client(timeout=timeout, follow_redirects=True, headers={"User-Agent": "moodwire"})

    def json(self, url: str, body: Any = None, signed: bool = True) -> Any:
        with self._response("GET" if body is None else "POST", url, signed, json=body) as response:
            response.read()
            try:
                return response.json()
            except ValueError:
                raise DroppedError("the answer was not JSON", response.status_code) from None

    def lines(self, url: str, **parameters: str) -> Iterator[bytes]:
        with self._response("GET", url, True, params=parameters or None) as response:
            for block in read_blocks(response.iter_bytes(), self._reading):
                yield from block.lines

    def redacted(self, text: object) -> str:
        return str(text).replace(self._token, "***")[:300]

    @contextmanager
    def _response(self, method: str, url: str, signed: bool, **details: Any) -> Iterator[httpx.Response]:
        headers = {"Authorization": f"Bearer {self._token}"} if signed else {}
        try:
            with self._client.stream(method, url, headers=headers, **details) as response:
                self._check(response)
                yield response
        except httpx.TimeoutException:
            raise DroppedError("it went silent") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DroppedError(self.redacted(error) or type(error).__name__) from None

    def _check(self, response: httpx.Response) -> None:
        status, name = response.status_code, self._reading.name
        if status in PASSING or response.is_server_error:
            raise DroppedError(f"HTTP {status}", status, response.headers.get("Retry-After"))
        if status in REFUSED:
            raise SourceError(
                f"{name} refused the token (HTTP {status}). Check {self._variable}, and the account's access."
            )
        if not response.is_success:
            said = self.redacted(next(response.iter_text(), ""))
            raise SourceError(f"{name} refused the request (HTTP {status}): {said} Check --url and --track.")
