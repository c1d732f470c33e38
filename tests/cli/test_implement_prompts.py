"""Questions, answered through a real terminal."""

import json
import shlex
import sys
from pathlib import Path

import pexpect
import pytest

from helpers.projects import VERIFY, change


@pytest.fixture
def start(project, tmp_path):
    project.with_values()

    def start(findings, verify=VERIFY):
        command = [
            sys.executable,
            "-m",
            "wfm",
            "implement",
            str(project.report(findings)),
            "--verify",
            verify,
            "--json",
        ]
        line = f"{shlex.join(command)} > {tmp_path}/result.json"
        return pexpect.spawn("sh", ["-c", line], cwd=project.root, encoding="utf-8", timeout=60)

    return start


@pytest.fixture
def finish(tmp_path):
    def finish(child):
        child.expect(pexpect.EOF)
        result = json.loads((tmp_path / "result.json").read_text())
        return child.wait(), [finding["status"] for finding in result["findings"]]

    return finish


def answer(child, question, reply):
    child.expect_exact(question)
    shown = child.before
    child.sendline(reply)
    return shown


MIXED = [change(0), change(1, confidence="MEDIUM")]


@pytest.mark.parametrize(
    ("reply", "result"), [("P", (0, ["resolved"] * 2)), ("s", (1, ["skipped"] * 2))]
)
def test_proceed_or_skip(start, finish, reply, result):
    child = start(MIXED)
    assert f"verify: {VERIFY}" in answer(child, "[s]kip?", "what?")
    answer(child, "[s]kip?", reply)
    assert finish(child) == result


def test_review_each_shows_every_diff(start, finish):
    child = start(MIXED)
    answer(child, "[s]kip?", "e")
    assert '+v0 = "ok"' in answer(child, "[n]o:", "n")
    assert '+v1 = "ok"' in answer(child, "[n]o:", "y")
    assert finish(child) == (0, ["skipped", "resolved"])


def test_review_medium_asks_only_about_those(start, finish):
    child = start(MIXED)
    answer(child, "[s]kip?", "m")
    assert '+v1 = "ok"' in answer(child, "[n]o:", "n")
    assert finish(child) == (0, ["resolved", "skipped"])


@pytest.fixture
def paused(start, tmp_path):
    child = start(
        [change(0, "BAD", severity="CRITICAL"), change(1)],
        f"test -e {tmp_path}/repaired && ! grep -r corrupted src || {VERIFY}",
    )
    answer(child, "[s]kip?", "p")
    child.expect("A CRITICAL fix failed")
    return child


def test_a_critical_failure_can_be_skipped(paused, finish):
    answer(paused, "[m]anually?", "s")
    assert finish(paused) == (0, ["failed", "resolved"])


def test_a_critical_failure_can_be_retried(paused, finish, tmp_path):
    answer(paused, "[m]anually?", "r")
    paused.expect_exact("[m]anually?")
    (tmp_path / "repaired").touch()
    paused.sendline("r")
    assert finish(paused) == (0, ["resolved", "resolved"])


def test_a_critical_failure_can_be_fixed_by_hand(project, paused, finish):
    answer(paused, "[m]anually?", "m")
    paused.expect(r"  (/\S+m0\.py)\s+Press Enter")
    file = Path(paused.match[1])
    file.write_text(file.read_text().replace("BAD", "by hand"))
    paused.sendline()
    assert finish(paused) == (0, ["resolved", "resolved"])
    assert project.show(project.branches()[1], "src/m0.py").startswith(b'v0 = "by hand"\nv1 = "ok"')
