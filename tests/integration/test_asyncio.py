import asyncio
from itertools import count

import pytest

import moodwire
from moodwire.threads import in_background
from support.servers import wait_for
from support.workers import work


def is_blocked(server):
    return any("b" in client["flags"] for client in server.client.client_list())


def test_async_readers_and_pushes_leave_the_loop_free(server, cli):
    async def texts(results, wanted):
        return [(await anext(results)).text for _ in range(wanted)]

    async def main():
        async with moodwire.Pipeline(server.url) as pipeline:
            readers = [asyncio.create_task(texts(pipeline.aresults(follow=True), 2)) for _ in range(40)]
            assert await pipeline.apush(["good", "bad"]) == 2
            assert await asyncio.gather(*readers) == [["good", "bad"]] * 40
            assert [one.text async for one in pipeline.aresults(label="negative")] == ["bad"]
            with pytest.raises(moodwire.MoodwireError, match="Post 1"):
                await pipeline.apush([7])

    cli.start("worker")
    asyncio.run(main())


def test_a_cancelled_reader_loses_nothing_and_a_cancelled_push_stops(cli, pipeline):
    async def main():
        reading = pipeline.aresults(group="app", follow=True)
        assert (await anext(reading)).text == "good"
        await reading.aclose()
        again = pipeline.aresults(group="app", follow=True)
        assert (await anext(again)).text == "good"
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(again), 0.2)
        assert [one async for one in pipeline.aresults(group="app")] == []
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(pipeline.apush(map(str, count())), 0.05)

    pipeline.push("good")
    cli("worker", "--drain")
    asyncio.run(main())


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("group", [None, "app"])
def test_close_ends_a_following_reader(server, pipeline, group, is_async, caplog):
    async def read_async():
        return [one.text async for one in pipeline.aresults(follow=True, group=group)]

    def read():
        return (
            asyncio.run(read_async()) if is_async else [one.text for one in pipeline.results(follow=True, group=group)]
        )

    pipeline.push("good")
    work(server.url, drain=True)
    reader = in_background(read)
    wait_for(lambda: is_blocked(server))
    caplog.clear()
    pipeline.close()
    assert reader.result(60) == ["good"]
    wait_for(lambda: len(server.client.client_list()) == 1)
    assert not caplog.records
