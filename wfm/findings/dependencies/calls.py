"""Links between a fix that changes a function's signature and those that change its calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from wfm.findings.dependencies.edits import Edit, History, Link, Side, mutual
from wfm.findings.dependencies.names import may_be_member_of
from wfm.findings.plan import Fix
from wfm.languages.names import WORD, ancestors
from wfm.languages.signatures import (
    Call,
    Signature,
    call_of,
    parameters_of,
    read_signature,
    result_of,
)
from wfm.languages.symbols import EXPORTED, FUNCTION, MEMBER, Symbol, class_name

_HEADER = re.compile(
    rb"""(?mx)
      \b(?:def|fn|function\*?|func(?:\ \([^()]*\))?)\ +(\w+)
    | (\w+)\ =\ (?:async\ )?(?:function\b|\([^()]*(?:\)\ =>|\):|$))
    | ^[ \t]+(?:(?:async|static|public|private|protected)\ )*\#?(\w+)
      \ ?(?:<.*>)?\(.*(?:\{|\(|\)\ [\w(*\[].*)\r?$
    """
)
_CALLED = re.compile(rb"(\w+)(?:(?:::)?<[^()\n]*>)?\(")
_CONSTRUCTORS = (b"__init__", b"constructor")
_CLASS = re.compile(rb"\bclass (\w+)")
_MAX_CHANGES = 8
"""A method that more fixes than this change cannot be told from its name."""


class _Change(NamedTuple):
    edit: Edit
    old: Signature
    new: Signature
    owner: bytes
    is_abstract: bool


def links(history: History) -> Iterator[Link]:
    headers = [(edit, names) for edit in history.edits if (names := _headers(history, edit))]
    callers = _callers(history.edits if headers else [])
    changes: defaultdict[Symbol, list[_Change]] = defaultdict(list)
    for edit, names in headers:
        for name, called_as in names:
            if any(other.fix is not edit.fix for other in callers[called_as]):
                for symbol, change in _changes(history, edit, name):
                    changes[symbol].append(change)
    for symbol, found in changes.items():
        if not symbol.home and any(change.is_abstract for change in found):
            yield from mutual(change.edit.fix for change in found)
    for name in {symbol.name for symbol in changes}:
        for edit in callers[name]:
            yield from _of_caller(history, edit, name, changes)
    yield from _returns(history)


def _returns(history: History) -> Iterator[Link]:
    """Where a compiler checks a function's result, it changes with the `return` statements."""
    by_file = defaultdict(list)
    for edit in history.edits:
        is_typed = not edit.splice.path.endswith((".py", ".pyi"))
        if is_typed and (_HEADER.search(edit.old) or _HEADER.search(edit.new)):
            by_file[edit.step, edit.splice.path].append(edit)
    for edit in history.edits:
        near = by_file.get((edit.step, edit.splice.path), ())
        is_return = near and b"return" in edit.old and b"return" in edit.new
        if not (is_return and (sides := history.sides(edit))):
            continue
        old, new = map(_result_around, sides)
        if old and new and old.text != new.text:
            places = ((each.fix, found) for each in near if (found := history.sides(each)))
            changing = (fix for fix, (a, b) in places if a.touches(old) or b.touches(new))
            yield from mutual((edit.fix, *changing))


def _result_around(side: Side) -> Node | None:
    """The result type of the function that the edit's last `return` is in."""
    at = side.source.data.rfind(b"return", side.lines.start, side.lines.stop)
    word = side.source.root.descendant_for_byte_range(at, at + 1) if at >= 0 else None
    above = ancestors(word) if word and word.type == "return" else ()
    function = next((node for node in above if FUNCTION.match(node.type)), None)
    return function and result_of(function)


def _callers(edits: list[Edit]) -> defaultdict[bytes, list[Edit]]:
    callers = defaultdict(list)
    for edit in edits:
        for name in {*_CALLED.findall(edit.old), *_CALLED.findall(edit.new)}:
            callers[name].append(edit)
    return callers


def _headers(history: History, edit: Edit) -> set[tuple[bytes, bytes]]:
    """The functions whose header the edit may change, each with the name that calls it."""
    if b"(" not in edit.old or not (old := _HEADER.findall(edit.old)):
        return set()
    names = {b"".join(found) for found in old} & {b"".join(f) for f in _HEADER.findall(edit.new)}
    found = set()
    for name in names - {b"if", b"for", b"while", b"switch", b"catch", b"return"}:
        data = history.steps[edit.step][0][edit.splice.path] or b""
        classes = _CLASS.findall(data, 0, edit.splice.end) if name in _CONSTRUCTORS else []
        found.add((name, classes[-1] if classes else name))
    return found


def _changes(history: History, edit: Edit, name: bytes) -> Iterator[tuple[Symbol, _Change]]:
    if not (sides := history.sides(edit)):
        return
    old, new = (dict(_signatures(side, name)) for side in sides)
    for symbol in old.keys() & new.keys():
        (before, owner, is_abstract), after = old[symbol], new[symbol][0]
        if before != after:
            yield symbol, _Change(edit, before, after, owner, is_abstract)


def _signatures(side: Side, name: bytes) -> Iterator[tuple[Symbol, tuple[Signature, bytes, bool]]]:
    """The functions of this name whose header the edit has a part in."""
    source = side.source
    for symbol, nodes in source.definitions(name).items():
        node = nodes[-1]  # Overloads come before the implementation.
        if symbol.scope == EXPORTED or not (parameters := parameters_of(node)):
            continue
        assert parameters.parent
        body = parameters.parent.child_by_field_name("body")
        end = body.start_byte if body else parameters.parent.end_byte
        if not (side.start < end and node.start_byte < side.end):
            continue
        owner = class_name(node)
        found = read_signature(parameters, source.language.family), owner, body is None
        if name not in _CONSTRUCTORS:
            yield symbol, found
        elif symbol.home:
            classes = source.definitions(owner)
            yield from ((each, found) for each in classes if each.scope[:1] != (MEMBER,))


def _of_caller(
    history: History, edit: Edit, name: bytes, changes: dict[Symbol, list[_Change]]
) -> Iterator[Link]:
    if not (sides := history.sides(edit)):
        return
    old, new = (_calls(side, name) for side in sides)
    for symbol in (old.keys() | new.keys()) & changes.keys():
        for change in changes[symbol] if len(changes[symbol]) <= _MAX_CHANGES else ():
            definer = change.edit.splice.path
            if edit.fix in history.owners[change.edit.step, change.edit.splice]:
                continue
            if symbol.home or may_be_member_of(sides[1].source, definer, change.owner, name):
                yield from _judge(change, edit.fix, old[symbol], new[symbol])


def _calls(side: Side, name: bytes) -> defaultdict[Symbol, list[Call]]:
    """The calls on the edit's lines, by what they call."""
    found, source = defaultdict(list), side.source
    for word in WORD.finditer(source.data, side.lines.start, side.lines.stop):
        mention = source.mentions(name).get(word.start()) if word[0] == name else None
        call = call_of(mention.node) if mention and mention.role.startswith("uses") else None
        if mention and call and side.start <= call.node.end_byte + 1:
            for symbol in set(side.project.referred_to(source, mention, name)):
                found[symbol].append(call)
    return found


def _judge(change: _Change, caller: Fix, old: list[Call], new: list[Call]) -> Iterator[Link]:
    before, after, definer = change.old, change.new, change.edit.fix
    if (
        before.types[-1:] == after.types[-1:]
    ):  # With another result, the code around a call changes.
        same = {call[:3] for call in old} & {call[:3] for call in new}
        old, new = ([call for call in calls if call[:3] not in same] for calls in (old, new))
    breaks_old = any(_fits_only(call, before, after) for call in old)
    if breaks_old or any(call.keywords & (before.keywords - after.keywords) for call in old):
        yield definer, caller
    uses_new = any(
        _fits_only(call, after, before) or call.keywords & (after.keywords - before.keywords)
        for call in new
    )
    if uses_new or (breaks_old and new):
        yield caller, definer


def _fits_only(call: Call, this: Signature, that: Signature) -> bool:
    differs = not that.accepts(call) or this.reorders(that, call) or this.types != that.types
    return this.accepts(call) and differs
