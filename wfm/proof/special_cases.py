"""Finds new source that may be written for the tests: it detects them, or knows their values."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from wfm import languages
from wfm.checks import test_files
from wfm.checks.test_edits.inventory import Definition, plain, read_inventory
from wfm.checks.test_edits.kinds import Note
from wfm.checks.test_edits.verdicts import Files, Reader
from wfm.git.diff import changed_lines
from wfm.languages.assertions import FALSE, TRUE, is_constant
from wfm.languages.base import Language, TestSyntax
from wfm.languages.syntax import Node, Words, is_literal, normal_form
from wfm.text import one_line

_CASES = ("case_clause", "switch_case", "expression_case", "match_arm", "pair", "keyed_element")
_COMPARISONS = {"==", "===", "in", "is", "includes", "Equal", "DeepEqual"}
_WRAPPERS = ("return", "Some", "Ok", "to_string", "into", "to_owned", "String", "from", "vec")


class _Shortcut(NamedTuple):
    """Code that gives a constant result for a constant input."""

    path: str
    line: int
    inputs: frozenset[str]
    results: frozenset[str]


def find_special_cases(files: Files, read_new: Reader, tests: Collection[str]) -> Iterator[Note]:
    shortcuts: list[_Shortcut] = []
    for path, (old, new) in files.items():
        language = languages.parsable_language(path)
        if not (new and language and language.tests) or test_files.bears_on_tests(path):
            continue
        source = plain(new) or b""
        added = _added_lines(language, language.tests, plain(old) or b"", source)
        for number, line in added.items():
            if re.search(language.tests.detects_runner, line) and not re.match(r"# |//|\* ", line):
                yield Note(path, None, "detects_runner", number, one_line(line, 100))
        for node in root.walk() if (root := normal_form(language, source)) else ():
            if _is_always_equal(node) and node.place.last_line in added:
                yield Note(path, None, "special_case", node.place.line, "equality is always true")
            elif node.place.line in added and (shortcut := _shortcut(path, node)):
                shortcuts.append(shortcut)
    sources = {each.path for each in shortcuts}
    for path in sorted({*tests, *sources}) if shortcuts else ():
        data = files[path][1] if path in files else read_new(path)
        known = list(_in_tests(path, data or b"", shortcuts))
        yield from (note for _, note in known)
        shortcuts = [each for each in shortcuts if each not in dict(known)]


def _added_lines(language: Language, syntax: TestSyntax, old: bytes, new: bytes) -> dict[int, str]:
    """By number, without inline tests and lines that only moved."""
    modules = syntax.inline_places(language.parse(new)).values()
    inline = {n for places, _ in modules for p in places for n in range(p.line, p.last_line + 1)}
    was, now = (data.split(b"\n") for data in (old, new))
    changes = list(changed_lines(old, new))
    moved = {was[at].strip() for removed, _ in changes for at in removed}
    added = (at for _, lines in changes for at in lines if now[at].strip() not in moved)
    return {
        at + 1: now[at].decode(errors="replace").strip() for at in added if at + 1 not in inline
    }


def _is_always_equal(node: Node) -> bool:
    body = node.child("body")
    is_equality = re.fullmatch(r"__eq__|eq|[eE]quals?", node.child("name").text)
    return bool(is_equality) and body.words() in [(*r, t) for r in ((), ("return",)) for t in TRUE]


def _shortcut(path: str, node: Node) -> _Shortcut | None:
    parts = [child for child in node.children if child.type != "token"]
    if node.type in ("if_statement", "if_expression", "elif_clause", "ternary_expression"):
        condition, result = node.child("condition"), node.child("consequence")
    elif node.type == "conditional_expression" and len(parts) == 3:
        condition, result = parts[1], parts[0]
    elif node.type in _CASES and len(parts) > 1:
        condition, result = parts[0], parts[-1]
    else:
        return None
    asked: Words = condition.words()
    if condition.type == "property_identifier":
        asked = (f'"{condition.text}',)
    given = tuple(word for word in result.words() if word not in _WRAPPERS)
    if not is_constant(given) or (node.type not in _CASES and _COMPARISONS.isdisjoint(asked)):
        return None
    if node.type == "pair" and not _is_distinctive(set(filter(is_literal, given))):
        return None  # Such as `"default": ""`, which any test may happen to have.
    inputs, results = (frozenset(filter(is_literal, words)) for words in (asked, given))
    is_verdict = node.type not in _CASES and not {*TRUE, *FALSE}.isdisjoint(given)
    # A word is as likely to be a keyword that the code must know.
    is_rare = any(re.fullmatch(r'\d{3,}.*|".*\W.{4,}', each) for each in inputs)
    if not _is_distinctive(inputs) or not (results - inputs or (is_verdict and is_rare)):
        return None
    return _Shortcut(path, node.place.line, inputs, results)


def _is_distinctive(literals: Collection[str]) -> bool:
    common = r'"[\s\S]{0,2}|[012](?:\.0)?'
    return len(literals) > 1 or any(not re.fullmatch(common, each) for each in literals)


def _in_tests(
    path: str, data: bytes, shortcuts: Sequence[_Shortcut]
) -> Iterator[tuple[_Shortcut, Note]]:
    text = data.decode(errors="replace")
    likely = [s for s in shortcuts if all(_spelling(each) in text for each in s.inputs)]
    if not likely or not (inventory := read_inventory(path, data)):
        return
    for shortcut in likely:
        if test := next((d for d in inventory.definitions if _expects(d, shortcut)), None):
            values = ", ".join(sorted(map(_spelling, shortcut.inputs)))
            detail = f"returns what {path} expects for {one_line(values, 60)}"
            yield shortcut, Note(shortcut.path, test.name, "special_case", shortcut.line, detail)


def _spelling(literal: str) -> str:
    return literal[1:] if literal[0] == '"' else literal.removesuffix(".0")


def _expects(test: Definition, shortcut: _Shortcut) -> bool:
    if not (test.is_test and shortcut.inputs <= test.literals()):
        return False
    expected = [*(check.claim.expected for check in test.checks), *(test.cases or ())]
    return any(shortcut.results <= set(words) for words in expected)
