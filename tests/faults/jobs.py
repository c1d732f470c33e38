"""Each writing command, with the state that it starts from and the sign that its job is done."""

from collections.abc import Callable
from dataclasses import dataclass

from learning.playing import play
from learning.proposals.cases import HOTFIX, PATH, observe, standing

import wfm
from wfm.layout import SESSIONS_PATH
from wfm.learning.patterns import patterns

from runs import QUICK, Player, configure, define
from support import GATE, change

FLOW = """
summary: Mend a thing.
examples: [mend the thing]
phases: [{id: repair, gates: [passes: "{{ commands.test }}"]}]
"""
SIGNED = "summary: Sign.\nexamples: [sign]\nphases: [{id: write, gates: [approval: true]}]"
CORE = ".cline/core/projectbrief.md"
SECRET = "ghp_" + "a1B2" * 9
LEAD = ("run", "Mend", "--workflow", "flow", "--agent", "cmd:sh -c 'echo ok > src/new; echo Done'")
IMPLEMENT = ("implement", "../report.json", "--verify", GATE, "--yes")


def furnish(project):
    define(configure(project.with_values(), test=QUICK), FLOW)
    define(project, SIGNED, "signed")
    project.commit({PATH: HOTFIX, "src/a.txt": "fine\n", "mine/modified": "1", "mine/staged": "1"})
    project.report([change(0), change(1, "BAD"), change(2)])
    return project


@dataclass(frozen=True)
class Job:
    arguments: tuple[str, ...]
    """`ID` stands for what `prepare` returns."""
    is_done: Callable
    prepare: Callable = lambda project: None
    has_bank: bool = True
    repeats: bool = True
    """Whether it succeeds when its job is done already."""


def holds(pattern, text):
    return lambda project: any(text in file.read_text() for file in project.root.glob(pattern))


def on_a_branch(path, text):
    def look(project):
        shown = (project.run("git", "show", f"{name}:{path}") for name in project.branches())
        return any(text.encode() in done.stdout for done in shown)

    return look


def has_run(status):
    return lambda project: status in [run.status for run in wfm.history(cwd=project.root)]


def has_ended(project):
    return has_run("completed")(project) and holds(f"{SESSIONS_PATH}/*/*/status.md", "")(project)


def succeed(project, *arguments):
    done = project.wfm(*arguments)
    assert done.returncode == 0, (arguments, done.stdout, done.stderr)
    return done.stdout


def _begin_task(project):
    succeed(project, "task", "start", "Retry payments")


def _edit_core(project):
    project.write({CORE: "# Brief\n\nIt sells tea.\n"})


def _empty_core(project):
    _edit_core(project)
    project.commit()
    project.write({CORE: ""})


def _leak(project):
    project.write({".cline/notes/leak.md": f"# Leak\n\nThe token is {SECRET}\n"})


def _land(project):
    project.git("merge", "-q", project.implement([change(0), change(2)]).branch)


def _start(project):
    Player(project)


def _wait(project):
    Player(project, "signed").do("write", answer="Written.")


def _struggle(project):
    for _ in range(3):
        play(project, refusals=1)
    project.commit()


def _propose(project):
    return observe(project)[0].id


def _is_pruned(project):
    left = list((project.root / SESSIONS_PATH).glob("*/*"))
    return not left and len(patterns(cwd=project.root).history.runs) == 3


def _is_sealed(project):
    return bool(project.git("diff", "--", ".cline/memory-index.md"))


JOBS = {
    "init": Job(("init",), holds(".cline/memory-index.md", "projectbrief"), has_bank=False),
    "remember": Job(("remember", "Tea is hot"), holds(".cline/notes/*.md", "Tea is hot")),
    "task start": Job(("task", "start", "Brew"), holds(".cline/task-logs/*.md", "Brew")),
    "task done": Job(
        ("task", "done"),
        holds(".cline/task-logs/*retry*", '"status": "done"'),
        _begin_task,
        repeats=False,
    ),
    "error": Job(("error", "KeyError: tea"), holds(".cline/errors/*.md", "KeyError: tea")),
    "session end": Job(
        ("session", "end", "--next", "Pour it"), holds(".cline/sessions/*", "Pour it"), _begin_task
    ),
    "save": Job(("save",), lambda p: "tea" in p.show("HEAD", CORE).decode(), _edit_core),
    "memory seal": Job(("memory", "seal"), _is_sealed, _edit_core),
    "memory restore": Job(("memory", "restore", CORE), holds(CORE, "tea"), _empty_core),
    "hooks install": Job(("hooks", "install"), holds(".git/hooks/pre-commit", "wfm")),
    "connect": Job(("connect", "claude"), holds(".claude/settings*.json", "wfm")),
    "implement": Job(IMPLEMENT, on_a_branch("src/m0.py", 'v2 = "ok"')),
    "revert": Job(
        ("revert", "F0", "--verify", GATE),
        on_a_branch("src/m0.py", '= 0\nv1 = 1\nv2 = "ok"'),
        _land,
    ),
    "start": Job(("start", "flow", "Mend"), has_run("running")),
    "submit": Job(("submit",), has_ended, _start, repeats=False),
    "approve": Job(("approve",), has_ended, _wait, repeats=False),
    "run": Job(LEAD, on_a_branch("src/new", "ok")),
    "learn": Job(("learn",), lambda p: list(standing(p).values()) == ["pending"], _struggle),
    "proposals approve": Job(
        ("proposals", "approve", "ID"),
        lambda p: holds(PATH, "1.1.0")(p) and list(standing(p).values()) == ["approved"],
        _propose,
        repeats=False,
    ),
    "proposals open": Job(("proposals", "open", "ID"), on_a_branch(PATH, "1.1.0"), _propose),
    "check --fix": Job(("check", "--fix"), lambda p: not holds(".cline/*/*.md", SECRET)(p), _leak),
    "prune": Job(("prune", "--older-than", "0"), _is_pruned, _struggle),
}
