import contextlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from wfm.memory import search


@pytest.fixture
def index(notes):
    assert notes.write(one="Kestrel.", two="Osprey.").find("kestrel") == ["one"]
    return notes.bank.cache / search.INDEX_FILE


@pytest.fixture
def indexed(monkeypatch):
    """The names of the notes that are indexed from now on."""
    names, columns = [], search._columns
    monkeypatch.setattr(search, "_columns", lambda note: names.append(note.name) or columns(note))
    return names


def test_only_what_changed_is_indexed_again(notes, index, indexed):
    before = index.read_bytes()
    assert notes.find("osprey") == ["two"]
    assert index.read_bytes() == before
    assert notes.write(two="Falcon.").find("falcon") == ["two"]
    assert indexed == ["two"]


def test_an_edit_of_the_same_size_and_time_is_noticed(notes, index):
    before = notes.path("one").stat()
    notes.write(one="Buzzard.")
    os.utime(notes.path("one"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (notes.find("buzzard"), notes.find("kestrel")) == (["one"], [])


def test_deletions_and_renames_are_noticed(notes, index):
    notes.path("one").unlink()
    notes.path("two").rename(notes.path("three"))
    assert notes.find("kestrel osprey") == ["three"]


def test_a_branch_switch_is_noticed(project, notes, index):
    project.commit()
    project.git("switch", "-c", "other")
    notes.write(one="Falcon.", three="Kestrel.")
    project.commit()
    assert notes.find("kestrel") == ["three"]
    project.git("switch", "main")
    assert notes.find("kestrel") == ["one"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data.replace(b"CREATE TABLE", b"CR\xffATE TABLE"),
        lambda data: data.replace(b"digest", b"legacy"),
    ],
    ids=["empty", "foreign", "cut", "overwritten", "schema", "columns"],
)
def test_a_damaged_index_is_replaced(notes, index, indexed, damage):
    index.write_bytes(damage(index.read_bytes()))
    assert notes.find("kestrel") == notes.find("kestrel") == ["one"]
    assert indexed == ["one", "two"]


def test_a_cache_that_cannot_be_made(notes, no_cache):
    assert notes.write(one="Kestrel.").find("kestrel") == ["one"]


def test_a_read_only_index_that_is_out_of_date(notes, index, monkeypatch):
    connect, before = sqlite3.connect, index.read_bytes()

    def read_only(path, **options):  # File modes would not stop root.
        return connect(f"{path.as_uri()}?mode=ro" if path == index else path, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert notes.write(three="Falcon.").find("falcon") == ["three"]
    assert index.read_bytes() == before


def test_an_index_that_stays_locked_is_left_alone(notes, index, monkeypatch):
    monkeypatch.setattr(search, "BUSY_SECONDS", 0)
    before = index.read_bytes()
    with contextlib.closing(sqlite3.connect(index)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert notes.write(three="Falcon.").find("falcon") == ["three"]
    assert index.read_bytes() == before


def test_concurrent_searches_each_see_their_own_edit(notes):
    def write_and_find(n):
        return notes.write(**{f"n{n}": f"Word{n}."}).find(f"word{n}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_and_find, range(32))) == [[f"n{n}"] for n in range(32)]
