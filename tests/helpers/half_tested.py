"""A real pytest project whose tests run only some of its code, and findings for it."""

import sys

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a - b\n"
    "\n\n# Helpers\ndef neg(a):\n    return -a\n",
    "test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
    "\n\ndef test_neg():\n    assert calc.neg(1) == -1\n",
}


def edit(id, line, old, new, **fields):
    where = {"file_path": "calc.py", "line_start": line, "current_code": old, "suggested_fix": new}
    return {"id": id, "title": f"Rewrite {id}", "confidence": "HIGH", **where, **fields}


EXECUTED = edit("add", 2, "a + b", "b + a")
UNTESTED = edit("sub", 6, "a - b", "-(b - a)")
EQUIVALENT = edit("comment", 9, "# Helpers", "# Signs", confidence="MEDIUM")
BROKEN = edit("neg", 11, "return -a", "return a")
