import pytest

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
