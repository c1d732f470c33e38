"""A throwaway virtual environment on top of one of the user's Python environments.

It imports their packages and runs their scripts. What is installed goes into it, and pip and uv
uninstall nothing outside the environment that they run in.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wfm import process

# Editable installs that use an import hook are not on sys.path; PEP 610 records their directories.
_PROBE = """
import sys
sys.path = [entry for entry in sys.path if entry]
import glob, json, os, site, sysconfig, urllib.parse
standard = os.path.join(sys.base_prefix, "lib")
roots = [e for e in sys.path if e.endswith("-packages") or not e.startswith(standard)]
for entry in list(roots):
    for file in glob.glob(os.path.join(glob.escape(entry), "*.dist-info", "direct_url.json")):
        origin = json.load(open(file))
        if origin.get("dir_info", {}).get("editable"):
            roots.append(urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path))
sites = [*site.getsitepackages(), site.USER_SITE]
print("\\n" + json.dumps({
    "executable": sys.executable,
    "prefix": sys.prefix,
    "is_virtual": sys.prefix != sys.base_prefix,
    "version": list(sys.version_info[:3]),
    "packages": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
    "sites": [entry for entry in sys.path if entry in sites],
    "script_folders": [sysconfig.get_path("scripts"), os.path.join(site.getuserbase(), "bin")],
    "import_roots": roots,
}))
"""
# Installers write the second form if the path is long, has a space, or is relative to the script.
_SHEBANG = re.compile(rb"""#!(?:/bin/sh\n'''exec' ["']?)? ?(.*/'?(?:python|pypy)[\w.]*)""")
INTERPRETER_NAME = re.compile(r"(python|pypy)[\d.]*t?")


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: str
    is_virtual: bool
    version: list[int]
    packages: str
    """Where a virtual environment made from it keeps them, relative to its root."""
    sites: list[str]
    script_folders: list[str]
    import_roots: list[str]
    """Where imports come from, less the standard library."""

    @classmethod
    def probe(cls, program: Path, cwd: Path, env: Mapping[str, str]) -> Self | None:
        """`None` unless it is a working Python 3. A version manager's shim goes by `cwd`."""
        env = {**env, "PYTHONPYCACHEPREFIX": ""}  # Or it would compile all that it imports.
        try:
            done = process.call([str(program), "-B", "-c", _PROBE], cwd=cwd, env=env)
            return cls(**json.loads(done.stdout.rstrip().rpartition(b"\n")[2]))
        except (OSError, ValueError):
            return None

    def runs(self, script: Path) -> bool:
        try:
            with script.open("rb") as file:
                named = _SHEBANG.match(file.read(1024))
        except OSError:
            return False
        if not named or b"$(" in named[1]:
            return bool(named) and self.is_virtual
        theirs, ours = Path(os.fsdecode(named[1])), Path(self.executable)
        return (
            theirs.parent.resolve() == ours.parent.resolve() and theirs.resolve() == ours.resolve()
        )


@dataclass(frozen=True)
class VirtualEnv:
    base: Interpreter
    root: Path

    @property
    def bin(self) -> Path:
        return self.root / "bin"

    @property
    def packages(self) -> Path:
        return self.root / self.base.packages

    def create(self) -> None:
        base, real = self.base, Path(self.base.executable).resolve()
        self.bin.mkdir(parents=True)
        self.packages.mkdir(parents=True)
        (self.root / "lib64").symlink_to("lib")
        for name in ("python", "python3", "python{}.{}".format(*base.version)):
            (self.bin / name).symlink_to(real)
        # pip's isolated builds take a folder off the path only if it has a line of its own.
        lines = [site for site in base.sites if site.isascii()]
        lines += [f"import site; site.addsitedir({site!a})" for site in base.sites]
        (self.packages / "_wfm_base.pth").write_text("\n".join(lines) + "\n")
        if base.is_virtual:
            self._copy_environment_files()
        else:
            settings = f"home = {real.parent}\ninclude-system-site-packages = false\n"
            settings += "version = {}.{}.{}\n".format(*base.version)
            (self.root / "pyvenv.cfg").write_bytes(os.fsencode(settings))
        # `python -m ruff` looks for its binary beside the interpreter. /usr/bin has too many.
        self.wrap(Path(base.executable).parent, self.bin, binaries=base.prefix != "/usr")

    def wrap(self, folder: Path, into: Path, *, binaries: bool = False) -> None:
        """Give the base's scripts in `folder` wrappers that run them in this environment.

        Not symlinks, through which an installer could write to the originals.
        """
        python = shlex.quote(str(self.bin / "python"))
        for program in _programs(folder):
            if os.path.lexists(wrapper := into / program.name):
                continue
            quoted = shlex.quote(str(program))
            if self.base.runs(program):  # Valid as Python too, for `coverage run $(which pytest)`.
                script = f'"""true"\nexec {python} {quoted} "$@"\n"""\n'
                script += f"import runpy; runpy.run_path({str(program)!a}, run_name='__main__')\n"
            elif binaries:
                script = f'exec {quoted} "$@"\n'
            else:
                continue
            write_script(wrapper, script)

    def _copy_environment_files(self) -> None:
        prefix = Path(self.base.prefix)
        shutil.copyfile(prefix / "pyvenv.cfg", self.root / "pyvenv.cfg")
        for name in ("etc", "include", "share"):  # Packages look for their data under sys.prefix.
            if (prefix / name).is_dir():
                shutil.copytree(prefix / name, self.root / name, symlinks=True)
        root = shlex.quote(str(self.root))
        activate = f'export VIRTUAL_ENV={root} PATH={root}/bin:"$PATH"\ndeactivate() {{ :; }}\n'
        (self.bin / "activate").write_bytes(os.fsencode(activate))


def write_script(path: Path, script: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{script}"))
    path.chmod(0o755)


def _programs(folder: Path) -> Iterator[Path]:
    return (file for file in folder.glob("*") if os.access(file, os.X_OK) and file.is_file())
