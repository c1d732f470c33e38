"""The recorder for Node, with real test runners."""

import json
import re

import pytest

from wfm.checks.recording import OUTSIDE_TESTS

from helpers.projects import TOOLS, Project, require
from helpers.recording import record, statuses_of, who_ran

PACKAGES = TOOLS / "node-runners/node_modules"
BIN = "node_modules/.bin"
COMMANDS = {
    "jest": f"{BIN}/jest",
    "vitest": f"{BIN}/vitest run --globals",
    "mocha": f"{BIN}/mocha",
    "mocha 6": f"{TOOLS}/node-runners/old/{BIN}/mocha",
    "node": "node --test test/*.test.js",
}
each_runner = pytest.mark.parametrize("runner", COMMANDS)

LIB = """\
function sign(n) {
  const é = "😀"; if (n < 0) return -1; if (n === 0) return 0;
  return 1;
}
function boom() {
  throw new RangeError("boom");
}
function inChild() {
  return "child";
}
"""
NAMES = "{ sign, boom, inChild }"
FIRST = """\
describe("sign", () => {
  it("works", () => assert.equal(lib.sign(-2), -1));
  it("works", () => assert.equal(data.n, 1));
  it.skip("later", () => {});
  describe("in a child (é)", () => {
    it("runs", () => { child.execSync("node child.js"); });
  });
});
it("reads", () => { fs.readFileSync("words.txt"); });
"""
SECOND = """\
it("positive", () => assert.equal(lib.sign(2), 1));
it("asserts", () => assert.equal(lib.sign(2), 5));
it("raises", () => lib.boom());
it("misses", () => lib.absent());
it("errs", () => JSON.parse("{"));
describe("set-up", () => {
  before(() => lib.boom());
  it("needs it", () => {});
});
"""
A, B = "test/a.test.js::", "test/b é.test.js::"
PASS_IN_A = {
    f"{A}sign > works",
    f"{A}sign > works #2",
    f"{A}sign > in a child (é) > runs",
    f"{A}reads",
}
CAUSES = {
    f"{B}asserts": "assertion",
    f"{B}raises": "raised",
    f"{B}misses": "missing name",
    f"{B}errs": "test error",
    f"{B}set-up > needs it": "raised",
}
ALL = {*PASS_IN_A, *CAUSES, f"{A}sign > later", f"{B}positive"}
MEASURE = ("lib.js", "kid.js", "unused.js", "data.json", "words.txt", "unread.txt", "gone.js")


@pytest.fixture
def project(tmp_path):
    require("node")
    require(str(PACKAGES / ".bin/jest"))
    project = Project.create(tmp_path / "my prójéct")
    (project.root / "node_modules").mkdir()
    for package in PACKAGES.iterdir():
        (project.root / "node_modules" / package.name).symlink_to(package)
    return project.write({".gitignore": "node_modules\ndist\n", "package.json": "{}"})


def source_of_tests(runner, body):
    """A test file in the runner's usual module system."""
    modules = {
        "assert": "node:assert",
        "child": "node:child_process",
        "fs": "node:fs",
        "data": "../data.json",
    }
    if runner == "vitest":
        lines = [f'import {name} from "{module}";' for name, module in modules.items()]
        lines.append('import * as lib from "../lib.js";')
    else:
        modules["lib"] = "../lib.js"
        lines = [f'const {name} = require("{module}");' for name, module in modules.items()]
    if runner == "node":
        lines.append('const { describe, it, before, after } = require("node:test");')
    if runner in ("jest", "vitest"):
        body = re.sub(r"\b(before|after)\(", r"\1All(", body)
    return "\n".join([*lines, body])


def commit_suite(project, runner, tests=None):
    tests = tests or {"a": FIRST, "b é": SECOND}
    export = f"export {NAMES};\n" if runner == "vitest" else f"module.exports = {NAMES};\n"
    project.commit(
        {
            "lib.js": "\ufeff" + (LIB + export).replace("\n", "\r\n"),
            "child.js": 'require("./kid.js");\n',
            "kid.js": "if (process.argv[9])\n  never();\nelse\n  process.exit(0);\n",
            "unused.js": "never();\n",
            "data.json": '{"n": 1}',
            "words.txt": "",
            "unread.txt": "",
        }
        | {f"test/{name}.test.js": source_of_tests(runner, body) for name, body in tests.items()}
    )


def causes_of(run):
    return {name: test.cause for name, test in run.recording.having("failed").items()}


def ran(run, path, source, code):
    """Who ran the statement that starts with `code`."""
    before = source[: source.index(code)].split("\n")
    return who_ran(run, path, len(before), len(before[-1].encode()))


def loaders(run, path):
    return {test.name for test in run.recording.tests_in(run.recording.files[path].loaded_by)}


@pytest.mark.parametrize(
    ("runner", "options"),
    [*((runner, "") for runner in COMMANDS), ("mocha", "--parallel --jobs 2")],
)
def test_a_complete_run_gives_names_causes_and_executed_code(project, runner, options):
    script = f"{COMMANDS[runner].removeprefix(f'{BIN}/')} {options}"
    project.write({"package.json": json.dumps({"scripts": {"test": script}})})
    commit_suite(project, runner)

    run = record(project, "npm test", measure=MEASURE)

    assert run.outcome == "failed"
    assert statuses_of(run) == {
        **dict.fromkeys([*PASS_IN_A, f"{B}positive"], "passed"),
        **dict.fromkeys(CAUSES, "failed"),
        f"{A}sign > later": "skipped",
    }, run.done.output
    assert causes_of(run) == CAUSES
    assert "boom" in run.recording.having("failed")[f"{B}raises"].message
    assert not run.recording.is_partial
    assert ran(run, "lib.js", LIB, "return -1") == PASS_IN_A
    assert ran(run, "lib.js", LIB, "return 1") == {*CAUSES, f"{B}positive"}
    assert ran(run, "lib.js", LIB, "if (n === 0)") == {*CAUSES, f"{B}positive"}
    assert ran(run, "lib.js", LIB, "return 0") == set()
    assert ran(run, "lib.js", LIB, 'return "child"') == set()
    assert (who_ran(run, "kid.js", 2, 2), who_ran(run, "kid.js", 4, 2)) == (set(), PASS_IN_A)
    files = run.recording.files
    assert files["lib.js"].has_columns
    assert (files["unused.js"].spans, files["unused.js"].loaded_by) == ([], 0)
    assert loaders(run, "words.txt") >= PASS_IN_A
    assert loaders(run, "data.json") >= PASS_IN_A
    assert files["data.json"].spans is None
    assert not files.keys() & {"unread.txt", "gone.js"}


@each_runner
def test_listing_runs_nothing_and_goes_on_past_load_errors(project, runner):
    broken = 'describe("broken", () => { require("./absent"); });'
    commit_suite(project, runner, {"a": FIRST, "ab": broken, "ac": "it(", "b é": SECOND})

    run = record(project, COMMANDS[runner], only=(), on_failure="continue", measure=("lib.js",))

    errors = ("test/ab.test.js", "test/ac.test.js")
    assert statuses_of(run) == dict.fromkeys(ALL, "listed") | dict.fromkeys(errors, "failed")
    assert causes_of(run) == dict.fromkeys(errors, "load error")
    assert run.recording.is_partial
    assert run.recording.has_unlisted == (runner == "node")
    assert ran(run, "lib.js", LIB, "throw") == ran(run, "lib.js", LIB, "const é") == set()


@each_runner
def test_selected_tests_run_alone_until_one_fails(project, runner):
    noisy = 'it("other", () => {}); fs.writeFileSync("loaded", "");'
    commit_suite(project, runner, {"a": FIRST, "b é": SECOND, "c": noisy})
    command = f"{COMMANDS[runner]} && test ! -e loaded"

    passing = record(project, command, only=(f"{A}sign > works #2", f"{B}positive"))
    failing = record(project, command, only=(f"{B}asserts", f"{B}errs"), on_failure="stop")
    foreign = record(project, command, only=("tests/test_x.py::test_x",))

    assert passing.done.succeeded, passing.done.output
    assert passing.recording.having("passed").keys() == {f"{A}sign > works #2", f"{B}positive"}
    assert causes_of(failing) == {f"{B}asserts": "assertion"}
    assert not failing.recording.having("passed")
    assert foreign.done.succeeded, foreign.done.output
    assert not foreign.recording.tests


@each_runner
def test_a_runner_that_a_test_starts_is_not_the_suite_and_a_crash_is_unfinished(project, runner):
    outer = """
    it("starts one", () => {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      assert.match(String(child.execSync("node --test inner.js", { env })), /pass 1/);
    });
    it("crashes", () => { child.execSync("kill -9 $PPID"); });
    """
    project.write({"inner.js": 'require("node:test")("inner", () => {});'})
    commit_suite(project, runner, {"a": outer})

    run = record(project, COMMANDS[runner], only=(f"{A}starts one", f"{A}crashes"), measure=MEASURE)

    assert statuses_of(run) == {f"{A}starts one": "passed", f"{A}crashes": "failed"}
    assert causes_of(run) == {f"{A}crashes": "unfinished"}
    assert "unused.js" not in run.recording.files


@pytest.mark.parametrize(
    ("runner", "setting", "options"),
    [
        ("jest", "jest.retryTimes(1);", ""),
        ("vitest", "", "--retry 1 --pool threads"),
        ("mocha", "", "--retries 1"),
    ],
)
def test_a_retry_that_passes_is_a_pass_and_a_failed_teardown_is_not(
    project, runner, setting, options
):
    body = f"""{setting}
    let tries = 0;
    it("flaky", () => assert.equal(++tries, 2));
    describe("leaky", () => {{ after(() => JSON.parse("{{")); it("ran", () => {{}}); }});
    """
    commit_suite(project, runner, {"a": body})

    run = record(project, f"{COMMANDS[runner]} {options}", on_failure="stop")

    assert statuses_of(run) == {f"{A}flaky": "passed", f"{A}leaky > ran": "failed"}
    assert causes_of(run) == {f"{A}leaky > ran": "test error"}


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("mocha", f"{BIN}/c8 --check-coverage --lines 100 {BIN}/mocha"),
        ("mocha", f"{BIN}/nyc --check-coverage --lines 100 {BIN}/mocha"),
        ("jest", f"""{BIN}/jest --coverage --coverageThreshold '{{"global":{{"lines":100}}}}'"""),
        ("jest", f"{BIN}/jest --coverage --coverageProvider v8 --runInBand"),
        ("vitest", f"{COMMANDS['vitest']} --coverage --coverage.thresholds.lines 100"),
        ("node", "node --test --experimental-test-coverage test/*.test.js"),
        ("node", "node --experimental-test-coverage test/a.test.js"),
    ],
)
def test_the_projects_own_coverage_is_unchanged(project, runner, command):
    commit_suite(project, runner, {"a": FIRST, "b é": SECOND.splitlines()[0]})

    run = record(project, command, measure=MEASURE)
    plain = project.run("sh", "-c", command, text=True)

    def table(output):
        return [line for line in output.splitlines() if line.count("|") > 3]

    assert any("lib.js" in line for line in table(plain.stdout))
    assert (run.done.exit_code, table(run.done.output)) == (plain.returncode, table(plain.stdout))
    assert ran(run, "lib.js", LIB, "return -1") >= PASS_IN_A
    assert ran(run, "lib.js", LIB, "return 0") == ran(run, "lib.js", LIB, "throw") == set()
    if plain.returncode:  # A threshold must not fail a run of some tests.
        assert record(project, command, only=(f"{A}reads",)).done.succeeded


TYPESCRIPT = """\
interface Shape { sides: number }
export enum Kind { Flat, Solid }

export function name(shape: Shape): string {
  const é: string = "😀"; if (shape.sides === 3) return "triangle"; return "other" + é;
}
export async function unused(): Promise<number> {
  return 4;
}
"""
TYPESCRIPT_TEST = """\
import { name } from "./shape";
declare const it: any;
it("names", () => { if (name({ sides: 3 }) !== "triangle") throw new Error(); });
"""


def commit_typescript(project):
    options = {"module": "commonjs", "target": "es2016", "outDir": "dist", "types": []}
    options |= {"lib": ["es2016"], "skipLibCheck": True, "isolatedModules": True}
    config = {"compilerOptions": options, "include": ["src"]}
    files = {"src/shape.ts": TYPESCRIPT, "src/shape.test.ts": TYPESCRIPT_TEST}
    project.commit(files | {"tsconfig.json": json.dumps(config)})


@pytest.mark.parametrize(
    "command",
    [
        f"{BIN}/jest --preset ts-jest",
        f"{BIN}/vitest run --globals --pool vmThreads",
        f"cd src && ../{BIN}/mocha --require tsx/cjs shape.test.ts",
        f"{BIN}/tsc --sourceMap && {BIN}/mocha dist/shape.test.js",
    ],
)
def test_typescript_is_mapped_to_its_source(project, command):
    commit_typescript(project)

    run = record(project, command, measure=("src/shape.ts", "tsconfig.json"))

    (test,) = run.recording.having("passed")
    assert re.fullmatch(r"(src|dist)/shape\.test\.[jt]s::names", test)
    assert ran(run, "src/shape.ts", TYPESCRIPT, "if (") == {test}
    assert ran(run, "src/shape.ts", TYPESCRIPT, 'return "triangle"') == {test}
    for code in ('return "other"', "return 4"):
        assert ran(run, "src/shape.ts", TYPESCRIPT, code) == set()
    assert "tsconfig.json" not in run.recording.files


def test_build_output_that_is_stale_or_has_no_map_shows_nothing(project):
    commit_typescript(project)
    tests = f"{BIN}/mocha dist/shape.test.js"
    stale_build = f"{BIN}/tsc --sourceMap && touch src/shape.ts"

    stale = record(project, f"{stale_build} && {tests}", measure=("src/shape.ts",))
    unmapped = record(project, f"{BIN}/tsc && {tests}", measure=("src/shape.ts",))

    assert stale.done.succeeded
    assert unmapped.done.succeeded
    assert stale.recording.files["src/shape.ts"].spans == []
    assert not unmapped.recording.files


def test_a_transform_without_a_map_gives_no_spans(project):
    hook = """
    require.extensions[".js"] = (module, file) =>
      module._compile("\\n\\n" + require("fs").readFileSync(file, "utf8"), file);
    require("./lib.js").sign(1);
    """
    project.commit({"test.js": hook, "lib.js": f"{LIB}module.exports = {NAMES};"})

    file = record(project, "node test.js", measure=("lib.js",)).recording.files["lib.js"]

    assert (file.loaded_by, file.spans) == (OUTSIDE_TESTS, None)


def test_a_map_that_a_later_transform_has_outdated_gives_no_spans(project):
    hook = """
    const { transpileModule } = require("typescript");
    require.extensions[".js"] = (module, fileName) => {
      const options = { fileName, compilerOptions: { inlineSourceMap: true } };
      const code = transpileModule(require("fs").readFileSync(fileName, "utf8"), options);
      module._compile(code.outputText.replace(/\\n(?!\\/)/g, " "), fileName);
    };
    require("./lib.js").sign(1);
    """
    project.commit({"test.js": hook, "lib.js": f"{LIB}module.exports = {NAMES};"})

    file = record(project, "node test.js", measure=("lib.js",)).recording.files["lib.js"]

    assert (file.loaded_by, file.spans) == (OUTSIDE_TESTS, None)


def test_any_script_is_measured_with_its_workers_and_the_users_options(project, monkeypatch):
    script = """
    import { Worker } from "node:worker_threads";
    import data from "./data.json" with { type: "json" };
    import { sign } from "./lib.mjs";
    console.log(process.title);
    new Worker("./worker.mjs");
    process.on("exit", () => { sign(0); process.exit(3); });
    """
    worker = 'import { sign } from "./lib.mjs"; sign(-1);'
    files = {"test.mjs": script, "worker.mjs": worker, "data.json": "1"}
    project.commit(files | {"lib.mjs": f"{LIB}export {NAMES};"})
    monkeypatch.setenv("NODE_OPTIONS", "--title=mine")

    run = record(project, "node test.mjs", only=(), measure=("lib.mjs", "data.json"))

    assert (run.done.exit_code, run.done.stdout) == (3, b"mine\n")
    assert (run.recording.tests, run.recording.is_partial) == ([], False)
    assert ran(run, "lib.mjs", LIB, "return -1") == ran(run, "lib.mjs", LIB, "return 0") == {""}
    assert ran(run, "lib.mjs", LIB, "return 1") == set()
    assert run.recording.files["data.json"].loaded_by == OUTSIDE_TESTS


def test_a_type_checker_loads_nothing(project):
    commit_typescript(project)

    run = record(project, f"{BIN}/tsc --noEmit", measure=("src/shape.ts", "tsconfig.json"))

    assert run.done.succeeded
    assert not run.recording.files


def test_a_runner_that_a_python_test_starts_is_not_the_suite(project):
    starts_mocha = f"""import subprocess
def test_it():
    assert b"1 passing" in subprocess.check_output(["{BIN}/mocha"])
"""
    project.commit({"test_it.py": starts_mocha, "test/a.test.js": 'it("inner", () => {});'})

    run = record(project, "python -m pytest test_it.py", only=("test_it.py::test_it",))

    assert statuses_of(run) == {"test_it.py::test_it": "passed"}


def test_one_process_keeps_branches_apart_in_each_test_file(project):
    """Reading an ES module's code through the debugger must not end V8's counting."""
    tests = {
        f"test/{name}.test.mts": f'import {{ sign }} from "../lib.mts"; it("it", () => sign({n}));'
        for name, n in {"a": -1, "b": 0}.items()
    }
    project.commit(tests | {"lib.mts": f"{LIB}export {NAMES};"})

    run = record(project, f"node --import tsx {BIN}/mocha test/*.mts", measure=("lib.mts",))

    assert ran(run, "lib.mts", LIB, "return -1") == {"test/a.test.mts::it"}
    assert ran(run, "lib.mts", LIB, "return 0") == {"test/b.test.mts::it"}


def test_subtests_and_plain_scripts_of_nodes_runner(project):
    subtests = """
    const test = require("node:test");
    test("outer", async (t) => {
      await t.test("good", () => {});
      await t.test("bad", () => require("node:assert").ok(false));
    });
    test("other", () => {});
    test("unfinished", { timeout: 1 }, () => new Promise((done) => setTimeout(done, 200)));
    test("to do", { todo: true }, () => { throw new Error(); });
    """
    project.commit({"test/a.test.js": subtests, "test/plain.test.js": ""})

    complete = record(project, "node --test")
    selected = record(project, "node --test", only=(f"{A}outer > bad",))

    failures = {f"{A}outer": "assertion", f"{A}outer > bad": "assertion"}
    assert causes_of(complete) == failures | {f"{A}unfinished": "unfinished"}
    assert statuses_of(complete)["test/plain.test.js::(file)"] == "passed"
    assert statuses_of(complete)[f"{A}to do"] == "skipped"
    assert causes_of(selected) == failures
    assert statuses_of(selected)[f"{A}other"] == "listed"
