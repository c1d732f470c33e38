"""Why a command or an edit is denied. Where wfm is not in use, nothing is."""

# pathlib is slow to import.

import os

from wfm.screening import autonomy, changes, paths, shortcuts
from wfm.screening.calls import Call, calls
from wfm.screening.changes import Change
from wfm.screening.roots import root_of, wfm_root


def script_objection(script: str, cwd: str) -> str | None:
    made = list(calls(script, cwd))
    answers = {_answer_file(call) for call in made if call.program == "wfm"}
    for n, call in enumerate(made):
        if (root := _project_of(call, made[:n], cwd)) and (why := shortcuts.objection(root, call)):
            return why
        if call.program == "git stash" and _is_put_back(made[n + 1 :]):
            continue
        own_text = " ".join([*call.arguments, call.stdin])
        for found in changes.of_call(call):
            change = found._replace(is_answer=os.path.normpath(found.path) in answers)
            if not _drops_a_clone(change, cwd) and (why := change_objection(change, own_text)):
                return why
    return None


def change_objection(change: Change, script: str = "") -> str | None:
    for real in sorted(paths.real_paths(change)):
        if not (root := wfm_root(_home_of(real))):
            continue
        path = os.path.relpath(real, root)
        if why := paths.objection(root, path, change):
            return why
        if autonomy.is_raised_by_change(root, path, change, script):
            return f"{path}: {shortcuts.RAISING}"
        if path == ".git/config" and "hookspath" in f"{script}{change.new}{change.old}".lower():
            return shortcuts.NO_VERIFY
    return None


def _project_of(call: Call, earlier: list[Call], cwd: str) -> str | None:
    if os.path.isdir(call.cwd):
        return wfm_root(call.cwd)
    # The script has yet to make that directory, or a variable names it.
    is_scratch = any(each.program in ("git init", "git clone") for each in earlier)
    return None if is_scratch and call.program.startswith("git ") else wfm_root(cwd)


def _answer_file(call: Call) -> str | None:
    file = shortcuts.wfm_arguments(call).options.get("--output")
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
