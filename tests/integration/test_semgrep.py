"""Against the real semgrep."""

from helpers.projects import require

SOURCE = '\ufeffa = old("é😀") + old(2)  # both\r\nif a:\r\n    b = old(3)\r\n'
RULES = """\
rules:
  - id: no-old
    pattern: old($X)
    fix: new($X)
    message: Prefer new
    languages: [python]
    severity: ERROR
"""


def test_json_and_sarif_give_the_same_fixes_and_merge(project):
    require("semgrep")
    project.commit({"a.py": SOURCE, "rules.yaml": RULES})
    scan = (
        "semgrep",
        "scan",
        "--metrics",
        "off",
        "--disable-version-check",
        "-c",
        "rules.yaml",
        "a.py",
    )
    as_json = project.run(*scan, "--json").stdout
    as_sarif = project.run(*scan, "--sarif", "--autofix", "--dryrun").stdout
    for reports in ([as_json], [as_sarif], [as_json, as_sarif]):
        report = project.apply(*reports)
        assert [(f.severity, f.status) for f in report.findings] == [("HIGH", "resolved")] * 3
        assert project.show(report.branch, "a.py") == SOURCE.replace("old", "new").encode()
