import csv
import random
from dataclasses import replace

import numpy as np
import pytest

import moodwire
from moodwire.models.file import from_bytes
from moodwire.models.scoring.paired import Paired
from moodwire.models.seen import MOST_KEPT, Seen, text_hashes
from moodwire.posts import Posts
from moodwire.results import Predictions
from moodwire.training.publishing import check_scores, compare
from moodwire.training.rows import TrainingRows
from support.ledger import Ledger
from support.servers import wait_for

GOOD, BAD = ("zib", "zab", "zub"), ("mog", "mig", "mug")


def rows(count, start=0, noise=0.0, labels=("positive", "negative")):
    chance = random.Random(start)
    for number in range(start, start + count):
        label = labels[(number + (chance.random() < noise)) % 2]
        yield {
            "id": str(number),
            "text": f"it is the {chance.choice((GOOD, BAD)[number % 2])} {number}",
            "label": label,
        }


def write(path, *arguments, **options):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["id", "text", "label"])
        writer.writeheader()
        writer.writerows(rows(*arguments, **options))
    return path


def test_the_same_rows_give_the_same_bytes_and_a_holdout_score(offline, tmp_path):
    write(tmp_path / "a.csv", 400)
    report = offline.json("train", "a.csv", "-o", "a.model")
    offline("train", (tmp_path / "a.csv").rename(tmp_path / "b.csv"), "-o", "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()
    assert report["provenance"]["rows"] + report["holdout"]["count"] == 400
    assert (20 < report["holdout"]["count"] < 60, report["holdout"]["accuracy"]) == (True, 1)


def test_a_model_of_very_many_rows_is_compared_on_every_held_out_row_unless_it_learned_from_them(offline, tmp_path):
    report = offline.json("train", write(tmp_path / "a.csv", 600), "-o", "new.model")
    new, held_out = from_bytes((tmp_path / "new.model").read_bytes(), "new"), report["holdout"]["count"]
    texts = [row["text"] for row in rows(600)]
    own = np.sort(text_hashes(texts))

    def compared(learned):
        lowest = Seen(np.arange(MOST_KEPT - len(learned), dtype=np.uint32)).plus(learned)
        with TrainingRows() as training:
            training.add([Posts({"text": texts, "truth": [row["label"] for row in rows(600)]})])
            return compare(replace(new, seen=lowest), new, training, 0.1).count

    assert compared(own[:0]) == held_out
    assert compared(own[:5]) == 0


@pytest.mark.parametrize("algorithm", ["nb", "nb-lr", "knn"])
def test_tuning_draws_its_trials(offline, tmp_path, algorithm):
    shown = offline("train", write(tmp_path / "a.csv", 200, noise=0.2), "--algorithm", algorithm, "--tune").stdout
    assert shown.count("%*") == 1


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("positive,a\n" * 30, "", "second class"),
        ("positive,a\nnegative,b\n", "", "too few rows"),
        ("0,a\n4,b\n" * 9, "", "--label-map"),
        ("joy,nice\npositive,good\n" * 9, "--from default --holdout 0", "'joy'"),
    ],
)
def test_rows_that_cannot_train_a_model_are_told_why(offline, tmp_path, content, options, cause):
    (tmp_path / "a.csv").write_text("label,text\n" + content)
    (tmp_path / "old.model").write_text("old")
    failed = offline.start("train", "a.csv", "-o", "old.model", *options.split())
    assert failed.wait(60) in (1, 2)
    assert cause in failed.said()
    assert (tmp_path / "old.model").read_text() == "old"


def test_rows_with_no_text_or_label_are_counted(offline, tmp_path):
    path = write(tmp_path / "a.csv", 100)
    path.write_text(path.read_text() + "x,,positive\ny,some text,\nz,more,\n")
    said = offline("train", path).stderr
    assert ("2 unlabelled" in said, "1 with no text" in said) == (True, True)


@pytest.mark.parametrize("holdout", [0.1, 0])
def test_publishing_holds_back_a_worse_model_or_other_labels(cli, pipeline, tmp_path, holdout):
    good = cli.json("train", write(tmp_path / "good.csv", 600), "--publish", "--holdout", holdout)["id"]
    worse = ["train", write(tmp_path / "new.csv", 600, 600), "--publish", "--holdout", holdout, "--bias", "positive=50"]
    assert "clearly worse" in cli(*worse, code=1).stderr
    assert (
        "labels" in cli("train", write(tmp_path / "other.csv", 100, labels=("up", "down")), "--publish", code=1).stderr
    )
    assert [model["id"] for model in cli.json("model", "list")] == [good]
    assert cli.json("train", "good.csv", "new.csv", "--publish")["comparison"]["count"] > 30
    assert cli.json(*worse, "--force")["id"] == pipeline.status()["live_model"]


@pytest.mark.parametrize("labels", [("positive", "negative", "neutral"), ("positive", "negative")])
def test_a_first_model_that_is_worse_than_the_shipped_one_is_held_back(cli, pipeline, labels):
    words = {"positive": "lovely superb great", "negative": "awful vile dire", "neutral": "Monday noon today"}
    posts = [(words[label].split()[number % 3], label) for number in range(17) for label in labels]
    pipeline.push([{"text": f"it is {word} {at}", "truth": label} for at, (word, label) in enumerate(posts)])
    worse = ["train", "--stream", "--publish", "--bias", "positive=50"]
    assert f"worse than the live model {moodwire.load().id}" in cli(*worse, code=1).stderr
    assert cli.json("model", "list") == []
    assert cli.json(*worse, "--force")["published"]


def test_a_first_model_with_other_labels_is_held_back_once_the_pipeline_has_results(cli, pipeline, tmp_path):
    pipeline.push(["great"])
    cli("worker", "--drain")
    assert "its labels" in cli("train", write(tmp_path / "a.csv", 200), "--publish", code=1).stderr


def test_a_model_that_trails_far_is_held_back_even_on_too_few_rows_to_be_sure():
    model, paired = moodwire.load(), Paired(("a", "b"))
    right = Predictions("m", ("a", "b"), np.array([0, 1] * 5), np.empty((10, 2)))
    paired.add(["a", "b"] * 5, right, replace(right, codes=np.array([1, 0] + [0, 1] * 4)))
    with pytest.raises(moodwire.MoodwireError, match="probably worse"):
        check_scores(model, model, paired.report(), has_sheet=False)


def test_scores_on_the_sample_come_with_a_warning(offline):
    assert "made up and easy" in offline("evaluate", "sample").stderr


def test_help_lists_the_usual_options_first(offline):
    usual, _, rest = offline("train", "--help").stdout.partition("More rows")
    assert ("Usual options:" in usual, "--from" in usual, usual.count("\n  -") <= 10) == (True, True, True)
    assert ("--metric" in rest, "--encoding" in rest) == (True, True)


def test_the_trainer_learns_from_the_stream_on_a_schedule(cli, pipeline):
    trainer = cli.start("train", "--stream", "--publish", "--every", "0.2s")
    pipeline.push([{"text": "a number is no label", "truth": 1}])
    wait_for(lambda: "too few rows" in trainer.said() and "such as '1'" in trainer.said())
    pipeline.push(
        [{"text": row["text"], "truth": row["label"].upper()} for row in rows(300)] + ["no truth"], plain=True
    )
    live = wait_for(lambda: pipeline.status()["live_model"])
    wait_for(lambda: "No new rows" in trainer.said())
    trainer.terminate()
    assert trainer.wait(30) == 0
    assert cli.json("classify", "the mog", "--model", live[:6])["label"] == "negative"


def test_workers_take_promoted_and_rolled_back_models_under_load_but_no_damaged_one(server, cli, pipeline, tmp_path):
    ledger, shipped = Ledger(server.url), moodwire.load().id
    first, second = (
        cli.json("train", write(tmp_path / "a.csv", 100), "--algorithm", name)["id"] for name in ("nb", "knn")
    )
    worker = cli.start("worker")

    def until_in_use(model):
        ledger.wait(lambda now: ledger.push(500) or [one["model"] for one in now["workers"]] == [model])
        ledger.push(500)
        ledger.wait_until_drained()

    until_in_use(shipped)
    assert cli("model", "add", f"{first}.model").stdout.strip() == first
    for command, model in (
        (["promote", first[:5]], first),
        (["promote", f"{second}.model"], second),
        (["rollback"], first),
    ):
        cli("model", *command)
        until_in_use(model)
    server.client.hset("moodwire:{main}:registry", f"model:{second}", (tmp_path / f"{second}.model").read_bytes()[:-9])
    assert "damaged" in cli("model", "promote", second, code=1).stderr
    server.client.hset("moodwire:{main}:registry", mapping={"live": second, "history": f'["{first}", "{second}"]'})
    late = cli.start("worker")
    wait_for(lambda: "not taken" in worker.said() and f"with model {first}" in late.said())
    late.terminate()
    until_in_use(first)
    cli("model", "get", first, "-o", "copy.model")
    assert moodwire.load(tmp_path / "copy.model").id == first
    assert [cli.json("model", "rollback")["id"] for _ in range(2)] == [first, shipped]
    assert {result.model for result in pipeline.results()} == {shipped, first, second}
    ledger.check()


@pytest.mark.parametrize("options", [[], ["--from", "default"]])
def test_truths_on_the_stream_that_are_no_labels_are_skipped_and_counted(cli, pipeline, options):
    strays = [1, "0.5", "unknown", "postive", "see the ticket", True]
    good = [{"text": row["text"], "truth": row["label"], "p_value": "x"} for row in rows(200)]
    pipeline.push(good + [{"text": f"stray {truth}", "truth": truth} for truth in strays], plain=True)
    report = cli.json("train", "--stream", *options)
    assert (report["labels"], report["left_out"]["unusable_truth"]) == (["negative", "positive"], len(strays))
    assert "--label-map" in report["notes"][-1]
    assert cli.json("train", "--stream", "--label-map", "1=positive")["left_out"]["unusable_truth"] == len(strays) - 1
