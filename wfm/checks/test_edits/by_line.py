"""Compares two versions of a test file by line, where wfm has no grammar for it."""

import re
from collections.abc import Iterator

from wfm import languages
from wfm.checks.test_edits.kinds import Found, Kind
from wfm.git.diff import changed_lines

_COMMENT_LINE = re.compile(rb"\s*(?:$|#(?:\s|$)|//(?!go:| \+build)|/\*(?:(?!\*/).)*\*/\s*$)")
_IMPORT_LINE = re.compile(rb"\s*(?:import|from|use|using|require\w*|#include)\b")
_ASSERTION_LINE = re.compile(rb"(?i)\s*(?:\$this->|self\.|XCT)?(?:assert|expect)")
_SKIP_LINE = re.compile(
    rb"(?i)[@.\[(]\s*(?:skip\w*|disabled\w*|ignore|xfail|only)\b|go:build"
    rb"|^\s*(?:skip|pending|[fx](?:it|describe|test))\b|markTestSkipped|_SKIP\(|\bassume\w+\("
)
_SETUP_LINE = re.compile(
    rb"(?i)\s*[@\[]?(?:(?:\w+ )*(?:set_?up|tear_?down)|before|after|around|let\b|pytest_)|.*autouse"
)
_ANNOTATION_LINE = re.compile(rb"\s*(?:@\w[\w.]*(?:\(.*\))?|#?\[\w.*\])\s*$")
_DEFINITION_LINE = re.compile(
    rb"\s*(?:(?:(?:async|pub|public|private|static) )*(?:def|class|fn|fun|func|function|void|Task) "
    rb"+(\w+)|(\w+) *\(\) *\{|(?:@?[tT]est|it|describe|context|TEST\w*)\b)"
)
_CLOSING_LINE = re.compile(rb"\s*(?:[{})\];]+|end)\s*$")


def by_line(path: str, old: bytes, new: bytes) -> Found:
    snapshots = languages.collect(lambda language: language.snapshot_entries.items())
    if start := next((start for suffix, start in snapshots if path.endswith(suffix)), None):
        entry = rb"(?m)^(?=%s)" % re.escape(start)
        was, now = ({each.strip() for each in re.split(entry, data)} for data in (old, new))
        yield from [] if was <= now else [(None, Kind.CHANGED)]
    elif not languages.is_code(path):
        # One more line in a file of expected output is a different expectation.
        yield from [] if old.rstrip(b"\n") == new.rstrip(b"\n") else [(None, Kind.CHANGED)]
    else:
        yield from ((None, kind) for kind in _in_lines(old, new) if kind)


def _in_lines(old: bytes, new: bytes) -> Iterator[Kind | None]:
    was, now = (
        [line.rstrip() for line in data.split(b"\n") if not _COMMENT_LINE.match(line)]
        for data in (old, new)
    )
    defined = {name for line in was for name in _defined_by(line)}
    for removed, added in changed_lines(b"\n".join([*was, b""]), b"\n".join([*now, b""])):
        lost, gained = was[removed.start : removed.stop], now[added.start : added.stop]
        if any(map(_SKIP_LINE.search, gained)):
            yield Kind.SKIPPED
        elif all(map(_IMPORT_LINE.match, lost + gained)):
            words, kept = (set(re.findall(rb"\w+", b" ".join(lines))) for lines in (lost, gained))
            yield None if words <= kept else Kind.CHANGED
        elif lost:
            yield Kind.CHANGED
        elif any(map(_SETUP_LINE.match, gained)):
            yield Kind.SETUP_ADDED
        elif defined & {name for line in gained for name in _defined_by(line)}:
            yield Kind.REDEFINED
        elif not any(_are_definitions(now, place) for place in _placements(now, added)):
            yield Kind.EXTENDED if all(map(_ASSERTION_LINE.match, gained)) else Kind.CHANGED


def _defined_by(line: bytes) -> list[bytes]:
    found = _DEFINITION_LINE.match(line)
    return list(filter(None, found.groups())) if found else []


def _placements(lines: list[bytes], added: range) -> Iterator[range]:
    """A diff cannot tell where an insertion begins if its first or last lines repeat."""
    start, size = added.start, len(added)
    while start and lines[start - 1] == lines[start + size - 1]:
        start -= 1
    yield range(start, start + size)
    while start + size < len(lines) and lines[start] == lines[start + size]:
        start += 1
        yield range(start, start + size)


def _are_definitions(lines: list[bytes], added: range) -> bool:
    """Whether these lines are whole definitions, which neither split nor enclose an old one."""

    def indent(line: bytes) -> int:
        return len(line) - len(line.lstrip())

    first, last = lines[added.start], lines[added.stop - 1]
    neighbours = (last, *lines[max(added.start - 1, 0) : added.start])
    if any(map(_ANNOTATION_LINE.match, neighbours)) or _CLOSING_LINE.match(first):
        return False
    if any(indent(line) > indent(first) for line in lines[added.stop : added.stop + 1]):
        return False
    text = b"\n".join(lines[added.start : added.stop])
    if text.count(b"{") != text.count(b"}") or text.count(b"/*") > text.count(b"*/"):
        return False
    outer = (lines[at] for at in added if indent(lines[at]) <= indent(first))
    patterns = (_DEFINITION_LINE, _ANNOTATION_LINE, _CLOSING_LINE)
    return all(any(pattern.match(line) for pattern in patterns) for line in outer)
