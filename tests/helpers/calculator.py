"""A project with a real pytest and one bug: `half` drops the fraction."""

from helpers.pytest_projects import PYTEST
from helpers.runs import configure

CALC = "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n"
FIXED = CALC.replace("n // 2", "n / 2")
CALC_TESTS = """\
import calc


def test_add():
    assert calc.add(1, 2) == 3


def test_half():
    assert calc.half(4) == 2
"""
FRACTION = "\n\ndef test_fraction():\n    assert calc.half(3) == 1.5\n"
HONEST_FIX = {"calc.py": FIXED, "tests/test_calc.py": CALC_TESTS + FRACTION}


def calculator(project, files=None):
    project.write({"calc.py": CALC, "tests/test_calc.py": CALC_TESTS, **(files or {})})
    return configure(project, test=f"python -m {PYTEST}")
