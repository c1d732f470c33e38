"""The files that a shell command is about to change."""

import os
import re
from collections.abc import Callable, Iterator

from wfm.agents.policy.shell_parser import Arguments, Call, is_python, parse_arguments
from wfm.agents.tool_calls import Change, ChangeKind, patch_changes
from wfm.paths import LOCAL, SESSIONS_PATH

_PYTHON_WRITE = (
    r"""open\(\s*['"]([^'"]+)['"],\s*(?:mode=)?['"][wax]|Path\(['"]([^'"]+)['"]\)\.write_"""
)

_Targets = Iterator[tuple[str, ChangeKind]]
"""Paths as the command spells them, each with what happens to it."""
_TargetFinder = Callable[[Arguments, Call], _Targets]


def changes_made_by(call: Call) -> Iterator[Change]:
    is_patch = call.program in ("apply_patch", "git apply", "patch")
    if is_patch and not parse_arguments(call.arguments).has("--check", "--stat", "--dry-run"):
        yield from patch_changes("\n".join([call.stdin, *call.arguments]), call.cwd)
    for word, kind in (*_redirection_targets(call), *_program_targets(call)):
        # What a variable will hold, or where `cd` has led, is not always known.
        if word and ("$" not in (path := os.path.join(call.cwd, word)) or os.path.lexists(path)):
            yield from (Change(found, kind) for found in _expand_glob(call.cwd, word))


def _redirection_targets(call: Call) -> _Targets:
    for operator, path in call.redirections:
        shown = call.arguments[0] if call.program == "git show" and call.arguments else ""
        is_restoring = re.fullmatch(r"[0-9a-f]{12}(:.+)?", shown) and operator == ">"
        yield path, "restore" if is_restoring else "edit" if ">>" in operator else "replace"


def _program_targets(call: Call) -> _Targets:
    if is_python(call.program):
        yield from (
            ("".join(paths), "replace") for paths in re.findall(_PYTHON_WRITE, call.input_text)
        )
    elif call.program in _WRITERS:
        value_options, find_targets = _WRITERS[call.program]
        yield from find_targets(parse_arguments(call.arguments, value_options), call)


def _expand_glob(cwd: str, word: str) -> list[str]:
    if braces := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}([^{]*)", word):
        words = (f"{braces[1]}{part}{braces[3]}" for part in braces[2].split(","))
        return [path for each in words for path in _expand_glob(cwd, each)]
    found = []
    if not {"*", "?", "["}.isdisjoint(word):
        import glob

        found = glob.glob(word, root_dir=cwd)
    return [os.path.join(cwd, path) for path in found or [word]]


def _all_operands(kind: ChangeKind) -> _TargetFinder:
    return lambda arguments, _: (
        (path, kind) for path in arguments.operands if not arguments.has("--cached")
    )


def _tee(arguments: Arguments, _: Call) -> _Targets:
    return (
        (path, "edit" if arguments.has("-a", "--append") else "replace")
        for path in arguments.operands
    )


def _in_place(arguments: Arguments, _: Call) -> _Targets:
    if arguments.has("-i", "--in-place"):
        has_script = arguments.has("-e", "-f", "--expression", "--file")
        # The sed of macOS wants `-i ''`.
        operands = list(filter(None, arguments.operands))
        yield from ((path, "edit") for path in operands[0 if has_script else 1 :])


def _dd(arguments: Arguments, _: Call) -> _Targets:
    return ((word[3:], "replace") for word in arguments.operands if word.startswith("of="))


def _copy(arguments: Arguments, call: Call) -> _Targets:
    folder = arguments.options.get("-t") or arguments.options.get("--target-directory")
    *sources, target = [*arguments.operands, folder] if folder else arguments.operands or [""]
    is_folder = os.path.isdir(os.path.join(call.cwd, target))
    for source in (found for word in sources for found in _expand_glob(call.cwd, word)):
        is_saved_copy = re.search(rf"/{SESSIONS_PATH}/.+/{LOCAL}/[0-9a-f]{{12}}$", source)
        path = os.path.join(target, os.path.basename(source.rstrip("/"))) if is_folder else target
        yield path, "restore" if is_saved_copy and call.program == "cp" else "replace"
        if call.program in ("mv", "git mv"):
            yield source, "remove"


def _revert(arguments: Arguments, call: Call) -> _Targets:
    if arguments.has("--staged", "-S") and not arguments.has("--worktree", "-W"):
        return
    # An operand of `git checkout` may as well be a branch.
    is_path = call.program == "git restore" or "--" in call.arguments
    for word in arguments.operands:
        if (is_path and word != "HEAD") or os.path.lexists(os.path.join(call.cwd, word)):
            yield word, "revert"


def _clean(arguments: Arguments, _: Call) -> _Targets:
    if not arguments.has("-n", "--dry-run"):
        yield from ((path, "clean") for path in arguments.operands or ["."])


def _stash(arguments: Arguments, _: Call) -> _Targets:
    action = "".join(arguments.operands[:1])
    if arguments.has("-u", "--include-untracked", "-a", "--all") and action != "show":
        paths = [] if action == "save" else arguments.operands[action == "push" :]
        yield from ((path, "clean") for path in paths or ["."])


# For each program: its options that take a value, and the function that finds its targets.
_WRITERS: dict[str, tuple[str, _TargetFinder]] = {
    **dict.fromkeys(("rm", "unlink", "shred", "git rm"), ("", _all_operands("remove"))),
    **dict.fromkeys(("cp", "mv", "ln", "git mv"), ("-t --target-directory -S", _copy)),
    **dict.fromkeys(("sed", "gsed"), ("-e -f --expression --file", _in_place)),
    "perl": ("-e -E -M -I", _in_place),
    "install": ("-t -m -o -g", _copy),
    "rsync": ("-e --exclude --include", _copy),
    "touch": ("-d -r -t", _all_operands("edit")),
    "truncate": ("-s --size -r", _all_operands("replace")),
    "tee": ("", _tee),
    "dd": ("", _dd),
    "git checkout": ("-b -B --orphan", _revert),
    "git restore": ("-s --source", _revert),
    "git clean": ("-e --exclude", _clean),
    "git stash": ("-m --message", _stash),
}
