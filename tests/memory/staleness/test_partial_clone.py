"""A clone that lacks old file contents, and cannot reach its remote."""

from helpers.projects import Project


def test_the_notes_are_given_and_no_check_passes(project, tmp_path):
    project.commit({"a.py": "def f(): pass\n", "AGENTS.md": "Never edit `a.py`.\n"})
    project.commit({"AGENTS.md": "Never edit `a.py`.\nOr `b.py`.\n"})
    project.git("rm", "-q", "a.py")
    project.commit()
    project.git("config", "uploadpack.allowFilter", "true")
    clone = Project(tmp_path / "partial")
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), str(clone.root))
    clone.git("remote", "set-url", "origin", str(tmp_path / "gone"))

    assert "Never edit" in clone.wfm("session", "start").stdout
    assert "Never edit" in clone.wfm("recall", "edit").stdout
    assert "not all notes could be checked" in clone.wfm("doctor", "--json").stdout
    assert clone.wfm("check", "--stale").returncode == 2
