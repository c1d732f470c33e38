import pytest

import wfm
from wfm.memory.bank import Bank
from wfm.memory.briefing.compose import background, compose

FILES = {
    "AGENTS.md": "Never touch agents.\n",
    "CLAUDE.md": "Never touch claude.\n\nSee @docs/more.md and `@docs/quoted.md`.\n",
    "docs/more.md": "Never touch imported.\n@../docs/deep.md\n",
    "docs/deep.md": "Never touch deep.\n\n@more.md\n",
    "docs/quoted.md": "Never touch quoted.\n",
    "GEMINI.md": "Never touch gemini.\n",
    ".clinerules/a.md": "Never touch cline.\n",
    ".cursor/rules/a.mdc": "---\nglobs: *\nalwaysApply: true\n---\nNever touch cursor.\n",
    ".cursor/rules/b.mdc": "---\nglobs: *.ts\nalwaysApply: false\n---\nNever touch scoped.\n",
    ".claude/rules/b.md": "---\npaths: [web/**]\n---\nNever touch scoped.\n",
    ".github/copilot-instructions.md": "Never touch copilot.\n",
    ".claude/skills/a/AGENTS.md": "Never touch nested.\n",
    "web/AGENTS.md": "Never touch nested.\n",
}
GENERAL = {"agents", "claude", "imported", "deep", "gemini", "cline", "cursor", "copilot"}


def rules(text):
    return {line.split()[2][:-1] for line in text.split("\n") if line.startswith("Never touch")}


def told(agent=None):
    return compose(Bank.open(), 9000, None, [], [], [], agent).text


@pytest.mark.parametrize(
    ("agent", "loaded"),
    [
        (None, set()),
        ("claude", {"claude", "imported", "deep"}),
        ("codex", {"agents"}),
        ("gemini", {"gemini"}),
        ("opencode", {"agents"}),
        ("copilot", {"copilot", "agents", "claude", "gemini"}),
        ("cline", {"cline", "agents"}),
        ("cursor", {"cursor", "agents", "claude"}),
    ],
)
def test_with_no_bank_an_agent_is_told_what_its_host_does_not_load(repo, agent, loaded):
    repo.commit(FILES)
    assert rules(told(agent)) == GENERAL - loaded
    assert rules(background(Bank.open(), 9000, agent)) == GENERAL - loaded
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("how", ["link", "copy", "import"])
def test_a_file_that_the_host_has_under_another_name_is_not_repeated(repo, how):
    repo.write({"AGENTS.md": "Never touch agents.\n"})
    if how == "link":
        (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        repo.write({"CLAUDE.md": "@AGENTS.md\n" if how == "import" else "Never touch agents.\n"})
    repo.commit()
    assert (rules(told("claude")), told().count("Never touch")) == (set(), 1)


def test_what_is_past_the_hosts_limit_is_given(repo):
    repo.commit({"AGENTS.md": f"Never touch early.\n\n{'Words. ' * 5000}\n\nNever touch late.\n"})
    assert rules(told("codex")) == {"late"}


def test_a_file_of_the_bank_that_the_host_imports_is_not_repeated(banked):
    banked.commit({"CLAUDE.md": "@.cline/core/projectbrief.md\n"})
    assert "Shop sells tea" in wfm.session_start(agent="codex").context
    assert "Shop sells tea" not in wfm.session_start(agent="claude").context


def test_an_import_shows_nothing_that_git_does_not_track(repo):
    repo.commit({"AGENTS.md": "@private.md @../outside.md\n", ".gitignore": "private.md\n"})
    repo.write({"private.md": "Never touch private.\n", "../outside.md": "Never touch outside.\n"})
    assert rules(told()) == set()


def test_the_test_command_and_the_decisions_in_force_are_given(banked, briefed):
    banked.commit(
        {
            "AGENTS.md": "# Agents\nRun tests with `python manage.py test`.\n",
            "docs/adr/0001-queue.md": "# 1. Use a quokka queue\nStatus: accepted\n",
            "docs/adr/0002-cron.md": "# 2. Use cron\n\n## Status\n\nSuperseded by 1\n",
            "docs/adr/0000-template.md": "# Title\n",
        }
    )
    parts = briefed()
    assert "python manage.py test" in parts["How to test"]
    assert parts["Decisions"].strip() == "- 1. Use a quokka queue (docs/adr/0001-queue.md)"


def test_a_stock_prompt_about_memory_banks_and_wfms_own_block_are_no_rules(repo):
    stock = "".join(f"I MUST read memory bank file {n}.\n\n" for n in range(9))
    repo.commit({".clinerules": f"{stock}I MUST be thorough.\n\nNever touch cline.\n"})
    wfm.connect("other")
    text = told()
    assert (rules(text), "MUST" in text, "From AGENTS.md" in text) == ({"cline"}, False, False)


def test_an_unknown_agent_is_refused(banked):
    with pytest.raises(wfm.InputError, match='unknown agent "claud"'):
        wfm.session_start(agent="claud")
