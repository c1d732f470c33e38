"""Verifying the bank, and what `session start`, `seal`, `restore` and `save` do about it."""

import json
from pathlib import Path

import pytest

import wfm

BRIEF = ".cline/core/projectbrief.md"
CONFLICT = "<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> topic\n"


def problems():
    return [(problem.path, problem.kind) for problem in wfm.verify_memory().problems]


def damage_bank(content):
    Path(BRIEF).unlink() if content is None else Path(BRIEF).write_text(content)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("Edited.\n", "changed"),
        (None, "missing"),
        (" \n", "emptied"),
        (CONFLICT, "conflict"),
        ("<!-- wfm {x -->", "malformed"),
    ],
)
def test_verify_exits_1_and_names_the_file(banked, content, kind):
    damage_bank(content)
    done = banked.wfm("memory", "verify", "--json")
    assert (done.returncode, json.loads(done.stdout)["problems"]) == (
        1,
        [{"path": BRIEF, "kind": kind}],
    )


def test_a_commit_accepts_an_edit_or_a_removal_and_line_ends_do_not_count(banked):
    note = wfm.remember("Short-lived")
    wfm.save()
    Path(note.path).unlink()
    banked.commit({BRIEF: f"A conflict looks like this:\n```\n{CONFLICT}```\n"})
    rules = Path(".cline/rules.md")
    rules.write_bytes(rules.read_bytes().replace(b"\n", b"\r\n"))
    assert problems() == []


def test_only_a_seal_accepts_someone_elses_uncommitted_edit(banked):
    damage_bank("Edited.\n")
    wfm.remember("Unrelated")
    assert problems() == [(BRIEF, "changed")]
    assert (wfm.seal_memory().problems, problems()) == ([], [])
    index = Path(".cline/memory-index.md").read_bytes()
    wfm.seal_memory()
    assert Path(".cline/memory-index.md").read_bytes() == index


def test_a_seal_does_not_cover_damage(banked):
    damage_bank(CONFLICT)
    assert [problem.kind for problem in wfm.seal_memory().problems] == ["conflict"]


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_start_accepts_an_edit_says_so_once_and_logs_it(banked, branch):
    banked.git("switch", "-C", branch)
    damage_bank("Edited by hand.\n")
    assert f"Accepted changes made outside wfm: {BRIEF}" in wfm.session_start().context
    [log] = Path(".cline/sessions").glob("repair_*")
    assert BRIEF in log.read_text()
    assert (Path(BRIEF).read_text(), problems(), wfm.session_start().repairs) == (
        "Edited by hand.\n",
        [],
        [],
    )
    assert ("memory-index" in banked.git("status", "--porcelain")) == (branch == "main")


@pytest.mark.parametrize("content", [None, ""])
def test_a_start_restores_a_lost_file_from_git(banked, content):
    banked.commit({BRIEF: "The real brief.\n"})
    damage_bank(content)
    assert "Restored" in wfm.session_start().repairs[0]
    assert (Path(BRIEF).read_text(), problems()) == ("The real brief.\n", [])


def test_a_start_restores_a_whole_lost_bank(banked):
    before = banked.commit({BRIEF: "The real brief.\n"})
    banked.run("rm", "-r", ".cline")
    assert "The real brief." in wfm.session_start().context
    assert banked.git("diff", "--name-only", before) == ".cline/memory-index.md"


def test_a_start_leaves_a_conflict_and_a_staged_removal_alone(banked):
    note = wfm.remember("Short-lived")
    wfm.save()
    banked.git("rm", note.path)
    damage_bank(CONFLICT)
    assert f"Fix this: {BRIEF} has conflict markers" in wfm.session_start().context
    assert (Path(BRIEF).read_text(), Path(note.path).exists(), problems()) == (
        CONFLICT,
        False,
        [(BRIEF, "conflict")],
    )


def test_a_file_that_git_never_had_is_reported_lost_once(banked):
    Path(wfm.remember("Never saved").path).unlink()
    assert "never committed" in wfm.session_start().repairs[0]
    assert problems() == []


def test_restore_keeps_what_it_replaces(banked):
    original = Path(BRIEF).read_text()
    damage_bank("Someone's words.\n")
    restored = wfm.restore_memory("projectbrief.md", cwd=banked.root / "src")
    assert (Path(BRIEF).read_text(), Path(restored.backup).read_text()) == (
        original,
        "Someone's words.\n",
    )
    with pytest.raises(wfm.InputError, match="not a file of the memory bank"):
        wfm.restore_memory("../../src/auth.py")


def test_save_commits_wfms_files_and_nothing_else(banked):
    banked.write({"src/staged.py": "x\n"}).git("add", "src")
    banked.write(
        {"src/auth.py": "edited\n", "specs/meta/draft.txt": "x", ".gitattributes": "*.png binary\n"}
    )
    status = banked.git("status", "--porcelain")
    note = wfm.remember("A note")
    saved = wfm.save()
    assert banked.git("show", "--name-only", "--format=", saved.commit).split() == [
        ".cline/memory-index.md",
        note.path,
    ]
    assert (banked.git("status", "--porcelain"), wfm.save().commit) == (status, None)


def test_a_save_that_a_hook_rejects_or_that_would_commit_damage_changes_nothing(banked):
    wfm.remember("A note")
    status = banked.git("status", "--porcelain")
    banked.hook("pre-commit", "exit 1")
    with pytest.raises(wfm.WfmError, match="did not make the commit"):
        wfm.save()
    assert banked.git("status", "--porcelain") == status
    damage_bank("")
    with pytest.raises(wfm.WfmError, match="is empty"):
        wfm.save()


def test_a_new_conflict_inside_a_code_block_is_one(banked):
    damage_bank(f"```\n{CONFLICT}```\n")
    assert [problem.kind for problem in wfm.session_start().problems] == ["conflict"]


def test_a_renamed_note_is_not_restored_under_its_old_name(banked):
    note = Path(wfm.remember("A note").path)
    wfm.save()
    note.rename(note.with_name("better.md"))
    wfm.session_start()
    assert (note.exists(), problems()) == (False, [])
