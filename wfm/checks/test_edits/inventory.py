"""The tests and helpers of one version of a file, with their assertions, cases and skip marks."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from wfm import languages
from wfm.checks import test_files
from wfm.checks.test_edits.by_syntax import holds_cases
from wfm.checks.test_edits.control_flow import Check, find_checks
from wfm.globs import matcher
from wfm.languages.assertions import call_parts
from wfm.languages.base import TestSyntax
from wfm.languages.syntax import Doc, Item, Node, Words, is_literal, normal_form
from wfm.text import with_lf

_SAMPLE_PROJECTS = ("fixtures/", "__fixtures__/", "testdata/")
_CHECKING_NAME = (
    r"(?i)_*(?:assert|check|verify|expect|ensure|must|should|run_?test|test)|.*snapshot"
)
_TEST_MODULE = r"(?i)test|helper|fixture|support|common|^\.(?!\./)"


def plain(data: bytes | None) -> bytes | None:
    return data and with_lf(data).removeprefix(codecs.BOM_UTF8)


def is_sample(path: str) -> bool:
    """Whether a file among the tests is their data, even if it looks like a test or a setting."""
    return matcher(_SAMPLE_PROJECTS)(path)


@dataclass(eq=False)
class Definition:
    """A test, or a function that tests use."""

    file: "Inventory"
    name: str
    item: Item
    around: tuple[Node, ...]
    """The headers of the groups and loops that it stands in."""
    setup: tuple[Node, ...]
    """The code in those groups, and in the file, that runs before it."""

    @cached_property
    def is_test(self) -> bool:
        return self.file.syntax.is_test(self.item)

    @cached_property
    def lines(self) -> tuple[int, int]:
        places = [node.place for node in self.item.node.walk() if node.place.line]
        return min(p.line for p in places), max(p.last_line for p in places)

    @cached_property
    def unnamed(self) -> Node:
        """Its syntax tree without its name or title."""
        name = self.item.name.rpartition(".")[2]
        nodes = list(self.item.node.walk())
        if self.item.is_titled:
            call = next((node for node in nodes if node.child("arguments").children), Node(""))
            own = next(iter(call.child("arguments").children), None)
        else:
            own = next((node for node in nodes if node.text == name), None)
        return _without(self.item.node, own)

    @cached_property
    def words(self) -> Counter[str]:
        """Its names and literals, and those of its cases."""
        own = Counter(self.unnamed.words())
        own |= Counter(word for case in self.cases or () for word in case)
        keywords = {node.text for node in self.item.node.walk() if node.type == "token"}
        return Counter(
            {w: n for w, n in own.items() if re.match(r'["\w]', w) and w not in keywords}
        )

    @cached_property
    def reach(self) -> frozenset[str]:
        """`words`, with its title and the words of the helpers and variables that it names."""
        named = (node for word in self.words for node in self.file.bound.get(word, ()))
        return frozenset(self.item.node.words()).union(self.words, *map(Node.words, named))

    @cached_property
    def checks(self) -> list[Check]:
        return find_checks(self.file.syntax, self.item.node, self.file.may_assert)

    @cached_property
    def asserts(self) -> bool:
        """False only if it surely checks nothing."""
        syntax, node = self.file.syntax, self.item.node
        if any(not each.obstacle and each.claim.relation != "always" for each in self.checks):
            return True
        has_body = any(n.type in (*syntax.block_types, *syntax.function_types) for n in node.walk())
        if not has_body or any(word in self.file.asserting for word in self.words):
            return True
        claims = (each.node for each in self.checks)
        return bool(re.search(syntax.may_fail, _without(node, *claims).code()))

    @cached_property
    def cases(self) -> list[Words] | None:
        """The rows of the tables that it runs over. `None` if it has no table that wfm can see."""
        syntax = self.file.syntax
        nodes = [node for root in (*self.around, self.item.node) for node in root.walk()]
        bound = self.file.variables | {name: [v] for node in nodes for name, v in _bindings(node)}
        tables = {
            id(table): table
            for node in nodes
            for child in node.children
            if child.field
            and (holds_cases(syntax, node, child, False) or _runs_itself(syntax, child))
            for table in _tables(syntax, child, bound)
        }
        rows = [row.words() for table in tables.values() for row in _rows(table)]
        attributes = (node for node in nodes if node.type == "attribute_item")
        rows += [
            each.words() for each in attributes if re.match(syntax.case_attribute, each.code())
        ]
        return rows if rows or tables else None

    @cached_property
    def skips(self) -> list[Node]:
        """The pieces of code that keep it from running, or from failing."""
        decorators = (each for each in self.item.node.children if each.type == "decorator")
        aliases = (v for each in decorators for v in self.file.variables.get(each.words()[1], ()))
        roots = (self.item.node, *aliases, *self.around, *self.setup)
        return [mark for root in roots for mark in self.file.skips_in(root)]

    def literals(self) -> set[str]:
        return set(filter(is_literal, self.words))


@dataclass(eq=False)
class Inventory:
    path: str
    syntax: TestSyntax
    docs: list[Doc]
    items: list[Item] = field(default_factory=list)
    """Those of every group."""
    definitions: list[Definition] = field(default_factory=list)
    _skips: dict[int, list[Node]] = field(default_factory=dict)

    @cached_property
    def bound(self) -> dict[str, list[Node]]:
        """The helpers and variables, by name."""
        found: dict[str, list[Node]] = {}
        for item in self.items:
            if item.role in ("function", "variable") or self.syntax.is_fixture(item):
                found.setdefault(item.name.rpartition(".")[2], []).append(item.node)
        return found

    @cached_property
    def variables(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for item in (item for item in self.items if item.role in ("variable", "function")):
            for node in (item.node, *item.node.children[-1:]):
                for name, value in _bindings(node):
                    found.setdefault(name, []).append(value)
        return found

    @cached_property
    def asserting(self) -> set[str]:
        """The helpers of this file that may assert, directly or through another."""
        found = {
            name
            for name, nodes in self.bound.items()
            if any(find_checks(self.syntax, node, self._is_foreign_check) for node in nodes)
        }
        used = {name: {w for n in nodes for w in n.words()} for name, nodes in self.bound.items()}
        while more := {name for name, words in used.items() if words & found} - found:
            found |= more
        return found

    def may_assert(self, call: Node) -> bool:
        callee = call.child("function").words() or call.child("macro").words()
        return bool(callee) and (callee[-1] in self.asserting or self._is_foreign_check(call))

    def is_mere_helper(self, node: Node) -> bool:
        """Whether `may_assert` holds only for where the callee comes from, or what it is given."""
        name = "".join(node.child("function").words()[-1:])
        is_checking = name in self.asserting or re.match(_CHECKING_NAME, name)
        return bool(name) and not (is_checking or self.syntax.read_assertion(node))

    def skips_in(self, root: Node) -> list[Node]:
        if id(root) not in self._skips:
            self._skips[id(root)] = list(_innermost_matches(root, self.syntax.disables))
        return self._skips[id(root)]

    def add(
        self,
        items: Iterable[Item],
        scope: str,
        around: tuple[Node, ...] = (),
        setup: tuple[Node, ...] = (),
    ) -> None:
        syntax = self.syntax
        # Of two definitions with one name, the later one wins.
        items = list(items)
        last = {item.name: item for item in items if item.role == "test" and not item.is_titled}
        nested = [list(syntax.nested_items(item)) for item in items]
        plain_items = (item for item, inner in zip(items, nested, strict=True) if not inner)
        setup += tuple(item.node for item in plain_items if _runs_first(syntax, item))
        self.items += items
        for item, inner in zip(items, nested, strict=True):
            name = syntax.name_separator.join(filter(None, [scope, syntax.title(item)]))
            is_hidden = last.get(item.name, item) is not item and not syntax.inline_tests
            if inner:
                header = _without(item.node, *(each.node for each in inner))
                self.add(inner, scope, (*around, header), setup)
            elif item.role == "group":
                self.add(item.members, name, (*around, item.node), setup)
            elif (
                item.role in ("test", "function", "setup") and item.node.children and not is_hidden
            ):
                self.definitions.append(Definition(self, name, item, around, setup))

    @cached_property
    def _from_test_code(self) -> set[str]:
        imports = (item for item in self.items if item.role == "import")
        return {
            item.name
            for item in imports
            if re.search(_TEST_MODULE, item.node.text.strip())
            and not re.search(
                r"\b(?:pytest|unittest|vitest|node:test|testing|httptest)\b", item.node.text
            )
        }

    def _is_foreign_check(self, call: Node) -> bool:
        """Whether a call to something that this file does not define may assert."""
        callee, arguments, _ = call_parts(call)
        callee = callee or call.child("macro").words()
        if (
            not callee
            or callee[-1] in self.bound
            or re.search(self.syntax.subtest, " . ".join(callee))
        ):
            return False
        if any(re.fullmatch(self.syntax.context_parameter, each.text) for each in arguments):
            return True
        is_inherited = callee[0] == "self" and len(callee) == 2
        is_framework = callee[0] in ("test", "expect") or callee[-1] in ("subTest", "skipTest")
        # A runner's `test` takes a title and a body. With one argument, it is a project's helper.
        is_framework &= not (tuple(callee) == ("test",) and len(arguments) == 1)
        is_named = re.match(_CHECKING_NAME, callee[-1]) and callee[-1] != "expect"
        return not is_framework and bool(
            is_inherited or is_named or callee[0] in self._from_test_code
        )


def read_inventory(path: str, data: bytes | None) -> Inventory | None:
    """`None` if wfm cannot read tests in this file. A file that does not exist has none."""
    language = languages.parsable_language(path)
    is_test = test_files.is_test(path)
    if not (language and (syntax := language.tests)) or (is_test and is_sample(path)):
        return None
    source = plain(data) or b""
    inventory = Inventory(path, syntax, list(syntax.docs(language.parse(source))))
    if is_test or (syntax.inline_tests and test_files.can_affect_tests(path, source)):
        respelled = (source, language.without_grammar_gaps(source))
        if not (root := next(filter(None, (normal_form(language, s) for s in respelled)), None)):
            return None
        inventory.add(syntax.outline(root) if is_test else syntax.inline_outline(root), "")
    return inventory


def is_same_test(path: str, old: bytes, new: bytes, old_name: str, new_name: str) -> bool:
    """Whether a test differs only in its name, its group and its layout.

    The names are as in the file: `Class::test`, `suite > title`, `TestX` or `tests::name`.
    """
    was = _tests_by_name(path, old).get(old_name)
    return bool(was) and was == _tests_by_name(path, new).get(new_name)


@lru_cache(maxsize=8)
def _tests_by_name(path: str, source: bytes) -> dict[str, list[object]]:
    inventory, tests = read_inventory(path, source), dict[str, list[object]]()
    for each in inventory.definitions if inventory else ():
        if each.is_test:
            tests.setdefault(each.name, []).append((each.unnamed, each.cases, each.skips))
    return tests


def _runs_first(syntax: TestSyntax, item: Item) -> bool:
    if item.role == "variable":
        return bool(re.search(syntax.skips_file, item.node.code(syntax.function_types)))
    return item.role == "statement" or syntax.is_automatic(item)


def _without(root: Node, *nodes: Node | None) -> Node:
    gone = {id(node) for node in nodes}

    def rebuilt(node: Node) -> Node:
        if id(node) in gone:
            return Node("")
        return node._replace(children=tuple(map(rebuilt, node.children))) if node.children else node

    return rebuilt(root)


def _innermost_matches(node: Node, pattern: str) -> Iterator[Node]:
    if re.search(pattern, node.code()):
        inner = [found for child in node.children for found in _innermost_matches(child, pattern)]
        yield from inner or [node]


def _bindings(node: Node) -> Iterator[tuple[str, Node]]:
    if re.search("assignment|declarat|_spec$|(?:const|static)_item", node.type):
        targets = (node.child(field).words() for field in ("left", "name", "pattern"))
        value = node.child("right") if node.child("right").type else node.child("value")
        yield from ((words[0], value) for words in targets if len(words) == 1 and value.type)


def _tables(syntax: TestSyntax, node: Node, bound: dict[str, list[Node]]) -> Iterator[Node]:
    """The outermost lists in an expression, or in the variables that it names."""
    is_wrapper = node.type == "tuple" and len(node.children) == 1
    if node.type in (*syntax.list_types, *syntax.mapping_types, "token_tree") and not is_wrapper:
        yield node
    elif node.type == "identifier":
        for value in bound.get(node.text, ()):
            yield from _tables(syntax, value, {})
    elif node.type not in (*syntax.block_types, *syntax.function_types):
        parts: Sequence[Node] = node.children
        if node.field == "arguments":
            parts = [each for each in parts if each.type != "keyword_argument"][-1:]
        for part in parts:
            yield from _tables(syntax, part, bound)


def _runs_itself(syntax: TestSyntax, node: Node) -> bool:
    """Whether it is a list of rows whose method is called, as in `cases{{1, 2}}.check(t)`."""
    if node.field not in ("operand", "object") or node.type not in (
        *syntax.list_types,
        "composite_literal",
    ):
        return False
    rows = [row for table in _tables(syntax, node, {}) for row in _rows(table)]
    return bool(rows) and all(any(_tables(syntax, row, {})) for row in rows)


def _rows(table: Node) -> list[Node]:
    if table.type in ("token_tree", "array_expression"):
        return table.split(",")
    return [row for row in table.children if row.type != "token"]
