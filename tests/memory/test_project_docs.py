import pytest

import wfm
from wfm.memory.bank import Bank
from wfm.memory.project_docs import is_archive


def test_instruction_files_and_decision_records_are_found_without_a_bank(repo):
    found = [
        ".clinerules/style.md",
        ".cursor/rules/api.mdc",
        ".cursorrules",
        ".github/copilot-instructions.md",
        ".github/instructions/go.instructions.md",
        "AGENTS.md",
        "docs/adr/0001-queue.md",
        "web/Claude.md",
    ]
    others = ["docs/agents.md", "tests/fixtures/AGENTS.md", "vendor/x/CLAUDE.md", "gone/AGENTS.md"]
    repo.commit(dict.fromkeys([*found, *others], "# Text\n"))
    (repo.root / "gone/AGENTS.md").unlink()
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")

    assert Bank.open().project_docs == found


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("memory-bank/archive/job-1.md", True),
        ("memory-bank/progress-archive.md", True),
        ("memory-bank/changelog.md", True),
        ("memory-bank/architecture.md", False),
        ("memory-bank/progress.md", False),
    ],
)
def test_an_archive_is_known_by_its_place_or_name(path, expected):
    assert is_archive(path) is expected


def test_an_instruction_file_may_be_a_link_to_a_page(repo):
    repo.write({"docs/guide.md": "Never touch the zebra table. See `src/auth.py`.\n"})
    for name in ("AGENTS.md", "CLAUDE.md"):
        (repo.root / name).symlink_to("docs/guide.md")
    repo.commit()
    repo.git("mv", "src/auth.py", "src/login.py")
    repo.commit()

    (found,) = wfm.recall("zebra")
    assert (found.path, [stale.kind for stale in found.stale]) == ("AGENTS.md", ["moved"])
    assert repo.wfm("doctor", "--fix").returncode == 0
    assert repo.git("status", "--short") == ""


def test_an_instruction_file_in_utf_16_is_named_and_not_quoted(repo):
    repo.commit({"AGENTS.md": "Never touch the zebra table.\n".encode("utf-16")})
    assert "From AGENTS.md" not in repo.wfm("session", "start").stdout
    done = repo.wfm("check", "--stale")
    assert (done.returncode, "AGENTS.md: has NUL bytes" in done.stderr) == (2, True)
