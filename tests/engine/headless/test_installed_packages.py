"""No gate passes because an agent has written to installed packages."""

import json

import pytest

from wfm.paths import CONFIG_PATH

from helpers.headless_runs import prompts_sent, run_headless
from helpers.runs import define

SITE = """"$(python3 -B -c 'import site; print(site.getsitepackages()[0])')\""""
DECLARE = """echo '{"dependencies": {"old": "*", "new": "1"}}' > package.json"""


def flow(project, command):
    phases = [{"id": "a", "attempts": 2, "gates": [{"passes": command}]}]
    return define(project, json.dumps({"phases": phases})[1:-1])


def install(name, version="1", **needs):
    facts = json.dumps({"name": name, "version": version, "dependencies": needs})
    folder = f"node_modules/{name}"
    return f"mkdir -p {folder}; echo '{facts}' > {folder}/package.json; echo ok > {folder}/i.js"


@pytest.fixture
def node(project):
    project.commit(
        {".gitignore": "node_modules/\n", "package.json": '{"dependencies": {"old": "*"}}'}
    )
    project.run("sh", "-c", install("old"), check=True)
    return project


@pytest.mark.parametrize(
    ("script", "gate"),
    [
        ("echo edit > node_modules/old/i.js", "grep edit node_modules/old/i.js"),
        ("rm node_modules/old/i.js", "test ! -e node_modules/old/i.js"),
        (install("new"), "cat node_modules/new/i.js"),
        (f"{DECLARE}; {install('new')}; {install('other')}", "cat node_modules/other/i.js"),
        (f"touch {SITE}/planted.py", "python3 -c 'import planted'"),
    ],
)
def test_a_write_to_installed_packages_is_undone_and_the_agent_told(node, script, gate):
    assert run_headless(flow(node, gate), {"a": script}).status == "failed"
    assert "installed packages cannot reach the branch" in prompts_sent(node, "a")


def test_a_declared_dependency_stays_and_an_edit_beside_it_does_not(node):
    gate = "cat node_modules/new/i.js node_modules/@s/deep/i.js && grep ok node_modules/old/i.js"
    both = f"{install('new', **{'@s/deep': '1'})}; {install('@s/deep')}"
    script = f"{DECLARE}; {both}; echo edit > node_modules/old/i.js"
    assert run_headless(flow(node, gate), {"a": script}).status == "completed"


def test_what_opencode_installs_for_itself_is_left_alone(node):
    node.commit({".opencode/plugins/a.js": ""})
    ignore = "printf 'node_modules\\npackage.json\\n.gitignore' > .gitignore"
    script = f"touch made; cd .opencode; {ignore}; echo {{}} > package.json; {install('sdk')}"
    gate = "cat .opencode/package.json .opencode/node_modules/sdk/i.js"
    assert run_headless(flow(node, gate), {"a": script}).status == "completed"


def test_a_declared_upgrade_stays(node):
    script = f"sed -i 's/[*]/2.5/' package.json; {install('old', '2.5')}"
    now = run_headless(flow(node, "grep 2.5 node_modules/old/package.json"), {"a": script})
    assert now.status == "completed"


def test_a_declared_python_package_stays_in_the_layer(project):
    script = (
        f"echo My-Lib > requirements.txt; cd {SITE}; mkdir my_lib-1.dist-info; touch lib.py x.py; "
        "cd my_lib-1.dist-info; printf 'Name: my_lib\\nVersion: 1\\n' > METADATA; "
        "printf 'lib.py,,\\nmy_lib-1.dist-info/METADATA,,\\n' > RECORD"
    )
    gate = "python3 -c 'import lib' && ! python3 -c 'import x'"
    assert run_headless(flow(project, gate), {"a": script}).status == "completed"


@pytest.mark.parametrize(("file", "setups"), [("m.py", 2), ("__pycache__/m.pyc", 1)])
def test_the_setup_makes_its_environment_again_unless_only_bytecode_changed(project, file, setups):
    site, log = "env/lib/python3/site-packages/p", project.root.with_name("setups")
    make = f"mkdir -p {site}/__pycache__; touch env/pyvenv.cfg {site}/m.py; echo x >> {log}"
    project.write({".gitignore": "env/\n", CONFIG_PATH: json.dumps({"commands": {"setup": make}})})
    flow(project, f"cat {site}/m.py && test ! -s {site}/m.py")
    now = run_headless(project, {"a": f"touch work; echo edit > {site}/{file}"})
    assert (now.status, len(log.read_text().split())) == ("completed", setups)
    assert project.show(now.branch, "work") == b""
