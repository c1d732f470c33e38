"""Installing beside the hooks that are there already."""

import json
import sys

import pytest

from helpers.projects import require

COUNT = "echo ran >> ../runs"
EMPTIED = {".cline/core/progress.md": ""}


def git_files(project):
    git_dir = project.root / ".git"
    files = [git_dir / "config", *git_dir.glob("hooks*/**/*"), *git_dir.glob("wfm/*")]
    return {
        file: file.readlink() if file.is_symlink() else (file.read_bytes(), file.stat().st_mode)
        for file in files
        if file.is_symlink() or file.is_file()
    }


def executable(project, name, text):
    project.write({name: text})
    (project.root / name).chmod(0o755)


def local_hook(entry):
    hook = {"id": "own", "name": "own", "entry": entry, "language": "system", "always_run": True}
    return {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})}


def test_an_existing_hook_runs_once_and_is_restored_byte_for_byte(banked):
    banked.hook("pre-commit", COUNT)
    before = git_files(banked)
    banked.install()
    banked.install()
    (banked.root / ".git/hooks/pre-commit").unlink()
    banked.install()
    assert banked.try_commit({banked.note: "Edited.\n"}).returncode == 0
    assert banked.lines("runs") == ["ran"]
    assert banked.wfm("hooks", "uninstall").returncode == 0
    assert git_files(banked) == before
    assert banked.wfm("hooks", "uninstall").stdout == "Nothing was installed.\n"


@pytest.mark.parametrize(
    "hook",
    [
        '#!/bin/sh\nexec "$(dirname "$0")/helpers/pre-commit"',
        '#!/bin/sh\nexec "$(dirname "$0")/helpers/$(basename "$0")"',
        '#!/bin/sh\nexec "$(dirname "$0")/../../scripts/$(basename "$0")"',
        '#!/bin/sh\nexec "$(dirname "$(dirname "$(dirname "$0")")")/scripts/pre-commit"',
        "scripts/pre-commit",
        f"#!{sys.executable}\nimport os, pathlib\nme = pathlib.Path(__file__).resolve()\n"
        "os.execv(me.parent / 'helpers' / me.name, ['helper'])",
    ],
)
def test_a_hook_finds_its_script_and_can_stop_a_commit(banked, hook):
    executable(banked, ".git/hooks/pre-commit", hook)
    banked.install()
    for script in (".git/hooks/helpers/pre-commit", "scripts/pre-commit"):
        executable(banked, script, f"#!/bin/sh\n{COUNT}\n! grep -q banned app.txt\n")
    assert banked.try_commit({"app.txt": "fine"}).returncode == 0
    assert banked.try_commit({"app.txt": "banned"}).returncode == 1
    assert banked.lines("runs") == ["ran", "ran"]


def test_symlinked_hooks_keep_their_names_and_arguments(banked):
    executable(banked, "scripts/all", '#!/bin/sh\necho "$(basename "$0") $1" >> ../runs\n')
    banked.commit()
    hooks = banked.root / ".git/hooks"
    (hooks / "pre-commit").symlink_to("../../scripts/all")
    (hooks / "post-commit").symlink_to("pre-commit")
    (hooks / "post-rewrite").symlink_to("pre-commit")
    before = git_files(banked)
    banked.install()
    banked.git("commit", "--amend", "--no-edit")
    assert banked.lines("runs") == ["pre-commit ", "post-commit ", "post-rewrite amend"]
    banked.wfm("hooks", "uninstall")
    assert (git_files(banked), banked.git("status", "--short")) == (before, "")


def test_a_disabled_hook_stays_disabled(banked):
    banked.write({".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"}).install()
    assert banked.try_commit({"app.txt": "new"}).returncode == 0


def test_a_hook_that_overwrote_the_shim_is_chained_and_the_older_one_is_kept(banked):
    banked.hook("pre-commit", "echo first >> ../runs")
    banked.install()
    banked.hook("pre-commit", "echo second >> ../runs")
    assert banked.firing_hooks()["pre-commit"] is False
    assert "pre-commit.replaced-1" in banked.install().stdout
    assert (banked.try_commit(EMPTIED).returncode, banked.lines("runs")) == (1, ["second"])
    banked.wfm("hooks", "uninstall")
    assert "first" in (banked.root / ".git/hooks/pre-commit.replaced-1").read_text()


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
@pytest.mark.parametrize("order", ["manager wfm", "wfm manager", "manager wfm manager wfm"])
def test_beside_pre_commit_every_hook_runs_once(banked, manager, order):
    require(manager)
    banked.commit(local_hook("sh -c 'echo managed >> ../runs; ! grep -q banned app.txt'"))
    banked.hook("pre-commit", COUNT)
    for tool in order.split():
        banked.install() if tool == "wfm" else banked.run(manager, "install", check=True)
    assert all(banked.firing_hooks().values())
    assert banked.try_commit({"app.txt": "fine"}).returncode == 0
    assert banked.lines("runs") == ["ran", "managed"]
    assert "is empty" in banked.write(EMPTIED).attempt("commit", "-am", "Work").stderr
    banked.git("checkout", ".")
    assert banked.try_commit({"app.txt": "banned"}).returncode == 1
    banked.wfm("hooks", "uninstall")
    assert COUNT in (banked.root / ".git/hooks/pre-commit.legacy").read_text()


def test_beside_lefthook_both_run_and_doctor_notices_a_takeover(banked):
    require("lefthook")
    banked.commit({"lefthook.yml": f"pre-commit:\n  commands:\n    own:\n      run: {COUNT}\n"})
    for turn in (1, 2, 3):
        banked.run("lefthook", "install", check=True)
        assert banked.firing_hooks()["pre-commit"] is False
        banked.install()
        assert banked.try_commit({"app.txt": str(turn)}).returncode == 0
        assert (len(banked.lines("runs")), banked.firing_hooks()["pre-commit"]) == (turn, True)
    assert "is empty" in banked.try_commit(EMPTIED).stderr


def test_a_hooks_folder_that_repositories_share_is_not_written(banked, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    banked.git("config", "--global", "core.hooksPath", str(shared))
    assert str(shared / "pre-commit") in banked.install().stdout
    assert list(shared.iterdir()) == []


def test_hooks_survive_moving_the_repository(hooked, tmp_path):
    hooked.root = hooked.root.rename(tmp_path / "moved")
    assert "is empty" in hooked.try_commit(EMPTIED).stderr
