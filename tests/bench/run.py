"""`make bench`: prints the figures of docs/benchmarks.md. Name benchmarks to run only those."""

import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.agent_hook import agent_hook
from bench.culprits import culprits
from bench.hooks import hooks
from bench.jobs import cluster, jobs
from bench.lessons import lessons
from bench.prompts import prompts

from support import RUFF_ALL, SEMVER_SCAN, SEMVER_TESTS, Project, published_project

AGAIN = "the file again, with the record of an earlier run"


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def real_project(name, version, scan, tests, directory):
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
        print(f"  {label}: {result['verify_runs']} gate runs, {counts}")
        print(f"    {seconds:.0f} s, or {seconds / once:.0f} x one run of the tests")
        for finding in result["findings"]:
            if finding["status"] == "failed":
                print("    rolled back: {category} {file_path}:{line_start}".format(**finding))
    project.run(*scan.split(), "--fix", "--unsafe-fixes")
    blind = project.run("sh", "-c", f"PYTHONPATH=src {tests}").stdout.decode().splitlines()[-1]
    print(f"  ruff --fix --unsafe-fixes: {blind.strip('= ')}")


def semver(directory):
    real_project("semver", "3.2.2", SEMVER_SCAN, SEMVER_TESTS, directory)


def boltons(directory):
    real_project("boltons", "26.2.0", f"{RUFF_ALL} boltons", "python -m pytest", directory)


def overhead(directory):
    project = Project.create(directory / "many")
    source = "".join(f"name{n} = u'text'\n" for n in range(10))
    project.commit({f"package{n % 20}/module{n}.py": source for n in range(1000)})
    scan = ("ruff", "check", "--isolated", "--no-cache", "--select", "UP025", "--output-format")
    report = project.report(project.run(*scan, "json").stdout)
    project.wfm("start", "feature", "Add a plugin system").check_returncode()
    land = ("implement", report, "--no-verify", "--group", "single", "--yes")
    actions = {
        "python -c pass": lambda: project.run(sys.executable, "-c", "pass"),
        "wfm --version": lambda: project.wfm("--version"),
        "wfm status, with an open run": lambda: project.wfm("status").check_returncode(),
        "10,000 findings in 1,000 files, one commit": lambda: project.wfm(*land).check_returncode(),
    }
    side_by_side(actions, rounds=5)


def briefing(directory):
    project, words = Project.create(directory / "bank"), random.Random(0)
    project.commit({f"src/part{n}.py": f"def work{n}():\n    return {n}\n" for n in range(150)})
    project.wfm("init").check_returncode()
    for batch in range(15):
        notes = {}
        for n in range(30 * batch, 30 * batch + 30):
            body = " ".join(f"word{words.randrange(5000)}" for _ in range(320))
            notes[f".cline/notes/note{n}.md"] = (
                f"# Note {n}\n\nSee `src/part{n % 150}.py`.\n\n{body}\n"
            )
        project.commit(notes | {f"src/part{batch}.py": f"rewritten = {batch}\n"})
    project.wfm("memory", "seal").check_returncode()
    project.commit()
    print(
        f"first session start, 450 notes: {timed(lambda: project.wfm('session', 'start'))[1]:.1f} s"
    )
    actions = {
        "python -c pass": lambda: project.run(sys.executable, "-c", "pass"),
        "warm session start": lambda: project.wfm("session", "start").check_returncode(),
    }
    side_by_side(actions, rounds=21)


def side_by_side(actions, rounds):
    samples = [{name: timed(action)[1] for name, action in actions.items()} for _ in range(rounds)]
    medians = {name: statistics.median(sample[name] for sample in samples) for name in actions}
    for name, seconds in medians.items():
        print(f"{name}: {1000 * seconds:.0f} ms, {seconds / medians['python -c pass']:.1f} x")


def main():
    everything = (
        culprits,
        jobs,
        cluster,
        overhead,
        briefing,
        hooks,
        agent_hook,
        prompts,
        lessons,
        semver,
        boltons,
    )
    benchmarks = {benchmark.__name__: benchmark for benchmark in everything}
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as home:
            Path(home, ".gitconfig").write_text("[user]\nname = Bench\nemail = b@example.invalid\n")
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            os.environ.clear()
            os.environ.update(HOME=home, PATH=path)
            benchmarks[name](Path(home))


if __name__ == "__main__":
    main()
