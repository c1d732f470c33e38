"""From real runs to a pull request on a real Gitea, and back."""

import pytest
from forges.hosting import MAINTAINER
from learning.playing import answer, play, prepare

from helpers.runs import Player

ADVICE = "Learned from earlier runs"


@pytest.fixture
def troubled(hosted):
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
def test_repeated_failures_become_one_pull_request_that_the_next_run_gains_from(troubled, method):
    project = troubled.project
    (proposal,) = answer(project, "learn")["proposals"]
    before = project.snapshot()
    for _ in range(2):
        (opened,) = answer(project, "proposals", "open", proposal["id"])["proposals"]
    (pull,) = troubled.forge.pulls()
    assert (pull.url, pull.head) == (opened["url"], opened["branch"])
    assert project.snapshot() == before

    troubled.merge(pull.number, method)
    troubled.pull()  # Past the records that `learn` left untracked, and with no `sync`.
    (merged,) = answer(project, "learn")["proposals"]
    assert (merged["status"], merged["version"]) == ("approved", "1.1.0")
    run = Player(project)
    assert ADVICE in run.now.prompt
    run.do("repair")
    (synced,) = answer(project, "proposals", "sync")["proposals"]
    assert synced["comparison"]["runs_after"] == [run.id]
    assert on_schedule(troubled) == [("approved", None)]
    assert len(troubled.forge.pulls()) == 1


def test_a_closed_one_is_not_raised_again_even_by_clones_that_keep_nothing(troubled):
    assert on_schedule(troubled) == on_schedule(troubled) == [("pending", None)]
    (pull,) = troubled.forge.pulls()
    troubled.close(pull.number, "That gate is meant to be strict.")
    troubled.forge_of(MAINTAINER).delete_branch(pull.head)

    play(troubled.project, refusals=2)
    troubled.project.commit()
    troubled.push()
    assert on_schedule(troubled) == [("rejected", "That gate is meant to be strict.")]
    assert [each.state for each in troubled.forge.pulls()] == ["closed"]
    assert ADVICE not in Player(troubled.project).now.prompt


def test_a_pull_request_follows_an_edit_of_its_workflow(troubled):
    on_schedule(troubled)
    file = troubled.project.root / "specs/meta/flow_workflow.md"
    troubled.project.commit({file: file.read_text().replace("Do repair.", "Mend it.")})
    troubled.push()
    answer(troubled.clone("--depth=1"), "proposals", "sync")
    (pull,) = troubled.forge.pulls()
    troubled.merge(pull.number, "squash")
    troubled.pull()
    assert f"Mend it.\n\n{ADVICE}" in file.read_text()
