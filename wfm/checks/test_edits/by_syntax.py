"""Compares two versions of a file's tests by their syntax trees."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from pathlib import PurePosixPath

from wfm.checks.test_edits.by_line import by_line
from wfm.checks.test_edits.kinds import Found, Kind
from wfm.checks.test_edits.normal_form import Node
from wfm.checks.test_edits.outline import Item, doctests, outline

# These patterns are for `Node.code`, which has a space between tokens.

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
    r"\b(?:setattr|delattr|globals|expect \. extend|spyOn|stub(?:Global|Env)?|_?exit|Exit)$"
    r"|\bpatch\b.* start$"
)
_DIVERSION = re.compile(r"\b(?:return|yield|break|continue|goto|_?exit|Exit)\b")
_RUNNER_HOOK = re.compile(r"pytest_\w+|collect_ignore\w*")
# These runners load each file afresh, so that one cannot patch anything for another.
_ISOLATING = re.compile(rb"""\b(?:jest|vi)\.|["'](?:vitest|node:test|@jest/globals|ava)["']""")
_TEST_CASE_METHOD = re.compile(r"run|__call__|__init__|failureException|_callTestMethod")
_ASSERTION = re.compile(
    r"(?:await )?(?:(?:self|std) (?:\.|::) )?(?:(?:debug_)?assert\w*|expect|require \.)(?: |$)"
    r"|(?:await )?t \. (?:Run|test|is|not|ok|true|false|\w*[eE]qual|throws\w*|assert)\b"
    r"|with (?:pytest \. raises|self \. assertRaises)"
)
_SUBTEST = re.compile(r"\w+ \. Run$|t \. test$")
_FAILURE = re.compile(r"\w+ \. (?:Error|Fatal)f?\b")
_CASES = re.compile(
    r"(?i)(?!.*(?:skip|ignor|fail|broken|disabl|exclu|known|expect|allow))"
    r"(?:\w*(?:cases|tests|examples)|tcs|tt|table)"
)
_FUNCTIONS = frozenset(
    {"arrow_function", "function_expression", "function_definition", "lambda", "func_literal"}
)
_MEMBERS = ("attribute", "subscript", "member_expression")
_PYTHON_MEMBERS = ("function_definition", "decorated_definition", "assignment")
_JS_GLOBALS = ("module", "exports", "this", "process", "global", "globalThis", "window")
_BLOCKS = ("block", "statement_block")
_LISTS = ("list", "tuple", "array", "array_expression", "literal_value", "object", "dictionary")


def in_test_file(
    path: str, old: bytes | None, new: bytes | None, read_old: Callable[[str], bytes | None]
) -> Found:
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
            yield from by_line(path, old or b"", new)
        return
    if not (before or is_shared):
        yield from _in_new_code(after, _imported(after), is_isolated=bool(_ISOLATING.search(new)))
        return
    above = file.parent.parents if file.name == "conftest.py" else ()
    outer = (outline(path, read_old(str(folder / file.name)) or b"") for folder in above)
    fixtures = {item.name for items in outer for item in items or () if _is_fixture(item)}
    yield from _compare(before, after, "", fixtures, _imported(after))
    yield from _in_doctests(path, old or b"", new)
    if file.name == "conftest.py":
        # What is imported only for pytest to find may be an autouse fixture.
        used = _used_names(after)
        imports = (item for item in _unmatched(after, before) if item.role == "import")
        from_modules = (item for item in imports if not item.node.text.startswith(" "))
        yield from ((item.name, Kind.SETUP_ADDED) for item in from_modules if item.name not in used)


def in_source_file(path: str, old: bytes, new: bytes) -> Found:
    yield from _in_doctests(path, old, new)
    if not path.endswith(".rs"):
        return
    before, after = (outline(path, data, inline=True) for data in (old, new))
    if before is None or after is None:
        was, now = (
            b"".join(re.findall(rb"(?s)#\[(?:cfg\(test\)|test)\].*", d)) for d in (old, new)
        )
        yield from by_line(path, was, now) if was else ()
    elif any(item.role != "statement" for item in before):
        yield from _compare(before, after, "", set(), set())


def _in_doctests(path: str, old: bytes, new: bytes) -> Found:
    """Examples may be added after those of a docstring, but not before, where they could act."""
    lost = Counter(doctests(path, old))
    now = doctests(path, new) if lost else []
    lost -= Counter(examples[:length] for examples in now for length in range(len(examples) + 1))
    if lost:
        yield "doctest", Kind.CHANGED if now else Kind.DELETED


def _compare(
    old: Sequence[Item], new: Sequence[Item], scope: str, outer: set[str], imported: Set[str]
) -> Found:
    """The items of one file, class, module or `describe`. `outer` are names that it inherits."""
    removed, added = _unmatched(old, new), _unmatched(new, old)
    candidates: dict[tuple[str, bool], list[Item]] = defaultdict(list)
    for item in reversed(added):
        candidates[item.name, item.is_titled].append(item)
    used_now = _used_names(new)
    for was in removed:
        name = _qualified(scope, was.name)
        if same_name := candidates[was.name, was.is_titled]:
            yield from _compare_item(was, _pop_closest(same_name, was), name, imported)
        elif was.role == "statement":
            yield name, Kind.CHANGED
        elif was.role != "import" or _is_needed(was, used_now):
            yield name, Kind.DELETED
    defined, used = {item.name for item in old if not item.is_titled}, outer | _used_names(old)
    for item in (item for items in candidates.values() for item in reversed(items)):
        if kind := _effect_of_adding(item, defined, used, is_member=bool(scope)):
            yield _qualified(scope, item.name), kind
        else:
            yield from _in_new_code([item], imported, scope)
    if _running_order(old, removed) != _running_order(new, added):
        yield scope or None, Kind.CHANGED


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
    """What order decides: which items precede a statement, and which definition of a name wins."""
    apart = set(unmatched)
    kept = [item for item in dict.fromkeys(items) if item not in apart and item.role != "import"]
    statements = [(at, item) for at, item in enumerate(kept) if item.role == "statement"]
    return statements, {item.name: item for item in kept if not item.is_titled}


def _compare_item(was: Item, now: Item, name: str | None, imported: Set[str]) -> Found:
    if "import" in (was.role, now.role):
        yield name, Kind.REDEFINED
        return
    if was.node != now.node:
        before, after = was.node.code(), now.node.code()
        if len(_SKIP.findall(after)) > len(_SKIP.findall(before)):
            yield name, Kind.SKIPPED
        else:
            # Where a failure is expected, one more assertion can supply it.
            can_grow = was.role not in ("function", "setup") and not re.search(
                "should_panic|xfail", before
            )
            is_longer = can_grow and _only_grows(was.node, now.node, is_test=was.role == "test")
            yield name, Kind.EXTENDED if is_longer else Kind.CHANGED
    if was.members != now.members:
        yield from _compare(was.members, now.members, name or "", set(), imported)


def _is_needed(removed: Item, used: set[str]) -> bool:
    """An unused import may go, unless it brings tests or unknown names into the file."""
    is_name = re.fullmatch(r"[\w.]+", removed.name) and not re.match(r"[tT]est", removed.name)
    return not is_name or removed.name.partition(".")[0] in used


def _effect_of_adding(
    item: Item, defined: set[str], used: set[str], *, is_member: bool
) -> Kind | None:
    """What a new item does to the old tests beside it, which define and use those names."""
    code, name = item.node.code(), item.name
    if item.role == "statement":
        if _is_assertion(item.node) and not _patches(item.node):
            return None
        return Kind.SKIPPED if _SKIP.search(code) else Kind.SETUP_ADDED
    if item.role == "variable" and _SKIPS_THE_FILE.search(item.node.code(_FUNCTIONS)):
        return Kind.SKIPPED
    if any(_HOISTED_MOCK.search(each.node.code()) for each in _flattened([item])):
        return Kind.SETUP_ADDED
    if item.is_titled:
        return None
    if item.role == "setup" or _is_autouse(item):
        is_mark = item.node.type == "assignment" and _SKIP.search(code)
        return Kind.SKIPPED if is_mark else Kind.SETUP_ADDED
    if name in defined or name == "*":
        return Kind.REDEFINED
    if _is_fixture(item):
        hides = (_keyword(item, "name").text.strip("'") or name) in used
    elif is_member and item.node.type in _PYTHON_MEMBERS:
        hides = f"self.{name}" in used or bool(_TEST_CASE_METHOD.fullmatch(name))
    else:
        hides = name in used
    return Kind.REDEFINED if hides else None


def _in_new_code(
    items: Sequence[Item], imported: Set[str], scope: str = "", *, is_isolated: bool = False
) -> Found:
    """What reaches beyond a new file or group, to the tests that were there."""
    own = {item.name for item in items if item.role != "import"}
    for item in items:
        name = _qualified(scope, item.name)
        if item.is_titled and _ONLY.search(item.node.code()):
            yield None, Kind.SKIPPED
        elif not is_isolated and _runs_for_other_files(item, own, imported):
            yield name, Kind.SETUP_ADDED
        yield from _in_new_code(item.members, imported, name or "", is_isolated=is_isolated)


def _qualified(scope: str, name: str) -> str | None:
    return "::".join(filter(None, [scope, name])) or None


def _runs_for_other_files(item: Item, own: set[str], imported: Set[str]) -> bool:
    if item.role == "test" and _leaves_a_patch(item.node, imported):
        return True
    if item.role in ("statement", "variable") and _patches(item.node, own):
        return True
    if item.role == "setup":
        return item.name in ("init", "TestMain")
    if _is_autouse(item):
        return _keyword(item, "scope").text in ("'session'", "'package'")
    return not item.is_titled and bool(_RUNNER_HOOK.fullmatch(item.name))


def _patches(node: Node, own: Collection[str] = ()) -> bool:
    """Whether running it ends the process, or alters an object that is not among `own`."""
    if node.code().startswith("if require . main ==="):
        return False
    for each in node.walk(_FUNCTIONS):
        target = each.children[-1] if each.type == "delete_statement" else each.child("left")
        if re.search("assignment|delete", each.type) and target.type in _MEMBERS:
            owner = target.code().partition(" ")[0]
            if owner not in own and owner not in _JS_GLOBALS:
                return True
        if _PATCH.search(each.child("function").code()):
            return True
    return False


def _imported(items: Sequence[Item]) -> set[str]:
    return {item.name.partition(".")[0] for item in items if item.role == "import"}


def _leaves_a_patch(test: Node, imported: Set[str]) -> bool:
    """Whether a Python test assigns to an attribute of what is imported, and does not undo that.

    It is undone by assigning a variable to it, if the test had read the attribute before.
    """
    patched: set[str] = set()
    names, saved = set(imported), set()
    for node in test.walk():
        target, value = node.child("left"), node.child("right")
        if node.type in ("import_statement", "import_from_statement"):
            parts = (each for each in node.children if each.field == "name")
            names |= {part.child("alias").text or part.code().split()[0] for part in parts}
        elif node.type == "assignment" and target.type == "attribute":
            attribute = target.child("attribute").text
            is_undone = target.code() in patched and value.type == "identifier"
            if is_undone and attribute in saved:
                patched.remove(target.code())
            elif target.code().split()[0] in names:
                patched.add(target.code())
        elif node.type == "assignment":
            names.discard(target.text)
            saved |= {each.child("attribute").text for each in value.walk()}
    return bool(patched)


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
        nodes, names = list(item.node.walk()), set()
        tokens = [Node(""), Node(""), *(node for node in nodes if node.text)]
        for owner, previous, node in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if "identifier" not in node.type or node.field in ("name", "key"):
                continue
            if previous.text not in (".", "::"):
                names.add(node.text)
            elif owner.text == "self":
                names.add(f"self.{node.text}")
        # The parameters of a Python test are fixtures, and so are not its own.
        takes_fixtures = item.role == "test" or _is_fixture(item)
        own = ("left", "pattern") if takes_fixtures else ("left", "pattern", "parameters")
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
    if old[:3] != new[:3]:
        return False
    if (callee := old.child("function")) == new.child("function") and _SUBTEST.match(callee.code()):
        return _only_grows(old.child("arguments"), new.child("arguments"), is_test=True)
    # In these, a failed assertion may be the very error that the test expects.
    is_inner_function = not is_test and old.type in (*_FUNCTIONS, "closure_expression")
    if is_inner_function or _is_assertion(old) or old.type == "try_statement":
        return False
    if old.type in _BLOCKS:
        return _block_only_grows(old.children, new.children, is_outermost=is_test)
    if old.type == "attributes":
        more = [each for each in new.children if each not in old.children]
        is_kept = set(old.children) <= set(new.children)
        return is_kept and all(re.match(r"# \[ (?:test_)?case\b", each.code()) for each in more)
    if is_cases and old.type in _LISTS and (old.field != "right" or len(old.children) > 1):
        return _has_more_cases(old, new)
    if len(old.children) != len(new.children):
        return False
    return all(
        _only_grows(was, now, is_test=is_test, is_cases=_holds_cases(old, was, is_cases))
        for was, now in zip(old.children, new.children, strict=True)
    )


def _has_more_cases(old: Node, new: Node) -> bool:
    remaining = iter(new.children)
    if not all(case in remaining for case in old.children):
        return False
    # A key that is given again replaces a case, and so may one that is spread in.
    keys = {case.child("key") for case in new.children} - {Node("")}
    return old.type not in ("object", "dictionary") or len(keys) == len(new.children)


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
        if is_after and is_outermost:
            is_harmless = not _is_hoisted(node)
        else:
            is_harmless = _is_assertion(node) and not _patches(node)
        if not is_harmless or _DIVERSION.search(node.code(_FUNCTIONS)):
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
