import numpy as np
import pytest

import moodwire
from moodwire.errors import SourceError, UsageError
from moodwire.models.trainer import corpus
from moodwire.models.trainer.settings import TrainSettings
from moodwire.posts import Posts
from moodwire.spool import Spool
from moodwire.training import labels
from moodwire.training.job import Training, TrainingPlan

MOODS = ["I love it", "so awful", "the meeting is on Monday"]


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(labels, "user_cache_path", lambda name: tmp_path / "cache")


def train(tmp_path, content, name="rows.csv", **plan):
    (tmp_path / name).write_text(content)
    return Training(TrainingPlan((name,), **plan), open_store=None).run()


def test_a_teacher_labels_plain_texts_and_an_interrupted_run_resumes(tmp_path, monkeypatch):
    texts = "".join(f"{MOODS[number % 3]} {number}\n" for number in range(900)) + "https://example.com\n"
    predict, calls = moodwire.Model.predict, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return predict(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(moodwire.Model, "predict", interrupted)
        train(tmp_path, texts, "posts.txt", teacher="default")
    resumed, again = (train(tmp_path, texts, "posts.txt", teacher="default") for _ in range(2))
    assert 0 < resumed.teacher.remembered == 901 - resumed.teacher.asked < 901
    assert (again.teacher.asked, again.id) == (0, resumed.id)
    assert (resumed.teacher.agreement > 0.95, resumed.left_out["no_label"]) == (True, 1)
    assert moodwire.load(resumed.output).provenance["teacher"] == moodwire.load().id
    assert not any(b"Monday" in path.read_bytes() for path in (tmp_path / "cache").iterdir())


def test_a_teacher_passes_over_an_empty_batch():
    [taught] = labels.Teacher(moodwire.load()).label([Posts({"text": []}), Posts({"text": ["I love it"]})])
    assert taught.columns["truth"] == ["positive"]


def test_settings_that_cannot_work_are_refused_before_the_teacher_is_asked(tmp_path):
    with pytest.raises(UsageError, match="--algorithm"):
        train(tmp_path, "I love it\n" * 9, "posts.txt", teacher="default", base="bayes", settings=TrainSettings("knn"))
    assert not (tmp_path / "cache").exists()


def test_probabilities_stand_in_for_a_missing_label_column(tmp_path):
    taught = "text;P_Pos;p_negative\ngood;0,8;0,2\nbad;;1\ngreat;.67;.34\nawful;0.1;0.9\nnot asked;;\n"
    report = train(tmp_path, taught, holdout=0)
    assert (report.provenance["rows_by_label"], report.left_out["no_label"]) == ({"negative": 2, "positive": 2}, 1)
    labelled = "text,label,p_value,p_id\n" + "good,up,7,x\nbad,down,9,y\n" * 3
    assert train(tmp_path, labelled, holdout=0).labels == ["down", "up"]


@pytest.mark.parametrize("cells", ["high,0.1", "0.7,0.7", "1.5,-0.5", "nan,1", "80,20", "inf,0"])
def test_probabilities_that_are_no_numbers_or_do_not_add_up_are_refused(tmp_path, cells):
    with pytest.raises(SourceError, match=r"Post 2 of rows\.csv .* add up to 1"):
        train(tmp_path, f"text,p_positive,p_negative\ngood,0.9,0.1\nbad,{cells}\n")


def test_a_corpus_gives_each_row_its_probabilities_and_a_plain_label_counts_as_sure():
    taught = Posts({"text": ["x"], "truth": ["b"], "p_a": [0.2], "p_b": [0.6], "p_never": [0.2]})
    with Spool() as spool:
        [part] = corpus.Corpus([(["y"], ["a"]), taught], spool)
    assert part.probabilities == pytest.approx(np.array([[1, 0], [0.25, 0.75]]))
