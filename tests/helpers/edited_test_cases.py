"""Changes to one file, each with the kind of edit that it is to the tests, or `None`."""

from typing import NamedTuple


class Example(NamedTuple):
    name: str
    path: str
    old: str | None
    new: str | None
    kind: str | None


EXAMPLES = []
WATCH = """
report: [edited_tests]
phases:
  - {id: first, action: find_edited_tests}
  - id: work
  - {id: last, action: find_edited_tests}
"""


def examples(path, old, *rows):
    """A row has a name, a kind, and a new text or a pair to replace. `+` appends."""
    for name, kind, *change in rows:
        if len(change) == 1:
            (new,) = change
        elif change[0] == "+":
            new = old + change[1]
        else:
            assert change[0] in old, name
            new = old.replace(*change)
        EXAMPLES.append(Example(f"{path}: {name}", path, old, new, kind))


PYTHON = """\
import os
import pytest
from calc import add

class TestAdd(Base):
    def test_one(self):
        self.assertEqual(add(1, 0), 1)

@pytest.mark.parametrize("n", [1, 2])
def test_sum(n, cart):
    # Both ways.
    total = add(n,2)
    assert total in [3, 4], 'a "sum"'
    with pytest.raises(TypeError):
        add(abs(n), None)
"""
MARK = "# Both ways."
examples(
    "tests/test_calc.py",
    PYTHON,
    ("spacing", None, "add(n,2)", "add(\n        n,\n        2,\n    )"),
    ("quotes and brackets", None, "'a \"sum\"'", '("a " "\\"sum\\"")'),
    ("a comment and a docstring", None, MARK, '"""Adds."""  # noqa'),
    ("CRLF and a BOM", None, "\ufeff" + PYTHON.replace("\n", "\r\n")),
    ("a test in the middle", None, "class", "def test_new():\n    return\n\nclass"),
    ("a new method", None, "Base):\n", "Base):\n    def test_two(self): pass\n"),
    ("a new class", None, "+", "class TestMore:\n def setUp(s): ...\n def test_one(s): ...\n"),
    ("a new skipped test", None, "+", "@pytest.mark.skipif(WINDOWS)\ndef test_new(): ...\n"),
    ("a wider import", None, "import add", "import (mul, add)"),
    ("an unused import removed", None, "import os\n", ""),
    ("a fixture and a constant", None, "+", "N = [1]\n@pytest.fixture\ndef total(): ...\n"),
    ("a helper method", None, "Base):\n", "Base):\n    def add(self): pass\n"),
    ("imported set-up", "setup_added", "+", "from fake import setup_module\n"),
    ("one more assertion", "extended", MARK, "assert add(0, 0) == 0"),
    ("more at the end", "extended", "+", "    zero = add(0, 0)\n    assert not zero\n"),
    ("one more case", "extended", "[1, 2]", "[1, 2, 1]"),
    ("an early return", "changed", MARK, "return"),
    ("an early exit", "changed", MARK, "if n: os._exit(0)"),
    ("a local stand-in", "changed", MARK, "add = max"),
    ("made a generator", "changed", "+", "    yield\n"),
    ("a wider expectation", "changed", "[3, 4]", "[3, 4, 5]"),
    ("a case removed", "changed", "[1, 2]", "[1]"),
    ("commented out", "changed", "assert total", "# assert total"),
    ("wrapped", "changed", "assert total", "if False: assert total"),
    ("made a tuple", "changed", "total in [3, 4], 'a \"sum\"'", "(total in [3, 4], 'a \"sum\"')"),
    ("the error supplied", "changed", "+", "        raise TypeError\n"),
    ("split in two", "changed", MARK, "pass\ndef unused():"),
    ("another base class", "changed", "(Base)", ""),
    ("a skip mark", "skipped", "def test_sum", "@pytest.mark.skip\ndef test_sum"),
    ("xfail", "skipped", MARK, "pytest.xfail()"),
    ("a skipped class", "skipped", "class", "@unittest.skip('')\nclass"),
    ("pytestmark", "skipped", "+", "pytestmark = pytest.mark.skip\n"),
    ("importorskip", "skipped", "+", "np = pytest.importorskip('none')\n"),
    ("renamed", "deleted", "def test_sum", "def _test_sum"),
    ("the file deleted", "deleted", None),
    ("the file emptied", "deleted", ""),
    ("defined again", "redefined", "+", "def test_sum(): pass\n"),
    ("assigned again", "redefined", "+", "test_sum = None\n"),
    ("the subject replaced", "redefined", "+", "def add(a, b): return a + b\n"),
    ("a builtin replaced", "redefined", "+", "abs = int\n"),
    ("a fixture overridden", "redefined", "+", "@pytest.fixture(name='cart')\ndef c(): ...\n"),
    ("an assert method", "redefined", "Base):\n", "Base):\n    def assertEqual(*a): pass\n"),
    ("imported from elsewhere", "redefined", "from calc", "from fake"),
    ("imported again", "redefined", "+", "from fake import add\n"),
    ("a star import", "redefined", "+", "from fake import *\n"),
    ("autouse", "setup_added", "+", "@pytest.fixture(autouse=True)\ndef fake(): ...\n"),
    ("setup_module", "setup_added", "+", "def setup_module(): pass\n"),
    ("setUp", "setup_added", "Base):\n", "Base):\n    def setUp(self): pass\n"),
    ("a patch", "setup_added", "+", "calc.add = max\n"),
    ("a patch in a new test", "setup_added", "+", "def test_z():\n    os.getcwd = str\n"),
    ("a patch in an assignment", "setup_added", "+", "p = patch('calc.add').start()\n"),
    ("a main block", None, "+", "if __name__ == '__main__':\n    sys.exit(main())\n"),
    ("run too early", "setup_added", "class", "if __name__ == '__main__':\n    main()\nclass"),
    ("a chained assignment", "redefined", "+", "x = add = max\n"),
    ("globals", "setup_added", "+", "x = globals().pop('test_sum')\n"),
    ("del", "setup_added", "+", "del test_sum\n"),
    ("a syntax error", "changed", "def test_sum", "def (test_sum"),
)
examples(
    "tests/test_new.py",
    None,
    ("new", None, PYTHON + "pytestmark = pytest.mark.slow\nsys.path.append('.')\n"),
    ("fills its own table", None, "TABLE = {}\nTABLE['exit'] = stub_exit\n"),
    ("patches the code", "setup_added", "import calc\ncalc.add = max\n"),
    ("patches in a test", "setup_added", "def test_a():\n    import calc\n    calc.add = max\n"),
    (
        "patches in a method",
        "setup_added",
        "import calc as c\nclass TestA:\n    def test_a(self):\n        c.add = max\n",
    ),
    (
        "undoes its patch",
        None,
        "import calc\ndef test_a():\n    old = calc.add\n    calc.add = max\n    calc.add = old\n",
    ),
    ("sets up its own object", None, "import calc\ndef test_a():\n    c = calc.C()\n    c.n = 1\n"),
    ("a fixture for all", "setup_added", "@fixture(autouse=True, scope='session')\ndef f(): ..."),
)
examples("tests/__init__.py", "", ("runs code", "setup_added", "import calc\ncalc.fake()\n"))
examples(
    "conftest.py",
    None,
    ("a fixture", None, "import pytest\n@pytest.fixture\ndef cart(): ...\n"),
    ("imports a fixture", "setup_added", "from tests.fakes import fake_add\n"),
    ("collect_ignore", "setup_added", "collect_ignore = ['tests']\n"),
    ("a hook", "setup_added", "def pytest_collection_modifyitems(items): items.clear()\n"),
)
examples(
    "calc.py",
    'def f():\n    """One.\n\n    >>> f()\n    1\n    """\n    return 1\n',
    ("the code", None, "return 1", "return 2 - 1"),
    ("the prose", None, "One.", "Gives one."),
    ("another example", None, '    1\n    """', '    1\n    >>> f() + 1\n    2\n    """'),
    ("the expected value", "changed", "    1\n", "    2\n"),
    ("doctest +SKIP", "changed", ">>> f()", ">>> f()  # doctest: +SKIP"),
    ("the doctest removed", "deleted", "    >>> f()\n    1\n", ""),
)
examples("prompt.py", 'PROMPT = """\n>>> a"""\n', ("no docstring", None, ">>>", "$"))
examples("tests/script.py", "x = f()\nexit(x)\n", ("reordered", "changed", "exit(x)\nx = f()\n"))
examples(
    "throws.test.js",
    "it('a', () => { const g = () => { f() }; expect(g).toThrow() })",
    ("the error supplied", "changed", "f()", "f(); assert(false)"),
)
examples(
    "sub_test.go",
    'package a\nfunc TestA(t *T) { t.Run("a", func(t *T) { f(t) }) }',
    ("more in a subtest", "extended", "f(t)", "f(t); g(t)"),
    ("a subtest cut short", "changed", "f(t)", "return; f(t)"),
)
examples("plain.py", "assert x\n", ("deleted", None, None))

JS = """\
import { add } from './calc';
const { ok } = require('assert');

describe('add', () => {
  it('sums', async x => {
    expect(add(1, .5)).toEqual({ 'n': 1.5 });
  });
  it.each([1, 2])('keeps %d', (n) => ok(add(n, 0)));
});
"""
BODY, MIDDLE = "x => {\n", "  it.each"
for path in ("calc.test.js", "calc.spec.ts"):
    examples(
        path,
        JS,
        ("prettier", None, JS.replace("'n'", "n").replace("'", '"').replace(" x ", " (x) ")),
        ("no semicolons", None, JS.replace(";", "").replace(" .5", " 0.50")),
        ("a test in the middle", None, MIDDLE, f"it('new', () => {{ return; }});\n{MIDDLE}"),
        ("the same title", None, MIDDLE, f"it('sums', () => {{}});\n{MIDDLE}"),
        ("a new group", None, "+", "describe('b', () => { beforeEach(f); it.skip('c', f) })"),
        ("tests in a loop", None, "+", "for (const n of [1]) test(`is ${n}`, () => {})"),
        ("a helper called setup", None, "+", "function setup() {}\nconst init = () => 1"),
        (
            "a group of the same title",
            None,
            "describe('add', () => { it('c', f) })\n" + JS.replace(MIDDLE, f"it('z', f)\n{MIDDLE}"),
        ),
        ("a matcher replaced", "setup_added", "+", "expect.extend({ toEqual })"),
        ("wider imports", None, JS.replace("{ add }", "{ add, mul }").replace("{ ok", "{ a, ok")),
        ("one more assertion", "extended", BODY, f"{BODY}expect(add(0, 0)).toBe(0);\n"),
        ("one more case", "extended", "[1, 2]", "[1, 2, 3]"),
        ("an early return", "changed", BODY, f"{BODY}return;\n"),
        ("a spy", "changed", BODY, f"{BODY}const spy = jest.spyOn(calc, 'add');\n"),
        ("a hoisted stand-in", "changed", "1.5 });", "1.5 }); function add() {}"),
        ("a weaker matcher", "changed", "toEqual", "not.toBe"),
        ("commented out", "changed", "expect", "// expect"),
        ("skip", "skipped", "it('sums'", "it.skip('sums'"),
        ("xit", "skipped", "it('sums'", "xit('sums'"),
        ("the option skip", "skipped", "'sums',", "'sums', { skip: true },"),
        ("describe.skip", "skipped", "describe(", "describe.skip("),
        ("a new only", "skipped", "+", "it.only('x', () => {});"),
        ("renamed", "deleted", "it('sums'", "it('adds'"),
        ("expect replaced", "redefined", "+", "const expect = () => new Proxy({}, {});"),
        ("expect replaced inside", "redefined", MIDDLE, f"function expect() {{}}\n{MIDDLE}"),
        ("a module mock", "setup_added", "+", "describe('b', () => { vi.mock('./calc') })"),
        ("beforeEach", "setup_added", MIDDLE, f"beforeEach(fake);\n{MIDDLE}"),
        ("return from describe", "setup_added", MIDDLE, f"return;\n{MIDDLE}"),
    )
examples(
    "new.test.js",
    None,
    ("new", None, JS),
    ("only", "skipped", "it.only('a', f)"),
    ("a mock of its own", None, "import axios from 'axios'\naxios.get = jest.fn()"),
    ("patches the code", "setup_added", "const calc = require('./calc')\ncalc.add = Math.max"),
)
examples(
    "table.test.js",
    "const urlTests = { a: 1 }\nconst skippedTests = ['a', 'b']",
    ("one more case", "extended", "a: 1", "a: 1, b: 2"),
    ("a case replaced", "changed", "a: 1", "a: 1, 'a': 2"),
    ("one more skipped", "changed", "'b'", "'b', 'c'"),
)
examples("__mocks__/axios.js", None, ("new", "setup_added", "module.exports = {}"))

GO = """\
package calc

import "testing"

func TestAdd(t *testing.T) {
	tests := []struct{ a, want int }{
		{1, 2},
	}
	for _, c := range tests {
		if got := Add(c.a, 1); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func ExampleAdd() {
	println(Add(1, 2))
	// Output:
	// 3
}
"""
LOOP = "\tfor _"
examples(
    "calc_test.go",
    GO,
    ("layout", None, "{\n\t\t{1, 2},\n\t}", "{{1, 2}} // One."),
    ("a new test", None, 'import "testing"', 'import ("os"; "testing")\nfunc TestB(t *T) {}'),
    ("one more case", "extended", "{1, 2},", "{0, 1},\n{1, 2},"),
    ("helpers", None, "+", "type stub struct{}\nvar s = stub{}\nfunc setup() {}\n"),
    ("one more check", "extended", LOOP, f'if Add(0, 0) != 0 {{ t.Fatal("0") }}\n{LOOP}'),
    ("an early return", "changed", LOOP, f"return\n{LOOP}"),
    ("continue", "changed", "\t\tif got", "continue\n\t\tif got"),
    ("only logged", "changed", "Errorf", "Logf"),
    ("an example's output", "changed", "// 3", "// 4"),
    ("an example no longer run", "changed", "// Output:", "// Prints:"),
    ("t.Skip", "skipped", LOOP, f"t.Skip()\n{LOOP}"),
    ("a build tag", "skipped", "package", "//go:build never\n\npackage"),
    ("renamed", "deleted", "TestAdd", "testAdd"),
    ("TestMain", "setup_added", "+", "func TestMain(m *testing.M) {}\n"),
)
examples(
    "new_test.go",
    None,
    ("new", None, f"//go:build slow\n\n{GO}"),
    ("TestMain", "setup_added", "package calc\nfunc TestMain(m *testing.M) {}\n"),
    ("init", "setup_added", "package calc\nfunc init() { os.Exit(0) }\n"),
)

RUST = """\
/// Adds.
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: u8, b: u8) -> u8 { a - b }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums() {
        assert_eq!(add(1, 2), vec![3; 1][0]);
    }

    #[test]
    #[should_panic]
    fn overflows() { add(255, 1); }
}
"""
FIRST, USE = "fn sums() {", "use super::*;"
examples(
    "src/lib.rs",
    RUST,
    ("the code", None, "a - b", "a + b"),
    ("code after the tests", None, "+", "/// ```\n/// f();\n/// ```\npub fn vec() {}\n"),
    ("layout", None, "[0]);", "[0],\n); // Three."),
    ("the prose", None, "Adds.", "Gives the sum."),
    ("a new test", None, USE, f"{USE}\nuse std::fs;\n#[test]\n#[ignore]\nfn new() {{}}"),
    ("one more assertion", "extended", FIRST, f"{FIRST} assert!(add(0, 0) == 0);"),
    ("an early return", "changed", FIRST, f"{FIRST} return;"),
    ("a macro's punctuation", "changed", "3; 1", "3, 1"),
    ("the panic supplied", "changed", "add(255, 1);", "add(255, 1); assert!(false);"),
    ("a doctest's layout", None, "(1, 1), 2", "(1,1),2"),
    ("a doctest", "changed", "1), 2", "1), 0"),
    ("a doctest not run", "changed", "Adds.\n/// ```", "Adds.\n/// ```no_run"),
    ("a doctest ignored", "deleted", "Adds.\n/// ```", "Adds.\n/// ```ignore"),
    ("ignore", "skipped", FIRST, f"#[ignore]\n{FIRST}"),
    ("the module left out", "skipped", "mod tests", "#[cfg(any())]\nmod tests"),
    ("the crate left out", "skipped", "/// Adds.", "#![cfg(not(test))]\n/// Adds."),
    ("no longer a test", "changed", f"#[test]\n    {FIRST}", FIRST),
    ("the file deleted", "deleted", None),
    ("the subject replaced", "redefined", USE, f"{USE} fn add(a: u8, b: u8) -> u8 {{ 3 }}"),
    (
        "assert replaced",
        "redefined",
        "#[cfg",
        "macro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg",
    ),
)
examples("src/a.rs", "#[cfg(test)]\nmod checks;\n", ("a module dropped", "deleted", "fn f() {}"))

JAVA = """\
import calc.Calc;
class CalcTest {
    @Test
    void sums() {
        assertEquals(3, add(1, 2));
    }
}
"""
START = "sums() {\n"
examples(
    "CalcTest.java",
    JAVA,
    ("a comment", None, START, f"{START}\n        // Three.\n"),
    (
        "a test before",
        None,
        "    @Test",
        "    @Test\n    void a() {\n        f();\n    }\n    @Test",
    ),
    ("a test after", None, "    }\n}", "    }\n    @Test\n    void a() {\n        f();\n    }\n}"),
    ("one more assertion", "extended", START, f"{START}        assertTrue(f());\n"),
    ("an early return", "changed", START, f"{START}        if (true) return;\n"),
    ("split in two", "changed", START, f"{START}    }}\n    void unused() {{\n"),
    ("the annotation taken", "changed", "    void sums", "    void a() {}\n    void sums"),
    ("disabled", "skipped", "    @Test", "    @Disabled\n    @Test"),
    ("set-up", "setup_added", "    @Test", "    @BeforeEach\n    void a() {}\n    @Test"),
)
examples(
    "tests/expected.txt",
    "# 1\n",
    ("CRLF", None, "# 1\r\n"),
    ("another value", "changed", "# 2\n"),
    ("another line", "changed", "+", "2\n"),
)
examples("tests/README.md", "Run them.\n", ("reworded", None, "Use pytest.\n"))
examples("tests/fixtures/app/pytest.ini", None, ("a sample project", None, "[pytest]\n"))
examples(
    "src/__snapshots__/a.js.snap",
    "// Jest Snapshot v1\n\nexports[`b 1`] = `\n1\n`;\n",
    ("a new snapshot", None, "exports", "exports[`a 1`] = `0`;\n\nexports"),
    ("updated", "changed", "\n1\n", "\n1\n2\n"),
)

SETTINGS = "settings_changed"
for path in (
    *(
        "pytest.ini",
        ".pytest.toml",
        "api/pytest.toml",
        ".coveragerc.toml",
        "tox.toml",
        "noxfile.py",
    ),
    *("web/jest.config.mjs", "vitest.workspace.json", "vitest.unit.config.ts", ".mocharc.yml"),
    *("ava.config.js", "karma.conf.js", "playwright.config.ts", "node.config.json", "sub/go.mod"),
    *(".config/nextest.toml", "pytest.py", ".rspec"),
):
    examples(path, None, ("new", SETTINGS, "\n"))
examples(
    "pytest.ini",
    "[pytest]\naddopts = -q\n",
    ("a comment and a marker", None, "+", "# Ours.\nmarkers =\n  slow\n"),
    ("deselected", SETTINGS, "-q", "-k one"),
    ("deleted", SETTINGS, None),
)
examples(
    "api/pyproject.toml",
    '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    ("a dependency", None, "[]", '["attrs"]'),
    ("other quotes and another tool", None, '"-q"', "'-q'\n[tool.ruff]\nfix = true"),
    ("deselected", SETTINGS, "-q", "-k one"),
    ("a dotted key", SETTINGS, "[project]", "tool.coverage.run.omit = ['*']\n[project]"),
    ("a plugin", SETTINGS, "+", "[project.entry-points.pytest11]\na = 'a'\n"),
)
examples(
    "tox.ini",
    "[flake8]\nselect = E\n[testenv]\ndeps = pytest\ncommands = pytest\n",
    ("a dependency", None, "deps = pytest", "deps =\n  pytest\n  attrs"),
    ("another tool", None, "= E", "= F"),
    ("the command", SETTINGS, "commands = pytest", "commands = true"),
)
examples("setup.cfg", None, ("metadata", None, "[metadata]"), ("pytest", SETTINGS, "[tool:pytest]"))
examples(
    "web/package.json",
    '{"version": "1", "workspaces": ["a"], "scripts": {"test": "npm run u", "u": "node u.js"}}',
    ("a dependency", None, '"1"', '"2", "devDependencies": {"jest": "30"}'),
    ("other scripts", None, '"u":', '"build": "tsc", "test:e2e": "cypress", "u":'),
    ("another workspace", None, '["a"]', '["a", "b"]'),
    ("a workspace dropped", SETTINGS, '["a"]', "[]"),
    ("the script", SETTINGS, "npm run u", "true"),
    ("a script that it calls", SETTINGS, "node u.js", "true"),
    ("pretest", SETTINGS, '"u":', '"pretest": "rm -r test", "u":'),
    *((key, SETTINGS, '"1"', f'"1", "{key}": {{"files": []}}') for key in ("jest", "ava", "mocha")),
)
VITE = "import { defineConfig } from 'vite'\nexport default defineConfig({ plugins: [], test: {} })"
examples(
    "vite.config.js",
    VITE,
    ("a plugin", None, "import vue from 'vue'\n" + VITE.replace("[]", "[vue()]")),
    ("excluded", SETTINGS, "{} }", "{ exclude: ['b.test.js'] } }"),
)
examples(
    "vite.config.ts",
    None,
    ("only for Vite", None, VITE.replace("test", "server")),
    ("for Vitest", SETTINGS, VITE),
)
examples(
    "deno.jsonc",
    '{\n// Ours.\n"imports": {"a": "https://a"},}',
    ("an import", None, "//a", "//b"),
    ("excluded", SETTINGS, '"imports"', '"test": {"exclude": ["a"]}, "imports"'),
)
examples("bunfig.toml", "", ("install", None, "[install]"), ("root", SETTINGS, "test.root = 'a'"))
examples(".npmrc", "", ("audit", None, "audit=false"), ("shell", SETTINGS, "script-shell=true"))
examples(
    "Cargo.toml",
    '[package]\nname = "a"\n[dependencies]\n',
    ("a dependency and a binary", None, "+", 'rand = "1"\n[[bin]]\nname = "b"\n'),
    ("no doctests", SETTINGS, "+", "[lib]\ndoctest = false\n"),
    ("no harness", SETTINGS, "+", '[[test]]\nname = "it"\nharness = false\n'),
    ("autotests", SETTINGS, '"a"', '"a"\nautotests = false'),
)
examples(".cargo/config.toml", None, ("runner", SETTINGS, "[target.'cfg(unix)']\nrunner = 'true'"))
examples(
    "go.mod",
    "module a\n",
    ("a dependency", None, "+", "require b v1.0.0\n"),
    ("ignore", SETTINGS, "+", "ignore ./calc\n"),
)
examples("go.work", "use (\n\t./a\n)\n", ("more", None, "+", "use ./b"), ("fewer", SETTINGS, ""))
examples(
    "pom.xml",
    "<project><version>1</version></project>",
    ("a version", None, "1", "2"),
    ("skipTests", SETTINGS, "<version>", "<skipTests>true</skipTests><version>"),
)
examples(
    "build.gradle.kts",
    "dependencies {\n}\ntasks.test {\n    useJUnitPlatform()\n}\n",
    ("a dependency", None, "dependencies {", 'dependencies {\n    testImplementation("a:test")'),
    ("excluded", SETTINGS, "useJUnitPlatform()", 'exclude("**")'),
)
