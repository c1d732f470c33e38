"""`wfm prune`."""

import shutil

import pytest
from dashboard.reading import Page
from learning.sample_runs import answer, play, prepare

import wfm
from wfm import user_dirs
from wfm.git.repo import Repo
from wfm.learning import history
from wfm.learning.history import PRUNED_PATH
from wfm.learning.learn import learn
from wfm.learning.suggestions import suggest
from wfm.locks import claim_slot
from wfm.maintenance.prune import prune
from wfm.paths import SESSIONS_PATH
from wfm.proof import store

from helpers.projects import CHECKOUT, change, tick
from helpers.runs import RunDriver, define


@pytest.fixture
def flow(project):
    return prepare(project)


def past(project):
    return history.load(Repo.discover(project.root))


def present(project):
    return {folder.name for folder in (project.root / SESSIONS_PATH).glob("*/*")}


def test_a_clone_learns_the_same_after_it(flow, tmp_path):
    runs = [play(flow, refusals=1) for _ in range(3)]
    learn(cwd=flow.root)
    flow.commit()
    learned, known, files = answer(flow, "learn"), past(flow), flow.snapshot()
    assert prune(1, cwd=flow.root).runs == []
    assert prune(0, dry_run=True, cwd=flow.root).runs == runs
    assert flow.snapshot() == files

    assert "Deleted 3 runs" in flow.wfm("prune", "--older-than", 0, cwd="src").stdout
    assert present(flow) == set()
    assert learned["patterns"]
    assert answer(flow, "learn") == learned
    flow.git("add", "-A")
    assert flow.wfm("check").returncode == 0
    assert flow.wfm("dashboard", "--json").returncode == 0
    flow.commit()
    flow.git("clone", "-q", ".", str(tmp_path / "clone"))
    assert history.load(Repo.discover(tmp_path / "clone")) == known


def test_what_it_has_cleared_is_neither_shown_nor_suggested(project):
    old = RunDriver(define(project.with_values(), "kind: analysis\nphases: [id: look]"))
    old.do("look", findings=[change(0, severity="LOW")])
    project.commit()
    assert prune(0, cwd=project.root).runs == [old.id]
    assert suggest(cwd=project.root) == []
    new = RunDriver(project)
    page = Page(project)
    assert page.result.warnings == []
    assert (f"run-{new.id}" in page, f"run-{old.id}" in page) == (True, False)


def test_what_is_still_needed_stays_and_is_named(flow):
    landed = flow.with_values().implement([change(0)])
    flow.git("merge", "-q", landed.branch)
    define(flow, "phases: [{id: inner, workflow: flow}, {id: more}]", "outer")
    RunDriver(flow, "outer").submit("Done.")
    flow.commit()
    (child,) = (run.run for run in past(flow).runs)
    fresh, before = play(flow), present(flow)
    assert prune(0, cwd=flow.root).kept == {
        landed.run: "`wfm revert` needs it",
        child: "part of a run that stays",
        fresh: "not committed",
    }
    assert present(flow) == before


def test_a_branch_clears_no_run(flow):
    run = play(flow)
    flow.commit()
    flow.git("switch", "-qc", "topic")
    assert "default branch" in prune(0, cwd=flow.root).kept[run]
    assert flow.git("status", "--porcelain") == ""


def test_two_clones_that_both_prune_merge_and_count_each_run_once(flow):
    play(flow)
    flow.commit()
    other = flow.clone()
    for each in (flow, other):
        assert prune(0, cwd=each.root).runs
        each.commit()
    flow.git("pull", "-q", "--no-rebase", "--no-edit", str(other.root))
    assert len(past(flow).runs) == 1


def test_save_commits_it_and_a_clone_that_pulls_it_clears_its_own_part(flow, tmp_path):
    play(flow)
    learn(cwd=flow.root)
    wfm.save(cwd=flow.root)
    assert flow.git("status", "--porcelain") == ""
    flow.git("clone", "-q", ".", str(clone := tmp_path / "clone"))
    prune(0, cwd=clone)
    wfm.save(cwd=clone)
    flow.git("pull", "-q", str(clone))
    flow.write({"specs/meta/.wfm-partial": "half"})
    assert present(flow)
    prune(0, cwd=flow.root)
    assert (present(flow), flow.git("status", "-s"), len(past(flow).runs)) == (set(), "", 1)


def test_the_copy_of_a_headless_run_goes_when_its_branch_has_gone(flow):
    now = wfm.run("Fix", workflow="flow", agent="cmd:echo Done", cwd=flow.root)
    copies = user_dirs.cache_directory(flow.root / ".git") / "runs"
    wfm.history(cwd=flow.root)
    assert (prune(0, cwd=flow.root).runs, any(copies.iterdir())) == ([], True)
    flow.git("branch", "-D", now.branch)
    assert (prune(90, cwd=flow.root).cache_files > 0, any(copies.iterdir())) == (True, False)


def test_only_a_scratch_tree_that_nobody_holds_is_cleared(flow):
    slots = user_dirs.cache_directory(flow.root / ".git") / "trees"
    with claim_slot(slots) as held:
        for tree in (held / "live", slots / "1/dead"):
            flow.git("worktree", "add", "-q", "--detach", str(tree))
        assert prune(90, cwd=flow.root).scratch_trees == 1
    listed = flow.git("worktree", "list")
    assert ("/live" in listed, "/dead" in listed) == (True, False)


def test_format_1_opens_and_a_newer_one_is_named(project):
    shutil.copytree(CHECKOUT / "tests/samples/format-1/pruned", project.root, dirs_exist_ok=True)
    project.commit({f"{PRUNED_PATH}/newer.json": '{"format": 2}'})
    found = past(project)
    assert [(run.workflow, run.outcome) for run in found.runs] == [("flow", "completed")]
    assert "upgrade wfm" in found.warnings[0]


def test_old_proofs_are_deleted(project):
    project.commit({"a.py": ""})
    store.save(repo := Repo.discover(project.root), "tree", "", {"proved": True})
    assert (prune(1, cwd=project.root).cache_files, bool(store.load(repo, "tree"))) == (0, True)
    tick()
    assert (prune(0, cwd=project.root).cache_files, store.load(repo, "tree")) == (1, None)
