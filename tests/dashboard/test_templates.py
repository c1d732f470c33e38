"""No type checker sees the templates, so every name and attribute in them is evaluated here."""

from dataclasses import replace
from pathlib import Path

import jinja2
import pytest
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

import wfm
from wfm.dashboard import findings
from wfm.dashboard.board import Board, gather
from wfm.dashboard.evidence import EvidenceRow
from wfm.dashboard.page import write_proof
from wfm.dashboard.proofs import ProofView
from wfm.dashboard.render import render
from wfm.findings.report import Problem
from wfm.git.repo import Repo
from wfm.redaction.redact import Redactor

from helpers.projects import change
from helpers.runs import RunDriver, define

FLOW = "version: 1.0.0\nphases: [{id: work, attempts: 3, gates: [passes: cat made]}]"
ROUNDS = """
phases:
  - {id: survey, output: {gaps: gaps, summary: text}}
  - {id: close, output: {gaps: gaps}, rounds: {from: close, until: not gaps, max: 5}}
"""
PLACE = {"path": "a.py", "line_start": 1, "line_end": 1}
SURVIVOR = {"kind": "undo", "line": 1, "before": "a", "after": "", "diff": "- a"}
PROOF = wfm.Proof(
    base="a",
    tree="b",
    commands=["make test"],
    changes=[PLACE | {"evidence": "executed", "survivors": [SURVIVOR]}],
    patches={"a.py": "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+a\n"},
    failing=["test_a"],
    error=Problem(message="It failed", hint="Fix it", detail="FAILED test_a.py::test_a - No"),
    warnings=["Mind this"],
)


class Lookups(NodeTransformer):
    """Wraps each lookup in a filter, which removes it from `unevaluated` when it is defined."""

    def __init__(self):
        self.template, self.unevaluated = None, set()

    def visit(self, node):
        if isinstance(node, nodes.Name) and node.ctx == "load":
            return self._wrap(node, node.name)
        node = self.generic_visit(node)
        return self._wrap(node, f".{node.attr}") if isinstance(node, nodes.Getattr) else node

    def _wrap(self, node, name):
        place = f"{self.template}:{node.lineno}: {name}"
        self.unevaluated.add(place)
        return nodes.Filter(node, "evaluated", [nodes.Const(place)], [], None, None)

    def evaluated(self, value, place):
        assert not isinstance(value, jinja2.Undefined), f"{place} is undefined"
        self.unevaluated.discard(place)
        return value


@pytest.fixture
def lookups(monkeypatch):
    lookups, compiled = Lookups(), {}

    def load(loader, environment, name, globals):
        environment.filters["evaluated"] = lookups.evaluated
        if name not in compiled:
            lookups.template = name
            tree = lookups.visit(environment.parse(loader.get_source(environment, name)[0]))
            compiled[name] = environment.compile(tree.set_environment(environment), name)
        return environment.template_class.from_code(environment, compiled[name], globals)

    monkeypatch.setattr(jinja2.PackageLoader, "load", load)
    return lookups


def draw(board):
    render("dashboard.html", Redactor([Path("/repo")], {}), generator="wfm", board=board)


def test_an_undefined_attribute_fails(project):
    board = gather(Repo.discover(project.root))
    del board.project
    with pytest.raises(jinja2.UndefinedError, match="project"):
        draw(board)


def test_every_lookup_is_evaluated_and_defined(project, lookups, monkeypatch):
    for _ in stages(project):
        board = gather(Repo.discover(project.root))
        assert board.errors.notes == []
        draw(board)
        if board.survey.patterns:
            draw(with_weak_patterns_and_no_runs(board))
    monkeypatch.setattr(findings, "MAX_IN_MARKUP", 0)
    draw(with_rare_cases(board))
    draw(Board("project", None, None, board.written, False, errors=board.errors))
    monkeypatch.chdir(project.root)
    write_proof(PROOF, "proof.html")
    assert not lookups.unevaluated, "\n".join(sorted(lookups.unevaluated))


def stages(project):
    """Fill the repository with every kind of record, pausing wherever the page differs."""
    root = project.root
    yield
    project.with_values().commit({"src/auth.py": ""})
    wfm.init(cwd=root)
    wfm.remember("See `src/auth.py`", cwd=root)
    yield
    define(define(project, FLOW), ROUNDS, "rounds")
    define(project, "phases: [{id: a, workflow: rounds}, {id: b}]", "parent").commit()
    project.implement([change(1, "BAD"), change(2)])

    for _ in range(3):
        (root / "made").unlink(missing_ok=True)
        run = RunDriver(project)
        run.do("work")
        run.do("work", {"made": ""})
        yield
    wfm.decide_pattern(wfm.patterns(cwd=root).patterns[0].seen.id, "confirmed", why="Yes", cwd=root)
    yield
    wfm.decide_proposal(wfm.learn(cwd=root).proposals[0].id, "approved", why="Yes", cwd=root)
    wfm.run(
        "Add a file", workflow="flow", agent="cmd:touch made 1 2 3 4 5 6 7 8 9; echo Done", cwd=root
    )

    run = RunDriver(project, "parent", "A long request. " * 20)
    run.do("survey", gaps=[{"title": "a", "severity": "LOW"}], summary="One gap")
    run.do("close", gaps=[{"id": "GAP-GEN-001", "state": "WONT_FIX"}])
    run.ask("Which?")
    RunDriver(define(project, "phases: [{id: a, gates: [approval: true]}]", "asks"), "asks").do(
        "a", {"new": "text\n"}
    )
    RunDriver(project, "rounds")

    wfm.task_start("Fail", cwd=root)
    wfm.task_done(rewards=["minimal"], cwd=root)
    wfm.task_start("Stay open", cwd=root)
    wfm.set_focus("Tokens", next_steps=["Expire them"], cwd=root)
    project.git("mv", "src/auth.py", "src/login.py")
    project.write({".cline/core/progress.md": ""})
    yield


def with_weak_patterns_and_no_runs(board):
    weak = {"confidence": "LOW", "advice": "Test"}
    patterns = [replace(p, seen=replace(p.seen, **weak)) for p in board.survey.patterns]
    survey = replace(board.survey, patterns=patterns)
    return replace(board, survey=survey, runs=replace(board.runs, rows=[]))


def with_rare_cases(board):
    """Vary the real data, for what would take dozens of runs, a forge or a paid agent."""
    board.errors.add("A damaged record")
    approved = board.proposals[0]
    pending = replace(approved, status="pending", comparison=None, change="", branch="wfm/a")
    for run in board.runs.all_rows:
        run.summary = "All done"
        run.evidence.append(EvidenceRow("good", "Check passed", output="1 passed"))
        if not run.state:
            run.problem, run.untested_branch = PROOF.error, "wfm/untested"
        elif not run.position:
            run.proof = ProofView(PROOF)
        if run.state:
            run.state.usage["cost"] = 1.5
            run.state.ending = run.state.ending and run.state.ending | {"reason": "Because"}
            run.status = "failed" if run.branch else run.status
    trees = [
        replace(tree, top=tree.top.model_copy(update={"cost": 1.5})) for tree in board.trends.trees
    ]
    return replace(
        board,
        unread=1,
        needs=board.needs * 6,
        runs=replace(board.runs, rows=board.runs.rows * 2, total=99),
        trends=replace(board.trends, trees=trees * 10),
        memory=replace(board.memory, tasks_since_focus=99),
        proposals=[
            pending,
            replace(pending, url="https://forge.invalid/1"),
            replace(pending, stale="The phase is gone", revert=approved.id),
        ],
    )
