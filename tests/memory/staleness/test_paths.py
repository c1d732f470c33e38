import pytest

from wfm.memory import markers
from wfm.memory.staleness.stale import Stale, find_stale

MOVED = "src/auth.py moved to src/login.py"


def test_a_renamed_file_has_moved(noted):
    noted.says("Login is in src/auth.py.\n")
    noted.move()
    assert find_stale(noted.bank) == [Stale(noted.note, "src/auth.py", "moved", "src/login.py")]
    assert find_stale(noted.bank, [".cline/notes/another.md"]) == []


def test_a_deleted_file_is_gone(noted):
    noted.says("Login is in src/auth.py.\n")
    noted.delete()
    assert find_stale(noted.bank) == [Stale(noted.note, "src/auth.py", "gone")]


def test_a_rewritten_file_has_changed(noted):
    noted.says("Login is in src/auth.py.\n")
    noted.rewrite()
    assert find_stale(noted.bank) == [Stale(noted.note, "src/auth.py", "changed")]


@pytest.mark.parametrize(
    ("old", "new"),
    [("sha256", "sha512"), ("\n", "\r\n"), ("    ", "\t"), ("= 3\n", "= 3\n" + "more()\n" * 50)],
)
def test_a_small_edit_spacing_or_an_addition_is_not_a_change(noted, old, new):
    noted.says("Login is in src/auth.py.\n")
    noted.edit(old, new)
    assert noted.stale() == []


def test_a_cited_line_may_shift_but_not_change(noted):
    noted.says("The hash is at src/auth.py:7.\n")
    noted.edit("import hashlib", "import os\nimport hashlib")
    assert noted.stale() == []
    noted.edit("sha256", "sha512")
    assert noted.stale() == ["src/auth.py has changed"]


@pytest.mark.parametrize(
    "citation",
    [
        "`src/auth.py`",
        "**src/auth.py**:",
        "_src/auth.py_",
        "(./src/auth.py)",
        "src/auth.py:6-8,",
        "[it](../../src/auth.py#L6)",
        "[it](/src/auth.py)",
        '[it](src/auth.py "title")',
        "[src/auth.py](../../src/auth.py)",
        "\n[it]: ../../src/auth.py",
        "auth.py",
        "`auth.py`",
    ],
)
def test_each_way_to_cite_a_file_is_reported_once(noted, citation):
    noted.says(f"See {citation} for more.\n")
    noted.move()
    assert [stale.now for stale in find_stale(noted.bank)] == ["src/login.py"]


@pytest.mark.parametrize(
    "prose",
    [
        "This and/or that, e.g. Node.js 20.1.0 or v1.2.",
        "The build/test cycle.",
        "https://example.invalid/src/auth.py and [it](https://example.invalid/auth.py)",
        "Run `python src/auth.py`, then `build`.",
        "```sh\ncat src/auth.py\n```",
        "`lib/never.py`, `/etc/auth.py`, `print()` and `json.loads`",
        "See .cline/notes/old.md and [old](old.md).",
        markers.header_line("note", title="src/auth.py"),
        markers.with_block(b"", "src/auth.py").decode(),
        "- **Files Modified**:\n  - src/auth.py",
        "### Files Modified:\n- **src/auth.py**: all of it",
    ],
)
def test_prose_is_not_a_citation(noted, prose):
    noted.project.commit(
        {"lib/Node.js": "1\n", "build/test/x": "2\n", ".cline/notes/old.md": "Old\n"}
    )
    noted.says(f"{prose}\n\n## More\nSee src/other.py.\n")
    for path in ("src", "lib", "build", ".cline/notes/old.md"):
        noted.delete(path)
    assert noted.stale() == ["src/other.py is gone"]


def test_a_bare_name_must_be_unique(noted):
    noted.project.commit({"lib/auth.py": "twin = 1\n"})
    noted.says("See auth.py.\n")
    noted.delete()
    assert noted.stale() == []


def test_a_bare_name_holds_in_another_directory(noted):
    noted.says("See auth.py.\n")
    noted.move(new="lib/auth.py")
    assert noted.stale() == []


def test_renames_are_followed_to_the_end(noted):
    noted.says("See src/auth.py.\n")
    noted.move()
    assert noted.stale() == [MOVED]
    noted.move("src/login.py", "lib/gâte way.py")
    noted.project.commit({"src/login.py": "unrelated = 1\n"})
    assert noted.stale() == ["src/auth.py moved to lib/gâte way.py"]
    noted.delete("lib")
    assert noted.stale() == ["src/auth.py is gone"]


def test_a_directory_moves_and_goes(noted):
    noted.says("Code is under `src/`.\n")
    noted.delete("src/other.py")
    assert noted.stale() == []
    noted.rename("src", "lib/app")
    assert noted.stale() == ["src/ moved to lib/app"]
    noted.project.commit()
    assert noted.stale() == ["src/ moved to lib/app"]
    noted.delete("lib")
    assert noted.stale() == ["src/ is gone"]


def test_uncommitted_work_counts_and_can_be_undone(noted):
    noted.says("See src/auth.py.\n")
    (noted.project.root / "src/auth.py").unlink()
    assert noted.stale() == ["src/auth.py is gone"]
    noted.project.write({"src/login.py": noted.auth + "extra = 1\n"})
    assert noted.stale() == [MOVED]
    noted.rename("src/login.py", "src/auth.py")
    assert noted.stale() == []
    noted.project.write({"src/auth.py": "nothing = 0\n"})
    assert noted.stale() == ["src/auth.py has changed"]


def test_a_file_that_became_ignored_is_not_gone(noted):
    noted.says("See src/auth.py.\n")
    noted.project.git("rm", "-q", "--cached", "src/auth.py")
    noted.project.commit({".gitignore": "auth.py\n"})
    assert noted.stale() == []


def test_a_task_log_is_never_changed_and_the_index_never_stale(noted):
    log = "- **Files Modified**:\n  - src/other.py\n- **Next**: finish src/auth.py\n"
    noted.project.commit({".cline/task-logs/t.md": log, ".cline/memory-index.md": "src/auth.py\n"})
    noted.rewrite()
    assert noted.stale() == []
    noted.delete("src")
    assert find_stale(noted.bank) == [Stale(".cline/task-logs/t.md", "src/auth.py", "gone")]
