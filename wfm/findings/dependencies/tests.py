"""Which fixes change tests, and which changes to the code such a test is about."""

import bisect
import functools
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from wfm import languages
from wfm.checks.test_files import is_test
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix
from wfm.languages.base import Language
from wfm.languages.names import words
from wfm.languages.symbols import CLASS, FUNCTION, class_name, name_of
from wfm.languages.syntax import text_of

_IMPLICIT = re.compile(rb"__\w+__|constructor|new|fmt|from|eq|cmp|default|drop")
"""Methods that run when their class is used, without being named."""
_GROUP = re.compile(rb"(?:describe|suite|context)\b[\w.]*\(")
_TARGET = re.compile(rb"(?:(?:const|let|var|type) )?(?:\w+\.)*(\w+)\s*(?:[:=]|struct|interface)")
_DEFINES = re.compile(rb"\b(?:def|class|fn|func|function)\b|^\s*\}", re.MULTILINE)
_NOT_NAMES = re.compile(r"comment|import|use_declaration|package_clause")


def is_test_fix(before: Contents, fix: Fix) -> bool:
    """Whether it changes only test code."""
    return bool(fix.splices) and all(
        is_test(path) or _changes_only_inline_tests(path, before[path] or b"", own)
        for path, own in splices.by_path(fix.splices)
    )


def tested_by(before: Contents, test_fix: Fix, candidates: Sequence[Fix]) -> list[Fix]:
    """The fixes to source code in a function or a definition that the fix's tests name."""
    named: set[bytes] = set()
    for path, own in splices.by_path(test_fix.splices):
        data = splices.apply(before[path], own) or b""
        language = languages.parsable_language(path, data)
        for start, end in splices.applied_ranges(own).values():
            units = _units(_parsed(language, data), start, end) if language else None
            texts = [data[start:end]] if units is None else (unit.text or b"" for unit in units)
            named.update(*map(words, texts))
    return [
        fix
        for fix in candidates
        if fix is not test_fix
        and any(not named.isdisjoint(_subjects(before[s.path] or b"", s)) for s in fix.splices)
        and not is_test_fix(before, fix)
    ]


@functools.lru_cache(maxsize=32)
def _parsed(language: Language, data: bytes) -> Node:
    return language.parse(data)


def _changes_only_inline_tests(path: str, old: bytes, own: list[Splice]) -> bool:
    language = languages.parsable_language(path)
    if not (language and (attribute := language.tests and language.tests.test_attribute)):
        return False
    sources, tests = [], []
    for data in (old, splices.apply(old, own) or b""):
        ranges = list(_test_ranges(_parsed(language, data), attribute))
        without = splices.apply(data, (Splice(path, *each, b"") for each in ranges)) or b""
        sources.append([line for line in without.splitlines() if line.strip()])
        tests.append([data[start:end] for start, end in ranges])
    return sources[0] == sources[1] and tests[0] != tests[1]


def _test_ranges(block: Node, attribute: str) -> Iterator[tuple[int, int]]:
    """Each run of items that are compiled only for tests, with their attributes and comments."""
    start, is_marked = None, False
    for node in block.named_children:
        start = node.start_byte if start is None else start
        if node.is_extra or node.type == "attribute_item":
            tokens = " ".join(re.findall(r"\w+|::|[#\[!]", text_of(node)))
            is_marked |= bool(re.match(attribute, tokens))
        elif is_marked:
            is_marked = False
            yield start, node.end_byte
        else:
            start = None
            if node.type in ("mod_item", "impl_item") and (
                body := node.child_by_field_name("body")
            ):
                yield from _test_ranges(body, attribute)


def _units(block: Node, start: int, end: int) -> Iterator[Node]:
    """The functions, methods, tests and top-level statements that a range has a part in."""
    children = block.named_children
    first = bisect.bisect_right(children, start, key=lambda node: node.end_byte)
    for node in children[first : bisect.bisect_left(children, end, key=lambda n: n.start_byte)]:
        if not _NOT_NAMES.search(node.type):
            body = _members(node)
            if body and body.start_byte < end and (inner := list(_units(body, start, end))):
                yield from inner
            else:
                yield node


def _members(node: Node) -> Node | None:
    """The body of a class, an inline module or a `describe` block."""
    node = _declaration(node)
    if CLASS.match(node.type) or node.type == "mod_item":
        return node.child_by_field_name("body")
    if _GROUP.match(node.text or b"") and (call := node.named_children[0]):
        arguments = call.child_by_field_name("arguments")
        last = arguments.named_children[-1:] if arguments else []
        return last[0].child_by_field_name("body") if last else None
    return None


def _declaration(node: Node) -> Node:
    return node.child_by_field_name("definition") or node.child_by_field_name("declaration") or node


@functools.lru_cache(maxsize=1 << 15)  # Every test fix asks about the same candidates.
def _subjects(old: bytes, splice: Splice) -> frozenset[bytes]:
    """The names by which a test would reach the code that a splice changes."""
    path, start, end, text = splice
    if is_test(path) or not (language := languages.parsable_language(path, old or text or b"")):
        return frozenset()
    units = list(_units(_parsed(language, old), start, end))
    body = _declaration(units[0]).child_by_field_name("body") if len(units) == 1 else None
    is_in_body = body and body.start_byte <= start and end <= body.end_byte
    if text and not (is_in_body and not _DEFINES.search(text)):
        new = splices.apply(old, [splice]) or b""
        units += _units(language.parse(new), start, start + len(text))
    return frozenset(name for unit in units for name in _names(_declaration(unit)) if name)


def _names(node: Node) -> Iterator[bytes]:
    name = name_of(node) or _assigned_name(node)
    if not _IMPLICIT.fullmatch(name):
        yield name
    if _IMPLICIT.fullmatch(name) or not FUNCTION.match(node.type):
        yield class_name(node)


def _assigned_name(statement: Node) -> bytes:
    target = _TARGET.match(statement.text or b"")
    return target[1] if target else b""
