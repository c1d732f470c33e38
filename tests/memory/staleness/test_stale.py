import shutil
import sys

import pytest

from wfm import process
from wfm.errors import InputError
from wfm.memory import markers
from wfm.memory.staleness.stale import citations, cited_paths, find_stale, fix_moved, made_stale_by

MOVED = "src/auth.py moved to src/login.py"


def described(found):
    return [stale.describe() for stale in found]


@pytest.fixture
def count_processes(monkeypatch):
    def count(bank):
        calls, real = [], process.call
        with monkeypatch.context() as patch:
            patch.setattr(process, "call", lambda *a, **k: calls.append(a) or real(*a, **k))
            find_stale(bank)
        return len(calls)

    return count


def test_a_commit_is_told_only_of_what_it_made_stale(noted):
    noted.says("See src/auth.py and src/other.py.\n")
    move, idle, delete = noted.move(), noted.project.commit(), noted.delete("src/other.py")
    (noted.project.root / "src/login.py").unlink()
    assert described(made_stale_by(noted.bank, move)) == [MOVED]
    assert described(made_stale_by(noted.bank, delete)) == ["src/other.py is gone"]
    assert made_stale_by(noted.bank, idle) == made_stale_by(noted.bank, noted.first) == []
    with pytest.raises(InputError, match="no commit is named nowhere"):
        made_stale_by(noted.bank, "nowhere")


def test_cited_paths_cover_symbols_directories_and_renamed_files(noted):
    noted.project.commit({"docs/a.md": "A\n"})
    noted.says("`login()`, docs/, src/other.py and never/was.txt\n")
    noted.move("src/other.py", "src/new.py")
    assert cited_paths(noted.bank) == ["docs/", "src/auth.py", "src/new.py"]


def test_a_fix_keeps_every_other_byte(noted):
    text = (
        b"\xef\xbb\xbf%(path)s:6 caf\xe9 `./%(path)s`\r\n"
        b"[it](../../%(path)s#L6) [it](/%(path)s), %(path)s.\r\n"
        b"old/src/auth.py src/auth.pyc https://example.invalid/src/auth.py\r\n"
    )
    noted.says(markers.with_block(text % {b"path": b"src/auth.py"}, "src/auth.py"))
    noted.move()
    assert [stale.now for stale in fix_moved(noted.bank)] == ["src/login.py"]
    assert noted.read() == markers.with_block(text % {b"path": b"src/login.py"}, "src/auth.py")
    assert noted.stale() == fix_moved(noted.bank) == []


def test_a_fix_spells_directories_and_spaces(noted):
    noted.says("`src/` [it](../../src/auth.py) src/auth.py\n")
    noted.move("src", "my lib")
    fix_moved(noted.bank)
    assert noted.read() == b"`my lib/` [it](../../my%20lib/auth.py) `my lib/auth.py`\n"


def test_a_fix_hides_nothing_else_on_its_line(noted):
    noted.says("See src/auth.py and src/other.py.\n")
    noted.delete("src/other.py")
    noted.move()
    fix_moved(noted.bank)
    assert noted.stale() == ["src/other.py is gone"]
    noted.project.commit()
    noted.move("src/login.py", "src/gate.py")
    assert noted.stale() == ["src/login.py moved to src/gate.py", "src/other.py is gone"]


@pytest.mark.parametrize("kind", ["error", "session", "repair", "task"])
def test_history_is_neither_reported_nor_fixed_but_cites_the_renamed_file(noted, kind):
    noted.says(f"{markers.header_line(kind)}\nSee src/auth.py.\n")
    noted.move()
    assert fix_moved(noted.bank) == noted.stale() == []
    assert citations(noted.bank) == [(noted.note, 2, "src/login.py")]


def test_nothing_is_written_when_there_is_no_room_for_a_cache(noted):
    noted.project.commit({noted.note: "See src/auth.py and `login()`.\n"})
    noted.rename("src/auth.py", "src/login.py")
    noted.bank.cache.parent.mkdir(parents=True, exist_ok=True)
    noted.bank.cache.write_text("in the way")
    before = {p: p.read_bytes() for p in noted.project.root.rglob("*") if p.is_file()}
    assert noted.stale() == [MOVED]
    assert {p: p.read_bytes() for p in noted.project.root.rglob("*") if p.is_file()} == before


def test_damaged_caches_and_rewritten_history_are_survived(noted):
    noted.says("See src/auth.py.\n")
    noted.move()
    assert noted.stale() == [MOVED]
    noted.rename("src/login.py", "src/gate.py")
    noted.project.git("add", "-A")
    noted.project.git("commit", "-q", "--amend", "--no-edit")
    assert noted.stale() == ["src/auth.py moved to src/gate.py"]
    for file in noted.bank.cache.iterdir():
        file.write_text('{"cut')
    assert noted.stale() == ["src/auth.py moved to src/gate.py"]


def test_processes_do_not_grow_with_citations_and_a_warm_run_only_lists_files(
    noted, count_processes
):
    counts = []
    for numbers in (range(2), range(2, 12)):
        for n in numbers:
            source, note = f"def f{n}():\n    return {n}\n", f"m{n}.py has `f{n}()`\n"
            noted.project.commit({f"src/m{n}.py": source, f".cline/notes/{n}.md": note})
            noted.delete(f"src/m{n}.py")
        shutil.rmtree(noted.bank.cache, ignore_errors=True)
        counts.append(count_processes(noted.bank))
    assert len(noted.stale()) == 24
    assert counts[0] == counts[1]
    assert count_processes(noted.bank) == 2  # The project's docs, and the status.


def test_a_run_imports_nothing_slow(noted):
    noted.project.commit({noted.note: "See src/auth.py.\n"})
    script = (
        "import sys; from wfm.memory.staleness.stale import Bank, cited_paths;"
        "print(cited_paths(Bank.open()), {'pydantic', 'pygit2', 'tree_sitter', 'yaml'}"
        " & set(sys.modules))"
    )
    assert noted.project.run(sys.executable, "-c", script).stdout == b"['src/auth.py'] set()\n"


def test_citations_name_the_line_and_the_file_in_the_bank_and_in_project_docs(noted):
    noted.project.commit({"AGENTS.md": "# Rules\nKeep `src/` small, and mind `login()`.\n"})
    noted.says("See src/other.py.\n")
    assert citations(noted.bank) == [
        (noted.note, 1, "src/other.py"),
        ("AGENTS.md", 2, "src/"),
        ("AGENTS.md", 2, "src/auth.py"),
    ]
