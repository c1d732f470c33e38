import os
import time

import pytest

from wfm.checks.result import LIFETIME_SECONDS

from helpers.projects import VERIFY, change, statuses, tick

FINDINGS = [change(0), change(1, "BAD"), change(2)]


@pytest.fixture
def run(project, tmp_path):
    (tmp_path / "outside.sh").write_text(VERIFY)
    (tmp_path / "library").mkdir()
    project.with_values().commit({".gitignore": ".env\n"})
    project.write({".env": "A=1\n"})
    return lambda **more: project.implement(
        FINDINGS, verify=f"sh {tmp_path}/outside.sh", copy=".env", **more
    )


def test_a_second_run_repeats_nothing_unless_told_to(run):
    first, second = run(), run()
    assert (second.verify_runs, second.verified, statuses(second)) == (0, True, statuses(first))
    assert run(no_cache=True).verify_runs == first.verify_runs


@pytest.mark.parametrize(
    "what", ["variable", "script", "copied file", "library", "library's settings", "age"]
)
def test_a_changed_environment_gets_no_old_result(run, project, tmp_path, monkeypatch, what):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "library"))
    first = run()
    tick()
    if what == "variable":
        monkeypatch.setenv("TERMS_MODE", "on")
    elif what == "script":
        (tmp_path / "outside.sh").write_text(f"{VERIFY} # stricter")
    elif what == "copied file":
        project.write({".env": "A=2\n"})
    elif what == "library":
        (tmp_path / "library/upgraded.py").touch()
    elif what == "library's settings":
        (tmp_path / "library/.env").touch()
    else:
        for file in (tmp_path / "home").rglob("results/*"):
            os.utime(file, (0, time.time() - LIFETIME_SECONDS - 1))
    assert run().verify_runs == first.verify_runs


def test_a_librarys_bytecode_and_hidden_folders_cost_no_result(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "library"))
    run()
    for folder in ("__pycache__", ".tools"):
        (tmp_path / "library" / folder).mkdir()
        (tmp_path / "library" / folder / "new").touch()
    assert run().verify_runs == 0


def test_a_damaged_cache_is_only_a_miss(run, tmp_path):
    first = run()
    for file in (tmp_path / "home").rglob("results/*"):
        file.write_text("{")
    assert run().verify_runs == first.verify_runs


def test_what_the_setup_installs_counts(run, tmp_path):
    setup = f"cp {tmp_path}/library/* ."
    (tmp_path / "library/dependency").write_text("1")
    first = run(setup=setup)
    assert run(setup=setup).verify_runs == 0
    (tmp_path / "library/dependency").write_text("2")
    assert run(setup=setup).verify_runs == first.verify_runs
