"""What wfm adds to a pull request is small beside the work."""

import pytest

import wfm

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
    assert driver.file("execution_metrics.json")["outcome"] == "completed"
    assert project.wfm("check").returncode == 0
    assert wfm.save(cwd=project.root).warnings == []
