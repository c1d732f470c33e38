"""Evidence from commands that no recorder knows: control runs, and the command's own reports."""

import pytest

from helpers.projects import by_id, require, statuses
from helpers.pytest_projects import FILES, GOOD, PYTEST, edit, evidence

SHELL = {"a/lib.sh": "x=1\n", "b/lib.sh": "x=1\n", "other.sh": "x=1\n"}
C = """\
int used(void) {
    int n = 1;
#ifdef OTHER_SYSTEM
    n = 5;
#endif
    return n;
}

int unused(void) {
    return 2;
}
"""
COUNTS = {1: 1, 2: 1, 6: 1, 9: 0, 10: 0}
LCOV = "SF:lib.c\n" + "".join(f"DA:{line},{hits}\n" for line, hits in COUNTS.items())
COBERTURA = (
    '<coverage><class filename="lib.c"><lines>'
    + "".join(f'<line number="{line}" hits="{hits}"/>' for line, hits in COUNTS.items())
    + "</lines></class></coverage>"
)


def raising(*paths):
    return [edit(path, path, "x=1", "x=2") for path in paths]


@pytest.mark.parametrize(
    "command",
    [
        "cd a && . ./lib.sh && test $x -gt 0",
        "exec 2>/dev/null; . a/lib.sh && test $x -gt 0",
        "sh -n b/lib.sh && sh -n other.sh && . a/lib.sh",
        "echo other.sh:1: warning; . a/lib.sh",
    ],
    ids=["named without its folder", "not named", "beside a syntax check", "beside a warning"],
)
def test_one_tested_file_vouches_for_no_other(project, command):
    project.commit(SHELL | {"t.sh": command})
    report = project.implement(raising(*SHELL), verify="sh t.sh")
    assert evidence(report) == dict.fromkeys(SHELL, "untested") | {"a/lib.sh": "loaded"}
    assert project.git("diff", "--name-only", "main", report.branch) == "a/lib.sh"


def test_a_c_file_that_no_test_is_built_from_is_untested(project):
    require("cc")
    source = "int main(void) {\n    int x=1;\n    return !x;\n}\n"
    project.commit({"t.c": source, "tool.c": source, "Makefile": "test:\n\tcc t.c -o t && ./t\n"})
    report = project.implement(raising("t.c", "tool.c"), verify="make test")
    assert evidence(report) == {"t.c": "loaded", "tool.c": "untested"}


@pytest.mark.parametrize(
    ("path", "command", "own"),
    [
        ("m.py", "ruff check --isolated --no-cache m.py", None),
        ("m.py", "python -m ruff check --isolated --no-cache", None),
        ("m.py", "python -m py_compile m.py", None),
        ("m.py", "grep -q x= m.py", None),
        ("m.py", (), "grep -q x=2 m.py"),
        ("m.sh", "grep -q x= *", None),
        ("m.sh", "bash -n *", None),
        ("m.sh", "/bin/sh -n * && /bin/sh -n *", None),
        ("m.sh", "true", "grep -q x=2 m.sh"),
    ],
)
def test_a_check_that_only_reads_a_file_vouches_for_nothing(project, path, command, own):
    project.commit({path: "x=1\n"})
    finding = edit("F", path, "x=1", "x=2", verify_command=own)
    report = project.implement([finding], verify=command)
    assert (report.outcome, evidence(report)) == ("blind", {"F": "untested"})


def test_a_linter_that_no_stub_reaches_vouches_for_nothing(project):
    project.commit({"a.json": '"x=1"\n'})
    assert project.implement(raising("a.json"), verify="python -m json.tool *").outcome == "blind"


@pytest.mark.parametrize(
    ("script", "level"),
    [("import m", "executed"), ("exec(open('m.py').read())", "loaded")],
)
def test_a_script_that_runs_the_file_vouches_for_it(project, script, level):
    project.commit({"m.py": "x=1\n", "check.py": script})
    report = project.implement(raising("m.py"), verify="python check.py")
    assert (report.verified, evidence(report)) == (True, {"m.py": level})


def test_a_lint_step_before_the_tests_vouches_for_nothing(project):
    recipe = f"test:\n\tpython -m json.tool linted.json\n\truff check -n --select E9\n\t{PYTEST}\n"
    reads = "def test_data():\n    assert open('read.json').read()\n"
    files = {"read.json": '"x=1"\n', "linted.json": '"x=1"\n', "linted.py": "x=1\n"}
    project.commit(FILES | files | {"Makefile": recipe, "test_data.py": reads})
    report = project.implement([GOOD, *raising(*files)], verify="make test")
    assert evidence(report) == dict.fromkeys(files, "untested") | {
        "good": "executed",
        "read.json": "loaded",
    }


def test_tests_that_need_a_linter_do_not_seem_to_load_every_file(project):
    project.commit(SHELL)
    report = project.implement(raising("other.sh"), verify="ruff --version | grep -q ruff")
    assert report.outcome == "blind"


@pytest.mark.parametrize(("name", "text"), [("lcov.info", LCOV), ("coverage.xml", COBERTURA)])
def test_a_coverage_report_gives_lines_and_only_those_that_it_counts(project, name, text):
    project.commit({"lib.c": C, "template": text})
    findings = [
        edit("run", "lib.c", "int n = 1;", "int n = 3;"),
        edit("not compiled", "lib.c", "n = 5;", "n = 6;"),
        edit("not run", "lib.c", "return 2;", "return 4;"),
    ]
    report = project.implement(findings, verify=f"cp template {name}")
    assert evidence(report) == {"run": "executed", "not compiled": "loaded", "not run": "untested"}


def test_a_coverage_report_that_the_command_did_not_write_shows_nothing(project):
    project.commit({"lib.c": C, "lcov.info": LCOV})
    findings = [edit("F", "lib.c", "int n = 1;", "int n = 3;")]
    assert project.implement(findings, verify="test -s lcov.info").outcome == "blind"


def test_a_junit_report_names_the_tests_that_fail_or_vanish(project):
    script = """\
{ echo '<testsuite>'
  for name in a b c; do
    case $(cat $name.txt) in
      gone) ;;
      x=?) echo "<testcase name='$name'/>" ;;
      *) echo "<testcase name='$name'><failure/></testcase>" ;;
    esac
  done
  echo '</testsuite>'; } > junit.xml
"""
    project.commit({"t.sh": script} | {f"{name}.txt": "x=1\n" for name in "abc"})
    texts = {"a": "x=2", "b": "wrong", "c": "gone"}
    findings = [edit(name, f"{name}.txt", "x=1", text) for name, text in texts.items()]
    report = project.implement(findings, verify="sh t.sh")
    assert statuses(report) == {"a": "resolved", "b": "failed", "c": "failed"}
    assert by_id(report, "a").evidence == "loaded"
    assert by_id(report, "b").reason == "`sh t.sh` newly fails b"
    assert by_id(report, "c").reason == "`sh t.sh` no longer runs c"


@pytest.mark.parametrize(
    ("path", "source", "script"),
    [
        ("m.c", "int main(void) {\n    int x=1;\n    return !x;\n}\n", "cc m.c -o m"),
        ("m.sh", "#!/bin/sh\nx=1\nexit 0\n", "/bin/sh -n m.sh"),
        ("m.pl", "$x=1;\n", "perl -w -c m.pl"),
        ("m.java", "int x=1;\n", "cc -fsyntax-only -x c m.java"),
        ("m.json", '["x=1"]\n', "python -c 'import json, sys; json.load(sys.stdin)' < m.json"),
    ],
)
def test_a_script_that_only_compiles_or_parses_a_file_is_no_test(project, path, source, script):
    require(script.split()[0])
    project.commit({path: source, "check.sh": script, ".gitignore": "m\n"})
    report = project.implement(raising(path), verify="sh check.sh")
    assert (report.outcome, evidence(report)) == ("blind", {path: "untested"})


@pytest.mark.parametrize(
    ("path", "source", "script"),
    [
        ("m.sh", "#!/bin/sh\nx=1\nexit 0\n", "sh m.sh"),
        ("m.pl", "$x=1;\nexit 0;\n", "perl m.pl"),
        ("m.h", "#ifndef M\n#define M\nint x=1;\n#endif\n", "cc -Wall -Werror t.c -o m && ./m"),
        ("m.java", "int x=1;\n", "cc -fsyntax-only -x c m.java && echo 'Tests run: 2'"),
        ("m.json", '["x=1"]\n', "python -c 'import json; json.load(open(0))[0]' < m.json"),
    ],
)
def test_a_script_that_runs_or_uses_a_file_loads_it(project, path, source, script):
    require(script.split()[0])
    test = '#include "m.h"\n#include "m.h"\nint main(void) { return !x; }\n'
    project.commit({path: source, "t.c": test, "check.sh": script, ".gitignore": "m\n"})
    report = project.implement(raising(path), verify="sh check.sh")
    assert (report.verified, evidence(report)) == (True, {path: "loaded"})


def test_compiling_a_file_before_the_tests_does_not_load_it(project):
    require("cc")
    project.commit(FILES | {"tool.c": "int x=1;\n"})
    report = project.implement(raising("tool.c"), verify=f"cc -fsyntax-only tool.c && {PYTEST}")
    assert evidence(report) == {"tool.c": "untested"}
