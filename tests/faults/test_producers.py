def test_a_killed_producer_resumes_and_takes_appended_posts_but_no_edit(cli, ledger, tmp_path):
    path = ledger.write(tmp_path / "posts.jsonl", 5000)
    producer = cli.start("push", path, "--rate", 1500, "--plain")
    ledger.wait(lambda now: now["unread"] > 100)
    producer.kill()
    producer.wait()
    assert ledger.status()["unread"] < 5000
    ledger.write(path, 700)
    cli("push", path)
    path.write_text(path.read_text().replace("p4000", "edited"))
    assert "--again" in cli("push", path, code=1).stderr
    cli("worker", "--drain")
    ledger.check()


def test_two_producers_at_once_push_each_post_once(cli, ledger, tmp_path):
    path = ledger.write(tmp_path / "posts.jsonl", 9000)
    producers = [cli.start("push", path, "--json", "--rate", rate) for rate in (3100, 4300)]
    assert [producer.wait(60) for producer in producers] == [0, 0]
    assert any('"already": 0' not in producer.printed() for producer in producers)
    cli("worker", "--drain")
    ledger.check()


def test_a_producer_goes_back_for_what_redis_has_lost(server, cli, ledger, tmp_path):
    producer = cli.start("push", ledger.write(tmp_path / "posts.jsonl", 4000), "--rate", 3000)
    ledger.wait(lambda now: now["unread"] > 100)
    server.client.flushall()
    assert producer.wait(60) == 0
    assert "lost recent writes" in producer.said()
    cli("worker", "--drain")
    ledger.check()
