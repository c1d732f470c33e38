import pytest
from forges.hosting import OUTSIDER
from learning import synthetic
from learning.proposals.cases import PATH, advice, listed, observe, records, status_by_id

from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.learning.history import History
from wfm.learning.proposals.create import create_proposals
from wfm.learning.proposals.decide import decide_proposal
from wfm.learning.proposals.review import open_proposal, sync_proposals
from wfm.workflows.catalog import Catalog

from helpers.runs import HOTFIX

OTHER = advice("Show the bug.", "reproduce")
ELSEWHERE = advice(phase="create", workflow="self_critique")


def opened(project, *args, **options):
    (raised,) = observe(project, *args, **options)
    return open_proposal(raised.id, cwd=project.root).proposals[0]


class TestWithNoForge:
    @pytest.mark.parametrize("how", ["--no-ff", "--squash"])
    def test_merging_the_branch_is_the_approval(self, hotfix, how):
        (raised,) = observe(hotfix.write({"notes.txt": "mine"}))
        before = hotfix.snapshot()
        (found,) = open_proposal(raised.id, cwd=hotfix.root).proposals
        tip = hotfix.git("rev-parse", found.branch)
        open_proposal(raised.id, cwd=hotfix.root)
        assert (hotfix.snapshot(), hotfix.git("rev-parse", found.branch)) == (before, tip)
        assert status_by_id(hotfix) == {found.id: "pending"}

        hotfix.git("merge", "-q", "--no-commit", how, found.branch)
        hotfix.git("commit", "-qm", "Merge")
        hotfix.git("branch", "-qD", found.branch)
        assert [(p.status, p.version) for p in listed(hotfix).proposals] == [("approved", "1.1.0")]

    def test_sync_notices_an_amendment_that_came_without_its_record(self, hotfix):
        found = opened(hotfix)
        hotfix.git("restore", "--source", found.branch, PATH)
        hotfix.git("commit", "-qam", "Take the workflow only")
        (after,) = sync_proposals(cwd=hotfix.root).proposals
        assert (after.status, after.comparison.verdict) == ("approved", "too few")

    def test_overrides_of_one_phase_are_open_at_once_and_merge(self, hotfix, shipped):
        texts = ("Run the tests.", "Read the log.")
        branches = [opened(hotfix, advice(t, workflow="flow"), key=t).branch for t in texts]
        for branch in reversed(branches):
            hotfix.git("merge", "-q", "--no-edit", branch)
        prompt = Catalog(hotfix.root).load("flow").workflow.phase("repair").prompt
        assert prompt.split("\n\nLearned from earlier runs: ") == ["Make it pass.", *texts]
        assert list(status_by_id(hotfix).values()) == ["approved", "approved"]

    def test_a_revert_of_an_override_deletes_it_on_its_branch(self, hotfix, shipped):
        old = synthetic.runs(4, "flow")
        hotfix.git("merge", "-q", opened(hotfix, advice(workflow="flow"), runs=old).branch)
        version = Catalog(hotfix.root).load("flow").workflow.version
        new = synthetic.runs(4, "flow", version=version, outcome="failed")
        (revert,) = create_proposals(Repo.discover(hotfix.root), [], History(old + new))
        hotfix.git("merge", "-q", open_proposal(revert.id, cwd=hotfix.root).proposals[0].branch)
        assert Catalog(hotfix.root).overrides("flow") == []

    def test_a_second_amendment_of_one_workflow_waits_its_turn(self, hotfix):
        first = opened(hotfix)
        with pytest.raises(WfmError, match=f"waits for {first.id}"):
            opened(hotfix, OTHER, key="other")
        hotfix.git("merge", "-q", first.branch)
        second = open_proposal(cwd=hotfix.root).proposals[1]
        hotfix.git("merge", "-q", second.branch)
        assert "version: 1.2.0" in (hotfix.root / PATH).read_text()

    def test_sync_makes_a_branch_again_unless_somebody_has_worked_on_it(self, hotfix):
        branch = opened(hotfix).branch
        hotfix.commit({PATH: HOTFIX.replace("1.0.0", "2.0.0")})
        sync_proposals(cwd=hotfix.root)
        assert b"version: 2.1.0" in hotfix.show(branch, PATH)

        hotfix.git("switch", "-q", branch)
        theirs = hotfix.commit({PATH: hotfix.show(branch, PATH).replace(b"first", b"now")})
        hotfix.git("switch", "-q", "main")
        hotfix.commit({PATH: HOTFIX.replace("1.0.0", "3.0.0")})
        assert "has been edited" in sync_proposals(cwd=hotfix.root).notes[0]
        assert hotfix.git("rev-parse", branch) == theirs


class TestOnAForge:
    def test_the_pull_request_shows_the_case_and_is_kept_up_to_date(self, hosted):
        change = advice(quotes=("@maintainer closes #1 ```",))
        (raised,) = observe(hosted.project, change)
        open_proposal(raised.id, why="Worth a try", cwd=hosted.project.root)
        opened(hosted.project, change)
        (pull,) = hosted.forge.pulls()
        assert pull.title == f"{raised.id} (hotfix): Add advice for repair"
        assert all(said in pull.body for said in ("6 occurrences", "> Worth a try", "````diff"))
        assert "closes #1" not in pull.body
        with pytest.raises(WfmError, match="has a pull request"):
            decide_proposal(raised.id, "approved", cwd=hosted.project.root)

    def test_closed_is_rejected_with_the_reason_of_somebody_who_may_write(self, hosted):
        opened(hosted.project)
        (pull,) = hosted.forge.pulls()
        hosted.close(pull.number, "The gate is flaky")
        hosted.say_on_pull(pull.number, "First!", OUTSIDER)
        (found,) = sync_proposals(cwd=hosted.project.root).proposals
        assert (found.status, found.why) == ("rejected", "The gate is flaky")
        kept = records(hosted.project)
        sync_proposals(cwd=hosted.project.root)
        assert records(hosted.project) == kept

    def test_a_rejection_made_here_closes_the_pull_request(self, hosted):
        decide_proposal(opened(hosted.project).id, "rejected", why="Noise", cwd=hosted.project.root)
        sync_proposals(cwd=hosted.project.root)
        (pull,) = hosted.forge.pulls()
        assert (pull.state, pull.body.partition("\n")[0]) == ("closed", "**Rejected:** Noise")

    def test_a_fresh_clone_gives_way_to_the_ids_on_the_forge(self, hosted):
        first = opened(hosted.project)
        clone = hosted.clone("--depth=1")
        assert observe(clone, ELSEWHERE, key="elsewhere")[0].id == first.id
        observe(clone, OTHER, key="other")
        review = open_proposal(cwd=clone.root)
        ids = [pull.title.split()[0] for pull in hosted.forge.pulls()]
        assert len(set(ids)) == len(ids) == 2
        assert any(f"waits for {first.id}" in note for note in review.notes)
