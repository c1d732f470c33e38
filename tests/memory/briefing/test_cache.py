import os

import pytest
from learning.sample_runs import play, prepare

import wfm
from wfm import user_dirs
from wfm.memory.briefing import compose as composing
from wfm.paths import SESSIONS_PATH

from helpers.projects import tick
from helpers.runs import RunDriver

NOTE = ".cline/notes/port.md"


def settled():
    tick()
    tick()
    return wfm.session_start()


@pytest.fixture
def composed(banked, monkeypatch):
    """Counts the briefings that were made afresh."""
    made, compose = [], composing.compose
    monkeypatch.setattr(composing, "compose", lambda *a: made.append(a) or compose(*a))
    banked.write({".git/info/exclude": ".clinerules\n", ".clinerules": "Rule one.\n"})
    banked.commit({NOTE: "# Port\n\nIt is 8080, says `login()` in `src/auth.py`.\n"})
    return made


def test_nothing_is_composed_while_nothing_changes(banked, composed):
    banked.commit({"src/auth.py": "moved = True\n"})
    first = settled()
    assert first.stale
    assert wfm.session_start() == first
    assert len(composed) == 1
    assert wfm.session_start(budget=400).context != first.context


def test_a_note_that_keeps_its_size_and_time_is_read_again(banked, composed):
    settled()
    before = (file := banked.root / NOTE).stat()
    with file.open("r+b") as opened:
        opened.write(b"# Port\n\nIt is 9090")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "9090" in wfm.session_start().context


CHANGES = {
    "a cited file is edited": lambda p: p.write({"src/auth.py": "pass\n"}),
    "a cited file is deleted": lambda p: (p.root / "src/auth.py").unlink(),
    "a file is made": lambda p: p.write({"new/file.txt": ""}),
    "a note is deleted": lambda p: (p.root / NOTE).unlink(),
    "a note is untracked": lambda p: p.git("rm", "-q", "--cached", NOTE),
    "ignored rules are edited": lambda p: p.write({".clinerules": "Rule two.\n"}),
    "an instruction file is made": lambda p: p.write({"AGENTS.md": "Never push.\n"}),
    "a branch is made": lambda p: p.git("switch", "-qc", "side"),
    "a commit is made": lambda p: p.commit({"src/new.py": ""}),
    "a record is added": lambda p: p.write({f"{SESSIONS_PATH}/flow/run/notes.md": ""}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_reported(banked, composed, change):
    before = settled()
    assert (user_dirs.cache_directory(banked.root / ".git") / "last-briefing.json").exists()
    CHANGES[change](banked)
    assert wfm.session_start().context != before.context


def test_a_file_that_is_edited_again_is_looked_at_again(banked, composed):
    banked.write({"src/auth.py": "def login():\n    return True\n# Aside.\n"})
    assert not settled().stale
    banked.write({"src/auth.py": "def logon():\n    return True\n# Aside.\n"})
    assert wfm.session_start().stale


def test_each_agent_has_its_own_and_an_ignored_import_is_followed(banked, composed):
    banked.commit({"AGENTS.md": "Never push.\n", ".gitignore": "CLAUDE.local.md\n"})
    settled()
    assert "Never push" not in wfm.session_start(agent="codex").context
    assert "Never push" in wfm.session_start(agent="claude").context
    assert "Never push" in wfm.session_start().context
    assert len(composed) == 3
    banked.write({"CLAUDE.local.md": "@AGENTS.md\n"})
    assert "Never push" not in wfm.session_start(agent="claude").context


def test_runs_are_followed_until_they_are_over_and_committed(banked, composed):
    old = play(prepare(banked))
    banked.commit()
    run = RunDriver(banked)
    banked.commit()
    assert "is running" in settled().context
    run.checkpoint()
    assert "is paused" in settled().context
    banked.write({f"{SESSIONS_PATH}/flow/{old}/status.md": "Tampered with."})
    assert old not in settled().context
    (banked.root / SESSIONS_PATH / "flow" / old / "status.md").unlink()
    assert old in settled().context


def test_the_briefing_is_the_same_once_the_banks_beginning_is_noted(banked, composed):
    wfm.session_start()
    banked.commit({".cline/notes/a.md": "# Newer\n\nBy its commit alone.\n"})
    noted = wfm.session_start()
    (
        cache := user_dirs.cache_directory(banked.root / ".git") / "memory/before-the-bank.json"
    ).unlink()
    assert wfm.session_start(budget=9001).context == noted.context
    assert cache.exists()
