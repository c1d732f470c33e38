import json

import pytest

import wfm
from wfm.memory import lessons

from helpers.projects import tick
from helpers.runs import configure

FLOAT = "Never use float in `src/money.py`; use Decimal."
MONEY = "def total(cart):\n    return 1\n"


@pytest.fixture
def shop(project):
    configure(project.write({"src/money.py": MONEY, "src/other.py": "x = 1\n"}))
    return project


@pytest.fixture
def read(shop, client):
    def read(path="src/money.py", **fields):
        tick()  # An index of files that have only just changed is not saved.
        call = {"tool_name": "Read", "tool_input": {"file_path": str(shop.root / path)}}
        return client.context("PostToolUse", **call, **fields)

    return read


def note(project, text, name="note"):
    return project.write({f".cline/notes/{name}.md": f"{text}\n"})


def test_notes_and_decisions_on_a_file_or_its_symbols_come_once(shop, read):
    first = wfm.remember(FLOAT, cwd=shop.root)
    decided = wfm.remember("Round once in `total()`, never per line", decision=True, cwd=shop.root)
    before = shop.snapshot()
    assert read("src/other.py") == ""
    assert read().splitlines() == [
        "From wfm's memory bank, about src/money.py:",
        f"- Decided: Round once in `total()`, never per line ({decided.path})",
        f"- {FLOAT} ({first.path})",
    ]
    assert read() == ""
    assert shop.snapshot() == before


def test_copies_of_a_note_count_as_one(shop, read):
    note(note(shop, FLOAT), FLOAT, "copy")
    assert read().count(FLOAT) == 1


@pytest.mark.parametrize(
    ("agent", "name", "tool", "given"),
    [
        ("claude", "PostToolUse", "Edit", {"file_path": "src/money.py", "new_string": "x"}),
        ("claude", "PostToolUse", "Bash", {"command": "cd src && sed -n 1,9p money.py | cat"}),
        ("codex", "PostToolUse", "Bash", {"command": "echo '# x' >> src/money.py"}),
        ("codex", "PostToolUse", "apply_patch", {"command": "*** Update File: src/money.py\n+x"}),
        ("gemini", "AfterTool", "read_many_files", {"include": ["src/other.py", "src/money.py"]}),
        ("cursor", "postToolUse", "Read", {"file_path": "src/money.py"}),
    ],
)
def test_each_way_to_read_or_edit(shop, client, agent, name, tool, given):
    note(shop, FLOAT)
    reply = client(name, agent, tool_name=tool, tool_input=given)
    assert FLOAT in json.dumps(reply)
    assert "ecision" not in json.dumps(reply)


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("read_file", {"path": "src/money.py"}),
        ("read_files", {"files": json.dumps([{"path": "src/money.py"}])}),
    ],
)
def test_cline_gets_them_too(shop, client, tool, given):
    note(shop, FLOAT)
    call = {"toolName": tool, "parameters": given}
    event = {"hookName": "PostToolUse", "workspaceRoots": [str(shop.root)], "postToolUse": call}
    reply = client.raw("cline", event)
    assert FLOAT in reply["contextModification"]
    assert reply["cancel"] is False


def test_nothing_is_decided_or_added_before_a_call(shop, client):
    note(shop, FLOAT)
    for tool in ("Read", "Edit"):
        assert client("PreToolUse", tool_name=tool, tool_input={"file_path": "src/money.py"}) == {}


def test_a_command_that_only_names_the_file_brings_nothing(shop, client):
    note(shop, FLOAT)
    assert client.ran("ls src/money.py && git add src/money.py") == ""


def test_each_context_gets_them_once(shop, client, read):
    note(shop, FLOAT)
    assert FLOAT in read()
    assert FLOAT in read(agent_id="helper")
    assert read(agent_id="helper") == read() == ""
    assert FLOAT in read(session_id="two")
    for source in ("compact", "clear"):
        client("SessionStart", source=source)
        assert FLOAT in read()


def test_a_note_that_the_prompt_brought_is_not_repeated(shop, client, read):
    note(shop, FLOAT)
    assert FLOAT in client.say("May money.py use float?")
    assert read() == ""


def test_the_index_follows_new_and_edited_notes(shop, read):
    assert read() == ""
    note(shop, FLOAT)
    assert FLOAT in read()
    (shop.root / ".cline/notes/note.md").write_text(FLOAT.replace("money", "other") + "\n")
    assert "Never use float" in read("src/other.py")
    assert read(session_id="two") == ""


def test_the_index_follows_a_checkout_and_a_pull(shop, read):
    note(shop, "Never call `total()` twice.").commit()
    shop.git("switch", "-qc", "moved")
    shop.commit({"src/money.py": "", "src/cart.py": MONEY})
    note(shop, "Never call `total()` twice, or in a loop.").commit()
    shop.git("switch", "-q", "main")
    assert "twice." in read()
    shop.git("switch", "-q", "moved")
    assert read(session_id="two") == ""
    shop.git("switch", "-q", "main")
    assert read("src/other.py") == ""
    # Only git's files show this one: the folder of the new record did not exist.
    origin = shop.clone()
    origin.commit({"docs/adr/0001-x.md": "# 1. Keep `src/other.py` small\n\nStatus: accepted\n"})
    shop.git("pull", "-q", str(origin.root), "main")
    assert "Decided: 1. Keep `src/other.py` small (docs/adr/0001-x.md)" in read("src/other.py")


def test_superseded_ones_are_left_out_and_stale_ones_are_marked(shop, read):
    old = wfm.remember("Round down in `src/money.py`.", cwd=shop.root)
    wfm.remember("Rounding is the bank's job now.", supersedes=old.id, cwd=shop.root)
    note(shop, "`src/money.py` takes its rates from `src/other.py`.")
    shop.commit({"docs/adr/0001-x.md": "# Cache `src/money.py`\n\n## Status\n\nDeprecated\n"})
    shop.commit({"docs/adr/0002-y.md": "# Split `src/money.py`\n\nStatus: proposed\n"})
    shop.git("rm", "-q", "src/other.py")
    shop.commit()
    (row,) = read().splitlines()[1:]
    assert row.endswith("(.cline/notes/note.md; stale, as src/other.py is gone)")


def test_a_note_follows_its_file_to_a_new_name(shop, read):
    note(shop, FLOAT).commit()
    shop.git("mv", "src/money.py", "src/cash.py")
    shop.commit()
    assert "; stale, as src/money.py moved to src/cash.py)" in read("src/cash.py")


def test_a_failure_comes_with_its_fix_and_logs_do_not_come(shop, read):
    wfm.task_start("Tune `src/money.py`", cwd=shop.root)
    wfm.task_done("Never mind `src/money.py`", cwd=shop.root)
    wfm.record_error("OverflowError in src/money.py: too large", cwd=shop.root)
    assert read() == ""
    wfm.record_error(resolved="Count in cents.", cwd=shop.root)
    (row,) = read().splitlines()[1:]
    assert "Failed before: OverflowError in src/money.py: too large. Fix: Count in cents." in row


def test_a_long_file_gives_only_the_passage_on_that_file(shop, read):
    text = (
        "# Patterns\n\n- `src/money.py`: sums\n\n```\ncat src/money.py # Never mind\n```\n"
        "- Amounts in `src/money.py` are whole cents,\n  as the bank wants them:\n"
        "  - also in tests\n"
        "- Updated `src/money.py` with the new rates, and tidied its imports.\n"
        "- Labels are translated.\n\nThe code is in `src/`, next to the tests and the tools.\n"
    )
    shop.write({".cline/core/systemPatterns.md": text})
    assert read().splitlines()[1:] == [
        "- Amounts in `src/money.py` are whole cents, as the bank wants them: also in tests "
        "(.cline/core/systemPatterns.md)"
    ]


@pytest.mark.parametrize("claude_md", ["copy", "import", "symlink"])
def test_an_instruction_file_that_the_host_loads_is_not_repeated(shop, read, claude_md):
    shop.commit({"AGENTS.md": f"# Agents\n\n{FLOAT}\n"})
    assert read(agent="codex") == ""
    assert f"{FLOAT} (AGENTS.md)" in read()
    if claude_md == "symlink":
        (shop.root / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        shop.write({"CLAUDE.md": FLOAT if claude_md == "copy" else "See @AGENTS.md\n"})
    shop.commit()
    assert read(session_id="two") == ""


def test_rules_come_first_in_a_small_budget_and_the_rest_does_not_follow(shop, read):
    for n in range(40):
        note(shop, f"Page {n} of `src/money.py` loads its rows fifty at a time.", f"page{n}")
    note(shop, FLOAT, "a")
    _, first, *_, last = (context := read()).splitlines()
    assert FLOAT in first
    assert lessons.BUDGET_BYTES - 200 < len(context.encode()) < lessons.BUDGET_BYTES + 120
    assert last == f"And {40 - context.count('Page')} more, which `wfm recall FILE` finds."
    assert read() == ""


def test_none_come_without_a_cache_to_note_that_they_came(shop, read, no_cache):
    note(shop, FLOAT)
    assert read() == ""


def test_a_build_that_fails_is_tried_again_only_after_a_prompt(shop, client, read, monkeypatch):
    note(shop, FLOAT)
    with monkeypatch.context() as patch:
        patch.setattr(lessons, "citations", lambda bank: 1 / 0)
        with pytest.raises(AssertionError, match="ZeroDivisionError"):
            read()
    assert read() == ""
    client.say("Go on")
    assert FLOAT in read()
