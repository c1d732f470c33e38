"""What the git hooks cost when a commit or checkout concerns nothing of wfm's."""

import json
import random
import statistics
import time

from helpers.projects import Project

ROUNDS, NOTES, TASK_LOGS = 60, 450, 50
_DONE = '# Task Log\n\n<!-- wfm {"format": 1, "kind": "task", "status": "done"} -->\n'


def hooks(directory):
    print(f"hooks with {NOTES} notes and {TASK_LOGS} task logs, medians of {ROUNDS} interleaved")
    for action, event in ((_commit, "pre-commit"), (_checkout, "post-checkout")):
        projects = {name: _project(directory / event / name) for name in ("none", "wfm", "prek")}
        projects["wfm"].wfm("hooks", "install").check_returncode()
        _install_prek(projects["prek"], event)
        order, samples = list(projects), {name: [] for name in projects}
        for turn in range(-3, ROUNDS):  # The first turns fill the caches.
            random.Random(turn).shuffle(order)
            for name in order:
                samples[name].append(action(projects[name], turn))
        none, wfm, prek = (1000 * statistics.median(times[3:]) for times in samples.values())
        print(f"  {action.__name__[1:]}: no hook {none:.1f} ms, wfm {wfm:.1f} ms,", end=" ")
        print(f"prek {prek:.1f} ms; wfm / prek {wfm / prek:.2f}")


def _project(root):
    project = Project.create(root)
    project.commit({f"src/module{n}.py": f"value = {n}\n" for n in range(NOTES)})
    project.commit({"src/other.py": ""})
    project.wfm("init").check_returncode()
    project.write({f".cline/task-logs/log{n}.md": _DONE for n in range(TASK_LOGS)})
    project.commit({f".cline/notes/n{n}.md": f"See `src/module{n}.py`.\n" for n in range(NOTES)})
    return project


def _install_prek(project, event):
    hook = {"id": "no-op", "name": "no-op", "entry": "true", "language": "system"}
    hook |= {"stages": [event], "always_run": True, "pass_filenames": False}
    settings = {"repos": [{"repo": "local", "hooks": [hook]}]}
    project.commit({".pre-commit-config.yaml": json.dumps(settings)})
    project.run("prek", "install", "--hook-type", event, check=True)


def _commit(project, turn):
    project.write({"src/other.py": f"turn = {turn}\n"}).git("add", "src/other.py")
    return _seconds(project, "commit", "-q", "-m", "Work")


def _checkout(project, turn):
    if "side" not in project.branches():
        project.git("checkout", "-q", "-b", "side")
        project.commit({"src/other.py": "side = True\n"})
    return _seconds(project, "checkout", "-q", "-")


def _seconds(project, *arguments):
    started = time.perf_counter()
    project.git(*arguments)
    return time.perf_counter() - started
