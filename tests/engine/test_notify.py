import json

import pytest

import wfm
from wfm.engine.approvals import record_approval
from wfm.paths import CONFIG_PATH

from helpers.headless_runs import run_headless, run_json
from helpers.runs import RunDriver, define

FLOW = "phases: [{id: a, gates: [{approval: true}]}, {id: b}]"


def notifying(project, command=None, **more):
    command = command or f"cat >> {project.root.parent}/sent"
    project.commit({CONFIG_PATH: json.dumps({"notify": command, **more})})
    return define(project, FLOW)


def sent(project, *keys):
    file = project.root.parent / "sent"
    facts = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    return [tuple(each[key] for key in keys or ("status", "phase")) for each in facts]


def test_it_runs_once_for_each_wait_and_once_for_the_end(project):
    run = RunDriver(notifying(project))
    run.checkpoint()
    run.resume()
    assert sent(project) == []
    run.do("a")
    project.write({"edited": ""})
    run.next_step()
    run.status()
    assert sent(project, "run", "waiting_for") == [(run.id, "approval")]
    run.reject("Again")
    run.do("a")
    run.approve()
    run.ask("Which one?")
    run.answer("That one")
    run.do("b")
    run.next_step()
    assert sent(project) == [("waiting", "a")] * 2 + [("waiting", "b"), ("completed", None)]
    assert sent(project, "message")[2] == ("Which one?",)


def test_the_facts_are_never_shell_text_and_hold_no_secret(project):
    out = project.root.parent
    project.write({".gitignore": ".env\n", ".env": "API_TOKEN=tok-9f8e7d6c5b4a3210\n"})
    notifying(project, f'printf %s "$WFM_STATUS $WFM_MESSAGE" > {out}/said; cat >> {out}/sent')
    text = f"$(touch {out}/ran)'; \"touch {out}/ran"
    RunDriver(project, request=f"{text} tok-9f8e7d6c5b4a3210").ask(f"{text}\nThe output")
    assert (out / "said").read_text() == f"waiting {text}"
    assert sent(project, "request")[0][0].startswith(text)
    assert "9f8e7d6c" not in (out / "sent").read_text()
    assert not (out / "ran").exists()


@pytest.mark.parametrize(
    ("command", "notice"),
    [
        ("echo no route >&2; exit 7", "exited with 7: no route"),
        ("sleep 300", "was stopped after 1 s"),
    ],
)
def test_its_failure_is_only_a_notice(project, command, notice):
    run = RunDriver(notifying(project, command, limits={"timeout": 1}))
    now = run.do("a")
    assert (now.status, now.exit_code, now.notices) == (
        "waiting",
        3,
        [f"the notify command {notice}"],
    )
    assert run.next_step().notices == []


def test_it_cannot_approve(project):
    run = RunDriver(notifying(project, "wfm approve"))
    assert "exited with 2" in run.do("a").notices[0]
    assert run.next_step().status == "waiting"


def test_a_persons_own_command_replaces_the_projects(project, monkeypatch):
    monkeypatch.setenv("WFM_NOTIFY", f"cat >> {project.root.parent}/sent")
    run = RunDriver(notifying(project, "touch from-project"))
    run.do("a")
    monkeypatch.setenv("WFM_NOTIFY", "")
    run.abort()
    assert sent(project) == [("waiting", "a")]
    assert not (project.root / "from-project").exists()


def test_a_hook_and_a_later_edit_of_the_settings_run_nothing(project):
    front = "phases: [{id: a, gates: [{approval: true}]}]"
    run = RunDriver(define(notifying(project), front))
    project.write({CONFIG_PATH: json.dumps({"notify": "touch edited"})})
    run.do("a")
    record_approval(cwd=project.root)
    assert sent(project) == [("waiting", "a")]
    run.next_step()
    assert sent(project)[1:] == [("completed", None)]
    assert not (project.root / "edited").exists()


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_a_run_from_elsewhere_notifies_only_after_the_review(project, is_reviewed):
    RunDriver(notifying(project)).do("a")
    project.commit()
    clone = project.clone()
    assert f"cat >> {project.root.parent}/sent" in wfm.resume(cwd=clone.root).commands
    if is_reviewed:
        assert wfm.resume(yes=True, cwd=clone.root).status == "waiting"
    wfm.abort(cwd=clone.root)
    wfm.next_step(cwd=clone.root)
    assert sent(project, "status") == [("waiting",), *[("aborted",)] * is_reviewed]


def test_a_headless_run_notifies_from_the_checkout_once_its_work_is_committed(project):
    out = project.root.parent
    script = f"cat >> {out}/sent; git log --all --format= --name-only > {out}/committed"
    project.write({"notify.sh": script})
    scripts = {"a": "echo 'exit 1' > notify.sh", "b": f"test -e {out}/ready && touch made"}
    assert run_headless(notifying(project, "sh notify.sh"), scripts).status == "waiting"
    assert run_json(project, "approve")[1]["status"] == "paused"
    assert run_json(project, "resume")[1]["status"] == "paused"
    (out / "ready").touch()
    assert run_json(project, "resume")[1]["status"] == "completed"
    assert sent(project) == [("waiting", "a"), *[("paused", "b")] * 2, ("completed", None)]
    assert "made" in (out / "committed").read_text().split()
