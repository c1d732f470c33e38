"""Ranks notes by meaning with MiniLM, combined with the ranking by words.

Every note is scored by its opening, which usually says what it is about. Only the best are then
read to the end, so that a first search does not wait for every passage of the bank.
"""

import hashlib
import json
import os
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from wfm.errors import WfmError
from wfm.memory.bank import Bank
from wfm.memory.embedding_model import FOLDER_VARIABLE, Model
from wfm.memory.search import NoteText, with_database
from wfm.text import replace_surrogates

MAX_TOKENS = 256
"""The length that the model was published for."""

Vectors = NDArray[np.float32]

VECTORS_FILE = "vectors-1.sqlite"
PASSAGE_WIDTH = 700
MAX_PASSAGES = 64
SHORTLIST = 20
WORDS_WEIGHT = 0.25
"""What the best match by words adds to a cosine similarity."""
SIMILARITY_FLOOR = 0.35
"""A nonsense query is about this similar to some note of a large bank."""
MAX_QUERY_LENGTH = 4000
SPARE_VECTORS = 20_000

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (digest BLOB UNIQUE NOT NULL, vector BLOB NOT NULL)"
_BATCH = 32


class _Encoder:
    def __init__(self, model: Model) -> None:
        try:
            layout = json.loads(model.tokenizer.read_bytes())
            self._unknown: int = layout["model"]["vocab"]["[UNK]"]
            unpadded = json.dumps(layout | {"padding": None, "truncation": None})
            tokenizer: Any = Tokenizer.from_str(unpadded)
            # tokenizers before 1.0 lacks this step.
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
        """Whether most of `text` is in the vocabulary. Other texts all look alike to the model."""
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
        *tokens, closing = self._tokenizer.encode(replace_surrogates(text)).ids
        return [*tokens[: MAX_TOKENS - 1], closing]


@dataclass(frozen=True)
class Match:
    score: float
    passage: str = ""
    """The passage that is closest to the query in meaning."""


def rank_by_meaning(
    bank: Bank, notes: dict[str, NoteText], query: str, by_words: dict[str, float], model: Model
) -> dict[str, Match]:
    """Score the notes that share a word with the query, or are close enough to it in meaning."""
    encoder, query = _Encoder(model), query.strip()[:MAX_QUERY_LENGTH]
    if not encoder.understands(query):
        return {path: Match(score) for path, score in by_words.items()}
    wanted = encoder.encode(query)
    paths = list(notes)
    passages = {path: note.passages(PASSAGE_WIDTH) or [""] for path, note in notes.items()}
    top = max(by_words.values(), default=1.0)

    def similarities(cache: sqlite3.Connection, paths: list[str], depth: int) -> dict[str, Vectors]:
        texts = [
            [f"{notes[path].title}. {passage}" for passage in passages[path][:depth]]
            for path in paths
        ]
        known = _vectors(cache, encoder, [text for group in texts for text in group])
        return {
            path: np.stack([known[text] for text in group]) @ wanted
            for path, group in zip(paths, texts, strict=True)
        }

    def score(path: str, near: Vectors) -> float:
        return float(near[0] + near.max()) / 2 + WORDS_WEIGHT * by_words.get(path, 0) / top

    def rank(cache: sqlite3.Connection) -> dict[str, Match]:
        openings = similarities(cache, paths, 1)
        shortlist = sorted(paths, key=lambda path: -score(path, openings[path]))[:SHORTLIST]
        nearness = openings | similarities(cache, shortlist, MAX_PASSAGES)
        _forget_oldest(cache, keep=len(paths) + SPARE_VECTORS)
        return {
            path: Match(score(path, near), passages[path][int(near.argmax())])
            for path, near in nearness.items()
            if path in by_words or near.max() >= SIMILARITY_FLOOR
        }

    return with_database(bank.cache / VECTORS_FILE, _SCHEMA, rank)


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


def _vectors(cache: sqlite3.Connection, encoder: _Encoder, texts: list[str]) -> dict[str, Vectors]:
    """Each text's vector. Cached by content, so renames and edits elsewhere in a note are free."""
    digests = {text: hashlib.sha256(f"{encoder.name}\0{text}".encode()).digest() for text in texts}
    known = {}
    for text, digest in digests.items():
        for (vector,) in cache.execute("SELECT vector FROM vectors WHERE digest = ?", [digest]):
            known[text] = np.frombuffer(vector, dtype=np.float32)
    missing = [text for text in digests if text not in known]
    # In batches, so that an interrupted search keeps its work and nobody waits long for the lock.
    for start in range(0, len(missing), _BATCH):
        batch = {text: encoder.encode(text) for text in missing[start : start + _BATCH]}
        rows = [(digests[text], vector.tobytes()) for text, vector in batch.items()]
        cache.execute("BEGIN IMMEDIATE")
        cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        cache.execute("COMMIT")
        known |= batch
    return known


def _forget_oldest(cache: sqlite3.Connection, keep: int) -> None:
    [(oldest, newest)] = cache.execute("SELECT min(rowid), max(rowid) FROM vectors")
    if newest - oldest >= keep:
        cache.execute("DELETE FROM vectors WHERE rowid <= ?", [newest - keep])
