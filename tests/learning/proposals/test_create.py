import json
import shutil

import pytest
from learning import synthetic
from learning.proposals.cases import PATH, advice, listed, observe, records, status_by_id

from wfm.errors import InputError, WfmError
from wfm.learning.proposals import changes
from wfm.learning.proposals import decide as deciding
from wfm.learning.proposals.decide import decide_proposal
from wfm.learning.proposals.listing import find_proposal
from wfm.learning.proposals.records import PROPOSALS_PATH
from wfm.learning.proposals.reword import reword_proposal

from helpers.projects import CHECKOUT
from helpers.runs import HOTFIX

OTHER = advice("Show the bug.", "reproduce")


def raised(project, *args, **options):
    (found,) = observe(project, *args, **options)
    return found.id


def decide(project, id, decision, **options):
    return decide_proposal(id, decision, cwd=project.root, **options)


def test_one_proposal_gathers_the_evidence_and_committed_records_stay(hotfix):
    runs = synthetic.runs(10, "hotfix")
    id = raised(hotfix, runs=runs[:3])
    assert raised(hotfix, runs=runs[:4]) == id
    assert len(first := records(hotfix)) == 1
    hotfix.commit()
    observe(hotfix, runs=runs[:4])
    assert records(hotfix) == first
    for n in (5, 10):
        observe(hotfix, runs=runs[:n])
    assert first.items() < records(hotfix).items()
    assert len(records(hotfix)) == 2
    (found,) = listed(hotfix).proposals
    assert [each.run for each in found.evidence] == synthetic.ids(runs)
    assert (hotfix.root / PATH).read_text() == HOTFIX


def test_two_detectors_of_one_problem_make_one_proposal(hotfix):
    assert raised(hotfix, key="one") == raised(hotfix, advice(quotes=("x",)), key="two")
    assert listed(hotfix).proposals[0].occurrences == 6


def test_a_change_that_does_not_fit_raises_nothing(hotfix):
    assert observe(hotfix, advice(phase="gone")) == []
    assert records(hotfix) == {}


def test_secrets_enter_neither_the_record_nor_the_prompt(hotfix, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2hunter2")
    id = raised(hotfix, advice(quotes=(f"hunter2hunter2\n## x in {hotfix.root}/a.py",)))
    assert '+- "[masked] ## x in a.py"' in find_proposal(id, cwd=hotfix.root).diff
    assert b"hunter2" not in b"".join(records(hotfix).values())


def test_rejected_stays_rejected_on_every_branch(hotfix):
    hotfix.git("switch", "-qc", "side")
    decide(hotfix, id := raised(hotfix), "rejected", why="It is noise")
    hotfix.commit()
    hotfix.git("switch", "-q", "main")
    observe(hotfix, runs=synthetic.runs(10, "hotfix"))
    assert (status_by_id(hotfix), records(hotfix)) == ({id: "rejected"}, {})
    assert find_proposal(id, cwd=hotfix.root).why == "It is noise"
    with pytest.raises(InputError, match="which is final"):
        decide(hotfix, id, "approved")


def test_a_deferred_proposal_gathers_evidence_and_can_be_approved(hotfix):
    decide(hotfix, id := raised(hotfix), "deferred")
    (found,) = observe(hotfix)
    assert (found.status, found.occurrences) == ("deferred", 6)
    assert decide(hotfix, id, "approved").status == "approved"


def test_an_agent_that_wfm_started_decides_nothing(hotfix, monkeypatch):
    id = raised(hotfix)
    monkeypatch.setenv("WFM_RUN", "2026-01-01_0123abcd")
    with pytest.raises(WfmError, match="only a person"):
        decide(hotfix, id, "approved")


class TestTwoClones:
    def merge(self, project, other):
        project.commit(), other.commit({"theirs": ""})
        project.git("pull", "-q", "--no-rebase", "--no-edit", str(other.root), "main")

    def test_one_id_for_two_proposals_is_reported_and_each_can_be_named(self, hotfix):
        other = hotfix.clone()
        id = raised(hotfix)
        assert raised(other, OTHER, key="other") == id
        self.merge(hotfix, other)
        found = listed(hotfix)
        first, second = (each.id for each in found.proposals)
        assert f"{first} and {second}" in found.warnings[0]
        with pytest.raises(InputError, match="2 proposals"):
            decide(hotfix, id, "rejected")
        decide(hotfix, second, "rejected")
        assert status_by_id(hotfix) == {first: "pending", second: "rejected"}

    def test_one_problem_under_two_ids_is_one_proposal(self, hotfix):
        other = hotfix.clone()
        first = raised(hotfix)
        decide(other, raised(other, OTHER, key="other"), "rejected")
        second = raised(other)
        self.merge(hotfix, other)
        found = find_proposal(second, cwd=hotfix.root)
        assert (len(listed(hotfix).proposals), found.occurrences) == (2, 6)
        assert found.id.startswith(first)

    def test_ids_on_a_fetched_branch_are_respected(self, hotfix):
        other = hotfix.clone()
        hotfix.git("switch", "-qc", "side")
        theirs = raised(hotfix)
        hotfix.commit()
        other.git("fetch", "-q")
        assert raised(other, OTHER, key="other") != theirs
        assert raised(other) == theirs


class TestApproval:
    def test_it_amends_the_file_as_it_is_now_and_commits_nothing(self, hotfix):
        id, head = raised(hotfix), hotfix.git("rev-parse", "HEAD")
        hotfix.write({PATH: HOTFIX.replace("Make it pass.", "Fix it.").replace("1.0.0", "3.0.0")})
        assert decide(hotfix, id, "approved").version == "3.1.0"
        text = (hotfix.root / PATH).read_text()
        assert "Fix it.\n\nLearned from earlier runs: Run the tests first.\n" in text
        assert (hotfix.git("rev-parse", "HEAD"), hotfix.git("diff", "--cached")) == (head, "")
        decide(hotfix, id, "approved")
        assert (hotfix.root / PATH).read_text() == text

    def test_a_stale_proposal_says_so_and_changes_nothing(self, hotfix):
        id = raised(hotfix)
        hotfix.write({PATH: HOTFIX.replace("repair", "mend")})
        before = hotfix.snapshot()
        assert find_proposal(id, cwd=hotfix.root).stale == 'hotfix has no phase "repair"'
        with pytest.raises(WfmError, match="is stale"):
            decide(hotfix, id, "approved")
        assert hotfix.snapshot() == before

    def test_killed_before_the_file_is_written_it_has_not_happened(self, hotfix, monkeypatch):
        id = raised(hotfix)
        with monkeypatch.context() as killed:
            killed.setattr(deciding, "write_atomically", lambda *_: pytest.exit("killed"))
            with pytest.raises(pytest.exit.Exception):
                decide(hotfix, id, "approved")
        assert status_by_id(hotfix) == {id: "pending"}
        assert decide(hotfix, id, "approved").version == "1.1.0"
        assert sum("approved" in name for name in records(hotfix)) == 1

    def test_it_changes_only_what_its_title_says(self, hotfix):
        runs = synthetic.runs(3, "hotfix", working_seconds=1200, expected_minutes=60)
        faster = changes.Parallelize(
            workflow="hotfix", phases=("reproduce", "repair"), minutes_saved=8
        )
        decide(hotfix, raised(hotfix, faster, runs=runs), "approved")
        assert "expects" not in (hotfix.root / PATH).read_text()

    def test_old_evidence_counts_no_more_but_the_problem_can_come_back(self, hotfix):
        old, new = synthetic.runs(3, "hotfix"), synthetic.runs(3, "hotfix", version="1.1.0")
        decide(hotfix, id := raised(hotfix, runs=old), "approved")
        again = advice(quotes=("exit 2",))
        assert observe(hotfix, again, runs=old + new[:2]) == []
        (found,) = observe(hotfix, again, runs=old + new)
        assert (found.id != id, found.occurrences) == (True, 3)
        assert '+Seen since:\n+- "exit 2"' in find_proposal(found.id, cwd=hotfix.root).diff


def test_worse_runs_lead_to_one_revert_and_the_advice_is_not_tried_again(hotfix):
    old = synthetic.runs(4, "hotfix")
    new = synthetic.runs(4, "hotfix", version="1.1.0", outcome="failed")
    decide(hotfix, id := raised(hotfix, runs=old), "approved")
    assert "too few runs" in listed(hotfix, old + new[:2]).proposals[0].comparison.summary

    for _ in range(2):
        observe(hotfix, advice(quotes=("exit 2",)), runs=new, history=old + new)
    amendment, revert = listed(hotfix, old + new).proposals
    assert (amendment.comparison.verdict, amendment.revert) == ("worse", revert.id)
    assert (revert.title, revert.type) == (f"Revert {id}", "PROMPT_REFINEMENT")

    decide(hotfix, revert.id, "approved")
    assert (hotfix.root / PATH).read_text().startswith(HOTFIX.replace("1.0.0", "1.2.0") + "\n## Ch")
    later = synthetic.runs(5, "hotfix", version="1.2.0")
    observe(hotfix, runs=later, history=old + new + later)
    assert list(status_by_id(hotfix).values()) == ["approved", "approved"]


def test_an_override_is_judged_by_the_runs_that_had_it_and_reverted(hotfix, shipped):
    old, change = synthetic.runs(4, "flow"), advice(workflow="flow")
    version = decide(hotfix, raised(hotfix, change, runs=old), "approved").version
    (file,) = (hotfix.root / "specs/meta/overrides/flow").iterdir()
    assert version == f"1.0.0+{file.stem}"
    upgraded = version.replace("1.0.0", "2.0.0")
    new = synthetic.runs(4, "flow", version=upgraded, outcome="failed")
    elsewhere = synthetic.runs(9, "flow")
    observe(hotfix, change, runs=old, history=old + new + elsewhere)
    amendment, revert = listed(hotfix, old + new + elsewhere).proposals
    assert amendment.comparison.runs_after == synthetic.ids(new)
    assert (amendment.comparison.verdict, amendment.revert) == ("worse", revert.id)

    written = file.read_text()
    file.write_text(f"{written}# A note of mine.\n")
    assert "has been edited" in find_proposal(revert.id, cwd=hotfix.root).stale
    file.write_text(written)
    hotfix.commit()
    decide(hotfix, revert.id, "approved")
    assert not file.exists()
    assert list(status_by_id(hotfix).values()) == ["approved", "approved"]


def test_amendments_with_too_few_runs_between_them_are_judged_together(hotfix):
    ids = [raised(hotfix), raised(hotfix, OTHER, key="other")]
    for id in ids:
        decide(hotfix, id, "approved")
    old = synthetic.runs(4, "hotfix")
    new = synthetic.runs(4, "hotfix", version="1.2.0", outcome="failed")
    first, second = (each.comparison for each in listed(hotfix, old + new).proposals)
    assert (first.verdict, second.verdict) == ("worse", "worse")
    assert first.summary.endswith(f"together with {ids[1]}")

    between = synthetic.runs(3, "hotfix", version="1.1.0")
    compared = (each.comparison for each in listed(hotfix, old + between + new).proposals)
    assert [each.verdict for each in compared] == ["unchanged", "worse"]


class TestWording:
    def reword(self, project, script):
        return reword_proposal(raised(project), agent=f"cmd:{script}", cwd=project.root)

    def test_an_agents_wording_stays_text_and_outlasts_new_evidence(self, hotfix):
        said = "Sure. <advice>Run {{ all }} the tests,\n## twice.</advice>"
        done = self.reword(hotfix, f"grep -q 'Make it pass' && echo '{said}'")
        observe(hotfix)
        diff = find_proposal(done.proposal.id, cwd=hotfix.root).diff
        assert "+Learned from earlier runs: Run {{ '{' }}{ all }} the tests, ## twice.\n" in diff

    @pytest.mark.parametrize("script", ["exit 1", "echo I cannot help you with this today", "cat"])
    def test_wfms_wording_is_used_if_the_agent_gives_none(self, hotfix, script):
        done = self.reword(hotfix, script)
        assert done.refusal
        assert "Run the tests first." in done.proposal.diff


class TestStoredRecords:
    @pytest.fixture
    def stored(self, project):
        shutil.copytree(
            CHECKOUT / "tests/samples/format-1/proposals", project.root, dirs_exist_ok=True
        )
        project.commit()
        return project

    def test_format_1_opens(self, stored):
        found = listed(stored)
        assert [each.status for each in found.proposals] == ["approved", "rejected", "deferred"]
        assert found.warnings == []

    def test_one_that_also_set_the_expected_minutes_applies_without_that(self, hotfix, shipped):
        id = raised(hotfix, advice(workflow="flow"))
        ((name, data),) = records(hotfix).items()
        record = json.loads(data)
        record["case"]["expects"] = {"minutes": 10}
        del record["case"]["change"]["cures"]
        hotfix.commit({f"{PROPOSALS_PATH}/{name}": json.dumps(record)})
        diff = decide(hotfix, id, "approved").diff
        assert "Run the tests first." in diff
        assert "minutes" not in diff

    @pytest.mark.parametrize(
        ("text", "said"), [(json.dumps({"format": 2}), "upgrade wfm"), ("<<<<", "damaged")]
    )
    def test_one_that_cannot_be_read_is_named(self, stored, text, said):
        stored.write({f"{PROPOSALS_PATH}/WA-2026-009_raised_0.json": text})
        (warning,) = listed(stored).warnings
        assert said in warning
        assert "WA-2026-009_raised_0.json" in warning


def test_the_command_line(hotfix):
    id = raised(hotfix)
    (found,) = json.loads(hotfix.wfm("proposals", "--json", cwd="specs").stdout)["proposals"]
    assert {key: found[key] for key in ("id", "type", "workflow", "status", "branch")} == {
        "id": id,
        "type": "PROMPT_REFINEMENT",
        "workflow": "hotfix",
        "status": "pending",
        "branch": None,
    }
    assert hotfix.wfm("proposals", "show", id.lower(), "--diff").stdout == found["diff"]
    assert hotfix.wfm("proposals", "approve", "WA-1999-001").returncode == 2
    done = hotfix.wfm("proposals", "--json", "reject", id, "--why", "No")
    assert json.loads(done.stdout)["proposals"][0]["why"] == "No"
