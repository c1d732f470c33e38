"""The readers of a project's own files: manifests, recipes, instructions and agents' settings."""

import json
import tomllib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from wfm import readers
from wfm.agents import AGENTS
from wfm.agents.settings import UserOwnedError, instructions_block
from wfm.checks.packages import locks, pins
from wfm.checks.plain_commands import plain_test_command
from wfm.checks.project_files import WorkTreeFiles
from wfm.checks.stated_commands import stated_commands
from wfm.memory.briefing.instructions import Instructions

MANIFESTS = {
    "requirements.txt": 'six==1.0\nattrs[a]>=2,<3 ; python_version<"4" \\\n --hash=sha256:1\n'
    "./wheels/a-1.0-py3-none-any.whl\n",
    "pyproject.toml": '[project]\nname = "a"\ndependencies = [\n  "six==1.0",\n  "b>=2",\n]\n\n'
    '[tool.poetry.dependencies]\nc = "^1.2"\n',
    "Cargo.toml": '[dependencies]\nsix = "1.0"\nb = { version = "2", features = ["a"] }\n\n'
    '[dependencies.c]\nversion = "3"\n',
    "package.json": '{\n  "dependencies": {\n    "six": "^1.0.0",\n    "b": "2.0.0"\n  }\n}\n',
    "go.mod": "module a\n\nrequire x.y/z v1.0.0\n\nrequire (\n\tx.y/b v1.2.0 // indirect\n)\n",
}
LOCKS = {
    "uv.lock": '[[package]]\nname = "six"\nversion = "1.0"\nsource = { registry = "x" }\n\n'
    '[[package]]\nname = "b"\nversion = "2.0"\n',
    "package-lock.json": '{\n  "packages": {\n    "": {\n      "name": "a"\n    },\n'
    '    "node_modules/six": {\n      "version": "1.0"\n    }\n  }\n}\n',
    "go.sum": "six v1.0 h1:a=\nsix v1.0/go.mod h1:b=\nb v2 h1:c=\n",
}
RECIPES = {
    "AGENTS.md": "# Tests\n\nNever run `pytest`.\n\n```sh\n# All of them\npytest -q\n```\n",
    "justfile": "test *args: build\n    pytest {{args}}\n\nbuild:\n    uv sync\n",
    "tox.ini": "[testenv]\ndeps = pytest\ncommands =\n    pytest\n\n[flake8]\nselect = E\n",
    "tox.toml": '[env_run_base]\ndeps = ["pytest"]\ncommands = [["pytest"]]\n',
    "noxfile.py": 'import nox\n\n@nox.session\ndef tests(session):\n    session.run("pytest")\n',
    "deno.json": '{\n  "tasks": {\n    "test": "deno test -A"\n  }\n}\n',
    ".github/workflows/ci.yml": "jobs:\n  test:\n    steps:\n      - name: Test\n"
    "        run: |\n          pytest -q\n",
    ".gitlab-ci.yml": "test:\n  stage: test\n  script:\n    - pytest -q\n",
}
RULES = {
    ".cursor/rules/a.mdc": "---\nalwaysApply: true\nglobs: a\n---\n- Never log. See @more.md\n",
    ".windsurf/rules/a.md": "---\ntrigger: always_on\n---\n- Never log. See @more.md\n",
}
SETTINGS = {
    ".claude/settings.json": '{\n  "model": "a",\n  "hooks": {\n    "Stop": []\n  }\n}\n',
    ".gemini/settings.json": '{\n  "ui": {\n    "theme": "a",\n    "width": 80\n  }\n}\n',
    ".codex/config.toml": 'model = "a"\n\n[mcp_servers.b]\ncommand = "b"\nargs = ["c"]\n',
}
CONNECTED = {"CONNECTED.md": instructions_block("a").add_to("# Rules\n")}


def _save(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def manifest(path, data):
    return sorted((pin.name, pin.spec, pin.version) for _, pin in pins.changed(path, None, data))


def lock(path, data):
    locks.attribute(path, LOCKS[path].encode(), data, {"six"})
    bump = pins.Bump(pins.Pin("six", "==1.0", 0, 0), pins.Pin("six", "==2.0", 0, 0))
    named = sorted((entry.name, entry.version) for entry in locks.entries(path, data) if entry.name)
    return locks.is_behind(path, data, bump), named


def recipe(path, data):
    _save(path, data)
    project = WorkTreeFiles(Path.cwd(), {path, "tests/test_a.py"})
    found = (plain_test_command(each.text, project, bool) for each in stated_commands(project))
    return next(filter(None, found), None)


def rule(path, data):
    _save(path, data)
    _save(Path(path).with_name("more.md"), b"More")
    instructions = Instructions(SimpleNamespace(root=Path.cwd()), None)
    texts = instructions._unconditional([path])
    return [*texts, *instructions._imports(texts)]


def agent_settings(path, data):
    """The settings once wfm is connected. Disconnecting must leave them readable."""
    parse = tomllib.loads if path.endswith(".toml") else readers.parse_jsonc
    text = data.decode("utf-8-sig", "surrogateescape")
    part = next(p for p in AGENTS[path.split("/")[0][1:]].setup(Path()).parts if p.path == path)
    try:
        text = part.add_to(text)
    except UserOwnedError:
        return None
    assert part.is_in(text)
    parse(part.remove_from(text) or json.dumps({}) * (parse is readers.parse_jsonc))
    return parse(text)


def connected(path, data):
    text, part = data.decode("utf-8-sig", "surrogateescape"), instructions_block("a")
    return part.is_in(text), (part.remove_from(part.add_to(text)) or "").split()


READERS = {
    path: (partial(read, path), sample.encode())
    for read, samples in (
        *((manifest, MANIFESTS), (lock, LOCKS), (recipe, RECIPES)),
        *((rule, RULES), (agent_settings, SETTINGS), (connected, CONNECTED)),
    )
    for path, sample in samples.items()
}
