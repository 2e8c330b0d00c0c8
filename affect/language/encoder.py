"""The local reader's network, in NumPy: a 12-layer BERT, our low-rank change to it, and a head."""

import json
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from affect._util import needs

with needs("hear"):
    import numpy
    from safetensors import safe_open
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]
    from tokenizers.models import Unigram

TUNED = Path(__file__).with_name("tuned.safetensors")
LAYERS, HEADS, WIDTH = 12, 12, 384
START, END, _UNKNOWN = 0, 2, 3  # token ids
WORD_TABLE = "embeddings.word_embeddings.weight"

_LONGEST_TOKEN = 16  # characters
_CHECKSUM = 0xFEAC5385  # CRC-32 of all that is read at the start


@cache
def _blas(process_id: int) -> tuple[Any, Any]:
    """Return a lock and NumPy's thread pool. A forked child must not inherit a held lock."""
    return threading.Lock(), ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_core() -> Iterator[None]:
    """Multiply on one thread. On a busy machine, a pool's threads spin for six times as long."""
    lock, pool = _blas(os.getpid())
    with lock, pool.limit(limits=1):
        yield


class Vocabulary:
    """Turns text into token ids, and those into vectors, in little memory."""

    def __init__(self, folder: Path) -> None:
        tokens = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        self._ids = {token: index for index, (token, _) in enumerate(tokens)}
        self._scores = numpy.array([score for _, score in tokens])
        self._path = folder / "model.safetensors"
        with self._path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._table_start = file.tell() + header[WORD_TABLE]["data_offsets"][0]

    def ids(self, text: str) -> list[int]:
        """Tokenize with just the tokens that occur: a tokenizer for all of them takes 290 MB."""
        words = [f"▁{word}" for word in text.split()]
        parts = {
            word[start:end]
            for word in set(words)
            for start in range(len(word))
            for end in range(start + 1, min(start + _LONGEST_TOKEN, len(word)) + 1)
        }
        known = [(part, self._scores[self._ids[part]]) for part in parts & self._ids.keys()]
        model = Unigram([("", -20.0), *known], 0)
        return [self._ids.get(t.value, _UNKNOWN) for word in words for t in model.tokenize(word)]

    def vectors(self, ids: Sequence[int]) -> Any:
        """Read rows of the word table. Mapping it would soon make all 384 MB resident."""
        rows = numpy.empty((len(ids), WIDTH), "<f4")
        with self._path.open("rb", buffering=0) as file:
            for row, index in zip(rows, ids, strict=True):
                file.seek(self._table_start + index * row.nbytes)
                file.readinto(row.data)
        return rows


class Encoder:
    """Gives each act's probability for passages of token ids. Threads may share it."""

    @_one_core()
    def __init__(self, folder: Path, tuned: Path = TUNED) -> None:
        with safe_open(tuned, "numpy") as file:
            self._acts = file.metadata()["acts"].split()
            weights = {name: file.get_tensor(name).astype("f4") for name in file.offset_keys()}
        checksum = zlib.crc32((folder / "tokenizer.json").read_bytes())
        with safe_open(folder / "model.safetensors", "numpy", backend="pread") as file:
            for name in sorted(set(file.offset_keys()) - {WORD_TABLE}):
                tensor = file.get_tensor(name)
                checksum = zlib.crc32(tensor, checksum)
                if name.startswith("encoder.") and tensor.ndim == 2:
                    tensor = tensor.T.copy()  # twice as fast to multiply by, for a few tokens
                if f"{name}.a" in weights:
                    tensor += weights.pop(f"{name}.a") @ weights.pop(f"{name}.b")
                weights[name] = tensor
        if checksum != _CHECKSUM:
            raise ValueError("its files are damaged, or are another model's")
        self._weights = weights
        self.vocabulary = Vocabulary(folder)

    @_one_core()
    def promise(self, passage: Sequence[int]) -> float:
        """Guess from its words alone, at a fiftieth of the cost, whether a passage holds an act."""
        features = self._linear("screen.words", self.vocabulary.vectors([*passage, END]))
        return float(self._linear("screen.score", features.max(axis=0))[0])

    @_one_core()
    def __call__(self, passages: Sequence[Sequence[int]]) -> list[dict[str, float]]:
        # The passages lie end to end with no padding, and each attends only to itself.
        passages = [[START, *passage, END] for passage in passages]
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, passages), initial=0))]
        x = self.vocabulary.vectors([index for passage in passages for index in passage])
        positions = [position for passage in passages for position in range(len(passage))]
        x += self._weights["embeddings.position_embeddings.weight"][positions]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normalize("embeddings", x)
        for layer in range(LAYERS):
            x = self._layer(f"encoder.layer.{layer}", x, spans)
        means = numpy.array([x[span].mean(axis=0) for span in spans])
        means /= numpy.linalg.norm(means, axis=1, keepdims=True)
        rows = _softmax(self._linear("head", means)).tolist()
        return [dict(zip(self._acts, row, strict=True)) for row in rows]

    def _layer(self, name: str, x: Any, spans: list[slice]) -> Any:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", x).reshape(len(x), HEADS, -1)
            for part in ("query", "key", "value")
        )
        query *= (WIDTH // HEADS) ** -0.5
        for span in spans:
            attention = _softmax(query[span].swapaxes(0, 1) @ key[span].transpose(1, 2, 0))
            value[span] = (attention @ value[span].swapaxes(0, 1)).swapaxes(0, 1)
        x += self._linear(f"{name}.attention.output.dense", value.reshape(x.shape))
        x = self._normalize(f"{name}.attention.output", x)
        wide = self._linear(f"{name}.intermediate.dense", x)
        for part in numpy.split(wide, range(32, len(wide), 32)):  # each fits the processor's cache
            part *= 0.5 + 0.5 * numpy.tanh(part * (0.7978846 + 0.0356774 * part * part))  # GELU
        return self._normalize(f"{name}.output", x + self._linear(f"{name}.output.dense", wide))

    def _linear(self, name: str, x: Any) -> Any:
        product = x @ self._weights[f"{name}.weight"]
        product += self._weights[f"{name}.bias"]
        return product

    def _normalize(self, name: str, x: Any) -> Any:
        x -= x.mean(axis=1, keepdims=True)
        x /= numpy.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-12)
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return x * weight + bias


def _softmax(scores: Any) -> Any:
    odds = numpy.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
