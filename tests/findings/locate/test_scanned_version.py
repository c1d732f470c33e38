"""A fix known only by its position lands on the bytes that were scanned, or not at all."""

import hashlib

import pytest

from wfm import InputError

from helpers.projects import Project, change, sarif, sarif_result, tick

SCANNED = "keep\nold\n"
SHIFTED = "added\n" + SCANNED


def scan(project, line=2, **run):
    path = project.report(sarif(sarif_result("a.txt", {"startLine": line}, "new"), **run))
    tick()
    return path


def outcome(project, report, path="a.txt", **options):
    done = project.apply(report, **options)
    return (
        project.show(done.branch, path).decode()
        if done.branch
        else f"{done.findings[0].status}: {done.findings[0].reason}"
    )


@pytest.fixture
def base(project):
    return project.commit({"a.txt": SCANNED})


def test_a_scan_of_uncommitted_edits_is_stale(project, base):
    report = scan(project.write({"a.txt": SHIFTED.replace("added", "x\ny")}), line=1)
    assert outcome(project, report).startswith("stale: a.txt has uncommitted edits")


def test_once_those_edits_are_committed_it_applies(project, base):
    report = scan(project.write({"a.txt": SHIFTED}), line=3)
    project.commit()
    assert outcome(project, report) == "added\nkeep\nnew\n"


@pytest.mark.parametrize("undo", [["stash"], ["checkout", "a.txt"], ["reset", "--hard"]])
def test_a_scan_of_edits_that_were_since_undone_is_stale(project, base, undo):
    report = scan(project.write({"a.txt": "old\n" + SCANNED}), line=1)
    project.git(*undo)
    project.commit({"unrelated.txt": "x"})
    assert outcome(project, report).startswith("stale: a.txt was written after the report")


def test_found_at_head_accepts_a_scan_made_before_the_edits(project, base):
    report = scan(project)
    assert outcome(project.write({"a.txt": SHIFTED}), report, found_at="HEAD") == "keep\nnew\n"


def test_a_report_older_than_the_last_change_needs_found_at(project, base):
    report = scan(project)
    project.commit({"a.txt": SHIFTED})
    assert "--found-at" in outcome(project, report)
    assert outcome(project, report, found_at=base) == "added\nkeep\nnew\n"


def test_found_at_does_not_rescue_a_fix_whose_line_changed(project, base):
    report = scan(project)
    project.commit({"a.txt": "keep\nold, edited\n"})
    assert outcome(project, report, found_at=base).startswith("stale: the lines that it fixes")


def test_a_fix_is_carried_through_a_rename_with_edits(project, base):
    project.git("mv", "a.txt", "b.txt")
    project.commit({"b.txt": SHIFTED})
    report = scan(project)
    assert outcome(project, report, "b.txt") == "added\nkeep\nnew\n"
    assert outcome(project, report, "b.txt", found_at=base) == "added\nkeep\nnew\n"


def test_a_report_from_before_a_fresh_clone_applies_to_it(project, base, tmp_path):
    report = scan(project)
    project.git("clone", ".", str(tmp_path / "clone"))
    assert outcome(Project(tmp_path / "clone"), report) == "keep\nnew\n"


def test_a_recorded_hash_outranks_timestamps(project, base):
    def hashed(text):
        return [
            {
                "location": {"uri": "a.txt"},
                "hashes": {"sha-256": hashlib.sha256(text.encode()).hexdigest()},
            }
        ]

    assert outcome(project, scan(project, artifacts=hashed("other"))).startswith("stale")
    project.write({"a.txt": SHIFTED})
    assert outcome(project, scan(project, artifacts=hashed(SCANNED))) == "keep\nnew\n"
    assert outcome(project, scan(project, line=3, artifacts=hashed(SHIFTED))) == "keep\nnew\n"


def test_an_unknown_revision_is_bad_input(project, base):
    with pytest.raises(InputError, match="names no commit"):
        project.apply(scan(project), found_at="--all")


def test_a_report_older_than_a_commit_in_a_fresh_clone_is_stale(
    project, base, tmp_path, monkeypatch
):
    report = scan(project)
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(report.stat().st_mtime) + 60} +0000")
    project.commit({"a.txt": SHIFTED})
    project.git("clone", ".", str(tmp_path / "clone"))
    assert outcome(Project(tmp_path / "clone"), report).startswith("stale")


def test_found_at_keeps_a_quote_from_landing_on_its_lookalike(project):
    scanned = project.commit({"a.py": "one()\nf(x)\ntwo()\nf(x)\n"})
    project.commit({"a.py": "one()\nh(x)\ntwo()\nf(x)\n"})
    quoted = change(0, file_path="a.py", line_start=2, current_code="f(x)", suggested_fix="g(x)")
    assert outcome(project, [quoted], found_at=scanned).startswith("stale")
