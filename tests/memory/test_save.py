"""`wfm save` while git is in the middle of something."""

from pathlib import Path

import pytest

import wfm

from helpers.projects import Project

OPERATIONS = {
    "git merge other": "git merge --abort",
    "git merge --no-commit --no-ff -s ours other": "git merge --abort",
    "git merge --squash -X theirs other": "git reset",
    "git rebase --merge other": "git rebase --abort",
    "git rebase --apply other": "git rebase --abort",
    "git rebase --exec false HEAD~": "git rebase --abort",
    "git format-patch --stdout -1 other~ | git am": "git am --abort",
    "git cherry-pick other~": "git cherry-pick --abort",
    "git cherry-pick -n other": "git reset",
    "git cherry-pick other~ other; git commit -qam mid": "git cherry-pick --abort",
    "git revert --no-edit other~": "git revert --abort",
    "git revert -n HEAD": "git revert --abort",
    "git bisect start HEAD HEAD~2": "git bisect reset",
    "echo s > a; git stash; echo t > a; git commit -qam t; git stash pop": "git add a",
}


@pytest.fixture
def forked(banked):
    """`other` has a commit that conflicts with main, and then one that does not."""
    banked.commit({"a": "0\n"})
    banked.git("switch", "-qc", "other")
    banked.commit({"a": "other\n"})
    banked.commit({"b": "b\n"})
    banked.git("switch", "-q", "main")
    banked.commit({"a": "main\n"})
    return banked


@pytest.mark.parametrize(("begin", "end"), OPERATIONS.items())
def test_save_waits_for_the_end_of_an_operation(forked, begin, end):
    forked.run("sh", "-c", begin)
    note = wfm.remember("Tea is precious").path
    before = forked.snapshot(), forked.git("rev-parse", "HEAD")
    with pytest.raises(wfm.WfmError, match="git is in the middle of") as refusal:
        wfm.save()
    assert end.split()[1] in refusal.value.hint
    assert (forked.snapshot(), forked.git("rev-parse", "HEAD")) == before
    forked.git(*end.split()[1:])
    assert note in wfm.save().files


def test_an_edit_that_an_abort_would_undo_is_copied(forked):
    forked.run("git", "rebase", "other")
    forked.write({".cline/core/progress.md": "Precious\n"})
    copy = forked.wfm("save").stderr.partition("copies: ")[2].strip()
    forked.git("rebase", "--abort")
    assert Path(copy).read_text() == "Precious\n"


def test_each_work_tree_has_its_own_operation(forked):
    linked = Project(forked.root.with_name("linked"))
    forked.git("worktree", "add", "-q", str(linked.root), "other")
    linked.run("git", "rebase", "main")
    for tree in (forked, linked):
        wfm.remember("Tea is hot", cwd=tree.root)
    assert (linked.wfm("save").returncode, forked.wfm("save").returncode) == (1, 0)


def test_an_abandoned_squash_merge_does_not_block_a_save(forked):
    forked.git("merge", "--squash", "-X", "theirs", "other")
    forked.git("restore", "--staged", "--worktree", ".")
    assert wfm.remember("Tea is hot").path in wfm.save().files


def test_a_merge_that_brings_summaries_can_be_aborted_after_a_note(forked):
    forked.git("switch", "-q", "other")
    wfm.remember("Theirs")
    wfm.seal_memory()
    wfm.save()
    forked.git("switch", "-q", "main")
    forked.run("git", "merge", "other")
    note = wfm.remember("Ours").path
    forked.git("merge", "--abort")
    assert (wfm.verify_memory().problems, wfm.save().files) == ([], [note])
