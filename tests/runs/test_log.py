import copy
import hashlib
import json

import pytest

from wfm import InputError
from wfm.runs.log import Event, RunWriter, read_events, scan_events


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


def scanned(*wanted, **segments):
    folder = {f"events-{name}.jsonl": data for name, data in segments.items()}
    return [event.kind for event in scan_events(folder, *wanted)]


def test_a_scan_follows_the_chain_even_if_a_clock_was_wrong():
    first = Event(None, "2030-01-01", "began", {})
    second = Event(first.digest(), "2020-01-01", "resumed", {})
    third = Event(second.digest(), "2010-01-01", "ended", {})
    segments = {"a": third.encode(), "b": first.encode(), "c": second.encode()}
    assert scanned("ended", "began", "resumed", **segments) == ["began", "resumed", "ended"]


def test_a_scan_goes_by_the_kind_and_not_by_spacing_or_data():
    events = [Event(None, "", "began", {"kind": "stands"}), Event("x", "", "stands", {})]
    compact = (json.dumps(json.loads(e.encode()), separators=(",", ":")) + "\n" for e in events)
    assert scanned("stands", a="".join(compact).encode()) == ["stands"]


def test_a_scan_skips_damage(writer):
    first, second, third = log_of(writer).splitlines(keepends=True)
    wanted = ("started", "checked", "finished")
    assert scanned(*wanted, a=first + second[:-9] + b"\n", b=third) == ["started", "finished"]


def test_the_line_and_its_hash_are_as_documented():
    event = Event(None, "now", "began", {"b": "é", "a": 1})
    assert event.encode() == (
        b'{"format": 1, "previous": null, "at": "now", "kind": "began", '
        b'"data": {"b": "\\u00e9", "a": 1}}\n'
    )
    compact = b'{"at":"now","data":{"a":1,"b":"\\u00e9"},"format":1,"kind":"began","previous":null}'
    assert event.digest() == hashlib.sha256(compact).hexdigest()


@pytest.mark.parametrize("line", [b"[]", b'{"format": 1}', Event(None, "", "x", []).encode()])
def test_a_malformed_event_is_reported_with_its_line(line):
    with pytest.raises(InputError, match=r"events-a\.jsonl:1: damaged record"):
        kinds(a=line + b"\n")
