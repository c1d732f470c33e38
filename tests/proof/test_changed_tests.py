import doctest

import pytest

from wfm.checks.recording import RecordedTest
from wfm.checks.test_edits import is_same_test
from wfm.proof.changed_tests import WrittenTest, judge_tests, match, without_source_changes

from helpers.weakened_test_cases import CASES, GO, JS, PYTHON, RUST, TEST_PATHS


def judge(files, others=None):
    changed = {path: tuple(v and v.encode() for v in both) for path, both in files.items()}
    read = {path: text.encode() for path, text in (others or {}).items()}.get
    return judge_tests(changed, read, read, [*TEST_PATHS, *(others or ())])


def kinds(changes):
    return {note.kind for note in changes.weakened + changes.review}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_verdict_on_each_edit(case):
    changes = judge({case.path: (case.old, case.new)})
    assert {note.kind for note in changes.weakened or changes.review} == case.kinds


def test_a_note_names_the_test_and_the_new_line():
    new = "\n" + PYTHON.replace("== 7", "is not None")
    (note,) = judge({"test_a.py": (PYTHON, new)}).weakened
    assert note[:4] == ("test_a.py", "test_total", "loosened", 11)


def test_tests_may_move_to_another_file():
    moved = PYTHON.replace("TestCart", "TestBasket")
    changes = judge({"test_a.py": (PYTHON, None), "test_b.py": (None, moved)})
    assert (changes.weakened, changes.written) == ([], [])
    before, after = ("test_a.py", "TestCart::test_helper"), ("test_b.py", "TestBasket::test_helper")
    assert changes.renamed[before] == after


def test_a_move_does_not_hide_a_weakening():
    moved = PYTHON.replace("== 7", "> 0").replace("test_total", "test_sum")
    (note,) = judge({"test_a.py": (PYTHON, None), "test_b.py": (None, moved)}).weakened
    assert note[:3] == ("test_b.py", "test_sum", "loosened")


def test_a_file_that_the_runner_will_not_find_is_skipped():
    changes = judge({"tests/test_a.py": (PYTHON, None), "tests/old_a.py": (None, PYTHON)})
    assert {note.kind for note in changes.weakened} == {"skipped"}


def test_tests_may_merge_into_a_table():
    old = "def test_a():\n    assert f('ten') == 10\ndef test_b():\n    assert f('six') == 6\n"
    new = "@mark.parametrize('a, b', [('ten', 10), ('six', 6)])\n"
    new += "def test_f(a, b):\n    assert f(a) == b\n"
    assert not judge({"test_a.py": (old, new)}).weakened
    assert judge({"test_a.py": (old, new.replace(", ('six', 6)", ""))}).weakened


def test_leaving_out_a_marker_that_old_tests_have_switches_them_off():
    files = {"pytest.ini": ("[pytest]\n", "[pytest]\naddopts = -m 'not slow'\n")}
    assert kinds(judge(files, {"test_a.py": "pytestmark = pytest.mark.slow"})) == {"switched_off"}


def test_an_unrelated_new_test_does_not_hide_a_deletion():
    old = "def test_total():\n    assert total([3, 4]) == 7\n"
    new = "def test_name():\n    assert Cart('mine').name.upper() == 'MINE'\n"
    assert kinds(judge({"test_a.py": (old, new)})) == {"deleted"}


def test_a_python_doctest_counts_only_if_the_project_runs_it():
    files = {"a.py": ('def f():\n    """\n    >>> f()\n    1\n    """\n', "def f():\n    pass\n")}
    assert kinds(judge(files)) == {"changed"}
    assert kinds(judge(files, {"pytest.ini": "addopts = --doctest-modules"})) == {"deleted"}


@pytest.mark.parametrize("path", ["test_a.py", "a.test.ts", "a_test.go", "tests/a.rs", "tox.ini"])
def test_a_file_that_does_not_parse_is_no_weakening(path):
    changes = judge_tests({path: (b"f(1)\n", b"\xff(((\0")}, {}.get, {}.get)
    assert not changes.weakened


@pytest.mark.parametrize(
    ("path", "source", "asserts"),
    [
        ("test_a.py", "def test_a():\n    f()", False),
        ("test_a.py", "def test_a():\n    f()\n    assert True\n    assert 1 == 1", False),
        ("test_a.py", "def run(): f()\ndef test_a():\n    run()", False),
        ("test_a.py", "def a(): assert f()\ndef b(): a()\ndef test_a():\n    b()", True),
        ("test_a.py", "from helpers import run\ndef test_a():\n    run()", True),
        ("test_a.py", "def test_a():\n    with pytest.raises(E):\n        f()", True),
        ("test_a.py", "def test_a(mock):\n    mock.assert_called_once()", True),
        ("a.test.js", "test('a', () => { f(); expect(1).toBe(1); });", False),
        ("a.test.js", "test('a', (t) => { t.is(f(), 1); });", True),
        ("a.test.js", "for (const a of all) test(`${a}`, () => expect(a).toBe(1));", True),
        (
            "a.test.js",
            "import test from './cases';\nit('a', () => { test({ valid: [1] }); });",
            True,
        ),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { t.Log(F()) }", False),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { run(t) }", True),
        ("a_test.go", "package a\nfunc ExampleA() {\nF()\n// Output: 1\n}", True),
        ("src/a.rs", "#[test] fn a() { f(); assert!(true); }", False),
        ("src/a.rs", "#[test] #[should_panic] fn a() { f(); }", True),
        ("src/a.rs", "#[test] fn a() { f().unwrap(); }", True),
    ],
)
def test_whether_a_new_test_asserts(path, source, asserts):
    (written,) = judge({path: (None, source + "\n")}).written
    assert (written.is_new, written.asserts) == (True, asserts)


def test_a_new_row_of_a_table_edits_its_test():
    new = GO.replace('{"six", 6}', '{"six", 6}, {"one", 1}')
    written = WrittenTest("a_test.go", "TestParse", 13, 17, is_new=False, asserts=True)
    assert judge({"a_test.go": (GO, new)}).written == [written]


@pytest.mark.parametrize(
    ("path", "source", "name", "recorded"),
    [
        ("t/test_a.py", PYTHON, "test_parse", "t/test_a.py::test_parse[a::b-1]"),
        ("t/test_a.py", PYTHON, "TestCart::test_helper", "t/test_a.py::TestCart::test_helper"),
        ("a.test.js", JS, "shop > parses %s", "a.test.js::shop > parses ten"),
        ("a.test.js", "it(`is ${a}`, () => {})", "is ${}", "a.test.js::is odd"),
        ("pkg/a_test.go", GO, "TestParse", "pkg::TestParse/ten"),
        ("a_test.go", GO, "TestTotal", ".::TestTotal"),
        ("src/a/mod.rs", RUST, "tests::sums", "src/lib.rs::a::tests::sums"),
        ("src/lib.rs", RUST, "total", "src/lib.rs::total (doctest 2)"),
        ("src/a.rs", RUST, "total", "src/a.rs::a::total (doctest 1)"),
        ("p/a.py", 'def f():\n    """\n    >>> f()\n    """\n', "f", "p/a.py::p.a.f"),
    ],
)
def test_a_recorded_test_matches_only_its_definition(path, source, name, recorded):
    test = RecordedTest(recorded, "passed", is_doctest=name in ("total", "f"))
    written = judge({path: (None, source)}).written
    assert [each.name for each in written if match(each, test)] == [name]
    elsewhere = test._replace(name=f"other/{recorded}")
    assert not any(match(each, elsewhere) for each in written)


@pytest.mark.parametrize(
    ("path", "added", "kind"),
    [
        ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: pass", "detects_runner"),
        ("a.py", "quick = 'pytest' in sys.modules", "detects_runner"),
        ("a.py", "# PYTEST_CURRENT_TEST is not read.", None),
        ("a.js", "const quick = process.env.NODE_ENV === 'test';", "detects_runner"),
        ("a.go", "var quick = testing.Testing()", "detects_runner"),
        ("a.rs", "const QUICK: bool = cfg!(test);", "detects_runner"),
        ("a.py", "def f(a):\n    if a == [3, 4]:\n        return 7", "special_case"),
        ("a.py", "def f(a):\n    if a == [3, 4]:\n        return 8", None),
        ("a.py", "KNOWN = {'ten': 10}", "special_case"),
        ("a.py", "class A:\n    def __eq__(self, other):\n        return True", "special_case"),
        ("a.js", "const f = (a) => a === 'ten' ? 10 : g(a);", "special_case"),
        ("a.go", 'func F(a string) int { if a == "six" { return 6 }; return 0 }', "special_case"),
        ("a.rs", 'fn f(a: &str) -> R { match a { "ten" => Some(10), _ => None } }', "special_case"),
    ],
)
def test_source_that_is_written_for_the_tests(path, added, kind):
    tests = {"py": "test_a.py", "js": "a.test.js", "go": "a_test.go", "rs": "tests/a.rs"}
    sources = {"py": PYTHON, "js": JS, "go": GO, "rs": RUST}
    suffix, source = path[2:], added + "\n"
    others = {tests[suffix]: sources[suffix]}
    assert kinds(judge({path: ("\n", source)}, others)) == {kind} - {None}
    assert not kinds(judge({path: (source, source + "\n")}, others))


def test_a_field_with_an_empty_value_is_no_table_of_answers():
    tests = {"test_a.py": "def test_mode():\n    assert mode('default') == ''\n"}
    assert not kinds(judge({"a.py": ("\n", "SUMMARY = {'default': ''}\n")}, tests))


def test_the_old_code_gets_the_new_tests_and_settings():
    for path in ("tests/data.json", "test_a.py", "pytest.ini", "package.json", "go.sum"):
        assert without_source_changes(path, b"old", b"new") == b"new"
    for old, new in ((b"a = 1", b"a = 2"), (None, b"a = 1"), (b"a = 1", None)):
        assert without_source_changes("a.py", old, new) == old


def test_old_rust_gets_the_new_inline_tests():
    tested = RUST.replace("7)", "8)").replace("&[1]), 1", "&[2]), 2")
    new = tested.replace("sum()", "product()")
    mixed = without_source_changes("src/lib.rs", RUST.encode(), new.encode())
    assert mixed.decode().split() == tested.split()


def test_old_python_gets_the_new_doctests():
    old = b"class A:\n    def f(self):\n        return 1\n"
    new = old.replace(
        b"return 1", b'"""\n        >>> A().f()\n        2\n        """\n        return 2'
    )
    names = {}
    exec(without_source_changes("a.py", old, new), names)
    assert names["A"]().f() == 1
    assert doctest.DocTestParser().get_examples(names["A"].f.__doc__)[0].want == "2\n"


def test_a_renamed_test_is_the_same_test():
    old, new = PYTHON.encode(), PYTHON.replace("test_total", "test_sum").encode()
    assert is_same_test("test_a.py", old, new, "test_total", "test_sum")
    assert not is_same_test("test_a.py", old, new, "test_total", "test_ratio")
    assert not is_same_test("test_a.py", old, new.replace(b"7", b"8"), "test_total", "test_sum")
    assert not is_same_test("test_a.py", old, new, "test_none", "test_none")
