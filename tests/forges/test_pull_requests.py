"""Whether a branch is still wfm's own, and so may be rebuilt."""

import pytest

from wfm.forges.pull_requests import is_own_branch


def commit(project, name, subject):
    project.write({name: subject}).git("add", name)
    project.git("commit", "-m", subject)


def is_own(project):
    def looks_own(entry):
        return entry.subject == "wfm"

    return is_own_branch(project.root, "topic", ["main"], looks_own, branch="topic")


@pytest.fixture
def topic(project):
    commit(project, "base", "base")
    project.git("checkout", "-b", "topic")
    return project


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [([], False), (["wfm", "wfm"], True), (["wfm", "person"], False), (["person", "wfm"], False)],
)
def test_every_commit_must_be_wfms(topic, subjects, expected):
    for number, subject in enumerate(subjects):
        commit(topic, f"file{number}", subject)
    assert is_own(topic) is expected


def test_an_amended_commit_is_a_persons(topic):
    commit(topic, "file", "wfm")
    topic.write({"file": "edited"}).git("commit", "-a", "--amend", "--no-edit")
    assert not is_own(topic)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_merge_of_the_base_counts_only_if_it_has_edits(topic, is_edited):
    commit(topic, "file", "wfm")
    topic.git("checkout", "main")
    commit(topic, "later", "person")
    topic.git("checkout", "topic")
    topic.git("merge", "--no-commit", "main")
    topic.write({"file": "edited"} if is_edited else {}).git("commit", "-am", "Merge main")
    assert is_own(topic) is not is_edited
