from pathlib import Path

import pytest

import wfm
from wfm.memory import markup
from wfm.memory.summaries import merge

from support import Project

TEXT = b"one\n\ntwo\n\nthree\n"


def test_a_block_changes_no_other_byte():
    authored = b"\xef\xbb\xbfCaf\xe9\r\n"
    first = markup.with_block(authored, "a\nb") + b"after\r\n"
    assert first.startswith(authored)
    assert markup.with_block(first, "c") == first.replace(b"a\r\nb\r\n", b"c\r\n")


def test_the_driver_merges_peoples_text_and_keeps_one_block():
    ours = markup.with_block(TEXT.replace(b"one", b"ONE"), "ours")
    theirs = markup.with_block(TEXT.replace(b"three", b"THREE"), "theirs")
    assert merge(TEXT, ours, theirs) == (ours.replace(b"three", b"THREE"), True)


def test_the_driver_does_not_hide_a_conflict_between_people():
    merged, clean = merge(
        TEXT, *(markup.with_block(TEXT.replace(b"two", w), "x") for w in (b"a", b"b"))
    )
    assert (markup.damage(merged), clean) == ("conflict", False)


def test_without_the_driver_a_start_settles_a_conflict_between_blocks(banked, tmp_path):
    wfm.session_end("Began.")
    wfm.save()
    banked.git("clone", ".", str(tmp_path / "clone"))
    for name, root in {"here": banked.root, "there": tmp_path / "clone"}.items():
        wfm.session_end(f"Worked {name}.", cwd=root)
        wfm.save(cwd=root)
    clone = Project(tmp_path / "clone")
    assert clone.run("git", "pull", "--no-rebase").returncode == 1
    assert wfm.session_start(cwd=clone.root).problems == []
    assert "<<<<<<<" not in (clone.root / ".cline/core/activeContext.md").read_text()


def test_a_newer_format_is_refused_and_not_rewritten(banked):
    newer = '# Task Log: x\n\n<!-- wfm {"format": 2, "kind": "task", "status": "open"} -->\n'
    banked.commit({".cline/task-logs/new.md": newer})
    assert [problem.kind for problem in wfm.session_start().problems] == ["malformed"]
    assert Path(".cline/task-logs/new.md").read_text() == newer
    with pytest.raises(wfm.InputError, match="format 2"):
        markup.header(newer, "new.md")
