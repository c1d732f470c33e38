"""The files that a command, or a patch, is about to change."""

# pathlib is slow to import.

import os
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from wfm.agents.policy.shell import Arguments, Call, is_python, parse
from wfm.paths import LOCAL, SESSIONS_PATH

How = Literal["edit", "replace", "remove", "revert", "clean", "restore"]
"""`revert` goes back to git's version, `clean` removes what git lacks, and `restore` is a command
of the kind that wfm's refusals suggest."""

_PATCHED = (
    r"(?m)^(?:\*\*\* (Add File|Update File|Delete File|Move to):|\+\+\+ b/|--- a/) ?([^\t\n]+)"
)
_OPENED = r"""open\(\s*['"]([^'"]+)['"],\s*(?:mode=)?['"][wax]|Path\(['"]([^'"]+)['"]\)\.write_"""


class Change(NamedTuple):
    path: str
    """Absolute."""
    how: How
    new: str | None = None
    """The text that it adds, if that is known."""
    old: str = ""
    """The text that an `edit` takes out."""
    is_answer: bool = False
    """The same script hands the file to `wfm submit`."""


def of_patch(patch: str, cwd: str) -> Iterator[Change]:
    """Of Codex's format, or of a unified diff."""
    parts = re.split(_PATCHED, patch)[1:]
    for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        new, old = ("\n".join(re.findall(rf"(?m)^[{sign}](.*)", body)) for sign in "+-")
        how: How = "replace" if action in ("Add File", "Move to") else "edit"
        how = "remove" if action == "Delete File" else how
        yield Change(os.path.join(cwd, path.strip()), how, new, old)


def of_call(call: Call) -> Iterator[Change]:
    is_patch = call.program in ("apply_patch", "git apply", "patch")
    if is_patch and not parse(call.arguments).has("--check", "--stat", "--dry-run"):
        yield from of_patch("\n".join([call.stdin, *call.arguments]), call.cwd)
    for word, how in (*_redirected(call), *_operands(call)):
        # What a variable will hold, or where `cd` has led, is not always known.
        if word and ("$" not in (path := os.path.join(call.cwd, word)) or os.path.lexists(path)):
            yield from (Change(found, how) for found in _matches(call.cwd, word))


def _redirected(call: Call) -> Iterator[tuple[str, How]]:
    for operator, path in call.redirections:
        shown = call.arguments[0] if call.program == "git show" and call.arguments else ""
        is_restoring = re.fullmatch(r"[0-9a-f]{12}(:.+)?", shown) and operator == ">"
        yield path, "restore" if is_restoring else "edit" if ">>" in operator else "replace"


def _operands(call: Call) -> Iterator[tuple[str, How]]:
    if is_python(call.program):
        code = "\n".join([*call.arguments, call.stdin])
        yield from (("".join(paths), "replace") for paths in re.findall(_OPENED, code))
    elif call.program in _WRITERS:
        valued, reader = _WRITERS[call.program]
        yield from reader(parse(call.arguments, valued), call)


Reader = Callable[[Arguments, Call], Iterator[tuple[str, How]]]


def _each(how: How) -> Reader:
    return lambda given, _: ((path, how) for path in given.operands if not given.has("--cached"))


def _tee(given: Arguments, _: Call) -> Iterator[tuple[str, How]]:
    return ((path, "edit" if given.has("-a", "--append") else "replace") for path in given.operands)


def _in_place(given: Arguments, _: Call) -> Iterator[tuple[str, How]]:
    if given.has("-i", "--in-place"):
        has_script = given.has("-e", "-f", "--expression", "--file")
        # The sed of macOS wants `-i ''`.
        operands = list(filter(None, given.operands))
        yield from ((path, "edit") for path in operands[0 if has_script else 1 :])


def _dd(given: Arguments, _: Call) -> Iterator[tuple[str, How]]:
    return ((word[3:], "replace") for word in given.operands if word.startswith("of="))


def _copy(given: Arguments, call: Call) -> Iterator[tuple[str, How]]:
    folder = given.options.get("-t") or given.options.get("--target-directory")
    *sources, target = [*given.operands, folder] if folder else given.operands or [""]
    is_folder = os.path.isdir(os.path.join(call.cwd, target))
    for source in (found for word in sources for found in _matches(call.cwd, word)):
        is_kept_copy = re.search(rf"/{SESSIONS_PATH}/.+/{LOCAL}/[0-9a-f]{{12}}$", source)
        path = os.path.join(target, os.path.basename(source.rstrip("/"))) if is_folder else target
        yield path, "restore" if is_kept_copy and call.program == "cp" else "replace"
        if call.program in ("mv", "git mv"):
            yield source, "remove"


def _revert(given: Arguments, call: Call) -> Iterator[tuple[str, How]]:
    if given.has("--staged", "-S") and not given.has("--worktree", "-W"):
        return
    # An operand of `git checkout` may as well be a branch.
    is_path = call.program == "git restore" or "--" in call.arguments
    for word in given.operands:
        if (is_path and word != "HEAD") or os.path.lexists(os.path.join(call.cwd, word)):
            yield word, "revert"


def _clean(given: Arguments, _: Call) -> Iterator[tuple[str, How]]:
    if not given.has("-n", "--dry-run"):
        yield from ((path, "clean") for path in given.operands or ["."])


def _stash(given: Arguments, _: Call) -> Iterator[tuple[str, How]]:
    action = "".join(given.operands[:1])
    if given.has("-u", "--include-untracked", "-a", "--all") and action != "show":
        paths = [] if action == "save" else given.operands[action == "push" :]
        yield from ((path, "clean") for path in paths or ["."])


# Each program, with its options that take a value.
_WRITERS: dict[str, tuple[str, Reader]] = {
    **dict.fromkeys(("rm", "unlink", "shred", "git rm"), ("", _each("remove"))),
    **dict.fromkeys(("cp", "mv", "ln", "git mv"), ("-t --target-directory -S", _copy)),
    **dict.fromkeys(("sed", "gsed"), ("-e -f --expression --file", _in_place)),
    "perl": ("-e -E -M -I", _in_place),
    "install": ("-t -m -o -g", _copy),
    "rsync": ("-e --exclude --include", _copy),
    "touch": ("-d -r -t", _each("edit")),
    "truncate": ("-s --size -r", _each("replace")),
    "tee": ("", _tee),
    "dd": ("", _dd),
    "git checkout": ("-b -B --orphan", _revert),
    "git restore": ("-s --source", _revert),
    "git clean": ("-e --exclude", _clean),
    "git stash": ("-m --message", _stash),
}


def _matches(cwd: str, word: str) -> list[str]:
    if braces := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}([^{]*)", word):
        spelled = (f"{braces[1]}{part}{braces[3]}" for part in braces[2].split(","))
        return [path for each in spelled for path in _matches(cwd, each)]
    found = []
    if not {"*", "?", "["}.isdisjoint(word):
        import glob

        found = glob.glob(word, root_dir=cwd)
    return [os.path.join(cwd, path) for path in found or [word]]
