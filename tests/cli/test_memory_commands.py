import json


def test_a_days_work_with_the_promised_keys(project):
    project.commit({"src/a.py": "x = 1\n"})

    def run(*arguments, input=b""):
        done = project.wfm(*arguments, "--json", cwd="src", input=input)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    run("init", "--test", "make check")
    writers = [
        ("task", "start", "Brew"),
        ("error", "-"),
        ("remember", "Tea is green"),
        ("task", "done"),
        ("focus", "Tea"),
    ]
    for arguments in (*writers, ("session", "end"), ("save",)):
        assert (project.root / run(*arguments, input=b"Kettle \xff broke")["path"]).exists()
    assert run("recall", "green", "tea", "--limit", "1")["results"][0]["excerpt"] == "Tea is green"
    assert run("memory", "verify")["problems"] == run("memory", "seal")["problems"] == []
    briefing = run("session", "start", "--budget", "1500")
    assert briefing["stale"] == []
    assert project.wfm("session", "start", "--budget", "1500").stdout == briefing["context"]


def test_a_failed_task_exits_1_and_the_third_error_escalates(project):
    project.wfm("task", "start", "Brew")
    assert ["Escalate" in project.wfm("error", "Kettle broke").stdout for _ in range(3)] == [
        False,
        False,
        True,
    ]
    done = project.wfm("task", "done", "--reward", "elegant")
    assert (done.returncode, "10/23" in done.stdout) == (1, True)
