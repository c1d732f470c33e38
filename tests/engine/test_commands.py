import pytest

from helpers.runs import RunDriver, define


@pytest.mark.parametrize(("is_tracked", "status"), [(False, "completed"), (True, "running")])
def test_a_gate_finds_the_tools_of_an_environment_that_is_not_active(project, is_tracked, status):
    define(project, "phases: [{id: work, gates: [passes: own-tool]}]")
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/own-tool": "#!/bin/sh\n"})
    (project.root / ".venv/bin/own-tool").chmod(0o755)
    if is_tracked:
        project.commit()
    assert RunDriver(project).do("work").status == status


def test_a_long_list_of_failed_tests_does_not_hide_their_cause(project):
    padding = "yes 'FAILED tests/test_shop.py::test_total' | head -n 200"
    project.write({"check.sh": f"seq 900; echo 'E NameError: tax'; {padding}; exit 1"})
    driver = RunDriver(define(project, "phases: [{id: work, gates: [passes: sh check.sh]}]"))
    driver.do("work")
    assert driver.refusal.splitlines()[-7::6] == ["E NameError: tax", "[and 195 more]"]
