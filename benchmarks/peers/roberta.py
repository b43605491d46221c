"""RoBERTa-base as a classifier on one core, in each runtime that may be the fastest.

Its head is untrained, which makes no difference to its speed.
"""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "FacebookAI/roberta-base"
BATCH = 32
INPUTS = ["input_ids", "attention_mask"]

Predict = Callable[[list[str]], list[Any]]


def runtimes(scratch: Path, name: str = NAME) -> dict[str, Predict]:
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=3).eval()
    session = quantised(model, tokenizer(["one text", "and a longer one"], padding=True, return_tensors="pt"), scratch)
    halved = deepcopy(model).to(torch.bfloat16)

    def by_length(run: Callable[[dict[str, torch.Tensor]], Any]) -> Predict:
        @torch.inference_mode()
        def predict(texts: list[str]) -> list[Any]:
            ids = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
            batches = ({"input_ids": ids[at : at + BATCH]} for at in range(0, len(ids), BATCH))
            return [run(tokenizer.pad(batch, return_tensors="pt")) for batch in batches]

        return predict

    return {
        "PyTorch, float32": by_length(lambda batch: model(**batch)),
        "PyTorch, bfloat16": by_length(lambda batch: halved(**batch)),
        "ONNX Runtime, int8": by_length(
            lambda batch: session.run(None, {name: batch[name].numpy() for name in INPUTS})
        ),
    }


def quantised(model: Any, example: dict[str, torch.Tensor], scratch: Path) -> onnxruntime.InferenceSession:
    plain, fused, small = (str(scratch / f"roberta-{stage}.onnx") for stage in ("plain", "fused", "int8"))
    axes = {name: {0: "texts", 1: "tokens"} for name in INPUTS}
    torch.onnx.export(
        model, tuple(example[name] for name in INPUTS), plain, input_names=INPUTS, dynamic_axes=axes, dynamo=False
    )
    optimize_model(plain, "bert", model.config.num_attention_heads, model.config.hidden_size).save_model_to_file(fused)
    quantize_dynamic(fused, small, extra_options={"DefaultTensorType": 1})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(small, options)
