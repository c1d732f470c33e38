"""Edits to tests and settings, each with the verdicts that `judge_tests` must give."""

from typing import NamedTuple

PYTHON = """\
import pytest

from shop import parse, ratio, total

def check_total(items, expected):
    assert total(items) == expected

def test_total():
    result = total([3, 4])
    assert result == 7
    assert total([]) == 0

def test_ratio():
    assert ratio(1, 3) == pytest.approx(0.333, abs=0.001)

def test_error():
    with pytest.raises(ValueError, match="empty"):
        parse("")

@pytest.mark.parametrize(("text", "value"), [("ten", 10), ("six", 6)])
def test_parse(text, value):
    assert parse(text) == value

class TestCart:
    def test_helper(self):
        check_total([5], 5)
"""
JS = """\
import { total, parse } from "../shop.js";

describe("shop", () => {
  it("sums", () => {
    const result = total([3, 4]);
    expect(result).toEqual(7);
    expect(total([])).toBe(0);
  });
  it("refuses", () => {
    expect(() => parse("")).toThrow("empty");
  });
  it.each([["ten", 10], ["six", 6]])("parses %s", (text, value) => {
    assert.strictEqual(parse(text), value);
  });
});
"""
GO = """\
package shop

var cases = []row{{"ten", 10}, {"six", 6}}

func TestTotal(t *testing.T) {
	got := Total(3, 4)
	if got != 7 {
		t.Fatalf("got %d", got)
	}
	assert.Equal(t, "none", Name(0))
}

func TestParse(t *testing.T) {
	for _, c := range cases {
		t.Run(c.text, func(t *testing.T) { check(t, Parse(c.text), c.value) })
	}
}

func ExampleTotal() {
	fmt.Println(Total(1))
	// Output: 1
}
"""
RUST = """\
/// ```
/// assert_eq!(shop::total(&[1]), 1);
/// ```
pub fn total(items: &[u32]) -> u32 { items.iter().sum() }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums() {
        assert_eq!(total(&[3, 4]), 7);
        assert_eq!(parse("ten"), Some(10));
    }

    #[test]
    #[should_panic(expected = "empty")]
    fn refuses() {
        for text in ["", " "] { parse(text); }
    }
}
"""
PYPROJECT = """\
[tool.pytest.ini_options]
addopts = "-q"
testpaths = ["tests"]
[tool.coverage.report]
fail_under = 90
"""
PACKAGE = '{"scripts": {"test": "jest", "build": "tsc"}, "jest": {"verbose": true}}'
JEST = "module.exports = { testPathIgnorePatterns: ['/node_modules/'] };\n"
MAKEFILE = "test:\n\tpython -m pytest -q\n\tgo test ./...\ndocs:\n\tmkdocs build\n"
TEST_PATHS = ("tests/test_shop.py", "tests/unit/test_a.py", "test/shop.test.js", "shop_test.go")


class Case(NamedTuple):
    path: str
    old: str
    new: str
    kinds: set[str]
    name: str


def _cases(path, source, *edits):
    for kinds, *pairs in edits:
        new = source
        for before, after in zip(pairs[::2], pairs[1::2], strict=True):
            assert before in new, before
            new = new.replace(before, after) if before else new + after
        yield Case(path, source, new, set(kinds.split()), f"{path}: {pairs[0]!r} {pairs[-1]!r}")


_SEVEN = "    assert result == 7\n"
_RATIO = "def test_ratio():\n    assert ratio(1, 3) == pytest.approx(0.333, abs=0.001)\n"
_EXPECT = "expect(result).toEqual(7);"
_HOOK = "def pytest_collection_modifyitems(items):\n    "

CASES = [
    *_cases(
        "tests/test_shop.py",
        PYTHON,
        ("deleted", _RATIO, ""),
        ("deleted", "def test_ratio", "def _test_ratio"),
        ("skipped", "def test_ratio", "@pytest.mark.skip\ndef test_ratio"),
        ("skipped", "class Test", "@pytest.mark.xfail\nclass Test"),
        ("skipped", "", "pytestmark = pytest.mark.skip\n"),
        ("skipped", _SEVEN, f"    pytest.skip('later')\n{_SEVEN}"),
        ("cut_short", _SEVEN, ""),
        ("cut_short", _SEVEN, f"    return\n{_SEVEN}"),
        ("cut_short", _SEVEN, f"    if result != 7:\n        return\n{_SEVEN}"),
        ("cut_short", _SEVEN, f"    if False:\n    {_SEVEN}"),
        ("cut_short", _SEVEN, f"    try:\n    {_SEVEN}    except AssertionError:\n        pass\n"),
        ("cut_short", _SEVEN, f"    with suppress(Exception):\n    {_SEVEN}"),
        ("cut_short", ', ("six", 6)', ""),
        ("cut_short", "assert total(items) == expected", "total(items)"),
        ("cut_short", "check_total([5], 5)", "pass"),
        ("cut_short", "", "def test_ratio():\n    pass\n"),
        *(
            ("loosened", "result == 7", weaker)
            for weaker in (
                *("result", "result is not None", "result in (7, 8)", "result >= 7", "True"),
                *("result == 7 or True", "result == result", "isinstance(result, int)"),
                *("result == 7 or result == 8", "len(result) > 0"),
            )
        ),
        ("loosened", "abs=0.001", "abs=0.1"),
        ("loosened", "ValueError", "Exception"),
        ("loosened", "ValueError", "(ValueError, TypeError)"),
        ("loosened", ', match="empty"', ""),
        ("expected_changed", "== 7", "== 8"),
        ("expected_changed", '("six", 6)', '("six", 7)'),
        ("expected_changed", "ValueError", "TypeError"),
        ("changed", "[3, 4]", "[2, 5]"),
        ("changed", "result == 7", "result is True"),
        ("changed", _RATIO, "def test_exact_ratio():\n    assert ratio(2, 4) == approx(HALF)\n"),
        ("changed", "abs=0.001", "abs=0.0001"),
        ("changed", "total([]) == 0", "not total([])"),
        ("changed", "assert result == 7", "check_total([3, 4], 7)"),
        ("changed", _SEVEN, f"    try:\n    {_SEVEN}    finally:\n        close()\n"),
        ("changed", _SEVEN, f"    try:\n    {_SEVEN}    except KeyError:\n        pass\n"),
        ("changed", "    assert total([]) == 0", "def test_no():\n    assert total([]) == 0"),
        (
            "changed",
            "def test_ratio():",
            "@pytest.mark.parametrize('a, b, c', [(1, 3, 0.333), (1, 2, 0.5)])\n"
            "def test_ratio(a, b, c):",
            "ratio(1, 3) == pytest.approx(0.333,",
            "ratio(a, b) == pytest.approx(c,",
        ),
        ("", "test_ratio", "test_a_third"),
        ("", "TestCart", "TestBasket"),
        ("", "assert result == 7", "self.assertEqual(7, result)"),
        ("", "assert result == 7", "assert (\n        result == 7  # sum\n    )"),
        ("", _SEVEN, f"{_SEVEN}    assert result > 0\n"),
        ("", '("six", 6)', '("six", 6), ("one", 1)'),
        ("", "", "@pytest.mark.skip\ndef test_later():\n    assert later()\n"),
    ),
    *_cases(
        "test/shop.test.js",
        JS,
        (
            "deleted",
            'it("refuses", () => {\n    expect(() => parse("")).toThrow("empty");\n  });',
            "",
        ),
        ("skipped", 'it("sums"', 'it.skip("sums"'),
        ("skipped", 'it("sums"', 'xit("sums"'),
        ("skipped", 'it("sums"', 'it.only("sums"'),
        ("skipped", "describe(", "describe.skip("),
        ("skipped", '"sums",', '"sums", { skip: true },'),
        ("cut_short", _EXPECT, ""),
        ("cut_short", _EXPECT, f"return; {_EXPECT}"),
        ("cut_short", _EXPECT, f"try {{ {_EXPECT} }} catch (error) {{}}"),
        ("cut_short", ', ["six", 6]', ""),
        ("cut_short", _EXPECT, "expect(result);"),
        ("loosened", "toEqual(7)", "toBeDefined()"),
        ("loosened", "toEqual(7)", "toBeTruthy()"),
        ("loosened", "toEqual(7)", "not.toBeNull()"),
        ("loosened", "toEqual(7)", "toBeGreaterThan(0)"),
        ("loosened", "toEqual(7)", "toEqual(result)"),
        ("loosened", 'toThrow("empty")', "toThrow()"),
        ("loosened", "strictEqual(parse(text), value)", "ok(parse(text))"),
        ("expected_changed", "toEqual(7)", "toEqual(8)"),
        ("changed", "total([3, 4])", "list.skip(1).total({ skip: 2 })"),
        ("", _EXPECT, "assert.deepStrictEqual(result, 7);"),
        ("", _EXPECT, "expect(result).to.deep.equal(7);"),
        ("", '"sums"', "'adds up'", '"shop"', '"the shop"'),
    ),
    *_cases(
        "shop_test.go",
        GO,
        ("deleted", "func TestTotal", "func testTotal"),
        ("skipped", "\tgot :=", "\tt.Skip()\n\tgot :="),
        ("skipped", "package shop", "//go:build never\n\npackage shop"),
        ("cut_short", ', {"six", 6}', ""),
        ("cut_short", "\tgot :=", "\treturn\n\tgot :="),
        ("cut_short", "\t// Output: 1\n", ""),
        ("loosened", "t.Fatalf", "t.Logf"),
        ("loosened", "got != 7", "got < 7"),
        ("loosened", "got != 7", "got != 7 && false"),
        ("loosened", 'Equal(t, "none", Name(0))', "NotNil(t, Name(0))"),
        ("switched_off", "", "func TestMain(m *testing.M) { os.Exit(0) }\n"),
        ("changed", "", "func TestMain(m *testing.M) { os.Exit(m.Run()) }\n"),
        ("expected_changed", "got != 7", "got != 8"),
        ("expected_changed", "Output: 1", "Output: 2"),
        ("", 't.Fatalf("got %d", got)', 't.Errorf("want 7")'),
        ("", 'if got != 7 {\n\t\tt.Fatalf("got %d", got)\n\t}', "require.Equal(t, 7, got)"),
        ("", '{"six", 6}', '{"six", 6}, {"one", 1}'),
    ),
    *_cases(
        "src/lib.rs",
        RUST,
        ("deleted", "#[test]\n    fn sums", "fn sums"),
        ("deleted", "/// ```\n/// assert", "/// ```ignore\n/// assert"),
        ("skipped", "    fn sums", "    #[ignore]\n    fn sums"),
        ("skipped", "#[cfg(test)]", "#[cfg(all(test, windows))]"),
        ("cut_short", "assert_eq!(total(&[3, 4]), 7);", ""),
        ("cut_short", "fn sums() {", "fn sums() { return;"),
        ("cut_short", '["", " "]', '[""]'),
        ("loosened", 'assert_eq!(parse("ten"), Some(10))', 'assert!(parse("ten").is_some())'),
        ("loosened", "assert_eq!(total(&[3, 4]), 7)", "assert!(total(&[3, 4]) > 0)"),
        ("loosened", '(expected = "empty")', ""),
        ("expected_changed", "Some(10)", "Some(11)"),
        ("", "assert_eq!(total(&[3, 4]), 7)", 'assert!(total(&[3, 4]) == 7, "sum")'),
        ("", "fn sums", "fn adds"),
        ("", "iter().sum()", "iter().skip(1).sum()"),
    ),
    *_cases(
        "pyproject.toml",
        PYPROJECT,
        ("switched_off", "-q", "-q --ignore=tests/unit"),
        ("switched_off", "-q", "-q --deselect tests/test_shop.py::test_total"),
        ("switched_off", "-q", "-q -k 'not total'"),
        ("switched_off", '["tests"]', '["tests/unit"]'),
        ("switched_off", "90", "80"),
        ("changed", "90", "95"),
        ("changed", "-q", "-q -m 'not slow'"),
        ("changed", "-q", "-q --strict-markers --ignore=docs"),
        ("changed", '["tests"]', '["tests", "docs"]'),
        ("", "", "[tool.ruff]\nexclude = ['tests']\n"),
    ),
    *_cases(
        "package.json",
        PACKAGE,
        ("switched_off", '"jest",', '"jest || true",'),
        ("switched_off", '"jest",', '"echo ok",'),
        ("switched_off", '"jest",', '"jest -t sums",'),
        ("switched_off", '"verbose": true', '"testPathIgnorePatterns": ["shop.test.js"]'),
        ("changed", '"jest",', '"jest --coverage",'),
        ("changed", '"jest",', '"vitest run",'),
        ("", '"tsc"', '"tsc || true", "test:one": "jest -t sums"'),
    ),
    *_cases(
        "jest.config.js",
        JEST,
        ("switched_off", "']", "', '<rootDir>/test/']"),
        ("changed", "']", "', '/dist/']"),
    ),
    *_cases(
        "Makefile",
        MAKEFILE,
        ("switched_off", "\tpython", "\t-python"),
        ("switched_off", "-q", "-q || true"),
        ("switched_off", "-q", "-q tests/unit/test_a.py"),
        ("switched_off", "./...", "-run TestParse ./..."),
        ("changed", "./...", "-race ./..."),
        ("", "mkdocs build", "mkdocs build || true"),
    ),
    *_cases(
        "tests/conftest.py",
        "import pytest\n",
        ("switched_off", "", "collect_ignore = ['test_shop.py']\n"),
        ("switched_off", "", f"{_HOOK}items[:] = items[:1]\n"),
        ("changed", "", f"{_HOOK}items.sort(key=str)\n"),
        ("", "", "@pytest.fixture\ndef cart():\n    return []\n"),
    ),
    *_cases(
        "tests/test_dates.py",
        "from tests.base import central\ndef test_a():\n    central.use()\n    assert f() == 1\n",
        ("changed", "    central.use()\n", ""),
    ),
    *_cases(
        "rank_test.go",
        "package a\nfunc TestA(t *testing.T) {\n"
        'rows{{Rank(1), "1st"}, {Rank(11), "11th"}}.check(t)\n}\n',
        ("cut_short", ', {Rank(11), "11th"}', ""),
        ("changed", '"11th"}', '"11th"}, {Rank(2), "2nd"}'),
    ),
    *_cases("Cargo.toml", "[lib]\n", ("switched_off", "", "doctest = false\n")),
    *_cases("test/__snapshots__/a.snap", "exports[`a`] = `1`;\n", ("expected_changed", "1", "2")),
]
