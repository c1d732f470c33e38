"""wfm as people install it, with no Python on PATH and nothing of the checkout in reach."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from manual.pages import installation
from mcp import Client, StdioServerParameters

from helpers.projects import (
    CHECKOUT,
    ORIGINAL_ENV,
    PINNED_ENV,
    TOOLS,
    VERIFY,
    Project,
    change,
    online,
    require,
)
from helpers.proofs import DISCOUNT, DISCOUNT_TEST, SHOP

UV, UVX, PIPX = (TOOLS / "installers/bin" / name for name in ("uv", "uvx", "pipx"))
PYTHONS = {
    "oldest": TOOLS / "python-oldest/bin/python",
    "newest": TOOLS / "python-newest/bin/python",
}
SYSTEM = ("git", "sh", "cat", "dirname", "find", "grep", "ln", "mkdir", "mv", "realpath", "rm")
EXTRAS = {
    "cluster": "wfm.extras.cluster.client",
    "embeddings": "onnxruntime, wfm.extras.embeddings.ranking",
}
# What `use_everything` does not reach: every module, each grammar, and a turn of an ACP agent.
LIBRARIES = """
import importlib, json, pathlib, pkgutil, sys
import wfm
from wfm import agents
from wfm import languages
from wfm.agents.headless import Request

for module in pkgutil.walk_packages(wfm.__path__, "wfm."):
    importlib.import_module(module.name)
for language in (each for each in languages.LANGUAGES if each.grammar):
    assert language.parse(b"f(").has_error
moves = [["use", {"title": "ls", "kind": "execute"}], ["spend", 0.25], ["say", "Done."]]
request = Request(json.dumps(moves), pathlib.Path.cwd(), "write", 60, model="large")
reply = agents.get_driver(f"acp:{sys.argv[1]}").ask(request)
print(reply.text, reply.usage.cost)
"""


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The checkout as it is now. The wheel is built from the sdist."""
    require(str(UV))
    copy = Project.create(tmp_path_factory.mktemp("source"))
    listed = Project(CHECKOUT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = (name for name in listed.split("\0") if (CHECKOUT / name).is_file())
    copy.write({name: (CHECKOUT / name).read_bytes() for name in files}).git("add", "-A")
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    copy.git(*author, "commit", "-qm", "All", "--no-verify", "--no-gpg-sign")
    built = tmp_path_factory.mktemp("built")
    online(UV, "build", "--python", sys.executable, "--out-dir", built, copy.root)
    (wheel,), (sdist,) = built.glob("*.whl"), built.glob("*.tar.gz")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{copy.root.as_uri()}"}


def install(installer, requirement, python, folder, programs, env):
    places = {"UV_TOOL_DIR": folder, "UV_TOOL_BIN_DIR": programs, "PIPX_BIN_DIR": programs}
    places |= {"PIPX_HOME": folder.with_name("pipx"), "PIPX_MAN_DIR": folder.with_name("man")}
    commands = {
        "pip": [[python, "-m", "venv", folder], [folder / "bin/pip", "install", requirement]],
        "pipx": [[PIPX, "install", "--python", python, requirement]],
        "uv": [[UV, *installation("uv", requirement), "--python", python]],
    }
    for argv in commands[installer]:
        done = subprocess.run(argv, env=env | places, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    if installer == "pip":
        for name in ("wfm", "git-wfm"):
            (programs / name).symlink_to(folder / "bin" / name)


@pytest.fixture
def installed(sources, tmp_path, monkeypatch):
    """Gives the environment that wfm is in."""

    def installed(installer, source, python, extras, env):
        (programs := tmp_path / "bin").mkdir()
        requirement = f"git-wfm[{','.join(extras)}] @ {sources[source]}".replace("[]", "")
        install(installer, requirement, python, tmp_path / "my tools", programs, env)
        for name in SYSTEM:
            (programs / name).symlink_to(shutil.which(name))
        monkeypatch.setenv("PATH", str(programs))
        return (programs / "wfm").resolve().parent.parent

    return installed


@pytest.mark.parametrize(
    ("installer", "source", "python", "extras"),
    [
        ("pip", "wheel", "oldest", []),
        ("pipx", "git", "newest", []),
        ("uv", "sdist", "newest", ["cluster"]),
    ],
)
def test_everything_works(installed, project, installer, source, python, extras):
    require(str(PYTHONS[python]))
    environment = installed(installer, source, PYTHONS[python], extras, PINNED_ENV)
    for extra in extras:
        subprocess.run([environment / "bin/python", "-c", f"import {EXTRAS[extra]}"], check=True)
    assert (environment / "share/man/man1/git-wfm.1").is_file()
    if source != "sdist":
        User.create(project.root.with_name("proved")).proves_a_change()
    use_everything(project)


def test_the_newest_libraries_that_are_allowed_work(installed, project):
    """If only this fails, a release has broken wfm: adapt to it, or cap it in pyproject.toml."""
    # Not the newest Python, for which onnxruntime is months late.
    python = installed("uv", "wheel", sys.executable, EXTRAS, ORIGINAL_ENV) / "bin/python"
    agent = shlex.join([str(python), str(CHECKOUT / "tests/agents/acp_agent.py")])
    done = project.run(python, "-c", LIBRARIES, agent, text=True)
    assert (done.stdout, done.stderr) == ("Done. 0.25\n", "")
    use_everything(project)


def test_uvx_proves_and_implements_from_a_git_url_with_the_projects_python(sources, project):
    """The project has no settings and no `.venv`, so its pytest is found only through PATH."""
    cache = subprocess.check_output([UV, "cache", "dir"], env=ORIGINAL_ENV, text=True).strip()
    env = PINNED_ENV | dict(os.environ) | {"UV_CACHE_DIR": cache, "UV_PYTHON": sys.executable}
    *launch, prove = installation("uvx", sources["git"])

    def uvx(*words):
        done = project.run(UVX, *launch, *words, "--json", env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    project.commit({name: SHOP[name] for name in ("shop.py", "test_shop.py")})
    project.write(DISCOUNT | DISCOUNT_TEST)
    proof = uvx(prove, "--budget=0.001")
    assert (proof["proved"], proof["fail_to_pass"]) == (True, ["test_many.py::test_many"])
    fix = {"file_path": "shop.py", "current_code": "count * 3", "suggested_fix": "3 * count"}
    project.commit()
    landed = uvx("implement", project.report([change(0, line_start=4, **fix)]), "--yes")
    assert [finding["evidence"] for finding in landed["findings"]] == ["executed"]


def use_everything(project):
    user = User(project.with_values().root)
    user.remembers_across_a_merge()
    user.lands_findings()
    user.runs_a_workflow()
    user.connects_an_agent()
    page = Path(user.ask("dashboard")["path"]).read_text()
    assert "Expire tokens" in page
    assert user.ask("doctor")["healthy"]


class User(Project):
    def ask(self, *words):
        done = self.run("git", "wfm", *words, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def remembers_across_a_merge(self):
        """Both sides rewrite the summaries, which only the merge driver can settle."""
        self.ask("init", "--test", VERIFY)
        self.ask("hooks", "install")
        self.commit()
        self.git("branch", "side")
        for branch in ("side", "main"):
            self.git("checkout", "-q", branch)
            self.ask("remember", f"A note about zebras on {branch}")
            self.ask("memory", "seal")
            self.commit()
        self.git("merge", "--no-edit", "side")
        assert len(self.ask("recall", "zebras")["results"]) == 2
        self.ask("task", "start", "Tidy up")
        self.git("commit", "--allow-empty", "-m", "Tidy")
        assert self.git("log", "-1", "--format=%(trailers)")
        self.ask("task", "done")
        self.ask("save")

    def proves_a_change(self):
        self.with_values().write({"src/m0.py": "v0 = 1\n"})
        proof = self.ask("prove", "--verify", VERIFY)
        assert [(each["path"], each["evidence"]) for each in proof["changes"]] == [
            ("src/m0.py", "loaded")
        ]

    def lands_findings(self):
        landed = self.ask("implement", self.report([change(0), change(1, "BAD")]), "--yes")
        assert [finding["status"] for finding in landed["findings"]] == ["resolved", "failed"]

    def runs_a_workflow(self):
        assert "tdd" in self.ask("route", "add token expiry, test first, with TDD")["workflows"]
        flow = "---\nname: flow\nphases: [{id: work, gates: [file: out]}]\n---\n## work\nDo it.\n"
        self.commit({"specs/meta/flow_workflow.md": flow})
        headless = ("--workflow", "flow", "--agent", "cmd:cat >out", "--yes")
        assert self.ask("run", "Expire tokens", *headless)["status"] == "completed"

    def connects_an_agent(self):
        """The hook and the server are started as the agent's settings say."""
        self.ask("connect", "claude", "codex", "gemini", "cline", "cursor")
        hooks = json.loads((self.root / ".claude/settings.json").read_text())["hooks"]
        event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(self.root)}
        command = hooks["SessionStart"][0]["hooks"][0]["command"]
        assert b"zebras" in self.run("sh", "-c", command, input=json.dumps(event).encode()).stdout

        async def recall():
            entry = json.loads((self.root / ".mcp.json").read_text())["mcpServers"]["wfm"]
            async with Client(StdioServerParameters(**entry, cwd=self.root)) as client:
                return await client.call_tool("recall", {"query": "zebras"})

        assert len(anyio.run(recall).structured_content["results"]) == 2
