import pytest

from wfm.checks.syntax_errors import new_error

NEWER = "type A[T] = list[T]\n"


def error(path, before, after):
    return new_error(path, before if before is None else before.encode(), after.encode())


@pytest.mark.parametrize(
    ("path", "before", "good", "bad"),
    [
        ("a.py", "if a:\n    b\n", "if a:\n    pass\n", "if a:\n    # b\nc\n"),
        ("a.py", "a\n", "a = '\\d'\n", "return a\n"),
        ("a.py", "a\n", "\ufeffb\r\n", "a\n  b\n"),
        ("a.py", "a\n", "f(a=1)\n", "f(a=1, a=2)\n"),
        ("a.py", "a\n", "b\n", "a\0\n"),
        ("a.py", "a\n", NEWER, f"{NEWER}if a:\nb\n"),
        ("a.py", NEWER, "def f[T = int](a: T): ...\n", "def f[T](a, a): ...\n"),
        ("a.py", NEWER, 'f"{a["b"]}" + t"{c}"\n', 'f"{a"\n'),
        ("a.py", NEWER, "try: a\nexcept B, C: d\n", "try: a\n"),
        ("a.py", "print 1\nif a:\n b\n", "print 2\nif a:\n c\n", "print 1\nif a:\nb\n"),
        ("a.py", "f(1 2)\n\nb = 1\n", "f(1 2)\n\nb = 2\n", "f(1 2)\n\nb = = 2\n"),
        ("bin/tool", "#!/usr/bin/env python3\n", "#!/usr/bin/env python3\na\n", "a b\n"),
        ("new.py", None, "a\n", "a(\n"),
        ("a.js", "f(a)", "const a = <a href='?b&c'>d & e</a>", "f(a"),
        ("a.js", "f(a)", 'export {a} from "a" with {type: "json"}', "let a: B = 1"),
        ("a.js", "let a: B = 1", "let a: B = 1, c: D = 2", "let a: B = ("),
        ("a.ts", "f(a)", 'export type * from "a"; let b: import("a").B[]', "function f( {"),
        ("a.ts", "f(a)", "interface A<in out T> {}", "interface A {"),
        ("a.ts", "f(a)", "interface A {\n  <B>(): C<B>\n\n  <D>(): D\n}", "interface A { <B> }"),
        ("a.tsx", "f(a)", "const a = <B c={d as E} />", "const a = <B>"),
        ("a.go", "package a", "package a\nvar b = new(1 + 2)", "package a\nfunc f() {"),
        ("a.go", "package a", "package a\ntype A[T any] = B[T]", "package a\nvar = 1"),
        ("a.rs", "fn f() {}", 'unsafe extern "C" { safe fn f(); }', "fn f() { let a = 1 b }"),
        ("a.json", '{"a": 1}', '\ufeff{"a": 2}', '{"a": 1,}'),
        ("a.json", '{"a": 1} // b', '{"a": "//",} /* c */', '{"a": 1 "b": 2} // b'),
        ("tsconfig.json", "{}", '{"a": 1} // b', '{"a"}'),
        ("a.toml", "a = 1", "a = 2", "a = 1\na = 2"),
        ("a.yml", "a: 1", "a: !Ref b\n---\nc: ${{ d }}", "a: 1\n  b: 2"),
        ("a.yaml", "a: &b 1\nc: *b", "a: &b 2\nc: *b", "c: *b"),
    ],
)
def test_only_a_new_syntax_error_is_held_against_a_change(path, before, good, bad):
    assert error(path, before, good) is None
    assert error(path, before, bad)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("chart.yaml", "a: {{ .b }}\n", "{{- if .b }}\na: 1\n{{- end }}\n"),
        ("a.toml", "a = \nb = 1", "a = \nb = 2"),
        ("notes.txt", "a", "a("),
    ],
)
def test_a_file_that_no_parser_reads_is_not_judged(path, before, after):
    assert error(path, before, after) is None
