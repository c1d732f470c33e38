"""Writes plugin/ and its marketplace from the templates of `wfm connect`: `make docs`.

The one folder is both a Claude Code plugin and an Agent Plugin. Claude Code's hooks and server are
inside its own manifest, where no other client looks. There is no `mcp.json`: a client starts that
server in the plugin's folder, and does not tell it the project.
"""

import json
import tomllib
from pathlib import Path

from wfm.agents import AGENTS, settings
from wfm.version import VERSION

CHECKOUT = Path(__file__).parents[2]
FOLDERS = ("plugin", ".claude-plugin")


def render():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    about, author = {"name": "wfm", "description": project["description"]}, {"name": "wfm"}
    manifest = about | {"version": VERSION, "author": author}
    schema = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}
    parts = {part.role: part for part in AGENTS["claude"].setup(CHECKOUT).parts}
    for_claude = {
        "hooks": _unless_connected(parts["hooks"]),
        "mcpServers": {"wfm": settings.SERVER},
    }
    documents = {
        ".claude-plugin/marketplace.json": about
        | {"owner": author, "plugins": [about | {"source": "./plugin"}]},
        "plugin/plugin.json": schema | manifest,
        "plugin/.claude-plugin/plugin.json": manifest | for_claude,
    }
    front, end, guide = parts["skill"].content.partition("\n---\n\n")
    scope = settings.template("plugin-scope.md")
    return {path: json.dumps(each, indent=2) + "\n" for path, each in documents.items()} | {
        "plugin/skills/wfm/SKILL.md": f"{front}{end}{scope}\n{guide}",
        "plugin/commands/workflow.md": parts["command"].content,
    }


def _unless_connected(hooks):
    """Claude Code runs a plugin's handler even if the project's settings have the same one."""
    is_connected = f"grep -qsF 'wfm hook claude' \"$CLAUDE_PROJECT_DIR/{hooks.path}\""
    for group in (group for groups in hooks.entries.values() for group in groups):
        for handler in group["hooks"]:
            handler["command"] = f"{is_connected} && exec cat >/dev/null; {handler['command']}"
    return hooks.entries


if __name__ == "__main__":
    for name, text in render().items():
        (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
        (CHECKOUT / name).write_text(text)
