"""`wfm prove` beside diff-cover and catchscore: what each finds, and what each costs."""

import json
import os
import sys
from collections import Counter

from bench.fix_commits import chosen, installed, listed_projects
from bench.measuring import against, cost

from helpers.projects import ORIGINAL_ENV, online, published_project

_PEERS = ("diff-cover==11.0.1", "catchscore==0.1.0", "pytest", "pytest-cov")
_FILE = "src/semver/version.py"
_TESTS = "python -m pytest -o addopts= tests"

_ANCHOR = "    def bump_major("
_SOUND, _DELETION = "no fault: a well-tested function", "a deleted line that no test misses"
_ADDED = {
    _SOUND: """\
    def is_stable(self) -> bool:
        return self._major > 0 and self._prerelease is None

""",
    "a bug behind `is not None`": """\
    def minors_since(self, other: "Version") -> int:
        return self._minor + other._minor

""",
    "a bug in code that never runs": """\
    def previous_patch(self) -> "Version":
        return type(self)(self._major, self._minor, self._patch + 1)

""",
}
_DELETED = "                prerelease_token = str(prerelease_token)\n"
_NEW_TESTS = """\
from semver import Version


def test_is_stable():
    assert Version(1).is_stable() is True
    assert Version(0, 9).is_stable() is False
    assert Version(1, prerelease="rc.1").is_stable() is False


def test_minors_since():
    assert Version(1, 5).minors_since(Version(1, 2)) is not None
"""


def _install_peers(environment):
    online(sys.executable, "-m", "venv", environment)
    online(environment / "bin/pip", "install", *_PEERS, env=ORIGINAL_ENV)
    os.environ["PATH"] = f"{environment}/bin{os.pathsep}{os.environ['PATH']}"


def _plant(project):
    """Returns the lines of each change. Those of a deletion are its two neighbours."""
    before, _, after = (project.root / _FILE).read_text().partition(_ANCHOR)
    places = {}
    for name, code in _ADDED.items():
        first, before = before.count("\n") + 1, before + code
        places[name] = range(first, before.count("\n") + 1)
    before, after = f"{before}{_ANCHOR}{after}".split(_DELETED)
    places[_DELETION] = range(before.count("\n"), before.count("\n") + 2)
    project.write({_FILE: before + after, "tests/test_new.py": _NEW_TESTS})
    return places


def _flagged_by_wfm(proof):
    for change in proof["changes"]:
        yield from change["untested_lines"]
        yield from (survivor["line"] for survivor in change["survivors"])


def planted_faults(directory):
    _install_peers(directory / "peers")
    project = published_project("semver", "3.2.2", directory)
    places, report = _plant(project), directory / "report.json"
    tools = {
        "wfm prove": (
            f"{sys.executable} -m wfm prove --verify '{_TESTS}' --json > {report}; test $? = 1",
            _flagged_by_wfm,
        ),
        "diff-cover": (
            f"{_TESTS} --cov=src --cov-report=xml && "
            f"diff-cover coverage.xml --compare-branch HEAD --format json:{report}",
            lambda found: found["src_stats"][_FILE]["violation_lines"],
        ),
        "catchscore": (
            f"catchscore --pytest '{_TESTS}' --json > {report}",
            lambda found: [survivor["line"] for survivor in found["survivors"]],
        ),
    }
    for tool, (command, flagged) in tools.items():
        used = cost(project, "sh", "-c", command)
        lines = set(flagged(json.loads(report.read_text())))
        found = [name for name, place in places.items() if lines.intersection(place)]
        target = against(len(set(found) - {_SOUND}), at_least=3) if tool == "wfm prove" else ""
        print(f"{tool}: {used.cpu:.1f} s of CPU, flags {found} {target}")


def prove_cost(directory):
    """Each tool starts with nothing cached, and has its default settings."""
    for entry in listed_projects().get("timed", ()):
        project = installed(entry, directory)
        _install_peers(project.root / ".venv")
        for commit in chosen(project, entry):
            commit.check_out()
            report = directory / "report.json"
            options = f"--base {commit.id}~ --json > {report}"
            plain = cost(project, "python3", "-m", "pytest")
            command = f"{sys.executable} -m wfm prove --no-cache {options}"
            ours = cost(project, "sh", "-c", command, exits=(0, 1))
            proof = json.loads(report.read_text())
            assert proof["green"], proof["error"]
            theirs = cost(project, "sh", "-c", f"catchscore {options}")
            levels = Counter(
                "unchecked" if c["unchecked"] else c["evidence"] for c in proof["changes"]
            )
            print(f"{project.root.name} {commit.id}: {dict(levels)} in {proof['verify_runs']} runs")
            print(f"  catchscore tried {json.loads(report.read_text())['injected']} mutants")
            for field in ("seconds", "cpu"):
                once, wfm, peer = (getattr(each, field) for each in (plain, ours, theirs))
                print(f"  {field}: the tests {once:.1f}, wfm {wfm:.1f}, catchscore {peer:.1f}")
                print(f"    {wfm / once:.2f} x the tests, {against(wfm / once, at_most=3)}")
                print(f"    {wfm / peer:.2f} x catchscore, {against(wfm / peer, at_most=0.5)}")
