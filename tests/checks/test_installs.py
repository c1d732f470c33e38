"""What a command installs in a scratch tree is usable there, and gone afterwards."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pip
import pytest

from helpers.project_python import keep_bytecode
from helpers.projects import VERIFY, change, require, wait_until

INSTALL = "install -q --no-index --no-compile --disable-pip-version-check"


def wheel(folder, version):
    info = f"app-{version}.dist-info"
    files = {
        "app.py": f"def main():\n    print({version})\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: app\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\napp = app:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"app-{version}-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def add_pip(python, packages, scripts):
    """Quicker than ensurepip."""
    packages.mkdir(parents=True, exist_ok=True)
    (packages / "pip").symlink_to(pip.__path__[0])
    keep_bytecode(packages, only="pip")
    scripts.mkdir(exist_ok=True)
    main = "import sys\nfrom pip._internal.cli.main import main\nsys.exit(main())\n"
    (scripts / "pip").write_text(f"#!{python}\n{main}")
    (scripts / "pip").chmod(0o755)


@pytest.fixture
def venv(project, tmp_path):
    """The project's own, with version 1 installed."""
    project.with_values().commit({".gitignore": ".venv/\n"})
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv", check=True)
    root = project.root / ".venv"
    add_pip(root / "bin/python", next(root.glob("lib/*/site-packages")), root / "bin")
    project.run(root / "bin/pip", *INSTALL.split(), wheel(tmp_path, 1), check=True)
    return root


def once(command):
    """The scratch tree's git directory remembers it, since pip is slow."""
    return f"{{ test -e .git/installed || {{ {command} && touch .git/installed; }}; }}"


@pytest.mark.parametrize(
    ("pip_command", "activated"),
    [
        ("pip", False),
        ("$VIRTUAL_ENV/bin/python -m pip", True),
        (". .venv/bin/activate && pip", False),
        ("{venv}/bin/pip", False),
    ],
)
def test_an_install_shadows_the_users_package_and_leaves_it(
    project, venv, tmp_path, monkeypatch, pip_command, activated
):
    if activated:
        monkeypatch.setenv("VIRTUAL_ENV", str(venv))
        monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    before = project.snapshot()
    upgrade = f"{pip_command.format(venv=venv)} {INSTALL} {wheel(tmp_path, 2)}"
    install = once(f'test "$(app)" = 1 && {upgrade}')
    report = project.implement([change(0)], verify=f'{install} && test "$(app)" = 2 && {VERIFY}')
    assert (report.verified, report.exit_code) == (True, 0)
    assert project.snapshot() == before


def test_a_kill_after_an_install_leaves_nothing_to_put_back(project, venv, tmp_path):
    before, report = project.snapshot(), project.report([change(0)])
    setup = f"pip {INSTALL} {wheel(tmp_path, 2)}"
    gate = f'test "$(app)" = 2 && touch {tmp_path}/running && sleep 60'
    argv = [sys.executable, "-m", "wfm", "implement", report, "--yes", "--setup", setup]
    with subprocess.Popen([*argv, "--verify", gate], cwd=project.root) as killed:
        wait_until((tmp_path / "running").exists)
        killed.send_signal(signal.SIGKILL)
    assert project.snapshot() == before
    assert project.implement([change(0)], verify=f'test "$(app)" = 1 && {VERIFY}').verified


def test_an_interpreter_that_is_not_virtual_is_protected_too(project, tmp_path, monkeypatch):
    python, local = Path(sys.executable).resolve(), Path.home() / ".local"
    add_pip(
        python, local / "lib/python{}.{}/site-packages".format(*sys.version_info), local / "bin"
    )
    (shims := tmp_path / "shims").mkdir()
    (shims / "python3").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
    (shims / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{local}/bin:{shims}:{os.defpath}")
    # Were it not covered, pip would refuse here rather than write to this machine's Python.
    monkeypatch.setenv("PIP_REQUIRE_VIRTUALENV", "1")
    before = sorted(local.glob("[bl]i[nb]/**/*"))
    gate = f"test \"$(app)\" = 2 && python3 -c 'import app' && {VERIFY}"
    setup = f"pip {INSTALL} {wheel(tmp_path, 2)}"
    assert project.with_values().implement([change(0)], setup=setup, verify=gate).verified
    assert sorted(local.glob("[bl]i[nb]/**/*")) == before


def test_a_global_npm_install_stays_with_the_scratch_tree(project, tmp_path, monkeypatch):
    require("npm")
    monkeypatch.setenv("npm_config_prefix", str(tmp_path / "global"))
    manifest = {"name": "tool", "version": "1.0.0", "bin": {"own-tool": "tool.sh"}}
    project.write({"package.json": json.dumps(manifest), "tool.sh": "#!/bin/sh\n"})
    (project.root / "tool.sh").chmod(0o755)
    setup = "npm install -g --offline --no-audit ."
    assert (
        project.with_values()
        .implement([change(0)], setup=setup, verify=f"own-tool && {VERIFY}")
        .verified
    )
    assert not list(tmp_path.glob("global/*/*"))


def test_node_can_run_the_npm_on_path_as_an_old_nyc_does(project):
    require("npm")
    verify = f'node "$(command -v npm)" --version && ! node "$(command -v npm)" nothing && {VERIFY}'
    assert project.with_values().implement([change(0)], verify=verify).verified
