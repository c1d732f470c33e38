"""Which fixes need which others. `A>B` says that A needs B."""

import pytest

from wfm.findings import dependencies
from wfm.findings.dependencies import is_test_fix, needs
from wfm.languages.base import Language

from helpers.fixes import fix_of, history


def links(files, *passes):
    found = needs(history(files, *passes))
    return " ".join(sorted(f"{a.ids[0]}>{b.ids[0]}" for a, others in found.items() for b in others))


PYTHON = {
    "src/pkg/__init__.py": "from .core import parse\n",
    "src/pkg/core.py": (
        "from typing import List\nimport os\n\nLIMIT = 1\n\n\n"
        "def parse(text, strict):\n    first(os)\n    return text\n\n\n"
        "def other(items: List):\n    second()\n    return items\n\n\n"
        "class Box:\n    def __init__(self, size):\n        self.size = size\n\n"
        "    def area(self):\n        return 0\n"
    ),
    "src/pkg/util.py": "UTIL = 1\n",
    "app.py": (
        "import pkg\nfrom pkg import core, util\nfrom pkg.core import Box\n\n"
        "pkg.parse(\n    'a',\n    True,\n)\nprint(core.LIMIT)\nbox = Box(1)\nbox.area()\nend()\n"
    ),
}
CORE, UTIL = "src/pkg/core.py", "src/pkg/util.py"
NEW_FUNCTION = (CORE, "¦class Box", "def fresh():\n    pass\n")


@pytest.mark.parametrize(
    ("b", "a", "expected"),
    [
        (NEW_FUNCTION, (CORE, "second", "fresh"), "A>B"),
        (NEW_FUNCTION, ("app.py", "end", "core.fresh"), "A>B"),
        (NEW_FUNCTION, ("app.py", "import Box¦", ", fresh"), "A>B"),
        (NEW_FUNCTION, ("app.py", "end", "util.fresh"), ""),
        (NEW_FUNCTION, ("app.py", "end", "fresh"), ""),
        ((CORE, "LIMIT", "default"), ("app.py", "LIMIT", "default"), "A>B B>A"),
        (NEW_FUNCTION, (CORE, "second()", "second('fresh')  # fresh"), ""),
        ((CORE, "first(os)", "n = first(os)"), (CORE, "return text", "return n"), "A>B"),
        ((CORE, "first(os)", "n = first(os)"), (CORE, "return items", "return n"), ""),
        ((CORE, "first(os)", "text = 1"), (CORE, "return text", "return text.strip()"), ""),
        ((CORE, "import os¦", ", re"), (CORE, "second", "re.purge"), "A>B"),
        ((CORE, "import os\n", ""), (CORE, "first(os)", "first()"), "B>A"),
        ((CORE, "LIMIT", "MOST"), ("app.py", "LIMIT", "MOST"), "A>B B>A"),
        ((CORE, "area", "surface"), ("app.py", "area", "surface"), "A>B B>A"),
        ((CORE, "= size¦", "\n        self.n = 1"), (CORE, "return 0", "return self.n"), "A>B"),
        ((CORE, "def area", "def get"), (UTIL, "1", "d.get(1)"), ""),
        ((CORE, "strict¦", ", tabs=8"), ("app.py", "True,\n¦", "    tabs=4,\n"), "A>B"),
        ((CORE, "strict¦", ", tabs=8"), ("app.py", "True", "False"), ""),
        ((CORE, ", strict", ""), ("app.py", "    True,\n", ""), "A>B B>A"),
        ((CORE, "self, size¦", ", depth"), ("app.py", "Box(1¦", ", 2"), "A>B B>A"),
        (("src/pkg/new.py", None, "X = 1\n"), ("app.py", "core, util¦", ", new"), "A>B"),
        (("src/pkg/json.py", None, "X = 1\n"), (CORE, "import os¦", ", json"), ""),
        ((UTIL, "", None), ("app.py", ", util", ""), "B>A"),
        (("data/a.csv", None, "1\n"), ("app.py", "end()", "end('data/a.csv')"), "A>B"),
        (("data/a.csv", None, "1\n"), ("app.py", "end()", "end('other/a.csv')"), ""),
        ((UTIL, "", None), ("src/pkg/tools.py", None, "UTIL = 1\n"), "A>B B>A"),
        ((CORE, "LIMIT = 1\n", ""), (CORE, "import os\n¦", "from x import LIMIT\n"), "B>A"),
    ],
)
def test_python(b, a, expected):
    assert links(PYTHON, {"A": a, "B": b}) == expected


def test_an_import_goes_after_its_last_use_in_an_earlier_pass():
    use, unused = {"A": (CORE, ": List", ": list")}, {"B": (CORE, "from typing import List\n", "")}
    assert links(PYTHON, use, unused) == "B>A"


def test_fixes_that_share_an_import_do_not_need_each_other():
    shared = (CORE, "import os\n¦", "import re\n")
    fixes = {"A": [shared, (CORE, "first", "re.a")], "B": [shared, (CORE, "second", "re.b")]}
    assert links(PYTHON, fixes | {"C": (CORE, "return 0", "return re.I")}) == "C>A"


def test_a_module_renamed_by_one_fix_and_its_importer():
    rename = [(UTIL, "", None), ("src/pkg/tools.py", None, "UTIL = 1\n")]
    assert links(PYTHON, {"A": ("app.py", "util", "tools"), "B": rename}) == "A>B B>A"


def test_blockers():
    [(before, [a])] = history({"a": "x"}, {"A": ("a", "x", "y")})
    b = fix_of("B", blockers=["A", "elsewhere"])
    assert needs([(before, [a, b])]) == {b: {a}}
    assert needs([]) == {}


SCRIPTS = {
    "lib/a.ts": (
        "export function run(a: number) {\n  return 1;\n}\nfunction hidden() {}\n"
        "export interface Options {\n  depth: number;\n}\n"
    ),
    "lib/index.ts": "export * from './a';\n",
    "lib/old.js": "function one() {}\nfunction two() {}\nmodule.exports = {\n  one,\n};\n",
    "main.ts": (
        "import { run } from './lib';\nconst old = require('./lib/old');\n"
        "run(1);\nif (x) {\n  first();\n  second();\n}\nend();\n"
    ),
}


@pytest.mark.parametrize(
    ("b", "a", "expected"),
    [
        (
            ("lib/a.ts", "¦function hid", "export const N = 1;\n"),
            ("main.ts", "{ run¦", ", N"),
            "A>B",
        ),
        (("lib/a.ts", "¦function hid", "export "), ("main.ts", "{ run¦", ", hidden"), "A>B"),
        (("lib/old.js", "one,\n¦", "  two,\n"), ("main.ts", "end", "old.two"), "A>B"),
        (("lib/a.ts", "a: number¦", ", b: string"), ("main.ts", "run(1¦", ", ''"), "A>B B>A"),
        (("lib/a.ts", "a: number¦", ", b?: string"), ("main.ts", "run(1¦", ", ''"), "A>B"),
        (("lib/a.ts", "depth", "levels"), ("main.ts", "end()", "end(o.levels)"), "A>B"),
        (("main.ts", "first()", "const n = 1"), ("main.ts", "second()", "second(n)"), "A>B"),
        (("main.ts", "first()", "const n = 1"), ("main.ts", "end()", "end(n)"), ""),
        (("lib/b.ts", None, "f();\n"), ("main.ts", "¦const old", "import './lib/b.js';\n"), "A>B"),
    ],
)
def test_javascript(b, a, expected):
    assert links(SCRIPTS, {"A": a, "B": b}) == expected


GO = {
    "go.mod": "module example.com/m\n",
    "p/a.go": (
        'package p\n\nimport (\n\t"os"\n)\n\ntype T struct {\n\tSize int\n}\n\n'
        "func Run(n int) {\n\tfirst(os.Args)\n\tsecond()\n\tthird()\n}\n"
    ),
    "p/b.go": "package p\n\nfunc b() {\n\tRun(1)\n\tend(T{})\n}\n",
    "q/c.go": 'package q\n\nimport "example.com/m/p"\n\nfunc c() {\n\tp.Run(2)\n\tend()\n}\n',
}
GO_FUNCTION = ("p/a.go", "¦func Run", "func Fresh() {}\n")


@pytest.mark.parametrize(
    ("b", "a", "expected"),
    [
        (GO_FUNCTION, ("p/b.go", "end", "Fresh"), "A>B"),
        (GO_FUNCTION, ("q/c.go", "end", "p.Fresh"), "A>B"),
        (GO_FUNCTION, ("q/c.go", "end", "Fresh"), ""),
        (("p/a.go", '"os"\n¦', '\t"fmt"\n'), ("p/a.go", "second", "fmt.Println"), "A>B B>A"),
        (("p/a.go", '"os"\n¦', '\t"fmt"\n'), ("p/b.go", "end", "fmt.Println"), ""),
        (("p/a.go", '\t"os"\n', ""), ("p/a.go", "os.Args", ""), "A>B B>A"),
        (("p/a.go", "second()", "k := 1"), ("p/a.go", "third()", "third(k)"), "A>B B>A"),
        (("p/a.go", "n int", "n string"), ("q/c.go", "Run(2)", 'Run("2")'), "A>B B>A"),
        (("p/a.go", "Size int\n¦", "\tDepth int\n"), ("p/b.go", "T{¦", "Depth: 1"), "A>B"),
    ],
)
def test_go(b, a, expected):
    assert links(GO, {"A": a, "B": b}) == expected


RUST = {
    "Cargo.toml": '[package]\nname = "my-crate"\n',
    "src/lib.rs": "mod a;\nmod b;\npub use a::run;\n",
    "src/a.rs": (
        "pub struct S {\n    size: u8,\n}\n\npub fn run(n: u8) {\n    first();\n}\n\n"
        "impl S {\n    fn area(&self) {}\n}\n\n"
        "#[cfg(test)]\nmod tests {\n    use super::*;\n\n"
        "    #[test]\n    fn runs() {\n        assert_eq!(run(1), ());\n    }\n}\n"
    ),
    "src/b.rs": "use crate::a::{S};\n\nfn b() {\n    let s = S { size: 1 };\n    end();\n}\n",
    "tests/t.rs": "use my_crate::run;\n\n#[test]\nfn t() {\n    run(2);\n}\n",
}
RUST_FUNCTION = ("src/a.rs", "¦impl S", "pub fn fresh() {}\n")


@pytest.mark.parametrize(
    ("b", "a", "expected"),
    [
        (RUST_FUNCTION, ("src/b.rs", "{S¦", ", fresh"), "A>B"),
        (RUST_FUNCTION, ("src/b.rs", "end", "super::a::fresh"), "A>B"),
        (RUST_FUNCTION, ("src/b.rs", "end", "fresh"), ""),
        (RUST_FUNCTION, ("src/a.rs", "run(1)", "fresh()"), "A>B"),
        (("src/a.rs", "n: u8¦", ", m: u8"), ("tests/t.rs", "run(2¦", ", 3"), "A>B B>A"),
        (("src/a.rs", "n: u8¦", ", m: u8"), ("src/a.rs", "run(1¦", ", 3"), "A>B B>A"),
        (("src/a.rs", "u8,\n¦", "    depth: u8,\n"), ("src/b.rs", ": 1¦", ", depth: 2"), "A>B B>A"),
        (("src/a.rs", "area", "surface"), ("src/b.rs", "end", "s.surface"), "A>B"),
        (("src/c.rs", None, "fn c() {}\n"), ("src/lib.rs", "mod b;¦", "\nmod c;"), "A>B"),
    ],
)
def test_rust(b, a, expected):
    assert links(RUST, {"A": a, "B": b}) == expected


def test_without_a_grammar_the_same_new_word_makes_a_rename():
    files = {"a.c": "int count;\nint x = 0;\n", "b.c": "f(count, y);\ng(x);\n"}
    rename = {"A": ("a.c", "count", "total"), "B": ("b.c", "count", "total")}
    assert links(files, rename | {"C": ("a.c", "x", "y"), "D": ("b.c", "x", "y")}) == "A>B B>A"


def test_fixes_that_define_nothing_in_common_are_not_parsed(monkeypatch):
    files = {f"m{n}.py": "import os\ndef f(a: List):\n    return a == None\n" for n in range(20)}
    edits = [("== None", "is None"), ("import os\n", "")]
    fixes = {f"{path}{n}": (path, *edit) for path in files for n, edit in enumerate(edits)}
    monkeypatch.setattr(Language, "parse", None)
    assert links(files, fixes) == ""


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("tests/t.rs", "2", "3"), True),
        (("src/a.rs", "run(1)", "run(2)"), True),
        (("src/b.rs", "end();\n}\n¦", "\n#[test]\nfn a() {}\n\n#[test]\nfn c() {}\n"), True),
        (("src/b.rs", "end();\n}\n¦", "\n#[cfg(not(test))]\nfn a() {}\n"), False),
        (("src/a.rs", "first", "second"), False),
        (("src/a.rs", "¦impl S", "#[cfg(test)]\n"), False),
        ([("src/a.rs", "run(1)", "run(2)"), ("src/a.rs", "first", "second")], False),
        (("Cargo.toml", "my-", ""), False),
    ],
)
def test_is_test_fix(edit, expected):
    [(before, [fix])] = history(RUST, {"A": edit})
    assert is_test_fix(before, fix) is expected


def test_a_test_is_about_the_functions_that_it_names():
    tests = "class TestIt:\n    def test_a(self):\n        other()\n\n"
    tests += "    def test_b(self):\n        box = Box(LIMIT)\n        assert parse(box) == 1\n"
    edits = {
        "test": ("tests/test_core.py", "== 1", "== 2"),
        "parse": (CORE, "return text", "return 2"),
        "other": (CORE, "return items", "return 2"),
        "constructor": (CORE, "= size", "= 2"),
        "area": (CORE, "return 0", "return 2"),
        "constant": (CORE, "LIMIT = 1", "LIMIT = 2"),
        "import": (CORE, "import os", "import re"),
    }
    [(before, fixes)] = history(PYTHON | {"tests/test_core.py": tests}, edits)
    found = dependencies.tested_by(before, fixes[0], fixes)
    assert [fix.ids[0] for fix in found] == ["parse", "constructor", "constant"]


@pytest.mark.parametrize(
    ("path", "text", "a", "b", "expected"),
    [
        (
            "a.py",
            "a()\nb()\nc()\n",
            ("a()", "try:\n    a()"),
            ("b()", "finally:\n    b()"),
            "A>B B>A",
        ),
        ("a.js", "a();\nb();\nc();\n", ("a();", "if (x) {"), ("c();", "}"), "A>B B>A"),
        ("a.js", "a();\nb();\n", ("a()", "a('(')"), ("b()", "b(')')"), ""),
        (
            "a.js",
            "class A {\n  f() { g(); }\n}\n",
            ("g", "this.#h"),
            ("¦  f", "  async #h() {}\n"),
            "A>B",
        ),
        ("a.py", "n = 1\nf(n)\n", ("f(n)", "f('n')  # n"), ("n = 1\n", ""), "B>A"),
        (
            "a.py",
            "from os import sep\nf()\n",
            ("f()", "os.f()"),
            ("from os import sep", "import os"),
            "A>B",
        ),
        (
            "a.go",
            'package p\nimport "os"\nfunc f() {\n\ta(os.Args)\n\tb()\n}\n',
            ("os.Args", ""),
            ("b()", "os.Exit(1)"),
            "A>B",
        ),
        (
            "a.go",
            "package p\nfunc f() {\n\tn := 1\n\tg(n)\n}\n",
            ("f(¦", "n int"),
            ("\tn := 1\n", ""),
            "A>B B>A",
        ),
        (
            "a.py",
            "class Opts:\n    a = 1\nclass S:\n    many = 1\n    def f(self):\n        g()\n",
            ("g()", "g(self.opts.many)"),
            ("a = 1", "many = 2"),
            "A>B",
        ),
        ("a.py", "class Meta:\n    a = 1\ng()\n", ("g()", "g(many=1)"), ("a = 1", "many = 2"), ""),
        ("a.py", "class Row:\n    a = 1\ng()\n", ("g()", "Row(b=1)"), ("a = 1", "b: int"), "A>B"),
    ],
)
def test_within_one_file(path, text, a, b, expected):
    assert links({path: text}, {"A": (path, *a), "B": (path, *b)}) == expected


def test_a_method_of_a_trait_and_its_implementation():
    files = {
        "a.rs": "trait T {\n    fn f(&self);\n}\n",
        "b.rs": "impl T for S {\n    fn f(&self) {}\n}\n",
    }
    for old, new in (("fn f", "fn g"), ("&self", "&self, n: u8")):
        assert links(files, {"A": ("a.rs", old, new), "B": ("b.rs", old, new)}) == "A>B B>A"


def test_a_result_type_and_the_returns_of_its_function():
    text = "package p\nfunc f() bool {\n\treturn true\n}\nfunc g() int {\n\treturn 1\n}\n"
    edits = {"A": ("bool", "string"), "B": ("true", '"yes"'), "C": ("1", "2")}
    assert links({"a.go": text}, {id: ("a.go", *edit) for id, edit in edits.items()}) == "A>B B>A"


def test_a_group_is_all_that_a_fix_needs_and_all_that_need_it_follow_it():
    needed = {"caller": {"name"}, "name": {"caller", "import"}, "test": {"caller"}, "x": {"y"}}
    assert dependencies.closure(needed, ["name"]) == {"name", "caller", "import"}
    assert dependencies.closure(needed, ["import"]) == {"import"}
    assert dependencies.followers(needed, ["test"]) == {}
    assert dependencies.followers(needed, ["import", "y"]) == {
        **dict.fromkeys(["name", "caller", "test"], "import"),
        "x": "y",
    }
