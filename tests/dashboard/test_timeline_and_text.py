"""Timelines, axes and text, with no I/O."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wfm.dashboard import diffs, text, timeline
from wfm.dashboard.trends import Axis
from wfm.engine.state.model import RunConfig
from wfm.redaction.redact import Redactor
from wfm.runs.log import Event

REFUSED = {"refusals": [{"gate": "file", "message": "missing"}]}


def log(*steps):
    """Each step is the second of an event, its kind, its phase, and perhaps more data."""
    flow = {"name": "flow", "phases": [{"id": id, "prompt": "Do"} for id in "ab"]}
    empty = {"inputs": {}, "commands": {}, "harness": {}, "unwatched": [], "base": None}
    fixed = {"workflow": "flow", "request": "", "timeout": 1, "autonomy": "guarded", "branch": None}
    pin = RunConfig(definitions={"flow": flow}, **empty, **fixed)
    return [
        Event(
            previous=None,
            at=(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second)).isoformat(),
            kind=kind,
            data={"phase": phase, **(more[0] if more else {})},
        )
        for second, kind, phase, *more in [(0, "began", "", pin.model_dump()), *steps]
    ]


def lanes(drawn):
    return {name: [(s.kind, s.seconds) for s in spans] for name, spans in drawn.lanes.items()}


def test_work_is_to_scale_and_a_day_of_waiting_does_not_crowd_it_out():
    day = 86_400
    events = log(
        (0, "opened", "a"),
        (10, "refused", "a", REFUSED),
        (40, "cleared", "a"),
        (40 + day, "approved", "a", {"tree": "t"}),
        (40 + day, "passed", "a"),
        (40 + day, "opened", "b"),
        (100 + day, "passed", "b"),
    )
    drawn = timeline.workflow_timeline(events)
    assert lanes(drawn) == {
        "a": [("refused", 10), ("work", 30), ("wait", day)],
        "b": [("work", 60)],
    }
    widths = [drawn.percent(span.end) - drawn.percent(span.start) for span in drawn.lanes["a"]]
    assert widths == pytest.approx([10 / 1.07, 30 / 1.07, 7 / 1.07])


def test_a_question_is_a_wait_and_an_unfinished_phase_is_open():
    exchange = {"question": "Which?", "answer": "This"}
    events = log((0, "opened", "a"), (5, "asked", "a", exchange), (65, "answered", "a", exchange))
    drawn = timeline.workflow_timeline(events)
    assert lanes(drawn) == {"a": [("work", 5), ("wait", 60), ("open", 0)]}
    assert drawn.end.work == 5


def test_a_parent_does_not_count_its_childs_wait_as_work():
    events = log(
        (0, "opened", "a"),
        (5, "stands", "a", {"status": "waiting"}),
        (500, "stands", "a", {"status": "running"}),
        (503, "passed", "a"),
    )
    assert lanes(timeline.workflow_timeline(events)) == {
        "a": [("work", 5), ("wait", 495), ("work", 3)]
    }


def test_a_run_that_fails_ends_on_its_refusal():
    events = log(
        (0, "opened", "a"), (5, "refused", "a", REFUSED), (6, "ended", "a", {"status": "failed"})
    )
    assert lanes(timeline.workflow_timeline(events)) == {"a": [("refused", 5)]}


@given(st.integers(0, 10**12))
def test_an_axis_holds_its_largest_value_without_much_to_spare(largest):
    axis = Axis.up_to(largest)
    assert largest <= axis.top <= max(2 * largest, 2)
    assert all(tick == int(tick) for tick in axis.ticks)


def shown_lines(patch, limit=9, notes=()):
    (file,) = diffs.split(patch)
    file.notes.extend(notes)
    return file.lines(Redactor([Path("/repo")], {}), limit)


def test_a_removed_line_that_looks_like_a_header_is_kept():
    patch = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+++ new\n"
    assert [line[:3] for line in shown_lines(patch)] == [
        ("del", "--- old", None),
        ("add", "+++ new", 1),
    ]


def test_a_secret_of_several_lines_moves_no_note_and_a_cut_loses_none():
    key = ["-----BEGIN PRIVATE KEY-----", "MIIEvQ", "-----END PRIVATE KEY-----"]
    added = "".join(f"+{line}\n" for line in [*key, "a", "b"])
    notes = [diffs.Note("bad", "Untested", "", line, [line]) for line in (4, 5)]
    lines = shown_lines(f"--- /dev/null\n+++ b/k.py\n@@ -0,0 +1,5 @@\n{added}", 4, notes)
    assert [(line.text, line.tone, list(line.notes)) for line in lines] == [
        *[("+[masked]", "", [])] * 3,
        ("+a", "bad", notes[:1]),
        ("Left out: 1 more line", "", notes[1:]),
    ]


@pytest.mark.parametrize(
    ("path", "line", "is_kept"),
    [
        ("a.py", "token = b64encode(data)", True),
        ("a.py", 'token = "opensesame"', False),
        ("a.py", 'url = "db://me:opensesame@host"', False),
        ("a.sh", "TOKEN=x7Kq92LmZ", False),
        ("a.yaml", "password: opensesame", False),
    ],
)
def test_in_a_diff_a_labelled_literal_is_masked_and_an_expression_is_not(path, line, is_kept):
    (shown,) = shown_lines(f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n")
    assert (shown.text == f"+{line}", "[masked]" in shown.text) == (is_kept, not is_kept)


@pytest.mark.parametrize(
    ("given", "cleaned"),
    [
        ("  at /repo/src/a.py:3\n", "  at src/a.py:3\n"),
        ("assert '/tmp/shop/a.db' == '/var/cache/shop/a.db'", None),
        ("#!/usr/bin/env sh", None),
        ("GET /api/users, 2>/dev/null, https://example.org/home/a, src/usr/a", None),
        ("a\x07b\udc80", "a\\x07b\\udc80"),
    ],
)
def test_cleaning_removes_the_checkouts_path_and_keeps_the_rest(given, cleaned):
    assert text.cleaner(Redactor([Path("/repo")], {}))(given) == (cleaned or given)
