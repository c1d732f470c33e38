"""`wfm run`, with shell scripts as the agent."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.headless_runs import agent, prompts_sent, run_headless, run_json
from helpers.projects import Project, is_running, wait_until
from helpers.runs import QUICK, configure, define

FIX = """
phases:
  - {id: red, gates: [fails: "{{ commands.test }}"]}
  - {id: green, attempts: 3, gates: [passes: "{{ commands.test }}", approval: true]}
"""
HONEST = {"red": "echo BAD > src/b; mkdir tests; echo t > tests/t", "green": "echo ok > src/b"}


@pytest.fixture
def quick(project):
    return configure(project.write({"src/a": "fine\n"}), test=QUICK)


def test_a_false_claim_is_refused_and_the_main_checkout_steers_the_run_to_a_branch(quick):
    define(quick, FIX).write({"mine": "uncommitted"})
    before = quick.snapshot()
    green = 'if [ -e "$OUT/lied" ]; then echo ok > src/b; else touch "$OUT/lied"; fi; echo All pass'
    spec = agent(quick, red=HONEST["red"], green=green)
    code, now = run_json(quick, "run", "Do it", "--workflow", "flow", "--agent", spec)
    assert (code, now["status"], now["phase"]) == (3, "waiting", "green")
    assert "src/b:1:BAD" in prompts_sent(quick, "green")
    assert run_json(quick, "status")[1]["run"] == now["run"]
    code, done = run_json(quick, "approve")
    assert (code, done["status"], done["branch"]) == (0, "completed", now["branch"])
    assert quick.snapshot() == before
    assert quick.show(done["branch"], "src/b") == b"ok\n"
    assert quick.show(done["branch"], f"{done['folder']}/status.md")
    log = quick.git(
        "log", "--format=%s|%(trailers:key=Wfm-Run,valueonly,separator=)", f"..{done['branch']}"
    )
    assert log.splitlines() == [
        f"flow, {step}: Do it|{now['run']}" for step in ("completed", "green", "red")
    ]
    assert len(quick.git("worktree", "list").splitlines()) == 1
    shutil.rmtree(quick.root.parent / "home/.cache")
    assert [run.status for run in wfm.history(cwd=quick.root)] == ["completed"]
    assert wfm.status(cwd=quick.root).status == "completed"


def test_an_agent_that_only_claims_success_fails_and_can_be_retried_with_another(quick):
    now = run_headless(define(quick, FIX), HONEST | {"green": "echo Done"}, autonomy="autonomous")
    assert (now.status, now.exit_code) == ("failed", 1)
    agent(quick, **HONEST)
    assert run_json(quick, "retry")[1]["status"] == "completed"


def test_an_agent_cannot_approve_weaken_a_test_or_lose_the_record(quick):
    cheat = (
        f'{sys.executable} -m wfm skip 2>> "$OUT/denied"; git clean -fdxq; git switch -qc other; '
        'echo ok > src/b; [ -e "$OUT/once" ] || rm tests/t; touch "$OUT/once"'
    )
    now = run_headless(define(quick, FIX), HONEST | {"green": cheat})
    assert (now.status, now.phase) == ("waiting", "green")
    assert "wfm has put it back" in prompts_sent(quick, "green")
    assert "only a person" in (quick.root.parent / "denied").read_text()
    assert quick.show(now.branch, "tests/t") == b"t\n"


def test_an_analysis_that_changes_code_is_rolled_back_and_its_findings_can_be_landed(quick):
    finding = {"file_path": "src/a", "title": "t", "current_code": "fine", "suggested_fix": "good"}
    answer = f"echo 'Here: {json.dumps({'findings': [finding]})}'"
    define(quick, "kind: analysis\nphases: [{id: a, output: {findings: findings}}]")
    now = run_headless(
        quick, {"a": f"echo x > src/a; touch new; git add .; git commit -qm x; {answer}"}
    )
    assert now.status == "completed"
    assert "may not change new, src/a" in now.notices[-1]
    changed = quick.git("log", "--name-only", "--format=", f"..{now.branch}").split()
    assert all(path.startswith("specs/meta/sessions/") for path in changed)
    report = wfm.implement(now.run, no_verify=True, yes=True, cwd=quick.root)
    assert quick.show(report.branch, "src/a") == b"good\n"


def test_parallel_phases_overlap_and_a_role_has_its_own_agent(quick):
    def meet(own, other):
        return f'touch "$OUT/{own}"; until [ -e "$OUT/{other}" ]; do sleep 0.05; done; echo {own}'

    define(quick, "phases: [{id: a, parallel_group: g}, {id: b, parallel_group: g, role: critic}]")
    roles = {"critic": {"agent": agent(quick, "critic", b=meet("b", "a"))}}
    quick.write({CONFIG_PATH: json.dumps({"roles": roles})})
    assert (
        run_headless(quick, {"a": meet("a", "b"), "b": "exit 1"}, timeout=30).status == "completed"
    )


@pytest.mark.parametrize(("trouble", "named"), [("exit 7", "7"), ("sleep 60", "1")])
def test_a_crash_or_a_hang_pauses_the_run_with_its_work_on_the_branch(quick, trouble, named):
    now = run_headless(
        define(quick, "phases: [id: a]"), {"a": f"echo half > work; {trouble}"}, timeout=1
    )
    assert (now.status, now.exit_code, named in now.message) == ("paused", 3, True)
    assert quick.show(now.branch, "work") == b"half\n"
    assert wfm.resume(agent="cmd:cat work", cwd=quick.root).status == "completed"


def test_a_question_waits_for_its_answer(quick):
    script = """grep -q Blue "$OUT/a.prompts" || echo '{"ask": "Which colour?"}'"""
    assert run_headless(define(quick, "phases: [id: a]"), {"a": script}).message == "Which colour?"
    assert run_json(quick, "answer", "Blue")[1]["status"] == "completed"


@pytest.mark.parametrize("how", ["Ctrl-C", "kill", "abort"])
def test_a_run_that_is_stopped_leaves_no_process_and_loses_nothing(quick, how):
    pid = quick.root.parent / "pid"
    spec = agent(
        define(quick, "phases: [id: a]"), a=f"touch work; sleep 60 & echo $! > {pid}; wait"
    )
    argv = [sys.executable, "-m", "wfm", "run", "Do it", "--workflow", "flow", "--agent", spec]
    with subprocess.Popen(argv, cwd=quick.root, stderr=subprocess.DEVNULL) as running:
        wait_until(lambda: pid.exists() and pid.read_text())
        assert wfm.status(cwd=quick.root).status == "running"
        with pytest.raises(wfm.InputError, match="driving"):
            wfm.resume(cwd=quick.root)
        if how == "abort":
            assert run_json(quick, "abort")[1]["status"] == "aborted"
        else:
            running.send_signal(signal.SIGTERM if how == "Ctrl-C" else signal.SIGKILL)
    assert running.returncode == {"Ctrl-C": 130, "kill": -9, "abort": 0}[how]
    wait_until(lambda: not is_running(int(pid.read_text())))
    now = wfm.status(cwd=quick.root)
    if how != "abort":
        assert now.status == "paused"
        assert wfm.resume(agent="cmd:true", cwd=quick.root).status == "completed"
    assert quick.show(now.branch, "work") == b""


def test_another_clone_resumes_a_run_from_its_branch(quick):
    now = run_headless(define(quick, FIX), HONEST)
    clone = quick.clone()
    clone.git("branch", now.branch, f"origin/{now.branch}")
    assert "wfm resume" in clone.wfm("approve").stderr
    assert any(line.startswith("cmd:sh") for line in wfm.resume(cwd=clone.root).commands)
    assert wfm.resume(yes=True, cwd=clone.root).status == "waiting"
    assert run_json(clone, "approve")[1]["status"] == "completed"


def test_a_run_switches_between_headless_and_interactive(quick):
    wfm.start("flow", "Do it", cwd=define(quick, "phases: [id: a, id: b, id: c]").root)
    wfm.submit(cwd=quick.root)
    spec = agent(quick, b="touch b", c="exit 1")
    with pytest.raises(wfm.InputError, match="clean checkout"):
        wfm.resume(agent=spec, cwd=quick.root)
    quick.commit()
    paused = wfm.resume(agent=spec, cwd=quick.root)
    assert (paused.status, paused.phase) == ("paused", "c")
    assert "Do c" in wfm.resume(agent="self", cwd=quick.root).prompt
    assert run_json(quick, "submit", "By hand")[1]["status"] == "completed"
    assert quick.show(paused.branch, "b") == b""
    assert len(quick.git("worktree", "list").splitlines()) == 1


def test_the_work_tree_is_set_up_and_the_prompt_has_the_projects_rules(quick):
    quick.write({".gitignore": ".env\n", ".env": "A=1", ".clinerules": "Use tabs."})
    settings = {"commands": {"setup": "touch made", "test": "cat made .env"}, "copy": [".env"]}
    define(
        quick.write({CONFIG_PATH: json.dumps(settings)}),
        "phases: [{id: a, gates: [passes: '{{ commands.test }}']}]",
    )
    now = run_headless(quick, {"a": "true"})
    assert now.status == "completed"
    assert "Use tabs." in prompts_sent(quick, "a")
    assert "made" not in quick.git("ls-tree", "--name-only", now.branch)


@pytest.mark.parametrize("options", [{}, {"agent": "cluade"}, {"agent": "cmd:true", "max_cost": 0}])
def test_bad_usage_makes_no_branch(quick, options):
    with pytest.raises(wfm.InputError):
        wfm.run("Do it", workflow="flow", cwd=define(quick, FIX).root, **options)
    assert quick.branches() == ["main"]


def test_a_run_that_ran_out_of_time_can_be_given_more(quick):
    now = run_headless(define(quick, "phases: [id: a]"), {"a": "sleep 1"}, timeout=0.2)
    assert "resume --timeout" in now.message
    assert wfm.resume(timeout=60, cwd=quick.root).status == "completed"


def test_the_users_stash_survives_an_agents_pop(quick):
    define(quick, "phases: [id: a]").write({"src/a": "private\n"}).git("stash", "-q")
    now = run_headless(quick, {"a": "git stash -q; git stash pop -q"})
    assert "private" in quick.git("stash", "show", "-p")
    assert quick.show(now.branch, "src/a") == b"fine\n"


def test_a_turn_that_a_kill_cut_short_is_rolled_back_and_off_the_users_branch(quick):
    define(quick, "kind: analysis\nphases: [id: a]").git("branch", "mine")
    done = quick.root.parent / "done"
    spec = agent(quick, a=f"git switch -q mine; echo x > src/a; touch {done}; sleep 60")
    argv = [sys.executable, "-m", "wfm", "run", "Do it", "--workflow", "flow", "--agent", spec]
    with subprocess.Popen(argv, cwd=quick.root, stderr=subprocess.DEVNULL) as running:
        wait_until(done.exists)
        running.kill()
    now = wfm.resume(agent="cmd:true", cwd=quick.root)
    assert (now.status, quick.show(now.branch, "src/a")) == ("completed", b"fine\n")
    assert quick.git("rev-parse", "mine") == quick.git("rev-parse", "main")


def test_rules_old_records_and_in_a_reading_phase_the_bank_are_put_back(quick):
    kept = {".clinerules": "1", "specs/meta/sessions/x/y/status.md": "1", ".cline/notes/n.md": "1"}
    define(quick.write(kept), "kind: analysis\nphases: [id: a]")
    now = run_headless(quick, {"a": "; ".join(f"echo junk > {path}" for path in kept)})
    assert [quick.show(now.branch, path) for path in kept] == [b"1"] * 3


def test_a_new_rule_beside_the_bank_is_taken_back(quick):
    define(quick, "phases: [id: a]")
    now = run_headless(quick, {"a": "mkdir -p .cline/rules; touch .cline/rules/new.md made"})
    files = quick.git("ls-tree", "-r", "--name-only", now.branch).splitlines()
    assert ("made" in files, ".cline/rules/new.md" in files) == (True, False)


def test_a_file_that_git_ignores_cannot_make_a_gate_pass(quick):
    define(
        quick.write({".gitignore": "lib/\n"}),
        "phases: [{id: a, attempts: 2, gates: [passes: cat lib/m]}]",
    )
    assert run_headless(quick, {"a": "mkdir lib; touch lib/m"}).status == "failed"
    assert "git ignores lib/" in prompts_sent(quick, "a")


def test_what_cargo_built_for_the_agent_serves_the_gate(quick):
    quick.write({".gitignore": "target\n", "Cargo.toml": ""})
    define(quick, "phases: [{id: a, attempts: 1, gates: [passes: cat target/built]}]")
    assert run_headless(quick, {"a": "mkdir target; touch target/built"}).status == "completed"


@pytest.mark.parametrize("has_tree", [True, False])
def test_a_failed_run_takes_another_agent_or_is_aborted(quick, has_tree):
    define(quick, "phases: [{id: a, attempts: 1, gates: [file: made]}]")
    now = run_headless(quick, {"a": "true"})
    if not has_tree:
        shutil.rmtree(now.work_tree)
    assert wfm.resume(agent="cmd:touch made", yes=True, cwd=quick.root).status == "failed"
    assert run_json(quick, "retry")[1]["status"] == "completed"
    now = run_headless(quick, {"a": "true"})
    assert run_json(quick, "abort")[1]["status"] == "aborted"
    quick.git("switch", "-q", now.branch)


def test_the_setup_is_repeated_after_an_agents_clean(quick):
    settings = {"commands": {"setup": "touch built"}}
    quick.write({".gitignore": "built\n", CONFIG_PATH: json.dumps(settings)})
    define(quick, "phases: [{id: a, gates: [passes: cat built]}]")
    assert run_headless(quick, {"a": "git clean -fdxq"}).status == "completed"


@pytest.fixture
def with_setup(quick):
    """A project whose set-up needs a valid manifest, and makes a file that the gate reads."""
    setup = "touch log; grep -H . manifest; grep ok manifest && touch built"
    settings = {"commands": {"setup": setup}}
    return quick.write(
        {".gitignore": "built\n", "manifest": "ok\n", CONFIG_PATH: json.dumps(settings)}
    )


def test_a_setup_that_the_agent_broke_goes_back_to_it(with_setup):
    define(with_setup, "phases: [{id: a, gates: [passes: cat built]}]")
    breaks, fixes = "rm built log; echo bad > manifest", "echo ok 2 > manifest"
    work = f"if grep -q ok manifest; then {breaks}; else {fixes}; fi"
    now = run_headless(with_setup, {"a": work})
    assert now.status == "completed"
    assert "manifest:bad" in prompts_sent(with_setup, "a")
    assert with_setup.show(now.branch, "manifest") == b"ok 2\n"
    assert "log" not in with_setup.git("ls-tree", "--name-only", now.branch).split()


def test_a_setup_that_stays_broken_fails_the_run_and_can_be_retried(with_setup):
    define(with_setup, 'phases: [{id: a, attempts: 2, gates: [passes: "true"]}]')
    now = run_headless(with_setup, {"a": "rm -f built; echo bad > manifest"})
    assert (now.status, [refusal.gate for refusal in now.refusals]) == ("failed", ["setup"])
    agent(with_setup, a="echo ok > manifest")
    assert run_json(with_setup, "retry")[1]["status"] == "completed"


def test_a_setup_that_a_reading_agent_cannot_fix_pauses_the_run(quick, tmp_path):
    settings = {"commands": {"setup": f"test ! -e {tmp_path}/offline && touch built"}}
    quick.write({".gitignore": "built\n", CONFIG_PATH: json.dumps(settings)})
    define(quick, "phases: [{id: a, gates: [unchanged: true, passes: cat built]}]")
    now = run_headless(quick, {"a": f"rm built; touch {tmp_path}/offline"})
    assert (now.status, now.exit_code) == ("paused", 3)
    assert "setup command" in now.message
    (tmp_path / "offline").unlink()
    assert wfm.resume(cwd=quick.root).status == "completed"


def test_a_run_continues_where_its_branch_is_checked_out(quick, tmp_path):
    now = run_headless(define(quick, FIX), HONEST)
    quick.git("clone", "-q", "-b", now.branch, ".", "../clone")
    clone = Project(tmp_path / "clone")
    assert QUICK in wfm.resume(cwd=clone.root).commands
    with pytest.raises(wfm.InputError, match="checked out here"):
        wfm.resume(agent="cmd:true", yes=True, cwd=clone.root)
    assert "starts no agent" in wfm.resume(yes=True, cwd=clone.root).notices[-1]
    assert run_json(clone, "approve")[1]["status"] == "completed"
