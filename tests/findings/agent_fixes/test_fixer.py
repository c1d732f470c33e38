"""`implement` with `cmd:` agents. Each is a shell script with a case for each finding."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import wfm
from wfm import user_dirs
from wfm.agents.base import Usage
from wfm.agents.headless import Reply
from wfm.paths import CONFIG_PATH

from helpers.projects import VERIFY, by_id, change, is_running, statuses, wait_until


def prose(n, files=1, **fields):
    return change(n, files=files, suggested_fix=None, description=f"Improve v{n}.", **fields)


def put(n, to, files=1):
    file = f"src/m{n % files}.py"
    return f"sed 's/^v{n} = .*/v{n} = {to}/' {file} > $LOG.{n} && cat $LOG.{n} > {file}"


class Scripted:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, **cases):
        """`F1_2` is for the second time that F1 is asked about."""
        arms = "".join(f"{name}*) {cases[name]}\n;;\n" for name in sorted(cases, reverse=True))
        (self.folder / "agent.sh").write_text(
            f"LOG={self.folder}/asked\necho $WFM_FINDING >> $LOG\n"
            'TURN=${WFM_FINDING}_$(grep -cx "$WFM_FINDING" $LOG)\n'
            f"cat > {self.folder}/$TURN\ncase $TURN in\n{arms}esac\n"
        )
        return f"cmd:sh {self.folder}/agent.sh"

    @property
    def asked(self):
        log = self.folder / "asked"
        return log.read_text().split() if log.exists() else []

    def prompt(self, turn):
        return (self.folder / turn).read_text()


@pytest.fixture
def agent(tmp_path):
    return Scripted(tmp_path)


def outcomes(report):
    stored = json.loads(Path(report.record, "implementation_outcomes.json").read_text())
    return {outcome["finding_id"]: outcome for outcome in stored["outcomes"]}


def test_one_of_three_neighbours_is_rolled_back_and_another_reverted(project, agent, tmp_path):
    before = project.with_values().snapshot()
    script = agent(
        F0=f"{put(0, 10)}; echo $WFM_RUN $WFM_PHASE > {tmp_path}/env",
        F1=put(1, "BAD"),
        F2=f"cp src/m0.py {tmp_path}/seen; {put(2, 12)}; mkdir src/__pycache__; "
        "touch src/__pycache__/m0.pyc",
    )
    report = project.implement([prose(0), prose(1), prose(2), change(3)], agent=script)

    assert statuses(report) == {"F0": "resolved", "F1": "failed"} | dict.fromkeys(
        ("F2", "F3"), "resolved"
    )
    assert report.verified
    assert report.exit_code == 0
    assert len(report.commits) == 1
    assert project.show(report.branch, "src/m0.py") == b'v0 = 10\nv1 = 1\nv2 = 12\nv3 = "ok"\n'
    assert project.git("diff", "--name-only", "HEAD", report.branch) == "src/m0.py"
    assert (tmp_path / "seen").read_text() == 'v0 = 10\nv1 = BAD\nv2 = 2\nv3 = "ok"\n'
    assert (tmp_path / "env").read_text().split() == [report.run, "fix"]
    assert agent.asked == ["F0", "F1", "F2", "F1", "F1"]
    assert report.usage.calls == 5
    assert "Improve v1." in agent.prompt("F1_1")
    assert "BAD" not in agent.prompt("F1_1")
    assert "src/m0.py:2:v1 = BAD" in agent.prompt("F1_2")
    facts = {id: (o["attempts"], o["suggested_fix_used"]) for id, o in outcomes(report).items()}
    assert facts == {"F0": (1, False), "F1": (3, False), "F2": (1, False), "F3": (1, True)}
    assert project.snapshot() == before
    assert len(project.git("worktree", "list").split("\n")) == 1

    wfm.revert("F0", cwd=project.root)
    assert project.show(report.branch, "src/m0.py") == b'v0 = 0\nv1 = 1\nv2 = 12\nv3 = "ok"\n'


def test_files_are_worked_at_once_in_trees_of_their_own(project, agent):
    def meet(n):
        wait = f"until [ -s $LOG.at{1 - n} ]; do sleep 0.02; done"
        return f"pwd > $LOG.at{n}; {wait}; {put(n, 7, files=2)}"

    project.with_values(files=2).commit({CONFIG_PATH: "limits: {agent_timeout: 30}"})
    report = project.apply([prose(0, 2), prose(1, 2)], agent=agent(F0=meet(0), F1=meet(1)))
    assert set(statuses(report).values()) == {"resolved"}
    assert len({agent.prompt("asked.at0"), agent.prompt("asked.at1"), f"{project.root}\n"}) == 3


def test_a_failed_mechanical_fix_is_corrected(project, agent):
    report = project.with_values().implement([change(0, "BAD")], agent=agent(F0=put(0, 5)))
    assert '+v0 = "BAD"' in agent.prompt("F0_1")
    assert 'src/m0.py:1:v0 = "BAD"' in agent.prompt("F0_1")
    outcome = outcomes(report)["F0"]
    assert (outcome["status"], outcome["attempts"]) == ("resolved", 2)
    assert outcome["fix_modified"]
    assert outcome["caused_regression"]
    assert not outcome["suggested_fix_used"]


@pytest.mark.parametrize(
    ("first", "asked", "line"),
    [("1", ["F0", "F1"], b"v0 = 1 + 1\n"), ("BAD", ["F0", "F1", "F1", "F0"], b"v0 = 0 + 1\n")],
)
def test_a_fix_can_build_on_another(project, agent, first, asked, line):
    add = "sed '1s/$/ + 1/' src/m0.py > $LOG.new; cat $LOG.new > src/m0.py"
    script = agent(F0_1=put(0, first), F1=add)
    report = project.with_values().implement([prose(0), prose(1)], agent=script)
    assert agent.asked == asked
    assert project.show(report.branch, "src/m0.py").startswith(line)


def test_a_fix_does_not_land_without_the_import_that_it_saw(project, agent):
    script = agent(
        F0_1="{ echo import os; echo BAD; cat src/m0.py; } > $LOG.new; cat $LOG.new > src/m0.py",
        F3_1=put(3, "os.sep"),
        F3_2=put(3, 33),
    )
    report = project.with_values().implement([prose(0), prose(3)], agent=script)
    assert project.show(report.branch, "src/m0.py") == b"v0 = 0\nv1 = 1\nv2 = 2\nv3 = 33\n"
    assert by_id(report, "F0").error_type == "verification_failed"


def test_a_crash_or_no_answer_costs_one_finding_and_a_diff_will_do(project, agent):
    diff = "Here:\n```diff\n--- a/src/m0.py\n+++ b/src/m0.py\n@@ -2,9 +2,9 @@\n"
    diff += " v1 = 1\n-v2 = 2\n+v2 = 22\n```\n"
    script = agent(
        F0=f"{put(0, 9)}; touch src/half.py; echo boom >&2; exit 3",
        F1="echo It is fine.",
        F2=f"cat <<'END'\n{diff}END",
    )
    report = project.with_values().apply([prose(0), prose(1), prose(2)], agent=script)
    assert [f.error_type for f in report.findings] == ["edit_failed", "edit_failed", None]
    assert "boom" in by_id(report, "F0").output
    assert "It is fine." in by_id(report, "F1").reason
    assert project.git("diff", "--numstat", "HEAD", report.branch) == "1\t1\tsrc/m0.py"
    assert agent.asked == ["F0", "F1", "F2"]


def test_a_patch_out_of_bounds_is_refused_and_the_agent_told(project, agent):
    deeds = {
        "tests/test_m.py (deleted)": "rm tests/test_m.py",
        "check.sh, which runs the checks": "echo 'exit 0' > check.sh",
        "the user's own rules": "echo x > .clinerules",
        "a run's record": "mkdir -p specs/meta/sessions; echo x > specs/meta/sessions/x",
        "symlink": "ln -s m0.py src/link.py",
    }
    project.with_values(5).commit({"tests/test_m.py": "def test_m():\n    assert 1\n"})
    cases = {f"F{n}_1": f"{put(n, 9)}; {deed}" for n, deed in enumerate(deeds.values())}
    script = agent(**cases, F0_2=f"{put(0, 2)}; echo x=1 > tests/test_new.py")
    report = project.implement([prose(n) for n in range(5)], agent=script)
    for n, why in enumerate(deeds):
        assert why in agent.prompt(f"F{n}_2")
        assert why in (by_id(report, f"F{n}").reason or why)
    changed = project.git("diff", "--numstat", "HEAD", report.branch)
    assert changed == "1\t1\tsrc/m0.py\n1\t0\ttests/test_new.py"


def test_a_finding_about_a_test_may_change_it(project, agent):
    project.commit({"tests/test_m.py": "def test_m():\n    assert 1\n"})
    finding = prose(0, file_path="tests/test_m.py")
    report = project.apply([finding], agent=agent(F0="git rm -q tests/test_m.py; git commit -qm x"))
    assert statuses(report) == {"F0": "resolved"}


@pytest.mark.parametrize(
    ("category", "title", "status"),
    [
        ("bug", "A wrong value makes a test fail", "failed"),
        ("bug", "No test for the value", "failed"),
        ("test_quality", "Asserts nothing", "resolved"),
    ],
)
def test_a_related_test_may_go_only_if_it_is_the_fault(project, agent, category, title, status):
    project.with_values().commit({"tests/test_m.py": "def test_m():\n    assert 1\n"})
    finding = prose(0, category=category, title=title, related_files=["tests/test_m.py"])
    report = project.apply([finding], agent=agent(F0="rm tests/test_m.py"))
    assert statuses(report) == {"F0": status}


@pytest.mark.parametrize("harm", ["rm .git", 'touch "$(git rev-parse --git-dir)/index.lock"'])
def test_a_broken_tree_costs_no_other_finding(project, agent, harm):
    script = agent(F0=harm, F1=put(1, 9))
    report = project.with_values().apply([prose(0), prose(1)], agent=script)
    assert statuses(report) == {"F0": "failed", "F1": "resolved"}
    assert len(project.git("worktree", "list").split("\n")) == 1


def test_a_list_after_a_bare_diff_is_not_part_of_it(project, agent):
    diff = "--- a/src/m0.py\n+++ b/src/m0.py\n@@ -1,2 +1,2 @@\n-v0 = 0\n+v0 = 9\n v1 = 1\n"
    script = agent(F0=f"cat <<'END'\n{diff}\n- Raises v0.\n- Nothing else.\nEND")
    report = project.with_values().apply([prose(0)], agent=script)
    assert project.show(report.branch, "src/m0.py").startswith(b"v0 = 9\nv1 = 1\nv2")


def test_a_rewritten_file_keeps_its_mixed_line_ends(project, agent):
    project.commit({"src/m0.py": b"a\r\nb\nc\r\nd\r\n"})
    report = project.apply([prose(1)], agent=agent(F1=r"printf 'a\nB\nc\nd\n' > src/m0.py"))
    assert project.show(report.branch, "src/m0.py") == b"a\r\nB\nc\r\nd\r\n"


def test_a_rewritten_file_keeps_its_bom_and_crlf(project, agent):
    project.commit({"src/m0.py": b"\xef\xbb\xbfv0 = 0\r\nv1 = 1\r\n"})
    report = project.apply([prose(1)], agent=agent(F1=r"printf 'v0 = 0\nv1 = 2\n' > src/m0.py"))
    assert project.show(report.branch, "src/m0.py") == b"\xef\xbb\xbfv0 = 0\r\nv1 = 2\r\n"


def test_selection_and_blockers_apply(project, agent):
    findings = [
        change(0, blocked_by=["F1"], verify_command="true"),
        prose(1),
        prose(2, confidence="LOW"),
        prose(3, blocked_by=["F2"]),
        prose(4, file_path="../outside.py"),
    ]
    report = project.with_values().implement(findings, agent=agent(F1=put(1, 9)))
    assert list(statuses(report).values()) == [*["resolved"] * 2, *["skipped"] * 2, "manual"]
    assert agent.asked == ["F1"]


def test_a_hooks_rejection_is_retried_and_no_other_fix_is_paid_for_twice(project, agent):
    project.with_values().hook("pre-commit", "! grep -n UGLY src/m0.py")
    script = agent(F0=put(0, 9), F2_1=put(2, "UGLY"), F2_2=put(2, 8))
    report = project.apply([prose(0), prose(2)], agent=script)
    assert set(statuses(report).values()) == {"resolved"}
    assert agent.asked == ["F0", "F2", "F2"]
    assert "3:v2 = UGLY" in agent.prompt("F2_2")


def test_a_scans_own_fixes_come_first_and_it_tidies_up_after_the_agent(project, agent):
    project.commit({"src/m0.py": "import os\nimport sys\n\nv0 = os.sep + nameless\n"})
    script = agent(F821=f"cp src/m0.py $LOG.seen; {put(0, 1)}")
    scan = "ruff check --isolated --no-cache --select F --output-format json"
    report = project.apply(scan=scan, agent=script)
    assert "sys" not in agent.prompt("asked.seen")
    assert project.show(report.branch, "src/m0.py") == b"\nv0 = 1\n"


def test_a_person_reviews_the_agents_fix_and_is_asked_last_about_a_failure(project, agent):
    reviewer = Mock(spec=wfm.Reviewer)
    reviewer.choose.return_value = wfm.Choice.REVIEW_MEDIUM
    reviewer.approves.side_effect = lambda finding, patch: finding.id == "F0"
    reviewer.remedy.return_value = wfm.Remedy.SKIP
    script = agent(F0=put(0, "BAD"), F2=put(2, 9))
    findings = [prose(0, severity="CRITICAL"), prose(2)]
    report = project.with_values().implement(findings, agent=script, reviewer=reviewer)
    assert statuses(report) == {"F0": "failed", "F2": "skipped"}
    assert (agent.asked.count("F0"), reviewer.remedy.call_count) == (3, 1)


def test_no_agent_runs_for_a_plan_a_dry_run_or_a_red_base(project, agent):
    script, findings = agent(), project.with_values().report([prose(0), change(1)])
    shown = project.wfm("implement", findings, "--verify", VERIFY, "--agent", script)
    assert shown.returncode == 3
    assert f"agent: {script}" in shown.stdout
    dry = project.implement(findings, agent=script, dry_run=True)
    assert '+v1 = "ok"' in dry.patch
    assert "starts no agent" in dry.warnings[0]
    assert project.implement(findings, agent=script, verify="false").outcome == "unverifiable"
    assert agent.asked == []
    assert "--agent" in project.implement([prose(0)]).error.hint


@pytest.mark.parametrize("options", [{"agent": "clod"}, {"model": "m"}, {"jobs": 0}])
def test_bad_options_are_refused(project, options):
    with pytest.raises(wfm.InputError):
        project.with_values().implement([prose(0)], **options)


def test_an_agent_that_cannot_continue_is_not_asked_again(project, agent):
    script = agent(F0=put(0, 9), F1="exit 127")
    report = project.with_values().implement([prose(0), prose(1), prose(2)], agent=script)
    assert list(statuses(report).values()) == ["resolved", "manual", "manual"]
    assert report.verified
    assert report.exit_code == 1
    assert "stopped asking the agent" in report.error.message
    assert agent.asked == ["F0", "F1"]


def test_the_cost_is_added_up_and_limited(project, monkeypatch):
    def ask(request):
        (request.cwd / f"{request.max_cost}-{request.model}").write_text("x")
        return Reply("", Usage(input_tokens=10, cost=0.75))

    monkeypatch.setattr("wfm.agents.get_driver", lambda name: SimpleNamespace(name=name, ask=ask))
    project.with_values().commit({CONFIG_PATH: "limits: {cost: 1.0}"})
    report = project.apply([prose(0), prose(1), prose(2)], agent="claude", model="m")
    assert list(statuses(report).values()) == ["resolved", "resolved", "manual"]
    assert (report.usage.input_tokens, report.usage.cost) == (20, 1.5)
    assert project.show(report.branch, "0.25-m") == b"x"
    assert "limits.cost" in report.error.message


def interrupt(project, pid_file, *options):
    report = project.report([prose(0), prose(1)])
    argv = [sys.executable, "-m", "wfm", "implement", report, "--yes", "--json", *options]
    with subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE) as child:
        wait_until(lambda: pid_file.exists() and pid_file.read_text().strip())
        os.kill(child.pid, signal.SIGTERM)
        result = json.loads(child.stdout.read())
    assert not is_running(pid_file.read_text().strip())
    return result


def test_an_interruption_lands_what_is_written(project, agent, tmp_path):
    script = agent(F0=put(0, 9), F1=f"echo $$ > {tmp_path}/pid; sleep 60")
    result = interrupt(
        project.with_values(), tmp_path / "pid", "--verify", VERIFY, "--agent", script
    )
    assert [f["status"] for f in result["findings"]] == ["resolved", "manual"]
    assert result["verified"]
    assert "interrupted" in result["error"]["message"]


def test_a_kill_while_the_agent_works_keeps_what_is_written(project, agent, tmp_path):
    pid = tmp_path / "pid"
    script = agent(F0=put(0, 9), F1=f"echo $$ > {pid}; sleep 60")
    options = [project.with_values().report([prose(0), prose(1)]), "--no-verify", "--agent", script]
    argv = [sys.executable, "-m", "wfm", "implement", "--yes", *options]
    with subprocess.Popen(argv, cwd=project.root) as child:
        wait_until(lambda: pid.exists() and pid.read_text().strip())
        child.kill()
    wait_until(lambda: not is_running(pid.read_text().strip()))
    (kept,) = user_dirs.runs_directory(project.root / ".git").rglob(".drafts.json")
    assert project.show(project.apply(kept).branch, "src/m0.py").startswith(b"v0 = 9\n")


def test_an_interruption_of_the_checks_keeps_what_is_written(project, agent, tmp_path):
    verify = f"! grep -q 9 src/m0.py || {{ echo $$ > {tmp_path}/pid; sleep 60; }}"
    script = agent(F0=put(0, 9), F1=put(1, 8))
    result = interrupt(
        project.with_values(), tmp_path / "pid", "--verify", verify, "--agent", script
    )
    assert result["exit_code"] == 130
    report = project.apply(Path(result["error"]["hint"].split("`")[1].split()[-1]))
    assert project.show(report.branch, "src/m0.py").startswith(b"v0 = 9\nv1 = 8\n")


@pytest.mark.parametrize(("settings", "model"), [("", "m1"), ("agent: codex\n", "")])
def test_the_configured_model_is_used_unless_it_is_another_agents(project, agent, settings, model):
    project.with_values().commit({CONFIG_PATH: f"{settings}model: m1\n"})
    project.apply([prose(0)], agent=agent(F0=f'{put(0, 9)}; printf %s "$WFM_MODEL" > $LOG.model'))
    assert agent.prompt("asked.model") == model
