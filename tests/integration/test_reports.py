"""Reports from the real tools. Each must give the files that the tool's own fixing gives."""

import os

import pytest

from helpers.projects import TOOLS, require, statuses

GO_MOD = {"go.mod": "module x\n\ngo 1.22\n"}


@pytest.fixture(autouse=True)
def programs(sealed_environment, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{TOOLS}/go/bin:{TOOLS}/fixers/bin")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))


def agree(project, files, scan, fix, *, saved=False):
    require(scan.split()[0])
    project.commit({path: text.encode() for path, text in files.items()})
    if saved:
        report = project.apply(project.run("sh", "-c", scan).stdout)
    else:
        report = project.apply(scan=scan)
    project.run("sh", "-c", fix)
    assert project.git("diff", "--name-only")
    assert project.git("diff", report.branch, "--", *files) == ""
    return report


def test_golangci_lint(project):
    code = 'package x\n\n// é😀 recieve\nfunc F(s string) bool {\n\treturn "é😀" == s\n}\n'
    lint = "golangci-lint run --default none -E staticcheck,misspell --allow-parallel-runners"
    scan = f"{lint} --output.json.path stdout"
    report = agree(project, GO_MOD | {"a.go": code}, scan, f"{lint} --fix")
    assert {(f.category, f.line_start) for f in report.findings} == {("misspell", 3), ("ST1017", 5)}


def test_golangci_lint_with_replacements(project):
    code = 'package x\n\n// é😀 recieve\nfunc F() string {\n\n\treturn   "é"\n}\n'
    lint = f"{TOOLS}/golangci-lint-1/bin/golangci-lint run --allow-parallel-runners"
    lint += " --disable-all -E misspell,gofmt,whitespace"
    agree(
        project, GO_MOD | {"a.go": code}, f"{lint} --out-format json", f"{lint} --fix", saved=True
    )


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("option", ["-json", "-diff"])
def test_go_fix(project, option, saved):
    code = "package x\n\n// é😀\nfunc F(v interface{}) {}\n" + "\nfunc _() {}\n" * 5
    files = {
        "a.go": f"{code}\nfunc G(v interface{{}}) {{}}\n",
        "b/b.go": code,
        "c/c.go": "package c\n",
    }
    agree(project, GO_MOD | files, f"go fix {option} ./...", "go fix ./...", saved=saved)


def test_go_vet(project):
    code = "package x\n\n// é😀\nfunc F(n int) string {\n\treturn string(rune(n))\n}\n"
    code += "\nfunc G(n int) int {\n\tn = n\n\treturn n\n}\n"
    files = GO_MOD | {"a.go": code, "a_test.go": "package x\n"}
    report = agree(project, files, "go vet -json ./...", "go vet -fix ./...")
    assert [(f.category, f.line_start) for f in report.findings] == [("assign", 9)]


@pytest.mark.parametrize("saved", [False, True])
def test_clang_tidy(project, saved):
    code = '\ufeff#include "h.h"\r\nint *f() { auto s = "é😀"; bool b = 1; return 0; }\r\n'
    files = {"a.cpp": code, "b.cpp": '#include "h.h"\n', "h.h": "\ninline int *g() { return 0; }\n"}
    checks = "-*,modernize-use-nullptr,modernize-use-bool-literals"
    tidy = f"clang-tidy '-checks={checks}' -header-filter=. a.cpp b.cpp"
    report = agree(project, files, f"{tidy} --export-fixes=- --", f"{tidy} --fix --", saved=saved)
    places = sorted((f.file_path, f.line_start) for f in report.findings)
    assert places == [("a.cpp", 2), ("a.cpp", 2), ("h.h", 2)]


def test_clang_tidy_on_code_that_does_not_compile(project):
    require("clang-tidy")
    project.commit({"a.cpp": "int *f() { return 0; }\nint g() { return missing; }\n"})
    report = project.apply(
        scan="clang-tidy -checks=modernize-use-nullptr --export-fixes=- a.cpp --"
    )
    assert report.branch is None
    assert any("does not compile" in warning for warning in report.warnings)


@pytest.mark.parametrize("style", ["pretty", "stream", "compact"])
def test_ast_grep(project, style):
    code = (
        '\ufeffprint("é😀", len(a) == 0)\r\nif b:\r\n    print("é😀", len(b) == 0, len(c) == 0)\r\n'
    )
    run = "ast-grep run -p 'len($A) == 0' -r 'not $A' -l py ."
    report = agree(project, {"a.py": code}, f"{run} --json={style}", f"{run} -U", saved=True)
    assert [finding.line_start for finding in report.findings] == [1, 3, 3]


def test_an_ast_grep_rule_whose_fix_reaches_beyond_the_match(project):
    rule = "id: no-b\nlanguage: js\nmessage: No b\nrule: {kind: pair, regex: ^b}\n"
    rule += "fix: {template: '', expandEnd: {regex: ','}}\n"
    files = {"r.yml": rule, "a.js": 'x = { a: "é😀", b: 2, c: 3 };\n'}
    scan = "ast-grep scan -r r.yml"
    require("ast-grep")
    project.commit(files)
    report = project.apply(scan=f"{scan} --json")
    assert project.show(report.branch, "a.js").decode() == 'x = { a: "é😀",  c: 3 };\n'


@pytest.mark.parametrize("reporter", ["rdjson", "sarif"])
def test_biomes_reports_have_no_fixes_and_name_the_fixer(project, reporter):
    require("biome")
    project.commit({"a.js": "let a = 1;\nconsole.log(a);\n"})
    report = project.apply(scan=f"biome lint --reporter={reporter} a.js")
    assert list(statuses(report).values()) == ["manual"]
    assert any("--fixer 'biome check --write'" in warning for warning in report.warnings)
