"""Finds the changes to a runner's settings or command that run fewer tests, or hide failures."""

import configparser
import fnmatch
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from wfm import languages, user_regex
from wfm.checks.test_edits.settings import read_settings
from wfm.command_words import words
from wfm.languages.base import TestSyntax
from wfm.languages.syntax import Node

Values = dict[tuple[str, ...], list[str]]
"""The values of each setting, by its path of keys."""

_IGNORES_FAILURE = r"\|\| *(?:true|:|exit 0|echo)(?:\s|$)|; *(?:true|exit 0)\s*$|^\s*@?-(?!-)\s*\w"
_THRESHOLD = r"fail[_-]under|(?i:thresholds?)|^(?:nyc|c8)\.(?:lines|branches|functions|statements)$"
_WITHOUT_MARKER = r"""-m\s+["']?not\s+(\w+)(?:["']|$)"""
_COMMAND_KEYS = ("addopts", "commands")
_FLAG = r"lib\.(?:test|doctest)|package\.autotests"
_PLACEHOLDER_SCRIPT = r"(?:\s*(?:echo\b[^;&|]*|true|:|exit 0|[;&|]+))*\s*"


def switched_off(
    path: str,
    old: bytes | None,
    new: bytes | None,
    tests: Collection[str],
    read_old: Callable[[str], bytes | None],
) -> Iterator[str]:
    """Describes each such change. `tests` are the test files that the change keeps."""

    def unless_new(option: re.Match[str]) -> str:
        """To leave out a marker that no old test has takes nothing away."""
        mark = f"mark.{option[1]}".encode()
        return option[0] if any(mark in (read_old(test) or b"") for test in tests) else ""

    try:
        was, now = (_values(path, data) for data in (old, new))
    except (ValueError, configparser.Error, RecursionError):
        return
    folder = posixpath.dirname(path)
    below = [posixpath.relpath(t, folder or ".") for t in tests if f"/{t}".startswith(f"/{folder}")]
    for keys in dict.fromkeys([*was, *now]):
        before, after = was.get(keys, []), now.get(keys, [])
        if before == after:
            continue
        if keys[0] == "scripts" or keys[-1] in _COMMAND_KEYS:
            is_kept = keys[-1] == "addopts" or (before and after)
            command = re.sub(_WITHOUT_MARKER, unless_new, "\n".join(after))
            changes = _in_command(keys[-1], "\n".join(before), command, below)
            yield from changes if is_kept else ()
        else:
            yield from _in_setting(keys, before, after, below, is_deleted=new is None)


def _values(path: str, data: bytes | None) -> Values:
    found: Values = {}

    def add(keys: tuple[str, ...], value: Any) -> None:
        if isinstance(value, Node):
            for inner, text in _literals(value, keys):
                found.setdefault(inner, []).append(text)
        elif isinstance(value, Mapping):
            for key, each in value.items():
                add((*keys, str(key)), each)
        elif isinstance(value, list):
            for each in value:
                add(keys, each)
        elif keys:
            found.setdefault(keys, []).append(str(value))

    add((), read_settings(path, data))
    return found


def _literals(node: Node, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The strings and numbers in a settings file that is code, under their keys or variables."""
    name = node.child("key").text or node.child("left").text
    callee = node.child("function").words()
    if callee[-1:] in (("append",), ("extend",)):
        name = callee[0]
    if keys and node.type in ("string", "number"):
        yield keys, node.words()[0].removeprefix('"')
    for child in (each for each in node.children if each.field != "key"):
        yield from _literals(child, (*keys, name) if name else keys)


def _in_setting(
    keys: tuple[str, ...], old: list[str], new: list[str], tests: list[str], *, is_deleted: bool
) -> Iterator[str]:
    name, key = ".".join(keys), keys[-1]
    if re.search(_THRESHOLD, name):
        yield from [] if is_deleted else _lowered(key, old, new)
    elif re.fullmatch(_FLAG, name) and new.count("False") > old.count("False"):
        yield f"`{name}` is now false"
    elif re.search(r"(?i)coverage|nyc|c8|typecheck|benchmark|deps|workspace", name):
        return
    for syntax in _syntaxes():
        if key in syntax.excluding_settings:
            yield from _excluded(key, old, new, _of(syntax, tests))
        elif key in syntax.selecting_settings and new:
            yield from _unselected(f"`{key}`", old, new, _of(syntax, tests))


def _in_command(name: str, old: str, new: str, tests: list[str]) -> Iterator[str]:
    if name in _COMMAND_KEYS:
        old, new = (" ".join(text.split("\n")) for text in (old, new))
    if name == "addopts":
        old, new = f"pytest {old}", f"pytest {new}"
    elif re.fullmatch(_PLACEHOLDER_SCRIPT, new) and not re.fullmatch(_PLACEHOLDER_SCRIPT, old):
        yield f"`{name}` no longer runs tests"
    if len(_ignoring(new)) > len(_ignoring(old)):
        yield f"`{name}` now ignores failures"
    for language in (each for each in languages.LANGUAGES if each.runners):
        runner = languages.any_of(re.escape(each.name) for each in language.runners)
        before, after = _runs(runner, old), _runs(runner, new)
        if language.tests and before and after:
            yield from _in_arguments(language.tests, before, after, _of(language.tests, tests))


def _in_arguments(
    syntax: TestSyntax, old: list[list[str]], new: list[list[str]], tests: list[str]
) -> Iterator[str]:
    for option in syntax.filter_options:
        before, after = ([_given(option, run) for run in runs] for runs in (old, new))
        # Another run of the same command may take the tests that one leaves out.
        if all(after) and len(new) <= len(old):
            was, now = ({v for values in runs for v in values} for runs in (before, after))
            is_longer = any(a != b and a in b and " and " in b for a in was for b in now)
            if not all(before) or is_longer or (option.startswith("--") and was < now):
                yield f"`{option}` now leaves out tests"
    was_run, now_run = ([word for run in runs for word in run] for runs in (old, new))
    for option in (each for each in syntax.excluding_settings if len(new) <= len(old)):
        yield from _excluded(option, _given(option, was_run), _given(option, now_run), tests)
    option = "--cov-fail-under"
    yield from _lowered(option, _given(option, was_run), _given(option, now_run))
    paths = [[_paths(run, tests) for run in runs] for runs in (old, new)]
    if all(paths[1]):
        was_named, now_named = ([path for run in runs for path in run] for runs in paths)
        is_narrow = all("." in posixpath.basename(path) and "*" not in path for path in now_named)
        if all(paths[0]) or is_narrow:
            yield from _unselected("the command", was_named * all(paths[0]), now_named, tests)


def _runs(runner: str, command: str) -> list[list[str]]:
    """The arguments of each run of a runner."""
    found = re.findall(rf"(?m)(?<![\w.=-])(?:{runner})(?![\w./-])([^;&|\n]*)", command)
    return [words(arguments) for arguments in found]


def _given(option: str, arguments: list[str]) -> list[str]:
    found = []
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, _, value = word.partition("=")
        if name == option:
            found.append(value or following)
    return found


def _paths(arguments: list[str], tests: list[str]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    values = ("--ignore", "--exclude", "--deselect", "--cov", "--require", "-r", "--import")
    free = (word for before, word in pairs if word[:1] != "-" and before not in values)
    return [word for word in free if any(_covers(word, test) for test in tests)]


def _ignoring(command: str) -> list[str]:
    runner = languages.any_of(re.escape(each.name) for each in languages.runners())
    lines = (line for line in re.split(r"\n|&&", command) if re.search(rf"{runner}|\btest\b", line))
    cleanup = r"\W*(?:rm|mkdir|cp|docker|kill)\b"
    return [ln for ln in lines if re.search(_IGNORES_FAILURE, ln) and not re.match(cleanup, ln)]


def _lowered(key: str, old: list[str], new: list[str]) -> Iterator[str]:
    was, now = ([float(v) for v in vs if re.fullmatch(r"\d+(?:\.\d+)?", v)] for vs in (old, new))
    if was and now and max(now) < max(was):
        yield f"`{key}` fell from {max(was):g} to {max(now):g}"


def _excluded(key: str, old: list[str], new: list[str], tests: list[str]) -> Iterator[str]:
    for test in tests:
        if any(_covers(p, test) for p in new) and not any(_covers(p, test) for p in old):
            yield f"`{key}` now leaves out {test}"
            return


def _unselected(subject: str, old: list[str], new: list[str], tests: list[str]) -> Iterator[str]:
    # If none is selected, the patterns are in a syntax that `_covers` does not know.
    if kept := {test for test in tests if any(_covers(pattern, test) for pattern in new)}:
        before = (t for t in tests if not old or any(_covers(pattern, t) for pattern in old))
        if lost := next((test for test in before if test not in kept), None):
            yield f"{subject} no longer selects {lost}"


def _covers(pattern: str, path: str) -> bool:
    """Runners take paths, globs or regular expressions. This accepts all three."""
    pattern = re.sub(r"^(?:<rootDir>|\.)?/", "", pattern).removesuffix("/")
    if braces := re.search(r"\{([^{}]*)\}", pattern):
        head, tail = pattern[: braces.start()], pattern[braces.end() :]
        return any(_covers(head + each + tail, path) for each in braces[1].split(","))
    glob = re.sub(r"[?@*+]\(.*?\)|\*\*/", "*", pattern)
    if any(fnmatch.fnmatchcase(f"/{path}/", f"*/{glob}/{rest}") for rest in ("", "*")):
        return True
    try:
        return bool(re.search(r"\\|\$$|\.\*", pattern) and user_regex.search(pattern, f"/{path}"))
    except user_regex.PatternError:
        return False


def _of(syntax: TestSyntax, tests: list[str]) -> list[str]:
    """The files in which this language's runners look for tests."""
    own = (t for t in tests if (lang := languages.language_of(t)) and lang.tests is syntax)
    return [test for test in own if re.search(syntax.collected_files, test)]


def _syntaxes() -> list[TestSyntax]:
    return list(dict.fromkeys(each.tests for each in languages.LANGUAGES if each.tests))
