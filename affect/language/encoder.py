"""The local reader's model: all-MiniLM-L6-v2 as 8-bit ONNX, and our head on top of it."""

import hashlib
import json
import os
from importlib import resources
from pathlib import Path
from typing import Any

from affect._util import needs
from affect.errors import AffectError

# Unless this is set before it loads, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

with needs("hear"):
    import numpy
    import onnxruntime  # type: ignore[import-untyped]
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

# The head fits these very weights. With a revision given, a cached file needs no network.
MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_WEIGHTS_SHA256 = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"

_TOKENS = 48


class Encoder:
    """A function from a text to a unit vector. Threads may share it."""

    def __init__(self, folder: Path | None = None) -> None:
        try:
            weights, vocabulary = (_read(name, folder) for name in _FILES)
            if hashlib.sha256(weights).hexdigest() != _WEIGHTS_SHA256:
                raise ValueError(f"{_FILES[0]} is damaged, or is another model's")
            self._tokenizer = Tokenizer.from_buffer(vocabulary)
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            raise AffectError(
                f"cannot load the local reader's model from {folder or 'the hub'}: {error}\n"
                f"Where the hub can be reached, run `hf download {MODEL} {' '.join(_FILES)} "
                f"--revision {_REVISION} --local-dir FOLDER`, and pass folder=FOLDER to "
                "affect.local_reader. Or let a model of your own read, with affect.model_reader."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool would spin beside the host, and break on a fork
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> Any:
        ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)


class Head:
    """A logistic regression from a vector and phrases to each act's probability.

    `training/fit_head.py` writes its file, in which each row has a weight for each act.
    """

    def __init__(self) -> None:
        head = json.loads((resources.files(__package__) / "head.json").read_bytes())
        self._acts, self._phrases = head["acts"], head["phrases"]
        self._bias, self._weights = numpy.array(head["bias"]), numpy.array(head["vector"])

    def __call__(self, vector: Any, phrases: dict[str, float]) -> dict[str, float]:
        scores = vector @ self._weights + self._bias
        for phrase, weight in phrases.items():
            if phrase in self._phrases:
                scores += weight * numpy.array(self._phrases[phrase])
        odds = numpy.exp(scores)
        return dict(zip(self._acts, (odds / odds.sum()).tolist(), strict=True))


def _read(name: str, folder: Path | None) -> bytes:
    path = folder / name if folder else Path(hf_hub_download(MODEL, name, revision=_REVISION))
    return path.read_bytes()
