"""What the installed hooks do, under real git commands."""

import os
import subprocess

import pytest

from wfm.memory import markers

from helpers.projects import change, statuses, tick

EMPTIED = {".cline/core/progress.md": ""}
COUNTED = 'echo "$5" >> ../starts; exec "$python" "$@"'


def editor(script):
    return {"env": os.environ | {"GIT_EDITOR": f"sh -c '{script}' -"}}


@pytest.mark.parametrize("how", [["-a"], [".cline/core/progress.md"], ["-i", ".cline"]])
def test_damage_is_stopped_though_git_stages_it_in_an_index_of_its_own(hooked, how):
    done = hooked.write(EMPTIED).attempt("commit", "-m", "Work", *how)
    assert (done.returncode, "progress.md: is empty" in done.stderr) == (1, True)


def test_commit_file_ignores_damage_that_is_staged_for_later(hooked):
    hooked.write(EMPTIED).git("add", ".")
    done = hooked.write({hooked.note: "Edited.\n"}).attempt("commit", "-qm", "Work", hooked.note)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "path", ["Memory-Bank/progress.md", "specs/meta/wfm.yaml", "out/actionable_findings.json"]
)
def test_the_first_commit_and_files_outside_cline_are_checked(banked, tmp_path, path):
    fresh = banked.create(tmp_path / "fresh")
    fresh.install()
    damaged = {path: "<<<<<<< a\n=======\n>>>>>>> b\n"}
    assert path in fresh.try_commit(damaged).stderr
    fresh.git("rm", "-f", path)
    assert fresh.try_commit({"app.txt": "app"}).returncode == 0
    assert path in fresh.try_commit(damaged).stderr


def test_two_worktrees_commit_at_once_with_partly_staged_files(hooked, tmp_path):
    hooked.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    side = type(hooked)(tmp_path / "side")
    leak, fine = f"Use {hooked.token}\n", "Fine.\n"
    for tree, staged, unstaged in ((hooked, fine, leak), (side, leak, fine)):
        tree.write({tree.note: staged}).git("add", ".")
        tree.write({tree.note: unstaged})
    commits = [subprocess.Popen(["git", "commit", "-qm", "W"], cwd=t.root) for t in (hooked, side)]
    assert [commit.wait() for commit in commits] == [0, 1]
    assert [(tree.root / tree.note).read_text() for tree in (hooked, side)] == [leak, fine]


def test_an_old_branch_without_a_bank_commits_silently(hooked):
    assert hooked.attempt("checkout", "-q", "-b", "old", "HEAD^").stderr == ""
    done = hooked.try_commit({"src/auth.py": "new\n"})
    assert (done.returncode, done.stderr, hooked.git("status", "--short")) == (0, "", "")


def test_a_graphical_client_runs_the_hook_and_hears_once_that_wfm_is_gone(banked, monkeypatch):
    python = banked.install_with_python('exec "$python" "$@"', monkeypatch)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    banked.open_task()
    assert "is empty" in banked.try_commit(EMPTIED).stderr
    python.unlink()
    done = banked.try_commit(EMPTIED)
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert "`wfm hooks install`" in done.stderr


@pytest.mark.parametrize(
    "fault",
    [
        'exec "$python" -m no_such_module',
        "kill -s SEGV $$",
        'exec "$python" -c "import runpy, wfm.memory.markers as m; m.find_damage = None; '
        "runpy.run_module('wfm.events', run_name='__main__')\" \"$5\"",
    ],
)
def test_a_fault_in_wfm_does_not_block_a_commit(banked, monkeypatch, fault):
    banked.install_with_python(fault, monkeypatch)
    done = banked.try_commit(EMPTIED)
    assert (done.returncode, "wfm: skipped pre-commit" in done.stderr) == (0, True)
    assert "Traceback" not in done.stderr


def test_no_module_of_the_repository_is_imported(hooked, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    planted = "open('../runs', 'w').write('ran')"
    done = hooked.try_commit({"wfm/__init__.py": planted, "json.py": planted, **EMPTIED})
    assert ("is empty" in done.stderr, hooked.lines("runs")) == (True, [])


@pytest.mark.parametrize("how", [["-m", "Work"], ["-nm", "Work"], ["-m", "#12 is fixed"], ["-v"]])
def test_a_commit_during_a_task_gets_one_trailer(hooked, how):
    task = hooked.open_task()
    typing = editor('(echo Work; cat "$1") > ../typed; cp ../typed "$1"')
    assert hooked.attempt("commit", "--allow-empty", *how, **typing).returncode == 0
    hooked.git("commit", "--allow-empty", "--amend", "--no-edit")
    amend = ("commit", "--allow-empty", "--amend", "--cleanup=whitespace", "--no-status")
    hooked.attempt(*amend, check=True, **editor("true"))
    assert hooked.message().splitlines()[1:] == ["", f"Wfm-Task: {task.id}"]


@pytest.mark.parametrize("how", [[], ["-m", ""], ["-s"], ["-v"], ["-t", "app.txt"], ["-em", ""]])
@pytest.mark.parametrize("untouched", ["true", ":"])
def test_a_trailer_does_not_turn_an_empty_message_into_a_commit(hooked, how, untouched):
    hooked.open_task()
    hooked.write({"new.txt": "new\n"}).git("add", "new.txt")
    done = hooked.attempt("commit", *how, env=os.environ | {"GIT_EDITOR": untouched})
    assert (done.returncode, "Aborting commit" in done.stderr) == (1, True)


def test_a_task_that_is_reopened_by_hand_is_noticed(hooked):
    task = hooked.open_task()
    hooked.write({task.path: task.text.replace('"open"', '"done"')})
    tick()
    hooked.try_commit({"app.txt": "new"})
    assert hooked.message() == "Work"
    hooked.write({task.path: task.text}).try_commit({"app.txt": "newer"})
    assert task.id in hooked.message()


def test_another_branchs_task_gives_no_trailer(hooked):
    hooked.git("checkout", "-b", "feature")
    hooked.open_task()
    hooked.git("checkout", "main")
    hooked.try_commit({"app.txt": "new"})
    assert hooked.message() == "Work"


def test_one_line_names_the_notes_that_a_commit_made_stale(hooked):
    assert hooked.try_commit({"app.txt": "new"}).stderr == ""
    hooked.git("mv", "src/auth.py", "src/login.py")
    assert hooked.attempt("commit", "-qm", "Move").stderr == (
        f"wfm: this commit made stale: {hooked.note} (src/auth.py moved to src/login.py)\n"
    )
    assert (hooked.try_commit({"app.txt": "newer"}).stderr, hooked.git("status", "-s")) == ("", "")


@pytest.mark.parametrize(("cited", "file"), [("lib/né.py", "lib/né.py"), ("lib/", "lib/a/b.py")])
def test_a_citation_added_by_hand_is_watched_at_once(hooked, cited, file):
    hooked.try_commit({file: "value = 1\n"})
    hooked.write({hooked.note: f"Look in `{cited}`.\n"})
    hooked.git("-c", f"core.hooksPath={os.devnull}", "commit", "-am", "Unseen by any hook")
    hooked.git("rm", file)
    assert f"{cited} is gone" in hooked.attempt("commit", "-qm", "Remove").stderr


def test_python_does_not_start_for_what_concerns_nothing_of_wfms(banked, monkeypatch):
    banked.commit({".cline/notes/layout.md": "The code is in `src/`.\n"})
    banked.install_with_python(COUNTED, monkeypatch)
    tick()
    banked.try_commit({"src/other.py": "0"})
    assert banked.lines("starts") == ["post-commit"]
    banked.git("checkout", "-b", "side")
    banked.try_commit({"src/other.py": "1", "src/auth.py.txt": "2"})
    banked.git("checkout", "main")
    banked.git("merge", "--no-ff", "side")
    assert banked.lines("starts") == ["post-commit"]


def test_a_checkout_and_a_merge_give_the_branchs_open_task_as_text(hooked):
    hooked.git("checkout", "-b", "feature")
    hooked.open_task("Add $(touch pwned) login", plan=["Write the form"])
    line = "wfm: open task: Add $(touch pwned) login; next: Write the form\n"
    assert hooked.attempt("checkout", "-q", "main").stderr == ""
    hooked.try_commit({"app.txt": "new"})
    assert hooked.attempt("checkout", "-q", "feature").stderr == line
    assert hooked.attempt("merge", "-q", "main").stderr == line
    assert hooked.attempt("checkout", "-q", "--", "app.txt").stderr == ""


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_rebase_is_quiet_and_adds_no_trailer(hooked, tmp_path, backend):
    hooked.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    side = type(hooked)(tmp_path / "side")
    side.git("mv", "src/auth.py", "src/login.py")
    side.git("commit", "-m", "Move")
    side.open_task()
    hooked.try_commit({"app.txt": "new"})
    done = side.attempt("rebase", backend, "main")
    assert (done.returncode, "wfm" in done.stderr, side.message()) == (0, False, "Move")


def test_implement_commits_its_fixes_and_its_record_through_the_hooks(hooked):
    hooked.with_values().commit({"specs/meta/wfm.yaml": ""})
    report = hooked.implement([change(0), change(1, "BAD")])
    assert (statuses(report), report.warnings) == ({"F0": "resolved", "F1": "failed"}, [])
    assert "events-" in hooked.git("diff", "--name-only", "main", report.branch)


@pytest.mark.parametrize(
    ("present", "blocks", "words", "clean"),
    [
        (True, "ab", "xx", True),
        (True, "ab", "xy", False),
        (False, "aa", "xx", True),
        (False, "ab", "xx", False),
    ],
)
def test_the_merge_driver_settles_blocks_and_outlives_wfm(
    banked, monkeypatch, present, blocks, words, clean
):
    def summary(word, block, ending):
        text = markers.with_block(f"{word}\n\n1\n2\n3\n".encode(), block)
        return {"summary.md": text + f"\n4\n5\n6\n{ending}\n".encode()}

    python = banked.install_with_python('exec "$python" "$@"', monkeypatch)
    banked.commit({".gitattributes": "summary.md merge=wfm\n", **summary("w", "old", "end")})
    banked.git("checkout", "-b", "side")
    banked.commit(summary(words[0], blocks[0], "theirs"))
    banked.git("checkout", "main")
    banked.commit(summary(words[1], blocks[1], "end"))
    if not present:
        python.unlink()
    done, merged = banked.attempt("merge", "side"), (banked.root / "summary.md").read_text()
    assert (done.returncode == 0, "<<<<<<<" not in merged) == (clean, clean)
    assert merged.endswith("theirs\n")
