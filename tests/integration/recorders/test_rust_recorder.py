"""The recorder for `cargo test`, with the real cargo, rustdoc and LLVM."""

import contextlib
import os

import pytest

from wfm.checks.recorders.rust import RustRecorder
from wfm.checks.recording import Recording
from wfm.checks.workspace import WorkspaceSetup, open_workspace
from wfm.git.repo import Repo

from helpers.projects import TOOLS, require
from helpers.recording import record_in, statuses_of, who_ran

LIB = """#![doc = include_str!("../README.md")]
pub mod limits;
mod util;

/// ```
/// assert_eq!(calc::first(&[1]), 1);
/// ```
/// ```compile_fail
/// calc::first();
/// ```
pub fn first<T: Copy>(items: &[T]) -> T {
    #[allow(unused)]
    let item = items[0]; item
}

pub fn abs(n: i32) -> i32 {
    if n < 0 { return -n; }
    loop {
        if n >= 0 { break; }
    }
    let _unused = || n + 1;
    n
}
"""
UTIL = """\ufeff#[cfg(test)]\r
mod tests {\r
    #[test]\r
    fn positive() {\r
        assert_eq!(crate::abs(1), 1);\r
    }\r
    #[test]\r
    #[should_panic(expected = "boom")]\r
    fn panics() { panic!("boom") }\r
    #[test]\r
    #[ignore = "too\\nslow"]\r
    fn slow() {}\r
}\r
"""
API = """#[test]
fn program() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_calc"));
    assert!(command.env_clear().status().unwrap().success());
}
"""


def manifest(name, more="", edition=2021):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{more}'


CRATE = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": manifest("calc", '[[test]]\nname = "own"\nharness = false\n'),
    "README.md": "```\nlet _ = calc::limits::MAX;\n```\n",
    "src/lib.rs": LIB,
    "src/util.rs": UTIL,
    "src/limits.rs": "pub const MAX: i32 = 1;\n",
    "src/orphan.rs": "pub fn f() {}\n",
    "src/main.rs": 'fn main() {\n    println!("test fake ... ok");\n}\n',
    "tests/api.rs": API,
    "tests/own.rs": 'fn main() { println!("own harness"); }\n',
}
UNIT = {"src/lib.rs::util::tests::positive", "src/lib.rs::util::tests::panics"}
DOCTESTS = {
    "src/lib.rs::(doctest 1)",
    "src/lib.rs::first (doctest 1)",
    "src/lib.rs::first (doctest 2)",
}
PASSING = {*UNIT, *DOCTESTS, "tests/api.rs::program", "tests/own.rs::main"}
ALL = dict.fromkeys(PASSING, "passed") | {"src/lib.rs::util::tests::slow": "skipped"}


@pytest.fixture(autouse=True)
def cargo(sealed_environment):
    require("cargo")


@pytest.fixture
def llvm(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{TOOLS}/llvm/bin")
    require(f"{TOOLS}/llvm/bin/llvm-cov")


@pytest.fixture
def open_tree(project):
    with contextlib.ExitStack() as stack:

        def opened(files):
            project.commit(files)
            repo = Repo.discover(project.root)
            opening = open_workspace(repo, repo.head, WorkspaceSetup(200), ["cargo test"])
            workspace = stack.enter_context(opening)
            workspace.check_out({})
            return workspace

        yield opened


def test_a_crate_is_listed_measured_and_probed_with_one_build(llvm, open_tree):
    workspace = open_tree(CRATE)
    listed = record_in(workspace, "cargo test", only=())
    assert statuses_of(listed) == dict.fromkeys(ALL, "listed"), listed.done.output
    assert (listed.recording.is_partial, listed.recording.has_unlisted) == (True, False)
    assert "own harness" not in listed.done.output

    run = record_in(workspace, "cargo test && target/debug/calc", measure=tuple(CRATE))
    assert (run.outcome, statuses_of(run)) == ("passed", ALL), run.done.output
    assert not any(word in run.done.output for word in ("Compiling", "logfile", '"reason"'))
    assert {run.recording.having("passed")[name].path for name in UNIT} == {"src/util.rs"}
    assert {test.name for test in run.recording.tests if test.is_doctest} == DOCTESTS
    assert who_ran(run, "src/lib.rs", 12, 4) == DOCTESTS
    for line in (17, 18, 21, 22):
        assert who_ran(run, "src/lib.rs", line, 4) == UNIT
    assert who_ran(run, "src/lib.rs", 17, 15) == who_ran(run, "src/lib.rs", 21, 21) == set()
    assert who_ran(run, "src/lib.rs", 6, 4) == who_ran(run, "src/lib.rs", 2) == set()
    assert who_ran(run, "src/util.rs", 5, 8) == UNIT
    assert who_ran(run, "src/main.rs", 2, 4) == {"tests/api.rs::program"}
    files = run.recording.files
    assert (files["src/orphan.rs"].loaded_by, files["src/orphan.rs"].spans) == (0, [])
    for path in ("src/limits.rs", "README.md"):
        assert files[path].loaded_by
        assert files[path].spans is None
    assert list(workspace.path.rglob("*.profraw")) == []

    only = ("src/lib.rs::util::tests::panics", "src/lib.rs::first (doctest 1)", "a.py::test_b")
    moved = {"src/lib.rs": LIB.replace("mod util;", "mod util;\n\n").encode()}
    workspace.check_out(moved | {"tests/api.rs": b"fn broken("})
    probe = record_in(workspace, "cargo test -q", only=only, on_failure="stop")
    assert (probe.outcome, statuses_of(probe)) == ("passed", dict.fromkeys(only[:2], "passed"))
    other = record_in(workspace, "cargo test && echo next", only=only[2:])
    assert (other.done.output, other.recording.is_partial) == ("next\n", True)


FAILING = """
pub fn at(n: usize) -> u8 { [1][n] }
/// ```
/// assert_eq!(calc::at(0), 2);
/// ```
/// ```
/// calc::not_yet();
/// ```
pub struct Doc;
#[cfg(test)]
mod tests {
    #[test] fn check() { assert_eq!(super::at(0), 2); }
    #[test] fn raised() { super::at(1); }
    #[test] fn typo() { let none = [0u8; 0].to_vec(); let _ = 1 / none.len(); }
    #[test] #[should_panic] fn calm() {}
    #[test] fn error() -> Result<(), u8> { Err(1) }
}
"""
CRASHING = "#[test] fn a() {}\n#[test] fn b() { std::process::abort() }\n#[test] fn c() {}\n"


def test_each_failure_has_its_cause_and_hides_no_other_test(open_tree):
    files = {"src/lib.rs": FAILING, "tests/crash.rs": CRASHING, "tests/new.rs": "use calc::nope;"}
    workspace = open_tree(files | {"Cargo.toml": manifest("calc")})
    run = record_in(workspace, "cargo test -q -- --test-threads 1", on_failure="continue")
    failed = run.recording.having("failed")
    assert {name: test.cause for name, test in failed.items()} == {
        "src/lib.rs::tests::check": "assertion",
        "src/lib.rs::tests::raised": "raised",
        "src/lib.rs::tests::typo": "test error",
        "src/lib.rs::tests::calm": "assertion",
        "src/lib.rs::tests::error": "raised",
        "src/lib.rs::Doc (doctest 1)": "assertion",
        "src/lib.rs::Doc (doctest 2)": "missing name",
        "tests/crash.rs::b": "unfinished",
        "tests/new.rs": "load error",
    }, run.done.output
    assert list(run.recording.having("passed")) == ["tests/crash.rs::a", "tests/crash.rs::c"]
    assert failed["src/lib.rs::tests::check"].message.startswith("assertion `left == right`")
    assert "calc::nope" in failed["tests/new.rs"].message
    assert "calc::nope" in run.done.output
    assert run.done.exit_code == 101

    uncaptured = record_in(workspace, "cargo test --lib raised -- --nocapture")
    assert [(test.name, test.cause) for test in uncaptured.recording.tests] == [
        ("src/lib.rs::tests::raised", "raised")
    ]
    (broken,) = record_in(workspace, "cargo test", only=("tests/new.rs",)).recording.tests
    assert (broken.name, broken.cause) == ("tests/new.rs", "load error")


CORE = """/// ```
/// core_lib::stop();
/// ```
/// ```should_panic
/// panic!();
/// ```
pub fn stop() {
    std::process::exit(0);
}
pub fn two() -> u8 {
    2
}
"""
APP = """#[cfg(all(feature = "extra", from_config))]
#[test]
fn two() { assert_eq!(core_lib::two(), 2); }
"""
DEPENDS = '[features]\nextra = []\n[dependencies]\ncore-lib = { path = "../core" }\n'
WORKSPACE = {
    "Makefile": "test:\n\tcd 'my räst' && cargo test --workspace --all-features\n",
    "my räst/.cargo/config.toml": '[build]\nrustflags = ["--cfg", "from_config"]\n',
    "my räst/Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["the app", "core", "idle"]\n',
    "my räst/the app/Cargo.toml": manifest("app", DEPENDS),
    "my räst/the app/build.rs": "fn main() {}\n",
    "my räst/the app/src/lib.rs": APP,
    "my räst/core/Cargo.toml": manifest("core-lib", edition=2024),
    "my räst/core/src/lib.rs": CORE,
    "my räst/idle/Cargo.toml": manifest("idle"),
    "my räst/idle/src/lib.rs": "pub fn f() {}\n",
}
IN_APP = "my räst/the app/src/lib.rs::two"
IN_CORE = {f"my räst/core/src/lib.rs::stop (doctest {n})" for n in (1, 2)}


def test_a_workspace_in_a_subfolder_through_make(llvm, open_tree):
    assert RustRecorder.sees_lines()
    run = record_in(open_tree(WORKSPACE), "make test", measure=tuple(WORKSPACE))
    assert statuses_of(run) == dict.fromkeys({IN_APP, *IN_CORE}, "passed"), run.done.output
    assert who_ran(run, "my räst/core/src/lib.rs", 8, 4) == IN_CORE
    assert who_ran(run, "my räst/core/src/lib.rs", 11, 4) == {IN_APP}
    assert not run.recording.files["my räst/idle/src/lib.rs"].loaded_by
    assert "my räst/the app/build.rs" not in run.recording.files


def test_the_projects_own_profiles_stay_and_files_are_then_only_loaded(llvm, open_tree):
    workspace = open_tree(CRATE)
    command = "RUSTFLAGS=-Cinstrument-coverage cargo test --lib && ls *.profraw"
    run = record_in(workspace, command, measure=tuple(CRATE))
    assert run.outcome == "passed", run.done.output
    assert len(list(workspace.path.glob("*.profraw"))) == 1
    files = {path: (bool(f.loaded_by), f.spans) for path, f in run.recording.files.items()}
    loaded = ("src/lib.rs", "src/util.rs", "src/limits.rs", "README.md")
    unused = ("src/orphan.rs", "src/main.rs", "tests/api.rs", "tests/own.rs")
    assert files == dict.fromkeys(loaded, (True, None)) | {path: (False, []) for path in unused}


def test_a_projects_own_runner_and_a_cargo_that_a_test_starts_are_left_alone(open_tree):
    workspace = open_tree(CRATE)
    runner = """--config 'target."cfg(unix)".runner = "env"'"""
    run = record_in(workspace, f"cargo test --lib {runner}", only=(), measure=tuple(CRATE))
    assert "2 passed" in run.done.output
    assert run.recording == Recording()

    test = b"import os\ndef test_cargo():\n    assert os.system('cargo test --lib') == 0\n"
    workspace.check_out({"test_it.py": test})
    run = record_in(workspace, "pytest -s", only=("test_it.py::test_cargo",))
    assert "2 passed" in run.done.output
    assert statuses_of(run) == {"test_it.py::test_cargo": "passed"}
