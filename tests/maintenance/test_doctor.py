import json

import pytest

import wfm
from wfm.cli import main
from wfm.maintenance.doctor import diagnose


def diagnosis(project, *options):
    done = project.wfm("doctor", "--json", *options)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["healthy"] else 1)
    return report


def test_a_repository_without_a_bank_or_hooks_is_healthy(project):
    report = diagnosis(project)
    assert (report["healthy"], report["bank"]) == (True, None)
    assert not any(hook["installed"] for hook in [*report["hooks"], report["merge_driver"]])
    assert "`wfm init`" in project.wfm("doctor").stdout


def test_the_probe_runs_no_hook_of_the_users_and_changes_nothing(banked):
    banked.commit({".gitattributes": ".cline/memory-index.md merge=wfm\n"})
    banked.hook("post-commit", "echo ran >> ../runs")
    banked.install()
    before, report = banked.snapshot(), diagnosis(banked)
    assert all(hook["fires"] for hook in [*report["hooks"], report["merge_driver"]])
    assert (report["healthy"], banked.lines("runs"), banked.snapshot()) == (True, [], before)


def test_hooks_that_are_installed_but_do_not_run_are_reported(banked, monkeypatch):
    python = banked.install_with_python('exec "$python" "$@"', monkeypatch)
    (banked.root / ".git/hooks/post-merge").chmod(0o644)
    report = diagnosis(banked)
    assert [hook["name"] for hook in report["hooks"] if not hook["fires"]] == ["post-merge"]
    assert ".gitattributes" in report["merge_driver"]["problem"]
    python.unlink()
    report = diagnosis(banked)
    states = {(hook["installed"], hook["fires"]) for hook in report["hooks"]}
    assert (report["healthy"], states) == (False, {(True, False)})
    assert "does not reach wfm" in report["merge_driver"]["problem"]


def test_damage_is_reported(banked):
    report = diagnosis(banked.write({banked.note: ""}))
    assert (report["healthy"], report["problems"]) == (
        False,
        [{"path": banked.note, "kind": "emptied"}],
    )


def test_fix_rewrites_a_moved_path(banked):
    banked.git("mv", "src/auth.py", "src/login.py")
    banked.commit()
    assert "src/auth.py moved to src/login.py" in banked.wfm("doctor").stdout
    report = diagnosis(banked, "--fix")
    assert [note["now"] for note in report["fixed"]] == ["src/login.py"]
    assert (report["stale"], report["problems"]) == ([], [])
    assert "`src/login.py`" in (banked.root / banked.note).read_text()


def test_no_fix_is_offered_for_history_which_is_never_rewritten(banked, monkeypatch):
    monkeypatch.chdir(banked.root)
    wfm.record_error("`src/auth.py` cannot be imported")
    banked.commit()
    banked.git("mv", "src/auth.py", "src/login.py")
    banked.commit()
    assert diagnose().can_fix
    diagnose(fix=True)
    assert (diagnose().stale, diagnose().can_fix) == ([], False)


@pytest.mark.parametrize(
    ("version", "exit_code"),
    [("2.9.5", 1), ("2.32.1 (Apple Git-133)", 1), ("2.33.0", 0), ("3.0.0.windows.1", 0)],
)
def test_a_git_that_is_too_old(project, monkeypatch, capsys, version, exit_code):
    monkeypatch.setattr("wfm.git.environment._version_output", lambda *_: f"git version {version}")
    monkeypatch.chdir(project.root)
    assert main.run_command(["doctor"]) == exit_code
    assert ("needs 2.33 or newer" in capsys.readouterr().out) == bool(exit_code)
