import pytest
from acp.schema import ToolCallUpdate

from wfm.agents.acp import deny_reason
from wfm.agents.headless import Request


def edit(*paths, kind="edit"):
    return {"kind": kind, "locations": [{"path": path} for path in paths]}


def run(command):
    return {"kind": "execute", "title": "A command", "rawInput": {"command": command}}


def cline(kind, tool, given):
    return {"kind": kind, "title": f"{tool}: a summary", "rawInput": given}


def patch(header):
    return cline("other", "apply_patch", {"input": f"*** Begin Patch\n*** {header}\n+x\n"})


@pytest.mark.parametrize(
    ("access", "call", "refusal"),
    [
        ("write", edit("src/a.py"), None),
        ("write", edit("src/a.py", "tests/t.py", kind="move"), "frozen"),
        ("write", edit("src/../tests/t.py", kind="delete"), "frozen"),
        ("write", edit("alias/t.py"), "frozen"),
        ("write", edit("../project2/a.py"), "outside"),
        ("write", edit("up/a.py"), "outside"),
        ("write", edit("a\0"), "outside"),
        ("write", edit(".git/hooks/pre-commit"), "inside the git directory"),
        ("write", edit(), "no file"),
        ("write", {"kind": "edit", "rawInput": {"file_path": "tests/t.py"}}, "frozen"),
        ("write", {"content": [{"type": "diff", "path": "tests/t.py", "newText": ""}]}, "frozen"),
        ("read", edit("src/a.py"), "only read"),
        ("read", edit("tests/t.py", kind="read"), None),
        ("read", edit("../a.py", kind="read"), "outside"),
        ("read", run("make test"), None),
        ("read", run(["bash", "-lc", "make test"]), None),
        ("read", {"kind": "execute", "title": "make test"}, None),
        ("read", run("make test && touch a"), "only read"),
        ("write", run("touch a && wfm status"), None),
        ("write", run("true; wfm approve"), "person"),
        ("write", run(["git", "wfm", "skip"]), "person"),
        ("write", run("wfm resume --autonomy autonomous"), "person"),
        ("write", cline("execute", "run_commands", {"commands": ["ls", "wfm skip"]}), "person"),
        ("write", cline("execute", "run_commands", [{"command": "wfm", "args": ["skip"]}]), "pers"),
        ("write", cline("execute", "run_commands", {"novelty": "wfm skip"}), "no command"),
        ("read", cline("execute", "run_commands", {"commands": ["make test"]}), None),
        ("read", cline("execute", "run_commands", {"commands": ["make test", "ls"]}), "only read"),
        ("read", cline("read", "read_files", {"files": [{"path": "a"}, {"path": "../a"}]}), "outs"),
        ("read", cline("read", "read_files", ["~/a"]), "outside"),
        ("read", cline("search", "search_codebase", "/api/"), None),
        ("read", cline("think", "spawn_agent", {"task": "Look"}), "subagent"),
        ("read", patch("Add File: a.py"), "only read"),
        ("write", patch("Add File: a.py"), None),
        ("write", patch("Update File: a.py\n*** Move to: tests/t.py"), "frozen"),
        ("write", patch("Add File: .cline/rules/a.md"), "user's own rules"),
        ("write", {"kind": "execute"}, "no command"),
        ("write", {"kind": "switch_mode"}, "allows only"),
        ("write", {"title": "A tool of some server"}, "allows only"),
    ],
)
def test_which_permission_requests_are_refused(project, access, call, refusal):
    project.write({"specs/meta/wfm.yaml": ""})
    (project.root / "alias").symlink_to("tests")
    (project.root / "up").symlink_to("..")
    request = Request(
        "",
        project.root,
        access,
        60,
        commands=("make test",),
        edit_deny_reason=lambda path: "is frozen" if path.startswith("tests/") else None,
    )
    why = deny_reason(ToolCallUpdate.model_validate({"toolCallId": "1", **call}), request)
    assert (refusal in (why or "")) if refusal else why is None, why


def test_a_fetch_is_allowed_only_with_web(tmp_path):
    call = ToolCallUpdate.model_validate({"toolCallId": "1", "kind": "fetch"})
    assert "allows only" in deny_reason(call, Request("", tmp_path, "read", 1))
    assert deny_reason(call, Request("", tmp_path, "read", 1, web=True)) is None
