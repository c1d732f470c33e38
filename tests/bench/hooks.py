"""What the git hooks cost when a commit, checkout or rebase concerns nothing of wfm's."""

import functools
import itertools
import json

from bench.measuring import cost, interleaved

from wfm.maintenance.install_hooks import EVENTS

from helpers.projects import Project

ROUNDS, NOTES, TASK_LOGS, REBASED = 40, 450, 50, 100
_DONE = '# Task Log\n\n<!-- wfm {"format": 1, "kind": "task", "status": "done"} -->\n'
_turns = itertools.count()


def hooks(directory):
    print(f"hooks with {NOTES} notes and {TASK_LOGS} task logs, in ms of wall time and of CPU")
    for costs in (commit_costs, checkout_costs, rebase_costs):
        spent = costs(directory / costs.__name__).items()
        figures = (f"{name} {1000 * c.seconds:.1f}, {1000 * c.cpu:.1f}" for name, c in spent)
        print(f"  {costs.__name__.removesuffix('_costs')}: {'; '.join(figures)}")


def commit_costs(directory):
    return _compare(_projects(directory, prek_event="pre-commit"), _commit, ROUNDS)


def checkout_costs(directory):
    return _compare(_projects(directory, prek_event="post-checkout"), _checkout, ROUNDS)


def rebase_costs(directory):
    return _compare(_projects(directory), _rebase, 5)


def _compare(projects, action, rounds):
    actions = [functools.partial(action, project) for project in projects.values()]
    interleaved(actions, 2)  # These fill the caches.
    return dict(zip(projects, interleaved(actions, rounds), strict=True))


def _projects(directory, prek_event=None):
    """With no hook, an empty shell script at each of wfm's events, wfm's hooks, and prek's."""
    names = ["none", "empty", "wfm", *(["prek"] if prek_event else [])]
    projects = {name: _project(directory / name) for name in names}
    for event in EVENTS:
        projects["empty"].hook(event, "")
    projects["wfm"].wfm("hooks", "install").check_returncode()
    if prek_event:
        _install_prek(projects["prek"], prek_event)
    return projects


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


def _commit(project):
    project.write({"src/other.py": f"turn = {next(_turns)}\n"}).git("add", "src/other.py")
    return cost(project, "git", "commit", "-q", "-m", "Work")


def _checkout(project):
    if "side" not in project.branches():
        project.git("checkout", "-q", "-b", "side")
        project.commit({"src/other.py": "side = True\n"})
    return cost(project, "git", "checkout", "-q", "-")


def _rebase(project):
    if "side" not in project.branches():
        project.git("branch", "base")
        project.git("checkout", "-q", "-b", "side")
        for _ in range(REBASED):
            project.write({"src/other.py": f"turn = {next(_turns)}\n"})
            project.git("commit", "-q", "-m", "Work", "src/other.py")
    return cost(project, "git", "rebase", "-q", "--force-rebase", "base")
