import pytest

from wfm.checks.test_edits import Kind, find_edits
from wfm.checks.test_edits.kinds import EditToTest

from helpers.edited_test_cases import EXAMPLES, JS, PYTHON, RUST


def edits(path, *versions, **options):
    return find_edits(path, *(None if v is None else v.encode() for v in versions), **options)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_the_kind_of_each_example(example):
    found = edits(example.path, example.old, example.new)
    assert {edit.kind for edit in found} == {example.kind} - {None}


@pytest.mark.parametrize(
    ("path", "old", "word", "test"),
    [
        ("test_a.py", PYTHON, "(1, 0)", "TestAdd::test_one"),
        ("a.test.js", JS, "(1, .5)", "add::sums"),
        ("src/lib.rs", RUST, "(1, 2)", "tests::sums"),
    ],
)
def test_an_edit_names_its_test(path, old, word, test):
    assert edits(path, old, old.replace(word, "(7, 7)")) == [EditToTest(path, test, Kind.CHANGED)]


def test_a_conftest_may_not_override_a_fixture_from_above():
    fixture = "@pytest.fixture\ndef cart(): ...\n"
    above = {"conftest.py": fixture.encode()}.get
    path = "tests/unit/conftest.py"
    assert edits(path, None, fixture, read_old=above) == [EditToTest(path, "cart", Kind.REDEFINED)]
    assert edits(path, None, fixture.replace("cart", "user"), read_old=above) == []


def test_the_later_of_two_definitions_stays_the_later():
    empty, real = "def test_a(): pass\n", "def test_a(): assert f()\n"
    assert edits("test_a.py", empty + real, real + empty)
    other = real.replace("test_a", "test_b")
    assert not edits("test_a.py", real + other, other + real)


def test_a_test_file_may_have_any_name():
    assert not edits("checks/sums.py", PYTHON, "")
    assert edits("checks/sums.py", PYTHON, "", is_test=True)


def test_code_nested_too_deep_for_a_tree_is_compared_by_line():
    old = f"it('a', () => {{\n  expect({'[' * 3000}1{']' * 3000});\n}});\n"
    assert edits("a.test.js", old, old.replace("1", "2")) == [
        EditToTest("a.test.js", None, Kind.CHANGED)
    ]
