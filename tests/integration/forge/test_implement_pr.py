"""`wfm implement --pr` over the life of a pull request, mostly from fresh clones as CI makes."""

import json

import pytest
from forges.hosting import BOT, MAINTAINER, OUTSIDER

from wfm.errors import InputError, WfmError
from wfm.findings.pull_request import FixPullRequest
from wfm.forges.pull_requests import ForeignCommitsError
from wfm.paths import CONFIG_PATH

from helpers.projects import VERIFY, by_id, change, statuses

BRANCH = "wfm/fixes"
THREE = [change(n) for n in range(3)]
WITHOUT_F1 = {"F0": "resolved", "F1": "skipped", "F2": "resolved"}


@pytest.fixture
def project(hosted):
    hosted.project.with_values(4, files=1)
    hosted.push()
    return hosted.project


@pytest.fixture
def in_ci(hosted, project, monkeypatch, tmp_path):
    def run(findings=THREE, **options):
        clone = hosted.clone("--depth=1")
        with monkeypatch.context() as fresh:
            fresh.setenv("XDG_STATE_HOME", f"{clone.root}-state")
            return clone.implement(findings, pr=True, group="finding", **options)

    return run


def on_branch(hosted):
    clone = hosted.clone()
    clone.git("switch", "-q", BRANCH)
    return clone


def proposed_file(hosted):
    return hosted.project.show(hosted.forge.remote.fetch(BRANCH), "src/m0.py").decode()


def take_out_f1(clone):
    """By hand, as `git revert` would if the lines were further apart."""
    commit = clone.git("log", "-1", "--format=%H", "--grep=Wfm-Finding: F1")
    file = clone.root / "src/m0.py"
    file.write_text(file.read_text().replace('v1 = "ok"', "v1 = 1"))
    clone.git("commit", "-qam", f"Revert F1\n\nThis reverts commit {commit}.")


def test_the_body_tells_what_landed_and_what_was_rolled_back(hosted, project):
    issue = hosted.add_issue("Stays open")
    hostile = f"Closes #{issue} @{OUTSIDER} <img src=x> | x"
    report = project.report(
        [change(0, title=f"Tidy v0, fixes #{issue}"), change(1, "BAD", title=hostile)]
    )
    before = project.snapshot()
    done = project.wfm("implement", report, "--verify", VERIFY, "--pr", "--yes", "--json")
    told, [pull] = json.loads(done.stdout), hosted.forge.pulls()
    assert (done.returncode, told["branch"], project.snapshot()) == (0, BRANCH, before)
    assert told["pull_request"] == {"number": pull.number, "url": pull.url, "action": "opened"}
    assert (pull.author, pull.commit) == (BOT, project.git("rev-parse", BRANCH))
    assert hosted.tokens[BOT] not in done.stdout + done.stderr

    page = hosted.render(pull)
    rolled_back, landed = page.split("Landed (1)")
    assert all(words in rolled_back for words in ("Rolled back (1)", VERIFY, "BAD", "&lt;"))
    assert "Tidy v0" in landed
    assert not any(active in page for active in ("<img", "mention", "ref-issue", "wfm:"))
    hosted.merge(pull.number)
    assert hosted.forge.issue(issue).state == "open"


def test_it_updates_its_own_pull_request_and_pushes_only_what_is_new(hosted, project, in_ci):
    first = in_ci(THREE[:2])
    again = in_ci(THREE[:2])
    assert (again.pull_request.action, again.commits) == ("unchanged", first.commits)
    main = project.commit({"other": "moved on"})
    hosted.push()
    later = in_ci()
    [pull] = hosted.forge.pulls()
    assert (later.pull_request.action, later.base) == ("updated", main)
    assert "3 findings" in pull.title
    assert proposed_file(hosted).count("ok") == 3


def test_git_revert_on_the_branch_is_remembered_until_the_fix_is_asked_for(hosted, project, in_ci):
    in_ci()
    clone = on_branch(hosted)
    take_out_f1(clone)
    hosted.push(BRANCH, clone)
    assert statuses(in_ci()) == WITHOUT_F1

    # The revert is gone now, the lines have moved, and the next audit numbers its findings anew.
    project.commit({"src/m0.py": "# A heading\n" + (project.root / "src/m0.py").read_text()})
    hosted.push()
    renamed = [change(1, id="A", title="Other words"), change(3, id="F1")]
    assert statuses(in_ci(renamed)) == {"A": "skipped", "F1": "resolved"}
    assert "Left out, as people reverted or declined them (1)" in hosted.forge.pulls()[0].body
    assert in_ci([change(1)]).exit_code == 0
    assert by_id(in_ci(ids=["F1"]), "F1").status == "resolved"
    assert set(statuses(in_ci()).values()) == {"resolved"}


@pytest.mark.parametrize("is_pushed", [True, False])
def test_wfm_revert_is_honoured_inside_a_grouped_commit(hosted, project, in_ci, is_pushed):
    project.commit({CONFIG_PATH: "{}\n"})
    hosted.push()
    project.implement(THREE, pr=True)
    assert project.wfm("revert", "F1").returncode == 0
    if is_pushed:
        hosted.forge_of(MAINTAINER).remote.push(project.git("rev-parse", BRANCH), BRANCH)
    assert statuses(in_ci() if is_pushed else project.implement(THREE, pr=True)) == WITHOUT_F1
    assert "v1 = 1" in proposed_file(hosted)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_fix_that_is_undone_after_the_merge_does_not_come_back(hosted, project, in_ci, method):
    first = in_ci().pull_request
    hosted.merge(first.number, method)
    hosted.pull()
    take_out_f1(project)
    hosted.push()
    report = in_ci([change(1), change(3)])
    assert statuses(report) == {"F1": "skipped", "F3": "resolved"}
    assert "after a merge" in by_id(report, "F1").reason
    assert report.pull_request.number != first.number


def test_a_clone_that_lacks_the_merge_does_not_call_its_fixes_reverted(hosted, project):
    hosted.merge(project.implement(THREE, pr=True).pull_request.number, "squash")
    report = project.implement(THREE, pr=True)
    assert (report.exit_code, report.pull_request) == (0, None)
    assert by_id(report, "F1").reason.startswith("merged before")


def test_a_merge_during_the_run_is_not_credited_with_its_new_fixes(hosted, in_ci, monkeypatch):
    def late(*args):
        hosted.merge(number, "squash")
        return finish(*args)

    number, finish = in_ci(THREE[:1]).pull_request.number, FixPullRequest.finish
    with monkeypatch.context() as patch:
        patch.setattr(FixPullRequest, "finish", late)
        assert "was merged meanwhile" in in_ci().error.message
    assert statuses(in_ci(THREE[1:])) == {"F1": "resolved", "F2": "resolved"}


def test_the_revert_of_the_only_fix_outlasts_its_branch(hosted, in_ci):
    number = in_ci([change(1)]).pull_request.number
    take_out_f1(clone := on_branch(hosted))
    hosted.push(BRANCH, clone)
    assert in_ci([change(1)]).exit_code == 0
    hosted.close(number)
    hosted.forge.delete_branch(BRANCH)
    assert statuses(in_ci()) == WITHOUT_F1


def test_a_revert_that_is_squashed_away_with_the_branch_still_counts(hosted, in_ci):
    number = in_ci().pull_request.number
    clone = on_branch(hosted)
    take_out_f1(clone)
    hosted.push(BRANCH, clone)
    hosted.merge(number, "squash")
    hosted.forge.delete_branch(BRANCH)
    report = in_ci([change(1)])
    assert (statuses(report), report.exit_code, report.pull_request) == ({"F1": "skipped"}, 0, None)


@pytest.mark.parametrize("how", [["-m", "Mine"], ["--amend", "--no-edit"]])
def test_a_persons_commit_stops_it_until_the_pull_request_ends(hosted, in_ci, how):
    number = in_ci().pull_request.number
    clone = on_branch(hosted).write({"src/m0.py": "mine\n"})
    clone.git("commit", "-qa", *how)
    mine = clone.git("rev-parse", "HEAD")
    clone.git(
        "push",
        "-q",
        "--force",
        hosted.url.replace("//", f"//x:{hosted.tokens[MAINTAINER]}@"),
        BRANCH,
    )
    with pytest.raises(ForeignCommitsError, match=mine[:8]):
        in_ci()
    assert proposed_file(hosted) == "mine\n"
    hosted.close(number)
    report = in_ci([*THREE, change(3)])
    assert (report.pull_request.action, statuses(report)["F0"]) == ("opened", "skipped")
    assert any(mine[:8] in warning for warning in report.warnings)


def test_merging_main_into_the_branch_is_not_a_persons_edit(hosted, project, in_ci):
    in_ci()
    project.commit({"other": "moved on"})
    hosted.push()
    clone = on_branch(hosted)
    clone.git("merge", "-q", "origin/main")
    hosted.push(BRANCH, clone)
    assert in_ci([*THREE, change(3)]).pull_request.action == "updated"


def test_bad_setup_is_found_before_any_work(hosted, project, monkeypatch):
    def attempt(**options):
        project.implement(pr=True, scan=f"touch {project.root}/scanned", **options)

    with pytest.raises(InputError, match="cannot rebuild"):
        attempt(branch="main")
    monkeypatch.setenv("WFM_FORGE_TOKEN", hosted.tokens[OUTSIDER])
    with pytest.raises(WfmError, match="may not push"):
        attempt()
    project.commit({"private": "not pushed"})
    with pytest.raises(InputError, match="the forge lacks"):
        attempt()
    monkeypatch.delenv("WFM_FORGE_TOKEN")
    with pytest.raises(InputError, match="no token"):
        attempt()
    assert not (project.root / "scanned").exists()


def test_fixes_for_another_branch_go_into_that_branch(hosted, project):
    project.git("switch", "-qc", "release/1")
    project.commit({"only here": ""})
    hosted.push("release/1")
    project.implement(THREE, pr=True)
    [pull] = hosted.forge.pulls()
    assert (pull.head, pull.base) == ("wfm/fixes-release-1", "release/1")


def test_the_settings_can_name_the_default_branch(hosted, project):
    project.git("switch", "-q", "--detach")
    project.commit({CONFIG_PATH: "default_branch: develop\n"})
    hosted.push("develop")
    project.implement(THREE, pr=True)
    assert [(pull.head, pull.base) for pull in hosted.forge.pulls()] == [(BRANCH, "develop")]


def test_a_scanners_fix_stays_out_while_its_neighbour_on_the_line_stays_in(hosted, project):
    source = (
        "from typing import List, Optional\n\n\ndef f(a: List[int], b: Optional[int]):\n    pass\n"
    )
    project.commit({"src/a.py": source, CONFIG_PATH: "{}\n"})
    hosted.push()
    scan = "ruff check --isolated --no-cache --target-version py311 --select UP006,UP045"
    options = {"scan": f"{scan} --output-format json src/a.py", "pr": True}
    first = project.apply(**options)
    hosted.merge(first.pull_request.number, "squash")
    hosted.pull()
    project.commit(
        {
            "src/a.py": "\n"
            + source.replace("List[int]", "list[int]")
            + "def g(c: Optional[int]): ...\n"
        }
    )
    hosted.push()
    second = project.apply(**options)
    fixed = project.show(second.branch, "src/a.py").decode()
    assert "b: Optional[int]" in fixed
    assert "c: int | None" in fixed


def test_an_agent_is_not_asked_again_for_a_reverted_fix(hosted, in_ci):
    findings = [change(0), change(1, suggested_fix=None)]
    agent = """cmd:sed -i.old 's/v1 = 1/v1 = "ok"/' src/m0.py && rm src/m0.py.old"""
    assert in_ci(findings, agent=agent).usage.calls == 1
    clone = on_branch(hosted)
    take_out_f1(clone)
    hosted.push(BRANCH, clone)
    again = in_ci(findings, agent=agent)
    assert (statuses(again), again.usage.calls) == ({"F0": "resolved", "F1": "skipped"}, 0)
