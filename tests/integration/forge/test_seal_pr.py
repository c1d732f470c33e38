"""`wfm memory seal --pr` on a protected default branch."""

import json

import pytest

import wfm
from wfm.forges.pull_requests import ForeignCommitsError
from wfm.memory.seal import BRANCH, propose_seal


@pytest.fixture
def project(hosted):
    wfm.init(cwd=hosted.project.root)
    hosted.project.commit()
    hosted.push()
    hosted.protect("main")
    return hosted.project


def merge_a_task(hosted, title):
    clone, branch = hosted.clone(), title.lower().replace(" ", "-")
    clone.git("switch", "-qc", branch)
    for command in (["task", "start", title], ["task", "done"]):
        assert clone.wfm(*command).returncode == 0
    clone.commit()
    hosted.push(branch, clone)
    hosted.merge(hosted.forge.open_pull(branch, "main", title, "").number, "squash")


def test_one_pull_request_keeps_the_summaries_current(hosted, project):
    assert propose_seal(cwd=project.root).pull_request is None
    merge_a_task(hosted, "Add retries")
    project.git("switch", "-qc", "elsewhere")
    before = project.write({".cline/core/progress.md": "Unsaved.\n"}).snapshot()

    done = project.wfm("memory", "seal", "--pr", "--json", cwd=".cline")
    told = json.loads(done.stdout)
    assert (done.returncode, told["problems"], project.snapshot()) == (0, [], before)
    assert propose_seal(cwd=project.root).pull_request.action == "unchanged"
    merge_a_task(hosted, "Add backoff")
    updated = propose_seal(cwd=hosted.clone("--depth=1").root).pull_request
    assert (updated.number, updated.action) == (told["pull_request"]["number"], "updated")

    hosted.merge(updated.number, "squash")
    clone = hosted.clone()
    progress = (clone.root / ".cline/core/progress.md").read_text()
    assert all(title in progress for title in ("Add retries", "Add backoff"))
    assert clone.wfm("memory", "seal").returncode == 0
    assert clone.git("status", "--porcelain") == ""
    assert propose_seal(cwd=project.root).pull_request is None
    assert hosted.forge.pulls(only_open=True) == []


def test_it_is_closed_once_main_has_been_sealed_otherwise(hosted, project):
    merge_a_task(hosted, "Add retries")
    number = propose_seal(cwd=project.root).pull_request.number
    clone = hosted.clone()
    clone.wfm("memory", "seal")
    clone.commit()
    hosted.push("by-hand", clone)
    hosted.merge(hosted.forge.open_pull("by-hand", "main", "Seal", "").number)
    assert propose_seal(cwd=project.root).pull_request.action == "closed"
    assert hosted.forge.pull(number).state == "closed"


def test_a_persons_commit_on_the_branch_is_kept(hosted, project):
    merge_a_task(hosted, "Add retries")
    propose_seal(cwd=project.root)
    clone = hosted.clone("--branch", BRANCH)
    mine = clone.commit({"mine": ""})
    hosted.push(BRANCH, clone)
    with pytest.raises(ForeignCommitsError):
        propose_seal(cwd=project.root)
    assert hosted.forge.remote.tip(BRANCH) == mine


def test_tidy_keeps_a_pull_request_of_its_own(hosted, project):
    clone = hosted.clone()
    clone.git("switch", "-qc", "notes")
    clone.commit({f".cline/notes/{name}.md": "Tea is green\n" for name in "ab"})
    hosted.push("notes", clone)
    hosted.merge(hosted.forge.open_pull("notes", "main", "Notes", "").number, "squash")
    opened = wfm.tidy_memory(pr=True, cwd=project.root).pull_request
    assert wfm.tidy_memory(pr=True, cwd=project.root).pull_request.action == "unchanged"
    hosted.merge(opened.number, "squash")
    assert (hosted.clone().root / ".cline/archive/notes/b.md").is_file()
    assert wfm.tidy_memory(pr=True, cwd=project.root).pull_request is None
