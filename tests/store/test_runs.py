import copy

import pytest

from wfm import InputError
from wfm.runs.log import RunWriter, read_events


@pytest.fixture
def writer(tmp_path):
    writer = RunWriter(tmp_path, "implement", "run")
    for kind in ("started", "checked", "finished"):
        writer.append(kind, note=f"about {kind}")
    return writer


def log_of(writer):
    return next(writer.directory.glob("events-*")).read_bytes()


def kinds(**segments):
    folder = {f"events-{name}.jsonl": data for name, data in segments.items()}
    return [event.kind for event in read_events(folder, "run")]


def test_the_chain_orders_segments_whatever_their_names_and_line_ends(writer):
    first, *rest = log_of(writer).replace(b"\n", b"\r\n").splitlines(keepends=True)
    assert kinds(a=b"".join(rest), z=first) == ["started", "checked", "finished"]


def test_an_append_cut_short_by_a_kill_is_ignored(writer):
    assert kinds(a=log_of(writer)[:-20]) == ["started", "checked"]


def test_an_edited_event_breaks_the_chain(writer):
    with pytest.raises(InputError, match="broken after event 2"):
        kinds(a=log_of(writer).replace(b"about checked", b"all passed"))


def test_a_run_continued_twice_is_reported_as_a_fork(writer):
    other = copy.copy(writer)
    writer.append("one way")
    other.append("another way")
    with pytest.raises(InputError, match="forks here"):
        kinds(a=log_of(writer))


def test_a_newer_format_is_refused_before_it_is_decoded():
    with pytest.raises(InputError, match="format 2") as caught:
        kinds(a=b'{"format": 2, "utterly": "different"}\n')
    assert caught.value.hint == "upgrade wfm"
