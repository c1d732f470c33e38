from helpers.recording import record, statuses_of

TEST = """\
import subprocess
def test_it_complains():
    assert subprocess.run(["ruff", "check", "--no-cache", "bad.py"]).returncode == 1
"""


def test_a_linter_is_skipped_as_a_step_and_not_inside_a_test(project):
    project.commit({"bad.py": "import os\n", "test_lint.py": TEST})
    run = record(project, "ruff check --no-cache && python -m pytest", skips_linters=True)
    assert statuses_of(run) == {"test_lint.py::test_it_complains": "passed"}
