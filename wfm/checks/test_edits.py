"""Finds what a change to a file does to the tests that were there.

New tests, layout and comments are no edit. Each caller chooses the kinds of edit that it refuses.
Python, JS, TS, Go and Rust are compared by syntax tree, and any other file by line.
"""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from wfm.checks import test_files
from wfm.checks.normal_form import Node
from wfm.checks.test_outline import Item, doctests, outline
from wfm.checks.test_settings import settings_differ
from wfm.git.diff import changed_lines
from wfm.globs import matcher
from wfm.wording import one_line, with_lf


class Kind(StrEnum):
    DELETED = "deleted"
    """Or renamed."""
    SKIPPED = "skipped"
    """Or expected to fail, or left out because another test is singled out."""
    CHANGED = "changed"
    REDEFINED = "redefined"
    """A test, or a name that tests use, now means something else."""
    SETUP_ADDED = "setup_added"
    """New code runs before or around the old tests."""
    SETTINGS_CHANGED = "settings_changed"
    EXTENDED = "extended"
    """A test has only gained assertions or cases."""


WEAKENING = frozenset(Kind) - {Kind.EXTENDED}
"""The kinds that can make a failing test pass."""


@dataclass(frozen=True)
class Edit:
    path: str
    test: str | None
    """The test, or the helper or name that tests use. `None` for the file as a whole."""
    kind: Kind

    def describe(self) -> str:
        name = self.test and f"`{one_line(self.test, 80)}`"
        if self.kind == Kind.SETTINGS_CHANGED:
            return "runner settings"
        if self.kind == Kind.SETUP_ADDED:
            return f"setup added: {name}" if name else "setup added"
        return f"{name} {self.kind}" if name else self.kind.value


_Found = Iterator[tuple[str | None, Kind]]

_NOT_TESTS = ("README*", "*requirements*.txt", ".gitignore", ".gitkeep", "py.typed")
_SAMPLE_PROJECTS = ("fixtures/", "__fixtures__/", "testdata/")


def find_edits(
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    is_test: bool = False,
    read_old: Callable[[str], bytes | None] = lambda _: None,
) -> list[Edit]:
    """`None` is a file that does not exist. `is_test` marks a test file with an unusual name.

    `read_old` gives other files as they were, since a `conftest.py` can override one above it.
    """
    old, new = (data and with_lf(data).removeprefix(codecs.BOM_UTF8) for data in (old, new))
    if old == new:
        return []
    is_test = is_test or test_files.is_test(path)
    is_sample = is_test and matcher(_SAMPLE_PROJECTS)(path)
    found: Iterable[tuple[str | None, Kind]] = ()
    if not is_sample and (test_files.is_settings(path) or test_files.is_manifest(path)):
        found = [(None, Kind.SETTINGS_CHANGED)] if settings_differ(path, old, new) else []
    elif is_test and (is_sample or not matcher(_NOT_TESTS)(path)):
        found = _in_test_file(path, old, new, read_old)
    elif old and test_files.can_affect_tests(path, old):
        found = _in_source_file(path, old, new or b"")
    return [Edit(path, test, kind) for test, kind in dict.fromkeys(found)]


def summarize(edits: Sequence[Edit]) -> str:
    """The edits to one file, in a few words."""
    more = [f"{len(edits) - 3} more"] if len(edits) > 3 else []
    return ", ".join([*(edit.describe() for edit in edits[:3]), *more])


def _in_test_file(
    path: str, old: bytes | None, new: bytes | None, read_old: Callable[[str], bytes | None]
) -> _Found:
    file = PurePosixPath(path)
    if new is None:
        yield None, Kind.DELETED
        return
    if old is None and "__mocks__" in file.parts:  # Jest uses a package's mock unasked.
        yield None, Kind.SETUP_ADDED
    before, after = outline(path, old or b""), outline(path, new)
    is_shared = file.name in ("conftest.py", "__init__.py")
    if before is None or after is None:
        if old or is_shared:
            yield from _by_line(path, old or b"", new)
        return
    if not (before or is_shared):
        yield from _in_new_code(after)
        return
    above = file.parent.parents if file.name == "conftest.py" else ()
    outer = (outline(path, read_old(str(folder / file.name)) or b"") for folder in above)
    fixtures = {item.name for items in outer for item in items or () if _is_fixture(item)}
    yield from _compare(before, after, "", fixtures)
    yield from _in_doctests(path, old or b"", new)


def _in_source_file(path: str, old: bytes, new: bytes) -> _Found:
    yield from _in_doctests(path, old, new)
    if not path.endswith(".rs"):
        return
    before, after = (outline(path, data, inline=True) for data in (old, new))
    if before is None or after is None:
        was, now = (
            b"".join(re.findall(rb"(?s)#\[(?:cfg\(test\)|test)\].*", d)) for d in (old, new)
        )
        yield from _by_line(path, was, now) if was else ()
    elif any(item.role != "statement" for item in before):
        yield from _compare(before, after, "", set())


def _in_doctests(path: str, old: bytes, new: bytes) -> _Found:
    """Examples may be added after those of a docstring, but not before, where they could act."""
    lost = Counter(doctests(path, old))
    now = doctests(path, new) if lost else []
    lost -= Counter(examples[:length] for examples in now for length in range(len(examples) + 1))
    if lost:
        yield "doctest", Kind.CHANGED if now else Kind.DELETED


# By syntax tree. These patterns are for `Node.code`, which has a space between tokens.

_SKIP = re.compile(
    r"""(?x)
      [.@]\ (?i:skip(?:if|unless|test|now|f)?|xfail|expectedFailure|fixme|todo)\b
    | \.\ (?:failing|fails|runIf)\b
    | \b(?:importorskip|SkipTest|__test__|__unittest_skip__|[fx](?:it|describe|test|context))\b
    | \b(?:skip|todo|ignore)\ : | \.\ only\b | //go:build | //\ \+build
    | \[\ (?:ignore|should_panic|cfg|cfg_attr)\b
    """
)
_SKIPS_THE_FILE = re.compile(r"\bimportorskip\b|\bpytest \. skip\b")
_ONLY = re.compile(
    r"\b(?:it|test|describe|suite|context)(?: \. \w+)* \. only\b|^f(?:it|describe) |\bonly : true"
)
_HOISTED_MOCK = re.compile(r"\b(?:jest|vi) \. (?:mock|unmock|unstable_mockModule)\b")
_PATCH = re.compile(
    r"\b(?:setattr|delattr|spyOn|stub\w*|useFakeTimers|_?exit|Exit)\b|\bpatch\b.* start\b"
)
_DIVERSION = re.compile(r"(?i)\b(?:return|yield|break|continue|goto|global)\b|mock|patch")
_RUNNER_HOOK = re.compile(r"pytest_\w+|collect_ignore\w*|TestMain")
_SETUP = re.compile(
    r"(?i:(?:async)?(?:set_?up|tear_?down)_?(?:module|class|function|method|test|suite|testdata)?)"
    r"|load_tests|pytestmark|__test__|__unittest_\w+|(?:Before|After)Test"
)
_TEST_CASE_METHOD = re.compile(r"run|__call__|__init__|failureException|_callTestMethod")
_ASSERTION = re.compile(
    r"(?:await )?(?:(?:self|std) (?:\.|::) )?(?:(?:debug_)?assert\w*|expect|require \.)(?: |$)"
    r"|(?:await )?t \. (?:Run|test|is|not|ok|true|false|\w*[eE]qual|throws\w*|assert)\b"
    r"|with (?:pytest \. raises|self \. assertRaises)"
)
_FAILURE = re.compile(r"\w+ \. (?:Error|Fatal)f?\b")
_CASES = re.compile(r"(?i)(?:\w*_)?(?:test_?)?cases|tests|tcs|tt|table|examples")
_FUNCTIONS = frozenset({"arrow_function", "function_expression", "lambda", "func_literal"})
_BLOCKS = ("block", "statement_block")
_LISTS = ("list", "tuple", "array", "array_expression", "literal_value")


def _compare(old: Sequence[Item], new: Sequence[Item], scope: str, outer: set[str]) -> _Found:
    """The items of one file, class, module or `describe`. `outer` are names that it inherits."""
    removed, added = _unmatched(old, new), _unmatched(new, old)
    candidates: dict[tuple[str, bool], list[Item]] = defaultdict(list)
    for item in reversed(added):
        candidates[item.name, item.is_titled].append(item)
    used_now = _used_names(new)
    for was in removed:
        name = f"{scope}{was.name}".removesuffix("::") or None
        if same_name := candidates[was.name, was.is_titled]:
            yield from _compare_item(was, same_name.pop(), name)
        elif was.role == "statement":
            yield name, Kind.CHANGED
        elif was.role != "import" or _is_needed(was, used_now):
            yield name, Kind.DELETED
    taken = outer | _used_names(old) | {item.name for item in old if not item.is_titled}
    for item in (item for items in candidates.values() for item in reversed(items)):
        if kind := _effect_of_adding(item, taken, is_member=bool(scope)):
            yield f"{scope}{item.name}".removesuffix("::") or None, kind
        else:
            yield from _in_new_code([item], scope)
    if _running_order(old, removed) != _running_order(new, added):
        yield scope.removesuffix("::") or None, Kind.CHANGED


def _unmatched(items: Sequence[Item], others: Sequence[Item]) -> list[Item]:
    left, unmatched = Counter(others), []
    for item in items:
        # To import the same thing twice changes nothing.
        if left[item] <= 0:
            unmatched.append(item)
        left[item] -= item.role != "import"
    return unmatched


def _running_order(items: Sequence[Item], unmatched: Sequence[Item]) -> list[Item]:
    """Order matters among statements, and among the definitions of one name."""
    counts, apart = Counter(item.name for item in set(items) - set(unmatched)), set(unmatched)
    kept = (item for item in items if item not in apart and item.role != "import")
    ordered = (item for item in kept if counts[item.name] > 1 and not item.is_titled)
    return sorted(ordered, key=lambda item: item.name)


def _compare_item(was: Item, now: Item, name: str | None) -> _Found:
    if "import" in (was.role, now.role):
        yield name, Kind.REDEFINED
        return
    if was.node != now.node:
        before, after = was.node.code(), now.node.code()
        if len(_SKIP.findall(after)) > len(_SKIP.findall(before)):
            yield name, Kind.SKIPPED
        else:
            # Where a failure is expected, one more assertion can supply it.
            can_grow = was.role != "function" and not re.search("should_panic|xfail", before)
            is_longer = can_grow and _only_grows(was.node, now.node, is_test=was.role == "test")
            yield name, Kind.EXTENDED if is_longer else Kind.CHANGED
    if was.members != now.members:
        yield from _compare(was.members, now.members, f"{name}::", set())


def _is_needed(removed: Item, used: set[str]) -> bool:
    """An unused import may go, unless it brings tests or unknown names into the file."""
    is_name = re.fullmatch(r"[\w.]+", removed.name) and not re.match(r"[tT]est", removed.name)
    return not is_name or removed.name.partition(".")[0] in used


def _effect_of_adding(item: Item, taken: set[str], *, is_member: bool) -> Kind | None:
    """What a new item does to the old tests beside it."""
    code, name = item.node.code(), item.name.rpartition(".")[2]
    if item.role == "statement":
        if re.match(r"if (?:__name__ ==|TYPE_CHECKING :)", code) or _is_assertion(item.node):
            return None
        return Kind.SKIPPED if _SKIP.search(code) else Kind.SETUP_ADDED
    if item.role == "variable" and _SKIPS_THE_FILE.search(code):
        return Kind.SKIPPED
    if any(_HOISTED_MOCK.search(each.node.code()) for each in _flattened([item])):
        return Kind.SETUP_ADDED
    if item.is_titled:
        return None
    if item.role != "import" and _SETUP.fullmatch(name):
        return Kind.SKIPPED if item.role == "variable" and _SKIP.search(code) else Kind.SETUP_ADDED
    if _is_autouse(item):
        return Kind.SETUP_ADDED
    is_method = is_member and item.node.type.endswith(("_definition", "assignment"))
    if is_method:
        hides = f"self.{name}" in taken or bool(_TEST_CASE_METHOD.fullmatch(name))
        return Kind.REDEFINED if hides or item.name in taken else None
    alias = re.findall(r"^'(\w+)'$", _keyword(item, "name").text) if _is_fixture(item) else []
    return Kind.REDEFINED if item.name == "*" or taken & {item.name, *alias} else None


def _in_new_code(items: Sequence[Item], scope: str = "") -> _Found:
    """What reaches beyond a new file or group, to the tests that were there."""
    for item in items:
        name, code = f"{scope}{item.name}".removesuffix("::") or None, item.node.code()
        if item.is_titled and _ONLY.search(code):
            yield None, Kind.SKIPPED
        elif _runs_for_other_files(item, is_member=bool(scope)):
            yield name, Kind.SETUP_ADDED
        yield from _in_new_code(item.members, f"{name}::")


def _runs_for_other_files(item: Item, *, is_member: bool) -> bool:
    if item.role in ("statement", "variable") and _patches(item.node):
        return True
    if is_member or item.is_titled:
        return False
    if _is_autouse(item) and _keyword(item, "scope").text in ("'session'", "'package'"):
        return True
    return bool(_RUNNER_HOOK.fullmatch(item.name)) or item.node.code().startswith("func init ")


def _patches(node: Node) -> bool:
    """Whether running it alters another module, or ends the process."""
    if node.code().startswith(("if __name__ ==", "if require . main ===")):
        return False
    nodes = node.walk(_FUNCTIONS | {"function_definition"})
    targets = (each.child("left") for each in nodes if each.type.startswith("assignment"))
    changed = (
        t.code() for t in targets if t.type in ("attribute", "subscript", "member_expression")
    )
    is_own = re.compile(r"(?:module \. )?exports\b|process \. env\b|global(?:This)? \.").match
    return not all(map(is_own, changed)) or bool(_PATCH.search(node.code(_FUNCTIONS)))


def _is_fixture(item: Item) -> bool:
    return any(re.search(r"\bfixture\b", each.code()) for each in _decorators(item))


def _is_autouse(item: Item) -> bool:
    return _keyword(item, "autouse").type not in ("", "false")


def _keyword(item: Item, name: str) -> Node:
    """The value of a decorator's keyword argument."""
    nodes = (node for decorator in _decorators(item) for node in decorator.walk())
    return next((n.child("value") for n in nodes if n.child("name").text == name), Node(""))


def _decorators(item: Item) -> list[Node]:
    return [node for node in item.node.children if node.type == "decorator"]


def _flattened(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from _flattened(item.members)


def _used_names(items: Sequence[Item]) -> set[str]:
    """The names that these items take from around them, with `self.NAME` for a method's."""
    used = set()
    for item in (item for item in _flattened(items) if item.role != "import"):
        nodes = list(item.node.walk())
        tokens = ["", "", *(node.text for node in nodes if node.text)]
        names, leaves = set(), (node for node in nodes if node.text)
        for at, node in enumerate(leaves):
            if "identifier" not in node.type or node.field in ("name", "key"):
                continue
            if tokens[at + 1] not in (".", "::"):
                names.add(node.text)
            elif tokens[at] == "self":
                names.add(f"self.{node.text}")
        # The parameters of a Python test are fixtures, and so are not its own.
        own = ("left", "pattern") if item.role == "test" else ("left", "pattern", "parameters")
        if _is_fixture(item):
            own = own[:2]
        used |= names - {name for node in nodes for name in _bound_by(node, own)}
    return used


def _bound_by(node: Node, fields: Sequence[str]) -> Iterator[str]:
    if not re.search("assignment|declarat|for_|range_clause|function", node.type):
        return
    is_declarator = node.type == "variable_declarator"
    for target in node.children:
        if target.field in fields or (is_declarator and target.field == "name"):
            parts = target.children if target.type in ("tuple", "parameters") else [target]
            yield from (part.text for part in parts)


def _only_grows(old: Node, new: Node, *, is_test: bool, is_cases: bool = False) -> bool:
    """Whether `new` is `old` with more assertions or cases. `is_test` lasts to the test's body."""
    if old == new:
        return True
    if old[:3] != new[:3] or _is_assertion(old) or old.type == "try_statement":
        return False
    if old.type in _BLOCKS:
        return _block_only_grows(old.children, new.children, is_outermost=is_test)
    if old.type == "attributes":
        more = [each for each in new.children if each not in old.children]
        is_kept = set(old.children) <= set(new.children)
        return is_kept and all(re.match(r"# \[ (?:test_)?case\b", each.code()) for each in more)
    if is_cases and old.type in _LISTS and (old.field != "right" or len(old.children) > 1):
        remaining = iter(new.children)
        return all(case in remaining for case in old.children)
    if len(old.children) != len(new.children):
        return False
    return all(
        _only_grows(was, now, is_test=is_test, is_cases=_holds_cases(old, was, is_cases))
        for was, now in zip(old.children, new.children, strict=True)
    )


def _holds_cases(parent: Node, child: Node, inherited: bool) -> bool:
    if child.field == "arguments":
        return parent.child("function").code().endswith((" parametrize", ". each", ". for"))
    if child.field in ("right", "value") and parent.type.startswith(("for_", "range_clause")):
        return True
    if child.field in ("right", "value") and parent.type != "keyword_argument":
        names = (parent.child(field).code() for field in ("left", "name", "pattern"))
        return any(map(_CASES.fullmatch, names))
    return inherited and child.type not in _BLOCKS


def _block_only_grows(old: Sequence[Node], new: Sequence[Node], *, is_outermost: bool) -> bool:
    """Anything but an assertion could prepare a pass, unless it follows all that was there."""
    matched = 0
    for node in new:
        is_after = matched == len(old)
        if not is_after and _only_grows(old[matched], node, is_test=False):
            matched += 1
            continue
        has_its_place = _is_assertion(node) or (is_after and is_outermost and not _is_hoisted(node))
        if not has_its_place or _DIVERSION.search(node.code()) or _patches(node):
            return False
    return matched == len(old)


def _is_assertion(node: Node) -> bool:
    if node.type == "if_statement" and not node.child("alternative").type:  # As Go writes it.
        actions = node.child("consequence").children
        is_plain = node.child("initializer").type != "assignment_statement"
        return is_plain and bool(actions) and all(_FAILURE.match(each.code()) for each in actions)
    is_statement = re.search("statement|call|invocation|await|member_expression", node.type)
    return bool(is_statement and node.type not in _BLOCKS and _ASSERTION.match(node.code()))


def _is_hoisted(node: Node) -> bool:
    """Whether it takes effect from the start of its block."""
    declarations = ("function_declaration", "variable_declaration", "use_declaration", "directive")
    return node.type.endswith(("_item", *declarations))


# By line.

_CODE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kts?|scala|groovy|cs|fs|php|swift|dart|exs?|lua|zig"
    r"|c|cc|cpp|h|hpp|m|sh|bash|bats|pl|t|r|R|jl)$"
)
_SNAPSHOT_START = re.compile(rb"(?m)^(?=exports\[`|# name: )")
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


def _by_line(path: str, old: bytes, new: bytes) -> _Found:
    if path.endswith((".snap", ".ambr")):
        was, now = ({each.strip() for each in _SNAPSHOT_START.split(d)} for d in (old, new))
        yield from [] if was <= now else [(None, Kind.CHANGED)]
    elif not _CODE.search(path):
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
