"""`wfm learn`, `wfm patterns`, and what follows the end of a run."""

import json
import shutil

import pytest
from learning.sample_runs import NEEDS_A_FILE, STATE, answer, manager_files, play, prepare

import wfm
from wfm.learning import history
from wfm.learning.after_run import after_command
from wfm.learning.learn import decide_pattern, learn
from wfm.learning.patterns import patterns

from helpers.projects import CHECKOUT
from helpers.runs import RunDriver, define


@pytest.fixture
def flow(project):
    return prepare(project)


def statuses(project):
    return [(p.seen.kind, p.status) for p in patterns(cwd=project.root).patterns]


def test_with_no_history_nothing_is_written(project):
    assert "nothing to learn" in project.wfm("learn").stdout
    assert project.git("status", "--porcelain") == ""


def test_healthy_history_yields_only_summaries(flow):
    for _ in range(4):
        play(flow)
    learned = learn(cwd=flow.root)
    assert (learned.proposals, learned.survey.patterns) == ([], [])
    files = manager_files(flow)
    state = json.loads(files["state.json"])
    assert (state["total_sessions"], state["workflows_managed"]) == (4, ["flow"])
    assert state["cumulative_metrics"]["workflow_success_rate"] == 1
    (month,) = (data for name, data in files.items() if name.startswith("execution_history/"))
    assert [run["outcome"] for run in json.loads(month)["runs"]] == ["completed"] * 4
    assert json.loads(files["metrics/workflow_stats.json"])["workflows"]["flow"]["runs"] == 4


def test_a_gate_that_keeps_refusing_becomes_one_proposal(flow):
    cited = [play(flow, refusals=1) for _ in range(3)]
    before = flow.snapshot()
    assert answer(flow, "patterns")["proposals"] == []
    assert flow.snapshot() == before

    learned = answer(flow, "learn", cwd="src")
    (pattern,), (proposal,) = learned["patterns"], learned["proposals"]
    assert (pattern["runs"], pattern["proposal"]) == (cited, proposal["id"])
    assert [proposal[key] for key in ("type", "workflow", "status", "branch")] == [
        "PROMPT_REFINEMENT",
        "flow",
        "pending",
        None,
    ]
    files = manager_files(flow)
    assert learn(cwd=flow.root).written == []
    assert manager_files(flow) == files

    cited.append(play(flow, refusals=1))
    (again,) = learn(cwd=flow.root).proposals
    assert (again.id, [each.run for each in again.evidence]) == (proposal["id"], cited)
    assert all(run in flow.wfm("explain", pattern["id"].lower()).stdout for run in cited)


def test_a_person_confirms_and_dismisses(flow):
    play(flow, refusals=3)
    assert learn(cwd=flow.root).proposals == []
    (id,) = (pattern.seen.id for pattern in patterns(cwd=flow.root).patterns)
    assert f"wfm patterns confirm {id}" in flow.wfm("patterns").stdout

    dismissed = answer(flow, "patterns", "dismiss", id, "--why", "A hard bug")
    assert dismissed["patterns"][0]["decision"]["why"] == "A hard bug"
    assert decide_pattern(id, "dismissed", cwd=flow.root).written == []
    play(flow, refusals=3)
    assert learn(cwd=flow.root).proposals == []
    assert statuses(flow) == [("REPEATED_REFUSALS", "dismissed")]

    assert decide_pattern(id, "confirmed", cwd=flow.root).proposals[0].is_new
    assert len([name for name in manager_files(flow) if "/decisions/" in name]) == 2
    wfm.init(cwd=flow.root)
    flow.git("add", "-A")
    assert answer(flow, "check", "--staged")["violations"] == []


def test_an_unknown_pattern_and_an_agent_are_refused(flow, monkeypatch):
    play(flow, refusals=3)
    (id,) = (pattern.seen.id for pattern in patterns(cwd=flow.root).patterns)
    with pytest.raises(wfm.InputError) as caught:
        decide_pattern(id[:-1], "confirmed", cwd=flow.root)
    assert id in caught.value.hint
    monkeypatch.setenv("WFM_RUN", "any")
    with pytest.raises(wfm.WfmError, match="only a person"):
        decide_pattern(id, "dismissed", cwd=flow.root)
    assert manager_files(flow) == {}


def test_a_stored_decision_opens_and_a_newer_one_is_named(project):
    shutil.copytree(CHECKOUT / "tests/samples/format-1/patterns", project.root, dirs_exist_ok=True)
    (pattern,) = patterns(cwd=project.root).patterns
    assert (pattern.status, pattern.verdict.why) == ("dismissed", "One hard bug")
    (record,) = project.root.rglob("*_dismissed.json")
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    found = patterns(cwd=project.root)
    assert (found.patterns, "format 2" in found.warnings[0]) == ([], True)


class TestAfterARun:
    def test_a_high_confidence_review_is_proposed_at_once(self, project):
        run = RunDriver(define(project, NEEDS_A_FILE))
        ended = answer(project, "submit")
        (proposal,) = answer(project, "patterns")["proposals"]
        assert (ended["status"], proposal["evidence"][0]["run"]) == ("failed", run.id)
        assert proposal["id"] in ended["notices"][-1]
        assert "HIGH, so it is proposed at once" in (run.folder / "status.md").read_text()
        assert len(manager_files(project)) == 1

    def test_a_headless_run_is_reviewed_too(self, project):
        ended = answer(
            define(project, NEEDS_A_FILE),
            "run",
            "Write",
            "--workflow",
            "flow",
            "--agent",
            "cmd:true",
            "--yes",
        )
        assert "wfm proposes to amend flow" in ended["notices"][-1]
        assert project.git("status", "--porcelain") == "?? specs/meta/workflow_manager/"

    def test_a_healthy_run_an_abort_and_a_failed_test_add_nothing(self, flow):
        for refusals, end in ((0, "submit"), (1, "submit"), (1, "abort")):
            run = RunDriver(flow)
            for _ in range(refusals):
                run.do("repair", {"src/a.txt": "BAD"})
            flow.write({"src/a.txt": "fine"})
            after_command(now := getattr(run, end)(), flow.root)
            assert (now.notices, manager_files(flow)) == ([], {})
            page = (run.folder / "status.md").read_text()
            assert ("## Retrospective" in page) == (end == "abort")

    def test_summaries_that_exist_are_kept_up(self, flow):
        play(flow)
        learn(cwd=flow.root)
        after_command(RunDriver(flow).do("repair"), flow.root)
        assert json.loads((flow.root / STATE).read_text())["total_sessions"] == 2

    def test_an_error_in_learning_is_only_a_notice(self, project):
        run = RunDriver(define(project, NEEDS_A_FILE))
        project.write({"specs/meta/workflow_manager": "in the way"})
        after_command(now := run.do("write"), project.root)
        assert (now.status, now.exit_code) == ("failed", 1)
        assert "nothing was learned" in now.notices[-1]


class TestBranches:
    def test_two_that_both_learn_merge_with_no_driver(self, flow):
        for _ in range(2):
            play(flow, refusals=1)
        learn(cwd=flow.root)
        flow.commit()
        for name in ("left", "right"):
            flow.git("switch", "-qc", name, "main")
            play(flow, refusals=1)
            (pattern,) = learn(cwd=flow.root).survey.patterns
            decide_pattern(pattern.seen.id, "confirmed", why=name, cwd=flow.root)
            flow.commit()
            assert flow.git("diff", "--diff-filter=a", "--name-only", "main") == ""
        flow.git("switch", "-q", "main")
        for name in ("left", "right"):
            flow.git("merge", "-q", "--no-edit", name)
        (proposal,) = learn(cwd=flow.root).proposals
        assert (
            len(proposal.evidence)
            == json.loads((flow.root / STATE).read_text())["total_sessions"]
            == 4
        )

    def test_summaries_that_came_along_are_taken_back(self, flow):
        play(flow)
        learn(cwd=flow.root)
        flow.git("switch", "-qc", "topic")
        learn(cwd=flow.root)
        assert manager_files(flow) == {}

    def test_the_driver_settles_two_clones_of_the_default_branch(self, flow):
        wfm.init(cwd=flow.root)
        flow.commit()
        clone = flow.clone()
        clone.wfm("hooks", "install").check_returncode()
        for side, refusals in ((flow, 0), (clone, 1)):
            play(side, refusals)
            learn(cwd=side.root)
            side.commit()
        clone.git("pull", "-q", "--no-rebase", "--no-edit")
        clone.wfm("memory", "seal").check_returncode()
        assert json.loads((clone.root / STATE).read_text())["total_sessions"] == 2

    def test_summaries_are_never_read(self, flow):
        play(flow)
        learn(cwd=flow.root)
        files = manager_files(flow)
        flow.write({STATE: '{"total_sessions": 99}'})
        assert len(history.load(learn(cwd=flow.root).survey.checkout).runs) == 1
        assert manager_files(flow) == files
