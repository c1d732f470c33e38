import ast
import random
import re

import pytest

from wfm.checks.equivalence import Comparison, Edit, Need, edits_between, is_prose
from wfm.checks.statements import Source


def is_equivalent(path, old, new):
    old, new = old.encode(), new.encode()
    return not any(Comparison(Source(path, old), Source(path, new), edits_between(old, new)).sites)


SAME = {
    "a.py": [
        ("x = 'a'  # one\n", '# two\nx = "a"\n'),
        ("f(a)\n", "f(\n    a,\n)\n"),
        ("x = (a + b)\n", "x = a + b\n"),
        ("x = a and b or c\n", "x = (a and b) or c\n"),
        ("x = a, b\n", "x = (a, b,)\n"),
        ("f((x for x in y))\n", "f(x for x in y)\n"),
        ("from a import b\n", "from a import (\n    b,\n)\n"),
        ("class A():\n  x = 1\n", 'class A:\n    """Text."""\n\n    x = 1\n'),
        ("if a: b; c\n", "if a:\r\n\tb\r\n\tc\r\n"),
        ("x = f'{a}b'\n", 'x = f"{a}b"\n'),
        ("x = 1 + \\\n  2\n", "x = 1 + 2\n"),
        (
            'def f():\n  """a\n\n  >>> f()\n  1\n  """\n',
            'def f():\n """A.\n\n >>> f()\n 1\n\n """\n',
        ),
        ("x = 1 # noqa\n", "x = 1  # noqa\n"),
        ("", "# Text.\n"),
    ],
    "a.js": [
        ("f('a', [b])\n", 'f("a", [b,],);\n'),
        ("x = a => ({'k': a})\n", "x = (a) => ({ k: a }); // text\n"),
        ("if (a) b(); else c()\n", "if (a) {\n  b();\n} else {\n  c();\n}\n"),
        ("x = (a * b) + c;;\n", "x = a * b + c\n"),
        ("x = <a b='c'>\n  d\n</a>\n", 'x = <a b="c">\n    d\n  </a>\n'),
    ],
    "a.ts": [("const f = a => a as B\n", "const f = (a) => a as B;\n")],
    "a.go": [
        (
            "package a\nfunc f(){if (a){g(1);}}\n",
            "package a\n\n// f.\nfunc f() {\n\tif a {\n\t\tg(\n\t\t\t1,\n\t\t)\n\t}\n}\n",
        ),
        (
            "package a\ntype T struct{a int; b int}\n",
            "package a\ntype T struct {\n\ta int\n\tb int\n}\n",
        ),
    ],
    "a.rs": [
        (
            "fn f(a: u8){g(|x| {x},(1))}\n",
            "/// Text.\nfn f(\n    a: u8,\n) {\n    g(|x| x, 1)\n}\n",
        ),
        ("fn f(){match a {A=>{b} B=>c}}\n", "fn f(){match a {A=>b, B=>c,}}\n"),
        ("/// ```text\n/// a\n/// ```\nfn f(){}\n", "/// ```text\n/// b\n/// ```\nfn f(){}\n"),
    ],
    "README.md": [("Some text.\n\n    >>> f()\n    1\n", "Other.\n\n    >>> f()\n    1\n")],
}
DIFFERENT = {
    "a.py": [
        ("x = (a,)\n", "x = (a)\n"),
        ("(a,) = x\n", "(a) = x\n"),
        ("x[a,]\n", "x[a]\n"),
        ("a,\n", "a\n"),
        ("assert a, b\n", "assert (a, b)\n"),
        ("x = (a ^ b) & c\n", "x = a ^ b & c\n"),
        ("x = a & (b ^ c)\n", "x = a & b ^ c\n"),
        ("x = (a < b) < c\n", "x = a < b < c\n"),
        ("if a:\n    b\n    c\n", "if a:\n    b\nc\n"),
        ("if a:\n    b\n    c\n", "if a:\n    b\n      c\n"),
        (
            "for a in b:\n  if c:\n    d\n  else:\n    e\n",
            "for a in b:\n  if c:\n    d\nelse:\n    e\n",
        ),
        ("x = f'{a=}'\n", "x = f'{a = }'\n"),
        ("x = f'{a} '\n", "x = f'{a}'\n"),
        ("x = rf'\\'{a}'\n", 'x = rf"\'{a}"\n'),
        ("type((a).b).c = 1\n", "type(a).b.c = 1\n"),
        ("x = 1\n", "x = 1.0\n"),
        ("x = '''a\n b'''\n", "x = '''a\n  b'''\n"),
        ("# a\nx = 1\n", "# a\rraise E\nx = 1\n"),
        ("x = 1\n", "x = 1  # noqa: E501\n"),
        ("x = 1  # type: ignore\ny = 2\n", "x = 1\ny = 2  # type: ignore\n"),
        ("def f():  # pragma: no cover\n    a\n", "def f():\n    a\n"),
        ("#!/bin/python\nx = 1\n", "\n#!/bin/python\nx = 1\n"),
        ("# coding: latin-1\nx = 1\n", "x = 1\n"),
        ('"""\n>>> f()\n1 2\n"""\n', '"""\n>>> f()\n1  2\n"""\n'),
        ('"""Usage: a"""\nparse(__doc__)\n', '"""Usage: b"""\nparse(__doc__)\n'),
        ('def f():\n    """Text."""\n', "def f():\n    # Text.\n"),
        ("x = (\n", "x = (  # Text.\n"),
    ],
    "a.js": [
        ("x = [,]\n", "x = []\n"),
        ("x = [a,,]\n", "x = [a,]\n"),
        ("a;\n(b)\n", "a\n(b)\n"),
        ("a;\n`b`\n", "a\n`b`\n"),
        ("function f() { return a }\n", "function f() { return\na }\n"),
        ("function f() { return /**/ a }\n", "function f() { return /*\n*/ a }\n"),
        ("t`a ${b}`\n", "t`a  ${b}`\n"),
        ("x = (a?.b).c\n", "x = a?.b.c\n"),
        ("x = new (a())\n", "x = new a()\n"),
        ("x = () => ({})\n", "x = () => {}\n"),
        ("x = () => { a }\n", "x = () => a\n"),
        ("'use strict'\n", "('use strict')\n"),
        ("if (a) { b; c }\n", "if (a) b; c\n"),
        ("while (a); b\n", "while (a) b\n"),
        ("for (a;;) b\n", "for (;a;) b\n"),
        ("({}.a)\n", "{}.a\n"),
        ("x = a ?? (b && c)\n", "x = a ?? b && c\n"),
        ("f = (...a) => a\n", "f = (...a,) => a\n"),
        ("x = 010\n", "x = 10\n"),
        ("x = <a>{b} {c}</a>\n", "x = <a>{b}{c}</a>\n"),
        ("x = /*#__PURE__*/ f()\n", "x = f()\n"),
        ("// eslint-disable-next-line\nf()\n", "f()\n"),
    ],
    "a.tsx": [
        ("x = <a>b {c}</a>\n", "x = <a>b{c}</a>\n"),
        ("// @ts-ignore\nf()\n", "f()\n"),
        ('/// <reference types="a" />\n', '/// <reference types="b" />\n'),
    ],
    "a.go": [
        ("//go:build a\n\npackage a\n", "//go:build b\n\npackage a\n"),
        ('package a\n// #define A 1\nimport "C"\n', 'package a\n// #define A 2\nimport "C"\n'),
        ('package a\n// #define A 1\nimport "C"\n', 'package a\n// #define A 1\n\nimport "C"\n'),
        (
            "package a\nfunc E() {\n\tf()\n\t// Output:\n\t// 1\n}\n",
            "package a\nfunc E() {\n\tf()\n\t// Output:\n\t// 2\n}\n",
        ),
        ("package a\nfunc f() { return g() }\n", "package a\nfunc f() { return\ng() }\n"),
        ("package a\nvar x = `a b`\n", "package a\nvar x = `a  b`\n"),
    ],
    "a.rs": [
        ("fn f() { a }\n", "fn f() { a; }\n"),
        ("fn f() { (a.b)() }\n", "fn f() { a.b() }\n"),
        ("type A = (u8,);\n", "type A = (u8);\n"),
        ("fn f() { m!(a, b,) }\n", "fn f() { m!(a, b) }\n"),
        ("/// ```\n/// f(1);\n/// ```\nfn f() {}\n", "/// ```\n/// f(2);\n/// ```\nfn f() {}\n"),
        ("//! Text.\n//!\n//!     f(1);\n", "//! Text.\n//!\n//!     f(2);\n"),
        ("#[test]\nfn f() {}\n", "fn f() {}\n"),
    ],
    "a.rb": [("a\n", "a\n\n")],
    "requirements.txt": [("a\n", "a # text\n")],
    "README.md": [(">>> f()\n1\n", ">>> f()\n2\n"), ("```rust\na\n```\n", "```rust\nb\n```\n")],
}


def cases(table):
    return [(path, *pair) for path, pairs in table.items() for pair in pairs]


@pytest.mark.parametrize(("path", "old", "new"), cases(SAME))
def test_same_program(path, old, new):
    assert is_equivalent(path, old, new)
    assert is_equivalent(path, new, old)


@pytest.mark.parametrize(("path", "old", "new"), cases(DIFFERENT))
def test_different_program(path, old, new):
    assert not is_equivalent(path, old, new)
    assert not is_equivalent(path, new, old)


def test_prose():
    assert all(map(is_prose, ["README.md", "docs/a.rst", "LICENSE", "LICENSE-MIT", "COPYING.txt"]))
    assert not any(map(is_prose, ["requirements.txt", "tests/a.md", "fixtures/a.md", "license.py"]))


def changes_program(source, *edits):
    """For each replacement, whether it is found to change the program."""
    old = new = source.encode()
    located = [
        Edit(old.index(a.encode()), old.index(a.encode()) + len(a), b.encode()) for a, b in edits
    ]
    for edit in reversed(located):
        new = new[: edit.start] + edit.new + new[edit.end :]
    return list(map(bool, Comparison(Source("a.py", old), Source("a.py", new), located).sites))


def test_edits_of_one_statement_are_told_apart():
    edits = ("'a'", '"a"'), ("1", "2"), (")", ",)")
    assert changes_program("f('a', 1, b)\n", *edits) == [False, True, False]


def test_an_edit_is_not_hidden_by_another_in_the_same_expression():
    edits = ("(a + b)", "a + b"), ("c", "d")
    assert changes_program("x = (a + b) * c\n", *edits) == [True, True]


def test_an_edit_inside_a_moved_statement_is_judged_alone():
    edits = ("else:\n  ", ""), ("'c'", '"c"'), ("1", "2")
    assert changes_program("if a:\n  b\nelse:\n  f('c', 1)\n", *edits) == [True, False, True]


def test_an_edit_near_a_moved_clause_is_judged_alone():
    source = "if a:\n  f('b')\nelif c:\n  d\nelse:\n  g('e')\n"
    edits = ("'b'", '"b"'), ("elif", "if"), ("'e'", '"e"')
    assert changes_program(source, *edits) == [False, True, False]


@pytest.mark.parametrize(
    ("path", "around", "old", "new", "needs_the_end"),
    [
        ("a.py", "def f():\n if a:\n  return 1\n{}\n", " return 2", " else:\n  return 2", False),
        ("a.py", "def f():\n if a:\n  return 1\n{}\n", " return 2", " elif b:\n  return 2", True),
        ("a.py", "def f():\n if a:\n  g()\n{}\n", " return 2", " else:\n  return 2", True),
        ("a.js", "function f() {{\nif (a) return 1;\n{}\n}}", "throw b;", "else throw b;", False),
        ("a.js", "function f() {{\nif (a) return 1;\n{}\n}}", "g();", "else if (b) return;", True),
    ],
)
def test_no_test_must_get_past_branches_that_all_return(path, around, old, new, needs_the_end):
    old, new = around.format(old).encode(), around.format(new).encode()
    (sites,) = Comparison(Source(path, old), Source(path, new), edits_between(old, new)).sites
    assert any(site.need is Need.FINISHED for site in sites) == needs_the_end


def test_code_too_deep_to_read_is_never_equivalent():
    chain = "x = " + "a + " * 2000
    assert not is_equivalent("a.js", chain + "'b'\n", chain + '"b"\n')


PROGRAM = """\
from m import (a, b)
@d(a)
async def f(a, b=(1, 2), *c, d: T[a] = 'x', **e) -> T[a, b]:
    'Text.'
    x = (a + b) * c ** -d // (e ^ a) & b | c << 1
    (y), z = [a, (b)], {a: (b, c)}
    (w): int = await (a ** b) ** c
    for (p, q) in (a, b):
        if not (a and b) or c and (d or e) and a:
            del (a), b[c, d], e[(a):b]
        elif (n := a) < (b < c) is not d:
            print((a), *(b or c), k=(lambda: (a, b)), **(e))
        else:
            assert (a), (b)
        g((v for v in (a if b else c) if (d)))
    with (a) as b, (c):
        raise (E) from (a).b
    try:
        x += f'{a!r:>{b}} {c = }' 'd' "e"
    except (A, B):
        return (a if b else c) if d else (-a).b, [*(a).b]
    match (a):
        case (b, c) | [b, (c)] | A(b, c):
            return (a), (b)
def g():
    yield (a), (yield)
"""


def meaning(source):
    """`None` if it is not Python."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [each for each in node.body if not is_string(each)]
    return ast.dump(tree)


def is_string(node):
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def respell(source, rng):
    tokens = re.findall(r"\w+|\*\*|\n|\S| +", source)
    at = rng.randrange(len(tokens))
    kind = rng.randrange(4)
    if kind == 0:
        tokens[at] += rng.choice([",", " ", "\n", "\\\n", ";", "    ", " # c\n"])
    elif kind == 1:
        at = rng.choice([n for n, token in enumerate(tokens) if not token.strip(" ,\n")])
        tokens[at] = tokens[at][4:]
    elif kind == 2:
        tokens[at] = "(" + tokens[at]
        tokens[min(at + rng.randrange(12), len(tokens) - 1)] += ")"
    else:
        at = rng.choice([n for n, token in enumerate(tokens) if token == "("])
        depth = 0
        for n in range(at, len(tokens)):
            if not (depth := depth + tokens[n].count("(") - tokens[n].count(")")):
                tokens[at] = tokens[n] = " " * rng.randrange(2)
                break
    return "".join(tokens)


def test_python_agrees_with_its_own_parser():
    rng, expected, verdicts = random.Random(0), meaning(PROGRAM), []
    for _ in range(600):
        new = respell(PROGRAM, rng)
        verdicts.append(verdict := is_equivalent("a.py", PROGRAM, new))
        assert not verdict or meaning(new) == expected, new
    assert 100 < sum(verdicts) < 500
