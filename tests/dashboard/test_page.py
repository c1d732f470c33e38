"""The page as a whole: where it goes, what it leaves alone, and what it keeps out."""

import json
import shutil
from pathlib import Path

import pytest
from dashboard.reading import Page

import wfm
from wfm import write_dashboard

from helpers.projects import CHECKOUT, change
from helpers.runs import RunDriver, define

ONE_STEP = "phases: [{id: work, attempts: 2, gates: [passes: sh step.sh]}]"


def test_an_empty_page_offers_one_first_step_which_works(project):
    for step in ("init", "workflows"):
        page = Page(project)
        assert page["overview"].startswith("Nothing has run yet")
        assert page["start"].endswith(f"wfm {step}")
        assert page.source.count('class="command"') == 1
        assert page.result.warnings == []
        assert project.wfm(step).returncode == 0


def test_by_default_it_changes_nothing_in_the_repository_and_says_where_the_page_is(project):
    wfm.init(cwd=define(project.write({"step.sh": "true"}), ONE_STEP).root)
    RunDriver(project).do("work")
    before = project.snapshot()
    done = project.wfm("dashboard", cwd="specs")
    path = Path(json.loads(project.wfm("dashboard", "--json").stdout)["path"])
    assert done.stdout == f"Wrote {path}\nOpen {path.as_uri()}\n"
    assert path.is_relative_to(Path.home())
    assert project.snapshot() == before


def test_out_is_relative_to_where_the_command_is_typed(project):
    project.write({"src/a": ""})
    done = project.wfm("dashboard", "--out", "new folder/é.html", "--json", cwd="src")
    assert json.loads(done.stdout)["path"] == str(project.root / "src/new folder/é.html")
    assert (project.root / "src/new folder/é.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("out", "cause"), [("src", "not a regular file"), ("src/a/b", "cannot be")]
)
def test_a_place_that_cannot_take_it_is_named(project, out, cause):
    with pytest.raises(wfm.InputError, match=cause):
        write_dashboard(out=out, cwd=project.write({"src/a": "mine"}).root)
    assert (project.root / "src/a").read_text() == "mine"


def test_whatever_anyone_wrote_stays_text(project):
    markup = "</pre></title>\"'><img src=x onerror=f()>{{7*7}}"
    define(project.with_values(), ONE_STEP).commit({"said": markup, "step.sh": "cat said; false"})
    wfm.init(cwd=project.root)
    wfm.set_focus(markup, cwd=project.root)
    RunDriver(project, request=f"{markup} \u202e").do("work")
    project.implement([change(0, markup, title=markup, category=markup)])
    page = Page(project)
    assert [name for name in ("runs", "findings", "memory") if markup not in page[name]] == []
    assert not [tag for tag, attributes in page.tags if tag == "img" or "onerror" in attributes]
    assert "\u202e" not in page.source


def test_it_holds_no_secret_and_no_path_of_this_machine(project, monkeypatch, tmp_path):
    define(project.with_values(), ONE_STEP).commit({"step.sh": "echo ~/notes $PWD/src; false"})
    # Neither was known as a secret when it went on record.
    RunDriver(project, request=f"{'x' * 130} early-sesame in {Path.home()}/other/a.py").do("work")
    project.implement([change(0, "later-sesame")])
    monkeypatch.setenv("DEPLOY_TOKEN", "early-sesame")
    page = Page(project.write({".env": "DB_PASSWORD=later-sesame\n"}))
    assert '+v0 = "[masked]"' in page["findings"]
    assert "[masked] in ~/other/a.py" in page["runs"]
    assert [word for word in ("early-", "sesame", tmp_path.name) if word in page.source] == []


@pytest.mark.parametrize("is_over", [True, False])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda log: b"<<<<<<< ours\n" + log, "damaged record"),
        (lambda log: log[40:], "damaged record"),
        (lambda log: log.replace(b"Spoilt", b"Edited"), "the event log is broken"),
        (lambda log: log.replace(b'"format":2', b'"format":99'), "upgrade wfm"),
    ],
)
def test_a_damaged_run_gives_a_note_and_the_others_are_shown(project, damage, cause, is_over):
    define(project, "phases: [{id: work}]")
    sound, spoilt = RunDriver(project), RunDriver(project, request="Spoilt")
    if is_over:
        spoilt.do("work")
    log = next(spoilt.folder.glob("events-*"))
    log.write_bytes(damage(log.read_bytes()))
    page = Page(project)
    assert len(page.result.warnings) == 1
    assert spoilt.id in page["damage"]
    assert cause in page["damage"]
    assert f"run-{sound.id}" in page


def test_the_records_of_the_first_release_are_shown(project):
    for sample in ("format-1/bank", "format-1/runs"):
        shutil.copytree(CHECKOUT / "tests/samples" / sample, project.root, dirs_exist_ok=True)
    project.commit()
    page = Page(project)
    runs = [folder.name for folder in project.root.glob("specs/meta/sessions/*/*")]
    assert len(runs) > 1
    assert [run for run in runs if f"run-{run}" not in page] == []
    assert page.result.warnings == []


def test_memory_names_what_is_damaged_and_what_is_stale(project):
    project.commit({"src/auth.py": "def check(token):\n    return token\n"})
    wfm.init(cwd=project.root)
    wfm.remember("Tokens are checked in `src/auth.py`", cwd=project.root)
    project.commit()
    assert Page(project).result.needs == 0
    project.git("mv", "src/auth.py", "src/login.py")
    page = Page(project.write({".cline/core/progress.md": ""}))
    assert "src/auth.py moved to src/login.py" in page["memory"]
    assert ".cline/core/progress.md is empty" in page["memory"]
    assert "Tokens are checked in src/auth.py .cline/" in page["memory"]
    assert page["overview"].startswith("2 things need you")
    for command in ("memory restore .cline/core/progress.md", "doctor --fix"):
        assert f"wfm {command}" in page["needs"]
        project.wfm(*command.split())
    assert "needs" not in Page(project)
    project.git("rm", "-qf", "src/login.py")
    assert "${EDITOR:-vi} .cline/" in Page(project)["needs"]
