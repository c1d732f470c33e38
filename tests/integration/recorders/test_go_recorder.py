"""The recorder for `go test`, with the real Go."""

import os

import pytest

from wfm.checks.workspace import WorkspaceSetup, open_workspace
from wfm.git.repo import Repo

from helpers.projects import TOOLS, require
from helpers.pytest_projects import edit
from helpers.recording import record, record_in, statuses_of, who_ran

CALC = """package calc

import _ "embed"

//go:embed banner.txt
var Banner string

func Abs(n int) int {
	if n < 0 { return -n }
	return n
}

func Double(n int) int {
	switch { case n > 0: }
	return 2 * n
}

func At(items []int, n int) int { return items[n] }
"""
CALC_TEST = """package calc

import (
	"fmt"
	"os"
	"testing"
)

func TestAbs(t *testing.T) {
	t.Log("chatter")
	t.Run("é one/two", func(t *testing.T) { t.Parallel(); Abs(1) })
	t.Run("later", func(t *testing.T) { t.Skip() })
	os.ReadFile("testdata/in.txt")
	os.ReadFile("other_plan9.go")
}

func ExampleAbs() {
	fmt.Println(Abs(3))
	// Output: 3
}

func FuzzAbs(f *testing.F) {
	f.Add(1)
	f.Fuzz(func(t *testing.T, n int) {})
}

func BenchmarkAbs(b *testing.B) {}
"""
ROOT_TEST = """package m_test

import (
	"example.com/m/calc"
	"example.com/m/util"
	"testing"
)

func TestDouble(t *testing.T) {
	if calc.Double(util.One()) != 2 {
		t.Fatal("not two")
	}
}
"""
MODULE = {
    "go.mod": "module example.com/m\n\ngo 1.22\n",
    "m.go": "\ufeffpackage m\n\nfunc F() {}\n",
    "calc/types.go": "package calc\n\ntype T int\n",
    "m_test.go": ROOT_TEST,
    "calc/calc.go": CALC,
    "calc/calc_test.go": CALC_TEST,
    "calc/banner.txt": "hello",
    "calc/testdata/in.txt": "1",
    "calc/other_plan9.go": "package calc\n\nfunc Other() {}\n",
    "util/util.go": "package util\r\n\r\nfunc One() int {\r\n\treturn 1\r\n}\r\n",
    "unused/unused.go": "package unused\n\nfunc F() {}\n",
}
IN_CALC = {
    "calc::TestAbs",
    "calc::TestAbs/é_one/two",
    "calc::ExampleAbs",
    "calc::FuzzAbs",
    "calc::FuzzAbs/seed#0",
}
ALL = dict.fromkeys({*IN_CALC, ".::TestDouble"}, "passed") | {"calc::TestAbs/later": "skipped"}


def go_tests(package, *functions, imports=("testing",)):
    header = f"package {package}\n\n" + "".join(f'import "{name}"\n' for name in imports)
    return header + "".join(f"func {name}(t *testing.T) {{ {body} }}\n" for name, body in functions)


@pytest.fixture(autouse=True)
def go(sealed_environment, monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS}/go/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("GOPROXY", "off")
    # Compiling the standard library takes longer than all of these tests.
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))
    require("go")


@pytest.fixture
def workspace(project):
    project.commit(MODULE)
    repo = Repo.discover(project.root)
    with open_workspace(repo, repo.head, WorkspaceSetup(200), ["go test"]) as opened:
        opened.check_out({})
        yield opened


def test_a_complete_run_names_tests_and_sees_code_across_packages(workspace):
    run = record_in(
        workspace,
        "go vet ./... && go test -bench . -benchtime 1x ./...",
        measure=(*MODULE, "gone.py"),
    )
    assert (run.outcome, statuses_of(run)) == ("passed", ALL), run.done.output
    assert run.recording.having("passed")["calc::FuzzAbs/seed#0"].path == "calc/calc_test.go"
    assert who_ran(run, "calc/calc.go", 9, 1) == IN_CALC
    assert who_ran(run, "calc/calc.go", 9, 12) == set()
    for place in ((14, 21), (15, 1)):
        assert who_ran(run, "calc/calc.go", *place) == {".::TestDouble"}
    assert who_ran(run, "util/util.go", 4, 1) == {".::TestDouble"}
    files = run.recording.files
    assert files["calc/calc.go"].has_columns
    loaded = {path for path, file in files.items() if file.loaded_by}
    assert set(MODULE) - loaded == {"go.mod", "calc/other_plan9.go", "unused/unused.go"}
    assert files["calc/other_plan9.go"].spans == files["unused/unused.go"].spans == []
    assert files["m.go"].spans is files["calc/types.go"].spans is files["m_test.go"].spans is None
    assert "gone.py" not in files
    assert not any(word in run.done.output for word in ("coverage", "chatter", "=== RUN"))
    assert "example.com/m/util\t[no test files]" in run.done.output
    assert "ns/op" in run.done.output
    assert not run.recording.is_partial
    assert workspace.worktree.untracked("") == []


@pytest.mark.parametrize("flags", ["-covermode count", "-coverpkg=./calc -v"])
def test_the_projects_own_coverage_is_unchanged(workspace, flags):
    workspace.check_out({"m.go": b"package m\n"})
    command = f"go test {flags} -coverprofile c.out . ./calc | grep -o 'coverage.*'; sort c.out"
    run = record_in(workspace, command, measure=tuple(MODULE))
    assert "calc.go:8" in run.done.output
    assert run.done.output == workspace.run(command).output
    assert who_ran(run, "util/util.go", 4, 1) == {".::TestDouble"}
    assert statuses_of(run) == ALL


def test_cached_results_hide_no_test(workspace):
    assert "(cached)" in workspace.run("go test . && go test .").output
    assert statuses_of(record_in(workspace, "go test .")) == {".::TestDouble": "passed"}


RETRYING = """package main

import "os/exec"

func main() {
	if exec.Command("go", "test", "-json", "./calc").Run() != nil {
		exec.Command("go", "test", "-json", "-test.run=^TestFlaky$", "./calc").Run()
	}
}
"""


def test_gotestsum_is_seen_through_go_tool_and_its_retry_counts(workspace):
    flaky = 'if os.Mkdir("tried", 0o755) == nil { t.Fail() }'
    functions = ("TestFlaky", flaky), ("TestBroken", "t.Fail()")
    files = {
        "go.mod": "module example.com/m\n\ngo 1.24\n\ntool example.com/m/gotestsum\n",
        "gotestsum/main.go": RETRYING,
        "calc/calc_test.go": go_tests("calc", *functions, imports=("os", "testing")),
    }
    workspace.check_out({path: text.encode() for path, text in files.items()})
    run = record_in(workspace, "go tool gotestsum")
    assert statuses_of(run) == {"calc::TestFlaky": "passed", "calc::TestBroken": "failed"}
    twice = record_in(workspace, "rmdir calc/tried; go test -count 2 -run Flaky ./calc")
    assert statuses_of(twice) == {"calc::TestFlaky": "failed"}


def test_listing_and_selecting_obey_the_projects_own_filters(workspace):
    listed = record_in(workspace, "go test -skip Fuzz ./...", only=())
    names = [".::TestDouble", "calc::TestAbs", "calc::ExampleAbs"]
    assert statuses_of(listed) == dict.fromkeys(names, "listed")
    assert (listed.recording.is_partial, listed.recording.has_unlisted) == (True, True)

    workspace.check_out({"m_test.go": b"package m_test\n\nvar x int = ``\n"})
    only = ("calc::FuzzAbs/seed#0", "tests/test_a.py::test_b")
    run = record_in(workspace, "cd calc && go test -json ../...", only=only, on_failure="stop")
    assert statuses_of(run) == {"calc::FuzzAbs": "passed", "calc::FuzzAbs/seed#0": "passed"}
    assert run.outcome == "passed"
    assert '"Action":"pass","Package":"example.com/m/calc","Test":"FuzzAbs"' in run.done.output

    other = record_in(workspace, "go test ./... && echo next", only=only[1:])
    assert (other.done.output, other.recording.is_partial) == ("next\n", True)
    for flags in ("", "-json"):
        (broken,) = record_in(workspace, f"go test {flags} ./...", only=(".",)).recording.tests
        assert (broken.name, broken.status, broken.cause) == (".", "failed", "load error")
        assert "m_test.go:3" in broken.message


def test_each_failure_has_its_cause_and_a_crash_hides_no_test(project):
    tests = go_tests(
        "calc",
        ("TestCheck", 't.Run("sub", func(t *testing.T) { t.Error("wrong sum") })'),
        ("TestRaised", 't.Run("sub", func(t *testing.T) { At(nil, 1) })'),
        ("TestTypo", "var m map[int]int; m[0] = 1"),
        ("TestExit", "os.Exit(3)"),
        ("TestLast", ""),
        imports=("os", "testing"),
    )
    example = "func ExampleAbs() {\n\tos.Stdout.WriteString(`4`)\n\t// Output: 3\n}\n"
    start = go_tests("start", ("TestA", "")) + 'func init() { panic("no config") }\n'
    project.commit(MODULE | {"calc/calc_test.go": tests + example, "start/a_test.go": start})
    run = record(project, "go test -failfast ./calc ./start", on_failure="continue")
    failed = run.recording.having("failed")
    assert {name: test.cause for name, test in failed.items()} == {
        "calc::TestCheck": "assertion",
        "calc::TestCheck/sub": "assertion",
        "calc::TestRaised": "raised",
        "calc::TestRaised/sub": "raised",
        "calc::TestTypo": "test error",
        "calc::TestExit": "unfinished",
        "calc::ExampleAbs": "assertion",
        "start": "load error",
    }
    assert list(run.recording.having("passed")) == ["calc::TestLast"]
    assert "wrong sum" in failed["calc::TestCheck/sub"].message
    assert "got:\n4" in failed["calc::ExampleAbs"].message
    assert failed["calc::TestRaised"].message.startswith("panic: runtime error: index out")
    assert "no config" in failed["start"].message
    assert run.done.exit_code == 1
    assert "--- FAIL: TestCheck/sub" in run.done.output
    assert "wrong sum" in run.done.output


def test_a_killed_run_names_the_test_that_hung(workspace):
    hang = 'os.WriteFile("../hung", nil, 0o644); time.Sleep(time.Hour)'
    functions = ("TestPaused", "t.Parallel()"), ("TestFirst", ""), ("TestHang", hang)
    tests = go_tests("calc", *functions, imports=("os", "testing", "time"))
    workspace.check_out({"calc/calc_test.go": tests.encode()})
    wait = "until [ -e hung ] && grep -q TestHang out; do sleep 0.1; done; sleep 0.3"
    run = record_in(workspace, f"go test -v ./calc > out & {wait}", measure=("unused/unused.go",))
    assert statuses_of(run) == {"calc::TestFirst": "passed", "calc::TestHang": "failed"}
    assert run.recording.having("failed")["calc::TestHang"].cause == "unfinished"
    assert run.recording.files == {}


def test_a_workspace_of_modules_through_make_with_tags_and_subprocesses(project):
    child = """
        if os.Getenv("CHILD") != "" { lib.F(); os.Exit(7) }
        again := exec.Command(os.Args[0], "-test.run=TestChild")
        again.Env = append(os.Environ(), "CHILD=1")
        again.Run()"""
    nested = """
        out, _ := exec.Command("go", "test", "-v", "example.com/lib").Output()
        if !strings.Contains(string(out), "PASS: TestLib") { t.Fatal(string(out)) }"""
    imports = ("example.com/lib", "os", "os/exec", "strings", "testing")
    tests = go_tests("app", ("TestChild", child), ("TestNested", nested), imports=imports)
    files = {
        "Makefile": "test:\n\tgo -C 'my äpp' test -tags extra -count 2 -args -test.short\n",
        "go.work": 'go 1.22\n\nuse (\n\t"./my äpp"\n\t./lib\n)\n',
        "my äpp/go.mod": "module example.com/app\n\ngo 1.22\n",
        "my äpp/app_test.go": "//go:build extra\n\n" + tests,
        "lib/go.mod": "module example.com/lib\n\ngo 1.22\n",
        "lib/lib.go": "package lib\n\nfunc F() {\n\tprintln()\n}\n",
        "lib/lib_test.go": go_tests("lib", ("TestLib", "")),
    }
    project.commit(files)
    names = ("my äpp::TestChild", "my äpp::TestNested")
    run = record(project, "make test", only=names, measure=tuple(files))
    assert statuses_of(run) == dict.fromkeys(names, "passed"), run.done.output
    assert who_ran(run, "lib/lib.go", 4, 1) == set(names)
    assert "lib/lib_test.go" not in run.recording.files  # A test ran `go`, which may have used it.


@pytest.mark.parametrize("command", ["go vet ./...", "go build ./..."])
def test_a_check_that_runs_no_code_vouches_for_nothing(project, command):
    project.commit({"go.mod": "module m\n", "m.go": "package m\n\nvar X = 1\n"})
    report = project.implement([edit("F", "m.go", "X = 1", "X = 2")], verify=command)
    assert report.outcome == "blind"
