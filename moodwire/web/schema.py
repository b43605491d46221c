"""What the API takes and gives, its limits, and the OpenAPI description that is made from those."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from moodwire.posts import MAX_FIELDS, MAX_TEXT_BYTES
from moodwire.web.bodies import WORTH_RETRYING

MAX_BODY_BYTES = 8 << 20
MAX_ITEMS = 10_000

_POST_OBJECT = {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}
Post = str | Annotated[dict[str, Any], Meta(extra_json_schema=_POST_OBJECT)]
Subject = Annotated[str, Meta(pattern=r"\S", max_length=200)]


class Texts(Struct, forbid_unknown_fields=True):
    texts: Annotated[list[str], Meta(examples=[["loving this", "late again"]])]
    toward: Annotated[
        Subject | list[Subject | None] | None,
        Meta(description="The subject to judge, for all texts or for each. A text that lacks it is judged whole."),
    ] = None


class Labelled(Struct, kw_only=True):
    """One text's result, as `moodwire classify --json` prints it."""

    id: Annotated[str, Meta(description="The text's place in the request, from 1.")]
    text: str
    label: Annotated[str, Meta(description="One of the model's labels, or `unknown`.")]
    confidence: float
    score: Annotated[float, Meta(description="P(positive) − P(negative).")] | UnsetType = UNSET
    model: str
    reason: Annotated[str, Meta(description="Only with `unknown`.")] | UnsetType = UNSET
    probabilities: dict[str, float]


class Classified(Struct):
    results: list[Labelled]


class NewPosts(Struct, forbid_unknown_fields=True):
    posts: Annotated[list[Post], Meta(examples=[["loving this", {"id": "7", "text": "late again", "author": "ann"}]])]
    replace: Annotated[bool, Meta(description="Whether each post erases the earlier ones with its id.")] = False


class Pushed(Struct):
    pushed: Annotated[int, Meta(description="How many were added, by this request or its earlier attempts.")]
    repeats: Annotated[int, Meta(description="How many were left out because the pipeline has had them.")]
    refused: Annotated[int, Meta(description="How many were left out because they, or their authors, are forgotten.")]


Name = Annotated[str, Meta(pattern=r"[^\s@]", max_length=2000)]
Names = Annotated[list[Name], Meta(max_length=MAX_ITEMS)]


class Forget(Struct, forbid_unknown_fields=True):
    """Which posts to erase. Give at least one list."""

    ids: Annotated[list[Name | int], Meta(max_length=MAX_ITEMS)] = []
    authors: Annotated[Names, Meta(examples=[["ann"]])] = []
    keys: Names = []


class Erased(Struct):
    erased: Annotated[int, Meta(description="How many posts were erased.")]


class ResultsQuery(Struct, forbid_unknown_fields=True):
    after: Annotated[str, Meta(description="The last answer's `next`. Without it, the oldest result comes first.")] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_ITEMS)] = 100
    label: list[str] = []
    topic: list[str] = []
    where: list[Annotated[str, Meta(description="COLUMN=VALUE")]] = []
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.0
    max_confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    no_reposts: bool = False
    since: Annotated[str, Meta(description="By arrival: an age like 24h, an ISO time, or a stream id.")] = ""
    until: str = ""
    partial: Annotated[bool, Meta(description="Go on even if some of these results are no longer kept.")] = False


class Page(Struct):
    results: Annotated[list[dict[str, Any]], Meta(description="Oldest first, each as `moodwire export` writes it.")]
    next: Annotated[str, Meta(description="The next request's `after`. At the end, keep it for later.")]


class Refusal(Struct):
    error: Annotated[str, Meta(description="The cause, and the cure.")]


REFUSALS = {
    400: "The body or the URL's parameters are not what this route takes.",
    401: "The token is missing or wrong.",
    403: "The token is missing or wrong, and the request calls a server on loopback by another name.",
    410: "Some of the results that were asked for are no longer kept.",
    413: (
        f"Past a limit: {MAX_BODY_BYTES:,} bytes or {MAX_ITEMS:,} items a request, {MAX_TEXT_BYTES:,} bytes a text, "
        f"or {MAX_FIELDS} different fields in a request's posts."
    ),
    422: "The request is well formed, but what it asks for cannot be done. The error says why.",
    429: "The pipeline is full, or too many requests are waiting. No post was added.",
    503: "Redis or the model is not available.",
}


def description(is_classify_open: bool) -> dict[str, Any]:
    types = Texts, Classified, NewPosts, Pushed, Forget, Erased, ResultsQuery, Page, Refusal
    _, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    classify = _post("classify", "Label texts with the live model. Nothing is stored.", Texts, Classified, 422)
    push = _post("push", "Add posts to the pipeline. Answers once Redis has them.", NewPosts, Pushed, 422, 429)
    forget = _post("forget", "Erase posts, and refuse them from now on.", Forget, Erased, 422)
    results = _operation("results", "Read the pipeline's results, a page at a time.", Page, 410, 422)
    parameters = schemas.pop("ResultsQuery")["properties"]
    results["parameters"] = [{"name": name, "in": "query", "schema": schema} for name, schema in parameters.items()]
    key = "Any text that is unique to the request. A retry with it adds no post twice, and gets the same answer."
    push["parameters"] = [{"name": "Idempotency-Key", "in": "header", "description": key, "schema": {"type": "string"}}]
    if is_classify_open:
        classify["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "moodwire", "version": version("moodwire")},
        "servers": [{"url": "./"}],
        "security": [{"token": []}],
        "paths": {
            "/v1/classify": {"post": classify},
            "/v1/posts": {"post": push},
            "/v1/forget": {"post": forget},
            "/v1/results": {"get": results},
        },
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _post(name: str, summary: str, takes: type, gives: type, *refusals: int) -> dict[str, Any]:
    return _operation(name, summary, gives, 413, *refusals) | {
        "requestBody": {"required": True, **_json_content(takes)}
    }


def _operation(name: str, summary: str, gives: type, *refusals: int) -> dict[str, Any]:
    responses: dict[str, Any] = {"200": {"description": "Done.", **_json_content(gives)}}
    for status in (400, 401, 403, *refusals, 503):
        responses[str(status)] = response = {"description": REFUSALS[status], **_json_content(Refusal)}
        if status in WORTH_RETRYING:
            response["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return {"operationId": name, "summary": summary, "responses": responses}


def _json_content(form: type) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{form.__name__}"}}}}
