"""Fit the local reader, and write affect/language/tuned.safetensors.

python -m training.fit FOLDER

README.md here describes the files in FOLDER. Needs the extra `hear`, and torch.
"""

import argparse
import random
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load, save
from torch.nn import functional

from affect.core.words.acts import ACTS, NO_ACT
from affect.language import download
from affect.language.encoder import END, HEADS, LAYERS, START, TUNED, WIDTH, WORD_TABLE, Vocabulary
from affect.language.local import own_words
from training.data import Examples, Row

NAMES = [NO_ACT, *ACTS]
EPOCHS, BATCH, RANK = 4.5, 32, 13
FROZEN = 3  # the lowest layers stay as they are, which saves their backward pass
RATE, WARM_UP = 1.5e-3, 40  # steps
SMOOTHING, DROPOUT = 0.03, 0.1
LONGEST = 72  # tokens; a longer example is left out, since its act may be in the part that is cut
SCREEN_WIDTH = 128

CREDITS = (
    f"A change to {download.MODEL}: Reimers and Gurevych, Apache 2.0. "
    "GoEmotions: Demszky, Movshovitz-Attias, Ko, Cowen, Nemade and Ravi, ACL 2020. CC BY 4.0. "
    "ConvAbuse: Cercas Curry, Abercrombie and Rieser, EMNLP 2021. CC BY 4.0. "
    "Personality Chat, github.com/microsoft/botframework-cli. MIT, (c) Microsoft Corporation. "
    "Prompts to coding agents, github.com/entireio/cli. MIT, (c) 2026 Entire Inc. "
    "We mapped their labels to acts, and added model-written, model-labelled examples."
)


class Network:
    """The network of affect/language/encoder.py, in torch. `tuned` holds what is fitted."""

    def __init__(self, folder: Path) -> None:
        with safe_open(folder / "model.safetensors", "pt") as file:
            self.base = {k: file.get_tensor(k) for k in file.offset_keys() if k != WORD_TABLE}
        self.tuned = {}
        for name, tensor in self.base.items():
            if (
                name.startswith("encoder.")
                and tensor.ndim == 2
                and int(name.split(".")[2]) >= FROZEN
            ):
                outputs, inputs = tensor.shape
                self.tuned[f"{name}.a"] = torch.randn(inputs, RANK) * inputs**-0.5
                self.tuned[f"{name}.b"] = torch.zeros(RANK, outputs)
        for name, inputs, outputs in (
            ("head", WIDTH, len(NAMES)),
            ("screen.words", WIDTH, SCREEN_WIDTH),
            ("screen.score", SCREEN_WIDTH, 1),
        ):
            self.tuned[f"{name}.weight"] = torch.randn(inputs, outputs) * inputs**-0.5
            self.tuned[f"{name}.bias"] = torch.zeros(outputs)

    def parameters(self, prefix: str) -> list[torch.Tensor]:
        return [v.requires_grad_() for name, v in self.tuned.items() if name.startswith(prefix)]

    def encode(self, words: torch.Tensor, mask: torch.Tensor, dropout: float = 0) -> torch.Tensor:
        x = words + self.base["embeddings.position_embeddings.weight"][: words.shape[1]]
        x = x + self.base["embeddings.token_type_embeddings.weight"][0]
        x = functional.dropout(self._normalize("embeddings", x), dropout)
        for layer in range(LAYERS):
            name = f"encoder.layer.{layer}"
            parts = (
                self._changed(f"{name}.attention.self.{part}", x).unflatten(2, (HEADS, -1))
                for part in ("query", "key", "value")
            )
            mixed = functional.scaled_dot_product_attention(
                *(part.transpose(1, 2) for part in parts), mask[:, None, None]
            )
            x = x + self._changed(
                f"{name}.attention.output.dense", mixed.transpose(1, 2).flatten(2)
            )
            x = self._normalize(f"{name}.attention.output", x)
            wide = functional.gelu(self._changed(f"{name}.intermediate.dense", x))
            out = functional.dropout(self._changed(f"{name}.output.dense", wide), dropout)
            x = self._normalize(f"{name}.output", x + out)
        return functional.normalize((x * mask[..., None]).sum(1))

    def screen(self, words: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        features = self.linear("screen.words", functional.dropout(words, 0.3))
        features = features.masked_fill(~mask[..., None], -torch.inf)[:, 1:].amax(1)
        return self.linear("screen.score", features)[:, 0]

    def linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return x @ self.tuned[f"{name}.weight"] + self.tuned[f"{name}.bias"]

    def _changed(self, name: str, x: torch.Tensor) -> torch.Tensor:
        rows = x.flatten(0, 1)
        out = functional.linear(rows, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if f"{name}.weight.a" in self.tuned:
            out.addmm_(rows @ self.tuned[f"{name}.weight.a"], self.tuned[f"{name}.weight.b"])
        return out.unflatten(0, x.shape[:2])

    def _normalize(self, name: str, x: torch.Tensor) -> torch.Tensor:
        weight, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, (WIDTH,), weight, bias, 1e-12)


def batches(rows: list[Row], vocabulary: Vocabulary, rng: random.Random) -> list[list]:
    """Group rows of about one length, so that little of a batch is padding."""
    pairs = [(vocabulary.ids(own_words(row.text)), row) for row in rows]
    pairs = [pair for pair in pairs if 0 < len(pair[0]) <= LONGEST]
    pairs.sort(key=lambda pair: len(pair[0]) + 1.5 * rng.random())
    groups = [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]
    return rng.sample(groups, len(groups))


def tensors(batch: list, vocabulary: Vocabulary) -> tuple[torch.Tensor, ...]:
    """Return a batch's word vectors, the mask of those that are no padding, acts and weights."""
    words = [torch.from_numpy(vocabulary.vectors([START, *ids, END])) for ids, _ in batch]
    padded = torch.nn.utils.rnn.pad_sequence(words, batch_first=True)
    mask = torch.arange(padded.shape[1]) < torch.tensor([len(each) for each in words])[:, None]
    acts = torch.tensor([NAMES.index(row.act) for _, row in batch])
    return padded, mask, acts, torch.tensor([row.weight for _, row in batch])


def loss_of(scores: torch.Tensor, acts: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    losses = functional.cross_entropy(scores, acts, reduction="none", label_smoothing=SMOOTHING)
    return (losses * weights).mean()


def fit_head(network: Network, sample: list[tuple]) -> None:
    """Fit the head to the unchanged encoder first, or its random errors would spoil the encoder."""
    with torch.no_grad():
        vectors = torch.cat([network.encode(words, mask) for words, mask, *_ in sample])
    acts, weights = (torch.cat([batch[i] for batch in sample]) for i in (2, 3))
    optimizer = torch.optim.AdamW(network.parameters("head"), lr=0.05, weight_decay=0.1)
    for _ in range(200):
        optimizer.zero_grad()
        loss_of(network.linear("head", vectors), acts, weights).backward()
        optimizer.step()


def fit(network: Network, steps: list[list], vocabulary: Vocabulary, rate: float) -> None:
    """Fit the encoder's change with the head, and beside them the screen for long messages."""
    groups = [
        {"params": network.parameters("encoder")},
        {"params": network.parameters("head"), "lr": 2 * rate},
        {"params": network.parameters("screen"), "lr": 2 * rate},
    ]
    optimizer = torch.optim.AdamW(groups, lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP, 1 - step / len(steps))
    )
    recent = []
    for step, batch in enumerate(steps, 1):
        words, mask, acts, weights = tensors(batch, vocabulary)
        loss = loss_of(network.linear("head", network.encode(words, mask, DROPOUT)), acts, weights)
        urgency = weights * (1 + 3 * (acts == NAMES.index("distress")))
        screen_loss = functional.binary_cross_entropy_with_logits(
            network.screen(words, mask), (acts > 0).float(), urgency
        )
        optimizer.zero_grad()
        (loss + screen_loss).backward()
        torch.nn.utils.clip_grad_norm_(groups[0]["params"], 1.0)
        optimizer.step()
        schedule.step()
        recent.append(loss.item())
        if step % 100 == 0:
            mean, minutes = sum(recent[-100:]) / 100, time.process_time() / 60
            print(f"step {step} of {len(steps)}: loss {mean:.3f}, {minutes:.1f} min", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=TUNED)
    parser.add_argument("--epochs", type=float, default=EPOCHS)
    parser.add_argument("--resume", action="store_true", help="refine the shipped weights")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    rng = random.Random(TUNED.read_bytes() if options.resume else 0)  # each run draws other rows

    source = download.fetch()
    network, vocabulary, examples = (
        Network(source),
        Vocabulary(source),
        Examples(options.folder, rng),
    )
    steps = batches(examples.epoch(), vocabulary, rng)
    count = round(options.epochs * len(steps))
    while len(steps) < count:
        steps += batches(examples.epoch(), vocabulary, rng)
    if options.resume:
        network.tuned = {name: each.float() for name, each in load(TUNED.read_bytes()).items()}
    else:
        fit_head(network, [tensors(batch, vocabulary) for batch in steps[: min(count, 60)]])
    fit(network, steps[:count], vocabulary, RATE / 3 if options.resume else RATE)
    halves = {name: tensor.detach().half() for name, tensor in network.tuned.items()}
    options.output.write_bytes(save(halves, {"acts": " ".join(NAMES), "credits": CREDITS}))
    print(f"fitted in {count:,} steps: {options.output}")


if __name__ == "__main__":
    main()
