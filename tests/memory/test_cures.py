from pathlib import Path

import pytest

import wfm

REFUSED = "ConnectionRefusedError: cannot reach the database on port 5432"


def cure(how="Start postgres first", error=REFUSED):
    wfm.record_error(error)
    return wfm.record_error(resolved=how).note


def test_a_fix_that_has_worked_twice_becomes_a_note_once(banked):
    assert cure() is None
    said = banked.wfm("error", REFUSED, "--resolved", "Started postgres first.").stdout
    [note] = Path(".cline/notes").iterdir()
    assert said.endswith(f"is now a note: {note}\n")
    assert note.read_text().startswith(
        f"Start postgres first\n\nThis has more than once fixed: {REFUSED}\n"
    )
    assert (cure(), wfm.verify_memory().problems) == (None, [])
    wfm.save()
    note.unlink()
    banked.commit()
    assert cure() is None


@pytest.mark.parametrize(
    "second",
    [
        ("Do not start postgres first",),
        ("Raise the timeout",),
        ("Start postgres first", "Disk full"),
    ],
)
def test_another_fix_or_another_error_is_no_repetition(banked, second):
    assert (cure(), cure(*second)) == (None, None)


def test_two_branches_add_the_same_note_and_merge(banked):
    cure()
    wfm.save()
    written = set()
    for name in ("left", "right"):
        banked.git("switch", "-qc", name, "main")
        written.add(cure(f"Start postgres first{'!' * len(name)}"))
        wfm.save()
    banked.git("merge", "--no-edit", "left")
    assert {str(path) for path in Path(".cline/notes").iterdir()} == written
    assert len(written) == 1


def test_tidy_notes_a_fix_that_worked_once_on_each_of_two_branches(banked):
    for name in ("left", "right"):
        banked.git("switch", "-qc", name, "main")
        assert cure() is None
        wfm.save()
    banked.git("switch", "-q", "main")
    banked.git("merge", "--no-edit", "left", "right")
    tidied = wfm.tidy_memory(older_than=0)
    assert (len(tidied.notes), "+Start postgres first" in tidied.patch) == (1, True)
    banked.run("git", "apply", "--index", input=tidied.patch.encode(), check=True)
    assert cure() is None
