"""Lists the tests, helpers, imports and doctests of a Python, JS, TS, Go or Rust file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import tree_sitter

from wfm.checks.test_edits.normal_form import Node, normal_form, text_of
from wfm.languages import syntax

Role = Literal["test", "group", "setup", "function", "variable", "import", "statement"]

_PYTHON_SETUP = re.compile(
    r"(?:setup|teardown)(?:_(?:module|class|function|method))?|async(?:SetUp|TearDown)"
    r"|(?:setUp|tearDown)(?:Module|Class|TestData)?|load_tests|pytestmark|__test__|__unittest_\w+"
)
_PYTHON_NO_OPS = ("pass_statement", "future_import_statement", "ellipsis")
_GO_SETUP = re.compile(
    r"init|TestMain|\w+\.(?:(?:Setup|TearDown)(?:Suite|Test|SubTest)|(?:Before|After)Test)"
)
_JS_TEST = re.compile(r"[fx]?(?:it|test|specify)|(?:it|test)[A-Z]\w*|\w+Test(?:er)?|bench|Scenario")
_JS_GROUP = re.compile(r"[fx]?(?:describe|context|suite)")
_JS_HOOK = re.compile(r"(?:before|after)\w*|use|configure|extend|setTimeout")
_RUST_TEST = re.compile(
    r"^# \[ (?:(?:\w+ :: )*(?:(?:rs|\w+_)?test|test_case|quickcheck)\b"
    r"|cfg\b(?! any).*(?<!not) test\b)"
)
_RUST_LINT = re.compile(r"# (?:! )?\[ (?:allow|expect|warn|deny|forbid|doc|rustfmt)\b")
_RUST_ASSERTION = re.compile(r"(?:debug_)?assert\w*|panic")
_PYTHON_EXAMPLE = re.compile(r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>>|\"\"\"|'''))[ \t]*\S.*)*")
_RUST_EXAMPLE = re.compile(r"(?ms)^[ *]*(```+|~~~+)([^\n]*)\n(.*?)(?:^[ *]*\1|\Z)")
_RUSTDOC_FLAG = re.compile(r"rust|should_panic|no_run|compile_fail|test_harness|edition\d+|E\d+")


@dataclass(frozen=True)
class Item:
    role: Role
    name: str
    """Empty for a statement. The runner finds what has the role `setup` by this name."""
    node: Node
    """Of a group, all but its members."""
    members: tuple["Item", ...] = ()
    is_titled: bool = False
    """Its name is a string, which defines nothing and need not be unique."""


def outline(path: str, source: bytes, *, inline: bool = False) -> Sequence[Item] | None:
    """`None` if it cannot be parsed. With `inline`, only the test code of a Rust source file."""
    if not (root := normal_form(path, source)):
        return None
    match syntax.language_of(path):
        case "python":
            return list(_python(root))
        case "go":
            return list(_go(root))
        case "rust":
            return list(_rust(root, inline=inline))
        case _:
            return list(_javascript(root))


def doctests(path: str, source: bytes) -> list[tuple[str, ...]]:
    """The examples of each docstring or doc comment that has any, without their layout."""
    match syntax.language_of(path):
        case "python":
            nodes = _nodes(syntax.parse("python", source), "expression_statement")
            docstrings = (text_of(node) for node in nodes if node.children[0].type == "string")
            return list(filter(None, map(_python_examples, docstrings)))
        case "rust":
            return [example for text in _doc_comments(source) for example in _rust_examples(text)]
        case _:
            return []


def _nodes(root: tree_sitter.Node, type: str) -> Iterator[tree_sitter.Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type == type:
            yield node
        else:
            pending += reversed(node.children)


def _python_examples(docstring: str) -> tuple[str, ...]:
    def line(text: str) -> str:
        return _tokens(text) if text.startswith((">>>", "...")) else text

    examples = (map(str.strip, each.split("\n")) for each in _PYTHON_EXAMPLE.findall(docstring))
    return tuple("\n".join(map(line, example)) for example in examples)


def _doc_comments(source: bytes) -> list[str]:
    comments: list[list[str]] = []
    last_row = -2
    for node in _nodes(syntax.parse("rust", source), "doc_comment"):
        if node.start_point.row != last_row + 1:
            comments.append([])
        comments[-1].append(text_of(node))
        last_row = node.start_point.row
    return ["".join(lines) for lines in comments]


def _rust_examples(comment: str) -> Iterator[tuple[str, ...]]:
    for _, info, code in _RUST_EXAMPLE.findall(comment):
        flags = set(re.findall(r"[\w-]+", info)) - {"rust"}
        if all(map(_RUSTDOC_FLAG.fullmatch, flags)):
            lines = (line for line in code.split("\n") if not re.match(r"\s*(?://|$)", line))
            yield (" ".join(sorted(flags)), *map(_tokens, lines))


def _tokens(line: str) -> str:
    return " ".join(re.findall(r"""\w+|"[^"]*"|'[^']*'|\S""", line))


def _binding(name: str, *origin: str) -> Item:
    return Item("import", name, Node("import", "", " ".join(origin)))


def _variables(node: Node, target: Node) -> Iterator[Item]:
    names = [each.text for each in target.walk() if "identifier" in each.type]
    if names in ([], ["_"]):
        yield Item("statement", "", node)
    else:
        yield from (Item("variable", name, node) for name in names)


def _without(node: Node, body: Node) -> Node:
    if node is body:
        return Node("members")
    return node._replace(children=tuple(_without(child, body) for child in node.children))


def _python(block: Node) -> Iterator[Item]:
    for node in block.children:
        inner = node.child("definition") if node.type == "decorated_definition" else node
        name, target = inner.child("name").text, node.child("left")
        if inner.type == "class_definition":
            body = inner.child("body")
            yield Item("group", name, _without(node, body), tuple(_python(body)))
        elif _PYTHON_SETUP.fullmatch(name or target.text):
            yield Item("setup", name or target.text, node)
        elif inner.type == "function_definition":
            yield Item("test" if name.startswith("test") else "function", name, node)
        elif node.type in ("import_statement", "import_from_statement"):
            yield from _python_imports(node)
        elif node.type == "assignment" and target.type in ("identifier", "tuple"):
            targets = (each.child("left") for each in node.walk() if each.type == "assignment")
            yield from _variables(node, Node("targets", children=tuple(targets)))
        elif node is block.children[-1] and _is_guard(node, "__name__ == '__main__'"):
            # At the end it cannot act on the tests above it, but it may be what runs them.
            yield Item("function", "__main__", node, is_titled=True)
        elif node.type not in _PYTHON_NO_OPS and not _is_guard(node, "TYPE_CHECKING"):
            yield Item("statement", "", node)


def _is_guard(node: Node, condition: str) -> bool:
    words = " ".join(each.text for each in node.child("condition").walk() if each.text)
    return node.type == "if_statement" and words == condition and not node.child("alternative").type


def _python_imports(node: Node) -> Iterator[Item]:
    module = node.child("module_name").code()
    for each in node.children:
        name = each.child("alias").text or each.code()
        if each.field == "name" and name != "setup" and _PYTHON_SETUP.fullmatch(name):
            yield Item("setup", name, Node("import", "", f"{module} {each.code()}"))
        elif each.type == "aliased_import":
            yield _binding(each.child("alias").text, module, each.child("name").code())
        elif each.field == "name" or each.type == "wildcard_import":
            yield _binding(each.code().replace(" ", ""), module, each.code())


def _javascript(block: Node) -> Iterator[Item]:
    for statement in block.children:
        node = statement.child("declaration") if statement.child("declaration").type else statement
        if node.type == "import_statement":
            yield from _javascript_imports(node)
        elif node.type in ("lexical_declaration", "variable_declaration"):
            for declarator in node.children[1:]:
                yield from _javascript_variables(declarator)
        elif node.type.endswith("_declaration"):
            yield Item("function", node.child("name").text, node)
        elif test := _javascript_test(node):
            yield test
        elif _defines_tests_in_a_loop(node):
            yield Item("test", "", node, is_titled=True)
        elif node.type != "string" and node.code() != "export":
            yield Item("statement", "", node)


def _javascript_imports(node: Node) -> Iterator[Item]:
    source = node.child("source").text
    clause = next((each for each in node.children if each.type == "import_clause"), None)
    if not clause:
        yield Item("statement", "", node)
        return
    for part in clause.children:
        if part.type == "named_imports":
            for each in part.children:
                name = each.child("name").text
                yield _binding(each.child("alias").text or name, source, name)
        else:
            yield _binding(part.code().split()[-1], source, part.type)


def _javascript_variables(node: Node) -> Iterator[Item]:
    target, value = node.child("name"), node.child("value")
    if value.child("function").text != "require":
        yield from _variables(node, target)
        return
    source = " ".join(each.text for each in value.walk())
    for each in target.children or [target]:
        yield _binding(each.child("value").text or each.code(), source, target.type, each.code())


def _javascript_test(node: Node) -> Item | None:
    call = node.children[-1] if node.type == "await_expression" else node
    arguments = call.child("arguments").children
    if call.type != "call_expression" or not arguments:
        return None
    names = call.child("function").code(frozenset({"arguments", "template_string"})).split()
    is_group = any(map(_JS_GROUP.fullmatch, names))
    if not (is_group or any(map(_JS_TEST.fullmatch, names))) or any(map(_JS_HOOK.fullmatch, names)):
        return None
    first = arguments[0]
    # Without a title, Playwright's `test.skip(...)` applies to the tests around it.
    if "string" not in first.type and {"skip", "fixme", "fail", "slow"} & set(names):
        return None
    title = first.text or "".join(each.text for each in first.walk())[:80]
    bodies = (each.child("body") for each in arguments)
    if is_group and (body := next((b for b in bodies if b.type == "statement_block"), None)):
        return Item("group", title, _without(node, body), tuple(_javascript(body)), is_titled=True)
    return Item("test", title, node, is_titled=True)


def _defines_tests_in_a_loop(node: Node) -> bool:
    is_loop = node.type.startswith("for_") or node.child("function").code().endswith(". forEach")
    return is_loop and any(map(_javascript_test, node.walk()))


def _go(root: Node) -> Iterator[Item]:
    for node in root.children:
        name = node.child("name").text
        if node.type == "import_declaration":
            for spec in (each for each in node.walk() if each.type == "import_spec"):
                path = spec.child("path").children[0].text
                alias = spec.child("name").code() or re.sub(r"[./]v\d+$", "", path).split("/")[-1]
                yield _binding(path if alias in ("_", ".") else alias, path)
        elif node.type in ("function_declaration", "method_declaration"):
            receiver = node.child("receiver").code().split()[-1:]
            qualified = ".".join([*receiver, name])
            role: Role = "test" if re.match("Test|Example|Fuzz|Benchmark", name) else "function"
            yield Item("setup" if _GO_SETUP.fullmatch(qualified) else role, qualified, node)
        elif node.type.endswith("_declaration"):
            kinds = frozenset({"var_spec", "const_spec", "type_spec", "type_alias"})
            for spec in (each for each in node.walk(kinds) if each.type in kinds):
                names = tuple(each for each in spec.children if each.field == "name")
                yield from _variables(spec, Node("names", children=names))
        else:
            yield Item("statement", "", node)


def _rust(block: Node, *, inline: bool) -> Iterator[Item]:
    attributes: list[Node] = []
    for node in block.children:
        if not node.type.endswith("attribute_item"):
            yield from _rust_item(node, attributes, inline=inline)
            attributes = []
        elif _RUST_LINT.match(node.code()):
            continue
        elif node.type == "attribute_item":
            attributes.append(node)
        elif not inline or node.code().startswith("# ! [ cfg "):
            yield Item("statement", "", node)


def _rust_item(node: Node, attributes: list[Node], *, inline: bool) -> Iterator[Item]:
    name, body = node.child("name").text, node.child("body")
    whole = Node("item", "", "", (Node("attributes", "", "", tuple(attributes)), node))
    is_test = any(_RUST_TEST.match(each.code()) for each in attributes)
    is_test |= node.type == "mod_item" and name in ("test", "tests")
    is_test |= node.child("macro").text in ("proptest", "quickcheck")
    is_source = inline and not is_test
    if node.type == "mod_item" and body.type:
        if (members := tuple(_rust(body, inline=is_source))) or not is_source:
            header = Node("item", "", "", tuple(attributes))
            yield Item("group", name, header, members)
    elif node.type == "use_declaration":
        conditions = [each.code() for each in attributes]
        for bound, path in _rust_imports(node.child("argument"), ""):
            if not is_source or _RUST_ASSERTION.fullmatch(bound):
                yield _binding(bound, path, *conditions)
    elif is_source and not (node.type == "macro_definition" and _RUST_ASSERTION.fullmatch(name)):
        return
    elif name:
        yield Item("test" if is_test and node.type == "function_item" else "function", name, whole)
    else:
        # An `impl` block or a macro call: Rust runs nothing at the top level.
        yield Item("function", " ".join(node.code().split()[:4]), whole, is_titled=True)


def _rust_imports(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.type == "scoped_use_list":
        yield from _rust_imports(node.child("list"), f"{prefix}{node.child('path').code()} :: ")
    elif node.type == "use_list":
        for each in node.children:
            yield from _rust_imports(each, prefix)
    else:
        path = f"{prefix}{node.code()}".removesuffix(" :: self")
        # These bind no name of their own, and cannot hide one.
        yield path if path.endswith(("*", " _")) else path.split()[-1], path
