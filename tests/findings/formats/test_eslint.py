"""Against the real eslint, whose own `--fix` is the reference."""

import pytest

from support import require, tick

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
