"""A Hugging Face text classifier as a Classifier. It needs the extra `hf`, and runs no code from the model's files."""

import hashlib
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError
from moodwire.models.classifier import Explanation, cannot_read_toward
from moodwire.models.text.texts import as_list, cleaned
from moodwire.posts import Spelling
from moodwire.results import EMPTY, MILLION, UNKNOWN, Predictions

PREFIX = "hf:"
MEANINGLESS = re.compile(r"(label[_ -]?)?\d+")
HANDLE = re.compile(r"(?<![\w@/])@\w+(?:[.@-]\w+)*")
LINK = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
READING_VERSION = 2
"""Part of a model's id. Raise it when a change here changes the answers."""
MOST_TOKENS = 512
CHARACTERS_A_TOKEN = 20
"""More than any real text has, so that a huge text can be cut before it is tokenized."""
TOKENS_A_BATCH = {"cpu": 2048, "mps": 8192, "cuda": 16_384}


class HuggingFaceModel:
    """A transformer that labels whole texts. Its weights are loaded at the first prediction."""

    algorithm = "hf"
    reads_toward = False

    def __init__(self, given: str) -> None:
        """`given` is `hf:NAME`, with a name on the Hub or a folder, and perhaps `=LABEL,LABEL` to name the outputs."""
        self._name, meanings = _parse(given.removeprefix(PREFIX))
        with _loading(self._name) as transformers:
            self._config = transformers.AutoConfig.from_pretrained(self._name, trust_remote_code=False)
        self._outputs = _output_labels(self._name, self._config, meanings)
        self._tokenizer = _load_tokenizer(self._name)
        self.labels = tuple(sorted(set(self._outputs)))
        version = hashlib.sha256(repr((_version(self._name), self._outputs, READING_VERSION)).encode()).hexdigest()[:8]
        self.id = f"{PREFIX}{Path(self._name).resolve().name if Path(self._name).is_dir() else self._name}#{version}"
        self._lock = threading.Lock()

    def predict(
        self,
        texts: Iterable[str | None],
        langs: Iterable[str | None] | None = None,
        *,
        toward: Iterable[Sequence[str] | None] | None = None,
    ) -> Predictions:
        """Labels texts. Only an empty one is `unknown`, as a model's files do not say which languages it reads."""
        if toward is not None:
            raise cannot_read_toward(self)
        given = [_masked(cleaned(text).strip()[: MOST_TOKENS * CHARACTERS_A_TOKEN]) for text in as_list(texts, "texts")]
        codes = np.full(len(given), EMPTY, np.int16)
        millionths = np.full((len(given), len(self.labels)), MILLION // len(self.labels))
        if rows := [row for row, text in enumerate(given) if text]:
            with self._lock:  # the tokenizer cannot be shared between threads
                chances = self._chances([given[row] for row in rows]) @ np.equal.outer(self._outputs, self.labels)
            codes[rows], millionths[rows] = chances.argmax(axis=1), chances * MILLION
            millionths[rows, codes[rows]] += MILLION - millionths[rows].sum(axis=1)
        return Predictions(self.id, self.labels, codes, millionths / MILLION)

    def describe(self) -> dict[str, Any]:
        provenance = {"name": self._name, "architecture": self._config.model_type, "outputs": self._outputs}
        return {"id": self.id, "algorithm": self.algorithm, "labels": list(self.labels), "provenance": provenance}

    def explain(self, texts: list[str]) -> list[Explanation | None]:
        return [None] * len(texts)

    def _chances(self, texts: list[str]) -> NDArray[np.float64]:
        import torch

        tokenizer, network = self._tokenizer, self._network
        positions = getattr(self._config, "max_position_embeddings", 0) or MOST_TOKENS
        longest = min(MOST_TOKENS, tokenizer.model_max_length, max(positions - 2, 8))  # RoBERTa reserves two
        lengths = list(map(len, tokenizer(texts, truncation=True, max_length=longest)["input_ids"]))
        chances = np.empty((len(texts), len(self._outputs)))
        for rows in batches_by_length(lengths, TOKENS_A_BATCH[network.device.type]):
            some = [texts[row] for row in rows]
            tokens = tokenizer(some, truncation=True, max_length=longest, padding=True, return_tensors="pt")
            with torch.inference_mode():
                chances[rows] = network(**tokens.to(network.device)).logits.cpu().double().softmax(-1).numpy()
        if not np.isfinite(chances).all():
            raise ModelError(f"The model {self.id} gives probabilities that are no numbers. Check its weights.")
        return chances

    @cached_property
    def _network(self) -> Any:
        with _loading(self._name) as transformers:
            import torch

            network, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
                self._name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
            )
        if missing := loaded["missing_keys"]:  # transformers would fill them with random numbers
            raise ModelError(f"The model {self._name} lacks weights, such as {min(missing)}. Save or fetch it again.")
        if network.config.pad_token_id is None or self._tokenizer.pad_token == self._tokenizer.eos_token:
            network.config.pad_token_id = self._tokenizer.pad_token_id
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        return network.to(device).eval()

    def __repr__(self) -> str:
        return f"<Model {self.id} for {', '.join(self.labels)}>"


def batches_by_length(lengths: list[int], most_tokens: int) -> Iterator[list[int]]:
    """Groups rows of about one length, to spend little on padding. Padded, a batch has at most so many tokens."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > most_tokens:
            yield batch
            batch = []
        batch.append(row)
    yield batch


def _masked(text: str) -> str:
    """Hides handles and links as the models that were trained on tweets expect. To any other they are only noise."""
    return HANDLE.sub("@user", LINK.sub("http", text))


def _load_tokenizer(name: str) -> Any:
    """Loads a model's tokenizer. Without its files, transformers makes up one that knows no words."""
    with _loading(name) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        words = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys() - set(tokenizer.all_special_tokens)
    if not any(word.isalpha() for word in words):
        raise ModelError(
            f"The model {name} has no tokenizer files, so it cannot read any word. Put them beside its config.json, "
            "as `tokenizer.save_pretrained(FOLDER)` does."
        )
    if tokenizer.pad_token is None:  # as with GPT-2 and its kin
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def _parse(given: str) -> tuple[str, list[str]]:
    name, equals, listed = given.rpartition("=")
    if not equals or Path(given).expanduser().is_dir():
        name, listed = given, ""
    if not name.strip():
        raise ModelError(f"{PREFIX} needs the name of a Hugging Face model, or its folder, as in {PREFIX}OWNER/NAME.")
    if name.startswith((".", "/", "~")):
        name = str(Path(name).expanduser())
        if not Path(name).is_dir():
            raise ModelError(f"There is no folder {name}. Give the one that holds the model's config.json.")
    return name, listed.split(",") if listed else []


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelError(
            f"{PREFIX} models need PyTorch and transformers. In the moodwire checkout: pip install '.[hf]'"
        )
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:  # each file format and each download fails with an error of its own
        if "trust_remote_code" in str(error):
            raise ModelError(
                f"The model {name} needs its own code, which moodwire never runs. Choose another."
            ) from error
        cause = str(error).strip().partition("\n")[0][:300]
        raise ModelError(f"Cannot load the model {PREFIX}{name}. Check its name and the network. ({cause})") from error


def _output_labels(name: str, config: Any, meanings: list[str]) -> list[str]:
    """The label of each of the model's outputs. Several outputs may share one."""
    own = [str(config.id2label[number]) for number in range(config.num_labels)]
    if len(own) < 2 or not any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ()):
        raise ModelError(
            f"{name} is not a text classifier. Choose a model that was fine-tuned for text classification."
        )
    if config.problem_type not in (None, "single_label_classification"):
        raise ModelError(
            f"{name} is a {'regression' if config.problem_type == 'regression' else 'multi-label'} model, so its "
            "outputs are not the chances of one label for each text. Choose a single-label classifier."
        )
    labels = [Spelling({}).label(label) or UNKNOWN for label in meanings or own]
    if len(labels) != len(own) or len(set(labels)) < 2 or UNKNOWN in labels or any(map(MEANINGLESS.fullmatch, labels)):
        example = (
            "negative,positive" if len(own) == 2 else "negative,neutral,positive" if len(own) == 3 else "LABEL,..."
        )
        raise ModelError(
            f"The model {name} calls its {len(own)} outputs {', '.join(own):.200}. Say what each means, in that order, "
            f"as its model card does: for example {PREFIX}{name}={example}"
        )
    return labels


def _version(name: str) -> object:
    """What changes when the model does: its files' sizes and times in a folder, and its commit on the Hub."""
    if Path(name).is_dir():
        return [(file.name, file.stat().st_size, file.stat().st_mtime) for file in sorted(Path(name).iterdir())]
    from huggingface_hub import try_to_load_from_cache

    return Path(str(try_to_load_from_cache(name, "config.json"))).parent.name
