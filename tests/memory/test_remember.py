import shlex
from pathlib import Path

import pytest

import wfm
from wfm.memory.bank import Bank
from wfm.memory.notes import notes_in_force


def test_a_decision_has_its_five_parts(banked):
    parts = {"context": "One writer", "alternatives": "Postgres", "consequences": "No replicas"}
    text = Path(wfm.remember("Use SQLite", **parts).path).read_text()
    assert text.startswith(
        "# Decision: Use SQLite\n\n## Context\n\nOne writer\n\n## Decision\n\nUse SQLite\n\n"
        "## Alternatives\n\nPostgres\n\n## Consequences\n\nNo replicas\n\n## Status\n\naccepted\n"
    )


@pytest.mark.parametrize("by", ["path", "id"])
def test_a_superseded_decision_leaves_the_briefing_and_ranks_below_its_successor(banked, by):
    old = wfm.remember("Keep orders in SQLite", decision=True)
    written = Path(old.path).read_bytes()
    new = wfm.remember("Move to Postgres", decision=True, supersedes=getattr(old, by))
    context = wfm.session_start().context
    assert ("Move to Postgres" in context, "Keep orders in SQLite" in context) == (True, False)
    found = [(memory.path, memory.superseded_by) for memory in wfm.recall("orders")]
    assert (found, Path(old.path).read_bytes()) == (
        [(new.path, None), (old.path, new.path)],
        written,
    )


def test_a_token_is_masked_and_talk_of_passwords_is_not(banked):
    note = wfm.remember("The password: required by the proxy. Key: ghp_" + "a1" * 18)
    assert (
        Path(note.path).read_text().startswith("The password: required by the proxy. Key: [masked]")
    )
    assert "a1a1" not in note.path


@pytest.mark.parametrize(
    "arguments", [{"text": " \n"}, {"text": "x" * 2**21}, {"text": "x", "supersedes": "nothing"}]
)
def test_bad_input_writes_nothing(banked, arguments):
    with pytest.raises(wfm.InputError):
        wfm.remember(**arguments)
    assert banked.git("status", "--porcelain") == ""


def test_what_may_be_a_key_stays_out_of_the_file_name(banked):
    assert "9f86" not in wfm.remember("api_key=9f86d081884c7d659a2feaa0c55ad015").path


def test_colour_codes_in_a_note_do_not_hide_its_words(project):
    project.commit({"a.txt": ""})
    wfm.init(cwd=project.root)
    project.write({".cline/notes/log.md": "The build prints \x1b[32mkestrel\x1b[0m at the end.\n"})
    found = wfm.recall("kestrel", cwd=project.root)
    assert [hit.excerpt for hit in found] == ["The build prints kestrel at the end."]


RULE = "Never use float in `money.py`; use Decimal."
OLD, NEW = "Round once per cart in `total()`, never per line", "Round per line in `total()`"


def notes():
    return sorted(Path(".cline/notes").iterdir())


def test_a_duplicate_is_not_stored(banked):
    first = wfm.remember(RULE)
    wfm.save()
    again = wfm.remember("never use float in money.py, use decimal")
    assert (again.path, again.id, again.duplicate) == (first.path, first.id, True)
    assert banked.wfm("remember", RULE).stdout == f"Already remembered in {first.path}\n"
    assert banked.git("status", "--porcelain") == ""
    assert wfm.session_start().context.count("Never use float") == 1


def test_a_negation_or_another_number_is_stored_and_shows_the_similar_note(banked):
    first = wfm.remember("Retry the upload 3 times")
    wfm.remember("Tea is green")
    other = wfm.remember("Retry the upload 5 times")
    assert (other.duplicate, [(s.path, s.supersede) for s in other.similar]) == (
        False,
        [(first.path, None)],
    )
    said = banked.wfm("remember", "Do not retry the upload 3 times").stdout
    assert (f"Similar: Retry the upload 3 times ({first.path})" in said, len(notes())) == (True, 4)


def test_what_people_wrote_counts_too(banked):
    patterns = ".cline/core/systemPatterns.md"
    banked.commit({".cline/notes/own.md": f"{RULE}\r\n", patterns: "- Tokens expire hourly\n"})
    assert wfm.remember(RULE).path == ".cline/notes/own.md"
    assert [each.path for each in wfm.remember("Tokens expire daily").similar] == [patterns]


def test_what_adds_to_a_note_replaces_it_and_another_title_or_status_does_not(banked):
    note = wfm.remember("Use SQLite")
    decision = wfm.remember("Use SQLite", context="One writer")
    assert (decision.duplicate, decision.supersedes) == (False, note.path)
    assert {wfm.remember("use sqlite", decision=d).path for d in (False, True)} == {decision.path}
    others = [wfm.remember("Use SQLite", status="rejected")]
    others += [wfm.remember("It needs port 80", title=title) for title in ("Proxy", "Shop")]
    assert [(each.duplicate, each.supersedes) for each in others] == [(False, None)] * 3


def test_a_superseded_decision_can_be_taken_again(banked):
    second = wfm.remember(NEW, decision=True, supersedes=wfm.remember(OLD, decision=True).id)
    third = wfm.remember(OLD, decision=True, supersedes=second.id)
    assert (third.duplicate, third.supersedes, len(notes())) == (False, second.path, 3)


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("text", [NEW, f"-{NEW}: it's $HOME"])
def test_the_offered_command_supersedes_the_decision_on_the_same_subject(banked, is_saved, text):
    old = wfm.remember(OLD, decision=True)
    wfm.remember("Keep orders in SQLite", decision=True)
    said = banked.wfm("remember", "--context", "The law", "--", text).stdout
    [command] = [row.partition(": ")[2] for row in said.splitlines() if "replaces that" in row]
    if is_saved:
        wfm.save()
    assert banked.wfm(*shlex.split(command)[1:]).stdout.startswith("Remembered in")
    assert banked.wfm(*shlex.split(command)[1:]).stdout.startswith("Already remembered")
    in_force = notes_in_force(Bank.open())
    assert [(n.parts["text"], n.parts.get("context")) for n in in_force[1:]] == [(text, "The law")]
    assert (in_force[1].fact("supersedes"), len(notes())) == (old.path, 3 + is_saved)
    assert banked.git("diff", "--name-only", "--", ".cline/notes") == ""
    assert wfm.verify_memory().problems == []
