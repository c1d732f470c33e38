"""wfm's own time, in units of `python -c pass`, in an installation such as a user has."""

import os
import sys

from bench.measuring import against, cost, interleaved
from learning.sample_runs import play, prepare

import wfm

from helpers.projects import CHECKOUT, Project, online

ROUNDS = 11
TRIVIAL_CHECK = ("--verify", "! grep -qs corrupted package0/module0.py", "--no-cache")


def speed(directory):
    install_plainly(directory)
    print("in a plain installation, beside python -c pass")
    _status(Project.create(directory / "runs"))
    _findings(Project.create(directory / "findings"))


def install_plainly(directory):
    """This environment's start-up hooks make `python -c pass` slower, and so wfm look quicker."""
    online(sys.executable, "-m", "venv", directory / "plain")
    online(directory / "plain/bin/pip", "install", "--quiet", CHECKOUT)
    os.environ["PATH"] = f"{directory}/plain/bin{os.pathsep}{os.environ['PATH']}"


def bare_python(project):
    return interleaved([lambda: cost(project, "python", "-c", "pass")], 5)[0]


def many_findings(project):
    """Commit 1,000 files with 10,000 findings, and return the arguments that land them."""
    source = "".join(f"name{n} = u'text'\n" for n in range(10))
    project.commit({f"package{n % 20}/module{n}.py": source for n in range(1000)})
    scan = ("ruff", "check", "--isolated", "--no-cache", "--select", "UP025", "--output-format")
    report = project.report(project.run(*scan, "json").stdout)
    return "implement", report, "--group", "single", "--yes"


def _status(project):
    def state(name):
        for label, options in ((name, ()), (f"{name}, --json", ("--json",))):
            _compare(project, f"status, {label}", ("status", *options), 25)
            # Any change to git's index has the answer worked out again.
            touch = (project.root / ".git/index").touch
            _compare(project, "  the first after a change", ("status", *options), 25, before=touch)

    _compare(project, "--version", ["--version"], 8)
    prepare(project).wfm("init").check_returncode()
    project.commit()
    state("no run yet")
    play(project)
    state("no run open")
    for _ in range(3):
        play(project, refusals=2)
    assert wfm.learn(cwd=project.root).proposals
    state("a proposal pending")
    wfm.start("feature", "Add a plugin system", cwd=project.root)
    state("a run open")


def _findings(project):
    land = many_findings(project)
    checks = {"--no-verify": ["--no-verify"], "a trivial --verify": TRIVIAL_CHECK}

    def both(where):
        for label, options in checks.items():
            _compare(project, f"10,000 findings, {label}{where}", (*land, *options), 200, 400, 3)

    both("")
    project.wfm("init").check_returncode()
    project.commit()
    both(", after init")


def _compare(project, label, arguments, times, megabytes=None, rounds=ROUNDS, before=None):
    def command():
        if before:
            before()
        return cost(project, "wfm", *arguments)

    python, own = interleaved([lambda: bare_python(project), command], rounds)
    ratio = own.seconds / python.seconds
    figures = f"{1000 * own.seconds:5.0f} ms{ratio:6.1f} x ({own.cpu / python.cpu:5.1f} x in CPU)"
    memory = f"; {own.megabytes:.0f} MB, {against(own.megabytes, at_most=megabytes or 1)}"
    print(f"  {label:48}{figures}  {against(ratio, at_most=times)}{memory if megabytes else ''}")
