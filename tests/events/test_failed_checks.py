import pytest

import wfm

from helpers.runs import configure

FAILED = "FAILED tests/test_a.py::test_a - assert 1 == 2"
PASSING = "elegant,parallel,idiomatic"


@pytest.mark.parametrize(
    ("command", "output"), [("pytest -x", FAILED), ("make lint", "a.py:1: error: unused")]
)
def test_a_failed_check_refuses_the_score_until_it_passes(bank, client, command, output):
    wfm.task_start("Work", cwd=configure(bank, lint="make lint").root)
    client.ran(command, output)
    wfm.record_error(resolved="It is fine now.", cwd=bank.root)
    client.ran("echo ok")
    with pytest.raises(wfm.WfmError, match=f"`{command}` failed"):
        wfm.task_done(rewards=PASSING, cwd=bank.root)
    client.ran(command)
    assert wfm.task_done(rewards=PASSING, cwd=bank.root).score == 18


def test_a_mistyped_command_is_no_failed_check(bank, client):
    wfm.task_start("Work", cwd=bank.root)
    assert "Recorded in" in client.ran("python -c 'import x'", "ModuleNotFoundError: No module x")
    assert wfm.task_done(rewards=PASSING, cwd=bank.root).score == 18
