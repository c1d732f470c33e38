"""`--fixer` with each real program: it fixes one thing, and its second run is no failure."""

import os

import pytest

from wfm import InputError
from wfm.findings import tools

from helpers.projects import TOOLS, require

GO_MOD = {"go.mod": "module x\n\ngo 1.22\n"}
YODA = 'package x\n\nfunc F(s string) bool {\n\treturn "a" == s\n}\n'
GOLANGCI = "version: '2'\nlinters:\n  default: none\n  enable: [staticcheck]\n"
GOLANGCI += "run:\n  allow-parallel-runners: true\n"
AST_GREP = {
    "sgconfig.yml": "ruleDirs: [rules]\n",
    "rules/let.yml": "id: let\nlanguage: js\nrule: {pattern: var $A = $B}\nfix: let $A = $B\n",
}
CLANG_TIDY = {".clang-tidy": "Checks: -*,modernize-use-nullptr\n", "compile_flags.txt": "-xc++\n"}
CASES = {
    "pyupgrade": ({}, "a.py", "class A(object):\n    pass\n", "class A:"),
    "codespell": ({}, "a.md", "Recieve it. Not ans.\n", "Receive it"),
    "isort": ({}, "a.py", "import sys\nimport os\n", "import os\nimport sys"),
    "black": ({}, "a.py", "x=1\n", "x = 1"),
    "prettier": ({}, "a.js", "f( 1 )\n", "f(1);"),
    "biome": ({}, "a.js", "let a = 1;\nif (a == f()) f(a);\n", "const a"),
    "golangci-lint": ({**GO_MOD, ".golangci.yml": GOLANGCI}, "a.go", YODA, 's == "a"'),
    "go-fix": (GO_MOD, "a.go", "package x\n\nvar A interface{}\n", "var A any"),
    "gofmt": (GO_MOD, "a.go", "package x\n\nvar A=1\n", "var A = 1"),
    "clang-tidy": (CLANG_TIDY, "a.cpp", "int *p = 0;\n", "p = nullptr"),
    "ast-grep": (AST_GREP, "a.js", "var a = 1\n", "let a = 1"),
}


@pytest.fixture(autouse=True)
def programs(sealed_environment, monkeypatch):
    folders = (f"{TOOLS}/{name}/bin" for name in ("go", "fixers", "python-fixers"))
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *folders]))
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("GOCACHE", f"{TOOLS}/go-cache")


def fixer(name):
    tool = tools.named(name)
    require(tool.program.split()[0])
    return tool.fixer


@pytest.mark.parametrize("name", CASES)
def test_the_tools_edit_lands(project, name):
    settings, path, source, fixed = CASES[name]
    project.commit({**settings, path: source})
    report = project.apply(fixer=fixer(name))
    assert fixed.encode() in project.show(report.branch, path)
    assert {(f.category, f.file_path, f.status) for f in report.findings} == {
        (name, path, "resolved")
    }
    assert report.warnings == []


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("biome", {"biome.json": '{"nope": 1}'}),
        ("prettier", {".prettierrc": "{"}),
        ("golangci-lint", {**GO_MOD, ".golangci.yml": "version: '9'\n"}),
        ("ast-grep", {"sgconfig.yml": "ruleDirs: 1\n"}),
    ],
)
def test_bad_settings_are_an_error(project, name, settings):
    project.commit({**settings, "a.js": "f(1);\n"})
    with pytest.raises(InputError, match="changed nothing") as caught:
        project.apply(fixer=fixer(name))
    assert caught.value.detail


def test_with_no_arguments_golangci_lint_names_its_rules(project):
    require("golangci-lint")
    project.commit({**GO_MOD, ".golangci.yml": GOLANGCI, "a.go": YODA})
    assert [(f.category, f.status) for f in project.apply().findings] == [("ST1017", "resolved")]
