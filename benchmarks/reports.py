"""The report: its speed and memory, and how often the intervals of audits and changes hold the truth."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import moodwire
from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer
from moodwire.analysis.audit import Auditor
from moodwire.analysis.figures import change
from moodwire.analysis.frame import sample
from moodwire.analysis.shares import shares
from moodwire.models.scoring.intervals import wilson

TITLE = "Reports"
BRANDS, DAYS = 6, 60
AUDITS, AUDITED = 200, 200
WEEKS, WEEKLY_TEXTS = 4000, 300


def dated_file(bench: Bench, count: int) -> Path:
    """Each round of the tweets gains a word of its own, so that no two posts are copies."""
    path, start = bench.scratch / f"dated-{count}.csv", datetime(2026, 1, 1, tzinfo=UTC)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "brand", "created_at"])
        for number, post in enumerate(bench.posts(count)):
            written = start + timedelta(days=DAYS) * number / count
            text = f"{post['text']} {number // len(bench.tweets)}"
            writer.writerow([post["id"], text, f"brand {number % BRANDS}", f"{written:%Y-%m-%dT%H:%M:%SZ}"])
    return path


def audit_rows(bench: Bench) -> Iterator[Row]:
    texts, truths = bench.labelled("labelled/brands-sxsw")
    said, held, widths, alone = moodwire.load().predict(texts), [], [], []
    posts = pl.DataFrame({"label": said.labels, "probabilities": said.probabilities.tolist(), "truth": truths})
    for seed in range(AUDITS):
        drawn = sample(posts, AUDITED, seed=seed)
        sampled = drawn["truth"].to_list()
        for label, found in Auditor(drawn, said.classes).audit(posts).shares.items():
            held.append(found.low <= truths.count(label) / len(truths) <= found.high)
            widths.append(found.high - found.low)
            alone.append(np.ptp(wilson(sampled.count(label) / AUDITED, AUDITED)))
    yield Row(f"audits of {AUDITED} whose interval holds the true share", 100 * np.mean(held), "%")
    yield Row("their intervals' mean width", 100 * np.mean(widths), "points", "the labels alone", 100 * np.mean(alone))


def change_rows() -> Iterator[Row]:
    """Weeks in which nothing changed. A fifth of their texts are copied, five times on average."""
    random, texts = np.random.default_rng(0), WEEKS * 2 * WEEKLY_TEXTS
    cluster = np.repeat(np.arange(texts), np.where(random.random(texts) < 0.2, random.geometric(0.2, texts), 1))
    labels = np.where(random.random(texts) < 0.3, "negative", "positive")[cluster]
    posts = pl.DataFrame({"cluster": cluster, "week": cluster // WEEKLY_TEXTS, "label": labels})
    weeks = [one.labels["negative"] for one in shares(posts, ["negative"], "week", cautious=True).values()]
    verdicts = [one.verdict != "no clear change" for one in map(change, weeks[::2], weeks[1::2])]
    yield Row("unchanged weeks that are said to rise or fall", 100 * np.mean(verdicts), "%")


def rows(bench: Bench) -> Iterator[Row]:
    yield from audit_rows(bench)
    yield from change_rows()
    options = ["--by", "brand", "--every", "1d", "-o", bench.scratch / "report.html"]
    source = dated_file(bench, 1_000_000)
    ours, theirs = bench.in_turns(
        lambda: execute(MOODWIRE, "report", source, *options).seconds, lambda: execute(*peer("grouped", source)).seconds
    )
    yield Row("`report --by --every`, a million posts", ours, "s", "pandas and VADER", theirs)
    source = dated_file(bench, 10_000_000)
    yield Row("`report`, ten million posts, peak memory", execute(MOODWIRE, "report", source, *options).megabytes, "MB")
    source.unlink()
