"""Made-up secrets of many shapes, looked for in everything that wfm commits."""

import json

import pytest

import wfm

from helpers.projects import Project

ENV = {
    ".env": 'A="commentBBB222zzz"  # a comment\n  export DSN=https://dsnDDD444zzz@o1.invalid/1\n',
    "web/.env.local": "\ufeffURL=postgres://u:urlGGG777zzz@db/x\r\nWORD=turquoise\r\n",
    ".envrc": "LONG=long0Start1AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA2Ending3zzz\n",
}
VALUES = ["commentBBB222zzz", "dsnDDD444zzz", "urlGGG777zzz", "turquoise", "long0Start"]
PRINTED = "printed-only"
TESTS = f"""
import dotenv, pytest, app
VALUES = [v for name in {list(ENV)} for v in dotenv.dotenv_values(name).values()]

@pytest.mark.parametrize("value", VALUES)
def test_value(value):
    print("-".join({PRINTED.split("-")}), VALUES)
    assert app.STRICT is False or value == "other"
"""
PYTEST = "python -m pytest -q -p no:cacheprovider"
SETTINGS = {"specs/meta/wfm.yaml": "commands: {}\n", ".gitignore": ".env*\n__pycache__\n"}
FLOW = f"""---
name: flow
version: 1.0.0
summary: x
report: [lines]
phases:
  - id: listing
    run: cat .env; printf '%s-%s' {PRINTED.replace("-", " ")}
  - id: trying
    run: "true"
    gates:
      - passes: {PYTEST}
        into: works
  - id: repair
    when: "'-only' in phases.listing.output or 'kept on' in phases.listing.output"
    output: {{lines: text}}
    gates:
      - passes: {PYTEST}
  - id: giving_up
    run: "true"
    then:
      - {{end: failed, why: "{{{{ works_complaint }}}} {{{{ phases.listing.output }}}}"}}
---
## repair
{{{{ works_complaint }}}}
"""


def objects(project):
    return project.run("git", "cat-file", "--batch-all-objects", "--batch").stdout.decode("latin-1")


def found(text, secrets=(*VALUES, "2Ending3zzz", PRINTED)):
    return [secret for secret in secrets if secret in text]


def clone(project, *options):
    project.git("clone", "-q", "--no-local", *options, ".", "../clone")
    return Project(project.root.parent / "clone")


def fix(id, old, new, title="a title", file="app.py", **more):
    return dict(id=id, file=file, title=title, current_code=old, suggested_fix=new, **more)


@pytest.fixture
def app(project):
    project.commit(SETTINGS | {"app.py": "STRICT = False\nM = 1\n", "test_app.py": TESTS})
    return project.write(ENV)


def test_implement_commits_the_failing_tests_and_shows_the_output_here(app):
    findings = [fix("B", "STRICT = False", "STRICT = True"), fix("G", "M = 1", "M = 2")]
    report = app.implement(findings, verify=PYTEST, copy=".env*")
    assert found(objects(app)) == []
    name = f"specs/meta/sessions/implement/{report.run}/implementation_failures.json"
    (failure,) = json.loads(app.show(report.branch, name))["failures"]
    assert "FAILED test_app.py::test_value[[masked]] - Assert" in failure["error_detail"]
    assert PRINTED in report.findings[0].output
    assert app.wfm("dashboard", "--out", "../page.html").returncode == 0
    assert "short test summary info" in (app.root.parent / "page.html").read_text()


def test_a_run_commits_no_output_and_goes_on_in_another_clone(app):
    app.commit({"specs/meta/flow_workflow.md": FLOW, "app.py": "STRICT = True\n"})
    app.wfm("init")
    app.wfm("start", "flow", "Use commentBBB222zzz")
    answer = json.dumps({"lines": "The password is urlGGG777zzz"}).encode()
    assert PRINTED in app.wfm("submit", "--output", "-", input=answer).stdout
    assert PRINTED in app.wfm("next", "--json").stdout
    app.wfm("remember", "Log in with urlGGG777zzz")
    app.commit()
    assert found(objects(app)) == []
    assert "test_app.py::test_value" in app.git("grep", "-h", "FAILED", "--", "specs/meta")

    other = clone(app).write(ENV)
    assert "FAILED test_app.py::test_value" in other.wfm("resume", "--yes").stdout
    for each in (app, other):
        each.write({"app.py": "STRICT = False\n"})
        now = json.loads(each.wfm("submit", "--output", "-", "--json", input=answer).stdout)
        assert (now["status"], PRINTED in now["message"]) == ("failed", each is app)
        each.commit()
        assert found(objects(each)) == []


PASSWORDS = ["swordfish", "open sesame now", "hunter22", "marmalade", "periwinkle"]
CODE = """import os
A = "swordfish"
B = 1
C = dict(x='open sesame now')
D = "postgres://u:hunter22@db"
E = "marmalade"
"""


def written(project, branch):
    """By wfm: the branch's messages and records."""
    records = project.git("grep", "-h", "", branch, "--", "specs/meta/sessions")
    return project.git("log", "--format=%B", branch) + records


def test_a_password_that_a_fix_removes_or_would_remove_is_not_in_the_record(project):
    project.commit(SETTINGS | {"app.py": CODE, "app.yml": "word: periwinkle\n"})
    findings = [
        fix("A", "swordfish", "", "Drop swordfish", verify_command="! grep swordfish app.py"),
        fix("B", "B = 1", "B = 2"),
        fix("C", "x='open sesame now'", "BAD=1", "Hard-coded 'open sesame now'"),
        fix("D", 'D = "postgres://u:hunter22@db"', "D = 1", "hunter22 is here", confidence="LOW"),
        {"id": "E", "file": "app.py", "line": 6, "title": "Possible password: 'marmalade'"},
        fix("F", "word: periwinkle", "word: $WORD", "periwinkle in settings", file="app.yml"),
    ]
    report = project.implement(findings, verify="! grep BAD app.py")
    assert [f.status for f in report.findings] == [
        *("resolved", "resolved", "failed", "skipped", "manual", "resolved")
    ]
    assert found(text := written(project, report.branch), PASSWORDS) == []
    assert "Drop [masked]" in text


def test_a_removed_password_without_quotes_is_not_in_the_record(project):
    lines = {
        "Dockerfile": ("ENV DB_PASS marmalade", "ARG DB_PASS", "marmalade in DB_PASS"),
        "db.sh": ("mysql -u root -pperiwinkle db", "mysql -u root db", "root has periwinkle"),
        "redis.conf": ("requirepass swordfish", "include pw.conf", "requirepass is swordfish"),
    }
    project.commit(SETTINGS | {file: f"{old}\n" for file, (old, *_) in lines.items()})
    findings = [fix(f"F{n}", *row, file=file) for n, (file, row) in enumerate(lines.items())]
    report = project.implement(findings, verify="true")
    assert [f.status for f in report.findings] == ["resolved"] * 3
    assert found(text := written(project, report.branch), PASSWORDS) == []
    titles = ["[masked] in DB_PASS", "root has [masked]", "requirepass is [masked]"]
    assert [title for title in titles if title not in text] == []


def test_a_password_in_prose_or_with_no_fix_is_not_in_the_record(project):
    files = {"README.md": "The password is marmalade.\nA tpyo.\n", "a.conf": "auth swordfish\n"}
    project.commit(SETTINGS | files)
    findings = [
        fix("A", "The password is marmalade.", "Ask us.", "Password marmalade", file="README.md"),
        fix("B", "A tpyo.", "A typo.", "Correct tpyo", file="README.md"),
        {"id": "C", "file": "a.conf", "line": 1, "title": "Weak password swordfish"},
    ]
    report = project.implement(findings, verify="true")
    assert [f.status for f in report.findings] == ["resolved", "resolved", "manual"]
    assert found(text := written(project, report.branch), PASSWORDS) == []
    titles = ["Password [masked]", "Correct tpyo", "Weak password [masked]"]
    assert [title for title in titles if title not in text] == []


def squashed(project, edit=str):
    project.commit(SETTINGS | {"app.py": CODE})
    project.git("switch", "-qc", "topic")
    project.commit({"app.py": edit(CODE)})
    report = project.apply([fix("A", '"swordfish"', 'os.environ["A"]'), fix("B", "B = 1\n", "")])
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", report.branch)
    project.commit({"app.py": "# new\n" + (project.root / "app.py").read_text()})


@pytest.mark.parametrize("edit", [str, "# on a branch that is gone\n{}".format])
@pytest.mark.parametrize("options", [(), ("--config", "core.autocrlf=true")])
def test_revert_finds_the_removed_text_after_a_squash_in_another_clone(project, edit, options):
    squashed(project, edit)
    other = clone(project, "--single-branch", *options)
    for id, line in (("A", '+A = "swordfish"'), ("B", "+B = 1")):
        assert line in wfm.revert(id, dry_run=True, cwd=other.root).patch


def test_revert_says_when_this_clone_lacks_the_removed_text(project):
    squashed(project)
    done = clone(project, "--depth=1").wfm("revert", "A", "--dry-run")
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (1, True)


AUDIT = """---
name: look
version: 1.0.0
summary: x
kind: analysis
phases:
  - id: look
    output: {findings: findings, summary: text}
---
## look
Look
"""


def test_an_analysis_refers_to_a_password_and_its_fix_lands_in_another_clone(project):
    project.commit(SETTINGS | {"app.py": CODE, "specs/meta/look_workflow.md": AUDIT})
    run = json.loads(project.wfm("start", "look", "x", "--json").stdout)["run"]
    finding = fix("A", 'A = "swordfish"', 'A = os.environ["A"]', "swordfish is hard-coded")
    answer = {"findings": [finding], "summary": "I found swordfish"}
    assert project.wfm("submit", "--output", "-", input=json.dumps(answer).encode()).returncode == 0
    project.commit()
    assert found(written(project, "HEAD"), PASSWORDS) == []
    other = clone(project)
    report = wfm.implement(run, no_verify=True, yes=True, cwd=other.root)
    assert b'A = os.environ["A"]\n' in other.show(report.branch, "app.py")
    assert found(written(other, report.branch), PASSWORDS) == []


def test_check_notices_a_value_of_an_env_file_and_masks_it(app):
    app.write({"b.env": f"NAME=My Wonderful Shop\nRELEASE={app.git('rev-parse', 'HEAD')}\n"})
    app.wfm("init")
    note = app.write({".cline/notes/a.md": "My Wonderful Shop is turquoise\nby urlGGG777zzz\n"})
    done = app.wfm("check")
    assert (done.returncode, (done.stdout + done.stderr).count("holds a secret")) == (1, 1)
    app.wfm("check", "--fix")
    text = (note.root / ".cline/notes/a.md").read_text()
    assert text == "My Wonderful Shop is turquoise\nby [masked]\n"


def test_the_session_of_an_agent_that_removes_a_password_commits_none_of_it(project):
    project.commit(SETTINGS | {"app.py": CODE})
    project.write({".env": "DB_PASSWORD=swordfish\n"})
    finding = {"id": "A", "file": "app.py", "title": "A secret", "current_code": 'E = "marmalade"'}
    plan = project.apply([finding], agent="self").run
    now = wfm.start("fix_findings", "Fix them", inputs={"plan": plan}, cwd=project.root)
    assert "marmalade" in now.prompt
    olds = ('"swordfish"', '"marmalade"')
    edits = [{"file": "app.py", "old": old, "new": "None"} for old in olds]
    end = wfm.submit(json.dumps({"edits": edits}), cwd=project.root)
    assert end.results["resolved"] == ["A"]
    project.commit()
    assert (
        found(written(project, "HEAD") + written(project, end.results["branch"]), PASSWORDS) == []
    )
