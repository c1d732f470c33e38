"""Against the real eslint, whose own `--fix` is the reference."""

import pytest

import wfm

from helpers.projects import by_id, change, require, statuses, tick

SOURCE = '\ufeffconst a = "😀"; if (!!a) { console.log(a) }\r\nif (a == 1) { console.log(a); }\r\n'
RULES = '{"no-extra-boolean-cast": 2, "semi": 1, "unicode-bom": 2}'


@pytest.fixture
def eslint(project):
    require("eslint")
    project.commit({"a.js": SOURCE})
    return lambda rules, *args: (
        project.run("eslint", "--no-config-lookup", "--rule", rules, *args, "a.js").stdout
    )


def test_a_report_gives_the_bytes_that_eslint_itself_writes(project, eslint):
    report = project.apply(eslint(RULES, "-f", "json"))
    eslint(RULES, "--fix")
    assert [(f.confidence, f.status) for f in report.findings] == [("HIGH", "resolved")] * 3
    assert project.show(report.branch, "a.js") == (project.root / "a.js").read_bytes()


def test_a_suggestion_follows_the_source_that_the_report_carries(project, eslint):
    scanned = project.report(eslint('{"eqeqeq": 2}', "-f", "json"))
    tick()
    moved = SOURCE.replace("\r\nif", "\r\n// new\r\nif")
    project.commit({"a.js": moved})
    report = project.apply(scanned)
    assert report.findings[0].confidence == "MEDIUM"
    assert project.show(report.branch, "a.js") == moved.replace("==", "===").encode()


def test_warnings_count_even_when_the_linter_exits_with_zero(project):
    require("eslint")
    project.with_values().commit({"a.js": "var a = 1\nlet b = 2\nlet c = 3\n"})
    findings = [
        change(0, file_path="a.js", current_code="let b", suggested_fix="var b"),
        change(1, file_path="a.js", current_code="let c", suggested_fix="const c"),
    ]
    report = project.implement(
        findings, verify="node a.js", no_worse="eslint --no-config-lookup --rule 'no-var: 1' a.js"
    )
    assert statuses(report) == {"F0": "failed", "F1": "resolved"}


def fix(id, path, old, new):
    return {"id": id, "title": id, "file": path, "current_code": old, "suggested_fix": new}


def test_eslint_says_which_of_its_findings_are_errors(project):
    require("eslint")
    project.commit({"a.js": "let a = 1;\nlet b = 2;\nlet c = 3;\nb = a + c;\n"})
    audit = [fix("B", "a.js", "let b", "const b"), fix("C", "a.js", "let c", "var c")]
    rules = """'{"no-const-assign": 2, "no-var": 1}'"""
    report = project.apply(audit, scan=f"eslint --no-config-lookup --rule {rules} -f json a.js")
    assert (by_id(report, "B").status, by_id(report, "C").status) == ("failed", "resolved")
    assert report.warnings == ["the fixes leave 1 new finding: no-var (1)"]


def test_a_test_script_that_lints_first_verifies_the_fixes_of_what_it_fails_on(project):
    require("eslint")
    require("npm")
    project.commit(
        {
            "package.json": '{"scripts": {"test": "eslint . && node --test"}}\n',
            "eslint.config.js": 'module.exports = [{rules: {"no-var": 2}}];\n',
            "a.js": "var a = 1;\nmodule.exports = a;\n",
            "a.test.js": 'require("node:test")("one", () => {\n'
            '  require("node:assert").equal(require("./a.js"), 1);\n});\n',
        }
    )
    whole = wfm.implement(cwd=project.root, yes=True, verify="npm test")
    assert whole.outcome == "unverifiable"

    report = wfm.implement(cwd=project.root, yes=True)
    (fixed,) = report.findings
    assert (fixed.status, fixed.evidence) == ("resolved", "executed")
    assert "a linter fails in `npm test` before any fix" in report.warnings[-1]

    project.git("merge", report.branch)
    assert wfm.revert(fixed.id, cwd=project.root).verified


def test_the_indentation_that_a_fix_needs_is_in_its_commit(project):
    require("eslint")
    source = "function f(a) {\n  if (a) {\n    return 1;\n  } else {\n    g();\n    h();\n  }\n}\n"
    project.commit({"a.js": source})
    rules = """'{"no-else-return": 2, "indent": [2, 2]}'"""
    report = project.apply(scan=f"eslint --no-config-lookup --rule {rules} -f json a.js")
    assert {f.category for f in report.having("resolved")} == {"no-else-return", "indent"}
    (commit,) = report.commits
    assert commit.subject.endswith("(no-else-return)")
    assert b"\n  g();\n  h();\n" in project.show(commit.id, "a.js")
