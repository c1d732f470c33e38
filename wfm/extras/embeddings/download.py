"""`wfm recall --download-model`: fetches the MiniLM model."""

from pathlib import Path

from wfm.errors import InputError, WfmError
from wfm.memory.embedding_model import (
    FOLDER_VARIABLE,
    MODEL,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    is_extra_installed,
)


def download_model() -> Path:
    """Fetch the model into the Hugging Face cache, over any damaged copy. Returns its folder."""
    if not is_extra_installed():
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
