"""The real agent programs, confined to a scripted model on loopback.

    def test_it(programs, model, project):
        model.script = [Shell("echo hello"), "Done."]
        done = programs.run("claude", project, "Say hello")   # a CompletedProcess, as text
        assert "hello" in model.requests[-1].results[0]

    def test_wfm_drives_it(programs, model, project):
        programs.enter("codex", trust=[project.root])         # now in os.environ
        project.wfm("run", "Add it", "--agent", "codex")

The environment starts from the sealed one of tests/conftest.py, which is empty but for a scratch
HOME, PATH and git's settings. This adds a dummy key, the model's address, and each agent's
switches for telemetry and updates. `make integration` installs the programs.
"""

import json
import os
import subprocess
from pathlib import Path

import tomlkit

from helpers.projects import TOOLS, require

AGENTS = ("claude", "codex", "gemini")
PROGRAMS = TOOLS / "agents/node_modules/.bin"

_CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "scripted"
web_search = "disabled"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
exporter = "none"
metrics_exporter = "none"
trace_exporter = "none"

[features]
plugins = false
apps = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false
"""

_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},
}

# As a person would run each with its tools allowed. The drivers in wfm/agents ask for less.
_HEADLESS = {
    "claude": "-p --output-format json --permission-mode acceptEdits --allowedTools Bash,mcp__wfm",
    "codex": "exec --json --sandbox workspace-write",
    "gemini": "-m gemini-2.5-pro -o json --approval-mode yolo",
}


class AgentPrograms:
    def __init__(self, model, monkeypatch):
        self.model = model
        self.home = Path(os.environ["HOME"])
        self._monkeypatch = monkeypatch

    def env(self, agent, trust=()):
        """The whole environment for `agent`, whose settings are written to the scratch HOME.

        `trust` names the projects whose own settings and hooks Codex is to load.
        """
        require(str(PROGRAMS / agent))
        path = os.pathsep.join(dict.fromkeys([str(PROGRAMS), *os.get_exec_path()]))
        return {**os.environ, "PATH": path, **getattr(self, f"_{agent}")(trust)}

    def enter(self, *agents, trust=()):
        """Put `env` of each agent into this process's own, for wfm to inherit."""
        for agent in agents:
            for name, value in self.env(agent, trust).items():
                self._monkeypatch.setenv(name, value)

    def run(self, agent, project, prompt, *flags, timeout=120):
        """One headless session in a trusted project, with edits, shell and wfm's MCP allowed.

        Codex runs a project's hooks only with the flag `--dangerously-bypass-hook-trust`.
        """
        return subprocess.run(
            [PROGRAMS / agent, *_HEADLESS[agent].split(), *flags],
            cwd=project.root,
            env=self.env(agent, trust=[project.root]),
            input=prompt,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def _claude(self, trust):
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
        }

    def _codex(self, trust):
        file = self._settings(".codex/config.toml")
        config = tomlkit.parse(file.read_text()).unwrap()
        _merge(config, tomlkit.parse(_CODEX_CONFIG.format(url=self.model.url)).unwrap())
        _merge(config, {"projects": {str(root): {"trust_level": "trusted"} for root in trust}})
        file.write_text(tomlkit.dumps(config))
        return {"SCRIPTED_API_KEY": "dummy"}

    def _gemini(self, trust):
        file = self._settings(".gemini/settings.json")
        file.write_text(json.dumps(_merge(json.loads(file.read_text() or "{}"), _GEMINI_SETTINGS)))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "METADATA_SERVER_DETECTION": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def _settings(self, name):
        file = self.home / name
        file.parent.mkdir(exist_ok=True)
        file.touch()
        return file


def _merge(settings, more):
    """What a test has put into the same file stays."""
    for key, value in more.items():
        settings[key] = _merge(settings.get(key, {}), value) if isinstance(value, dict) else value
    return settings
