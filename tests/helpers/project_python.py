"""The Python environment that the tests' projects find on `PATH`.

wfm fingerprints every file in that environment, and wraps every script, for each scratch tree. The
one that wfm is developed in has tens of thousands, so this one has only the few packages needed.
"""

import re
import shutil
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

_LINKED = ("pip", "coverage", "ruff", "iniconfig", "packaging", "pygments", "python-dotenv")
# These run while coverage is measured, which would follow a link and count them as the project's.
_COPIED = ("pytest", "pytest-cov", "pluggy")
_TOOLS = ("wfm", "git-wfm", "ruff", "pre-commit", "prek", "lefthook")
_KEEP_BYTECODE = """\
import os, sys
import _frozen_importlib_external as loaders

LIBRARIES = (os.path.dirname(os.__file__), os.path.join(os.path.dirname(__file__), ONLY))
usual = loaders.cache_from_source

def cache_from_source(path, *args, **options):
    if not os.fspath(path).startswith(LIBRARIES):
        return usual(path, *args, **options)
    folder, name = os.path.split(path)
    return f"{folder}/__pycache__/{name[:-3]}.{sys.implementation.cache_tag}.pyc"

loaders.cache_from_source = cache_from_source
"""


def create(root):
    """Returns its folder of programs."""
    venv.create(root, symlinks=True)
    programs, ours = root / "bin", Path(sys.executable).parent
    site = Path(sysconfig.get_path("purelib", "venv", {"base": root}))
    for wanted in (*_LINKED, *_COPIED):
        package = distribution(wanted)
        rows = package.read_text("RECORD").splitlines()
        for name in {re.split("[/,]", row)[0] for row in rows} - {"..", "__pycache__"}:
            source = package.locate_file(name)
            if wanted in _COPIED and source.is_dir():
                shutil.copytree(source, site / name)
            elif source.suffix != ".pth":
                (site / name).symlink_to(source)
        for script in package.entry_points.select(group="console_scripts"):
            call = f"from {script.module} import {script.attr}\nraise SystemExit({script.attr}())"
            (programs / script.name).write_text(f"#!{programs / 'python'}\n{call}\n")
            (programs / script.name).chmod(0o755)
    for name in _TOOLS:
        (programs / name).symlink_to(shutil.which(name, path=ours))
    keep_bytecode(site)
    # A project's tests are over long before they need to free anything.
    (site / "_no_collector.pth").write_text("import gc; gc.disable()\n")
    return programs


def keep_bytecode(site, only=""):
    """Use the existing bytecode of the standard library, and of `site` or `only` one package there.

    In a scratch tree, wfm sends bytecode to a cache under HOME, which is new for each test. All
    other bytecode still goes there.
    """
    (site / "_keep_bytecode.py").write_text(f"ONLY = {only!r}\n{_KEEP_BYTECODE}")
    (site / "_keep_bytecode.pth").write_text("import _keep_bytecode\n")
