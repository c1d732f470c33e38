"""What wfm adds to a pull request is small beside the work."""

import json
import re
import shutil
from pathlib import Path

import pytest

import wfm
from wfm.git.repo import Repo
from wfm.learning import history

from helpers.projects import VERIFY, Project, change
from helpers.runs import PYTEST, RunDriver, configure

CODE = "def half(n):\n    return n // 2\n"
TESTS = "import calc\n\n\ndef test_half():\n    assert calc.half(4) == 2\n"
SUMMARY = (
    "half() used floor division, so odd numbers lost their fraction. It now uses true division, "
    "and test_fraction covers an odd number."
)


def left_by_wfm(project):
    """The size of each of wfm's files that the next commit adds or changes."""
    project.git("add", "-A")
    paths = project.git("diff", "--cached", "--name-only", "--", ".cline", "specs").split()
    return {path: (project.root / path).stat().st_size for path in paths}


@pytest.mark.parametrize("branch", ["main", "fix"])
def test_a_small_fix_with_a_refusal_adds_three_files_and_6_kb(project, branch):
    project.write({"calc.py": CODE, "test_calc.py": TESTS, ".gitignore": "__pycache__\n"})
    wfm.init(cwd=configure(project, test=PYTEST).root)
    project.commit()
    project.git("switch", "-qC", branch)
    driver = RunDriver(project, "feature", "Fix half() dropping the fraction")
    test = "\n\ndef test_fraction():\n    assert calc.half(3) == 1.5\n"
    assert driver.do("quick_fix", {"test_calc.py": TESTS + test}, summary=SUMMARY).refusals
    now = driver.do("quick_fix", {"calc.py": CODE.replace("//", "/")}, summary=SUMMARY)
    assert (now.status, now.proved) == ("completed", True)
    sizes = left_by_wfm(project)
    assert len(sizes) == 3, sizes
    assert sum(sizes.values()) <= 6 * 1024, sizes
    (log,) = project.root.glob(".cline/task-logs/*feature*")
    assert re.findall(r"(?m)^## .*", log.read_text()) == ["## Task Information", "## Task Details"]
    assert driver.file("execution_metrics.json")["outcome"] == "completed"
    assert project.wfm("check").returncode == 0
    assert wfm.save(cwd=project.root).warnings == []


def test_a_quick_task_in_tdd_adds_as_little(project):
    project.write({"calc.py": CODE, "test_calc.py": TESTS, ".gitignore": "__pycache__\n"})
    wfm.init(cwd=configure(project, test="python -m pytest").root)
    project.commit()
    driver = RunDriver(project, "tdd", "Fix half() dropping the fraction")
    driver.do("size", size="quick", requirements=[{"behaviour": "3 is 1.5", "test": "test_odd"}])
    test = "\n\ndef test_odd():\n    assert calc.half(3) == 1.5\n"
    driver.do("red", {"test_calc.py": TESTS + test}, "A test of an odd number")
    driver.do("green", {"calc.py": CODE.replace("//", "/")}, SUMMARY)
    assert driver.approve().proved
    sizes = left_by_wfm(project)
    assert (len(sizes), sum(sizes.values()) <= 6 * 1024) == (3, True), sizes
    project.commit()
    assert wfm.status(cwd=project.clone().root).proved


def squash_into_a_clone(project, report, tmp_path):
    """Squash the run's branch, and clone only the result, on a machine without the record."""
    project.git("merge", "--squash", report.branch)
    project.commit()
    project.git("clone", "--no-local", "--single-branch", ".", str(tmp_path / "clone"))
    shutil.rmtree(report.record)
    return Project(tmp_path / "clone")


def test_a_large_report_commits_60_bytes_a_fix_and_can_still_be_reverted(project, tmp_path):
    fixes, files = 1000, 10
    project.with_values(fixes, files)
    project.commit({"specs/meta/wfm.yaml": f"commands: {{test: {VERIFY}}}"})
    advice = [
        {"id": f"A{n}", "file_path": "src/m0.py", "title": f"Advice {n}", "category": "Advice"}
        for n in range(2000)
    ]
    report = project.apply([change(n, files=files) for n in range(fixes)] + advice)
    local = json.loads(Path(report.record, "implementation_outcomes.json").read_text())
    assert len(local["outcomes"]) == 3000
    whole = history.load(Repo.discover(project.root)).implementations
    assert {(t.resolved, t.manual) for t in whole[0].tallies} == {(fixes, 0), (0, 2000)}

    assert "- and 980 more\n" in project.git("log", "--format=%B", report.branch)

    # The file moves on before the squash, so the clone lacks the version that the run made.
    source = project.root / "src/m7.py"
    project.commit({"src/m7.py": source.read_text() + "\n\n\n\nlater = 1\n"})
    project.git("merge", "--squash", "-Xtheirs", report.branch)
    source.write_text(source.read_text().replace("later = 1\n", "") + "later = 1\n")
    project.commit()
    project.git("clone", "--no-local", "--single-branch", ".", str(tmp_path / "clone"))
    shutil.rmtree(report.record)
    clone = Project(tmp_path / "clone")

    record = [*clone.root.glob("specs/meta/sessions/implement/*/*")]
    assert sum(file.stat().st_size for file in record) <= 60 * fixes
    assert history.load(Repo.discover(clone.root)).implementations == whole
    assert clone.wfm("check").returncode == 0
    for n in (507, 508):
        reverted = wfm.revert(f"F{n}", no_verify=True, cwd=clone.root)
        diff = clone.git("diff", "-U0", "HEAD", reverted.branch).splitlines()
        assert diff[-2:] == [f'-v{n} = "ok"', f"+v{n} = {n}"]
        assert len(diff) == 7


def test_a_large_run_keeps_its_failures_and_the_edits_that_fixes_share(project, tmp_path):
    block = "try:\n    open('no file {}')\nexcept OSError:\n    pass\n"
    source = "import os\n" + block.format(1) + block.format(2)
    project.with_values(120).commit({"app.py": source, "specs/meta/wfm.yaml": "{}"})
    new_file = b"--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+hi\n"
    report = project.implement(
        [change(n, "BAD" if n == 5 else "ok") for n in range(120)],
        new_file,
        scan="ruff check --isolated --select SIM105,F401 --output-format json app.py",
        include_untested=True,
    )
    clone = squash_into_a_clone(project, report, tmp_path)
    (file,) = clone.root.glob("specs/meta/sessions/implement/*/implementation_outcomes.json")
    stored = json.loads(file.read_text())
    assert stored["format"] == 3
    assert {row["file_path"]: row["status"] for row in stored["outcomes"]} == {
        "src/m0.py": "failed",
        "new.txt": "resolved",
    }
    first, second = (f.id for f in report.findings if f.id.startswith("SIM105"))
    created = next(f.id for f in report.findings if f.file_path == "new.txt")
    for id, uses in ((first, 2), (second, 0), (created, 0)):
        clone.git("merge", wfm.revert(id, no_verify=True, cwd=clone.root).branch)
        assert (clone.root / "app.py").read_text().count("contextlib") == uses
    assert not (clone.root / "new.txt").exists()
