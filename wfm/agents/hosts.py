"""Where each agent reads a project's hooks, MCP servers, skills and commands."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wfm.agents import settings
from wfm.agents.hooks import SUBSCRIPTIONS
from wfm.agents.settings import Block, JsonHooks, JsonServer, OwnFile, TomlServer
from wfm.agents.settings_part import Part
from wfm.errors import InputError
from wfm.user_dirs import data_directory

OTHER = "other"
INSTRUCTIONS = "AGENTS.md"
_SHARED_SKILL = ".agents/skills/wfm/SKILL.md"
_TOOL_SECONDS = 1800  # `submit` runs the project's tests.


@dataclass(frozen=True)
class Host:
    name: str
    command: str | None
    """What the person types."""
    parts: list[Part]
    by_hand: list[str]
    elsewhere: list[Part] = field(default_factory=list)
    """Where the parts are in the agent's other layout, which the project may have had."""


def checked_name(typed: str) -> str:
    name = typed.strip().lower()
    if name in KNOWN or name == OTHER:
        return name
    words = re.split(r"[\W_]+", name)
    close = [known for known in KNOWN if known in words or name.startswith(known)]
    if close := close or difflib.get_close_matches(name, [*KNOWN, OTHER], n=1, cutoff=0.75):
        hint = f'did you mean "{close[0]}"? `wfm connect {OTHER}` is for any agent that wfm lacks'
        raise InputError(f'unknown agent "{typed}"', hint)
    if not re.fullmatch(r"\w+(?:[ .-]\w+)*", name):
        raise InputError(
            f'"{typed}" is no agent\'s name', f"choose from {', '.join(KNOWN)}, {OTHER}"
        )
    return name


def host(name: str, root: Path) -> Host:
    if name in KNOWN:
        return KNOWN[name](root)
    block = Block(INSTRUCTIONS, "instructions", agent=name, content=_template("block.md"))
    by_hand = [
        f"Check that the agent reads {INSTRUCTIONS}. Without hooks, nothing holds it to that text.",
        "If it speaks MCP, add a stdio server with the command `wfm mcp`.",
    ]
    return Host(name, None, [block], by_hand)


def _claude(root: Path) -> Host:
    off = (("disableAllHooks",), True)
    parts = [
        JsonHooks(".claude/settings.json", "hooks", entries=_groups("claude"), off_switch=off),
        JsonServer(".mcp.json", "MCP server"),
        _file(".claude/skills/wfm/SKILL.md", "skill", "skill.md"),
        _file(".claude/commands/workflow.md", "command", "claude-command.md"),
    ]
    by_hand = [
        "Start Claude Code again at the repository's root, and trust the folder.",
        'Accept the MCP server "wfm" when it asks, and allow its tools.',
    ]
    return Host("claude", "/workflow", parts, by_hand)


def _codex(root: Path) -> Host:
    # Without that mode, `codex exec` cancels each call.
    server = {"default_tools_approval_mode": "approve", "tool_timeout_sec": _TOOL_SECONDS}
    parts = [
        JsonHooks(".codex/hooks.json", "hooks", entries=_groups("codex")),
        TomlServer(".codex/config.toml", "MCP server", defaults=server, asking=("implement",)),
        _file(_SHARED_SKILL, "skill", "skill.md"),
        # Not under .agents, where Gemini would find a second /workflow.
        _file(".codex/skills/workflow/SKILL.md", "command", "skill-command.md"),
        _file(".codex/skills/workflow/agents/openai.yaml", "command", "codex-policy.yaml"),
    ]
    by_hand = [
        "Start Codex again, and trust the project. wfm's MCP tools then run without asking, and "
        "run the project's checks outside the sandbox. Only `implement` asks.",
        "Trust each of wfm's hooks in /hooks. Until then Codex skips them.",
    ]
    return Host("codex", "$workflow", parts, by_hand)


def _gemini(root: Path) -> Host:
    settings, off = ".gemini/settings.json", (("hooksConfig", "enabled"), False)
    entries = _groups("gemini", per_second=1000)
    timeout = {"timeout": 1000 * _TOOL_SECONDS}
    parts = [
        JsonHooks(settings, "hooks", entries=entries, off_switch=off, allows_comments=True),
        JsonServer(settings, "MCP server", defaults=timeout, allows_comments=True),
        _file(_SHARED_SKILL, "skill", "skill.md"),
        _file(".gemini/commands/workflow.toml", "command", "gemini-command.toml"),
    ]
    by_hand = [
        "Start Gemini CLI again at the repository's root, and trust the folder.",
        "Allow wfm's MCP tools and its skill when it asks.",
    ]
    return Host("gemini", "/workflow", parts, by_hand)


def _cline(root: Path) -> Host:
    # The editor's extension looks only in .clinerules/. Markdown in .cline/ would be a memory.
    usual = [
        *_cline_hooks(".clinerules/hooks"),
        _file(".clinerules/workflows/workflow.md", "command", "plain-command.md"),
    ]
    beside = [
        *_cline_hooks(".cline/hooks"),
        _file(".agents/skills/workflow/SKILL.md", "command", "skill-command.md"),
    ]
    rest = [JsonServer(".cline/mcp.json", "MCP server"), _file(_SHARED_SKILL, "skill", "skill.md")]
    by_hand = [
        "Turn hooks on in Cline's settings.",
        'If Cline lists no MCP server "wfm", copy it from .cline/mcp.json to its own MCP settings.',
    ]
    rules = root / ".clinerules"
    if rules.is_dir() or not (rules.exists() or rules.is_symlink()):
        return Host("cline", "/workflow.md", usual + rest, by_hand, beside)
    by_hand.append(
        "As .clinerules is a file, only Cline's command line finds the hooks. For the editor, "
        "move that file into a folder .clinerules/ and connect again."
    )
    return Host("cline", "/workflow", beside + rest, by_hand, usual)


def _cline_hooks(folder: str) -> list[Part]:
    script = _template("cline-hook").replace("@HOOK@", settings.hook_command("cline"))
    advice = "have it pass its input to `wfm hook cline`"
    return [
        OwnFile(f"{folder}/{wanted.event}", "hooks", content=script, advice=advice)
        for wanted in SUBSCRIPTIONS["cline"]
    ]


def _cursor(root: Path) -> Host:
    entries: dict[str, list[dict[str, Any]]] = {}
    for wanted in SUBSCRIPTIONS["cursor"]:
        handler = {"command": settings.hook_command("cursor"), "timeout": wanted.timeout}
        entries.setdefault(wanted.event, []).append(handler | _matcher(wanted.matcher))
    hooks, version = ".cursor/hooks.json", {"version": 1}
    parts = [
        JsonHooks(hooks, "hooks", entries=entries, preamble=version, allows_comments=True),
        JsonServer(".cursor/mcp.json", "MCP server", allows_comments=True),
        _file(_SHARED_SKILL, "skill", "skill.md"),
        _file(".cursor/skills/workflow/SKILL.md", "command", "skill-command.md"),
    ]
    by_hand = ["Trust the workspace.", 'Turn on the MCP server "wfm" in Cursor\'s settings.']
    return Host("cursor", "/workflow", parts, by_hand)


KNOWN: dict[str, Callable[[Path], Host]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "cline": _cline,
    "cursor": _cursor,
}


def _groups(agent: str, per_second: int = 1) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for wanted in SUBSCRIPTIONS[agent]:
        command, timeout = settings.hook_command(agent), wanted.timeout * per_second
        handlers = [{"type": "command", "command": command, "timeout": timeout}]
        groups.setdefault(wanted.event, []).append(_matcher(wanted.matcher) | {"hooks": handlers})
    return groups


def _matcher(pattern: str | None) -> dict[str, Any]:
    return {"matcher": pattern} if pattern else {}


def _file(path: str, role: str, template: str) -> Part:
    return OwnFile(path, role, content=_template(template))


def _template(name: str) -> str:
    text = (data_directory("hooks") / "agents" / name).read_text(encoding="utf-8")
    return re.sub(r"@(GUIDE|COMMAND)@\n", lambda found: _template(f"{found[1].lower()}.md"), text)
