"""In a source, `«` and `»` enclose the code that a passing test ran."""

import re

import pytest

from wfm.checks.equivalence import Comparison, Edit, edits_between
from wfm.checks.evidence import Assessment, Assessor, Evidence
from wfm.checks.recording import OUTSIDE_TESTS, FileCoverage, RecordedTest, Recording, Span
from wfm.checks.statements import Source

PASSED, FAILED = 2, 4
TESTS = [RecordedTest("t::a", "passed"), RecordedTest("t::b", "failed")]


def position(text):
    return text.count("\n") + 1, len(text.rpartition("\n")[2].encode())


def unmarked(text):
    return re.sub("[«»]", "", text)


def coverage_of(marked, has_columns):
    coverage = FileCoverage(PASSED, [], has_columns)
    for found in re.finditer("«[^»]*»", marked):
        start, end = (position(unmarked(marked[:at])) for at in found.span())
        lines = [Span.of_line(line, PASSED) for line in range(start[0], end[0] + 1)]
        coverage.add([Span(start, end, PASSED)] if has_columns else lines)
    return coverage


def judge(path, old, new, coverage=None, tests=TESTS):
    coverage = coverage or coverage_of(new, not path.endswith((".py", ".rb")))
    old, new = old.encode(), unmarked(new).encode()
    comparison = Comparison(Source(path, old), Source(path, new), edits_between(old, new))
    assessor = Assessor(Recording(list(tests), {path: coverage}))
    return assessor.assess(site for sites in comparison.sites for site in sites)


# Each has the old source, the new one, and the lines that are changed and were not run.
CASES = {
    "a.py": {
        "one line of a statement": ("f(\n a,\n b)\n", "«f(»\n a,\n c)\n", []),
        "weakest": ("if a:\n b\nelse:\n c\n", "«if a:\n x»\nelse:\n y\n", [4]),
        "header only": ("if a:\n  b\n", "«if c:»\n    b\n", []),
        "moved under a condition": ("a\nb\n", "«if c:»\n a\n«b»\n", [2]),
        "moved out of a block": ("if a:\n b\n c\n", "if a:\n b\nc\n", [2, 3]),
        "except not entered": ("try:\n a\nexcept A:\n b\n", "«try:\n a\nexcept B:»\n b\n", [3]),
        "except entered": ("try:\n a\nexcept A:\n b\n", "«try:\n a»\nexcept B:\n «b»\n", []),
        "new else": ("if a:\n b\n", "«if a:»\n b\nelse:\n «c»\n", []),
        "case": ("match a:\n case 1:\n  b\n", "«match a:\n case 2:»\n  b\n", [2]),
        "default": ("def f(a=1):\n b\n", "«def f(a=2):»\n b\n", [2]),
        "default, called": ("def f(a=1):\n b\n c\n", "«def f(a=2):\n b»\n c\n", []),
        "decorator": ("def f():\n b\n", "«@d\ndef f():»\n b\n", [3]),
        "decorator, called": ("def f():\n b\n c\n", "«@d\ndef f():\n b»\n c\n", []),
        "annotations": ("def f(a, b=1):\n b\n", "«def f(a: A, b: B = 1) -> C:»\n b\n", []),
        "annotation and default": ("def f(b=1):\n b\n", "«def f(b: B = 2):»\n b\n", [2]),
        "new function": ("", "«def f():\n a»\n b\n", [3]),
        "body on the header's line": ("if a: b\n", "«if a: c»\n", [1]),
        "lambda": ("f = lambda: a\n", "«f = lambda: b»\n", []),
        "global": ("def f():\n a\n", "«def f():»\n global b\n «a»\n", []),
        "global, not called": ("def f():\n a\n", "«def f():»\n global b\n a\n", [2]),
        "type checking": ("", "«if TYPE_CHECKING:»\n import a\n", []),
        "emptied type checking": (
            "if TYPE_CHECKING:\n import a\n",
            "«if TYPE_CHECKING:»\n pass\n",
            [],
        ),
        "deletion": ("def f():\n a\n b\n", "«def f():\n b»\n", []),
        "deletion, not reached": ("def f():\n a\n b\n c\n", "«def f():\n a»\n c\n", [3]),
        "deletion at the end": ("def f():\n a\n b\n", "«def f():\n a»\n", []),
        "deletion after return": ("def f():\n return\n b\n", "«def f():\n return»\n", [2]),
        "deletion after a branch": (
            "def f():\n if a:\n  return\n b\n",
            "«def f():\n if a:\n  return»\n",
            [2],
        ),
        "a body that moves to a helper": (
            "def f():\n a\n b\n c\n",
            "«def f():\n return g()\ndef g():\n a\n b\n c»\n",
            [],
        ),
        "a return in place of the end": (
            "def f():\n a\n x\n b\n",
            "«def f():\n return\ndef g():\n x»\n",
            [],
        ),
        "a function that only moves": (
            "def f():\n a\ndef g():\n b\n c\n d\n",
            "«def g():»\n b\n c\n d\n«def f():»\n a\n",
            [],
        ),
        "a function that moves and changes": (
            "def f():\n a\ndef g():\n b\n c\n d\n",
            "«def g():»\n b\n c\n d\n«def f():»\n e\n",
            [6],
        ),
        "deletion at the top": ("import a\n", "", []),
        "directive": ("def f():\n a  # noqa\n", "«def f():»\n a\n", [2]),
        "directive on a header": ("def f():  # noqa\n a\n", "«def f():»\n a\n", []),
        "shebang": ("#!/bin/python\n", "", []),
    },
    "a.ts": {
        "same line": ("if (a) b()\n", "«if (a) »c()\n", [1]),
        "arrow": ("f(() => a)\n", "«f(»() => b«)»\n", [1]),
        "beside an arrow": ("f(1, () => a)\n", "«f(2, »() => a«)»\n", []),
        "parameter": ("f((a) => a)\n", "«f(»(a, b) => a«)»\n", [1]),
        "type": ("function f(a) { b }\n", "function f(a: A): B { b }\n", []),
        "default": ("export function f(a) { b }\n", "«export» function f(a = 1) { b }\n", [1]),
        "interface": ("interface A { a: 1 }\n", "interface A { a: 2 }\n", []),
        "method": ("class A { f() { a } }\n", "«class A {» f(b) { a } «}»\n", [1]),
        "new arrow": ("f(function () { a })\n", "«f(»() => { a }«)»\n", [1]),
        "a helper taken out of a function that is renamed": (
            "const f = () => {\n first()\n second()\n third()\n let b = c\n return b\n}\n",
            "«const g = () => {\n let b = c\n return b\n}\n"
            "const h = () => {\n first()\n» second()\n third()\n« return a\n}»\n",
            [],
        ),
        "after a return": (
            "{ return; a; function f() {} }\n",
            "«{ return;» function f() {} }\n",
            [1],
        ),
        "emptied": ("if (a) { b }\n", "«if (a) »{ }\n", [1]),
        "emptied and entered": ("if (a) { b }\n", "«if (a) { }»\n", []),
        "before a hoisted function": (
            "if (a) { b; function f() {} c }\n",
            "«if (a) {» function f() {} «c }»\n",
            [],
        ),
        "case": ("switch (a) { case 1: b }\n", "«switch (a) { case 2:» b }\n", [1]),
    },
    "a.go": {
        "statement": ("package a\nfunc f() { a() }\n", "package a\nfunc f() «{ b() }»\n", []),
        "else": (
            "package a\nfunc f() { if a {} else { b() } }\n",
            "package a\nfunc f() «{ if a {}» else { c() } }\n",
            [2],
        ),
        "a case that becomes an if": (
            "package a\nfunc f() {\nswitch a {\ncase 1:\nreturn\ncase 2:\nb()\n}\n}\n",
            "package a\nfunc f() «{\nif c {\nreturn\n}\nswitch a {\ncase 2:\nb()\n}\n}»\n",
            [],
        ),
        "signature": ("package a\nfunc f() { a() }\n", "package a\nfunc f(b B) «{ a() }»\n", []),
        "signature, not called": (
            "package a\nfunc f() { a() }\nfunc g() {}\n",
            "package a\nfunc f(b B) { a() }\nfunc g() «{}»\n",
            [2],
        ),
        "nothing ran": (
            "package a\nconst A = 1\nfunc f() {}\n",
            "package a\nconst A = 2\nfunc f() {}\n",
            [2],
        ),
    },
    "a.rs": {
        "arm": (
            "fn f() { match a { A => b, B => c } }\n",
            "«fn f() { match a» { A => «b», B => d } }\n",
            [1],
        ),
        "closure": ("fn f() { g(|| a) }\n", "«fn f() { g(||» b«) }»\n", [1]),
        "method": ("impl A { fn f() { a } }\n", "impl A { «fn f() { b }» }\n", []),
        "a macro on what is not called": (
            "fn f() { a }\nfn g() {}\n",
            "#[cached]\nfn f() { a }\n«fn g() {}»\n",
            [2],
        ),
        "a type in a file that does not parse": (
            "enum A {\n B,\n}\nfn f() {\n let a = b b;\n c\n}\n",
            "enum A {\n B(u8),\n}\n«fn f() {\n let a = b b;»\n d\n}\n",
            [6],
        ),
        "attribute": ("fn f() { a }\n", "#[inline]\n«fn f() { a }»\n", []),
    },
    "a.rb": {
        "lines": ("a\nb\nc\n", "«x»\nb\ny\n", [3]),
        "deletion": ("a\nb\nc\n", "a\n«c»\n", []),
    },
}


@pytest.mark.parametrize(("path", "name"), [(path, name) for path in CASES for name in CASES[path]])
def test_which_statements_must_run(path, name):
    old, new, lines = CASES[path][name]
    found = judge(path, old, new)
    assert found.untested_lines == tuple((path, line) for line in lines)
    assert found.evidence is (Evidence.UNTESTED if lines else Evidence.EXECUTED)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.go", "package a\nconst A = 1\n", "package a\nconst A = 2\n"),
        ("a.go", 'package a\nimport "b"\nfunc f() {}\n', "package a\nfunc f() «{}»\n"),
        ("a.rs", "use a;\nfn f() {}\n", "use b;\n«fn f() {}»\n"),
    ],
)
def test_declarations_of_a_compiled_language_are_loaded(path, old, new):
    assert judge(path, old, new) == Assessment(Evidence.LOADED, tests=PASSED)


def test_edits_of_neighbouring_lines_keep_their_own_statements():
    old, new = Source("a.py", b"a\nb\nc\n"), Source("a.py", b"b\nc\nd\n")
    edits = [Edit(n, n + 2, new.data[n : n + 2]) for n in (0, 2, 4)]
    found = Comparison(old, new, edits).sites
    assert [[site.statement.text for site in sites] for sites in found] == [[b"b"], [b"c"], [b"d"]]


def test_a_file_without_spans_is_loaded_or_untested():
    assert judge("a.json", "1", "2", FileCoverage(PASSED)).evidence is Evidence.LOADED
    assert judge("a.json", "1", "2", FileCoverage()).evidence is Evidence.UNTESTED


def test_a_failing_test_is_counted_and_vouches_for_nothing():
    found = judge("a.py", "a\n", "b\n", FileCoverage(PASSED | FAILED, [Span.of_line(1, FAILED)]))
    assert (found.evidence, found.tests) == (Evidence.UNTESTED, FAILED)


def test_code_run_on_import_concerns_every_test_that_loads_it():
    found = judge("a.py", "a\n", "b\n", FileCoverage(FAILED, [Span.of_line(1, OUTSIDE_TESTS)]))
    assert (found.evidence, found.tests) == (Evidence.EXECUTED, FAILED | OUTSIDE_TESTS)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", '«def f():\n "\\n>>> f(1)"\n a»\n'),
        ("a.rs", "/// ```\n/// f(1)\n/// ```\n«fn f() {}»\n"),
    ],
)
def test_a_doctest_needs_a_passing_doctest_of_its_file(path, source):
    old = unmarked(source).replace("1", "2")
    test = RecordedTest(f"{path}::f", "passed", path)
    assert judge(path, old, source, tests=[test]).evidence is Evidence.UNTESTED
    found = judge(path, old, source, tests=[test._replace(is_doctest=True)])
    assert found.evidence is Evidence.EXECUTED


def test_rust_of_the_2015_edition_is_parsed():
    found = judge("a.rs", "fn f() {\n try!(a);\n}\n", "// Text.\nfn f() {\n try!(a);\n}\n")
    assert found.evidence is Evidence.EQUIVALENT


def test_a_rust_attribute_that_only_warns_needs_no_call():
    old = "fn f() { a }\nfn g() {}\n"
    found = judge("a.rs", old, "#[deprecated]\nfn f() { a }\n«fn g() {}»\n")
    assert found.evidence is Evidence.LOADED
