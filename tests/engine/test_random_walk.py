"""Whatever is done to a run, in any order and with kills between, it can be brought to an end."""

import contextlib
import json
import random

import pytest

import wfm
from wfm.runs.log import RunWriter

from helpers.runs import RunDriver, define

GATES = [{"passes": "{{ commands.test }}"}, {"approval": True}, {"unchanged": True}]
DOERS = [{}, {}, {"output": {"ok": "boolean"}}, {"ask": "Well?"}, {"action": "check"}]
DOERS += [{"run": "! grep -r BAD src"}]
EXTRAS = [
    {"parallel_group": "both"},
    {"each": "[1, 2]"},
    {"each": "changed"},
    {"release": True},
    {"when": "changed"},
    {"tokens": 40},
    {"rounds": {"max": 2}},
    {"then": [{"when": "changed", "goto": "a", "max": 1}]},
    {"then": [{"when": "changed", "end": "failed"}]},
]
ACTS = {
    "submit": ['{"ok": true}'],
    **{act: ["Text"] for act in ("reject", "modify", "ask", "answer")},
    **{act: [] for act in ("approve", "retry", "skip", "checkpoint", "resume", "next_step")},
}


class Killed(BaseException):
    pass


def workflow(chance, doers):
    phases = []
    for id in "ab":
        phase = {"id": id, "attempts": 2, "gates": chance.sample(GATES, chance.randint(0, 2))}
        for part in (chance.choice(doers), *chance.sample(EXTRAS, chance.randint(0, 2))):
            phase |= part
        phases.append(phase)
    return f"phases: {json.dumps(phases)}"


@contextlib.contextmanager
def killed_after(events, monkeypatch):
    store, left = RunWriter.store, iter(range(events))

    def dying(writer, *together):
        store(writer, *together)
        if next(left, None) is None:
            raise Killed

    with monkeypatch.context() as patch, contextlib.suppress(Killed, wfm.WfmError):
        patch.setattr(RunWriter, "store", dying)
        yield


def next_action(driver):
    now = driver.status()
    if now.status == "failed" or now.waiting_for == "decision":
        return driver.skip()
    if now.waiting_for == "resume":
        return driver.resume()
    if now.waiting_for:
        return driver.answer("Text") if now.waiting_for == "answer" else driver.approve()
    return driver.submit('{"ok": true}') if now.prompt else driver.next_step()


@pytest.mark.parametrize("seed", range(10))
def test_no_walk_ends_in_a_crash_or_a_dead_end(quick, seed, monkeypatch):
    chance = random.Random(seed)
    define(quick, workflow(chance, DOERS), "inner")
    driver = RunDriver(define(quick, workflow(chance, [*DOERS, *[{"workflow": "inner"}] * 3])))
    for _ in range(12):
        if chance.random() < 0.25:
            quick.write({"src/a.txt": chance.choice(["BAD", "other"])})
        act = chance.choice([*ACTS, "submit", "submit", "approve"])
        with killed_after(chance.choice([1, 3, 500]), monkeypatch):
            getattr(driver, act)(*ACTS[act])
    quick.write({"src/a.txt": "fine\n"})
    for _ in range(60):
        if driver.status().status == "completed":
            break
        next_action(driver)
    assert driver.next_step().status == "completed"
    assert (driver.folder / "status.md").exists()
