"""Finds the optional MiniLM model on this machine, without the network or the extra's packages."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MODEL = "Xenova/all-MiniLM-L6-v2"
FOLDER_VARIABLE = "WFM_EMBEDDING_MODEL"
TOKENIZER_FILE, WEIGHTS_FILE = "tokenizer.json", "onnx/model_quantized.onnx"

_PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_WEIGHTS_FILES = (WEIGHTS_FILE, "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


@dataclass(frozen=True)
class Model:
    tokenizer: Path
    weights: Path


def status() -> Literal["not installed", "no model", "ready"]:
    if not is_extra_installed():
        return "not installed"
    return "ready" if usable_model() else "no model"


def usable_model() -> Model | None:
    """The model on this machine, if the extra that runs it is installed."""
    for folder in _folders() if is_extra_installed() else []:
        for weights in _WEIGHTS_FILES:
            # Unlike `Path.is_file`, this does not raise where a sandbox hides the folder.
            if all(os.access(folder / name, os.R_OK) for name in (TOKENIZER_FILE, weights)):
                return Model(folder / TOKENIZER_FILE, folder / weights)
    return None


def is_extra_installed() -> bool:
    return all(importlib.util.find_spec(package) for package in _PACKAGES)


def _folders() -> list[Path]:
    if named := os.environ.get(FOLDER_VARIABLE):
        return [_expanded(named)]
    snapshots = _hub_cache() / f"models--{MODEL.replace('/', '--')}" / "snapshots"
    try:
        return sorted(snapshots.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    except OSError:
        return []


def _hub_cache() -> Path:
    """huggingface_hub's cache, by its documented rules. Importing it takes longer than a search."""
    setting = os.environ.get
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    return _expanded(setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or f"{home}/hub")


def _expanded(path: str) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(path)))  # noqa: PTH111 - Path's can raise.
