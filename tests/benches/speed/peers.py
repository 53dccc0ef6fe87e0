"""What a user would pick instead of Wolfcheck.

Each line of standard input is a JSON request, and gets one line in answer.
Arguments: RoBERTa's folder, the plain starter's folder, and MiniLM's folder.
"""

import contextlib
import functools
import json
import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from safetensors.numpy import load_file

CORES: int = len(os.sched_getaffinity(0))
BATCH: int = 8
ON_CUDA: str = "transformers-cuda"
TRAINING_TOKENS: int = 256
CEILING_SIDE: int = 2048

Array = Any
# From token ids to each window's average state.
Encoder = Callable[[Array], Array]


class Exportable(torch.nn.Module):  # type: ignore[misc]
    """The exporter passes arguments by position, which transformers does not allow."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Array) -> Array:
        return self.model(input_ids=ids).last_hidden_state


def in_onnxruntime(graph: str) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    # Its threads must not spin on into the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options)
    return lambda ids: session.run(None, {"ids": ids})[0][:, 1:-1].mean(axis=1)


def in_pytorch(model: Any) -> Encoder:
    def encode(ids: Array) -> Array:
        with torch.inference_mode():
            states = model(torch.from_numpy(ids).to(model.device)).last_hidden_state
            return states[:, 1:-1].float().mean(dim=1).cpu().numpy()

    return encode


def load(folder: str, layers: int, attention: str) -> Any:
    return transformers.AutoModel.from_pretrained(
        folder,
        num_hidden_layers=layers,
        add_pooling_layer=False,
        attn_implementation=attention,
    ).eval()


@functools.cache
def optimised_graph(folder: str, layers: int) -> str:
    model = load(folder, layers, "eager")
    torch.onnx.export(
        Exportable(model).eval(),
        (torch.full((2, 16), 5),),
        "plain.onnx",
        input_names=["ids"],
        dynamic_axes={"ids": {0: "batch", 1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    heads, width = model.config.num_attention_heads, model.config.hidden_size
    optimize_model("plain.onnx", "bert", heads, width).save_model_to_file("fused.onnx")
    return "fused.onnx"


@functools.cache
def encoder_of(peer: str, folder: str, layers: int) -> Encoder:
    if peer == "transformers":
        return in_pytorch(load(folder, layers, "sdpa"))
    if peer == ON_CUDA:
        return in_pytorch(load(folder, layers, "sdpa").half().cuda())
    if peer == "onnxruntime":
        return in_onnxruntime(optimised_graph(folder, layers))
    quantize_dynamic(
        optimised_graph(folder, layers),
        "dynamic.onnx",
        weight_type=QuantType.QInt8,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    return in_onnxruntime("dynamic.onnx")


class Starter:
    """The plain starter's windows and head, on any encoder."""

    def __init__(self, encoder: str, starter: Path) -> None:
        components = json.loads((starter / "card.json").read_text())["components"]
        self.reading: dict[str, Any] = components["reading"]
        self.head: dict[str, Array] = load_file(starter / "weights.safetensors")
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(encoder)
        self.folder = encoder
        self.layers: int = components["encoder"]["layers"]

    def windows(self, text: str) -> list[tuple[list[int], float]]:
        opening, *tokens, closing = self.tokenizer(text).input_ids
        size = self.reading["window_tokens"] - 2
        first, *later = (tokens[at : at + size] for at in range(0, len(tokens), size))
        rest = len(tokens) - len(first)
        share = min(self.reading["later_share"], rest / len(tokens))
        weights = [1 - share] + [share * len(window) / rest for window in later]
        framed = ([opening, *window, closing] for window in [first, *later])
        return list(zip(framed, weights, strict=True))

    def check(self, peer: str, most: int, texts: list[str]) -> dict[str, Any]:
        """`most` is the largest number of windows in a batch."""
        encode = encoder_of(peer, self.folder, self.layers)
        start = time.perf_counter()
        # Windows of one length share a batch, so that nothing is padded.
        by_length = defaultdict(list)
        for place, text in enumerate(texts):
            for ids, weight in self.windows(text):
                by_length[len(ids)].append((place, ids, weight))
        vectors = np.zeros((len(texts), self.head["head.weight"].shape[1]))
        for windows in by_length.values():
            for at in range(0, len(windows), most):
                places, batch, weights = zip(*windows[at : at + most], strict=True)
                means = encode(np.array(batch))
                np.add.at(vectors, list(places), means * np.array(weights)[:, None])
        logits = vectors @ self.head["head.weight"].T + self.head["head.bias"]
        return {
            "seconds": time.perf_counter() - start,
            "log_odds": (logits[:, 0] - logits[:, 1]).tolist(),
            "tokens": sum(size * len(each) for size, each in by_length.items()),
        }


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ceilings() -> dict[str, float]:
    """Operations a second, in the best of twenty large products."""
    floats = torch.rand(CEILING_SIDE, CEILING_SIDE)
    whole = (floats * 100).to(torch.int8)
    products: dict[str, Callable[[], object]] = {
        "fp32": lambda: floats @ floats,
        "int8": lambda: torch._int_mm(whole, whole),
    }
    return {
        name: 2 * math.pow(CEILING_SIDE, 3) / min(seconds_of(work) for _ in range(20))
        for name, work in products.items()
    }


def fine_tune(folder: str, steps: int) -> dict[str, float]:
    """Without dropout on attention, which Wolfcheck leaves out too."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, attention_probs_dropout_prob=0.0
    ).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)
    ids = torch.randint(1000, 20000, (BATCH, TRAINING_TOKENS))

    def step() -> None:
        model(ids, labels=torch.arange(BATCH) % 2).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    step()
    return {"seconds": sum(seconds_of(step) for _ in range(steps)) / steps}


def main() -> None:
    roberta, starter_folder, minilm = sys.argv[1:]
    torch.set_num_threads(CORES)
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        starter = Starter(roberta, Path(starter_folder))
        tasks: dict[str, Callable[..., object]] = {
            "check": starter.check,
            "ceilings": ceilings,
            "fine_tune": lambda steps: fine_tune(minilm, steps),
        }
        for line in sys.stdin:
            request = json.loads(line)
            answer = tasks[request.pop("task")](**request)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
