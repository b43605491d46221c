import asyncio
import json
import socket
import subprocess
import sys

import pytest

import moodwire
from moodwire.errors import UnavailableError, UsageError
from moodwire.store.store import Store
from moodwire.web.bodies import RefusedError
from moodwire.web.classify import Batcher, ServedModel
from moodwire.web.intake import Intake
from moodwire.web.schema import MAX_BODY_BYTES, MAX_ITEMS, NewPosts
from support.pages import client_of
from support.servers import wait_for


def classify(client, *texts):
    return client.post("/v1/classify", json={"texts": texts}).json()["results"]


def test_serve_labels_as_classify_does_with_no_redis(offline):
    process = offline.start("serve", "--port", 0)
    client, texts = client_of(process), ["loving this", "", "très déçu par ce produit", "so late 😡"]
    assert classify(client, *texts) == offline.lines("classify", "--json", *texts)
    assert (classify(client), client.get("/healthz").status_code) == ([], 200)
    refused = client.post("/v1/posts", json={"posts": ["good"]})
    assert (refused.status_code, "Retry-After" in refused.headers, "--redis" in refused.text) == (503, True, True)
    process.terminate()
    assert (process.wait(30), "Traceback" in process.said()) == (0, False)


@pytest.mark.parametrize("command", [["dashboard"], ["up", "sample"]])
def test_the_dashboard_and_up_serve_the_api_for_the_real_pipeline(cli, pipeline, command):
    process = cli.start(*command, "--port", 0)
    client = client_of(process)
    assert classify(client, "loving this")[0]["label"] == "positive"
    assert client.post("/v1/posts", json={"posts": ["good"]}).json() == counts(1)
    wait_for(lambda: (now := pipeline.status())["backlog"] + now["processed"] == 1)
    assert client.get("/v1/posts").status_code == 405
    assert client.post("/api/try", content="loving this").status_code == 400
    process.terminate()
    assert process.wait(60) == 0


def test_classify_follows_the_live_model_and_keeps_it_while_redis_is_down(server, cli, api, tmp_path):
    shipped = classify(api, "zib")[0]["model"]
    mine = moodwire.train(["zib a", "zib b", "mog a", "mog b"] * 5, ["up", "up", "down", "down"] * 5, "nb")
    mine.save(tmp_path / "mine.model")
    cli("model", "promote", "mine.model")
    wait_for(lambda: classify(api, "zib")[0]["model"] == mine.id != shipped)
    server.kill()
    refused = api.post("/v1/posts", json={"posts": ["good"]})
    assert (refused.status_code, refused.headers["Retry-After"], classify(api, "zib")[0]["label"]) == (503, "2", "up")
    server.start()
    assert api.post("/v1/posts", json={"posts": ["good"]}).json() == counts(1)


def test_requests_that_arrive_together_share_a_call_and_get_their_own_answers():
    class Counting:
        def __init__(self):
            self.model, self.calls, self.reads_toward = moodwire.load(), [], False

        def predict(self, texts, toward):
            self.calls.append(len(texts))
            return self.model.predict(texts)

    async def ask(requests):
        batcher = Batcher(ServedModel(None, model))
        return await asyncio.gather(*(batcher.classify(texts, 10) for texts in requests))

    model, requests = Counting(), [["good"], ["bad", "fine"], ["awful"]]
    answers = [json.loads(answer)["results"] for answer in asyncio.run(ask(requests))]
    assert [[result["text"] for result in answer] for answer in answers] == requests
    assert ([result["id"] for result in answers[1]], model.calls) == (["1", "2"], [4])


def test_posts_are_admitted_as_push_does_and_repeats_are_dropped(api, cli, pipeline):
    dated = {"id": 7, "text": "late again", "created_at": "2026-03-01T09:30:00Z", "topics": ["trains"]}
    assert api.post("/v1/posts", json={"posts": ["good", dated, dated]}).json() == counts(2, 1)
    assert (api.post("/v1/posts", json={"posts": [dated]}).json(), pipeline.push(dated)) == (counts(0, 1), 0)
    cli("init", "--text-field", "message")
    body = rb'{"posts": [{"message": "cut \ud83d", "moodwire_fingerprint": "x"}]}'
    assert api.post("/v1/posts", content=body).json() == counts(1)
    cli("worker", "--drain")
    found = {result.text: result for result in pipeline.results()}
    assert found.keys() == {"good", "late again", "cut \ufffd"}
    assert (found["late again"].id, found["late again"].fields["topics"]) == ("7", "trains")


def counts(pushed, repeats=0, refused=0):
    return {"pushed": pushed, "repeats": repeats, "refused": refused}


@pytest.mark.parametrize(("partitions", "cap"), [(1, "--input-cap"), (3, "--input-cap"), (1, "--results-cap")])
def test_a_request_is_taken_whole_or_not_at_all(cli, server, partitions, cap):
    cli("init", "--partitions", partitions, cap, "3mb")
    intake = Intake(lambda: Store(server.url))
    posts = [{"id": f"review-{number:06}" if number % 2 else None, "text": "good " * 40} for number in range(10_000)]
    assert intake.push(NewPosts(posts), None).pushed == 10_000
    with pytest.raises(RefusedError, match="None of the posts") as refusal:
        intake.push(NewPosts([post | {"text": "bad " * 50} for post in posts]), None)
    assert (refusal.value.status, cli.json("status")["unread"]) == (429, 10_000)


def test_a_retry_with_its_key_adds_nothing_and_gets_the_same_answer(api, cli, pipeline):
    def post(key, posts, **more):
        return api.post("/v1/posts", json={"posts": posts, **more}, headers={"Idempotency-Key": key}).json()

    had, hers = {"id": "x" * 12, "text": "had"}, {"text": "hers", "author": "ann"}
    pipeline.push([had, hers])
    cli("forget", "--author", "ann")
    posts = ["same", "same", {"id": "7", "text": "late"}, had, hers]
    assert [post("a", posts), post("a", posts), post("b", ["same"])] == [counts(3, 1, 1), counts(3, 1, 1), counts(1)]
    assert [post("c", [{"id": "7", "text": "on time"}], replace=True) for _ in range(2)] == [counts(1)] * 2
    cli("worker", "--drain")
    assert sorted(result.text for result in pipeline.results()) == ["had", "on time", "same", "same", "same"]


def test_a_retry_finishes_a_replace_that_was_cut_short_but_undoes_no_later_one(api, cli, pipeline, monkeypatch):
    def replace(key, text):
        body = {"posts": [{"id": "7", "text": text}, key], "replace": True}
        return api.post("/v1/posts", json=body, headers={"Idempotency-Key": key}).status_code

    def lose_redis(store, by_mark, remembered):
        if by_mark:
            raise UnavailableError("Redis is away.")

    assert replace("a", "first") == 200
    with monkeypatch.context() as outage:
        outage.setattr("moodwire.producer.publish.publisher.queue_removals", lose_redis)
        assert replace("b", "second") == 503
    assert [replace("b", "second"), replace("a", "first")] == [200, 200]
    cli("worker", "--drain")
    assert sorted(result.text for result in pipeline.results()) == ["a", "b", "second"]


def test_a_full_pipeline_gets_429(api, cli):
    cli("init", "--input-cap", "1mb")
    first, second = (api.post("/v1/posts", json={"posts": ["x" * 700_000]}) for _ in range(2))
    assert (first.status_code, second.status_code, second.headers["Retry-After"]) == (200, 429, "2")
    assert "workers" in second.json()["error"]


def test_bad_requests_get_their_cause_and_push_nothing(api, pipeline):
    for route, field in (("/v1/classify", "texts"), ("/v1/posts", "posts")):
        for body, status, cause in (
            ("loving this", 400, "broken"),
            (b"\xff\xfe", 400, "UTF-8"),
            ('["good"]', 400, "object"),
            ('{"text": "good"}', 400, "`text`"),
            ('{"text": "good"}', 400, f"with `{field}`"),
            (json.dumps({field: "good"}), 400, "array"),
            (json.dumps({field: ["good", 7]}), 400, "[1]"),
            (f'{{"{field}": [{{"a": {"[" * 100_000}', 400, "JSON"),
            (json.dumps({field: ["good"] * (MAX_ITEMS + 1)}), 413, "10,000"),
            (json.dumps({field: ["good", "é" * 600_000]}), 413, "2 is"),
            (iter([b" " * (MAX_BODY_BYTES + 1)]), 413, "bytes"),
        ):
            answer = api.post(route, content=body)
            assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert "Post 2" in api.post("/v1/posts", json={"posts": ["good", {"stars": 1}]}).text
    assert api.post("/v1/posts", json={"posts": [{"text": "", str(n): 1} for n in range(600)]}).status_code == 413
    assert pipeline.status()["backlog"] == 0


@pytest.mark.parametrize(
    ("rest", "status"),
    [(b"Content-Length: 999999999\r\n\r\n", b"413"), (b"Long: " + b"x" * 70_000, b"400")],
    ids=["body", "head"],
)
def test_what_is_too_large_is_refused_before_it_has_all_come(api, rest, status):
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /v1/classify HTTP/1.1\r\nAuthorization: Bearer t\r\n" + rest)
        assert connection.recv(100).split()[1] == status


def test_classify_judges_toward_one_subject_or_one_for_each_text(server, cli, api):
    text = "Acme was great but Globex was awful"
    each = api.post("/v1/classify", json={"texts": [text] * 3, "toward": ["acme", "Globex", None]}).json()["results"]
    assert [one["label"] for one in each] == ["positive", "negative", classify(api, text)[0]["label"]]
    one = api.post("/v1/classify", json={"texts": [text], "toward": "Globex"}).json()["results"]
    assert one == cli.lines("classify", "--json", "--toward", "Globex", text)
    for toward, status in ((" ", 400), (["Acme", "Globex"], 422)):
        assert api.post("/v1/classify", json={"texts": [text], "toward": toward}).status_code == status


def test_a_model_that_reads_no_subjects_refuses_only_the_requests_that_have_one():
    async def ask():
        batcher = Batcher(ServedModel(None, moodwire.load("bayes")))
        asked = (batcher.classify(["good"], 4, toward) for toward in (None, ["Acme"], None))
        return await asyncio.gather(*asked, return_exceptions=True)

    assert [isinstance(answer, UsageError) for answer in asyncio.run(ask())] == [False, True, False]


def test_the_api_keeps_to_its_description(api, tmp_path):
    classify(api, "load the model first")
    # A schema cannot say that two lists must have one length.
    (tmp_path / "schemathesis.toml").write_text('[checks]\npositive_data_acceptance.expected-statuses = ["2xx", "422"]')
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.base_url}openapi.json", "--checks=all"]
    options = ["--header=Authorization: Bearer t", "--seed=1", "--max-examples=40", "--suppress-health-check=too_slow"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
