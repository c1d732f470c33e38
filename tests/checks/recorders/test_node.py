"""The recorder for Node, where no installed runner is needed."""

import pytest

from wfm.checks.recorders.node import NodeRecorder
from wfm.checks.recording import Recording, Request

from helpers.projects import require
from helpers.recording import record, statuses_of

TEST = 'const test = require("node:test");\n'


@pytest.fixture(autouse=True)
def _node():
    require("node")


def test_a_command_without_node_records_nothing(project):
    project.commit({"lib.js": ""})

    assert record(project, "true", only=(), measure=("lib.js",)).recording == Recording()


def test_a_killed_test_is_unfinished(project):
    tests = 'test("half \\ud83d", () => {}); test("dies", () => { process.kill(process.pid, 9); });'
    project.commit({"a.js": TEST + tests})

    run = record(project, "node a")

    assert statuses_of(run) == {"a.js::half \ufffd": "passed", "a.js::dies": "failed"}
    assert run.recording.tests[1].cause == "unfinished"


def test_of_two_runs_of_a_test_the_failure_remains(project):
    project.commit({"a.js": TEST + 'test("t", () => { if (process.env.BAD) throw new Error(); });'})

    run = record(project, "node a.js; BAD=1 node a.js; node a.js")

    assert [(test.name, test.status) for test in run.recording.tests] == [("a.js::t", "failed")]


def test_a_run_inside_a_recorded_test_replaces_the_outer_recorder(project, tmp_path, monkeypatch):
    (outer := tmp_path / 'the "outer" run').mkdir()
    variables = NodeRecorder(Request(only=()), project.root, outer).prepare({})
    for name, value in (variables | {"WFM_NODE_TEST_FILE": "outer.test.js"}).items():
        monkeypatch.setenv(name, value)
    project.commit({"a.js": TEST + 'test("t", () => {});'})

    assert project.run("node", "a.js").returncode == 0
    assert statuses_of(record(project, "node a.js")) == {"a.js::t": "passed"}
    assert not list(outer.glob("*.jsonl"))


def test_a_linter_of_the_project_is_skipped_on_request(project):
    project.commit({"node_modules/.bin/eslint": "process.exit(3);"})
    command = "node node_modules/.bin/eslint"

    assert record(project, command).done.exit_code == 3
    assert record(project, command, skips_linters=True).done.exit_code == 0
