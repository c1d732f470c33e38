"""The optional MiniLM model: fetching it on request, and finding it without the network."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wfm.errors import InputError, WfmError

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
    if not _installed():
        return "not installed"
    return "ready" if usable_model() else "no model"


def usable_model() -> Model | None:
    """The model on this machine, if the extra is there to run it."""
    for folder in _folders() if _installed() else []:
        for weights in _WEIGHTS_FILES:
            # Unlike `Path.is_file`, this does not raise where a sandbox hides the folder.
            if all(os.access(folder / name, os.R_OK) for name in (TOKENIZER_FILE, weights)):
                return Model(folder / TOKENIZER_FILE, folder / weights)
    return None


def download_model() -> Path:
    """Fetch the model into the Hugging Face cache, over any damaged copy. Returns its folder."""
    if not _installed():
        raise InputError(
            "the embeddings extra is not installed", "in wfm's clone: pip install '.[embeddings]'"
        )
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(MODEL, TOKENIZER_FILE, force_download=True)).parent
        hf_hub_download(MODEL, WEIGHTS_FILE, force_download=True)
    except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
        raise WfmError(
            f"could not download {MODEL} from Hugging Face",
            f"try again, or set {FOLDER_VARIABLE} to a folder with its {TOKENIZER_FILE} "
            f"and {WEIGHTS_FILE}",
            detail=str(error),
        ) from error
    return folder


def _installed() -> bool:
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
    """By huggingface_hub's documented rules. Importing it to ask takes longer than a search."""
    setting = os.environ.get
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    return _expanded(setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or f"{home}/hub")


def _expanded(path: str) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(path)))  # noqa: PTH111 - Path's can raise.
