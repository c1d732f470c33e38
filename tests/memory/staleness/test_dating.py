import shutil

import pytest

from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.staleness.stale import find_stale

from helpers.projects import Project

MOVED = "src/auth.py moved to src/login.py"


def test_a_note_committed_with_its_code_is_fresh(noted):
    noted.project.write({noted.note: "Rewrote src/auth.py, and removed src/other.py.\n"})
    (noted.project.root / "src/other.py").unlink()
    noted.rewrite()
    assert noted.stale() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The login code is in src/auth.py.\nMore.", ["src/auth.py is gone"]),
        ("All the login code is in src/auth.py.", ["src/auth.py is gone"]),
        ("Die Datei src/auth.py haben wir entfernt.", []),
    ],
)
def test_only_rewriting_the_line_clears_its_report(noted, text, expected):
    noted.says("The login code is in src/auth.py.\n")
    noted.delete()
    noted.project.write({noted.note: f"{text}\n"})
    assert noted.stale() == expected
    noted.project.commit()
    assert noted.stale() == expected


def test_an_instruction_file_may_not_cite_what_was_gone_already(noted):
    commit = noted.delete()
    noted.project.commit({"AGENTS.md": "Login is in `src/auth.py`.\n"})
    assert [(s.path, s.kind, s.commit) for s in noted.flags()] == [("AGENTS.md", "gone", commit)]


def test_a_new_block_new_line_ends_or_a_new_name_refresh_nothing(noted):
    noted.says("See src/auth.py.\n")
    noted.move()
    noted.project.write({noted.note: markers.with_block(b"See src/auth.py.\r\n", "Focus")})
    assert noted.stale() == [MOVED]
    noted.project.commit()
    noted.move(noted.note, ".cline/notes/renamed.md")
    assert noted.stale() == [MOVED]


def test_an_unsaved_note_is_dated_by_its_header(noted):
    noted.move()
    header = markers.header_line("note", head=noted.first)
    noted.project.write({noted.note: f"{header}\nSee src/auth.py.\n"})
    assert noted.stale() == [MOVED]


@pytest.mark.parametrize(
    "header",
    [markers.header_line("note", head=head) for head in ("f" * 40, None, "--all", [1])]
    + ["<!-- wfm {damaged -->"],
)
def test_a_useless_header_leaves_head_as_the_date(noted, header):
    noted.project.write({noted.note: f"{header}\nSee src/auth.py.\n"})
    noted.rename("src/auth.py", "src/login.py")
    assert noted.stale() == [MOVED]


def test_a_note_from_a_branch_meets_a_rename_on_another(noted):
    noted.project.git("switch", "-qc", "topic")
    noted.says("See src/auth.py.\n")
    noted.project.git("switch", "-q", "main")
    noted.move()
    noted.project.git("merge", "-q", "--no-edit", "topic")
    assert noted.stale() == [MOVED]
    noted.project.git("switch", "-q", "topic")
    assert noted.stale() == []


def test_a_line_written_in_a_merge_is_dated_by_it(noted):
    noted.says("Start.\n")
    noted.project.git("switch", "-qc", "topic")
    noted.says("Theirs.\n")
    noted.project.git("switch", "-q", "main")
    noted.says("Ours.\n")
    noted.project.run("git", "merge", "topic")
    noted.project.commit({noted.note: "See src/auth.py.\n"})
    noted.move()
    shutil.rmtree(noted.bank.cache)
    assert noted.stale() == [MOVED]


def test_before_the_first_commit_nothing_is_stale(project):
    project.write({".cline/notes/a.md": "See src/auth.py.\n"})
    assert find_stale(Bank.open(project.root)) == []


def test_a_shallow_clone_knows_what_it_has_fetched(noted, tmp_path):
    noted.says("See src/auth.py and src/other.py.\n")
    noted.move()
    noted.project.git("clone", "-q", "--depth=1", noted.project.root.as_uri(), tmp_path / "clone")
    noted.project = Project(tmp_path / "clone")
    noted.project.commit({"src/kept.py": "kept = 1\n"})
    noted.delete("src/other.py")
    assert noted.stale() == ["src/auth.py does not exist", "src/other.py is gone"]
    noted.project.git("fetch", "-q", "--unshallow")
    assert noted.stale() == [MOVED, "src/other.py is gone"]
