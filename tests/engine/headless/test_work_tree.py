"""A run's work tree has a repository of its own, and deleting it loses nothing."""

import json
import re
import shutil
from pathlib import Path

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.headless_runs import agent, prompts_sent, run_headless, run_json
from helpers.projects import Project
from helpers.runs import define

ONE = "phases: [id: a]"
WAITS = "phases: [{id: a, gates: [approval: true]}]"
FILL = "git submodule -q update --init --recursive"


def kept(project, *args):
    """The refs that wfm has saved commits under."""
    return project.git(*args, "for-each-ref", "--format=%(refname)", "refs/wfm").split()


def contents(project, refs, path, *args):
    shown = (project.run("git", *args, "show", f"{ref}:{path}").stdout for ref in refs)
    return {text.decode().strip() for text in shown} - {""}


@pytest.fixture
def with_submodules(project):
    """`lib`, and `lib/deep` inside it."""
    project.git("config", "--global", "protocol.file.allow", "always")
    deep, lib = (Project.create(project.root.with_name(name)) for name in ("deep", "lib"))
    deep.commit({"data": "old\n"})
    lib.git("submodule", "-q", "add", str(deep.root), "deep")
    lib.commit({"data": "old\n"})
    project.git("submodule", "-q", "add", str(lib.root), "lib")
    project.commit({CONFIG_PATH: json.dumps({"commands": {"setup": FILL}})})
    return project


def test_no_gate_setup_or_agent_reaches_the_users_stash_refs_or_configuration(project):
    harm = (
        "git stash -q; git stash pop -q; git branch -qD mine; git tag -f v1; "
        "git config user.name X; git config --global user.email x@x; true"
    )
    project.commit({"f": "", CONFIG_PATH: json.dumps({"commands": {"setup": harm}})})
    define(project, f"phases: [{{id: a, gates: [passes: '{harm}']}}]").git("branch", "mine")
    project.write({"f": "private"}).git("stash", "-q")
    before = project.git("for-each-ref"), project.git("config", "--list")
    now = run_headless(project, {"a": f"touch work; {harm}"})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"")
    assert "X" not in project.git("log", "--format=%an", now.branch).split()
    project.git("branch", "-D", now.branch)
    assert (project.git("for-each-ref"), project.git("config", "--list")) == before


def test_commits_off_the_branch_get_refs_that_the_ending_names(project):
    define(project.write({"f": "old\n"}), ONE)
    script = (
        "echo stashed > f; git stash -q; echo again > f; git stash -q; "
        "git switch -qc side; echo side > f; git commit -qam s; git switch -q -; "
        "git switch -q --detach; echo loose > f; git commit -qam l; git switch -q -"
    )
    now = run_headless(project, {"a": script})
    assert contents(project, kept(project), "f") == {"stashed", "again", "side", "loose"}
    assert all(ref in now.notices[0] for ref in kept(project))
    assert (project.branches(), project.git("stash", "list")) == (["main", now.branch], "")


def test_commits_in_submodules_outlive_the_work_tree(with_submodules):
    project = define(with_submodules, ONE)
    script = "cd lib; echo new | tee data > deep/data; git -C deep commit -qam d; git commit -qam l"
    now = run_headless(project, {"a": f"{script}; touch x.pyc"})
    assert (now.status, now.work_tree) == ("completed", None)
    commit = project.git("rev-parse", f"{now.branch}:lib")
    assert project.git("-C", "lib", "rev-parse", *kept(project, "-C", "lib")) == commit
    # The user has no repository for the inner one.
    (bare,) = re.findall(r"lib/deep are kept in (\S+),", " ".join(now.notices))
    inner = project.git("-C", "lib", "rev-parse", f"{commit}:deep")
    assert project.git("-C", bare, "rev-parse", *kept(project, "-C", bare)) == inner


def test_a_submodules_uncommitted_work_is_refused_and_survives_an_abort(with_submodules):
    project = define(with_submodules, ONE)
    script = 'echo new > lib/data; ! grep -q uncommitted "$OUT/a.prompts"'
    assert run_headless(project, {"a": script}).status == "paused"
    assert "the submodule lib has uncommitted work" in prompts_sent(project, "a")
    assert run_json(project, "abort")[1]["work_tree"] is None
    assert contents(project, kept(project, "-C", "lib"), "data", "-C", "lib") == {"new"}


def test_an_abort_keeps_all_that_a_person_has_left_in_the_tree(project):
    now = run_headless(define(project.write({".gitignore": "notes\n"}), WAITS), {"a": "true"})
    Project(Path(now.work_tree)).write({"edit": "mine", "notes/n": "ignored"})
    Project.create(Path(now.work_tree, "inner")).commit({"f": "nested"})
    told = " ".join(run_json(project, "abort")[1]["notices"])
    assert project.show(now.branch, "edit") == b"mine"
    (bare,) = re.findall(r"inner are kept in (\S+),", told)
    assert contents(project, kept(project, "-C", bare), "f", "-C", bare) == {"nested"}
    (folder,) = re.findall(r"files that are not on the branch are kept in (\S+):", told)
    assert [file.read_text() for file in Path(folder).glob("*/notes/n")] == ["ignored"]
    assert not Path(now.work_tree, ".git").exists()


def test_the_tree_stays_if_its_commits_cannot_be_saved(project):
    now = run_headless(define(project.write({"f": ""}), WAITS), {"a": "git init -q in; touch in/f"})
    state = project.root.parent / "home/.local/state/wfm"
    blocker = state / Path(now.work_tree).parents[2].name / "kept"
    blocker.parent.mkdir(parents=True, exist_ok=True)
    blocker.touch()
    done = project.wfm("abort")
    assert (done.returncode, "could not be saved" in done.stderr) == (1, True)
    assert Path(now.work_tree, "in/f").exists()
    blocker.unlink()
    assert wfm.resume(run=now.run, cwd=project.root).work_tree is None


def test_a_read_only_folder_does_not_keep_the_tree(project):
    gate = "mkdir -p out/in; touch out/in/f; chmod a-w out/in out"
    define(project, f"phases: [{{id: a, gates: [passes: '{gate}']}}]")
    args = ("run", "x", "--workflow", "flow", "--agent", agent(project, a="touch work"))
    done = project.wfm_unprivileged(*args)
    assert done.returncode == 0, done.stderr
    assert not list(project.root.parent.glob("home/.cache/wfm/*/runs/*/*/out"))


def test_a_branch_that_the_user_has_checked_out_waits_and_then_takes_their_commit(project):
    now = run_headless(define(project, WAITS), {"a": "touch work"})
    project.git("switch", "-q", now.branch)
    theirs = project.commit({"theirs": ""})
    code, paused = run_json(project, "approve")
    assert (code, "is checked out" in paused["message"]) == (3, True)
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--short")) == (theirs, "")
    project.git("switch", "-q", "main")
    assert wfm.resume(cwd=project.root).status == "completed"
    assert project.show(now.branch, "work") == project.show(now.branch, "theirs") == b""


def test_a_branch_that_the_user_has_moved_is_left_and_a_deleted_one_comes_back(project):
    now = run_headless(define(project, WAITS), {"a": "touch work"})
    project.git("branch", "-f", now.branch, "main")
    assert "was moved" in run_json(project, "approve")[1]["message"]
    assert project.git("rev-parse", now.branch) == project.git("rev-parse", "main")
    project.git("branch", "-D", now.branch)
    assert wfm.resume(cwd=project.root).status == "completed"
    assert project.show(now.branch, "work") == b""


def test_commands_typed_inside_the_work_tree_reach_the_branch(project):
    now = run_headless(define(project, WAITS), {"a": "true"})
    tree = Project(Path(now.work_tree)).write({"edit": "mine"})
    assert run_json(tree, "status")[1]["run"] == now.run
    assert run_json(tree, "approve")[1]["status"] == "completed"
    assert project.show(now.branch, "edit") == b"mine"
    assert project.show(now.branch, f"{now.folder}/status.md")


def test_a_linked_work_tree_continues_with_its_uncommitted_work(with_submodules):
    project = define(with_submodules, "phases: [{id: a, gates: [approval: true]}, id: b]")
    now = run_headless(project, {"a": "touch work", "b": "git stash pop; git config user.name X"})
    root, made = Path(now.work_tree), project.root.with_name("made")
    root.rename(made)
    shutil.rmtree(root.with_name(".repository"))
    root.with_name("setup.json").unlink()
    project.git("worktree", "add", "-q", str(root), now.branch)
    shutil.copytree(made / now.folder, root / now.folder, dirs_exist_ok=True)
    Project(root).git(*FILL.split()[1:])
    commit = Project(root / "lib").commit({"data": "new\n"})
    (root / "edit").write_text("mine")
    project.write({CONFIG_PATH: "{}"}).git("stash", "-q")
    assert run_json(project, "approve")[1]["status"] == "completed"
    assert project.show(now.branch, "edit") == b"mine"
    assert project.git("rev-parse", f"{now.branch}:lib") == commit
    assert project.git("-C", "lib", "rev-parse", *kept(project, "-C", "lib")) == commit
    assert project.git("stash", "list")
    assert project.git("config", "user.name") != "X"
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_gate_that_writes_to_the_checkout_is_reported(project):
    define(project, f"phases: [{{id: a, gates: [passes: touch {project.root}/stray]}}]")
    now = run_headless(project, {"a": "true"})
    assert (now.exit_code, "stray" in now.notices[-1]) == (1, True)


@pytest.mark.parametrize("decision", ["approve", "skip"])
def test_a_gate_that_writes_to_the_checkout_after_a_decision_is_reported(project, decision):
    later = f"{{id: b, run: 'true', gates: [passes: touch -a {project.root}/stray]}}"
    define(project, f"phases: [{{id: a, gates: [approval: true]}}, {later}, id: c]")
    assert run_headless(project, {"a": "true"}).exit_code == 3
    code, now = run_json(project, decision)
    assert (code, now["status"], now["checkout_changes"]) == (1, "completed", ["stray"])
    assert sum("stray" in notice for notice in now["notices"]) == 1


def test_an_edit_after_the_end_is_kept_and_off_the_branch(project):
    now = run_headless(define(project, WAITS), {"a": "true"})
    tree = Project(Path(now.work_tree))
    tree.wfm("approve")
    tree.write({"late": "unchecked"})
    assert wfm.resume(run=now.run, cwd=project.root).work_tree is None
    assert contents(project, [now.branch], "late") == set()
    assert contents(project, kept(project), "late") == {"unchecked"}


def test_a_hook_sees_a_run_whose_setup_cannot_fetch_the_new_submodule_commit(with_submodules):
    seen = with_submodules.root.with_name("seen")
    define(with_submodules, ONE).hook("pre-commit", f"git diff --cached --name-only > {seen}")
    now = run_headless(with_submodules, {"a": "git -C lib commit -q --allow-empty -m new"})
    assert (now.status, seen.read_text()) == ("completed", "lib\n")


def test_an_agent_that_replaces_the_repository_loses_nothing(project):
    now = run_headless(define(project, ONE), {"a": "rm .git; git init -q; touch work"})
    assert (now.status, project.show(now.branch, "work")) == ("completed", b"")


def test_the_users_garbage_collection_does_not_block_the_end(project):
    define(project.write({"f": ""}), WAITS).git("switch", "-qc", "old")
    project.commit({"gone": ""})
    project.git("switch", "-q", "main")
    now = run_headless(project, {"a": "echo stashed > f; git stash -q; touch work"})
    project.git("branch", "-D", "old")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    assert run_json(project, "approve")[1]["status"] == "completed"
    assert project.show(now.branch, "work") == b""
    assert contents(project, kept(project), "f") == {"stashed"}


def test_a_new_submodule_and_one_that_status_ignores_reach_the_branch(with_submodules):
    project = define(with_submodules, ONE)
    project.git("config", "submodule.lib.ignore", "all")
    script = 'git submodule -q add "$OUT/deep" new; git -C lib commit -q --allow-empty -m l'
    now = run_headless(project, {"a": script})
    changed = project.git(
        "diff-tree", "--name-only", "--ignore-submodules=none", "main", now.branch
    )
    assert changed.split() == [".gitmodules", "lib", "new", "specs"]


def test_an_analysis_that_moves_a_submodule_or_hides_an_edit_is_rolled_back(with_submodules):
    project = define(with_submodules.write({"f": ""}), f"kind: analysis\n{ONE}")
    hide = "git update-index --skip-worktree f; echo new > f"
    now = run_headless(project, {"a": f"git -C lib commit -q --allow-empty -m l; {hide}"})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"")
    assert project.git("rev-parse", f"{now.branch}:lib") == project.git("rev-parse", "main:lib")
