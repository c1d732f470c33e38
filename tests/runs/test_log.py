import hashlib
import json

import pytest

from wfm import InputError
from wfm.runs.log import (
    Event,
    RunWriter,
    appendable_segment,
    read_events,
    read_segments,
    scan_events,
)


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
    *rest, last = log_of(writer).replace(b"\n", b"\r\n").splitlines(keepends=True)
    assert kinds(a=last, z=b"".join(rest)) == ["started", "checked", "finished"]


def test_an_append_cut_short_by_a_kill_is_ignored(writer):
    assert kinds(a=log_of(writer)[:-20]) == ["started", "checked"]


def test_an_edited_event_breaks_the_chain(writer):
    with pytest.raises(InputError, match="broken after event 2"):
        kinds(a=log_of(writer).replace(b"about checked", b"all passed"))


def test_a_run_continued_twice_is_reported_as_a_fork(writer, tmp_path):
    other = RunWriter(tmp_path, "implement", "run")
    other.continue_after(read_events(read_segments(writer.directory), "")[-1], None)
    writer.append("one way")
    other.append("another way")
    with pytest.raises(InputError, match="forks here"):
        read_events(read_segments(writer.directory), "")


def test_a_newer_format_is_refused_before_it_is_decoded():
    with pytest.raises(InputError, match="format 3") as caught:
        kinds(a=b'{"format": 3, "utterly": "different"}\n')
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
        b'{"format":2,"previous":null,"at":"now","kind":"began","data":{"b":"\\u00e9","a":1}}\n'
    )
    compact = b'{"at":"now","data":{"a":1,"b":"\\u00e9"},"format":2,"kind":"began","previous":null}'
    assert event.digest() == hashlib.sha256(compact).hexdigest()


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ({}, b'[1500,"x"]'),
        ({"phase": "a"}, b'[1500,"x","a"]'),
        ({"phase": "a", "n": 1}, b'[1500,"x","a",{"n":1}]'),
        ({"phase": None}, b'[1500,"x",{"phase":null}]'),
    ],
)
def test_a_short_line_is_as_documented_and_loses_nothing(data, line):
    first = Event(None, "2030-01-01T00:00:59.000+00:00", "began", {})
    second = Event(first.digest(), "2030-01-01T00:01:00.500+00:00", "x", data)
    assert second.encode_after(first) == line + b"\n"
    assert read_events({"events-a": first.encode() + line + b"\n"}, "") == [first, second]


@pytest.mark.parametrize("other", ["b" * 40, "."])
def test_the_latest_tree_is_written_as_a_dot_across_commands(tmp_path, other):
    first = RunWriter(tmp_path, "flow", "run")
    first.append("began")
    first.append("tree", id="a" * 40)
    segments, second = read_segments(first.directory), RunWriter(tmp_path, "flow", "run")
    last = read_events(segments, "")[-1]
    second.continue_after(last, appendable_segment(segments, last))
    stored = [{"tree": "a" * 40, "proof": {"tree": "a" * 40}}, {"tree": other}]
    for data in stored:
        second.append("passed", **data)
    assert log_of(second).count(b"a" * 40) == 1
    assert [event.data for event in read_events(read_segments(first.directory), "")[2:]] == stored


def test_a_log_in_format_1_is_continued_with_a_line_that_names_the_new_format():
    first = Event(None, "2030-01-01T00:00:00.000+00:00", "began", {}, format=1)
    assert Event(first.digest(), first.at, "x", {}).encode_after(first).startswith(b'{"format":2,')


@pytest.mark.parametrize("line", [b"[]", b'["1","x"]', b"[1,2]", b'[1,"x",[]]', b'[1e99,"x"]'])
def test_a_malformed_short_line_is_reported_with_its_line(writer, line):
    with pytest.raises(InputError, match=r"events-a\.jsonl:4: damaged record"):
        kinds(a=log_of(writer) + line + b"\n")


@pytest.mark.parametrize("line", [b"[]", b'{"format": 1}', Event(None, "", "x", []).encode()])
def test_a_malformed_event_is_reported_with_its_line(line):
    with pytest.raises(InputError, match=r"events-a\.jsonl:1: damaged record"):
        kinds(a=line + b"\n")
