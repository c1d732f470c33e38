"""wfm's own time, in units of `python -c pass`, in an installation such as a user has."""

import os
import sys

from bench.measuring import against, cost, interleaved
from learning.sample_runs import play, prepare

import wfm

from helpers.projects import CHECKOUT, Project, online

ROUNDS = 11


def speed(directory):
    install_plainly(directory)
    print("in a plain installation, beside python -c pass")
    _status(Project.create(directory / "runs"))


def install_plainly(directory):
    """This environment's start-up hooks make `python -c pass` slower, and so wfm look quicker."""
    online(sys.executable, "-m", "venv", directory / "plain")
    online(directory / "plain/bin/pip", "install", "--quiet", CHECKOUT)
    os.environ["PATH"] = f"{directory}/plain/bin{os.pathsep}{os.environ['PATH']}"


def bare_python(project):
    return interleaved([lambda: cost(project, "python", "-c", "pass")], 5)[0]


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


def _compare(project, label, arguments, times, before=None):
    def command():
        if before:
            before()
        return cost(project, "wfm", *arguments)

    python, own = interleaved([lambda: bare_python(project), command], ROUNDS)
    ratio = own.seconds / python.seconds
    figures = f"{1000 * own.seconds:5.0f} ms{ratio:6.1f} x ({own.cpu / python.cpu:5.1f} x in CPU)"
    print(f"  {label:48}{figures}  {against(ratio, at_most=times)}")
