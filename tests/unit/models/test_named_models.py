import moodwire
from moodwire.api.models import as_model


def test_a_model_file_is_loaded_once_and_again_when_it_changes(tmp_path):
    path, texts = tmp_path / "own.model", ["lovely day", "awful day"] * 5
    moodwire.train(texts, ["up", "down"] * 5, "nb").save(path)
    assert moodwire.classify("lovely", str(path)).label == "up"
    assert as_model(path) is as_model(path)
    moodwire.train(texts, ["down", "up"] * 5, "nb").save(path)
    assert moodwire.classify("lovely", str(path)).label == "down"
