"""From real runs to a pull request on a real Gitea, and back."""

import pytest
from forges.hosting import MAINTAINER
from learning.sample_runs import answer, play, prepare

from helpers.runs import RunDriver

ADVICE = "Learned from earlier runs"


@pytest.fixture
def with_refusals(hosted):
    """The same gate has refused in each of three runs, whose records are pushed."""
    prepare(hosted.project)
    for _ in range(3):
        play(hosted.project, refusals=2)
    hosted.project.commit()
    hosted.push()
    return hosted


def on_schedule(hosted):
    """What CI does, in a clone that it then throws away."""
    clone = hosted.clone("--depth=1")
    answer(clone, "learn")
    answer(clone, "proposals", "open", "--all")
    return [(p["status"], p["why"]) for p in answer(clone, "proposals", "sync")["proposals"]]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_repeated_failures_become_one_pull_request_that_the_next_run_gains_from(
    with_refusals, method
):
    project = with_refusals.project
    (proposal,) = answer(project, "learn")["proposals"]
    before = project.snapshot()
    for _ in range(2):
        (opened,) = answer(project, "proposals", "open", proposal["id"])["proposals"]
    (pull,) = with_refusals.forge.pulls()
    assert (pull.url, pull.head) == (opened["url"], opened["branch"])
    assert project.snapshot() == before

    with_refusals.merge(pull.number, method)
    with_refusals.pull()  # Past the records that `learn` left untracked, and with no `sync`.
    (merged,) = answer(project, "learn")["proposals"]
    assert (merged["status"], merged["version"]) == ("approved", "1.1.0")
    run = RunDriver(project)
    assert ADVICE in run.now.prompt
    run.do("repair")
    (synced,) = answer(project, "proposals", "sync")["proposals"]
    assert synced["comparison"]["runs_after"] == [run.id]
    assert on_schedule(with_refusals) == [("approved", None)]
    assert len(with_refusals.forge.pulls()) == 1


def test_a_closed_one_is_not_raised_again_even_by_clones_that_keep_nothing(with_refusals):
    assert on_schedule(with_refusals) == on_schedule(with_refusals) == [("pending", None)]
    (pull,) = with_refusals.forge.pulls()
    with_refusals.close(pull.number, "That gate is meant to be strict.")
    with_refusals.forge_of(MAINTAINER).delete_branch(pull.head)

    play(with_refusals.project, refusals=2)
    with_refusals.project.commit()
    with_refusals.push()
    assert on_schedule(with_refusals) == [("rejected", "That gate is meant to be strict.")]
    assert [each.state for each in with_refusals.forge.pulls()] == ["closed"]
    assert ADVICE not in RunDriver(with_refusals.project).now.prompt


def test_a_pull_request_follows_an_edit_of_its_workflow(with_refusals):
    on_schedule(with_refusals)
    file = with_refusals.project.root / "specs/meta/flow_workflow.md"
    with_refusals.project.commit({file: file.read_text().replace("Do repair.", "Fix it.")})
    with_refusals.push()
    answer(with_refusals.clone("--depth=1"), "proposals", "sync")
    (pull,) = with_refusals.forge.pulls()
    with_refusals.merge(pull.number, "squash")
    with_refusals.pull()
    assert f"Fix it.\n\n{ADVICE}" in file.read_text()
