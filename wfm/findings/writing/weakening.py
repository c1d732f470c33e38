"""Tells a change that adds tests from one that could make a failing test pass unmended.

It reads Python by syntax tree and other languages by line, and errs towards refusing: the agent is
told why, and tries again.
"""

import json
import re
from collections.abc import Iterator

from wfm.checks import additions
from wfm.checks.test_files import (
    SKIP,
    is_manifest,
    is_settings,
    is_test,
    settings_in,
    without_widened_imports,
)
from wfm.git.diff import changed_lines
from wfm.layout import CONFIG_PATH
from wfm.wording import one_line, with_lf

_INLINE_TESTS = re.compile(rb"(?s)#\[(?:cfg\(test\)|test)\].*")
_DOCTEST = re.compile(rb'(?m)^[ \t]*>>> .*\n(?:(?![ \t]*(?:>>>|"""))[ \t]*\S.*\n)*')

_REMARK = re.compile(rb"\s*(?:$|#(?:\s|$)|//(?!go:build))")
# An agent's fix is held to more than `SKIP`, which must not alarm a person for nothing.
_DISABLING = re.compile(
    rb"""(?x)
      [.@](?:skip_\w+|todo)\b | \b(?:pytestmark|load_tests)\b | \b(?:skip|xfail)\ ?[(:]
    | ^del\ | \#\[cfg\(any\(\) | go:build | \b(?:sys|os|process|pytest)\._?[eE]xit\(
    | \b(?:jest|vi)\.mock\(
    """
)
_OPENS_A_DEFINITION = re.compile(
    rb"\s*(?:@|#\[|(?:async |pub |public )?(?:def|class|fn|func|function|void) "
    rb"|(?:it|test|describe)\b)"
)
_DIVERTING = re.compile(rb"\s*(?:(?:return|continue|break|try|except|catch|if|exit)\b|/\*)")
_TOP_LEVEL_NAME = re.compile(rb"(?m)^(?:(?:async )?(?:def|class|func|function) (\w+)|(\w+) *=)")


def weakening(path: str, old: bytes | None, new: bytes | None) -> str | None:
    """What the change does to the tests, as words that follow "it"."""
    before, after = with_lf(old or b""), with_lf(new or b"")
    if _changes_settings(path, before, after):
        return f"changes the settings of the tests in {path}"
    if is_test(path) and new is None:
        return f"deletes {path}"
    if is_test(path) and path.endswith(".py"):
        # An empty file that was there, such as `__init__.py`, is no new one.
        if why := additions.objection(path, b"" if old is None else old or b"\n", new or b""):
            return f"does more than add tests to {path}: {why}"
    elif not is_test(path):
        if path.endswith(".py") and any(test not in after for test in _DOCTEST.findall(before)):
            return f"changes a doctest in {path}"
        inline = (_INLINE_TESTS.findall(data) * path.endswith(".rs") for data in (before, after))
        before, after = map(b"".join, inline)
    harms = _switches if path.endswith(".py") else _harms
    found = next(harms(before, after), None) if before.strip() else None
    return found and f"{found[0]} in {path}: `{one_line(found[1].decode(errors='replace'), 80)}`"


def _hunks(old: bytes, new: bytes) -> list[tuple[list[bytes], list[bytes]]]:
    was, now = ([line.rstrip() for line in data.split(b"\n")] for data in (old, new))
    return [
        (_code(was[removed.start : removed.stop]), _code(now[added.start : added.stop]))
        for removed, added in changed_lines(b"\n".join([*was, b""]), b"\n".join([*now, b""]))
    ]


def _switches(old: bytes, new: bytes) -> Iterator[tuple[str, bytes]]:
    for _, added in _hunks(old, new):
        for line in added:
            if SKIP.search(line) or _DISABLING.search(line):
                yield "turns a test off", line


def _harms(old: bytes, new: bytes) -> Iterator[tuple[str, bytes]]:
    yield from _switches(old, new)
    hunks = _hunks(old, new)
    lost = without_widened_imports(
        (line for removed, _ in hunks for line in removed),
        (line for _, added in hunks for line in added),
    )
    yield from (("changes or removes a test's line", line) for line in lost)
    for _, added in hunks:
        for line in added:
            if _OPENS_A_DEFINITION.match(line):
                break
            if _DIVERTING.match(line):
                yield "can cut a test short", line
    known, names = ([m[1] or m[2] for m in _TOP_LEVEL_NAME.finditer(d)] for d in (old, new))
    yield from (("defines again", n) for n in known if names.count(n) > known.count(n))


def _code(lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if not _REMARK.match(line)]


def _changes_settings(path: str, old: bytes, new: bytes) -> bool:
    if not is_manifest(path):
        return is_settings(path) or path == CONFIG_PATH
    return settings_in(path, old) != settings_in(path, new) or _scripts(old) != _scripts(new)


def _scripts(manifest: bytes) -> dict[str, object]:
    """Those of a package.json that run tests."""
    try:
        return {k: v for k, v in json.loads(manifest)["scripts"].items() if "test" in k}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
