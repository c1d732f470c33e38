import json

import pytest

import wfm

from helpers.projects import VERIFY, Project, change


def revert(project, finding, **options):
    return wfm.revert(finding, cwd=project.root, **options)


def test_a_fix_comes_out_of_a_grouped_commit_on_the_runs_branch(project):
    landed = project.with_values(3).implement([change(n) for n in range(3)])
    before = project.snapshot()
    report = revert(project, "F1")
    assert (report.branch, report.verified, report.exit_code) == (landed.branch, True, 0)
    assert project.show(landed.branch, "src/m0.py") == b'v0 = "ok"\nv1 = 1\nv2 = "ok"\n'
    assert project.snapshot() == before
    with pytest.raises(wfm.WfmError, match="is gone or has been changed"):
        revert(project, "F1")


def test_a_fix_comes_out_of_a_squash_in_another_clone_after_more_work(project, tmp_path):
    project.with_values(20).commit({"specs/meta/wfm.yaml": f"commands: {{test: {VERIFY}}}"})
    project.git("merge", "--squash", project.implement([change(n) for n in range(3)]).branch)
    project.commit()
    project.git("mv", "src/m0.py", "src/moved.py")
    project.commit({"src/moved.py": "# later\n" + (project.root / "src/moved.py").read_text()})
    project.git("clone", "--no-local", "--single-branch", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    report = revert(clone, "F1")
    assert report.verified
    assert clone.show(report.branch, "src/moved.py").startswith(
        b'# later\nv0 = "ok"\nv1 = 1\nv2 = "ok"\n'
    )
    assert clone.git("rev-parse", f"{report.branch}^") == clone.git("rev-parse", "HEAD")


def test_a_checked_out_branch_is_not_moved(project):
    landed = project.with_values().implement([change(0)])
    project.git("checkout", "-q", landed.branch)
    assert revert(project, "F0").branch.startswith("wfm/revert-")
    assert project.git("status", "--porcelain") == ""


def test_a_revert_that_fails_the_checks_is_not_published(project):
    verify = f"{VERIFY} && ! (grep -q user src/m0.py && ! grep -q provider src/m0.py)"
    landed = project.with_values().implement(
        [change(0, "provider"), change(1, "user")], verify=verify
    )
    report = revert(project, "F0")
    assert (report.exit_code, report.branch) == (1, None)
    assert project.git("rev-parse", landed.branch) == landed.commits[-1].id


def test_reverting_may_fix_a_failing_base(project):
    project.with_values().apply([change(0, "BAD"), change(1)])
    assert revert(project, "F0", verify=VERIFY).verified


def test_an_import_that_two_fixes_share_goes_with_the_last_of_them(project):
    block = "try:\n    open('no file {}')\nexcept OSError:\n    pass\n"
    source = block.format(1) + block.format(2)
    project.commit({"app.py": source})
    landed = project.implement(
        scan="ruff check --isolated --select SIM105 --output-format json", verify="python app.py"
    )
    first, second = (finding.id for finding in landed.findings)
    assert revert(project, first).verified
    assert project.show(landed.branch, "app.py").count(b"contextlib") == 2
    assert revert(project, second).verified
    assert project.show(landed.branch, "app.py") == source.encode()


def test_created_and_deleted_files_and_bytes_that_are_not_utf8(project):
    project.commit({"old.txt": b"caf\xe9\n"})
    patch = "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-caf\xe9\n"
    patch += "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+hi\n"
    landed = project.apply(patch.encode("latin-1"))
    for finding in landed.having("resolved"):
        revert(project, finding.id, no_verify=True)
    assert project.git("rev-list", "--count", f"main..{landed.branch}") == "3"
    assert project.git("diff", "main", landed.branch) == ""


@pytest.mark.parametrize(
    ("finding", "message"), [("F9", "no recorded run"), ("F1", "never landed: it is failed")]
)
def test_a_finding_that_never_landed_is_bad_input(project, finding, message):
    project.with_values().implement([change(0), change(1, "BAD")])
    with pytest.raises(wfm.InputError, match=message):
        revert(project, finding)


def test_a_committed_record_cannot_choose_the_commands(project, tmp_path):
    project.with_values().commit({"specs/meta/wfm.yaml": f"commands: {{test: {VERIFY}}}"})
    landed = project.implement([change(0)])
    project.git("merge", landed.branch)
    planted = {
        "format": 1,
        "verify": [f"touch {tmp_path}/ran"],
        "allow_failing": False,
        "setup": [],
        "copy_files": [],
    }
    project.commit(
        {f"specs/meta/sessions/implement/{landed.run}/.accepted.json": json.dumps(planted)}
    )
    project.git("clone", ".", str(tmp_path / "clone"))
    assert revert(Project(tmp_path / "clone"), "F0").verified
    assert not (tmp_path / "ran").exists()


def test_once_merged_and_reverted_the_old_branch_is_left_alone(project):
    landed = project.with_values().implement([change(0), change(1)])
    project.git("merge", "--squash", landed.branch)
    project.git("commit", "--no-edit")
    project.git("merge", revert(project, "F0").branch)
    with pytest.raises(wfm.WfmError, match="is gone or has been changed"):
        revert(project, "F0")


@pytest.mark.parametrize("squashed", [False, True])
def test_heads_files_tell_whether_a_squash_without_trailers_has_the_fix(project, squashed):
    landed = project.with_values(9).implement([change(0), change(1)])
    if squashed:
        project.git("merge", "--squash", landed.branch)
    project.commit({"src/m0.py": (project.root / "src/m0.py").read_text() + "later = 1\n"})
    assert (revert(project, "F0").branch == landed.branch) != squashed


def test_of_two_runs_with_one_id_the_newest_is_meant(project):
    project.git("merge", project.with_values().implement([change(0)]).branch)
    newer = project.implement([change(1, id="F0")])
    assert revert(project, "F0").run == newer.run


def test_the_checks_of_the_fixes_that_stay_must_hold(project):
    needs_first = change(1, verify_command="grep provider src/m0.py")
    project.with_values().implement([change(0, "provider"), needs_first])
    assert revert(project, "F0").outcome == "unverifiable"
    assert [revert(project, id).verified for id in ("F1", "F0")] == [True, True]


def ruff(rules):
    return f"ruff check --isolated --no-cache --select {rules} --output-format json"


def first_of(report, rule):
    return next(finding.id for finding in report.findings if finding.category == rule)


FLAT = "import copy\nimport json\nimport sys\n\n\ndef f(xs):\n    return sum(xs, []), sys.argv\n"


def test_a_later_fix_that_rewrote_it_is_named_or_taken_along(project):
    project.commit({"m.py": FLAT})
    landed = project.apply(scan=ruff("I,RUF017"))
    own, later = first_of(landed, "RUF017"), first_of(landed, "I001")
    with pytest.raises(wfm.WfmError, match=f"{later} cannot stay without {own}"):
        revert(project, own, alone=True, no_verify=True)
    done = project.wfm("revert", own, "--no-verify", "--yes")
    assert f"Took along later fixes that depended on it: {later}" in done.stdout
    assert project.show(landed.branch, "m.py") == FLAT.encode()
    assert f"Wfm-Reverts: {later}" in project.git("log", "-1", landed.branch)


def test_a_record_with_no_origins_still_finds_the_fix_in_the_way(project):
    project.commit({"m.py": FLAT})
    landed = project.apply(scan=ruff("I,RUF017"))
    file = project.root / landed.record / "implementation_outcomes.json"
    document = json.loads(file.read_text())
    for edit in (edit for row in document["outcomes"] for edit in row["edits"]):
        del edit["origin"]
    file.write_text(json.dumps(document))
    report = revert(project, first_of(landed, "RUF017"), no_verify=True)
    assert report.taken_along == [first_of(landed, "I001")]
    assert project.show(landed.branch, "m.py") == FLAT.encode()


def test_a_removed_import_comes_back_in_a_clone_that_lacks_the_published_file(project, tmp_path):
    source = "from typing import List\n\na: List[int] = []\nb: List[str] = []\n\n\n\n"
    project.commit({"m.py": source, "specs/meta/wfm.yaml": "{}"})
    landed = project.apply(scan=ruff("UP006,F401 --target-version py311"))
    project.commit({"m.py": source + "later = 1\n"})
    project.git("merge", "--squash", landed.branch)
    project.git("commit", "-m", "Tidy up")
    project.git("clone", "--no-local", "--single-branch", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    report = revert(clone, first_of(landed, "UP006"), no_verify=True)
    assert report.taken_along == [first_of(landed, "F401")]
    expected = source.replace("List[str]", "list[str]") + "later = 1\n"
    assert clone.show(report.branch, "m.py") == expected.encode()
    clone.git("merge", "--squash", report.branch)
    clone.git("commit", "-m", "Undo one")
    rest = revert(clone, "up006", no_verify=True)
    assert (len(rest.findings), len(rest.warnings)) == (1, 1)
    assert clone.show(rest.branch, "m.py") == f"{source}later = 1\n".encode()


def test_a_fix_comes_out_of_lines_that_the_formatter_rewrote(project):
    source = "def f(xs, d):\n    return g(sum(xs, []), not xs in d)\n"
    settings = "line-length = 50\n[format]\nquote-style = 'double'\n"
    project.commit(
        {"m.py": source, "ruff.toml": settings, "specs/meta/wfm.yaml": "formatter: ruff-format"}
    )
    landed = project.apply(scan=ruff("RUF017,E713"))
    assert b"g(\n" in project.show(landed.branch, "m.py")
    assert revert(project, "E713", no_verify=True).taken_along == []
    between = project.show(landed.branch, "m.py")
    assert b"not xs in d" in between
    assert b"functools.reduce" in between
    assert project.run("ruff", "format", "--check", "-", input=between).returncode == 0
    revert(project, "RUF017", no_verify=True)
    assert project.show(landed.branch, "m.py") == source.encode()


def test_a_persons_edit_of_the_fixed_line_is_never_lost(project):
    project.commit({"m.py": FLAT})
    project.git("merge", project.apply(scan=ruff("I,RUF017")).branch)
    edited = (project.root / "m.py").read_text().replace("sys.argv\n", "sys.path  # why\n")
    project.commit({"m.py": edited})
    branch = revert(project, "RUF017", no_verify=True).branch
    assert project.show(branch, "m.py") == FLAT.replace("sys.argv", "sys.path  # why").encode()


def test_ids_of_several_runs_make_one_commit_unless_they_are_on_different_branches(project):
    start = project.with_values().git("rev-parse", "HEAD")
    project.git("merge", project.apply([change(0), change(1)]).branch)
    second = project.apply([change(2)])
    with pytest.raises(wfm.InputError, match=f"F2 is on {second.branch}, but F0 is on HEAD"):
        revert(project, ["F0", "F2"], no_verify=True)
    project.git("merge", second.branch)
    report = revert(project, ["F0", "F2", "F1", "F0"], no_verify=True)
    assert (report.findings, len(report.commits)) == (["F0", "F2", "F1"], 1)
    assert project.git("diff", start, report.branch) == ""


def test_an_import_comes_back_for_a_name_that_its_line_used_twice(project):
    source = "from typing import Optional\n\n\ndef f(a: Optional[int], b: Optional[str]): ...\n"
    project.commit({"m.py": source})
    landed = project.apply(scan=ruff("UP045,F401 --target-version py311"))
    report = revert(project, first_of(landed, "UP045"), no_verify=True)
    assert report.taken_along == [first_of(landed, "F401")]
