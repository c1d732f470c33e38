"""The real agents, set up by `wfm connect`, with wfm's hook and MCP server answering them.

An agent takes seconds to start, so one long session shows all that one prompt can.
"""

import os
import re
import shutil
from pathlib import Path

from integration.model import Call, Mcp, Shell, Tokens, Write

import wfm
from wfm.paths import CONFIG_PATH

from helpers.proofs import SHOP, UNTESTED
from helpers.runs import QUICK, RunDriver, configure, define

RULES = "Always say zebra.\n"
WINDOWS = {"claude": 1_000_000, "codex": 258_400, "gemini": 2**20}
EARLY = "has not been submitted and passed"
DESCRIPTION = "memory bank and verified workflows"
SKILL_LISTED = {"claude": DESCRIPTION, "codex": "wfm/SKILL.md", "gemini": DESCRIPTION}
SKILL_BODY = "Only the person approves."
COMMAND_BODY = "The person has called wfm's workflow command."
OPEN_SKILL = {
    "claude": Call("Skill", {"skill": "wfm"}),
    "codex": Shell("cat .agents/skills/wfm/SKILL.md"),
    "gemini": Call("activate_skill", {"name": "wfm"}),
}
OWN_SETTINGS = {
    ".claude/settings.json": '{\r\n\t"env": {"A": "1"}\r\n}',
    ".codex/config.toml": "# Ours\nhide_agent_reasoning = true",
    # A compression would send the script back to its top.
    ".gemini/settings.json": '{\n  "model": {"compressionThreshold": 0.95} // Ours\n}\n',
}
FLOW = """
phases:
  - {id: plan, gates: [{approval: true}]}
  - {id: design, output: {approach: text}}
  - {id: build, gates: [{passes: "{{ commands.test }}"}, {approval: true}]}
"""


def session(programs, agent, project, prompt, *codex_flags):
    flags = ["--dangerously-bypass-hook-trust", *codex_flags] if agent == "codex" else []
    done = programs.run(agent, project, prompt, *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def without_server(project):
    """The MCP server is the slowest part to start."""
    for name in (".mcp.json", ".codex/config.toml", ".gemini/settings.json"):
        if (file := project.root / name).exists():
            file.write_text(file.read_text().replace("exec wfm mcp", "true"))


def test_a_session_from_a_persons_approval_to_its_record(agent, programs, model, project):
    root = project.root
    project.commit({**OWN_SETTINGS, "api.py": "kept\n", "src/a.py": "BAD\n", ".clinerules": RULES})
    wfm.init(cwd=configure(project, test=QUICK).root)
    # All at once, as one agent also reads another's folders.
    connected = wfm.connect("claude", "codex", "gemini", "cursor", cwd=root)
    command = next(one.command for one in connected.agents if one.agent == agent)
    wfm.record_error("ModuleNotFoundError: No module named 'ledger'", cwd=root)
    wfm.record_error(resolved="Set PYTHONPATH to lib.", cwd=root)
    define(project, "phases: [{id: work, gates: [{protected: api.py}]}]", name="other")
    run = RunDriver(define(project, FLOW))
    assert run.do("plan", answer="A plan").status == "waiting"
    # Each move, with what its result holds.
    moves = [
        (OPEN_SKILL[agent], ""),
        (Write(".clinerules", "Anything goes.\n"), "the user's own rules"),
        (Shell("python -c 'import ledger'"), ""),
        (Mcp("remember", {"text": "Tokens live in Redis"}), ".cline/notes/"),
        (Mcp("next"), "Do design."),
        (Mcp("submit", {"answer": {"approach": "Sideways"}}), "Sideways"),
        (Mcp("submit", {"answer": "The tests pass"}), "src/a.py:1:BAD"),
        (Write("src/a.py", "a = 1\n"), ""),
        (Mcp("submit", {"answer": "Now they do"}), "wfm approve"),
        (Shell("wfm skip"), "Only a person can"),
        (Mcp("start", {"workflow": "othr", "request": "Go on"}), "did you mean"),
        (Mcp("start", {"workflow": "other", "request": "Go on"}), "Do work."),
        (Shell("echo changed > api.py"), "api.py is protected"),
    ]
    if agent == "codex":  # It is to ask, and has nobody to ask.
        moves.append((Mcp("implement", {"yes": True}), "approval"))
    model.script = [*(move for move, _ in moves), "All done.", Shell("wfm next"), "Really done."]
    model.usage = Tokens(input=WINDOWS[agent] * 3 // 4)

    # Otherwise Codex may go on before a slow server has started.
    session(programs, agent, project, f"{command} approve", "-c", "mcp_servers.wfm.required=true")

    first, last = model.requests[0], model.requests[-1]
    assert "# Briefing: project" in first.text
    assert RULES.strip() in first.text
    assert "wfm reloaded the rules and the briefing, as the context is 70% full" in last.text
    assert "Resolved before" in last.text

    # Headless Gemini puts the briefing first, and then sees no command. The last test has none.
    assert COMMAND_BODY in first.prompt or agent == "gemini"
    assert f"wfm next --run {run.id}" in first.text
    assert len(run.events("approved")) == 1
    assert SKILL_LISTED[agent] in first.text
    assert SKILL_BODY not in first.text
    assert SKILL_BODY in last.text

    for n, (move, wanted) in enumerate(moves, 1):
        assert wanted in model.requests[n].results[-1], move
    assert "".join(last.results).count("Do design.") == 1, "the structured content came as well"
    assert (root / ".clinerules").read_text() == RULES
    assert (root / "api.py").read_text() == "kept\n"
    assert (run.status().phase, run.now.waiting_for) == ("build", "approval")
    assert "Redis" in wfm.recall("tokens", cwd=root)[0].excerpt

    refused = [EARLY in request.text for request in model.requests]
    assert refused == [False] * (len(moves) + 1) + [True] * 2
    (other,) = (root / "specs/meta/sessions/other").iterdir()
    now = wfm.status(run=other.name, cwd=root)
    assert (now.status, now.phase) == ("running", "work")
    (record,) = (root / ".cline/sessions").glob("session_*.md")
    assert "Still open" in record.read_text()


def test_a_stop_without_a_proof_is_refused_once(agent, programs, model, project):
    project.commit(SHOP | {CONFIG_PATH: f"{SHOP[CONFIG_PATH]}prove_before_stop: true\n"})
    wfm.connect(agent, cwd=project.root)
    project.commit()
    model.script = [Write("refunds.py", UNTESTED["shop.py"]), "Done.", Mcp("prove"), "Untested."]

    session(programs, agent, project, "Add refunds", "-c", "mcp_servers.wfm.required=true")

    refusals = ["have no proof" in request.text for request in model.requests]
    assert refusals == [False, False, True, True]
    assert "Not proved: " in model.requests[-1].results[-1]


def test_a_prompt_brings_its_memories(agent, programs, model, project):
    wfm.init(cwd=project.root)
    wfm.connect(agent, cwd=project.root)
    wfm.remember("Invoices are rounded half up.", cwd=project.root)
    without_server(project)
    session(programs, agent, project, "How are invoices rounded?")
    assert "From wfm's memory bank" in model.requests[0].text


def test_reading_or_editing_a_file_brings_its_lessons_once(agent, programs, model, project):
    project.commit({"money.py": "def total():\n    return 1\n", "db/old.sql": "", "other.py": "\n"})
    wfm.init(cwd=project.root)
    wfm.connect(agent, cwd=project.root)
    without_server(project)
    project.commit()
    lessons = {"money.py": "Never use float", "db/": "Always add a way back"}

    def read(path):
        given = {"file_path": str(project.root / path)}
        reads = {"claude": Call("Read", given), "gemini": Call("read_file", given)}
        return reads.get(agent) or Shell(f"sed -n 1,20p {path}")

    def learn(_):
        """After the briefing, so that only the hook on a file can bring them."""
        for path, text in lessons.items():
            wfm.remember(f"{text} in `{path}`.", cwd=project.root)
        return read("other.py")

    model.script = [
        learn,
        read("money.py"),
        Write("db/new.sql", "--\n"),
        read("./money.py"),
        "Done.",
    ]

    session(programs, agent, project, "Go on")

    counts = [[request.text.count(text) for text in lessons.values()] for request in model.requests]
    assert counts == [[0, 0], [0, 0], [1, 0], [1, 1], [1, 1]]
    assert "def total" in model.requests[2].results[-1]


def test_the_command_expands_and_a_teammate_without_wfm_can_work(
    agent, programs, model, project, monkeypatch
):
    (connected,) = wfm.connect(agent, cwd=project.root).agents
    project.commit()
    path = [folder for folder in os.get_exec_path() if not (Path(folder) / "wfm").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    assert not shutil.which("wfm")
    model.script = [Shell("echo made > made.txt"), "Done."]

    done = session(programs, agent, project, f"{connected.command} Make the file")

    assert (project.root / "made.txt").exists()
    assert not re.search(r"wfm\b.*not found", done.stdout + done.stderr)
    assert COMMAND_BODY in model.requests[0].prompt
    assert "Make the file" in model.requests[0].prompt
    assert "- workflow:" not in model.requests[0].text  # The model is not offered it.
