"""`wfm implement` on published projects, beside ruff's own `--fix`."""

import json
import shutil
import time
from collections import Counter

from bench.measuring import against

from helpers.projects import RUFF_ALL, SEMVER_SCAN, SEMVER_TESTS, Project, published_project

AGAIN = "the file again, with the record of an earlier run"


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def real_project(name, version, scan, tests, directory, most_runs=None):
    project = published_project(name, version, directory)
    report, before = project.report(project.run(*scan.split()).stdout), project.snapshot()
    offered = sum(bool(finding["fix"]) for finding in json.loads(report.read_text()))
    print(f"{name} {version}: ruff offers {offered:,} fixes")
    inputs = {"report as a file": [report], "--scan": ["--scan", scan], AGAIN: [report]}
    for label, source in inputs.items():
        if label != AGAIN:
            shutil.rmtree(directory / ".local", ignore_errors=True)
        arguments = ("implement", *source, "--verify", tests, "--no-cache", "--yes", "--json")
        done, seconds = timed(lambda arguments=arguments: project.wfm(*arguments))
        result = json.loads(done.stdout)
        assert result["verified"], done.stderr
        assert project.snapshot() == before
        clone = Project(directory / result["run"])
        project.git("clone", "--branch", result["branch"], ".", str(clone.root))
        again, once = timed(lambda clone=clone: clone.run("sh", "-c", f"PYTHONPATH=src {tests}"))
        assert again.returncode == 0
        counts = dict(Counter(finding["status"] for finding in result["findings"]))
        print(f"  {label}: {result['verify_runs']} check runs, {counts}")
        if most_runs and source == [report]:
            print(f"    check runs, {against(result['verify_runs'], at_most=most_runs)}")
        print(f"    {seconds:.0f} s, or {seconds / once:.0f} x one run of the tests")
        for finding in result["findings"]:
            if finding["status"] == "failed":
                print("    rolled back: {category} {file_path}:{line_start}".format(**finding))
    project.run(*scan.split(), "--fix", "--unsafe-fixes")
    blind = project.run("sh", "-c", f"PYTHONPATH=src {tests}").stdout.decode().splitlines()[-1]
    print(f"  ruff --fix --unsafe-fixes: {blind.strip('= ')}")


def semver(directory):
    real_project("semver", "3.2.2", SEMVER_SCAN, SEMVER_TESTS, directory, most_runs=24)


def boltons(directory):
    real_project("boltons", "26.2.0", f"{RUFF_ALL} boltons", "python -m pytest", directory)
