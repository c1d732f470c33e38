"""Requests from their first words to their results, on the command line with a scripted agent."""

import json

import pytest

from helpers import half_tested
from helpers.projects import CHECKOUT, VERIFY, VERIFY_SCRIPT
from helpers.runs import configure
from helpers.scripted_agent import ScriptedAgent

SCANNER, TYPES = "crates/casparian/src/scanner.rs", "crates/casparian/src/types.rs"
SPEC = "specs/views/discover.md"
FILES = {
    "check.sh": VERIFY_SCRIPT.replace("src", "crates").replace("exit 0", "echo 3 tests passed"),
    SCANNER: "let n = count(&files.clone());\nlet m = count(&dirs.clone());\nlet t: Tags;\n",
    TYPES: "struct Tags { all: Vec<String> }\nstruct Old { id: u8 }\n",
    "crates/other/src/lib.rs": "fn other() {}\n",
    SPEC: "# Discover\n\n## Keys\n\nThe list shows the items.\n",
}


def finding(path, category, title, code, fix=None, **more):
    own = {"file_path": path, "category": category, "title": title, "current_code": code}
    return own | {"confidence": "HIGH"} | ({} if fix is None else {"suggested_fix": fix}) | more


CLONE = finding(SCANNER, "UnnecessaryClone", "files is cloned", "files.clone()", "files")
FALSE = finding(SCANNER, "UnnecessaryClone", "dirs is cloned", "dirs.clone()", "dirs")
ARENA = finding(TYPES, "ArenaCandidate", "Old is never freed", "struct Old", confidence="LOW")
UNUSED = finding(TYPES, "LifetimeExtension", "The unused type Old", "struct Old", severity="HIGH")


def memory_audit(*findings):
    return {
        "memory_audit/survey": {
            "hot_paths": [{"path": SCANNER, "priority": "P0", "why": "It reads every file"}],
            "types": [{"name": "Tags", "file": TYPES, "holds": ["String"]}],
        },
        "memory_audit/analyse": {"findings": findings},
        "memory_audit/validate": {"$judge": ["dirs is cloned"]},
        "memory_audit/coordinate": {"summary": "The scanner copies its input."},
    }


def refinement():
    return {
        "spec_refinement/survey": {"gaps": [{"title": "No keys", "severity": "HIGH"}]},
        "spec_refinement/propose": {
            "$write": {SPEC: FILES[SPEC] + "\nq quits.\n"},
            "gaps": [{"id": "GAP-GEN-001", "state": "PROPOSED"}],
        },
        "spec_refinement/review": {"$judge": []},
    }


@pytest.fixture
def repo(project):
    return configure(project.write(FILES), test=VERIFY)


def said(project, *args):
    done = project.wfm(*args, "--json")
    now = json.loads(done.stdout)
    assert done.returncode == now["exit_code"]
    return now


def run(project, request, agent, *options):
    return said(project, "run", request, "--agent", agent.name, *options)


def findings_of(project, now):
    document = project.show(now["branch"], f"{now['folder']}/actionable_findings.json")
    return json.loads(document)["findings"]


def test_an_audit_of_one_crate_and_then_its_findings_in_plain_words(repo):
    agent = ScriptedAgent(repo, memory_audit(CLONE, FALSE, ARENA))
    request, before = "Run a memory audit on the casparian crate", repo.snapshot()
    shown = run(repo, request, agent)
    assert (shown["exit_code"], shown["status"], shown["run"]) == (3, "waiting", None)
    assert "1. memory_audit on crates/casparian: findings; usually 3 rounds" in shown["message"]
    assert not agent.prompts("memory_audit/survey")

    now = run(repo, request, agent, "--yes")
    assert (now["workflow"], now["status"]) == ("memory_audit", "completed")
    assert "memory matters in crates/casparian." in agent.prompts("memory_audit/survey")[0]
    assert {f["title"] for f in findings_of(repo, now)} == {CLONE["title"], ARENA["title"]}
    assert now["choices"] == [f"wfm implement {now['run']}"]
    assert repo.snapshot() == before

    follow_up = "Implement the findings from the memory audit"
    assert said(repo, "run", follow_up)["outcome"] == "waiting"
    report = said(repo, "run", follow_up, "--yes")
    assert {f["title"]: f["status"] for f in report["findings"]}[CLONE["title"]] == "resolved"
    assert report["verified"]
    assert repo.show(report["branch"], SCANNER).startswith(b"let n = count(&files);\nlet m = c")
    assert said(repo, "run", "What's the workflow status?")["run"] == now["run"]


def test_a_refined_spec_hands_its_behaviours_to_the_test_of_the_terminal(repo):
    app, old = (CHECKOUT / "tests/extras/terminal" / name for name in ("todo_app.py", "todo.yaml"))
    repo.commit({"todo_app.py": app.read_text(), "tests/tui/todo.yaml": old.read_text()})
    behaviours = ["The first screen lists Buy milk", "Pressing p publishes every draft"]
    scenarios = (
        "command: python todo_app.py\ntimeout: 3\nscenarios:\n"
        "  - {name: The first screen lists milk, steps: [expect: Buy milk]}\n"
        "  - {name: Success, steps: [expect: Buy milk, keys: q, expect: {exit: 7}]}\n"
    )
    script = refinement() | {
        "spec_refinement/hand_over": {"key_sections": [], "behaviours": behaviours},
        "tui_testing/write": {
            "$write": {"tests/tui/discover.yaml": scenarios},
            "has_terminal_program": True,
            "summary": f"From {SPEC}",
        },
    }
    agent = ScriptedAgent(repo, script)
    now = run(repo, "Refine the discover spec and then test the TUI implementation", agent, "-y")
    assert (now["workflow"], now["status"]) == ("plan", "completed")
    assert now["plan"]["stages"] == [["spec_refinement"], ["tui_testing"]]
    (prompt,) = agent.prompts("tui_testing/write")
    assert all(text in prompt for text in (*behaviours, SPEC, "GAP-GEN-001,ACCEPTED,HIGH,No keys"))
    results = now["results"]
    assert results["handoffs"] == [
        {"from": "spec_refinement", "to": "tui_testing", "used": "2 of 3"}
        | {"missing": "key_sections"}
    ]
    assert results["outcomes"]["tui_testing"]["result"].startswith("4 of 5 scenarios passed")
    assert (results["files_modified"], results["files_created"]) == (
        [SPEC],
        ["tests/tui/discover.yaml"],
    )
    assert [f["source_workflow"] for f in findings_of(repo, now)] == ["tui_testing_workflow"]
    assert b"q quits" in repo.show(now["branch"], SPEC)


def test_a_file_is_renamed_under_a_run_and_a_person_lets_it_follow(repo):
    moved = SCANNER.replace(".rs", "/mod.rs")
    request, options = f"Refine the discover spec against {SCANNER}", ("--set", f"spec={SPEC}")
    now = said(repo, "run", request, *options, "--agent", "self", "--yes")
    assert (now["workflow"], now["phase"]) == ("spec_refinement", "survey")
    (repo.root / moved).parent.mkdir()
    repo.git("mv", SCANNER, moved)
    commit = repo.commit()
    now = said(repo, "next")
    assert (now["exit_code"], now["waiting_for"]) == (3, "decision")
    assert f"{SCANNER} was renamed to {moved} in {commit[:10]}" in now["notices"][0]
    assert all(way in now["message"] for way in ("Approve", "wfm switch", "wfm checkpoint"))
    assert now["choices"][-1].startswith("wfm abort")

    said(repo, "approve")
    repo.commit()
    agent = ScriptedAgent(repo, refinement())
    assert said(repo, "resume", "--agent", agent.name)["status"] == "completed"
    for step in ("spec_refinement/survey", "spec_refinement/propose"):
        assert (moved in agent.prompts(step)[0], SCANNER in agent.prompts(step)[0]) == (True, False)


def test_a_full_audit_runs_two_analyses_at_once_and_the_third_on_their_findings(repo):
    def meeting(own, other):
        wait = f'for n in $(seq 600); do [ -e "$OUT/{other}" ] && exit; sleep 0.05; done; exit 1'
        return {"$run": f'touch "$OUT/{own}"; {wait}'}

    facts = {"kind": "record", "file": TYPES, "public": False, "documented": True, "fields": ["id"]}
    removal = {"action": "REMOVE", "type": "Old", "file": TYPES, "change": "Go", "effort": "small"}
    dead = finding(TYPES, "DeadType", "Type Old is unused", "struct Old { id: u8 }\n", "")
    script = memory_audit(CLONE, UNUSED) | {
        "data_model_maintenance/inventory": {"types": [facts | {"name": "Old"}]}
        | meeting("types", "memory"),
        "data_model_maintenance/compare": {"dead": ["Old"]},
        "data_model_maintenance/recommend": {
            "recommendations": [removal],
            "schema_changes": [{"type": "Old", "change": "It is gone", "specs": [SPEC]}],
        },
        "data_model_maintenance/execute": {"findings": [dead | {"severity": "LOW"}]},
        "spec_maintenance/alignment": {"judged": [{"path": SPEC, "state": "ahead", "note": "Old"}]},
        "spec_maintenance/recommendations": {
            "summary": "One is stale.",
            "findings": [finding(SPEC, "Documentation", "It names Old", "the items", "the tags")],
        },
    }
    script["memory_audit/survey"] |= meeting("memory", "types")
    agent = ScriptedAgent(repo, script)
    now = run(repo, "Do a full code quality audit - memory, data models, and specs", agent, "-y")
    stages = [["memory_audit", "data_model_maintenance"], ["spec_maintenance"]]
    assert now["plan"]["stages"] == stages
    assert (now["status"], now["phase"]) == ("waiting", "recommend")

    now = said(repo, "approve")
    assert (now["status"], now["results"]["duplicates_merged"]) == ("completed", 1)
    assert [(w["workflow"], w["findings"]) for w in now["results"]["workflows"]] == [
        ("memory_audit", 2),
        ("data_model_maintenance", 1),
        ("spec_maintenance", 2),  # wfm's own finding is that nothing links to the spec.
    ]
    assert any(notice.startswith("Stage 1 of 2 is done") for notice in now["notices"])
    (prompt,) = agent.prompts("spec_maintenance/alignment")
    assert all(text in prompt for text in (CLONE["title"], dead["title"], "It is gone"))
    assert UNUSED["title"] not in prompt
    merged = {f["id"].partition("-")[0]: f for f in findings_of(repo, now)}
    assert list(merged) == ["DM", "MEM", "SPEC"]
    assert (merged["DM"]["severity"], UNUSED["title"] in merged["DM"]["description"]) == (
        "HIGH",
        True,
    )


def test_a_simple_feature_is_built_at_once_and_a_large_one_gets_a_spec_first(repo):
    app, market = "crates/casparian/src/app.rs", "specs/marketplace.md"
    design = {"behavior": ["x exports"], "files": [app], "new_pattern": False}
    large = design | {"files": [f"crates/m{n}.rs" for n in range(8)], "new_pattern": True}
    script = {
        "feature/design": [design, large | {"spec": market}],
        "feature/implement": [
            {"$write": dict.fromkeys(each["files"], "fn export() {}\n")} for each in (design, large)
        ],
        "feature/review": {"findings": []},
        "spec_refinement/draft": {"$write": {market: "# Marketplace\n"}},
        "spec_refinement/survey": {"gaps": []},
    }
    agent = ScriptedAgent(repo, script)
    now = run(repo, "Add a keyboard shortcut to export the current view", agent, "--yes")
    assert (now["workflow"], now["status"]) == ("feature", "completed")
    assert repo.show(now["branch"], app)
    assert not agent.prompts("spec_refinement/draft")

    now = run(repo, "Add a plugin marketplace to the TUI", agent, "--yes")
    assert (now["workflow"], now["status"]) == ("feature", "completed")
    assert any("Refining specs/marketplace.md first" in notice for notice in now["notices"])
    assert repo.show(now["branch"], market)


def test_a_request_to_fix_what_an_audit_finds_ends_in_a_verified_branch(repo):
    ran = repo.root.parent / "ran"
    prose = finding(TYPES, "HeapAvoidable", "Tags could be a slice", "Vec<String>")
    edit = {"file": TYPES, "old": "Vec<String>", "new": "Box<[String]>"}
    script = memory_audit(CLONE | {"verify_command": f"touch {ran}"}, prose)
    agent = ScriptedAgent(repo, script | {"fix_findings/fix": {"edits": [edit]}})
    now = run(repo, "Audit the memory use and fix any issues", agent, "--yes")
    assert (now["status"], len(now["results"]["resolved"])) == ("completed", 2)
    fixed = now["results"]["fixes_on_branch"]
    assert now["choices"] == [f"git merge {fixed}"]
    assert b"count(&files)" in repo.show(fixed, SCANNER)
    assert b"Box<[String]>" in repo.show(fixed, TYPES)
    assert not ran.exists()


def test_the_untested_fixes_of_a_headless_run_reach_the_users_repository(project):
    repo = configure(project.write(half_tested.FILES), test=half_tested.PYTEST)
    tested = finding("calc.py", "UnnecessaryClone", "add copies", "a + b", "b + a")
    untested = finding("calc.py", "HeapAvoidable", "sub allocates", "a - b", "-(b - a)")
    survey = {"hot_paths": [{"path": "calc.py", "priority": "P0", "why": "It is all"}], "types": []}
    agent = ScriptedAgent(repo, memory_audit(tested, untested) | {"memory_audit/survey": survey})
    results = run(repo, "Audit the memory use and fix any issues", agent, "--yes")["results"]
    assert (len(results["resolved"]), len(results["held_back"])) == (1, 1)
    assert b"a - b" in repo.show(results["fixes_on_branch"], "calc.py")
    assert b"-(b - a)" in repo.show(results["untested_branch"], "calc.py")
