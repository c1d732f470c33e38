import sys

import pytest

from wfm.errors import InputError, WfmError
from wfm.extras.embeddings import download
from wfm.memory import embedding_model

from helpers.searchable_notes import Notes

SNAPSHOT = "models--Xenova--all-MiniLM-L6-v2/snapshots/abc"


@pytest.fixture
def notes(project):
    return Notes(project)


@pytest.fixture
def hub():
    return pytest.importorskip("huggingface_hub")


def place_files(folder):
    (folder / "onnx").mkdir(parents=True)
    for name in (embedding_model.TOKENIZER_FILE, embedding_model.WEIGHTS_FILE):
        (folder / name).write_text("damaged")


def test_without_the_extra(notes, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert embedding_model.status() == "not installed"
    assert notes.write(one="Kestrel.").find("kestrel") == ["one"]
    with pytest.raises(InputError) as raised:
        download.download_model()
    assert ".[embeddings]" in raised.value.hint


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("variable", "inside"),
    [
        ("HOME", f".cache/huggingface/hub/{SNAPSHOT}"),
        ("XDG_CACHE_HOME", f"huggingface/hub/{SNAPSHOT}"),
        ("HF_HOME", f"hub/{SNAPSHOT}"),
        ("HF_HUB_CACHE", SNAPSHOT),
        ("WFM_EMBEDDING_MODEL", "."),
    ],
)
def test_where_the_model_is_found(tmp_path, monkeypatch, variable, inside):
    monkeypatch.setenv(variable, str(tmp_path / "place"))
    assert embedding_model.status() == "no model"
    place_files(tmp_path / "place" / inside)
    assert embedding_model.status() == "ready"
    (tmp_path / "place" / inside / embedding_model.WEIGHTS_FILE).unlink()
    assert embedding_model.status() == "no model"


def test_a_failed_download_says_what_else_to_do(hub, monkeypatch):
    def unreachable(*args, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(hub, "hf_hub_download", unreachable)
    with pytest.raises(WfmError, match="could not download") as raised:
        download.download_model()
    assert (raised.value.exit_code, raised.value.detail) == (1, "no route")
    assert "WFM_EMBEDDING_MODEL" in raised.value.hint


@pytest.mark.usefixtures("hub")
def test_a_damaged_model_is_named(notes, tmp_path, monkeypatch):
    place_files(tmp_path / "model")
    monkeypatch.setenv("WFM_EMBEDDING_MODEL", str(tmp_path / "model"))
    with pytest.raises(WfmError, match="model: the embedding model cannot be loaded"):
        notes.write(one="Kestrel.").find("kestrel")
    assert notes.find("kestrel", embeddings=False) == ["one"]
