"""The real golangci-lint, whose cache holds the absolute paths of the last copy that it saw."""

import os

import pytest

from helpers.projects import TOOLS, require

SOURCE = 'package x\n\n{}func F(s string) bool {{\n\treturn "a" == s\n}}\n'
LINT = "golangci-lint run --default none -E staticcheck --allow-parallel-runners"


@pytest.fixture(autouse=True)
def go(sealed_environment, monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS}/go/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    require("golangci-lint")


def test_a_fixing_linter_fixes_the_scratch_tree_and_not_the_checkout(project):
    project.commit({"go.mod": "module x\n\ngo 1.22\n", "a.go": SOURCE.format("")})
    assert b"Yoda" in project.run(*LINT.split()).stdout
    before = project.write({"a.go": SOURCE.format("// Uncommitted.\n")}).snapshot()
    scan = f"{LINT} --fix >&2; git diff; git checkout -q ."
    report = project.implement(scan=scan, verify="go build ./...", include_untested=True)
    assert (report.exit_code, report.checkout_changes) == (0, [])
    assert b's == "a"' in project.show(report.branch, "a.go")
    assert project.snapshot() == before


def test_go_install_leaves_the_users_programs(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GOPATH", str(tmp_path / "gopath"))
    main = 'package main\n\nfunc main() { _ = 1; println("1 test passed") }\n'
    project.commit({"go.mod": "module owntool\n\ngo 1.22\n", "main.go": main})
    finding = {"file": "main.go", "title": "Two", "current_code": "= 1", "suggested_fix": "= 2"}
    assert project.implement([finding], verify="go install . && owntool").verified
    assert not (tmp_path / "gopath/bin").exists()
