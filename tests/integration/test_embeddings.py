"""Recall by meaning, with the real model, which is downloaded once."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.projects import ORIGINAL_ENV
from helpers.searchable_notes import Notes

meaning = pytest.importorskip("wfm.extras.embeddings.ranking", exc_type=ModuleNotFoundError)

PARAPHRASE = "users cannot sign in"
NOTES = {
    "auth": "# Login failure\nAuthentication rejects valid passwords for every account.",
    "style": "# Colours\nButtons are blue with rounded corners.",
    "deploy": "# Release\nTag the commit, then upload the wheel.",
}
DIARY = "# Diary\n" + "We watered the plants and tidied the shelves. " * 30


@pytest.fixture
def notes(project):
    return Notes(project)


@pytest.fixture(scope="module")
def hub_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    script = "from wfm.extras.embeddings.download import download_model; print(download_model())"
    environment = ORIGINAL_ENV | {"HF_HUB_CACHE": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert Path(done.stdout.decode().strip(), "tokenizer.json").is_file()
    return folder


@pytest.fixture(autouse=True)
def model(hub_cache, notes, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(hub_cache))
    notes.write(**NOTES)


@pytest.fixture
def encoded(monkeypatch):
    texts, encode = [], meaning._Encoder.encode
    monkeypatch.setattr(
        meaning._Encoder, "encode", lambda self, text: texts.append(text) or encode(self, text)
    )
    return texts


def test_a_paraphrase_is_found_only_by_meaning(notes):
    assert notes.find(PARAPHRASE) == ["auth"]
    assert notes.find(PARAPHRASE, embeddings=False) == []


def test_a_passage_deep_in_a_note_is_found_and_shown(notes):
    passage = "Authentication rejects valid passwords, so nobody can access their account. " * 9
    [hit] = notes.write(auth=f"{DIARY}\n{passage}").hits(PARAPHRASE)
    assert hit.excerpt.startswith("Authentication rejects")


def test_a_matching_word_counts_however_far_the_meaning(notes):
    assert notes.write(diary=f"{DIARY} Ticket QX4417.").find("qx4417") == ["diary"]


@pytest.mark.parametrize("query", ["banana bread recipe", "xyzzy \udcff", "", "zebra " * 9000])
def test_nothing_near_means_no_hits(notes, query):
    assert notes.find(query) == []


def test_text_that_the_model_cannot_read_is_ranked_by_words(notes):
    notes.write(cache="缓存过期", lock="锁超时")
    assert (notes.find("缓存"), notes.find("熊猫")) == (["cache"], [])


def test_vectors_are_cached_by_content(notes, encoded):
    notes.find(PARAPHRASE)
    encoded.clear()
    notes.path("auth").rename(notes.path("moved"))
    assert notes.write(style="# Colours\nRed.").find(PARAPHRASE) == ["moved"]
    assert encoded == [PARAPHRASE, "Colours. Red."]


def test_old_vectors_are_forgotten(notes, monkeypatch):
    monkeypatch.setattr(meaning, "SPARE_VECTORS", 1)
    for n in range(4):
        assert notes.write(style=f"Version {n}.").find(PARAPHRASE) == ["auth"]
    with contextlib.closing(sqlite3.connect(notes.bank.cache / meaning.VECTORS_FILE)) as cache:
        assert cache.execute("SELECT count(*) FROM vectors").fetchone() == (len(NOTES) + 1,)


def test_damaged_vectors_are_made_again(notes):
    before = notes.hits(PARAPHRASE)
    with contextlib.closing(sqlite3.connect(notes.bank.cache / meaning.VECTORS_FILE)) as cache:
        cache.executescript("UPDATE vectors SET vector = substr(vector, 1, 8)")
    assert notes.hits(PARAPHRASE) == before != []


def test_a_search_loads_no_hub_client_and_starts_no_telemetry(project):
    script = f"""if True:
        import os, sys
        from wfm.memory.bank import Bank
        from wfm.memory.recall import find_related

        def watch(event, details):
            if event == "import" and details[0] == "onnxruntime":
                print("opted out:", os.environ.get("ORT_DISABLE_TELEMETRY"))
            if event.startswith("socket."):
                print(event)

        sys.addaudithook(watch)
        found = find_related(Bank.open(), {PARAPHRASE!r}, 5, embeddings=True)
        print(len(found), "huggingface_hub" in sys.modules)
    """
    done = project.run(sys.executable, "-c", script)
    assert (done.stdout, done.stderr) == (b"opted out: 1\n1 False\n", b"")
    assert [path.name for path in (Path.home() / ".cache").iterdir()] == ["wfm"]
