import pytest

from wfm.git.merge import merge_commits
from wfm.git.repo import Repo

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture
def diverged(project):
    """Our side renames `a` and edits `b`, which the other side then may too."""
    files = {"a": LINES, "b": "b\n", "dir/c": "c\n", ".gitattributes": "b merge=ours\n"}
    base = project.commit(files)
    project.git("mv", "a", "renamed")
    project.git("mv", "dir", "moved")
    ours = project.commit({"b": "ours\n"})
    project.git("switch", "-q", "--detach", base)
    return ours


def test_a_merge_follows_a_renamed_file_and_leaves_the_checkout_alone(project, diverged):
    theirs = project.commit({"a": LINES + "more\n", "dir/new": "new\n"})
    project.write({"b": "uncommitted\n"})
    before = project.git("status", "--porcelain"), sorted((project.root / ".git").iterdir())
    tree, conflicts = merge_commits(Repo.discover(project.root), diverged, theirs)
    assert not conflicts
    merged = [project.show(tree, path).decode() for path in ("renamed", "b", "moved/c", "dir/new")]
    assert merged == [LINES + "more\n", "ours\n", "c\n", "new\n"]
    after = project.git("status", "--porcelain"), sorted((project.root / ".git").iterdir())
    assert after == before


def test_a_conflict_that_a_forge_would_have_is_not_hidden_by_a_merge_driver(project, diverged):
    theirs = project.commit({"b": "theirs\n"})
    project.git("config", "merge.ours.driver", "true")
    assert merge_commits(Repo.discover(project.root), diverged, theirs) == (None, ["b"])
