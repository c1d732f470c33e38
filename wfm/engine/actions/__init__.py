"""What wfm itself can do as a phase, and the table of those actions by their names in workflows.

Loading a workflow imports its actions, so each imports what is slow inside its function.
"""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from wfm.config import Config
from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH

# Workflows and run logs hold these names, so they never change.
_ACTIONS = {
    "accept_findings": "wfm.engine.actions.findings:accept_findings",
    "add_up_score": "wfm.engine.actions.memory:add_up_score",
    "check": "wfm.engine.actions.tasks:do_nothing",
    "check_contract": "wfm.engine.actions.contract:check_contract",
    "check_document": "wfm.extras.specs.actions:check_document",
    "count_mentions": "wfm.engine.actions.changes:count_mentions",
    "detect_role": "wfm.engine.actions.tasks:detect_role",
    "diff_version": "wfm.engine.actions.changes:diff_version",
    "find_edited_tests": "wfm.engine.actions.changes:find_edited_tests",
    "find_placeholders": "wfm.engine.actions.changes:find_placeholders",
    "find_planned": "wfm.extras.specs.actions:find_planned",
    "find_scenarios": "wfm.extras.terminal.actions:find_scenarios",
    "find_spec_ties": "wfm.extras.specs.actions:find_spec_ties",
    "keep_version": "wfm.engine.actions.changes:keep_version",
    "land_fixes": "wfm.engine.actions.findings:land_fixes",
    "measure_completion": "wfm.engine.actions.tasks:measure_completion",
    "merge_pull_request": "wfm.engine.actions.pull_requests:merge_pull_request",
    "open_bank": "wfm.engine.actions.memory:open_bank",
    "open_pull_request": "wfm.engine.actions.pull_requests:open_pull_request",
    "parse_todos": "wfm.engine.actions.tasks:parse_todos",
    "play_scenarios": "wfm.extras.terminal.actions:play_scenarios",
    "recall": "wfm.engine.actions.memory:recall_action",
    "record_error": "wfm.engine.actions.memory:record_error_action",
    "release_branch": "wfm.engine.actions.release:release_branch",
    "remember": "wfm.engine.actions.memory:remember_action",
    "report_concerns": "wfm.engine.actions.findings:report_concerns",
    "save_plan": "wfm.engine.actions.memory:save_plan",
    "score_specs": "wfm.extras.specs.actions:score_specs",
    "set_focus": "wfm.engine.actions.memory:set_focus_action",
    "sort_for_commit": "wfm.engine.actions.changes:sort_for_commit",
    "survey_specs": "wfm.extras.specs.actions:survey_specs",
    "work_item": "wfm.engine.actions.work_item:read_work_item",
}


class BlockedError(WfmError):
    """No agent could fix this. The run pauses until it is resumed, and no attempt is spent."""


@contextlib.contextmanager
def blocking_on_error() -> Iterator[None]:
    """Turn any error inside, such as a forge's, into a `BlockedError`."""
    try:
        yield
    except WfmError as error:
        raise BlockedError(error.message, error.hint, detail=error.detail) from None


@dataclass(frozen=True)
class StartContext:
    """What an action knows before its run exists."""

    checkout: Repo
    request: str
    inputs: Mapping[str, Any]
    """Without those that depend on the run."""
    is_first: bool
    """Whether the run begins with this action."""
    notices: list[str]
    """Takes a warning of what may stop the run."""


@dataclass(frozen=True)
class ProofSummary:
    """What the `prove` gate has shown of the run's current tree."""

    proved: bool
    verdict: str
    evidence: str = ""
    passed_alone: Sequence[str] = ()
    """The commands that passed in a scratch tree with only the run's change on its base."""


@dataclass(frozen=True)
class ActionContext:
    """What an action knows about its run."""

    checkout: Repo
    run: str
    workflow: str
    request: str
    inputs: Mapping[str, Any]
    base: str | None
    """The commit that the run began at."""
    changed: Sequence[str]
    """The files that the run has changed."""
    unrelated: Sequence[str]
    """The files that were uncommitted already when it began."""
    proven: Sequence[str]
    """The commands that have passed on the current tree."""
    redact: Callable[[str], str]
    """Redacts a program's output for a record."""
    original: Callable[[str], bytes | None]
    """Reads one of `unrelated` as the run found it. `None` if there is no copy."""
    may_have_failures: Sequence[str] = ()
    """Those of `proven` for which tests that failed before the run do not count."""
    proof: ProofSummary | None = None
    """For a release, if the workflow has a `prove` gate."""

    def settings(self) -> Config:
        """The settings, ignoring the run's own edits: it may not choose how it is checked."""
        if self.base and CONFIG_PATH in self.changed:
            return Config.parse(self.checkout.show(self.base, CONFIG_PATH) or b"")
        return Config.load(self.checkout.root)


Perform = Callable[[ActionContext], dict[str, Any]]
ForRecord = Callable[[dict[str, Any], Callable[[str], str]], dict[str, Any]]
CheckStart = Callable[[StartContext], Mapping[str, Any]]


@dataclass(frozen=True)
class Action:
    perform: Perform
    """Raises `WfmError` to refuse, or `BlockedError` to pause. Its docstring is what
    `wfm explain actions` shows. The files that it creates are not part of the run's work."""
    inputs: Mapping[str, Any]
    """Each input with its default."""
    output: Mapping[str, Any]
    """The result's shape, in the notation of a phase's `output`."""
    check_start: CheckStart | None
    """Raises `InputError` before a run exists, if the action is certain to run and to fail.
    Returns the part of its result that later phases' conditions can rely on."""
    for_record: ForRecord | None
    """Returns the result without the program output in it."""
    is_local: bool
    """It applies a fix plan that only this machine has, so the run's answers stay local too."""


def action(
    *,
    inputs: Mapping[str, Any] | None = None,
    output: Mapping[str, Any] | None = None,
    check_start: CheckStart | None = None,
    for_record: ForRecord | None = None,
    is_local: bool = False,
) -> Callable[[Perform], Action]:
    """Turn a function into an `Action`. A workflow can use it once `_ACTIONS` names it."""
    return lambda perform: Action(
        perform, inputs or {}, output or {}, check_start, for_record, is_local
    )


def omitted(text: str) -> str:
    """The placeholder that a record has for a text that stays on this machine."""
    return text and "[kept on the machine that made the run]"


def names() -> list[str]:
    return sorted(_ACTIONS)


def named(name: str) -> Action:
    return cast(Action, pkgutil.resolve_name(_ACTIONS[name]))
