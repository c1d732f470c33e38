"""Judges an agent's tool call before it happens. This catches shortcuts, and is no sandbox.

It runs on every call, so it imports neither pathlib nor dataclasses, and asks git only about what
it would otherwise deny.
"""

import os

from wfm.agents.policy import autonomy, commands, edits, paths
from wfm.agents.policy.checkout import root_of, wfm_root
from wfm.agents.policy.edits import Change
from wfm.agents.policy.shell import Call, calls

# MERGED screening.screen: Why a command or an edit is denied. Where wfm is not in use, nothing is.


# pathlib is slow to import.


def script_deny_reason(script: str, cwd: str) -> str | None:
    made = list(calls(script, cwd))
    answers = {_answer_file(call) for call in made if call.program == "wfm"}
    for n, call in enumerate(made):
        if (root := _project_of(call, made[:n], cwd)) and (why := commands.objection(root, call)):
            return why
        if call.program == "git stash" and _is_put_back(made[n + 1 :]):
            continue
        own_text = " ".join([*call.arguments, call.stdin])
        for found in edits.of_call(call):
            change = found._replace(is_answer=os.path.normpath(found.path) in answers)
            if not _drops_a_clone(change, cwd) and (why := change_deny_reason(change, own_text)):
                return why
    return None


def change_deny_reason(change: Change, script: str = "") -> str | None:
    for real in sorted(paths.real_paths(change)):
        if not (root := wfm_root(_home_of(real))):
            continue
        path = os.path.relpath(real, root)
        if why := paths.objection(root, path, change):
            return why
        if autonomy.is_raised_by_change(root, path, change, script):
            return f"{path}: {commands.RAISING}"
        if path == ".git/config" and "hookspath" in f"{script}{change.new}{change.old}".lower():
            return commands.NO_VERIFY
    return None


def _project_of(call: Call, earlier: list[Call], cwd: str) -> str | None:
    if os.path.isdir(call.cwd):
        return wfm_root(call.cwd)
    # The script has yet to make that directory, or a variable names it.
    is_scratch = any(each.program in ("git init", "git clone") for each in earlier)
    return None if is_scratch and call.program.startswith("git ") else wfm_root(cwd)


def _answer_file(call: Call) -> str | None:
    file = commands.wfm_arguments(call).options.get("--output")
    return file and os.path.normpath(os.path.join(call.cwd, file))


def _is_put_back(later: list[Call]) -> bool:
    """As when an agent looks whether a test failed before its change, too."""
    stashing = (call.arguments[:1] for call in later if call.program in ("git stash", "wfm"))
    return next(stashing, None) in (["pop"], ["apply"])


def _drops_a_clone(change: Change, cwd: str) -> bool:
    """A whole checkout other than the agent's own, such as one that it made to try something."""
    path = os.path.realpath(change.path)
    return change.how == "remove" and root_of(path) == path != root_of(os.path.realpath(cwd))


def _home_of(real: str) -> str:
    """A link belongs to the checkout that it is in, wherever it leads."""
    return os.path.dirname(real) if os.path.islink(real) else real
