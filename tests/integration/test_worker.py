import json
import signal

import msgpack
import pytest

import moodwire
from moodwire.posts import MAX_TEXT_BYTES
from support.commands import alive, descendants
from support.servers import wait_for

TWEETS, RESULTS, DEAD = (f"moodwire:{{main}}:{name}" for name in ("tweets", "results", "dead"))
TEXTS = ["loving this ❤️", "this is awful, never again", "The meeting is at 3pm", "", "今日は最高の一日でした", 'a\n"b"']


def pack(version=1, **columns):
    return {"packed": msgpack.packb({"v": version, "columns": columns})}


def test_a_bare_xadd_gives_a_readable_result(server, cli):
    entry = server.client.xadd(TWEETS, {"text": "loving this"})
    cli("worker", "--drain")
    [(_, result)] = server.client.xrange(RESULTS)
    assert (result[b"text"], result[b"label"]) == (b"loving this", b"positive")
    assert result[b"id"] == result[b"entry"] == entry
    assert result[b"model"].decode() == moodwire.load().id
    assert float(result[b"confidence"]) == json.loads(result[b"probabilities"])["positive"]
    assert float(result[b"score"]) > 0
    assert b"reason" not in result


def test_a_text_gets_the_same_answer_by_every_way_in(cli, pipeline):
    pipeline.push({"id": f"packed {row}", "text": text} for row, text in enumerate(TEXTS))
    pipeline.push(({"id": f"plain {row}", "text": text} for row, text in enumerate(TEXTS)), plain=True)
    cli("worker", "--drain")
    streamed = {result.id: result for result in pipeline.results()}
    printed = cli.lines("classify", "--json", *TEXTS)
    for row, text in enumerate(TEXTS):
        expected = {
            name: printed[row].get(name) for name in ("text", "label", "confidence", "score", "reason", "probabilities")
        }
        for result in (moodwire.classify(text), streamed[f"packed {row}"], streamed[f"plain {row}"]):
            assert {name: getattr(result, name) for name in expected} == expected


@pytest.mark.parametrize("plain", [True, False])
def test_other_fields_pass_through_and_give_way_to_a_results_own(cli, pipeline, plain):
    pipeline.push([{"id": 2**62, "text": "nice", "label": "mine", "input_label": "old", "shop": "Leeds"}], plain=plain)
    cli("worker", "--drain")
    [result] = pipeline.results()
    assert (result.id, result.label) == (str(2**62), "positive")
    assert result.fields == {"input_input_label": "mine", "input_label": "old", "shop": "Leeds"}


def test_results_take_their_inputs_form_unless_told(server, cli, pipeline):
    pipeline.push(["good", "bad"])
    cli("worker", "--drain")
    pipeline.push([{"text": "good", "stars": 5}, {"text": "bad", "seen": True}])
    cli("worker", "--drain", "--results", "plain")
    first, second, third = (fields for _, fields in server.client.xrange(RESULTS))
    assert list(first) == [b"packed"]
    assert (second[b"stars"], third[b"seen"]) == (b"5", b"true")
    assert len({result.id for result in pipeline.results()}) == 4


def test_lang_names_a_language_the_model_lacks(server, cli, pipeline):
    for lang in ("nl", "en-US", "und"):
        server.client.xadd(TWEETS, {"text": "super", "lang": lang})
    cli("worker", "--drain")
    assert {result.fields["lang"]: result.reason for result in pipeline.results()} == {
        "nl": "language",
        "en-US": None,
        "und": None,
    }


def test_a_raw_payload_is_read_and_a_notice_is_counted(server, cli, pipeline):
    tweet = {
        "id_str": "7",
        "text": "good &amp; quick",
        "created_at": "Thu Apr 30 21:34:06 +0000 2015",
        "user": {"screen_name": "a"},
    }
    server.client.xadd(TWEETS, {"json": json.dumps(tweet), "shop": "Leeds"})
    server.client.xadd(TWEETS, {"json": json.dumps({"limit": {"track": 5}})})
    cli("worker", "--drain")
    [result] = pipeline.results()
    assert (result.id, result.text, result.fields["shop"]) == ("7", "good & quick", "Leeds")
    assert (pipeline.status()["skipped"], pipeline.status()["dead"]) == (1, 0)


BAD_ENTRIES = [
    ({"id": "x"}, "no text"),
    ({"text": b"caf\xe9"}, "bad UTF-8"),
    ({"text": "ok", b"\xff": "x"}, "bad UTF-8"),
    ({"text": "a" * (MAX_TEXT_BYTES + 1)}, "too large"),
    ({"text": "ok", "blob": "a" * (6 << 20)}, "too large"),
    ({"text": "ok"} | {f"f{n}": "" for n in range(9000)}, "too many fields"),
    ({"json": "{"}, "JSON"),
    ({"packed": b"\xc1"}, "broken msgpack"),
    ({"packed": b"\x82\xa1v\x01\xa7columns\x81\xa4text" + b"\x91" * 200_000 + b"\xc0"}, "broken msgpack"),
    ({"packed": b"\x82\xa1v\x01\xa7columns\x81\xa4text\xdd\xff\xff\xff\xff"}, "broken msgpack"),
    (pack(text=["a", "b"], id=["1"]), "differ in length"),
    (pack(text="abc"), "map of arrays"),
    (pack(id=["1"]), "no text"),
    (pack(text=["a"] * 10_001), "10,000"),
    (pack(2, text=["a"]), "version 2"),
]


def test_a_bad_entry_costs_only_itself(server, cli, pipeline):
    expected = {}
    for fields, reason in BAD_ENTRIES:
        server.client.xadd(TWEETS, {"text": "good"})
        expected[server.client.xadd(TWEETS, fields)] = reason
    server.client.xadd(TWEETS, {"text": "a fine long review. " * 5000})
    cli("worker", "--drain")
    letters = {fields[b"entry"]: fields for _, fields in server.client.xrange(DEAD)}
    assert letters.keys() == expected.keys()
    for entry, reason in expected.items():
        assert reason in letters[entry][b"reason"].decode()
    assert msgpack.unpackb(letters[list(expected)[1]][b"original"]) == [b"text", b"caf\xe9"]
    status = pipeline.status()
    assert (status["processed"], status["dead"], status["pending"]) == (len(expected) + 1, len(expected), 0)


def test_a_bad_post_in_a_packed_entry_costs_only_itself(server, cli, pipeline):
    columns = {"id": list(range(6)), "text": ["good", None, b"\xff", ["nested"], "b" * (MAX_TEXT_BYTES + 1), "bad"]}
    server.client.xadd(TWEETS, {"packed": msgpack.packb({"v": 1, "columns": columns}, use_bin_type=False)})
    cli("worker", "--drain")
    assert [(result.id, result.label) for result in pipeline.results()] == [("0", "positive"), ("5", "negative")]
    assert sorted(fields[b"id"] for _, fields in server.client.xrange(DEAD)) == [b"1", b"2", b"3", b"4"]


def test_processes_share_the_work_and_label_each_post_once(cli, pipeline):
    posts = [{"id": str(number), "text": f"good {number}"} for number in range(30_000)]
    pipeline.push(posts[:20_000])
    pipeline.push(posts[20_000:], plain=True)
    assert pipeline.status()["unread"] == len(posts)
    cli("worker", "--drain", "--processes", 2)
    assert sorted(int(result.id) for result in pipeline.results()) == list(range(len(posts)))


def test_pending_is_counted_in_posts(server, pipeline):
    pipeline.push(["good"] * 2500)
    server.client.xreadgroup("workers", "other", {TWEETS: ">"}, count=1)
    assert (pipeline.status()["pending"], pipeline.status()["unread"]) == (1000, 1500)


@pytest.mark.parametrize("processes", [1, 2])
def test_sigterm_leaves_the_group_and_exits_0(server, cli, pipeline, processes):
    worker = cli.start("worker", "--processes", processes)
    wait_for(lambda: len(pipeline.status()["workers"]) == processes)
    children = descendants(worker)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(30) == 0
    assert server.client.xinfo_consumers(TWEETS, "workers") == []
    assert pipeline.status()["workers"] == alive(children) == []


def test_options_in_the_url_cannot_change_replies(server, cli, pipeline):
    pipeline.push(["good"], plain=True)
    cli("worker", "--drain", "--redis", f"{server.url}?protocol=3&decode_responses=true")
    assert pipeline.status()["processed"] == 1
