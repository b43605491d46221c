import signal

import pytest

from support import rigged
from support.commands import Commands
from support.servers import RedisProcess, free_port, wait_for
from support.soak import Plan, soak


def test_random_kills_of_workers_producers_and_redis_lose_and_repeat_nothing(tmp_path, kind):
    plan = Plan(
        30_000,
        6,
        worker_kills=5,
        worker_pauses=0,
        producer_kills=2,
        reader_kills=2,
        redis_kills=1,
        feed_posts=1000,
        feed_kills=3,
        dropped_replies=6,
        script_flushes=1,
    )
    fired = soak(plan, tmp_path, kind)
    assert fired["takeovers"] and fired["dropped_replies"] and fired["producer_kills_while_running"]


def pause_one_worker_past_the_claim_time(cli, ledger, check):
    ledger.push(2000)
    slow = cli.start("worker", program=rigged.program(1.0, check))
    ledger.wait(lambda now: now["pending"] == 2000)
    slow.send_signal(signal.SIGSTOP)
    assert "Took over" in cli("worker", "--drain", "--claim-after", 0.3).stderr
    slow.send_signal(signal.SIGCONT)
    slow.terminate()  # it finishes the batches in hand first
    assert slow.wait(30) == 0


def test_a_paused_workers_late_commit_writes_nothing(cli, ledger):
    pause_one_worker_past_the_claim_time(cli, ledger, "checked")
    ledger.check()


@pytest.mark.parametrize("kind", ["redis-8"])
def test_without_the_pending_check_the_checker_fails(cli, ledger):
    pause_one_worker_past_the_claim_time(cli, ledger, "unchecked")
    with pytest.raises(AssertionError, match="twice"):
        ledger.check()


def test_batches_slower_than_the_claim_time_finish_once(cli, ledger):
    ledger.push(12, plain=True)
    workers = [cli.start("worker", "--drain", "--claim-after", 0.05, program=rigged.program(0.3)) for _ in range(2)]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    assert "Took over" in workers[0].said() + workers[1].said()
    ledger.check()


def test_sigterm_finishes_the_batch_in_hand(cli, ledger):
    ledger.push(20_000)
    worker = cli.start("worker", program=rigged.program(0.3))
    ledger.wait(lambda now: now["pending"])
    worker.terminate()
    assert worker.wait(30) == 0
    now = ledger.status()
    assert (now["pending"], now["processed"] > 0, now["unread"] > 0) == (0, True, True)
    cli("worker", "--drain")
    ledger.check()


def test_sigterm_exits_0_while_redis_is_down(server, cli, ledger):
    worker = cli.start("worker")
    ledger.wait(lambda now: now["workers"])
    server.kill()
    wait_for(lambda: "Cannot reach" in worker.said())
    worker.terminate()
    assert worker.wait(30) == 0


def test_lasting_commands_that_start_while_redis_loads_its_data_wait_for_it(tmp_path):
    with RedisProcess(tmp_path) as server, Commands(tmp_path, server.url) as cli:
        server.restart_slowly()
        worker, tail, push = cli.start("worker"), cli.start("tail"), cli.start("push", "sample", "--limit", 3)
        sink, page = cli.start("sink", "sqlite:///results.db"), cli.start("dashboard", "--port", free_port())
        wait_for(lambda: all("is not ready" in one.said() for one in cli.started))
        server.client.config_set("key-load-delay", 0)
        wait_for(lambda: len(tail.printed().splitlines()) == 3)
        assert (push.wait(30), worker.poll(), sink.poll(), page.poll()) == (0, None, None, None)


@pytest.mark.parametrize("kind", ["redis-8"])
def test_a_second_signal_exits_at_once(cli, ledger):
    ledger.push(1)
    worker = cli.start("worker", program=rigged.program(600))
    ledger.wait(lambda now: now["pending"])
    worker.send_signal(signal.SIGTERM)
    worker.send_signal(signal.SIGINT)
    assert worker.wait(30) != 0
    assert ledger.status()["pending"] == 1
