"""What tells of the past is never stale."""

import pytest

from wfm.memory import markers

CITES = "Login is in `src/auth.py`."
ADR = "docs/adr/0001-login.md"


@pytest.mark.parametrize(
    ("path", "text", "is_stale"),
    [
        ("AGENTS.md", CITES, True),
        ("AGENTS.md", "Never touch `src/auth.py`.", True),
        ("AGENTS.md", f"The old way was slow. {CITES}", True),
        ("AGENTS.md", "Never delete `src/auth.py`.", True),
        (ADR, "# Login\n## Decision\n- Remove `src/auth.py`.", False),
        ("AGENTS.md", f"~~{CITES}~~", False),
        ("AGENTS.md", f"<!-- {CITES} -->", False),
        ("AGENTS.md", "Login was in `src/auth.py`.", False),
        ("AGENTS.md", "- Added `src/auth.py`.", False),
        ("AGENTS.md", f"- [x] {CITES}", False),
        ("AGENTS.md", f"- [2025-01-02] Anmeldung\n  - {CITES}", False),
        ("AGENTS.md", f"## 2025-01-02\n### Login\n{CITES}", False),
        ("AGENTS.md", f"## Recent changes\n{CITES}", False),
        ("AGENTS.md", f"## Recent changes\n## Layout\n{CITES}", True),
        ("src/errors/AGENTS.md", CITES, True),
        (".cursor/rules/auth.mdc", "---\nglobs: a\n---\n[it](mdc:src/auth.py)", True),
        (ADR, f"# Login\nStatus: accepted\n## Decision\n{CITES}", True),
        (ADR, f"# Login\nStatus: accepted\n## Context\n{CITES}", False),
        (ADR, f"# Login\n## Status\n\nSuperseded by 2\n## Decision\n{CITES}", False),
        (".cline/memory-index.md", CITES, False),
        (".cline/task-logs/t.md", CITES, False),
        (".cline/task-logs/t.md", f"{CITES}\n{markers.header_line('task', status='open')}", True),
        (".cline/archive/design.md", CITES, False),
        (".cline/decisionLog.md", CITES, False),
        (".cline/notes/history-page.md", f"{CITES}\n{markers.header_line('note')}", True),
        (".cline/core/progress.md", "`src/auth.py` を削除しました。", False),
        (".cline/core/techContext.md", "認証は`src/auth.py`にあります。", True),
    ],
)
def test_a_deleted_file_is_stale_only_in_what_describes_the_present(noted, path, text, is_stale):
    noted.project.commit({path: f"{text}\n"})
    noted.delete()
    assert [(stale.path, stale.kind) for stale in noted.flags()] == [(path, "gone")] * is_stale


def test_a_superseded_note_is_history(noted):
    noted.says(f"{CITES}\n")
    noted.delete()
    assert noted.stale() == ["src/auth.py is gone"]
    header = markers.header_line("decision", supersedes=noted.note)
    noted.project.commit({".cline/notes/new.md": f"Use OAuth.\n{header}\n"})
    assert noted.stale() == []


def test_a_decision_may_name_what_is_yet_to_be_built(noted):
    noted.project.commit({ADR: "# Cache\n## Decision\nThe cache is `src/cache.py`.\n"})
    assert noted.stale() == []
