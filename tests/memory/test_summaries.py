from pathlib import Path

import pytest

import wfm
from wfm.memory import markers
from wfm.memory.summaries import merge

from helpers.projects import Project

TEXT = b"one\n\ntwo\n\nthree\n"


def test_a_block_changes_no_other_byte():
    authored = b"\xef\xbb\xbfCaf\xe9\r\n"
    first = markers.with_block(authored, "a\nb") + b"after\r\n"
    assert first.startswith(authored)
    assert markers.with_block(first, "c") == markers.with_block(authored, "c") + b"after\r\n"


def test_the_driver_merges_peoples_text_and_keeps_one_block():
    ours = markers.with_block(TEXT.replace(b"one", b"ONE"), "ours")
    theirs = markers.with_block(TEXT.replace(b"three", b"THREE"), "theirs")
    assert merge(TEXT, ours, theirs) == (ours.replace(b"three", b"THREE"), True)


def test_the_driver_does_not_hide_a_conflict_between_people():
    merged, clean = merge(
        TEXT, *(markers.with_block(TEXT.replace(b"two", w), "x") for w in (b"a", b"b"))
    )
    assert (markers.find_damage(merged), clean) == ("conflict", False)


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
    with pytest.raises(wfm.InputError, match=r"new\.md: written in format 2"):
        wfm.session_start()
    assert Path(".cline/task-logs/new.md").read_text() == newer
    with pytest.raises(wfm.InputError, match="format 2"):
        markers.read_header(newer, "new.md")


def test_a_mention_of_the_markers_is_not_a_block_and_words_inside_one_are_moved_out(banked):
    context = Path(".cline/core/activeContext.md")
    talk = "Between\n<!-- wfm:begin -->\nIMPORTANT\n<!-- wfm:end -->\n"
    context.write_text(talk)
    wfm.session_end(next_steps="Theirs")
    context.write_text(context.read_text().replace("- Theirs\n", "- Theirs\n- Mine\n"))
    assert "- Mine" in wfm.session_start().context
    assert context.read_text().startswith(talk)
    assert context.read_text().endswith("<!-- wfm:end -->\n\n- Mine\n")


@pytest.mark.parametrize(
    "write", [lambda: wfm.task_start("Work"), lambda: wfm.session_end("Done.")]
)
def test_summaries_do_not_follow_from_the_default_branch_onto_a_new_one(banked, write):
    write()
    banked.git("switch", "-c", "topic")
    wfm.save()
    assert banked.git("diff", "--name-only", "--diff-filter=a", "main") == ""
    assert (banked.git("status", "--porcelain"), wfm.verify_memory().problems) == ("", [])


def test_a_clone_of_one_branch_does_not_take_it_for_the_default(banked, tmp_path):
    banked.git("branch", "topic")
    banked.git("clone", "--single-branch", "--branch", "topic", ".", str(tmp_path / "clone"))
    wfm.remember("A note", cwd=tmp_path / "clone")
    assert Project(tmp_path / "clone").git("diff", "--name-only") == ""


def test_an_unusual_default_branch_is_known_from_the_settings(repo):
    repo.git("branch", "-m", "production")
    wfm.init()
    repo.git("branch", "develop")
    assert wfm.remember("A note").path in Path(".cline/memory-index.md").read_text()


def test_summaries_that_were_committed_on_a_new_branch_are_taken_back_too(banked):
    wfm.session_end("Done.")
    banked.git("switch", "-c", "topic")
    banked.commit()
    wfm.save()
    assert banked.git("diff", "--name-only", "--diff-filter=a", "main", "topic") == ""
