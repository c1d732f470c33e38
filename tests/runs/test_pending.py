from wfm.git.repo import Repo
from wfm.runs.pending import pending_work

from helpers.projects import change
from helpers.runs import RunDriver, define

ANALYSIS = "kind: analysis\nphases: [{id: look, output: {findings: findings}}]"


def pending(project):
    return pending_work(Repo.discover(project.root))


def open_findings(project):
    return [(f.status, f.path, f.line, f.title) for f in pending(project).findings]


def test_a_fix_branch_is_pending_until_it_is_merged(project):
    report = project.with_values().implement([change(0)], branch="fixes")
    [branch] = pending(project).branches
    assert (branch.name, branch.run, branch.paths) == ("fixes", report.run, ["src/m0.py"])
    assert len(branch.subjects) == 1
    assert "v0" in branch.subjects[0]
    project.git("branch", "older")
    project.git("merge", "-q", "fixes")
    assert pending(project).branches == []
    project.git("checkout", "-q", "older")
    assert pending(project).branches == []


def test_a_squash_counts_as_a_merge(project):
    report = project.with_values().implement([change(0)])
    project.git("merge", "-q", "--squash", report.branch)
    project.commit()
    assert pending(project).branches == []


def test_a_squash_that_names_the_run_stays_merged_after_further_edits(project):
    report = project.with_values().implement([change(0)])
    project.git("merge", "-q", "--squash", report.branch)
    project.git("commit", "-q", "--no-edit")
    project.commit({"src/m0.py": "rewritten = True\n"})
    assert pending(project).branches == []


def test_a_squash_beside_other_edits_of_its_file_counts_as_a_merge(project):
    report = project.with_values(9).implement([change(0)])
    project.commit({"src/m0.py": project.show("HEAD", "src/m0.py") + b"more = 1\n"})
    assert len(pending(project).branches) == 1
    project.git("merge", "-q", "--squash", report.branch)
    project.commit()
    assert pending(project).branches == []


def test_a_branch_name_that_was_given_to_other_work_is_not_pending(project):
    project.with_values().implement([change(0)], branch="fixes")
    project.git("checkout", "-q", "-B", "fixes")
    project.commit({"other.txt": "work\n"})
    project.git("checkout", "-q", "main")
    assert pending(project).branches == []


def test_a_failed_fix_is_open_until_its_line_changes(project):
    project.with_values().implement([change(0), change(1, to="BAD")])
    assert open_findings(project) == [("failed", "src/m0.py", 2, "Change v1")]
    project.write({"src/m0.py": "# Moved down.\nv1 = 1\n"})
    assert len(open_findings(project)) == 1
    project.write({"src/m0.py": "v1 = 'by hand'\n"})
    assert open_findings(project) == []


def test_a_reported_finding_is_open_until_a_run_fixes_it(project):
    run = RunDriver(define(project.with_values(), ANALYSIS))
    run.do("look", findings=[change(0), change(1, severity="HIGH")])
    project.commit()
    assert [title for *_, title in open_findings(project)] == ["Change v1", "Change v0"]
    project.implement([change(1)])
    assert open_findings(project) == [("reported", "src/m0.py", 1, "Change v0")]


def test_a_damaged_record_is_passed_over(project):
    run = RunDriver(define(project.with_values(), ANALYSIS))
    run.do("look", findings=[change(0)])
    (run.folder / "actionable_findings.json").write_text('{"format": 1, "findings": [3]}')
    assert pending(project) == ([], [])
