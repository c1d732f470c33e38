import json
import os
import sys

import pytest

import wfm
from wfm import InputError
from wfm.git import bundles
from wfm.git.modes import WithMode
from wfm.git.repo import Mode, Repo
from wfm.git.worktree import Worktree

from helpers.projects import Project, change

LINES = "".join(f"line {n}\n" for n in range(30))
CALC = "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a - b\n"
BINARY = b"\0\r\nBINARYMARK\xff\n" * 50


def titles(report):
    return {finding.title: finding.status for finding in report.findings}


def tree(project, revision):
    return project.git("ls-tree", "-r", revision)


def every_kind_of_change(project):
    """Commit a base, and leave a change of each kind in the checkout."""
    project.write({"gone.sh": "bye\n", "tool.sh": "tool\n" * 9, "plain.sh": "x\n"})
    for name in ("gone.sh", "tool.sh", "plain.sh"):
        (project.root / name).chmod(0o755)
    before = {"calc.py": CALC, "util.txt": LINES, "a.bin": BINARY, "end.txt": "a\nb", "empty": ""}
    project.commit(before | {"l.txt": b"\xe9\n", "run.sh": "a\n", "f": "file\n", "d/x": "in d\n"})
    project.git("mv", "tool.sh", "moved.sh")
    project.git("rm", "-q", "util.txt", "gone.sh", "f", "d/x", "empty")
    project.write(
        {
            "calc.py": CALC.replace("a + b", "b + a").replace("a - b", "-b + a"),
            "é text.txt": LINES.replace("line 3\n", "three\n"),
            "a.bin": BINARY + b"more",
            "new.bin": b"\0new\r\n",
            "end.txt": "a\nc",
            "l.txt": b"\xe8\n",
            "run.sh": "first\na\n",
            "new.sh": "new\n",
            "f/inner": "inside f\n",
            "d": "now a file\n",
        }
    )
    for name, mode in {"run.sh": 0o755, "new.sh": 0o755, "plain.sh": 0o644}.items():
        (project.root / name).chmod(mode)


def test_every_kind_of_uncommitted_change_lands_as_git_would_commit_it(project):
    every_kind_of_change(project)
    before = project.snapshot()
    patch = project.apply(uncommitted=True, dry_run=True).patch
    report = project.apply(uncommitted=True)
    assert project.snapshot() == before
    assert titles(report) == dict.fromkeys(
        [
            *("calc.py:2 in add", "calc.py:6 in sub", "end.txt:2", "l.txt:1", "run.sh:1"),
            *("change a.bin", "add new.bin", "add new.sh", "delete gone.sh", "delete empty"),
            *("rename tool.sh to moved.sh", "rename util.txt to é text.txt, and edit it"),
            *("make run.sh executable", "make plain.sh not executable"),
            *("replace the file f with a folder", "replace the folder d with a file"),
        ],
        "resolved",
    )
    assert {finding.confidence for finding in report.findings} == {"HIGH"}
    assert ["left as it is" in warning for warning in report.warnings] == [True]
    wanted = tree(project, project.commit())
    assert tree(project, report.branch) == wanted
    project.git("reset", "-q", "--hard", "HEAD^")
    applied = project.run("git", "apply", input=patch.encode(errors="surrogateescape"))
    assert (applied.returncode, applied.stderr) == (0, b"")
    assert tree(project, project.commit()) == wanted


def test_every_kind_of_change_can_be_reverted(project):
    every_kind_of_change(project)
    report = project.apply(uncommitted=True, group="single")
    for finding in report.findings:
        wfm.revert(finding.id, no_verify=True, cwd=project.root)
    assert tree(project, report.branch) == tree(project, "HEAD")
    chmod = next(f for f in report.findings if f.title == "make run.sh executable")
    with pytest.raises(wfm.WfmError, match="is gone"):
        wfm.revert(chmod.id, no_verify=True, cwd=project.root)


def test_the_hunk_that_breaks_the_checks_is_left_out_and_ids_survive_other_edits(project):
    source = (project.with_values(9).root / "src/m0.py").read_text()
    edited = source.replace("= 2", "= BAD").replace("= 6", "= 66")
    project.write({"src/m0.py": edited, "src/bad.bin": b"\0BAD" + BINARY})
    report = project.implement(uncommitted=True, include_untested=True)
    assert titles(report) == {
        "src/m0.py:3": "failed",
        "src/m0.py:7": "resolved",
        "add src/bad.bin": "failed",
    }
    assert project.show(report.branch, "src/m0.py").decode() == source.replace("= 6", "= 66")
    records = [entry.path for entry in os.scandir(report.record) if entry.is_file()]
    assert (
        project.run("grep", "-c", "-e", "BINARYMARK", "-e", "GIT binary", *records).returncode == 1
    )
    project.write({"src/m0.py": "import os\n" + edited})
    again = project.apply(uncommitted=True, dry_run=True)
    assert {f.id for f in report.findings} < {f.id for f in again.findings}


def test_a_new_or_renamed_file_need_not_parse(project):
    project.commit({"old.json": "{ not json\n"})
    project.git("mv", "old.json", "new.json")
    project.write({"malformed.py": "def (\n"})
    assert set(titles(project.apply(uncommitted=True)).values()) == {"resolved"}


def test_what_is_no_part_of_the_change_is_left_out(project):
    project.with_values().commit({".gitignore": "*.log\n"})
    files = ("a.log", "__pycache__/m.pyc", ".cline/notes/n.md", "kept.txt", "empty.txt")
    project.write(dict.fromkeys(files, "x\n") | {"empty.txt": ""})
    project.write({"audit.json": json.dumps([change(1)])})
    command = f"{sys.executable} -m wfm implement audit.json --uncommitted --no-verify -y --json"
    assert project.run("sh", "-c", f"{command} > result.json").returncode == 0
    findings = json.loads((project.root / "result.json").read_text())["findings"]
    assert {f["title"]: f["status"] for f in findings} == dict.fromkeys(
        ["add kept.txt", "add empty.txt", "Change v1"], "resolved"
    )


def test_line_ends_and_modes_follow_gits_settings(project):
    project.git("config", "core.autocrlf", "true")
    project.git("config", "core.fileMode", "false")
    project.commit({"a.txt": LINES.replace("\n", "\r\n")})
    project.write({"a.txt": LINES.replace("line 3", "three"), "new.sh": "x\r\n"})
    project.git("add", "--chmod=+x", "new.sh")
    report = project.apply(uncommitted=True)
    assert titles(report) == {"a.txt:4": "resolved", "add new.sh": "resolved"}
    assert tree(project, report.branch) == tree(project, project.commit())
    assert "100755" in tree(project, report.branch)


def test_what_cannot_be_carried_is_named(project):
    inner = Project.create(project.with_values().root / "sub")
    inner.commit({"a": "1\n"})
    project.commit()
    inner.commit({"a": "2\n"})
    inner.write({"untracked": "x\n"})
    Project.create(project.root / "other").commit({"b": "1\n"})
    (project.root / "link").symlink_to("src")
    report = project.apply(uncommitted=True)
    assert [(f.title, f.status, f.reason) for f in report.findings] == [
        ("add link", "manual", "wfm does not carry a symlink; commit it by hand"),
        ("change sub", "manual", "wfm does not carry a submodule; commit it by hand"),
    ]
    assert report.warnings == ["the work inside other, sub is left out: it is another repository's"]


def test_a_hunk_that_edits_the_check_lands_with_a_warning(project):
    project.with_values().write({"check.sh": "exit 0\n", ".husky/pre-commit": "true\n"})
    report = project.implement(uncommitted=True, dry_run=True)
    assert "-grep -rn BAD" in report.patch
    assert ".husky/pre-commit" in report.patch
    assert report.warnings == ["your change to check.sh decides what the checks run; review it"]


def test_a_report_cannot_pass_for_the_users_own_change(project):
    fix = {"file_path": "check.sh", "current_code": "exit 0", "suggested_fix": "exit  0; true"}
    report = project.with_values().implement([change(0, is_own=True, **fix)])
    assert [finding.status for finding in report.findings] == ["skipped"]


def test_a_branch_is_carried_over_to_a_head_that_has_moved_on(project):
    other = LINES.replace("line", "row")
    project.commit({"a.txt": LINES, "b.txt": other, "c.txt": "c\n", "e.txt": LINES.upper()})
    start = project.git("branch", "--show-current")
    project.git("checkout", "-qb", "wip")
    project.git("rm", "-q", "c.txt")
    project.git("mv", "e.txt", "f.txt")
    ours = LINES.replace("line 5\n", "five\n").replace("line 15", "ours").replace("line 25", "both")
    project.commit({"a.txt": ours, "b.txt": other + "end\n", "new": "1\n", "dir/x": "x\n"})
    project.git("checkout", "-q", start)
    project.git("mv", "b.txt", "moved.txt")
    theirs = "top\n" + LINES.replace("line 15", "theirs").replace("line 25", "both")
    edits = {"c.txt": "edited\n", "e.txt": LINES.upper() + "MORE\n", "new": "2\n", "dir": "f\n"}
    project.commit({"a.txt": theirs, **edits})
    project.write({"extra": "uncommitted\n"})
    report = project.apply(from_branch="wip", uncommitted=True)
    assert titles(report) == {
        "a.txt:6": "resolved",
        "a.txt:16": "stale",
        "a.txt:26": "skipped",
        "b.txt:31": "resolved",
        "delete c.txt": "stale",
        "rename e.txt to f.txt": "resolved",
        "add new": "stale",
        "add dir/x": "stale",
        "add extra": "resolved",
    }
    assert project.show(report.branch, "a.txt").decode() == theirs.replace("line 5\n", "five\n")
    assert project.show(report.branch, "moved.txt").decode() == other + "end\n"
    assert project.show(report.branch, "f.txt").decode() == edits["e.txt"]


def test_the_branch_that_is_checked_out_is_rebuilt_on_its_merge_base(project):
    base = project.commit({"a.txt": LINES})
    project.commit({"later.txt": "only on the default branch\n"})
    project.git("checkout", "-qb", "wip", base)
    tip = project.commit({"a.txt": LINES.replace("line 5\n", "five\n")})
    project.write({"a.txt": LINES.replace("line 5\n", "5\n")})
    report = project.apply(from_branch="wip")
    assert (report.base, tree(project, report.branch)) == (base, tree(project, tip))
    assert "--uncommitted takes them too" in report.warnings[0]
    both = project.apply(from_branch="HEAD", uncommitted=True)
    assert (both.base, titles(both)) == (base, {"a.txt:6": "resolved"})
    assert tree(project, both.branch) == tree(project, project.commit())


def test_on_the_default_branch_the_change_is_what_has_not_been_pushed(project):
    clone = project.with_values().clone()
    clone.commit({"new.txt": "x\n"})
    assert titles(clone.apply(from_branch="HEAD")) == {"add new.txt": "resolved"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uncommitted": True}, "there is no uncommitted change"),
        ({"from_branch": "HEAD"}, "HEAD changes nothing since its merge base"),
        ({"from_branch": "--nope"}, '"--nope" names no commit'),
    ],
)
def test_no_change_is_bad_input(project, options, message):
    with pytest.raises(InputError, match=message):
        project.with_values().apply(**options)


def test_a_shallow_clone_without_the_merge_base_is_told_to_fetch(project):
    base = project.commit({"a": "1\n"})
    project.git("branch", "wip", project.commit({"a": "2\n"}))
    project.git("reset", "-q", "--hard", base)
    project.commit({"b": "1\n"})
    project.git("clone", "-q", "--depth=1", "--no-single-branch", project.root.as_uri(), "../cut")
    with pytest.raises(InputError, match="shallow clone lacks the merge base") as raised:
        Project(project.root.with_name("cut")).apply(from_branch="origin/wip")
    assert "--unshallow" in raised.value.hint


def test_a_formatting_hook_leaves_a_new_file_executable(project):
    project.with_values().write({"new.sh": "old\n"})
    (project.root / "new.sh").chmod(0o755)
    project.hook("pre-commit", "echo new > new.sh")
    branch = project.apply(uncommitted=True).branch
    assert project.git("ls-tree", branch, "new.sh").startswith("100755")
    assert project.show(branch, "new.sh") == b"new\n"


def test_modes_reach_a_scratch_tree_and_a_clusters_worker(project, tmp_path):
    base = project.commit({"a.sh": "a\n"})
    scratch = Worktree(Repo.discover(project.root), base, tmp_path / "scratch")
    scratch.create()
    first = bundles.pack(scratch, scratch.tree, tmp_path / "base")
    worker = bundles.create_repo(tmp_path / "worker", tmp_path / "base")
    overlay = {name: WithMode(b"a\n", Mode.EXECUTABLE) for name in ("a.sh", "new.sh")}
    scratch.stage(overlay)
    assert all(os.access(scratch.path / name, os.X_OK) for name in overlay)
    bundles.pack(scratch, scratch.tree, tmp_path / "more", since=first)
    assert bundles.receive(worker.root, (tmp_path / "more").read_bytes()) == overlay
    scratch.stage({"new.sh": b"a\n"})
    assert not any(os.access(scratch.path / name, os.X_OK) for name in overlay)
