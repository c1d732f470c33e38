import pytest

from helpers.runs import HOTFIX, PYTEST, QUICK, configure


@pytest.fixture
def quick(project):
    """A project whose tests fail if a file in src says BAD."""
    project.write({"src/a.txt": "fine\n"})
    return configure(project, test=QUICK)


@pytest.fixture
def buggy(project):
    """A project with real tests, a bug that they miss, and a workflow for it."""
    project.write(
        {
            "calc.py": "def add(a, b):\n    return a - b\n",
            "tests/test_old.py": "from calc import add\n\ndef test_zero(): assert add(1, 0) == 1\n",
        }
    )
    project.write({"specs/meta/flow_workflow.md": HOTFIX.replace("name: hotfix", "name: flow")})
    return configure(project, test=PYTEST)
