"""Each command in a usual repository and in one of ten times the size."""

import dataclasses
import functools
import itertools
import json
import shutil

from bench.large_repository import Size, findings, grow, module
from bench.measuring import BARE, against, cost, interleaved

from wfm.user_dirs import cache_directory

USUAL = Size()
TENFOLD = Size(*(10 * each for each in dataclasses.astuple(USUAL)))
LINEAR, WARM = 10, 1.5
_numbers = itertools.count()


def scale(directory):
    projects = grow(directory / "usual/work", USUAL), grow(directory / "tenfold/work", TENFOLD)
    for project, size in zip(projects, (USUAL, TENFOLD), strict=True):
        project.report(findings(size))
    print(f"{USUAL} against {TENFOLD}")
    print(f"  {'':44}{'seconds':>22}{'CPU':>8}{'MB':>20}")
    for rows in (_briefings, _memory, _runs, _learning, _hooks, _findings, _pruning):
        for row in rows():
            _compare(projects, *row)


def dimensions(directory):
    """The warm briefing, with one thing grown at a time."""
    usual = grow(directory / "usual", USUAL)
    for name, number in dataclasses.asdict(TENFOLD).items():
        grown = grow(directory / name, dataclasses.replace(USUAL, **{name: number}))
        for project in (usual, grown, usual, grown):
            project.wfm("session", "start").check_returncode()
        label = f"session start, warm, {number:,} {name}"
        _compare((usual, grown), label, _wfm("session", "start"), 21, WARM)


def cold_briefing(project):
    _forget(project)
    return cost(project, "wfm", "session", "start")


def _compare(projects, label, action, rounds=3, target=LINEAR):
    usual, large = interleaved([functools.partial(action, each) for each in projects], rounds)
    time, cpu, memory = (more / less for less, more in zip(usual, large, strict=True))
    print(
        f"  {label:44}{usual.seconds:7.2f}{large.seconds:7.2f}{time:6.2f} x{cpu:6.2f} x"
        f"{usual.megabytes:7.0f}{large.megabytes:6.0f}{memory:5.1f} x"
        f"  {against(max(time, memory if target == LINEAR else 0), at_most=target)}"
    )


def _wfm(*arguments, after=(), then=(), **options):
    """Only the command is timed, and not what comes `after` or `then`."""

    def action(project):
        for step in after:
            step(project)
        spent = cost(project, "wfm", *arguments, **options)
        for step in then:
            step(project)
        return spent

    return action


def _briefings():
    yield "python -c pass", lambda project: cost(project, *BARE), 11
    yield "session start, cold", cold_briefing, 1
    yield "session start, warm", _wfm("session", "start"), 21, WARM
    for label, change in (("a commit", _commit), ("a new note", _note), ("an edit", _edit_note)):
        yield f"session start, after {label}", _wfm("session", "start", after=[change]), 5
    yield "session end", _wfm("session", "end", "Looked around", then=[_save])


def _memory():
    yield "recall, cold", _wfm("recall", "kalomisi store"), 1
    yield "recall", _wfm("recall", "kalomisi store")
    yield "remember", _wfm("remember", f"Mind `{module(3)}`.")
    yield "task start", _wfm("task", "start", "Tidy up", then=[_wfm("task", "done")])
    yield "task done", _wfm("task", "done", after=[_wfm("task", "start", "Tidy up")])
    yield "save", _wfm("save", after=[_note])
    yield "memory verify", _wfm("memory", "verify", after=[_save])
    yield "check", _wfm("check", exits=(0, 1)), 1


def _runs():
    start, submit = _wfm("start", "flow", "Fix it"), _wfm("submit")
    yield "learn, cold", _wfm("learn"), 1
    yield "status, no run open", _wfm("status"), 5
    yield "start", _wfm("start", "flow", "Fix it", then=[submit])
    yield "submit that ends a run", _wfm("submit", after=[start])
    yield "next", _wfm("next", after=[start], then=[submit])
    yield "status, a run open", _wfm("status", after=[start], then=[submit])
    yield "history", _wfm("history", after=[_save])
    yield "history --limit 10", _wfm("history", "--limit", 10)
    yield "route", _wfm("route", "fix the crash in the login form")


def _learning():
    for command in ("learn", "patterns"):
        yield command, _wfm(command), 1
    yield "dashboard", _wfm("dashboard", "--out", "../page.html", then=[_save]), 1


def _hooks():
    def commit(path):
        def action(project):
            _append(project, path)
            project.git("add", path)
            return cost(project, "git", "commit", "-q", "-m", "Work")

        return action

    def event(name, **facts):
        return _wfm("hook", "claude", input=json.dumps({"hook_event_name": name, **facts}).encode())

    yield "git commit, no hooks", commit("src/a.txt"), 5
    yield "hooks install", _wfm("hooks", "install"), 1
    yield "git commit", commit("src/a.txt"), 5
    yield "git commit of a cited file", lambda project: commit(_cited(project))(project)
    yield "git commit of a note", lambda project: commit(_first_note(project))(project)
    shell = {"tool_name": "Bash", "tool_input": {"command": "touch src/a.txt"}}
    yield "agent's hook, before a tool", event("PreToolUse", **shell), 5
    yield "agent's hook, after a tool", event("PostToolUse", **shell), 5
    yield "agent's hook, a prompt", event("UserPromptSubmit", prompt="kalomisi"), 5
    yield "hooks uninstall", _wfm("hooks", "uninstall"), 1


def _findings():
    sees = "! grep -rl corrupted src"
    yield "implement", _wfm("implement", "../report.json", "--verify", sees, "--yes"), 1
    yield "revert", _wfm("revert", "F7", "--yes"), 1


def _pruning():
    yield "prune", _wfm("prune"), 1


def _forget(project):
    shutil.rmtree(cache_directory(project.root.resolve() / ".git"), ignore_errors=True)


def _append(project, path):
    with (project.root / path).open("a") as file:
        file.write(f"\n# Edit {next(_numbers)}\n")


def _commit(project):
    _append(project, module(1))
    project.git("commit", "-q", "-m", "Work", module(1))


def _note(project):
    project.write({f".cline/notes/new{next(_numbers)}.md": f"See `{module(2)}`.\n"})


def _first_note(project):
    return min((project.root / ".cline/notes").iterdir()).relative_to(project.root)


def _edit_note(project):
    _append(project, _first_note(project))


def _cited(project):
    return (project.root / _first_note(project)).read_text().split("`")[3]


def _save(project):
    project.commit()
