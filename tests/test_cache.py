import itertools

import pytest

from wfm import cache


@pytest.fixture
def compute():
    return itertools.count(1).__next__


def test_a_value_is_computed_once_for_its_key_and_version(tmp_path, compute, monkeypatch):
    file = tmp_path / "value.json"
    assert [cache.cached(file, key, compute) for key in ("a", "a", "b", "b")] == [1, 1, 2, 2]
    monkeypatch.setattr(cache, "VERSION", "99.0")
    assert cache.cached(file, "b", compute) == 3


def test_a_truncated_file_is_computed_again(tmp_path, compute):
    cache.save(file := tmp_path / "value.json", "key", {"tea": "hot"})
    file.write_bytes(file.read_bytes()[:-3])
    assert cache.cached(file, "key", compute) == 1


def test_a_cache_that_cannot_be_written_is_not_an_error(tmp_path, compute):
    (tmp_path / "folder").write_text("in the way")
    file = tmp_path / "folder/value.json"
    assert [cache.cached(file, "key", compute) for _ in range(2)] == [1, 2]
