"""Real runs of a small workflow, some of which go badly."""

import json

from wfm.paths import MANAGER_PATH

from helpers.runs import QUICK, RunDriver, configure, define

FLOW = """
summary: Mend a thing.
examples: [mend the thing]
phases:
  - id: repair
    gates:
      - passes: "{{ commands.test }}"
"""
NEEDS_A_FILE = (
    "summary: Write.\nexamples: [write]\nphases: [{id: write, attempts: 1, gates: [file: out.txt]}]"
)
STATE = f"{MANAGER_PATH}/state.json"


def prepare(project):
    return define(configure(project.write({"src/a.txt": "fine\n"}), test=QUICK), FLOW)


def play(project, refusals=0, workflow="flow"):
    run = RunDriver(project, workflow)
    for _ in range(refusals):
        run.do("repair", {"src/a.txt": "BAD\n"})
    assert run.do("repair", {"src/a.txt": "fine\n"}).status == "completed"
    return run.id


def answer(project, *args, cwd="."):
    done = project.wfm(*args, "--json", cwd=cwd)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def manager_files(project):
    files = (file for file in (project.root / MANAGER_PATH).rglob("*") if file.is_file())
    return {
        file.relative_to(project.root / MANAGER_PATH).as_posix(): file.read_bytes()
        for file in files
    }
