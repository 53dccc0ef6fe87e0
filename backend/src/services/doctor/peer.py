"""Times transformers and PyTorch on the generated models of `doctor --thorough`.

The argument is a JSON file that holds the work. One line of JSON is printed.
"""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

work: dict[str, Any] = json.loads(Path(sys.argv[1]).read_text())
device: str = work["device"]


def median_seconds(run: Callable[[Any], object], items: Iterable[Any]) -> float:
    times = []
    for item in items:
        start = time.perf_counter()
        run(item)
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def serving() -> dict[str, float]:
    tokenizer = tokenizers.Tokenizer.from_file(f"{work['encoder']}/tokenizer.json")
    opening, closing = tokenizer.encode("").ids
    model = transformers.AutoModel.from_pretrained(
        work["encoder"], add_pooling_layer=False
    )
    model = model.to(device, torch.half if device == "cuda" else torch.float).eval()
    size = work["window_tokens"] - 2

    def check(texts: list[str]) -> None:
        # Windows of one length share a batch, so that nothing is padded.
        by_length = defaultdict(list)
        for text in tokenizer.encode_batch(texts, add_special_tokens=False):
            ids = text.ids
            for at in range(0, len(ids), size):
                window = [opening, *ids[at : at + size], closing]
                by_length[len(window)].append(window)
        with torch.inference_mode():
            for windows in by_length.values():
                states = model(torch.tensor(windows, device=device)).last_hidden_state
                states[:, 1:-1].float().mean(dim=1).cpu()

    return {
        "many": median_seconds(check, work["groups"]),
        "one": median_seconds(check, ([text] for text in work["alone"])),
    }


def step() -> float:
    """Without dropout, as Wolfcheck's timed step."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        work["tuned"]
    )
    model = model.to(device).eval()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)
    ids = torch.randint(4, model.config.vocab_size, work["batch"], device=device)
    labels = torch.arange(len(ids), device=device) % 2
    is_mixed = device == "cuda" and torch.cuda.is_bf16_supported(False)

    def run(_: int) -> None:
        with torch.autocast(device, torch.bfloat16, enabled=is_mixed):
            loss = model(ids, labels=labels).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return median_seconds(run, range(9))


print(json.dumps({"serving": serving(), "step": step()}))
