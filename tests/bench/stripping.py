"""Takes the assertions out of tests, by rules of its own and not by wfm's.

What an assertion looked at is still computed, so a test still crashes where the old code did.
"""

import itertools
import re
from pathlib import PurePosixPath

import tree_sitter_go
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language, Parser


def _python(node, text):
    if node.type == "assert_statement":
        return b"(%s)" % text(node.named_children[0])
    if node.type != "call":
        return None
    function, arguments = map(node.child_by_field_name, ("function", "arguments"))
    if re.fullmatch(rb"(pytest\.)?(raises|warns)|self\.assert(Raises|Warns)\w*", function.text):
        is_context = node.parent.type in ("with_item", "as_pattern")
        return b"__import__('contextlib').suppress(Exception)" if is_context else b"None"
    if re.fullmatch(rb"self\.(assert\w*|fail)|pytest\.fail", function.text):
        return b"(lambda *a, **k: None)" + text(arguments)
    return None


def _javascript(node, text):
    if node.type != "call_expression":
        return None
    function, arguments = map(node.child_by_field_name, ("function", "arguments"))
    if function.text == b"t.plan":
        return b"t.end()"
    if not re.match(rb"(assert|expect)\b|t\.(?!test$|end$|teardown$|skip$)\w+$", function.text):
        return None
    while function.type in ("member_expression", "call_expression"):
        arguments = function.child_by_field_name("arguments") or arguments
        function = function.named_children[0]
    return b"void Array.of" + text(arguments)


def _go(node, text):
    if node.type == "selector_expression" and re.fullmatch(
        rb"(t|tb|b)\.(Error|Fatal|Fail)\w*", node.text
    ):
        return node.named_children[0].text + (b".Logf" if node.text.endswith(b"f") else b".Log")
    return None


def _rust(node, text):
    if node.type == "macro_definition":  # Its body is not parsed.
        return re.sub(rb"\bassert_(?:eq|ne)!|\bassert!", b"stringify!", node.text)
    if node.type == "call_expression" and _is_in_test_function(node):
        return _rust_unwrap(node.child_by_field_name("function"), text)
    if node.type != "macro_invocation":
        return None
    name, tokens = node.children[0].text, node.children[-1]
    if name == b"panic":
        return b"return"
    if not name.startswith(b"assert"):
        return None
    ends = [each for each in tokens.children if each.type == ","] + [tokens.children[-1]]
    cuts = [0, *(each.start_byte - tokens.start_byte for each in ends)]
    values = [b"(%s)" % tokens.text[a + 1 : b] for a, b in itertools.pairwise(cuts)]
    return b"{ let _ = %s; }" % b" == ".join(
        values[: 2 if name in (b"assert_eq", b"assert_ne") else 1]
    )


def _rust_unwrap(function, text):
    """It is an assertion too. Where it would panic, the test now ends."""
    method = function.child_by_field_name("field")
    if not method or method.text not in (b"unwrap", b"expect", b"unwrap_err"):
        return None
    value = text(function.named_children[0])
    value += b".err()" if method.text == b"unwrap_err" else b".into_iter().next()"
    return b"(match %s { Some(value) => value, None => return })" % value


def _is_in_test_function(node):
    while node and node.type not in ("function_item", "closure_expression"):
        node = node.parent
    return bool(node and node.prev_sibling and node.prev_sibling.text == b"#[test]")


_RULES = {
    ".py": (tree_sitter_python.language, _python),
    ".go": (tree_sitter_go.language, _go),
    ".rs": (tree_sitter_rust.language, _rust),
}


def without_assertions(path, data):
    usual = (tree_sitter_typescript.language_typescript, _javascript)
    grammar, rule = _RULES.get(PurePosixPath(path).suffix, usual)

    def text(node):
        if (replaced := rule(node, text)) is not None:
            return replaced
        parts, at = [], node.start_byte
        for child in node.children:
            parts += [data[at : child.start_byte], text(child)]
            at = child.end_byte
        return b"".join([*parts, data[at : node.end_byte]])

    root = Parser(Language(grammar())).parse(data).root_node
    stripped = data[: root.start_byte] + text(root)
    # What stood inside a macro is parsed only now.
    return data if stripped == data else without_assertions(path, stripped)
