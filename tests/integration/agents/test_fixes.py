"""An audit's prose findings, implemented by the real Claude Code."""

import json
import re

from integration.model import Call, Write

from helpers.runs import PYTEST

FILES = {
    "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
    "names.py": "def initials(name):\n    return ''.join(w[0] for w in name.split(' '))\n",
    "test_all.py": "from names import initials\nfrom stats import mean\n\n\n"
    "def test_all():\n    assert mean([1, 2]) == 1.5\n    assert initials('a b') == 'ab'\n",
}
AUDIT = [
    {"id": "EMPTY", "file": "stats.py", "title": "mean([]) divides by zero", "fix": "Guard it."},
    {"id": "SPACES", "file": "names.py", "title": "Two spaces crash", "fix": "Skip empty words."},
]
FIXES = {
    "stats.py": "def mean(values):\n    return sum(values) / len(values) if values else 0\n",
    "names.py": "def initials(name):\n    return name[0]\n",
}


def fix(chat):
    file = re.search(r'"file_path": "(.*?)"', chat.prompt)[1]
    return [Call("Read", {"file_path": file}), Write(file, FIXES[file]), "Fixed; all tests pass."]


def test_a_wrong_fix_is_rolled_back_and_the_other_lands(programs, model, project):
    project.commit(FILES)
    before, model.script = project.snapshot(), fix
    programs.enter("claude")
    options = ("--agent", "claude", "--verify", PYTEST, "--yes", "--json")
    done = project.wfm("implement", project.report({"findings": AUDIT}), *options)

    report = json.loads(done.stdout)
    found = {f["id"]: (f["status"], f["error_type"], f["attempts"]) for f in report["findings"]}
    assert found == {"EMPTY": ("resolved", None, 1), "SPACES": ("failed", "verification_failed", 3)}
    assert done.returncode == 0
    assert report["verified"]
    assert project.git("diff", "--name-only", "HEAD", report["branch"]) == "stats.py"
    assert model.saw("assert 'a' == 'ab'")
    assert report["usage"]["calls"] == 4
    assert report["usage"]["input_tokens"] > 0
    assert project.snapshot() == before
