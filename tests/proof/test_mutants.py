import textwrap

import pytest

from wfm.checks.statements import Source
from wfm.proof.mutants import cannot_matter, mutants

FRAMES = {
    "py": "def f(a, b):\n{}\n",
    "js": "function f(a, b) {{\n{}\n}}\n",
    "ts": "function f(a: A, b: B) {{\n{}\n}}\n",
    "go": "package p\nfunc f(a, b int) {{\n{}\n}}\n",
    "rs": "fn f(a: u8, b: u8) {{\n{}\n}}\n",
}


def in_function(suffix, body):
    return FRAMES[suffix].format(textwrap.indent(body, "    "))


def mutated_lines(suffix, code, most=20):
    """The mutants of a whole file, each of which must parse."""
    path, data = f"a.{suffix}", code.encode()
    assert Source(path, data).tree
    [found] = mutants(path, data, [[range(1, code.count("\n") + 2)]], most)
    for mutant in found:
        assert Source(path, mutant.apply(data)).is_valid, mutant
    return [mutant.after for mutant in found]


@pytest.mark.parametrize(
    ("body", "a", "b"),
    [
        ("return a + b", 1, 2),
        ("return a + b", "x", "y"),
        ("return a + b", [1], [2]),
        ("return a.strip().lower()", " X", 0),
        ('return f"{a}-{b}"', 1, 2),
        ("return [x for x in a if x]", [0, 1, 2], 0),
        ('return {"a": a}', 1, 2),
        ("return a, b", 1, 2),
        ("return a < b", 1, 2),
        ("return len(a)", "x", 2),
        ("if a is None:\n    raise ValueError\nc = a * 2\nc += b\nreturn c - 1", 1, 2),
    ],
)
def test_the_first_mutant_gives_a_wrong_value_of_the_same_type(body, a, b):
    data = in_function("py", body).encode()
    [[mutant]] = mutants("a.py", data, [[range(1, 9)]], most=1)
    old, new = {}, {}
    exec(data, old)
    exec(mutant.apply(data), new)

    assert new["f"](a, b) != old["f"](a, b)
    assert type(new["f"](a, b)) is type(old["f"](a, b))


@pytest.mark.parametrize(
    ("suffix", "code", "first"),
    [
        ("py", "def f(a): return helper(a)", 'def f(a): return "mutant"'),
        ("py", "def f(a) -> int: return helper(a)", "def f(a) -> int: return helper(a) + 1"),
        ("py", "LIMIT = 10", "LIMIT = 9"),
        ("py", "version = f'{a}.{b}'", 'version = "mutant"'),
        ("js", "const delay = (a) => isError(a)", 'const delay = (a) => "mutant"'),
        ("js", "function f() {\nreturn g(\n(a) => a.b)\n}", 'return "mutant"'),
        ("js", "const f = (a) => helper(a)", 'const f = (a) => "mutant"'),
        ("js", "const f = (a) => a.map(g)", "const f = (a) => a.map(g).slice(1)"),
        ("ts", "const f = (a: A) => g(a)", 'const f = (a: A) => "mutant" as any'),
        ("tsx", "function F() {\nreturn <b>x</b>\n}", 'return "mutant" as any'),
        ("go", "package p\nfunc f() string {\nreturn a + b\n}", 'return "mutant" + (a + b)'),
        ("go", "package p\nfunc f() *T {\nreturn g(a)\n}", "_ = g(a); return new(T)"),
        ("go", "package p\nfunc f() (int, error) {\nreturn n, nil\n}", "return n + 1, nil"),
        ("go", "package p\nfunc f() (int, error) {\nreturn 0, err\n}", "_ = err; return 0, nil"),
        (
            "go",
            "package p\nfunc f() (int, error) {\nreturn g()\n}",
            "{ _, r1 := g(); return 0, r1 }",
        ),
        ("rs", "fn f() -> Option<u8> {\nSome(g())\n}", "Some(g() + 1)"),
        ("rs", "fn f() -> u8 {\na.sum()\n}", "{ let v: u8 = a.sum(); v + 1 }"),
        ("rs", "struct P { x: u8 }\nfn f(x: u8) -> P {\nP { x }\n}", "P { x: x + 1 }"),
        ("rs", "enum E { A, B }\nfn f() -> E {\nE::A\n}", "{ let _: E = E::A; E::B }"),
    ],
)
def test_a_result_is_mutated_first(suffix, code, first):
    assert mutated_lines(suffix, code + "\n")[0] == first


@pytest.mark.parametrize(
    ("suffix", "body", "expected"),
    [
        ("py", "if a and b:\n    g()", ["if not (a and b):", "pass", "if a or b:"]),
        ("py", "if not a:\n    raise E('no ' + b)", ["if a:", "pass"]),
        ("py", "if a > 9:\n    raise E", ["if not (a > 9):", "pass", "if a >= 9:"]),
        ("py", "if a > 9:\n    return 9", ["return 8", "if not (a > 9):"]),
        ("py", "if a is None:\n    return", ["if a is not None:"]),
        ("js", "if (a) return; else console.log(b)", ["if (!a) return; else console.log(b)"]),
        ("rs", "loop {\n    continue;\n}", []),
        ("py", "for c in a:\n    continue", ["break"]),
        ("py", "while a < b:\n    a += 1", ["while False and (a < b):"]),
        ("py", "while True:\n    a = a.next()", []),
        ("js", "if (a === b) g()", ["if (a !== b) g()", "if (a === b) ;"]),
        ("js", "for (; a < b; a++) {}", ["for (; false && (a < b); a++) {}"]),
        ("go", "a = a + b", ["if false { a = a + b }", "a = a + b + b"]),
        ("go", "for a < b {\n    a++\n}", ["for false && (a < b) {"]),
        ("rs", "if a == b {\n    g()?;\n}", ["if a != b {", "if false { g()?; }"]),
        ("rs", "let c;\nc = g();", []),
    ],
)
def test_statements(suffix, body, expected):
    assert mutated_lines(suffix, in_function(suffix, body)) == expected


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        ("py", '"""Docs."""\n__all__ = ["a"]\nVERSION = "1.2"\nCACHE_SIZE = 2 * 64'),
        ("py", "if a > 1:\n    logger.info('%d', a + 1)\nwarnings.warn('old', stacklevel=2)"),
        ("py", "if TYPE_CHECKING:\n    A = 1\nif __name__ == '__main__':\n    main()"),
        ("py", "def __repr__(self):\n    return 'A'\nassert a > 1, 'no'\ntime.sleep(2)"),
        ("py", "msg = 'no %d' % (a + 1)\nT = TypeVar('T')\ncache[a] = None"),
        ("js", "console.log(a + 1)\nif (require.main === module) main()\nconst timeoutMs = 5"),
        ("ts", "type A = 1 | 2\ninterface B { c: true }"),
        ("go", 'package p\nvar E = errors.New("no")\nvar b = make([]int, 0, n+1)'),
        ("go", 'package p\nfunc f() {\nlog.Printf("%d", a+1)\nmu.Unlock()\n}'),
        ("rs", "define!(a);"),
        ("go", "package p\nconst A = 1 << iota"),
        ("rs", "#[cfg(test)]\nmod tests {\nfn f() -> u8 { 1 }\n}"),
        ("rs", 'fn f() {\ndebug!("a");\nassert!(a > 1);\nlet v = Vec::with_capacity(a + 1);\n}'),
    ],
)
def test_code_that_cannot_matter_has_no_mutant(suffix, code):
    assert mutated_lines(suffix, code + "\n") == []


def test_each_change_gets_mutants_on_its_own_lines_spread_over_its_functions():
    data = "".join(f"def f{n}(é):\r\n    g(é)\r\n    return é - {n}\r\n" for n in range(5)).encode()

    first, second, none = mutants("a.py", data, [[range(1, 10)], [range(11, 12)], []], most=3)

    assert sorted(mutant.line for mutant in first) == [3, 6, 9]
    assert [(m.line, m.before, m.after) for m in second] == [(11, "g(é)", "pass")]
    assert second[0].apply(data).splitlines()[10] == b"    pass"
    assert none == []


@pytest.mark.parametrize(
    ("path", "data"), [("a.rb", b"A = 1\n"), ("a.py", b"A = (1\n"), ("tests/a.py", b"A = 1\n")]
)
def test_other_languages_broken_files_and_tests_have_no_mutant(path, data):
    assert mutants(path, data, [[range(1, 2)]]) == [[]]


def test_type_checking_is_turned_off_below_a_shebang():
    data = b"#!/usr/bin/env node\nconst a = true\n"
    [[mutant]] = mutants("a.ts", data, [[range(2, 3)]])

    assert mutant.apply(data) == b"#!/usr/bin/env node\n// @ts-nocheck\nconst a = false\n"


@pytest.mark.parametrize(
    ("suffix", "old", "new", "expected"),
    [
        ("py", "def f(a, b=1): g()", "def f(a: int, b: int = 1) -> None: g()", True),
        ("py", "g()", "import os\n# Why.\nif a:\n    log.debug('a')\ng()", True),
        ("py", "raise E('a')", "raise E(f'b {c}')", True),
        ("py", None, '"""Docs."""\nfrom a import b', True),
        ("py", "raise E('a')", "raise F('a')", False),
        ("py", "g('a')", "g('b')", False),
        ("py", "a[1:]", "a[:1]", False),
        ("py", "a = math.log(2)", "a = math.log(3)", False),
        ("py", "if a:\n    g()\nh()", "if a:\n    g()\n    h()", False),
        ("py", "", "if not save():\n    log.error('a')", False),
        ("py", "TIMEOUT = 1", "TIMEOUT = 2", False),
        ("py", "g()", None, False),
        ("py", "g(", "g( ", False),
        ("ts", "let a = g()", "export type A = 1\nlet a: A = g();\nconsole.log(a)", True),
        ("js", "throw new Error('a')", "throw new Error(`b ${c}`)", True),
        ("js", "", "import './polyfill'", False),
        ("go", "package p\nfunc f() {}", 'package p\nfunc f() {\nlog.Print("a")\n}', True),
        ("go", "package p\nfunc f() {}", 'package p\nfunc f() {\nlog.Fatal("a")\n}', False),
        ("go", "package p", "//go:build linux\npackage p", False),
        ("go", "package p\nvar a int8", "package p\nvar a int16", False),
        ("rs", 'fn f() { g().expect("a"); }', 'fn f() { info!("c"); g().expect("b"); }', True),
        ("rs", "fn f() { assert!(a > 1); }", "fn f() { assert!(a > 2); }", False),
        ("rs", "fn f() { g(); }", 'fn f() { if a { warn!("a"); } g(); }', True),
        ("js", "", "if (a) throw b; else console.log(a)", False),
        ("rs", "#[must_use]\nfn f() {}", "#[inline]\nfn f() {}", True),
        ("rs", "struct A;", "#[derive(Clone)]\nstruct A;", False),
        ("rb", "a", "b", False),
    ],
)
def test_cannot_matter(suffix, old, new, expected):
    versions = (None if code is None else f"{code}\n".encode() for code in (old, new))

    assert cannot_matter(f"a.{suffix}", *versions) is expected
