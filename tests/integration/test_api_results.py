"""GET /v1/results"""

import pytest

from support.ledger import push_live
from support.servers import wait_for
from support.workers import working


def page(api, **query):
    answer = api.get("/v1/results", params=query)
    assert answer.status_code == 200, answer.text
    return answer.json()["results"], answer.json()["next"]


def read_on(api, after="", **query):
    """All the results from a cursor on, and the cursor at their end."""
    found = []
    while True:
        results, after = page(api, after=after, **query)
        if not results:
            return found, after
        found += results


def posts(numbers):
    return [
        {"id": f"post-number-{n}", "text": "awful" if n % 3 else "great", "shop": f"s{n % 4}", "topics": f"t{n % 2}"}
        for n in numbers
    ]


def labelled(server, pipeline):
    with working(server.url):
        wait_for(lambda: not pipeline.status()["backlog"], 300)  # the kernels may have to be compiled first


def by_key(results):
    return sorted(results, key=lambda result: result["key"])


@pytest.mark.parametrize("partitions", [1, 3])
def test_pages_give_what_export_does_once_whatever_their_size(server, cli, pipeline, api, partitions):
    assert page(api)[0] == []
    cli("init", "--partitions", partitions)
    after = page(api)[1]
    for start in range(0, 90, 15):
        pipeline.push(posts(range(start, start + 15)), plain=start % 30 == 0)
    labelled(server, pipeline)
    exported = cli.lines("export")
    for limit in (1, 7, 15, 1000):
        found, end = read_on(api, after, limit=limit)
        assert by_key(found) == by_key(exported)
        assert partitions > 1 or found == exported
    pipeline.push(posts([90]))
    labelled(server, pipeline)
    assert [result["id"] for result in read_on(api, end)[0]] == ["post-number-90"]

    for query in (
        {"label": "Negative", "where": ["shop=S1", "shop=s2"]},
        {"topic": "t1", "min_confidence": 0.5, "until": exported[40]["entry"]},
        {"since": exported[40]["entry"]},
    ):
        pairs = [(name, one) for name, value in query.items() for one in (value if name == "where" else [value])]
        chosen = cli.lines("export", *(f"--{name.replace('_', '-')}={value}" for name, value in pairs))
        assert by_key(read_on(api, limit=4, **query)[0]) == by_key(chosen)
        assert 0 < len(chosen) < len(exported)


def test_erasures_between_pages_move_no_other_result(server, pipeline, api):
    pipeline.push(posts(range(10)))
    labelled(server, pipeline)
    _, after = page(api, limit=4)
    pipeline.forget(ids=[f"post-number-{n}" for n in (0, 3, 5)])
    assert [result["id"][-1] for result in read_on(api, after)[0]] == list("46789")


def test_a_rare_result_is_found_beyond_many_others_and_a_page_is_bounded_in_bytes(server, pipeline, api):
    pipeline.push([{"text": "good", "blob": "x" * 900_000}] * 12 + [{"text": "good", "rare": "yes"}], plain=True)
    labelled(server, pipeline)
    assert [result["rare"] for result in page(api, where="rare=yes")[0]] == ["yes"]
    # Results come in no fixed order, so the small one may be on either page.
    assert (sum("blob" in result for result in page(api)[0]), len(read_on(api)[0])) == (10, 13)


def test_a_column_that_no_post_has_is_named_but_does_not_stop_a_reader_that_follows(server, pipeline, api):
    pipeline.push(posts(range(3)))
    labelled(server, pipeline)
    refused = api.get("/v1/results", params={"where": "shoq=s1"})
    assert (refused.status_code, "no column 'shoq'" in refused.text, "shop" in refused.text) == (422, True, True)
    _, after = read_on(api, where="shop=s1")
    pipeline.push(["a post from no shop"])
    labelled(server, pipeline)
    assert page(api, after=after, where="shop=s1")[0] == page(api, where="shop=none")[0] == []


def test_plain_results_from_before_there_were_keys_are_paged_too(server, cli, pipeline, api):
    pipeline.push(posts(range(3)), plain=True)
    labelled(server, pipeline)
    for _, fields in server.client.xrange("moodwire:{main}:results"):
        server.client.xadd("moodwire:{main}:results", {name: fields[name] for name in fields if name != b"key"})
    assert read_on(api, limit=2)[0] == cli.lines("export")


def test_a_reader_that_the_cap_has_overtaken_is_told(server, cli, pipeline, api):
    cli("init", "--results-cap", "1mb")
    after = page(api)[1]
    with working(server.url):
        push_live(server.url, [f"good {number} {'x' * 2000}" for number in range(1500)])
        wait_for(lambda: (now := pipeline.status())["retention"]["results"]["trimmed_by_cap"] and not now["backlog"])
    refused = api.get("/v1/results", params={"after": after})
    assert (refused.status_code, "partial=true" in refused.text) == (410, True)
    [first], after = page(api, after=after, partial=True, limit=1)
    assert [first, *read_on(api, after)[0]] == read_on(api)[0] == cli.lines("export", "--partial")


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("after=7", 422, "`next`"),
        ("after=1-0.0_1-0.0", 422, "`next`"),
        ("limit=0", 400, "limit"),
        ("limit=1&limit=2", 400, "one value"),
        ("lable=negative", 400, "lable"),
        ("where=shop", 422, "COLUMN=VALUE"),
        ("since=whenever", 422, "not a time"),
    ],
)
def test_a_wrong_parameter_gets_its_cause(api, query, status, cause):
    answer = api.get(f"/v1/results?{query}")
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
