"""Each change's evidence on its diff: for `implement`, for a run, and for `wfm prove --html`."""

import json

from dashboard.reading import Page

import wfm
from wfm.dashboard import diffs

from helpers import half_tested, proofs
from helpers.calculator import HONEST_FIX, calculator
from helpers.projects import Project
from helpers.runs import define

MARKUP = "</div><img src=x onerror=f()>"


def marks(page):
    return [(line["data-line"], line["data-tone"]) for line in page.having("data-tone")]


def test_each_fix_has_its_level_and_its_untested_lines(project):
    fixes = [half_tested.EXECUTED, half_tested.UNTESTED, half_tested.BROKEN]
    project.commit(half_tested.FILES)
    report = project.implement(fixes, verify=half_tested.PYTEST)
    page = Page(project)
    assert "+ return b + a Executed passing tests run" in page["findings-resolved"]
    assert "+ return -(b - a) Untested no test runs line 6" in page["findings-held_back"]
    assert (
        "Breaks the tests test_calc.py::test_neg: AssertionError: assert 1"
        in page["findings-failed"]
    )
    assert marks(page) == [("6", "bad")]
    assert f"{report.untested_branch} has the fixes that no test runs" in page["needs"]


def test_a_headless_run_keeps_its_evidence_after_its_work_tree_is_gone(project):
    define(calculator(project), "phases: [{id: build, gates: [prove: true]}]")
    answers = Project(project.root.with_name("answers")).write(HONEST_FIX).root
    done = wfm.run(
        "Fix half()", workflow="flow", agent=f"cmd:cp -r {answers}/. .", cwd=project.root
    )
    assert done.work_tree is None
    page = Page(project)
    assert "Fix half() proved" in page["runs"]
    assert "+ return n / 2 Pinned by test_fraction" in page[f"run-{done.run}"]
    assert [tone for _, tone in marks(page)] == ["good"]


def test_prove_writes_the_same_view_and_its_page_is_no_part_of_the_next_change(project):
    project.commit(proofs.SHOP)
    untested = f'\n\ndef banner():\n    return "{MARKUP}", "/tmp/shop/a"\n'
    project.write(proofs.HOLLOW | {"shop.py": proofs.HOLLOW["shop.py"] + untested})
    project.write({"local.toml": 'greeting = "not for others"\n'})
    first, again = (project.wfm("prove", "--json", "--html", "out/proof.html") for _ in range(2))
    assert (first.returncode, json.loads(again.stdout)["cached"]) == (1, True)
    page = Page(project, "out/proof.html")
    assert page["overview"].startswith("Not proved 1 untested, 1 executed.")
    shown = page["change"]
    assert "+ return count * 2 Executed by test_price and 1 more No test notices" in shown
    assert f'+ return "{MARKUP}", "/tmp/shop/a" Untested no test runs line 8' in shown
    assert "+def test_many(): Shows nothing test_many: it asserts nothing" in shown
    assert marks(page) == [("2", "sure"), ("3", "sure"), ("8", "bad")]
    assert ("local.toml" in shown, "not for others" in page.source) == (True, False)
    assert page.having("onerror") == []
    assert project.wfm("dashboard", "--out", "out/proof.html").returncode == 2


def test_prove_replaces_no_other_file_and_says_so_before_it_runs_the_tests(project):
    project.commit({"README.md": "Mine\n", "gone.html": "Mine\n"})
    project.write({"a.py": "a = 1\n"}).run("rm", "gone.html")
    wfm.write_dashboard(out="dashboard.html", cwd=project.root)
    before, ran = project.snapshot(), project.root.with_name("ran")
    for file in ("README.md", "gone.html", "dashboard.html", ".git", "-", "proof.sarif"):
        done = project.wfm("prove", f"--verify=touch {ran}", "--sarif=proof.sarif", "--html", file)
        assert (done.returncode, "--html" in done.stderr) == (2, True)
    assert (project.snapshot(), ran.exists()) == (before, False)


def test_a_name_that_git_quotes_is_shown_as_it_is(project):
    project.commit({"café.py": "x = 1\n"})
    patch = project.write({"café.py": "x = 2\n"}).git("diff")
    assert ("\\303" in patch, [file.path for file in diffs.split(patch)]) == (True, ["café.py"])
