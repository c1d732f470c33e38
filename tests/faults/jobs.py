"""Each writing command, with the state that it starts from and a test that it succeeded."""

from collections.abc import Callable
from dataclasses import dataclass

from learning.proposals.cases import PATH, observe, status_by_id
from learning.sample_runs import play

import wfm
from wfm.engine.approvals import record_approval
from wfm.learning.patterns import DECISIONS_PATH, patterns
from wfm.learning.proposals.records import PROPOSALS_PATH
from wfm.paths import REQUESTS_PATH, SESSIONS_PATH

from helpers.projects import VERIFY, change
from helpers.runs import HOTFIX, QUICK, RunDriver, configure, define
from helpers.workflow_examples import LEAKS

FLOW = """
summary: Fix a thing.
examples: [fix the thing]
phases: [{id: repair, gates: [passes: "{{ commands.test }}"]}]
"""
# Two identical phases, so that a command which takes effect twice is noticed.
SIGNED = """
summary: Sign.
examples: [sign]
phases:
  - {id: write, run: "true", gates: [approval: true]}
  - {id: send, run: "true", gates: [approval: true]}
"""
STEPS = """
summary: Take steps.
examples: [take steps]
phases: [{id: one, attempts: 1, gates: [passes: "{{ commands.test }}"]}, {id: two}, {id: three}]
"""
CORE = ".cline/core/projectbrief.md"
SECRET = "ghp_" + "a1B2" * 9
HEADLESS_RUN = (
    "run",
    "Fix",
    "--workflow",
    "flow",
    "--agent",
    "cmd:sh -c 'echo ok > src/new; echo Done'",
)
IMPLEMENT = ("implement", "../report.json", "--verify", VERIFY, "--yes")
FIXER = """sed -i -e 's/= 0$/= "ok"/' -e 's/= 2$/= "BAD"/' src/m0.py"""
UNITTEST = "python -m unittest -q test_double"
OUTPUTS = ("--sarif", "proof.sarif", "--html", "proof.html")
TEST = """import unittest
from src.double import double

class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual(double({}), {})
"""


def set_up_project(project):
    define(configure(project.with_values(), test=QUICK), FLOW)
    define(define(project, SIGNED, "signed"), STEPS, "steps")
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
    makes_a_branch: bool = False
    """If so, a second branch is acceptable when the killed command had published the first."""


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


def has_event(kind):
    return holds(f"{SESSIONS_PATH}/*/*/events-*", f'"{kind}",')


def is_at(status, phase):
    return lambda project: (
        (status, phase) in [(run.status, run.phase) for run in wfm.history(cwd=project.root)]
    )


def lacks(pattern, text):
    return lambda project: not holds(pattern, text)(project)


def after(*arguments):
    return lambda project: succeed(project, *arguments)


def succeed(project, *arguments):
    done = project.wfm(*arguments)
    assert done.returncode == 0, (arguments, done.stdout, done.stderr)
    return done.stdout


def _begin_task(project):
    succeed(project, "task", "start", "Retry payments")


def _begin_two_tasks(project):
    succeed(project, "task", "start", "Pour tea")
    _begin_task(project)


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


def _change_tested_code(project):
    code = "def double(n):\n    return n {} 2\n"
    project.commit({"src/double.py": code.format("+"), "test_double.py": TEST.format(2, 4)})
    project.write({"src/double.py": code.format("*"), "test_double.py": TEST.format(3, 6)})


def _is_pinned(project):
    is_reported = holds("proof.sarif", '"executionSuccessful": true')(project)
    return (
        is_reported
        and holds("proof.html", "</html>")(project)
        and lacks("proof.sarif", '"src/double.py"')(project)
    )


def _start(project):
    RunDriver(project)


def _wait(project):
    RunDriver(project, "signed")


def _approve_in_a_hook(project):
    RunDriver(project, "signed").approve()
    record_approval(cwd=project.root)


def _step(project):
    return RunDriver(project, "steps")


def _fail(project):
    _step(project).do("one", {"src/a.txt": "BAD\n"})
    project.write({"src/a.txt": "fine\n"})


def _pause_a_headless_run(project):
    agent = f"cmd:sh -c 'test -e {project.root}/../go && echo ok > src/new && echo Done'"
    assert project.wfm("run", "Fix", "--workflow", "flow", "--agent", agent).returncode == 3
    project.write({"../go": ""})


def _move_cited(project):
    succeed(project, "remember", "The values are in `src/m0.py`")
    project.commit()
    project.git("mv", "src/m0.py", "src/m9.py")
    project.commit()


def _open_elsewhere(project):
    _begin_task(project)
    project.commit()
    project.git("switch", "-qc", "other")


def _record_pattern(project):
    _record_refusals(project)
    return patterns(cwd=project.root).patterns[0].seen.id


def _record_refusals(project):
    for _ in range(3):
        play(project, refusals=1)
    project.commit()


def _propose(project):
    return observe(project)[0].id


def _is_pruned(project):
    left = list((project.root / SESSIONS_PATH).glob("*/*"))
    return not left and len(patterns(cwd=project.root).history.runs) == 3


def _repeat_a_note(project):
    project.commit({f".cline/notes/{name}.md": "Tea is hot\n" for name in "ab"})


def _plan_a_step(project):
    wfm.set_focus("Tea", next_steps="Pour it", cwd=project.root)


def _has_no_open_step(project):
    return not wfm.next_steps(cwd=project.root).open


def _is_sealed(project):
    return bool(project.git("diff", "--", ".cline/memory-index.md"))


def _decided(status):
    return lambda project: list(status_by_id(project).values()) == [status]


LOGS, DECISIONS = ".cline/task-logs/*retry*", f"{DECISIONS_PATH}/*.json"
WORDING = "cmd:echo '<advice>Read the failing test before you change any code.</advice>'"

JOBS = {
    "init": Job(("init",), holds(".cline/memory-index.md", "projectbrief"), has_bank=False),
    "remember": Job(("remember", "Tea is hot"), holds(".cline/notes/*.md", "Tea is hot")),
    "focus": Job(("focus", "Teapots"), holds(".cline/sessions/*", "Teapots")),
    "steps": Job(("steps", "--close", "Pour"), _has_no_open_step, _plan_a_step),
    "task start": Job(("task", "start", "Brew"), holds(".cline/task-logs/*.md", "Brew")),
    "task resume": Job(("task", "resume"), holds(LOGS, '"branch": "other"'), _open_elsewhere),
    "task done": Job(("task", "done"), holds(LOGS, '"status": "done"'), _begin_two_tasks),
    "error": Job(("error", "KeyError: tea"), holds(".cline/errors/*.md", "KeyError: tea")),
    "session start": Job(("session", "start"), holds(CORE, "tea"), _empty_core),
    "session end": Job(
        ("session", "end", "--next", "Pour it"), holds(".cline/sessions/*", "Pour it")
    ),
    "save": Job(("save",), lambda p: "tea" in p.show("HEAD", CORE).decode(), _edit_core),
    "memory seal": Job(("memory", "seal"), _is_sealed, _edit_core),
    "memory tidy": Job(
        ("memory", "tidy", "--pr"), lambda p: "wfm/tidy" in p.branches(), _repeat_a_note
    ),
    "memory restore": Job(("memory", "restore", CORE), holds(CORE, "tea"), _empty_core),
    "doctor": Job(("doctor", "--fix"), holds(".cline/notes/*.md", "m9.py"), _move_cited),
    "check": Job(("check", "--fix"), lacks(".cline/*/*.md", SECRET), _leak),
    "hooks install": Job(("hooks", "install"), holds(".git/hooks/pre-commit", "wfm")),
    "hooks uninstall": Job(
        ("hooks", "uninstall"), lacks(".git/hooks/pre-commit", "wfm"), after("hooks", "install")
    ),
    "connect": Job(("connect", "claude"), holds(".claude/settings*.json", "wfm")),
    "connect --undo": Job(
        ("connect", "claude", "--undo"),
        lacks(".claude/settings*.json", "wfm"),
        after("connect", "claude"),
    ),
    "implement": Job(IMPLEMENT, on_a_branch("src/m0.py", 'v2 = "ok"'), makes_a_branch=True),
    "implement --fixer": Job(
        ("implement", "--fixer", FIXER, "--verify", VERIFY, "--yes"),
        on_a_branch("src/m0.py", 'v0 = "ok"\nv1 = 1\nv2 = 2'),
        makes_a_branch=True,
    ),
    "revert": Job(
        ("revert", "F0", "--verify", VERIFY),
        on_a_branch("src/m0.py", '= 0\nv1 = 1\nv2 = "ok"'),
        _land,
        makes_a_branch=True,
    ),
    "workflows import": Job(
        ("workflows", "import", "specs/meta/leaks_workflow.md"),
        holds("specs/meta/leaks_workflow.md", "name: leaks"),
        lambda project: project.commit({"specs/meta/leaks_workflow.md": LEAKS}),
    ),
    "start": Job(("start", "flow", "Fix"), has_run("running")),
    "next": Job(("next",), has_ended, _approve_in_a_hook),
    "submit": Job(("submit",), is_at("running", "two"), _step),
    "submit the last": Job(("submit",), has_ended, _start),
    "ask": Job(("ask", "Which?"), is_at("waiting", "one"), _step),
    "answer": Job(("answer", "This"), has_event("answered"), lambda p: _step(p).ask("Which?")),
    "checkpoint": Job(("checkpoint",), is_at("paused", "one"), _step),
    "resume": Job(("resume",), is_at("running", "one"), lambda p: _step(p).checkpoint()),
    "resume a headless run": Job(("resume",), on_a_branch("src/new", "ok"), _pause_a_headless_run),
    "approve": Job(("approve",), is_at("waiting", "send"), _wait),
    "reject": Job(("reject", "--why", "No"), has_event("jumped"), _wait),
    "modify": Job(("modify", "Be brief"), has_event("modified"), _wait),
    "retry": Job(("retry",), is_at("running", "one"), _fail),
    "skip": Job(("skip",), is_at("running", "two"), _step),
    "switch": Job(("switch", "flow"), is_at("running", "repair"), _step),
    "abort": Job(("abort",), has_run("aborted"), _step),
    "route": Job(("route", "Tea", "--correct", "flow"), holds(f"{REQUESTS_PATH}/*.json", "Tea")),
    "run": Job(HEADLESS_RUN, on_a_branch("src/new", "ok"), makes_a_branch=True),
    "learn": Job(("learn",), _decided("pending"), _record_refusals),
    "patterns confirm": Job(
        ("patterns", "confirm", "ID"), holds(DECISIONS, "confirmed"), _record_pattern
    ),
    "patterns dismiss": Job(
        ("patterns", "dismiss", "ID"), holds(DECISIONS, "dismissed"), _record_pattern
    ),
    "proposals approve": Job(
        ("proposals", "approve", "ID"),
        lambda p: holds(PATH, "1.1.0")(p) and _decided("approved")(p),
        _propose,
    ),
    "proposals defer": Job(("proposals", "defer", "ID"), _decided("deferred"), _propose),
    "proposals reject": Job(("proposals", "reject", "ID"), _decided("rejected"), _propose),
    "proposals reword": Job(
        ("proposals", "reword", "ID", "--agent", WORDING),
        holds(f"{PROPOSALS_PATH}/*.json", "Read the failing"),
        _propose,
    ),
    "proposals open": Job(("proposals", "open", "ID"), on_a_branch(PATH, "1.1.0"), _propose),
    "prove": Job(
        ("prove", "--verify", VERIFY, "--sarif", "proof.sarif"),
        holds("proof.sarif", '"executionSuccessful": true'),
        lambda project: project.write({"src/m0.py": "v0 = 7\n"}) and None,
    ),
    "prove with mutants": Job(
        ("prove", "--verify", UNITTEST, "--require", "pinned", *OUTPUTS),
        _is_pinned,
        _change_tested_code,
    ),
    "dashboard": Job(("dashboard", "--out", "page.html"), holds("page.html", "</html>")),
    "prune": Job(("prune", "--older-than", "0"), _is_pruned, _record_refusals),
}
READERS = {
    *("recall", "memory verify", "workflows", "explain", "status", "history", "completion"),
    *("patterns", "proposals", "proposals show"),
}
NOT_TRIED = {
    "hook": "it calls what `session`, `error` and `approve` call",
    "mcp": "its tools are the commands' own functions",
    "comments": "it needs a forge; tests/forges kills it",
    "proposals sync": "it needs a forge, and writes as `proposals reject` does",
}
