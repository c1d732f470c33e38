import ast
import itertools
import random

import pytest

from wfm.checks import hunks


def split(path, old, new):
    before, after = hunks.Text(path, old.encode()), hunks.Text(path, new.encode())
    return before, after, hunks.split(before, after)


@pytest.mark.parametrize(
    ("path", "template", "expected"),
    [
        ("a.py", "class A:\n  def f():\n    a = @\n    b = 0\n    c = @\n", ["A.f", "A.f"]),
        ("a.py", "def f():\n  g(\n    @,\n    0,\n    @,\n  )\n", ["f"]),
        ("a.py", "def f(a=@):\n  b = 0\n  return @\n", ["f", "f"]),
        ("a.js", "it('x', () => {\n  f(@);\n  g();\n  h(@);\n});\n", ["", ""]),
        ("a.go", "package a\nfunc F() {\n\tg(\n@,\n0,\n@,\n)\n\th()\n\ti(@)\n}\n", ["F", "F"]),
        ("a.rs", "fn f() {\n  g(@);\n  h();\n  i(@);\n}\n", ["f", "f"]),
        ("a.json", '{\n"a": @,\n"b": 0,\n"c": @\n}', ["", ""]),
        ("uv.lock", "@\n0\n@\n", [""]),
        ("a.bin", "\0@\n0\n@\n", [""]),
    ],
)
def test_runs_are_joined_within_a_statement(path, template, expected):
    found = split(path, template.replace("@", "1"), template.replace("@", "2"))[2]
    assert [hunk.symbol for hunk in found] == expected


def test_runs_that_do_not_parse_apart_are_joined():
    old = "function f() {\n  a();\n  b();\n  c();\n  d(1);\n}\n"
    new = "function f() {\n  try {\n  a();\n  b();\n  } finally {}\n  c();\n  d(2);\n}\n"
    assert [len(hunk.runs) for hunk in split("a.js", old, new)[2]] == [2, 1]


def test_a_syntax_error_takes_no_neighbour_with_it():
    old = "def f():\n" + "".join(f"    v{n} = {n}\n" for n in range(5))
    new = old.replace("= 0", "= 9").replace("= 2", "= (").replace("= 4", "= 9")
    assert [len(hunk.runs) for hunk in split("a.py", old, new)[2]] == [1, 1, 1]


def test_all_hunks_give_the_new_file_and_each_parses_alone_and_left_out():
    pieces = ["a = 1\n", "b = 2\n", "if a:\n", "    c = 3\n", "    d = 4\n", "x = [\n", "]\n", "\n"]
    pieces += ['"""\n', "else:\n", "def f():\n", "1,\n", "@a\n"]
    rng = random.Random(1)

    def parses(source):
        try:
            return bool(ast.parse(source))
        except SyntaxError:
            return False

    def edited(lines):
        while True:
            made = list(lines)
            for _ in range(3):
                at = rng.randint(0, len(made))
                made[at : at + rng.randint(0, 1)] = rng.choices(pieces, k=rng.randint(0, 2))
            if parses("".join(made)):
                return made

    lines = pieces[:5]
    for _ in range(300):
        old, lines = lines, edited(edited(lines))
        before, after, found = split("a.py", "".join(old), "".join(lines))
        runs = list(itertools.chain.from_iterable(hunk.runs for hunk in found))
        assert hunks.apply(before, after, runs) == after.data
        for hunk in found:
            rest = [run for run in runs if not any(run is own for own in hunk.runs)]
            for chosen in (hunk.runs, rest):
                assert parses(hunks.apply(before, after, chosen)), (before.data, after.data)
        lines = lines if len(lines) < 25 else pieces[:5]
