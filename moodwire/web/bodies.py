"""Reading a request's query, or its body within a limit, and answering in JSON."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, get_origin

import msgspec
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from moodwire.errors import MoodwireError, PayloadError, UsageError, in_python_terms
from moodwire.wire.payloads.common import parse

Body = TypeVar("Body", bound=msgspec.Struct)

WORTH_RETRYING = (429, 503)
RETRY_SECONDS = 2

_decoder_for: Callable[[Any], Any] = cache(msgspec.json.Decoder)


class RefusedError(MoodwireError):
    """A request that gets this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def refusal(error: Exception) -> Response:
    """Answers an error: a mistake in the request with 400, and a failure of Redis or a model with 503."""
    status = 400 if isinstance(error, UsageError) else 503
    if isinstance(error, RefusedError):
        status = error.status
    response = json_response({"error": str(error)}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status in WORTH_RETRYING:
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


@contextmanager
def as_unprocessable() -> Iterator[None]:
    """Gives 422 to a mistake in a request that is well formed, and names the request's fields in its message."""
    try:
        yield
    except UsageError as error:
        raise RefusedError(422, in_python_terms(str(error))) from error


async def read_body(request: Request, limit: int) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body), limit)
    except ClientDisconnect as error:
        raise RefusedError(400, "The request's body was cut off.") from error
    return bytes(body)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RefusedError(413, f"The request's body may have {limit:,} bytes. Send less at a time.")


def read_query(given: QueryParams, form: type[Body]) -> Body:
    """Reads and checks the URL's parameters. Only those that are lists may be repeated."""
    lists = {field.name for field in msgspec.structs.fields(form) if get_origin(field.type) is list}
    if repeated := [name for name in given.keys() - lists if len(given.getlist(name)) > 1]:
        raise UsageError(f"The parameter `{repeated[0][:100]}` takes one value.")
    try:
        values = {name: given.getlist(name) if name in lists else given[name] for name in given}
        return msgspec.convert(values, form, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"The URL's parameters cannot be used: {str(error)[:300]}.") from error


async def read_json(request: Request, limit: int, form: type[Body]) -> Body:
    try:
        body: Body = parse(await read_body(request, limit), _decoder_for(form))
    except PayloadError as error:
        cause = "compressed" if "content-encoding" in request.headers else str(error)[:300]
        fields = " and ".join(f"`{field.name}`" for field in msgspec.structs.fields(form) if field.required)
        raise UsageError(f"The body must be a JSON object{fields and ' with '}{fields}. It is {cause}.") from error
    return body
