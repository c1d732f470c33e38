"""Compares two versions of a file's tests by their syntax trees."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import PurePosixPath

from wfm import languages
from wfm.checks.test_edits.by_line import by_line
from wfm.checks.test_edits.kinds import Found, Kind
from wfm.languages.base import Language, TestSyntax
from wfm.languages.syntax import Item, Node, normal_form

_DIVERSION = re.compile(r"\b(?:return|yield|break|continue|goto|_?exit|Exit)\b")
_CASES = re.compile(
    r"(?i)(?!.*(?:skip|ignor|fail|broken|disabl|exclu|known|expect|allow))"
    r"(?:\w*(?:cases|tests|examples)|tcs|tt|table)"
)


def in_test_file(
    path: str, old: bytes | None, new: bytes | None, read_old: Callable[[str], bytes | None]
) -> Found:
    file = PurePosixPath(path)
    if new is None:
        yield None, Kind.DELETED
        return
    automatic = languages.collect(lambda language: language.automatic_folders)
    if old is None and not set(automatic).isdisjoint(file.parts):
        yield None, Kind.SETUP_ADDED
    language = languages.parsable_language(path)
    if not (language and (syntax := language.tests)):
        yield from by_line(path, old, new) if old else ()
        return

    def outline(source: bytes | None) -> list[Item] | None:
        root = normal_form(language, source or b"")
        return list(syntax.outline(root)) if root else None

    before, after, is_shared = outline(old), outline(new), file.name in syntax.shared_files
    if before is None or after is None:
        if old or is_shared:
            yield from by_line(path, old or b"", new)
        return
    comparison = _Comparison(syntax, _imported(after))
    if not (before or is_shared):
        yield from comparison.in_new_code(after, is_isolated=syntax.isolates(new))
        return
    above = file.parent.parents if file.name == syntax.fixture_file else ()
    outer = (outline(read_old(str(folder / file.name))) for folder in above)
    fixtures = {item.name for items in outer for item in items or () if syntax.is_fixture(item)}
    yield from comparison.compare(before, after, "", fixtures)
    yield from _in_doctests(language, syntax, old or b"", new)
    if file.name == syntax.fixture_file:
        # An unused import may be a fixture that the runner finds and runs automatically.
        used = comparison.used_names(after)
        imports = (item for item in _unmatched(after, before) if item.role == "import")
        from_modules = (item for item in imports if not item.node.text.startswith(" "))
        yield from ((item.name, Kind.SETUP_ADDED) for item in from_modules if item.name not in used)


def in_source_file(path: str, old: bytes, new: bytes) -> Found:
    language = languages.parsable_language(path)
    if not (language and (syntax := language.tests)):
        return
    yield from _in_doctests(language, syntax, old, new)
    if not syntax.inline_tests:
        return
    old_root, new_root = normal_form(language, old), normal_form(language, new)
    if old_root is None or new_root is None:
        was, now = (b"".join(re.findall(syntax.inline_tests, data)) for data in (old, new))
        yield from by_line(path, was, now) if was else ()
        return
    before, after = list(syntax.inline_outline(old_root)), list(syntax.inline_outline(new_root))
    if any(item.role != "statement" for item in before):
        yield from _Comparison(syntax, set()).compare(before, after, "", set())


def _in_doctests(language: Language, syntax: TestSyntax, old: bytes, new: bytes) -> Found:
    """Examples may be added after those of a docstring, but not before, where they could act."""
    lost = Counter(syntax.doctests(language.parse(old)))
    now = syntax.doctests(language.parse(new)) if lost else []
    lost -= Counter(examples[:length] for examples in now for length in range(len(examples) + 1))
    if lost:
        yield "doctest", Kind.CHANGED if now else Kind.DELETED


@dataclass(frozen=True)
class _Comparison:
    """Compares the outlines of two versions of one file."""

    syntax: TestSyntax
    imported: Set[str]
    """The names that the new version imports."""

    def compare(
        self, old: Sequence[Item], new: Sequence[Item], scope: str, outer: set[str]
    ) -> Found:
        """Compare the items of one file or group. `outer` are the names that it inherits."""
        removed, added = _unmatched(old, new), _unmatched(new, old)
        candidates: dict[tuple[str, bool], list[Item]] = defaultdict(list)
        for item in reversed(added):
            candidates[item.name, item.is_titled].append(item)
        used_now = self.used_names(new)
        for was in removed:
            name = _qualified(scope, was.name)
            if same_name := candidates[was.name, was.is_titled]:
                yield from self._compare_item(was, _pop_closest(same_name, was), name)
            elif was.role == "statement":
                yield name, Kind.CHANGED
            elif was.role != "import" or _is_needed(was, used_now):
                yield name, Kind.DELETED
        defined = {item.name for item in old if not item.is_titled}
        used = outer | self.used_names(old)
        for item in (item for items in candidates.values() for item in reversed(items)):
            if kind := self._effect_of_adding(item, defined, used, is_member=bool(scope)):
                yield _qualified(scope, item.name), kind
            else:
                yield from self.in_new_code([item], scope)
        if _running_order(old, removed) != _running_order(new, added):
            yield scope or None, Kind.CHANGED

    def in_new_code(
        self, items: Sequence[Item], scope: str = "", *, is_isolated: bool = False
    ) -> Found:
        """The effects of a new file or group on the existing tests outside it."""
        own = {item.name for item in items if item.role != "import"}
        for item in items:
            name = _qualified(scope, item.name)
            if item.is_titled and re.search(self.syntax.focus, item.node.code()):
                yield None, Kind.SKIPPED
            elif not is_isolated and self._affects_other_files(item, own):
                yield name, Kind.SETUP_ADDED
            yield from self.in_new_code(item.members, name or "", is_isolated=is_isolated)

    def used_names(self, items: Sequence[Item]) -> set[str]:
        """The names that these items take from around them, with `self.NAME` for a method's."""
        used = set()
        for item in (item for item in _flattened(items) if item.role != "import"):
            nodes, names = list(item.node.walk()), set()
            tokens = [Node(""), Node(""), *(node for node in nodes if node.text)]
            for owner, previous, node in zip(tokens, tokens[1:], tokens[2:], strict=False):
                if "identifier" not in node.type or node.field in ("name", "key"):
                    continue
                if previous.text not in (".", "::"):
                    names.add(node.text)
                elif owner.text == "self":
                    names.add(f"self.{node.text}")
            # A test's parameters are fixtures, and so are not its own.
            takes_fixtures = item.role == "test" or self.syntax.is_fixture(item)
            own = ("left", "pattern") if takes_fixtures else ("left", "pattern", "parameters")
            used |= names - {name for node in nodes for name in _bound_by(node, own)}
        return used

    def _compare_item(self, was: Item, now: Item, name: str | None) -> Found:
        if "import" in (was.role, now.role):
            yield name, Kind.REDEFINED
            return
        if was.node != now.node:
            yield name, self.kind_of_change(was, now)
        if was.members != now.members:
            yield from self.compare(was.members, now.members, name or "", set())

    def kind_of_change(self, was: Item, now: Item) -> Kind:
        before, after = was.node.code(), now.node.code()
        if len(re.findall(self.syntax.skip, after)) > len(re.findall(self.syntax.skip, before)):
            return Kind.SKIPPED
        # In a test that is expected to fail, a new assertion can cause that failure.
        if was.role in ("function", "setup") or re.search(self.syntax.expects_failure, before):
            return Kind.CHANGED
        is_longer = self._only_grows(was.node, now.node, is_test=was.role == "test")
        return Kind.EXTENDED if is_longer else Kind.CHANGED

    def _effect_of_adding(
        self, item: Item, defined: set[str], used: set[str], *, is_member: bool
    ) -> Kind | None:
        """What a new item does to the old tests beside it, which define and use those names."""
        syntax, node = self.syntax, item.node
        skips = re.search(syntax.skip, node.code())
        if item.role == "statement":
            if self._is_plain_assertion(node):
                return None
            return Kind.SKIPPED if skips else Kind.SETUP_ADDED
        evaluated = node.code(syntax.function_types)
        if item.role == "variable" and re.search(syntax.skips_file, evaluated):
            return Kind.SKIPPED
        if any(re.search(syntax.hoisted_mock, each.node.code()) for each in _flattened([item])):
            return Kind.SETUP_ADDED
        if item.is_titled:
            return None
        if syntax.is_automatic(item):
            return Kind.SKIPPED if skips and node.type == "assignment" else Kind.SETUP_ADDED
        if item.name in defined or item.name == "*":
            return Kind.REDEFINED
        return Kind.REDEFINED if syntax.hides(item, used, is_member=is_member) else None

    def _affects_other_files(self, item: Item, own: set[str]) -> bool:
        if item.role in ("statement", "variable") and self._patches(item.node, own):
            return True
        return self.syntax.affects_other_files(item, self.imported)

    def _is_plain_assertion(self, node: Node) -> bool:
        return self.syntax.is_assertion(node) and not self._patches(node)

    def _patches(self, node: Node, own: Collection[str] = ()) -> bool:
        """Whether running it ends the process, or alters an object that is not among `own`."""
        syntax = self.syntax
        if re.match(syntax.main_guard, node.code()):
            return False
        for each in node.walk(syntax.function_types):
            target = each.children[-1] if each.type == "delete_statement" else each.child("left")
            if re.search("assignment|delete", each.type) and target.type in syntax.member_types:
                owner = target.code().partition(" ")[0]
                if owner not in own and owner not in syntax.own_globals:
                    return True
            if re.search(syntax.patch_call, each.child("function").code()):
                return True
        return False

    def _only_grows(self, old: Node, new: Node, *, is_test: bool, is_cases: bool = False) -> bool:
        """Whether `new` is `old` with more assertions or cases.

        `is_test` holds from a test's definition down to its body.
        """
        syntax, callee = self.syntax, old.child("function")
        if old == new:
            return True
        if old[:3] != new[:3]:
            return False
        if callee == new.child("function") and re.match(syntax.subtest, callee.code()):
            return self._only_grows(old.child("arguments"), new.child("arguments"), is_test=True)
        # In these, a failed assertion may be the very error that the test expects.
        is_inner = not is_test and old.type in (*syntax.function_types, *syntax.closure_types)
        if is_inner or syntax.is_assertion(old) or old.type == "try_statement":
            return False
        if old.type in syntax.block_types:
            return self._block_only_grows(old.children, new.children, is_outermost=is_test)
        if old.type == "attributes":
            more = [each for each in new.children if each not in old.children]
            is_kept = set(old.children) <= set(new.children)
            return is_kept and all(re.match(syntax.case_attribute, each.code()) for each in more)
        is_list = old.type in (*syntax.list_types, *syntax.mapping_types)
        if is_cases and is_list and (old.field != "right" or len(old.children) > 1):
            return self._has_more_cases(old, new)
        return len(old.children) == len(new.children) and all(
            self._only_grows(
                was, now, is_test=is_test, is_cases=holds_cases(syntax, old, was, is_cases)
            )
            for was, now in zip(old.children, new.children, strict=True)
        )

    def _has_more_cases(self, old: Node, new: Node) -> bool:
        remaining = iter(new.children)
        if not all(case in remaining for case in old.children):
            return False
        # A key that is given again replaces a case, and so may one that is spread in.
        keys = {case.child("key") for case in new.children} - {Node("")}
        return old.type not in self.syntax.mapping_types or len(keys) == len(new.children)

    def _block_only_grows(
        self, old: Sequence[Node], new: Sequence[Node], *, is_outermost: bool
    ) -> bool:
        """Anything but an assertion could force a pass, unless it follows all the old code."""
        matched = 0
        for node in new:
            is_after = matched == len(old)
            if not is_after and self._only_grows(old[matched], node, is_test=False):
                matched += 1
                continue
            if is_after and is_outermost:
                is_harmless = not node.type.endswith(("directive", *self.syntax.hoisted_types))
            else:
                is_harmless = self._is_plain_assertion(node)
            if not is_harmless or _DIVERSION.search(node.code(self.syntax.function_types)):
                return False
        return matched == len(old)


def holds_cases(syntax: TestSyntax, parent: Node, child: Node, inherited: bool) -> bool:
    if child.field == "arguments":
        return parent.child("function").code().endswith(syntax.parametrizers)
    if child.field in ("right", "value") and parent.type.startswith(("for_", "range_clause")):
        return True
    if child.field in ("right", "value") and parent.type != "keyword_argument":
        names = (parent.child(field).code() for field in ("left", "name", "pattern"))
        return any(map(_CASES.fullmatch, names))
    return inherited and child.type not in syntax.block_types


def is_extended(syntax: TestSyntax, was: Item, now: Item) -> bool:
    """Whether a test has only gained assertions or cases."""
    return _Comparison(syntax, set()).kind_of_change(was, now) == Kind.EXTENDED


def _pop_closest(candidates: list[Item], was: Item) -> Item:
    """The last, unless groups share a title and another has more of the old members."""
    if not was.members:
        return candidates.pop()
    members = set(was.members)
    shared = [len(members.intersection(item.members)) for item in candidates]
    return candidates.pop(max(reversed(range(len(shared))), key=shared.__getitem__))


def _unmatched(items: Sequence[Item], others: Sequence[Item]) -> list[Item]:
    left, unmatched = Counter(others), []
    for item in items:
        # To import the same thing twice changes nothing.
        if left[item] <= 0:
            unmatched.append(item)
        left[item] -= item.role != "import"
    return unmatched


def _running_order(items: Sequence[Item], unmatched: Sequence[Item]) -> object:
    """Which items precede each statement, and which definition of each name wins."""
    apart = set(unmatched)
    kept = [item for item in dict.fromkeys(items) if item not in apart and item.role != "import"]
    statements = [(at, item) for at, item in enumerate(kept) if item.role == "statement"]
    return statements, {item.name: item for item in kept if not item.is_titled}


def _is_needed(removed: Item, used: set[str]) -> bool:
    """An unused import may go, unless it brings tests or unknown names into the file."""
    is_name = re.fullmatch(r"[\w.]+", removed.name) and not re.match(r"[tT]est", removed.name)
    return not is_name or removed.name.partition(".")[0] in used


def _qualified(scope: str, name: str) -> str | None:
    return "::".join(filter(None, [scope, name])) or None


def _imported(items: Sequence[Item]) -> set[str]:
    return {item.name.partition(".")[0] for item in items if item.role == "import"}


def _flattened(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from _flattened(item.members)


def _bound_by(node: Node, fields: Sequence[str]) -> Iterator[str]:
    if not re.search("assignment|declarat|for_|range_clause|function", node.type):
        return
    is_declarator = node.type == "variable_declarator"
    for target in node.children:
        if target.field in fields or (is_declarator and target.field == "name"):
            parts = target.children if target.type in ("tuple", "parameters") else [target]
            yield from (part.text for part in parts)
