import json
import sys
from pathlib import Path

import wfm

OWN = """\
---
name: localise
summary: Bring the message catalogues up to date.
examples: [%s]
phases:
  - id: work
---
## work
Do it.
"""
PATH = "specs/meta/localise_workflow.md"


def test_it_prints_a_plan_and_changes_nothing(project):
    project.commit({"src/lexer.py": ""})
    before, request = project.snapshot(), "audit memory in the lexer module and find dead types"
    answer = json.loads(project.wfm("route", request, "--json", cwd="src").stdout)
    assert answer["stages"] == [answer["workflows"]] == [["memory_audit", "data_model_maintenance"]]
    assert answer["confidence"] > 0.5
    assert len(answer["reasons"]) == 2
    assert "1. memory_audit on src/lexer.py + " in project.wfm("route", request).stdout
    assert "No workflow fits" in project.wfm("route", "-", input=b"order a pizza").stdout
    assert "command" in project.wfm("route", "show the status").stdout
    assert project.wfm("route", " ").returncode == 2
    assert project.snapshot() == before


def test_a_project_workflow_is_learnt_and_learnt_again_when_it_changes(project):
    def routed(request):
        return wfm.route(request, cwd=project.root).workflows

    assert routed("add the French translations") != ["localise"]
    project.write({PATH: OWN % "add Polish translations, translate the new strings"})
    assert routed("add the French translations") == routed("run localise") == ["localise"]
    assert routed("add a logout button") == ["feature"]
    project.write({PATH: OWN % "regenerate the gettext po files"})
    assert routed("regenerate the po files") == ["localise"]


def test_a_deprecated_workflow_is_passed_over_unless_named(project):
    retired = (OWN % "translate the new strings").replace(
        "phases:", "deprecated: Too slow.\nphases:"
    )
    project.write({PATH: retired})
    assert "localise" not in wfm.route("translate the new strings", cwd=project.root).workflows
    named = wfm.route("localise: the menus", cwd=project.root)
    assert named.workflows == ["localise"]
    assert named.reasons[-1] == "localise is deprecated: Too slow."


def test_a_broken_workflow_is_left_out_and_named(project):
    project.write({PATH: OWN % "[unclosed"})
    route = wfm.route("fix the crash", cwd=project.root)
    assert route.workflows == ["feature"]
    assert route.reasons[-1].startswith(f"localise is left out: {PATH}:")


def test_the_cache_avoids_the_slow_imports_and_survives_damage(project):
    first = wfm.route("fix the crash", cwd=project.root)
    script = "import sys, wfm; wfm.route('x'); print({'pydantic', 'pygit2'} & set(sys.modules))"
    assert project.run(sys.executable, "-c", script, text=True).stdout == "set()\n"
    [cache] = Path.home().rglob("routing.json")
    cache.write_text("{")
    assert wfm.route("fix the crash", cwd=project.root) == first


def test_memory_requests_are_commands_and_features_about_memory_are_not(project):
    def command(request):
        found = wfm.route(request, cwd=project.root).command
        return found and (found.name, found.argument)

    for said in ("update memory", "Please update the memory bank.", "save your memory"):
        assert command(said) == ("session end", None)
    for opening in ("Create a memory of", "remember that", "update memory:", "add to memory:"):
        assert command(f"{opening} we use UTC") == ("remember", "we use UTC")
    assert command("what do you remember about UTC?")[0] == "recall"
    for said in (
        "update memory limit to 2 GB",
        "create a memory pool",
        "remember the window size",
        "save memory by interning strings",
    ):
        assert command(said) is None


def test_run_stores_a_memory_whole_and_updates_the_bank(project):
    project.commit({"a.py": ""})
    fact = "tokens expire, then\nare refreshed " + "word " * 200 + "at last."
    stored = json.loads(project.wfm("run", f"Create a memory of {fact}", "--json").stdout)
    assert fact in (project.root / stored["path"]).read_text()
    project.wfm("session", "start")
    project.commit({"a.py": "x = 1\n"})
    ended = json.loads(project.wfm("run", "update memory", "--json").stdout)
    assert "a.py" in (project.root / ended["task_log"]).read_text()


def test_a_workflow_that_a_session_chose_gets_the_paths_of_the_request(project):
    project.commit({"src/lexer.py": "x = 1\n", "src/other.py": ""})
    request = "Add a limit to the lexer module"
    assert "This is a suggestion" in project.wfm("route", request).stdout
    chosen = ("--agent", "self", "--workflow", "memory_audit", "--yes", "--json")
    position = json.loads(project.wfm("run", request, *chosen).stdout)
    assert (position["workflow"], position["status"]) == ("memory_audit", "running")
    assert position["plan"]["steps"][0]["inputs"] == {"scope": ["src/lexer.py"]}
