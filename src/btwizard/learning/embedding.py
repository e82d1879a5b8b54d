"""Texts as vectors, from a sentence-embedding model that onnxruntime runs."""

import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from btwizard.cache import file_digest, key_of
from btwizard.cores import usable_cores
from btwizard.errors import WizardError
from btwizard.extras import agent_library
from btwizard.progress import progress
from btwizard.shelf import Shelf
from btwizard.storage import typed_path

LENGTH = 1024
"""Of a vector. Whole numbers hide the last bits, which differ between processors."""
_PIECE_TOKENS, _PIECE_CHARACTERS, _MOST_CHARACTERS = 256, 900, 10_000
_TEXTS_AT_ONCE = 512
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")


class Embedder:
    """A text is embedded once, and then read from the shelf. The model is loaded only when it is needed."""

    def __init__(self, model: str, shelf: Shelf | None) -> None:
        """`model` is a folder, or a name on the Hugging Face hub."""
        self._model, self._shelf = model, shelf
        folder = typed_path(model)
        self._identity = file_digest(_model_in(folder)) if folder.is_dir() else model

    def vectors(self, texts: Sequence[str]) -> NDArray[np.int16]:
        keys = {text: key_of("embedding", self._identity, text) for text in texts}
        found = dict(zip(keys, self._shelf.get([*keys.values()]), strict=True)) if self._shelf else {}
        if missing := [text for text in keys if found.get(text) is None]:
            encoder = _encoder(self._model, self._identity)
            with ThreadPoolExecutor(usable_cores()) as pool, progress("Embedding", len(missing)) as advance:
                for first in range(0, len(missing), _TEXTS_AT_ONCE):
                    batch = missing[first : first + _TEXTS_AT_ONCE]
                    made = dict(zip(batch, pool.map(encoder.vector, batch), strict=True))
                    if self._shelf:
                        self._shelf.put({keys[text]: vector for text, vector in made.items()})
                    found |= made
                    advance(len(batch))
        return np.array([np.frombuffer(found[text] or b"", "<i2") for text in texts], np.int16)


class _Encoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        runtime, tokenizers = agent_library("onnxruntime"), agent_library("tokenizers")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = runtime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
        self._truncation = tokenizers.Truncation(max_length=_PIECE_TOKENS)

    def vector(self, text: str) -> bytes:
        """The mean over its tokens. It goes through alone: in a batch, later texts would change it."""
        pieces = textwrap.wrap(text[:_MOST_CHARACTERS].encode(errors="replace").decode(), _PIECE_CHARACTERS)
        total = sum(self._tokens(piece).sum(axis=0) for piece in pieces or [""])
        return bytes(
            np.rint(LENGTH * total / max(float(np.linalg.norm(total)), 1e-9)).astype("<i2").tobytes()
        )

    def _tokens(self, piece: str) -> Any:
        row = np.array(
            [self._tokenizer.encode(piece, padding=None, truncation=self._truncation).ids], np.int64
        )
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        return self._session.run(None, inputs)[0][0].astype(float)


@cache
def _encoder(model: str, identity: str) -> _Encoder:
    if (folder := typed_path(model)).is_dir():
        return _Encoder(_model_in(folder), folder / "tokenizer.json")
    hub = agent_library("huggingface_hub")
    try:
        files = [
            cached
            if isinstance(cached := hub.try_to_load_from_cache(model, name), str)
            else hub.hf_hub_download(model, name)
            for name in (_MODEL_FILES[0], "tokenizer.json")
        ]
    except Exception as error:
        raise WizardError(
            f"the embedding model '{model}' is no folder, and can't be downloaded: {error}".splitlines()[0]
        ) from error
    return _Encoder(*map(Path, files))


def _model_in(folder: Path) -> Path:
    for path in (folder / name for name in _MODEL_FILES):
        if path.is_file() and (folder / "tokenizer.json").is_file():
            return path
    raise WizardError(f"the embedding model's folder {folder} needs tokenizer.json and model.onnx.")
