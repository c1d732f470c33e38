from types import SimpleNamespace

import pytest

import wfm
from wfm.engine import executor

from helpers.runs import RunDriver, define

FLOW = """
inputs: {pause: 0}
phases:
  - id: a
    then: [{goto: a, max: 2, delay_seconds: %s}]
"""


@pytest.mark.parametrize(("pause", "waits"), [(0, []), (2.5, [2.5, 2.5]), (10**9, [3600, 3600])])
def test_it_waits_before_each_retry_and_not_after_the_last(quick, monkeypatch, pause, waits):
    slept = []
    monkeypatch.setattr(executor, "time", SimpleNamespace(sleep=slept.append))
    run = RunDriver(define(quick, FLOW % "pause"), pause=pause)
    assert [run.do("a").status for _ in range(3)] == ["running", "running", "failed"]
    assert slept == waits


def test_a_delay_that_is_out_of_range_is_refused(quick):
    with pytest.raises(wfm.InputError, match='delay_seconds cannot be "-1"'):
        RunDriver(define(quick, FLOW % -1))
