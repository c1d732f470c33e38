"""Decides whether an agent's tool call may run. It catches shortcuts, and is not a sandbox.

Nothing is denied in a repository that does not use wfm. The policy runs on every tool call, so it
imports neither pathlib nor dataclasses, and asks git only about what it would otherwise deny.
"""

import os

from wfm.agents.policy import autonomy, denied_commands, edits, paths
from wfm.agents.policy.checkout import find_root, find_wfm_root
from wfm.agents.policy.shell_parser import Call, parse_calls
from wfm.agents.tool_calls import Change, ToolCall


def tool_deny_reason(tool: ToolCall, cwd: str) -> str | None:
    """Why a tool call is denied, in a session whose directory is `cwd`."""
    reasons = [
        *(script_deny_reason(script, tool.cwd) for script in tool.scripts),
        *map(change_deny_reason, tool.changes),
    ]
    if denied_commands.is_approval(tool.prompt) and find_wfm_root(cwd):
        reasons.append(denied_commands.ONLY_A_PERSON.format("approve"))
    return next(filter(None, reasons), None)


def script_deny_reason(script: str, cwd: str) -> str | None:
    calls = list(parse_calls(script, cwd))
    answers = {_answer_file(call) for call in calls if call.program == "wfm"}
    for n, call in enumerate(calls):
        root = _find_project(call, calls[:n], cwd)
        if root and (reason := denied_commands.deny_reason(root, call)):
            return reason
        given = (script_deny_reason(each, call.cwd) for each in denied_commands.given_to_wfm(call))
        if reason := next(filter(None, given), None):
            return reason
        if call.program == "git stash" and _is_unstashed(calls[n + 1 :]):
            continue
        command_text = " ".join([*call.arguments, call.stdin])
        for found in edits.changes_made_by(call):
            change = found._replace(is_answer=os.path.normpath(found.path) in answers)
            if _removes_other_checkout(change, cwd):
                continue
            if reason := change_deny_reason(change, command_text):
                return reason
    return None


def change_deny_reason(change: Change, script: str = "") -> str | None:
    """Why a change to a file is denied. `script` is the command that makes it, if any."""
    for real in sorted(paths.real_paths(change)):
        if not (root := find_wfm_root(_owning_path(real))):
            continue
        path = os.path.relpath(real, root)
        if reason := paths.deny_reason(root, path, change):
            return reason
        if autonomy.is_raised_by_change(root, path, change, script):
            return f"{path}: {denied_commands.RAISES_AUTONOMY}"
        if path == ".git/config" and "hookspath" in f"{script}{change.new}{change.old}".lower():
            return denied_commands.SKIPS_HOOKS
    return None


def _find_project(call: Call, earlier: list[Call], cwd: str) -> str | None:
    if os.path.isdir(call.cwd):
        return find_wfm_root(call.cwd)
    # The script has yet to make that directory, or a variable names it.
    is_scratch = any(each.program in ("git init", "git clone") for each in earlier)
    return None if is_scratch and call.program.startswith("git ") else find_wfm_root(cwd)


def _answer_file(call: Call) -> str | None:
    file = denied_commands.wfm_arguments(call).options.get("--output")
    return file and os.path.normpath(os.path.join(call.cwd, file))


def _is_unstashed(later: list[Call]) -> bool:
    """Whether the script pops its stash again, as when an agent runs a test on the old code."""
    stashing = (call.arguments[:1] for call in later if call.program in ("git stash", "wfm"))
    return next(stashing, None) in (["pop"], ["apply"])


def _removes_other_checkout(change: Change, cwd: str) -> bool:
    """Whether it removes a whole checkout other than the agent's own, such as a trial clone."""
    path = os.path.realpath(change.path)
    return change.kind == "remove" and find_root(path) == path != find_root(os.path.realpath(cwd))


def _owning_path(real: str) -> str:
    """A link belongs to the checkout that it is in, wherever it leads."""
    return os.path.dirname(real) if os.path.islink(real) else real
