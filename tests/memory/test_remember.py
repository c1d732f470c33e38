from pathlib import Path

import pytest

import wfm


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
