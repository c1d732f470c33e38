"""`wfm implement` on published projects, in tests executed, which a plugin of their own counts."""

import json
import os
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from bench.measuring import against

from helpers.projects import ORIGINAL_ENV, RUFF_ALL, SEMVER_SCAN, Project, online, published_project

TESTS = "python -m pytest -p count_tests -o addopts= tests"
_PLUGIN = """\
def note(letter):
    with open({log!r}, "a") as log:
        log.write(letter)

def pytest_configure():
    note("p")

def pytest_runtest_call():
    note("t")
"""
_BUGS = (
    (r" == ", " != "),
    (r" is not ", " is "),
    (r" is None", " is not None"),
    (r" and ", " or "),
    (r" or ", " and "),
    (r"\bTrue\b", "False"),
    (r"\bFalse\b", "True"),
    (r"^(\s*(?:el)?if )(.*):$", r"\1not (\2):"),
    (r"^(\s*return )(.*[^(\[{,])$", r"\1(\2) and None"),
    (r"^(\s+[\w.]+ = )(.*[^(\[{,])$", r"\1(\2) and None"),
)


class Subject:
    """A release, in an environment of its own."""

    def __init__(self, name, version, directory, needs=()):
        self.directory, self._log = directory, directory / "tests.log"
        self.project = published_project(name, version, directory)
        online(sys.executable, "-m", "venv", "--without-pip", environment := directory / "env")
        pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
        online(*pip, "install", "pytest", *needs)
        (site,) = environment.glob("lib/*/site-packages")
        (site / "count_tests.py").write_text(_PLUGIN.format(log=str(self._log)))
        os.environ["PATH"] = f"{environment}/bin{os.pathsep}{os.environ['PATH']}"

    def run_tests(self, project=None, options=""):
        """Without wfm. A rewritten file may have the size and the time of its old bytecode."""
        self._log.write_text("")
        command = f"PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=src {TESTS} -p no:cacheprovider {options}"
        return (project or self.project).run("sh", "-c", command)

    def implement(self, label, *arguments, most_suites):
        """Run wfm with no cache and no history. Its branch is then tested without it."""
        for own in (".local", ".cache"):
            shutil.rmtree(self.directory / own, ignore_errors=True)
        self._log.write_text("")
        before = self.project.snapshot()
        done = self.project.wfm("implement", *arguments, "--verify", TESTS, "--yes", "--json")
        result, used = json.loads(done.stdout), Counter(self._log.read_text())
        assert result["verified"], result["error"]
        assert self.project.snapshot() == before
        clone = Project(self.directory / result["run"])
        self.project.git("clone", "--branch", result["branch"], ".", str(clone.root))
        assert self.run_tests(clone).returncode == 0
        suites = used["t"] / self._log.read_text().count("t")
        statuses = ("held back" if f["held_back"] else f["status"] for f in result["findings"])
        print(f"  {label}: {dict(Counter(statuses))}")
        target = against(suites, at_most=most_suites)
        print(f"    {suites:.2f} suites in {used['p']} starts of pytest, {target}")
        for finding in rolled_back(result):
            print("    rolled back: {category} {file_path}:{line_start}".format(**finding))
        return result


def cloned(url, commit, directory):
    """A clone at `commit`. WFM_BENCH_MIRRORS may name a folder that has one, as OWNER/NAME."""
    name = "/".join(url.removesuffix(".git").split("/")[-2:])
    mirrors = ORIGINAL_ENV.get("WFM_BENCH_MIRRORS")
    source = Path(mirrors, name) if mirrors else url
    Project(directory).run("git", "clone", source, name, env=ORIGINAL_ENV, check=True)
    project = Project(directory / name)
    project.git("checkout", "-q", "--detach", commit)
    return project


def rolled_back(result):
    return [finding for finding in result["findings"] if finding["status"] == "failed"]


def ruff_report(subject, scan, *, most_from_file, most_with_scan):
    project = subject.project
    report = project.report(project.run(*scan.split()).stdout)
    offered = sum(bool(finding["fix"]) for finding in json.loads(report.read_text()))
    print(f"{project.root.name}: ruff offers {offered:,} fixes")
    subject.implement("report as a file", report, most_suites=most_from_file)
    subject.implement("--scan", "--scan", scan, most_suites=most_with_scan)
    project.run(*scan.split(), "--fix", "--unsafe-fixes")
    summary = subject.run_tests().stdout.decode().splitlines()[-1]
    print(f"  ruff --fix --unsafe-fixes: {summary.strip('= ')}")


def semver(directory):
    subject = Subject("semver", "3.2.2", directory)
    ruff_report(subject, SEMVER_SCAN, most_from_file=4, most_with_scan=4)


def boltons(directory):
    """The report has no culprit, and a later scan has one."""
    subject = Subject("boltons", "26.2.0", directory)
    ruff_report(subject, f"{RUFF_ALL} boltons", most_from_file=2, most_with_scan=4)


def planted_bugs(subject, seed):
    """Each line of new code that the tests notice when it is changed. It is in place meanwhile."""
    project, added = subject.project, []
    for path in project.git("diff", "--name-only", "--", "*.py", ":!tests").split():
        diff = project.git("diff", "-U0", path)
        for first, size in re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", diff):
            added += [(path, n) for n in range(int(first), int(first) + int(size or 1))]
    random.Random(seed).shuffle(added)
    for path, number in added:
        lines = (text := (project.root / path).read_text()).split("\n")
        line = lines[number - 1]
        if bug := next((re.sub(*b, line, count=1) for b in _BUGS if re.search(b[0], line)), None):
            lines[number - 1] = bug
            project.write({path: "\n".join(lines)})
            if subject.run_tests(options="-x").returncode == 1:
                yield path, number, bug
            project.write({path: text})


def real_diff(directory, name, old, new, folders, *, needs=(), bugs):
    """The change between two releases, with one bug at a time."""
    subject = Subject(name, old, directory, needs)
    project, release = subject.project, published_project(name, new, directory)
    for folder in folders:
        shutil.rmtree(project.root / folder)
        shutil.copytree(release.root / folder, project.root / folder)
    assert subject.run_tests().returncode == 0
    print(f"{name} {old} to {new}")
    for _, (path, number, bug) in zip(range(bugs), planted_bugs(subject, seed=0), strict=False):
        result = subject.implement(f"a bug at {path}:{number}", "--uncommitted", most_suites=6)
        branches = filter(None, (result["branch"], result["untested_branch"]))
        having = [name for name in branches if bug in project.show(name, path).decode().split("\n")]
        assert result["branch"] not in having
        is_met = len(rolled_back(result)) == 1 and not having
        where = "held back as untested" if having else "on neither branch"
        print(f"    the bug is {where}; target, 1 rolled back: {'met' if is_met else 'MISSED'}")


def marshmallow(directory):
    real_diff(
        directory, "marshmallow", "4.2.2", "4.3.0", ("src", "tests"), needs=["simplejson"], bugs=4
    )


def cachetools(directory):
    real_diff(directory, "cachetools", "7.3.0", "8.0.0", ("src", "tests"), bugs=3)
