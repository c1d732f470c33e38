"""A hunk splits into parts that can land in any combination."""

import itertools
import random

import pytest

from wfm.findings.agent_fixes.patches import difference
from wfm.findings.edits.splices import Splice, overlaps
from wfm.findings.split import MAX_PARTS, split

from helpers.fixes import contents, fix_of


def parts_of(path, old, new):
    """The file with each part alone."""
    before = contents({path: old})
    parts = split(before, fix_of("F", *difference(before, before.with_files({path: new.encode()}))))
    every = [splice for part in parts for splice in part]
    assert len(every) == len(set(every))
    assert not any(overlaps(a, b) for a, b in itertools.combinations(every, 2))
    assert before.with_splices(every)[path] == new.encode()
    return [before.with_splices(part)[path].decode() for part in parts]


def function(body):
    return "def f(x):\n" + "".join(f"    {line}\n" for line in body.split(";")) + "    return x\n"


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("a(1);b(1)", "a(2);b(2)", ["a(2);b(1)", "a(1);b(2)"]),
        ("a()", "a();b();c();d()", ["a();b()", "a();c()", "a();d()"]),
        ("a();b();c()", "a()", ["a();c()", "a();b()"]),
        (
            "a(x, 1)",
            "b();c();a(x, 2);d()",
            ["b();a(x, 1)", "c();a(x, 1)", "a(x, 2)", "a(x, 1);d()"],
        ),
        ("a()", "a();b();# Why.;c()", ["a();b()", "a();# Why.;c()"]),
        ("a()", "a();tmp = 1;b();c(tmp)", ["a();tmp = 1;c(tmp)", "a();b()"]),
        ("a();b();c();d(1)", "b();c();a();d(2)", ["b();c();a();d(1)", "a();b();c();d(2)"]),
        ("a()", "a();if x:;    b();    c()", ["a();if x:;    b();    c()"]),
        ("a();b()", "try:;    a();    k();except E:;    pass;b()", None),
        ("g(;    1,;    2,;)", "g([;    1,;    2,;])", None),
    ],
)
def test_statements(old, new, parts):
    assert parts_of("a.py", function(old), function(new)) == list(map(function, parts or [new]))


def test_a_new_function_stays_whole_with_its_decorator_and_its_callers():
    f, g = "@cache\ndef f():\n    a()\n    b()\n\n\n", "def g():\n    c()\n\n\n"
    assert parts_of("a.py", "A = 1\n\n\nB = 2\n", f"A = 1\n\n\n{f}{g}B = g()\n") == [
        f"A = 1\n\n\n{f}B = 2\n",
        f"A = 1\n\n\n{g}B = g()\n",
    ]


def test_a_new_statement_stays_whole_where_the_diff_cuts_it_at_a_blank_line():
    new = "if x:\n    one()\n\n    two()\n"
    assert parts_of("a.py", "a = 1\n\nb = 2\n", new) == [new]


@pytest.mark.parametrize(
    ("path", "frame", "end"),
    [
        ("a.js", "function f() {\n%s}\n", ";\n"),
        ("a.ts", "class A {\r\nf() {\r\n%s}\r\n}\r\n", ";\r\n"),
        ("a.go", "package p\nfunc f() {\n%s}\n", "\n"),
        ("a.rs", "fn f() {\n%s}\n", ";\n"),
        ("a.rb", "def f\n%send\n", "\n"),
    ],
)
def test_other_languages(path, frame, end):
    def text(*calls):
        return frame % "".join(f"\t{call}{end}" for call in calls)

    parts = parts_of(path, text("a(x, 1)", "b(y, 1)"), text("a(x, 2)", "c()", "b(y, 2)"))
    assert parts == [
        text("a(x, 2)", "b(y, 1)"),
        text("a(x, 1)", "c()", "b(y, 1)"),
        text("a(x, 1)", "b(y, 2)"),
    ]


def test_lines_of_data_that_do_not_parse_apart_stay_together():
    assert len(parts_of("a.json", '{\n "a": 1\n}\n', '{\n "a": 1,\n "b": 2\n}\n')) == 1


def test_new_deleted_and_binary_files_are_not_split():
    before = contents({"a.py": "a()\nb()\n", "b.bin": b"\0a\nb\n"})
    for own in (("n.py", 0, 0, b"a()\nb()\n"), ("a.py", 0, 8, None), ("b.bin", 0, 5, b"\0c\nd\n")):
        assert split(before, fix_of("F", Splice(*own))) == [(Splice(*own),)]


def test_a_long_hunk_has_few_parts():
    old, new = ("".join(f"f{n}({value})\n" for n in range(250)) for value in "12")
    assert len(parts_of("a.py", old, new)) == MAX_PARTS


def test_random_hunks_give_whole_lines_in_any_combination():
    lines = [f"{indent}{word}\n" for indent in ("", "  ") for word in ("a b", "a c", "d", "# e")]
    for seed in range(400):
        rng = random.Random(seed)
        old, new = ("".join(rng.choices([*lines, "\n"], k=rng.randint(1, 8))) for _ in "on")
        if old != new:
            for text in parts_of("a.txt", old, new):
                assert set(text.splitlines(keepends=True)) <= {*lines, "\n"}, seed
