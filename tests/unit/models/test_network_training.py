import sys
from itertools import product

import numpy as np
import pytest

import moodwire
from moodwire.errors import ModelError, UsageError
from moodwire.models.intrinsics import WIDTH
from moodwire.models.kinds.network import DAMPING, WINDOW
from moodwire.models.text.reader import Sequences
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.train import train
from moodwire.posts import Posts

ROWS = 40


@pytest.fixture
def module(torch):
    from moodwire.models.trainer.network.module import NetworkModule

    torch.manual_seed(0)
    made = NetworkModule(ROWS, 3, np.random.default_rng(0).standard_normal((ROWS, 8), np.float32))
    made.embeddings.data *= 30
    made.output.weight.data *= 10
    return made


def random_texts(lengths):
    offsets = np.cumsum([0, *lengths])
    return np.random.default_rng(1).integers(ROWS, size=offsets[-1], dtype=np.int32), offsets


def written_out(torch, module, steps):
    """The network for one text, in plain PyTorch."""
    carried, own = module.rows(torch.from_numpy(steps).long())
    keep_forward, add_forward, keep_backward, add_backward = carried.split(WIDTH, 1)
    forward, backward = [torch.zeros(WIDTH)], [torch.zeros(WIDTH)]
    for at in range(len(steps)):
        forward.append(keep_forward[at] * forward[-1] + add_forward[at])
        backward.append(keep_backward[-1 - at] * backward[-1] + add_backward[-1 - at])
    states = torch.cat([torch.stack(forward[1:]), torch.stack(backward[:0:-1])], 1)
    mixed = torch.relu(module.mixing(states) + own)
    pooled = torch.cat([mixed.sum(0) / (len(steps) + DAMPING) ** 0.5, mixed.max(0).values])
    return module.output(torch.relu(module.head(pooled)))


def test_the_compiled_layers_have_the_values_and_gradients_of_plain_pytorch(torch, module):
    steps, offsets = random_texts([1, 2, 7, 30])
    plain = torch.stack([written_out(torch, module, text) for text in np.split(steps, offsets[1:-1])])
    compiled = module(steps, offsets)
    torch.testing.assert_close(compiled, plain, atol=1e-4, rtol=1e-4)
    gradients = (torch.autograd.grad(scores.square().sum(), module.parameters()) for scores in (compiled, plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_the_serving_kernel_gives_the_pytorch_models_probabilities(module):
    steps, offsets = random_texts([*range(1, 40), WINDOW])
    expected = module(steps, offsets).softmax(1).detach().numpy()
    served = module.folded().score(Sequences(steps, offsets, np.zeros(len(offsets) - 1, np.int16)))
    assert expected.std(axis=0).min() > 0.05
    assert served == pytest.approx(expected, abs=0.02)  # the table is rounded to bytes


def test_it_learns_word_order_and_subjects_from_probabilities_and_repeats_its_bytes(torch):
    rows = [
        (f"{first} was {good} but {second} was {bad}", 0.9 if first == "$T$" else 0.2)
        for first, second in (("$T$", "Acme"), ("Acme", "$T$"))
        for good, bad in product(["great", "fine", "quick"], ["awful", "slow", "rude"])
    ] * 20
    texts, chances = zip(*rows, strict=True)
    truths = ["up" if chance > 0.5 else "down" for chance in chances]
    posts = Posts({"text": list(texts), "truth": truths, "p_up": list(chances), "p_down": [1 - up for up in chances]})
    stages = []
    model = train([posts], TrainSettings("network", epochs=8), report=stages.append)
    found = model.predict(["Zorvia was great but Quillon was slow"] * 2, toward=["zorvia", "Quillon"])
    assert found.probabilities[:, 1] == pytest.approx([0.9, 0.2], abs=0.05)
    assert "Training the network: 100%, epoch 8 of 8" in stages
    assert train([posts], TrainSettings("network", epochs=8)).id == model.id


def test_a_network_from_labels_is_calibrated_on_rows_that_it_did_not_learn(torch):
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{number}" for number in random.integers(300, size=6)) for _ in range(700)]
    model = moodwire.train(texts[:600], random.choice(["a", "b"], 600).tolist(), "network", epochs=10)
    assert model.predict(texts[600:]).confidence.mean() < 0.65  # the labels are coin tosses


def test_without_pytorch_training_says_what_to_install(six_rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelError, match=r"pip install '\.\[network\]'"):
        moodwire.train(*six_rows, "network")


@pytest.mark.parametrize("wrong", [{"epochs": 0}, {"tune": True}, {"k": 3}, {"base": "bayes"}])
def test_settings_that_a_network_cannot_use_are_refused(six_rows, wrong):
    with pytest.raises(UsageError):
        moodwire.train(*six_rows, "network", **wrong)
