import json
import shutil
import tomllib

import pytest

import wfm
from wfm.agents import AGENTS, settings
from wfm.maintenance import connect

ALL = ("claude", "codex", "gemini", "opencode", "copilot", "cline", "cursor", "other")
CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"
SKILL = ".agents/skills/wfm/SKILL.md"
MINE = {"type": "command", "command": "make lint && wfm hook claude"}
SETTINGS = {"z": "é", "hooks": {"Stop": [{"hooks": [MINE]}], "Other": []}, "a": 1.50}
SERVERS = '[mcp_servers.db] # Ours\ncommand = "db"\n\n# Last\n[tui]\nx = 1'

AS_PEOPLE_SAVE_THEM = [
    (CLAUDE, json.dumps(SETTINGS)),
    (CLAUDE, json.dumps(SETTINGS, indent=4, ensure_ascii=False) + "\n\n"),
    (CLAUDE, "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n")),
    *((CLAUDE, text) for text in ("", "\n", "\ufeff", "{}", "{ }\n", '{"hooks": null}')),
    (CLAUDE, '{\n  "hooks": {\n    "Stop": [ ]\n  }\n}\n'),
    (".mcp.json", '{"mcpServers": {}}'),
    (".mcp.json", '{"mcpServers": {"db": {"url": "http://db/*x*/"}}}'),
    (GEMINI, '// Top\n{\n  "hooks": { /* none */ }, // Why\n  "ui": {} // Last\n}\n'),
    (GEMINI, "// Nothing yet"),
    (".cursor/hooks.json", '{"version": 1, "hooks": {}}'),
    (".github/hooks/wfm.json", '{"version": 1, "hooks": {"Stop": [{"bash": "./mine"}]}}'),
    ("opencode.jsonc", '// Mine\n{"mcp": {},}\n'),
    (".cursor/hooks.json", '{"hooks": {"stop": [{"command": "./mine"}]}}'),
    *((CODEX, text) for text in ("", "# Only this", SERVERS, SERVERS + "\n\n\n")),
    (CODEX, "\ufeff" + SERVERS.replace("\n", "\r\n")),
    (CODEX, 'mcp_servers = { db = { command = "db" } } # Inline\n'),
    (CODEX, 'mcp_servers.db.command = "db"\n'),
    *(("AGENTS.md", text) for text in ("", "# Ours", "# Ours\n\n", "\ufeff", "A\r\nB\r\n")),
    ("AGENTS.md", b"caf\xe9\n"),
]


@pytest.mark.parametrize(("name", "content"), AS_PEOPLE_SAVE_THEM)
def test_connect_only_adds_is_idempotent_and_undo_restores_each_byte(repo, name, content):
    repo.write({name: content})
    (repo.root / name).chmod(0o600)
    old, before = (repo.root / name).read_bytes(), repo.everything()

    repo.connect(*ALL)

    new, once = (repo.root / name).read_bytes(), repo.everything()
    rest = iter(new)
    assert all(byte in rest for byte in old.replace(b"null", b""))
    assert new.startswith(b"\xef\xbb\xbf") == old.startswith(b"\xef\xbb\xbf")
    assert new.count(b"\r\n") == (new.count(b"\n") if b"\r\n" in old else 0)
    assert {agent: one.problems for agent, one in repo.agents().items()} == {a: [] for a in ALL}
    assert repo.connect(*ALL).files == []
    assert repo.everything() == once
    repo.undo(*ALL)
    assert repo.everything() == before
    assert not list(repo.root.glob(".git/wfm*"))


def test_each_subscription_becomes_a_hook_in_the_agents_own_units(repo):
    repo.connect(*ALL)
    for agent, name, unit in ("claude", CLAUDE, 1), ("gemini", GEMINI, 1000):
        found = [
            (event, group.get("matcher"), group["hooks"][0]["timeout"])
            for event, groups in repo.json(name)["hooks"].items()
            for group in groups
        ]
        assert found == [
            (s.event, s.matcher, s.timeout * unit) for s in AGENTS[agent].subscriptions
        ]
    assert repo.json(".cursor/hooks.json")["version"] == 1
    assert tomllib.loads(repo.text(".gemini/commands/workflow.toml"))["prompt"].startswith(
        "/workflow {{args}}\n"
    )


def test_committed_settings_are_silent_without_wfm_and_never_block(repo, tmp_path):
    files = repo.connect(*ALL).files
    assert not any(str(tmp_path) in repo.text(file.path) for file in files)
    shell = shutil.which("sh")
    hook = repo.json(CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"]
    server = repo.json(".mcp.json")["mcpServers"]["wfm"]["args"]
    for argv in [shell, "-c", hook], [shell, *server], [repo.root / ".clinerules/hooks/PreToolUse"]:
        done = repo.run(*argv, env={"PATH": str(tmp_path)}, input=b"{}")
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    (tmp_path / "wfm").write_text('#!/bin/sh\nread -r line; echo "$* $line"; exit 2\n')
    (tmp_path / "wfm").chmod(0o755)
    done = repo.run(shell, "-c", hook, env={"PATH": str(tmp_path)}, input=b"{}\n")
    assert (done.returncode, done.stdout) == (0, b"hook claude {}\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (GEMINI, '{\n  // Fine\n  "a": 1\n  "b": 2}', ":4: not valid JSON"),
        (CLAUDE, "{\n// No\n}", ":2: the agent reads no comments"),
        (CLAUDE, "\n[]", ":2: expected an object"),
        (CLAUDE, '{\n"hooks": []}', ':2: "hooks" must be an object'),
        (CLAUDE, '{"hooks": {\n"Stop": {}}}', ':2: "Stop" must be a list'),
        (CLAUDE, "[" * 500_000, ":1: too deeply nested"),
        (CLAUDE, "{}".encode("utf-16"), ":1: not valid JSON"),
        (".mcp.json", '{"mcpServers": 1}', ':1: "mcpServers" must be an object'),
        (CODEX, "a = 1\n[b\n", ":2: not valid TOML"),
        (CODEX, "a = 1\nmcp_servers = 1\n", ":2: mcp_servers must be a table"),
        ("AGENTS.md", "Hi".encode("utf-16"), ":1: not UTF-8"),
        (".cursor", "A file", "/hooks.json: .cursor is not a folder"),
    ],
)
def test_a_file_that_cannot_be_merged_stops_everything(repo, name, content, message):
    before = repo.write({name: content}).everything()
    with pytest.raises(wfm.InputError, match=name + message):
        repo.connect(*ALL)
    assert repo.everything() == before


def test_a_failed_write_takes_back_the_others(repo, monkeypatch):
    before = repo.write({CLAUDE: "{}"}).everything()
    write = connect.write_atomically

    def full(path, data, **options):
        if path.name == "config.toml":
            raise OSError("No space left")
        write(path, data, **options)

    monkeypatch.setattr(connect, "write_atomically", full)
    with pytest.raises(OSError, match="No space"):
        repo.connect(*ALL)
    assert repo.everything() == before


def test_older_entries_are_updated_in_place(repo):
    old = {"type": "command", "command": "wfm hook claude"}
    hooks = {
        "Stop": [{"hooks": [old]}, {"hooks": [MINE, old]}, {"hooks": [old]}],
        "Gone": [{"hooks": [old]}],
    }
    server = {"command": "wfm", "args": ["mcp"], "env": {"A": "1"}}
    toml = '[mcp_servers.wfm]\ncommand = "wfm" # Old\nargs = ["mcp"]\ntool_timeout_sec = 5\n'
    repo.write({CLAUDE: json.dumps({"hooks": hooks}, indent=2), CODEX: toml})
    repo.write({".mcp.json": json.dumps({"mcpServers": {"wfm": server}})})

    repo.connect("claude", "codex")

    now = repo.json(CLAUDE)["hooks"]
    commands = [[hook["command"] for hook in group["hooks"]] for group in now["Stop"]]
    assert commands == [[settings.hook_command("claude")], [MINE["command"]]]
    assert "Gone" not in now
    assert repo.json(".mcp.json")["mcpServers"]["wfm"] == server | settings.SERVER
    servers = tomllib.loads(repo.text(CODEX))["mcp_servers"]
    assert servers["wfm"] == settings.SERVER | {"tool_timeout_sec": 5}
    assert "# Old" in repo.text(CODEX)


def test_older_texts_are_updated(repo):
    skill = settings.GeneratedFile(SKILL, role="skill", content="Older\n").add_to(None)
    block = settings.InstructionsBlock("", agent="other", content="Older\n").add_to("Top\n")
    repo.write({SKILL: skill, "AGENTS.md": block + "End\n"}).connect("codex", "other")
    assert "Older" not in repo.text(SKILL) + repo.text("AGENTS.md")
    repo.undo("other")
    assert repo.text("AGENTS.md") == "Top\n\nEnd\n"


def test_undo_keeps_what_was_added_since(repo):
    repo.connect(*ALL)
    repo.edit(CLAUDE, '"hooks": [\n', f'"hooks": [\n{json.dumps(MINE)},\n')
    repo.edit(GEMINI, "{\n", "{\n  // Mine\n")
    repo.edit(SKILL, "**Remember.**", "**Remember** the milk.")
    repo.edit("AGENTS.md", "## wfm\n", "## wfm\nMy line\n")
    repo.write({CODEX: f"{repo.text(CODEX)}\n# About db\n{SERVERS}", ".cursor/rules/a.mdc": "A"})

    warnings = repo.undo(*ALL).warnings

    assert repo.json(CLAUDE) == {"hooks": {"SessionStart": [{"hooks": [MINE]}]}}
    assert repo.text(GEMINI) == "{\n  // Mine\n}\n"
    assert repo.text(CODEX) == f"# About db\n{SERVERS}"
    assert repo.text("AGENTS.md") == "My line\n"
    assert "milk" in repo.text(SKILL)
    assert [warning.split()[0] for warning in warnings] == [SKILL]
    assert [path.name for path in (repo.root / ".cursor").iterdir()] == ["rules"]
    assert repo.agents() == {}


def test_a_teammate_can_undo_in_a_clone_with_other_line_ends(repo, tmp_path):
    own = {CLAUDE: json.dumps(SETTINGS, indent=2), CODEX: SERVERS + "\n", "AGENTS.md": "Ours\n"}
    repo.write(own).connect(*ALL)
    repo.commit()
    repo.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(tmp_path / "clone"))
    clone = type(repo)(tmp_path / "clone")
    assert {file.path.rpartition("/")[0] for file in clone.connect(*ALL).files} == {
        ".clinerules/hooks"  # A shell cannot run them with CRLF.
    }
    clone.undo(*ALL)
    left = {path.relative_to(clone.root).as_posix() for path in clone.snapshot()}
    assert {name: clone.text(name) for name in left if not name.startswith(".git/")} == {
        name: text.replace("\n", "\r\n") for name, text in own.items()
    }


def test_an_empty_folder_that_was_there_stays(repo):
    (repo.root / ".claude/skills").mkdir(parents=True)
    before = repo.everything()
    repo.connect("claude")
    repo.undo("claude")
    assert repo.everything() == before


def test_undoing_one_agent_keeps_what_another_needs(repo):
    nothing = repo.everything()
    repo.connect("gemini", "aider")
    before = repo.everything()
    repo.connect("codex", "amp")
    assert repo.text("AGENTS.md").count("## wfm") == 1
    assert repo.undo("codex", "amp").warnings == ["the block in AGENTS.md stays for aider"]
    assert repo.everything() == before
    repo.undo("gemini", "aider")
    assert repo.everything() == nothing


def test_what_the_user_has_in_wfms_place_stays(repo):
    own = {
        ".claude/commands/workflow.md": "Mine\n",
        ".clinerules/hooks/PreToolUse": "#!/bin/sh\nmine\n",
        ".mcp.json": '{"mcpServers": {"wfm": {"command": "uvx", "args": ["git-wfm", "mcp"]}}}',
        CODEX: '[mcp_servers.wfm]\nurl = "x"\n',
    }
    before = repo.write(own).everything()
    warnings = repo.connect(*ALL).warnings
    assert {warning.split()[0] for warning in warnings} >= own.keys()
    assert {name: repo.text(name) for name in own} == own
    repo.undo(*ALL)
    assert repo.everything() == before


def test_clinerules_as_a_file_is_never_touched(repo):
    repo.write({".clinerules": "Our rules\n"})
    wfm.init(cwd=repo.root)
    (cline,) = repo.connect("cline").agents
    assert repo.text(".clinerules") == "Our rules\n"
    assert "only Cline's command line" in cline.by_hand[-1]
    assert (repo.root / ".cline/hooks/PreToolUse").exists()
    assert not wfm.verify_memory(cwd=repo.root).problems

    (repo.root / ".clinerules").unlink()
    repo.write({".clinerules/ours.md": "Our rules\n"}).connect("cline")
    assert (repo.root / ".clinerules/hooks/PreToolUse").exists()
    assert not (repo.root / ".cline/hooks").exists()


@pytest.mark.parametrize(
    ("link", "to"),
    [
        (".claude", "../outside"),
        (".mcp.json", "../outside/new.json"),
        ("AGENTS.md", ".git/description"),
        ("AGENTS.md", ".clinerules"),
        ("AGENTS.md", "AGENTS.md"),
    ],
)
def test_a_symlink_to_a_forbidden_place_is_refused(repo, tmp_path, link, to):
    (tmp_path / "outside").mkdir()
    repo.write({".clinerules": "Ours"})
    (repo.root / link).symlink_to(to)
    before = repo.everything()
    with pytest.raises(wfm.InputError, match=link):
        repo.connect(*ALL)
    assert repo.undo(*ALL).files == []
    assert repo.everything() == before
    assert not list((tmp_path / "outside").iterdir())


def test_symlinks_within_the_repository_are_followed_and_kept(repo):
    repo.write({"CLAUDE.md": "Ours\n", ".agents/skills/ours/SKILL.md": "", CLAUDE: "{}"})
    (repo.root / "AGENTS.md").symlink_to("CLAUDE.md")
    (repo.root / ".claude/skills").symlink_to("../.agents/skills")
    before = repo.everything()
    repo.connect("claude", "codex", "other")
    assert "## wfm" in repo.text("CLAUDE.md")
    repo.undo("codex", "other")
    assert repo.agents()["claude"].problems == []
    repo.undo("claude")
    assert repo.everything() == before


@pytest.mark.parametrize("typed", ["cluade", "claude-code", "gemini-cli", "codx", "curser", "othr"])
def test_a_misspelt_agent_is_an_error(repo, typed):
    with pytest.raises(wfm.InputError, match="unknown agent") as caught:
        repo.connect("codex", typed)
    assert f'did you mean "{typed[0]}' in caught.value.hint
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_a_block_that_was_written_before_wfm_knew_the_agent_is_replaced(repo):
    text = "# Ours\n"
    for name in ("opencode", "copilot", "github-copilot"):
        text = settings.instructions_block(name).add_to(text)
    repo.write({"AGENTS.md": text})
    assert "run `wfm connect opencode`" in repo.agents()["opencode"].problems[0]
    repo.connect("opencode", "copilot")
    repo.undo("github-copilot")
    assert repo.text("AGENTS.md") == "# Ours\n"
    assert {name: one.problems for name, one in repo.agents().items()} == {
        "opencode": [],
        "copilot": [],
    }


def test_other_names_share_one_block(repo):
    names = ["qwencode", "continue", "openhands", "cody", "crush", "Roo Code"]
    assert [file.path for file in repo.connect(*names).files] == ["AGENTS.md", SKILL]
    assert list(repo.agents()) == [name.lower() for name in names]
    with pytest.raises(wfm.InputError, match="not the name of an agent"):
        repo.connect("a --> b")


@pytest.mark.parametrize(
    ("rest", "mode"),
    [
        (None, "prompt"),
        ("\n# Last\n[tui]\nx = 1\n", "prompt"),
        ('[mcp_servers.wfm.tools.start]\napproval_mode = "prompt"\n', "prompt"),
        ('tools = { start = { approval_mode = "prompt" } }\n', "prompt"),
        ('tools.start.approval_mode = "prompt"\n', "prompt"),
        ('[mcp_servers.wfm.tools.implement]\napproval_mode = "approve"\n', "approve"),
    ],
)
def test_codex_asks_before_implement_unless_the_user_has_chosen(repo, rest, mode):
    older = '[mcp_servers.wfm]\ncommand = "wfm"\nargs = ["mcp"]\n'
    if rest:
        repo.write({CODEX: f'{older}default_tools_approval_mode = "approve"\n{rest}'})
    repo.connect("codex")
    server = tomllib.loads(repo.text(CODEX))["mcp_servers"]["wfm"]
    assert server["tools"]["implement"] == {"approval_mode": mode}
    assert repo.connect("codex").files == []
    repo.undo("codex")
    assert not (repo.root / CODEX).exists() or repo.text(CODEX) == "# Last\n[tui]\nx = 1\n"


def test_no_other_agent_is_set_to_allow_a_tool_unasked(repo):
    repo.connect(*ALL)
    for name in (".mcp.json", GEMINI, ".cline/mcp.json", ".cursor/mcp.json"):
        assert repo.json(name)["mcpServers"]["wfm"].keys() <= {"command", "args", "timeout"}
    assert list(repo.json(CLAUDE)) == ["hooks"]
