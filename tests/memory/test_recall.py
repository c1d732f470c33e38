import json

import pytest

import wfm
from wfm.memory import decision_records
from wfm.memory.bank import Bank
from wfm.memory.recall import find_related

from helpers.projects import change

DOCS = {
    "AGENTS.md": "# Agents\nNever touch the zebra table.\n",
    "docs/adr/0001-queue.md": "# 1. Use a quokka queue\nStatus: accepted\n",
}
REQUEST = "Add cost() to money.py"


def paths(project, query, **options):
    return [memory.path for memory in wfm.recall(query, cwd=project.root, **options)]


def logs(*titles):
    return {
        f".cline/task-logs/log{n}.md": f"# Task Log: {title}\n\n- **Goal**: {title}\n"
        for n, title in enumerate(titles)
    }


def test_instruction_files_and_decision_records_are_searched_without_a_bank(project):
    project.commit(DOCS)
    before = project.snapshot()
    assert project.wfm("recall", "zebra").stdout == "AGENTS.md\n  Never touch the zebra table.\n"
    (found,) = json.loads(project.wfm("recall", "quokka", "--json").stdout)["results"]
    assert (found["path"], found["kind"]) == ("docs/adr/0001-queue.md", "file")
    assert project.snapshot() == before


def test_a_doc_that_is_too_large_does_not_stop_the_search(project):
    project.write(DOCS | {"CLAUDE.md": "zebra\n" * 300_000})
    assert paths(project, "zebra") == ["AGENTS.md"]


def test_an_agent_is_not_told_unasked_what_it_has_loaded_or_what_is_withdrawn(project):
    project.commit(DOCS | {"docs/adr/0002-yak.md": "# Use a yak\n\n## Status\n\nRejected\n"})
    found = find_related(Bank.open(project.root), "zebra quokka yak", 5)
    assert [memory.path for memory in found] == ["docs/adr/0001-queue.md"]
    assert len(paths(project, "zebra quokka yak")) == 3


@pytest.mark.parametrize("status", ["Superseded by [2](0002-bus.md)", "superseded by ADR-0002"])
def test_a_superseded_record_ranks_below_its_successor(project, status):
    old, new = "docs/adr/0001-queue.md", "docs/adr/0002-bus.md"
    project.commit({old: f"# Use a quokka\n\n## Status\n\n{status}\n", new: "# Use a bus\n"})
    found = wfm.recall("quokka", cwd=project.root)
    assert [(memory.path, memory.superseded_by) for memory in found] == [(new, None), (old, new)]


@pytest.mark.parametrize(
    ("text", "is_withdrawn"),
    [
        ("## Status\n\nSuperceded by [3. X](0003-x.md)\n\n## Context\n", True),
        ('---\nstatus: "deprecated"\n---\n# X\n', True),
        ("* **Status:** Rejected\n", True),
        ("| Status | Superseded |\n", True),
        ("## Status\n\nAccepted\n\nSupersedes [1. X](0001-x.md)\n", False),
        ("## Status\n\nAccepted\n\n## Options\n\nRejected: a queue\n", False),
        ("Status: partly superseded\n", False),
        ("Deprecated APIs go next year.\n", False),
    ],
)
def test_a_records_status(text, is_withdrawn):
    assert decision_records.is_withdrawn(text) is is_withdrawn


@pytest.mark.parametrize("count", [1, 4, 30])
def test_a_note_on_a_file_of_the_query_ranks_above_any_number_of_logs(project, count):
    note = {".cline/notes/float.md": "Never use float in `money.py`; use Decimal.\n"}
    project.commit(note | logs(*(f"Add fee{n}() to money.py" for n in range(count))))
    assert paths(project, REQUEST)[0] == ".cline/notes/float.md"


def test_a_note_ranks_above_a_log_that_matches_a_little_better(project):
    filler = {f".cline/notes/n{n}.md": "Something else.\n" for n in range(6)}
    note = {".cline/notes/history.md": "Invoices are rounded half up, as the tax office asks.\n"}
    project.commit(filler | note | logs("Round invoices"))
    assert paths(project, "invoice rounding") == [*note, ".cline/task-logs/log0.md"]


def test_the_best_match_is_listed_even_if_it_is_a_log(project):
    notes = {f".cline/notes/n{n}.md": f"Fact {n} of `money.py`.\n" for n in range(6)}
    project.commit(notes | logs("Fix the overflow in money.py"))
    assert paths(project, "overflow in money.py")[-1] == ".cline/task-logs/log0.md"


def test_unmerged_branches_and_open_findings_are_found(project):
    findings = [change(0, title="Close the socket"), change(1, to="BAD", title="Escape the label")]
    project.with_values().implement(findings, branch="fixes")
    (branch,) = wfm.recall("socket", cwd=project.root)
    assert (branch.path, branch.kind) == ("fixes", "branch")
    assert "close the socket" in branch.excerpt.lower()
    shown = project.wfm("recall", "escape", "label").stdout
    assert shown.startswith("src/m0.py (open findings)\n  Escape the label (F1, line 2, ")
    project.git("merge", "-q", "fixes")
    assert paths(project, "socket") == []
