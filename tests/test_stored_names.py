"""The names that run logs and workflow files hold. Add to these lists, but never rename or drop."""

import dataclasses

import pytest

from wfm.config import Limits, Role
from wfm.engine import actions, gates
from wfm.engine.headless.rollback import TurnStart
from wfm.engine.state.model import (
    ChildResult,
    Freeze,
    Handoff,
    HandoffContext,
    HandoffUse,
    HeadlessConfig,
    Refusal,
    RunConfig,
)
from wfm.engine.state.monitor import Signal
from wfm.engine.state.replay import HANDLERS
from wfm.memory.work import Checkpoint
from wfm.workflows.model import GATE_KINDS
from wfm.workflows.templates import ShellCommand

EVENT_KINDS = """
adopted agent_committed answered approved asked baselined checked cleared collected confirming
decided delegated
drew_on ended froze hooks_ran jumped led littered mended modified opened outdated passed paused
rebased rechecked refused remembered renamed resumed retried rolled_back set_aside signalled skipped
proved spent stands submitted tree unlittered used went_on working
"""
ACTIONS = """
accept_findings add_up_score check check_contract check_document count_mentions detect_role
diff_version find_edited_tests find_placeholders find_planned find_scenarios find_spec_ties
keep_version land_fixes measure_completion merge_pull_request open_bank open_pull_request
parse_todos play_scenarios recall record_error release_branch remember report_concerns
save_plan score_specs set_focus sort_for_commit survey_specs work_item
"""
GATES = """
approval changes condition coverage fails file passes protected prove schema tested unchanged
"""
FIELDS = {
    ChildResult: (
        "workflow run outcome rounds minutes results findings gaps decisions files_created "
        "files_modified handoffs drew_on signals friction"
    ),
    ShellCommand: "script shown values",
    Freeze: "tree patterns exceptions of_tests repaired",
    Handoff: "source source_run target fields missing",
    HeadlessConfig: "branch agent model roles limits chosen_limits web",
    Limits: "timeout agent_timeout turns cost",
    HandoffUse: "source source_run missing given used unused",
    RunConfig: (
        "workflow definitions request inputs commands timeout autonomy base branch unwatched "
        "harness parent relay notify"
    ),
    Refusal: "gate message output is_fault path remedy targets",
    HandoffContext: "followed_by context received",
    Role: "agent model",
    Signal: "signal level message key",
}


def test_the_kinds_of_event():
    assert sorted(HANDLERS) == sorted(EVENT_KINDS.split())


@pytest.mark.parametrize("stored", FIELDS)
def test_the_fields_that_events_hold(stored):
    if dataclasses.is_dataclass(stored):
        names = [field.name for field in dataclasses.fields(stored)]
    else:
        names = stored.model_fields
    assert sorted(names) == sorted(FIELDS[stored].split())


@pytest.mark.parametrize(
    ("stored", "names"),
    [
        (TurnStart, "phase tip fences is_read_only uncommitted ignored installed"),
        (Checkpoint, "head at uncommitted is_open origin"),
    ],
)
def test_the_fields_of_state_files_that_outlast_an_upgrade(stored, names):
    assert {field.name for field in dataclasses.fields(stored)} == set(names.split())


def test_each_action_has_its_own_described_function():
    assert actions.names() == sorted(ACTIONS.split())
    descriptions = {actions.named(name).perform.__doc__ for name in actions.names()} - {None}
    assert len(descriptions) == len(actions.names())


def test_each_gate_has_its_own_described_function():
    assert sorted(GATE_KINDS) == sorted(GATES.split())
    for kind in GATE_KINDS:
        assert gates.of_kind(kind).check.__doc__.startswith(f"`{kind}: ")
