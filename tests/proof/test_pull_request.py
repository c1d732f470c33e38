"""`wfm prove --pr`. forges/contract.py has what depends on the forge."""

import pytest
from forges.fake import Answer
from forges.fixtures import github, pauses  # noqa: F401 - fixtures

import wfm
from wfm.config import Config
from wfm.git.repo import Repo
from wfm.markdown import parse
from wfm.proof.outputs import read_change
from wfm.proof.pull_request import ProofComment

from helpers.proofs import SHOP, UNTESTED

pytestmark = pytest.mark.usefixtures("pauses")
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def forge(request):
    """`topic` is to be merged into `release`, which is ahead of main."""
    fake = request.getfixturevalue("github")
    fake.project.git("checkout", "-q", "-b", "release")
    fake.fork = fake.project.commit(SHOP)
    fake.push("release")
    fake.project.git("checkout", "-q", "-b", "topic")
    fake.project.commit(UNTESTED)
    fake.push("topic")
    fake.request = fake.add_pull("topic", "release")
    return fake


def post(forge, **fields):
    repo = Repo.discover(forge.project.root)
    tree = read_change(repo, repo.head).tree
    proof = wfm.Proof(base=forge.fork, tree=tree, commands=[], **fields)
    ProofComment.find(repo, Config()).post(proof)
    [note] = forge.request.notes
    return note.body


def test_the_base_is_the_target_branch_and_must_be_there(forge):
    proof = wfm.prove(pr=True, cwd=forge.project.root)
    assert (proof.base, proof.commented_on) == (forge.fork, f"{forge.page}/pull/1")
    assert "refund" in forge.request.notes[0].body

    clone = forge.clone("--single-branch", "--branch=topic")
    with pytest.raises(wfm.InputError, match="lacks release"):
        wfm.prove(pr=True, cwd=clone.root)


def test_the_users_text_stays_text_and_secrets_are_masked(forge):
    forge.project.write({".git/info/exclude": ".env\n", ".env": "DB_PASSWORD=tr0ub4dor-horse\n"})
    name = f"test_a[{TOKEN}] ``` @everyone <img src=x> closes #1"
    culprit = {"path": "[a](b).py", "line_start": 1, "line_end": 1, "tests": [name]}
    body = post(
        forge,
        culprits=[culprit | {"message": "cannot log in with tr0ub4dor-horse"}],
        error={"message": "failed", "detail": "private output"},
    )
    [block] = [token.content for token in parse(body) if token.type == "fence"]
    assert "[a](b).py:1  fails test_a[[masked]] ``` @everyone <img src=x>" in block
    assert [s for s in (TOKEN, "tr0ub4dor", "private output", "closes #1") if s in body] == []


def test_the_comment_says_if_it_is_about_work_that_is_not_pushed(forge):
    assert f"about commit {forge.tip('topic')[:12]}, compared" in post(forge)
    forge.project.write({"more.py": "x = 1\n"})
    assert "uncommitted work" in post(forge)
    forge.project.commit()
    assert "not this pull request's tip" in post(forge)


def test_trouble_with_the_forge_costs_only_the_comment(forge):
    def said():
        done = forge.project.wfm("prove", "--pr", "--base", "release")
        assert (done.returncode, forge.request.notes) == (1, [])
        assert "Not proved: 1 untested" in done.stdout
        return done.stderr.partition("warning: no comment was posted: ")[2]

    forge.override("POST", "/comments", Answer(403, {"message": "Not for a fork"}))
    assert "Not for a fork" in said()
    forge.request.state = "closed"
    assert "no open pull request for the branch topic" in said()
    forge.project.git("remote", "remove", "origin")
    assert "no remote of this clone is a forge" in said()
