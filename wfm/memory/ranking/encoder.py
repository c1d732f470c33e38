"""Running MiniLM. Only this module and `meaning` import the extra's packages."""

import hashlib
import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from wfm.errors import WfmError
from wfm.memory.ranking.embeddings import FOLDER_VARIABLE, Model
from wfm.wording import well_formed

MAX_TOKENS = 256
"""The length that the model was published for."""

Vectors = NDArray[np.float32]


class Encoder:
    def __init__(self, model: Model) -> None:
        try:
            layout = json.loads(model.tokenizer.read_bytes())
            self._unknown: int = layout["model"]["vocab"]["[UNK]"]
            unpadded = json.dumps(layout | {"padding": None, "truncation": None})
            tokenizer: Any = Tokenizer.from_str(unpadded)
            # Before tokenizers 1.0 there is no such step.
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            with model.weights.open("rb") as weights:
                self.name = hashlib.file_digest(weights, "sha256").hexdigest()
            self._session = _open_session(model)
        except Exception as error:  # Both libraries raise direct subclasses of it.
            raise WfmError(
                f"{model.tokenizer.parent}: the embedding model cannot be loaded",
                f"run `wfm recall --download-model`, or correct {FOLDER_VARIABLE} if it is set",
                detail=str(error),
            ) from error

    def understands(self, text: str) -> bool:
        """Texts outside the vocabulary all look alike to the model."""
        tokens = self._tokens(text)[1:-1]
        return 2 * tokens.count(self._unknown) < len(tokens)

    def encode(self, text: str) -> Vectors:
        """A unit vector. One text at a time, as a quantised model's result depends on its batch."""
        ids = np.array([self._tokens(text)], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def _tokens(self, text: str) -> list[int]:
        *tokens, closing = self._tokenizer.encode(well_formed(text)).ids
        return [*tokens[: MAX_TOKENS - 1], closing]


def _open_session(model: Model) -> Any:
    # onnxruntime reports its use to Microsoft from the moment it starts, unless this is set first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # type: ignore[import-untyped]

    onnxruntime.disable_telemetry_events()  # For a program that had imported it already.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Threads that spin while they wait take the cores from an agent's builds and tests.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(model.weights), options, ["CPUExecutionProvider"])
