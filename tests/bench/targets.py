"""The speed targets, as one table. Each figure is a ratio of CPU times, children included.

WFM_BENCH_MIRRORS may name a folder that has a clone of ansible, as ansible/ansible.
"""

import functools
import json
import random

from bench.hooks import commit_costs, rebase_costs
from bench.large_repository import grow
from bench.measuring import against, cost, interleaved
from bench.projects import cloned
from bench.scale import TENFOLD, USUAL, cold_briefing
from bench.speed import bare_python, install_plainly
from learning.sample_runs import prepare

from helpers.projects import RUFF_ALL, Project

ANSIBLE = "https://github.com/ansible/ansible", "c9ac477e53a99e95781f333eec3329a935c1bf95"


def targets(directory):
    install_plainly(directory)
    print(f"  {'Work':58}{'CPU s':>8}{'Figure':>9}  Unit")
    for rows in (_large_file, _findings, _ansible, _hooks, _briefing):
        for label, spent, figure, unit, target in rows(directory / rows.__name__[1:]):
            verdict = against(figure, at_most=target)
            digits = 2 if figure < 100 else 0
            print(f"  {label:58}{spent.cpu:8.3f}{figure:9.{digits}f}  {unit:22}{verdict}")


def _large_file(directory):
    plain, beside = (prepare(Project.create(directory / name)) for name in ("plain", "beside"))
    file = beside.root / "data.bin"
    file.write_bytes(random.Random(0).randbytes(2**20) * 200)

    def run(project):
        return cost(project, "sh", "-c", "wfm start flow 'Fix it' && wfm submit")

    def run_on_new_file():
        file.touch()
        return run(beside)

    usual, first, later = interleaved([lambda: run(plain), run_on_new_file, lambda: run(beside)], 5)
    label = "start and submit beside a new untracked file of 200 MB"
    yield label, first, first.cpu / usual.cpu, "x without it", 1.5
    yield "  once wfm has seen the file", later, later.cpu / usual.cpu, "x without it", 1.5


def _findings(directory):
    project = Project.create(directory / "work")
    source = "".join(f"name{n} = u'text'\n" for n in range(10))
    project.commit({f"package{n % 20}/module{n}.py": source for n in range(1000)})
    scan = ("ruff", "check", "--isolated", "--no-cache", "--select", "UP025", "--output-format")
    report = project.report(project.run(*scan, "json").stdout)
    check = ("--verify", "! grep -qs corrupted package0/module0.py", "--no-cache")
    arguments = ("implement", report, "--group", "single", "--yes", *check)
    yield _in_pythons("10,000 findings, with a trivial check", project, arguments, 200, rounds=3)


def _ansible(directory):
    directory.mkdir()
    project = cloned(*ANSIBLE, directory)
    report = project.report(project.run(*RUFF_ALL.split(), "lib").stdout)
    survey = ("start", "spec_maintenance", "Audit the specs", "--set", "agent=false")
    yield from _with_memory(_in_pythons("spec_maintenance on ansible", project, survey, 260), 125)
    project.wfm("init").check_returncode()  # So that the record is committed.
    project.commit()
    label = f"{len(json.loads(report.read_bytes())):,} ruff findings on ansible"
    land = ("implement", report, "--no-verify", "--yes")
    yield from _with_memory(_in_pythons(label, project, land, 2500), 512)
    project.git("checkout", "-q", project.git("branch", "--list", "wfm/*"))
    yield from _with_memory(_in_pythons("check after their record", project, ["check"], 260), 125)


def _hooks(directory):
    spent = commit_costs(directory / "commit")
    own, label = spent["wfm"], "a commit that concerns nothing of wfm's"
    yield label, own, own.cpu / spent["prek"].cpu, "x prek", 0.5
    yield "  or else", own, own.cpu / spent["empty"].cpu, "x empty shell hooks", 1.15
    spent = rebase_costs(directory / "rebase")
    for name, label in (("wfm", "a rebase of 100 commits"), ("empty", "  with empty shell hooks")):
        yield label, spent[name], spent[name].cpu / spent["none"].cpu, "x without hooks", 1.3


def _briefing(directory):
    projects = grow(directory / "usual", USUAL), grow(directory / "tenfold", TENFOLD)
    usual, large = interleaved([functools.partial(cold_briefing, each) for each in projects], 3)
    label = "a briefing with no cache, at ten times the size"
    yield label, large, large.cpu / usual.cpu, "x the usual size", 10


def _with_memory(row, target):
    yield row
    yield "  in its largest process", row[1], row[1].megabytes, "MB", target


def _in_pythons(label, project, arguments, target, rounds=1):
    actions = [lambda: bare_python(project), lambda: cost(project, "wfm", *arguments)]
    python, own = interleaved(actions, rounds)
    return label, own, own.cpu / python.cpu, "x python -c pass", target
