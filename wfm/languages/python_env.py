"""Makes Python run the scratch tree's code, and install into throwaway environments.

By default Python runs the user's checkout through an editable install, or the bytecode of the
previous candidate, and a broken change passes.
"""

import ast
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from wfm import command_words, process
from wfm.files import remove_tree
from wfm.git.repo import Repo
from wfm.languages.environment import Environment, ScratchTree, prepend, write_script

STARTUP_VARIABLE = "WFM_PYTHON_STARTUP"
"""A folder to put first on `sys.path`, even where a command sets its own `PYTHONPATH`."""

_STARTUP_LINE = (
    f"import os, sys; sys.path[:0] = filter(None, [os.environ.get({STARTUP_VARIABLE!r})])\n"
)
_ENVIRONMENTS = (".venv", "venv")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_USUAL_PROGRAMS = "python3 python pip3 pip"
_MOVABLE_CACHES = {"MYPY_CACHE_DIR", "RUFF_CACHE_DIR"}
"""These are inside the project unless the user has moved them."""
_INSTALL_FOLDERS = {
    "PIPX_HOME": "pipx",
    "PIPX_BIN_DIR": "bin",
    "PIPX_MAN_DIR": "man",
    "UV_TOOL_DIR": "uv",
    "UV_TOOL_BIN_DIR": "bin",
}
# Editable installs that use an import hook are not on sys.path; PEP 610 records their directories.
# This runs for each scratch tree, so it imports little.
_PROBE = """
import sys
sys.path = [entry for entry in sys.path if entry]
import os, site, sysconfig
standard = os.path.join(sys.base_prefix, "lib")
roots = [e for e in sys.path if e.endswith("-packages") or not e.startswith(standard)]
for entry in list(roots):
    for name in os.listdir(entry) if os.access(entry + "/.", os.R_OK) else ():
        file = os.path.join(entry, name, "direct_url.json")
        if name.endswith(".dist-info") and os.path.exists(file):
            import json, urllib.parse
            origin = json.load(open(file))
            if origin.get("dir_info", {}).get("editable"):
                roots.append(urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path))
sites = [*site.getsitepackages(), site.USER_SITE]
print("\\n" + ascii({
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
_INTERPRETER_NAME = re.compile(r"(python|pypy)[\d.]*t?")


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
    """Where imports come from, except the standard library."""

    @classmethod
    def probe(cls, program: Path, cwd: Path, env: Mapping[str, str]) -> Self | None:
        """`None` unless it is a working Python 3. A version manager's shim goes by `cwd`."""
        env = {**env, "PYTHONPYCACHEPREFIX": ""}  # Otherwise it would compile all that it imports.
        try:
            done = process.call([str(program), "-B", "-c", _PROBE], cwd=cwd, env=env)
            return cls(**ast.literal_eval(done.stdout.rstrip().rpartition(b"\n")[2].decode()))
        except (OSError, ValueError, SyntaxError):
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
        try:
            return theirs.parent.samefile(ours.parent) and theirs.samefile(ours)
        except (OSError, ValueError):
            return False


@dataclass(frozen=True)
class VirtualEnv:
    """A throwaway virtual environment on top of one of the user's Python environments.

    It imports their packages and runs their scripts. What is installed goes into it, and pip and uv
    uninstall nothing outside the environment that they run in.
    """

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
        _add_startup_line(self.packages)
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


class PythonEnvironment(Environment):
    def __init__(self, tree: ScratchTree) -> None:
        super().__init__(tree)
        self._checkout, self._scratch, self._installs = tree.checkout, tree.root, tree.installs
        files, scratch = tree.files, tree.root
        self._has_python = any(path.endswith(".py") for path in files)
        manifests = (PurePosixPath(path) for path in files if path.endswith(_MANIFESTS))
        homes = dict.fromkeys([".", *(str(manifest.parent) for manifest in manifests)])
        names = (Path(home, name) for home in homes for name in _ENVIRONMENTS)
        # One that the scratch tree has is tracked, and a repository must not choose what runs.
        self._environments = [name for name in names if not os.path.lexists(scratch / name)]
        self._bytecode = scratch
        self._virtualenvs: dict[Path, VirtualEnv] = {}
        """Keyed by the folder in which the user's interpreter is found."""
        self._redirects: dict[str, VirtualEnv] = {}
        """Keyed by each spelling of the path of a virtual environment of the user's."""

    def installed(self) -> list[Path]:
        return [file for own in self._virtualenvs.values() for file in own.packages.rglob("*")]

    def package_folders(self, env: Mapping[str, str]) -> list[Path]:
        """Those of an environment that a command names, then those that come first on PATH."""
        commands, path = " ".join(self.tree.commands), env.get("PATH", "").split(os.pathsep)
        named = [own for spelling, own in self._redirects.items() if spelling in commands]
        by_bin = {str(own.bin): own for own in self._virtualenvs.values()}
        first = [*named, *(by_bin[entry] for entry in path if entry in by_bin)][:1]
        made = (self._scratch / name for name in self._environments)
        own = [site for v in made if not v.is_symlink() for site in v.glob("lib/*/site-packages")]
        layered = [site for each in first for site in (each.packages, *map(Path, each.base.sites))]
        return layered if named else own or layered

    def before_setup(self, env: dict[str, str]) -> None:
        """Put a throwaway environment in front of each one that commands may reach."""
        commands = self.tree.commands
        if self._has_python:
            self._separate_bytecode(env, self.tree.shared_cache / "bytecode")
        for spelling, prefix in self._virtual_environments(env, commands):
            if own := self._throwaway_for(prefix / "bin/python", env):
                self._redirects[spelling] = own
                self.libraries.append(prefix / "bin")
        for name, value in env.items():
            env[name] = self._redirected(value)
        for python in self._interpreters([*commands, _USUAL_PROGRAMS], env):
            if not python.is_relative_to(self._installs) and (
                own := self._throwaway_for(python, env)
            ):
                self._put_on_path(own, python.parent, env)
        # The setup commands may make an environment of its own in the scratch tree.
        own_names = [name for name in self._environments if str(name) in _ENVIRONMENTS]
        borrowed = (self._redirects.get(str(self._checkout / name)) for name in own_names)
        first = [
            *(self._scratch / name / "bin" for name in own_names),
            *(b.bin for b in borrowed if b),
        ]
        prepend(env, "PATH", first if self._has_python else [])
        env.update({name: str(self.tree.prefix / path) for name, path in _INSTALL_FOLDERS.items()})
        self.use_own_cache(env, env.keys() & _MOVABLE_CACHES)

    def redirect(self, command: str) -> str:
        is_plain_word = shlex.quote(str(self._installs)) == str(self._installs)
        return self._redirected(command) if is_plain_word else command

    def after_setup(self, env: dict[str, str]) -> None:
        """Use the checkout's packages with the scratch tree's sources."""
        for name in self._environments:
            own = self._redirects.get(str(self._checkout / name))
            if own and not os.path.lexists(link := self._scratch / name):
                link.symlink_to(own.root)
                env["UV_NO_SYNC"] = "1"  # Otherwise `uv run` would install every package again.
            for packages in (self._scratch / name).glob("lib/*/site-packages"):
                if packages.resolve().is_relative_to(self._scratch):  # The setup commands made it.
                    _add_startup_line(packages)
        sources = []
        listed = (root for own in self._virtualenvs.values() for root in own.base.import_roots)
        for root in dict.fromkeys(Path(self._scratch, root).resolve() for root in listed):
            counterpart = self._counterpart(root)
            if root.is_relative_to(self._scratch):
                continue
            if (
                counterpart
                and counterpart.exists()
                and counterpart.resolve().is_relative_to(self._scratch)
            ):
                sources.append(counterpart)
            elif self._has_python:
                self.libraries += _importable(root)
        if any((self._scratch / name).exists() for name in _MANIFESTS):
            sources += [path for path in (self._scratch / "src", self._scratch) if _is_root(path)]
        prepend(env, "PYTHONPATH", sources if self._has_python else [])

    def files_changed(self, paths: Iterable[str]) -> None:
        """Python trusts bytecode if the source has the same size and the same whole second."""
        stems: defaultdict[Path, set[str]] = defaultdict(set)
        for source in (Path(path) for path in paths if path.endswith(".py")):
            stems[source.parent].add(source.name.partition(".")[0])
        for folder, changed in stems.items():
            for directory in (self._scratch / folder / "__pycache__", self._bytecode / folder):
                for compiled in directory.glob("*.pyc"):
                    if compiled.name.partition(".")[0] in changed:
                        compiled.unlink()

    def _separate_bytecode(self, env: dict[str, str], bytecode: Path) -> None:
        # A new prefix that nothing may write to would stay empty, and make checks slow.
        if not env.get("PYTHONDONTWRITEBYTECODE"):
            env["PYTHONPYCACHEPREFIX"] = str(bytecode)
        self._bytecode = bytecode / self._scratch.relative_to(self._scratch.anchor)
        remove_tree(self._bytecode)
        remove_tree(bytecode / self._installs.relative_to(self._installs.anchor))

    def _virtual_environments(
        self, env: dict[str, str], commands: Sequence[str]
    ) -> Iterator[tuple[str, Path]]:
        """The checkout's, and those that a variable or a command names, each as it is spelt."""
        words = [word.rpartition("=")[2] for text in commands for word in command_words.words(text)]
        words += [part for value in env.values() for part in value.split(os.pathsep)]
        spellings = [str(self._checkout / name) for name in self._environments]
        spellings += [re.sub(r"(/bin(/[^/]*)?|/)$", "", word) for word in words if "/" in word]
        for spelling in dict.fromkeys(spellings):
            prefix = os.path.expandvars(os.path.expanduser(spelling))  # noqa: PTH111 - never raises
            if prefix.startswith("/") and os.path.isfile(f"{prefix}/pyvenv.cfg"):  # noqa: PTH113
                yield spelling, Path(prefix)

    def _interpreters(self, commands: Sequence[str], env: dict[str, str]) -> Iterator[Path]:
        """The interpreters that the commands name, and the one beside each script they name."""
        for program in command_words.programs(commands, env):
            if _INTERPRETER_NAME.fullmatch(program.name):
                yield program
            elif (beside := program.with_name("python3")).exists() and _is_script(program):
                yield beside

    def _throwaway_for(self, python: Path, env: dict[str, str]) -> VirtualEnv | None:
        # `python` and `python3` are the same, where `python3.12` may be another.
        name = "python" if python.name == "python3" else python.name
        if (key := python.parent.resolve() / name) not in self._virtualenvs:
            if not (base := Interpreter.probe(python, self._scratch, env)):
                return None
            own = VirtualEnv(base, self._installs / f"python-{len(self._virtualenvs)}")
            own.create()
            self._virtualenvs[key] = own
        return self._virtualenvs[key]

    def _put_on_path(self, own: VirtualEnv, found_in: Path, env: dict[str, str]) -> None:
        """Each folder of wrappers goes just before the folder that it wraps."""
        entries = env.get("PATH", "").split(os.pathsep)
        if str(own.bin) in entries:
            return
        for index, entry in reversed(list(enumerate(entries))):
            if Path(entry) == found_in:
                entries.insert(index, str(own.bin))
            elif str(Path(entry)) in own.base.script_folders:
                own.wrap(Path(entry), wrappers := own.root / f"scripts-{index}")
                entries.insert(index, str(wrappers))
        env["PATH"] = os.pathsep.join(entries)
        if env.get("CONDA_PREFIX") == own.base.prefix:  # uv and Poetry would install there.
            env.setdefault("VIRTUAL_ENV", str(own.root))

    def _redirected(self, text: str) -> str:
        for spelling, own in self._redirects.items():
            pattern = rf"(?<![\w./-]){re.escape(spelling)}(?=/bin\b|/?(?:$|[\s:;'\"]))"
            text = re.sub(pattern, str(own.root).replace("\\", r"\\"), text)
        return text

    def _counterpart(self, path: Path) -> Path | None:
        inside = path.is_relative_to(self._checkout)
        return self._scratch / path.relative_to(self._checkout) if inside else None


def use_own_environment(checkout: Repo, env: dict[str, str]) -> None:
    """Put the checkout's environment first on PATH, as it is in a scratch tree."""
    present = [name for name in _ENVIRONMENTS if (checkout.root / name / "pyvenv.cfg").exists()]
    # As in a scratch tree, a repository must not choose what `ruff` means.
    own = [name for name in present if not checkout.tracked(name, any_case=True)]
    prepend(env, "PATH", [checkout.root / name / "bin" for name in own])


def _add_startup_line(packages: Path) -> None:
    (packages / "_wfm_startup.pth").write_text(_STARTUP_LINE)


def _programs(folder: Path) -> Iterator[Path]:
    return (file for file in folder.glob("*") if os.access(file, os.X_OK) and file.is_file())


def _is_script(program: Path) -> bool:
    if not os.access(program, os.R_OK):
        return False
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _importable(root: Path) -> list[Path]:
    """An editable install's root is often a whole checkout, with huge hidden folders of tools."""
    if root.name.endswith("-packages") or not os.path.isdir(root):  # noqa: PTH112 - never raises
        return [root]
    return [entry for entry in root.glob("*") if not _is_tool_folder(entry)]


def _is_tool_folder(path: Path) -> bool:
    """A hidden file, such as `.env`, is not one: a library may read it."""
    is_hidden = path.name.startswith(".") or path.name == "__pycache__"
    return (is_hidden and os.path.isdir(path)) or os.path.lexists(path / "pyvenv.cfg")  # noqa: PTH112


def _is_root(directory: Path) -> bool:
    """A package's own directory must stay off the path, where its modules would shadow others."""
    return directory.is_dir() and not (directory / "__init__.py").exists()
