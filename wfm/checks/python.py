"""Makes Python run the scratch tree's code.

Left alone it runs the user's checkout through an editable install, or the bytecode of the
previous candidate, and a broken change passes.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from wfm import process
from wfm.checks import fingerprint
from wfm.git.checkout import Checkout

_ENVIRONMENTS = (".venv", "venv")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")

# Prints where imports come from, less the standard library. Editable installs that use an import
# hook are not on sys.path; PEP 610 records their directories.
_IMPORT_ROOTS = """
import glob, json, os, sys, urllib.parse
for entry in sys.path[1:]:
    if entry.endswith("-packages") or not entry.startswith(os.path.join(sys.base_prefix, "lib")):
        print(entry)
    for file in glob.glob(os.path.join(glob.escape(entry), "*.dist-info", "direct_url.json")):
        origin = json.load(open(file))
        if origin.get("dir_info", {}).get("editable"):
            print(urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path))
"""


class PythonProject:
    def __init__(self, checkout: Path, scratch: Path, files: Collection[str]) -> None:
        self.libraries: list[Path] = []
        """The directories of installed packages."""
        self._checkout = checkout
        self._scratch = scratch
        self._applies = any(path.endswith(".py") for path in files)
        manifests = (PurePosixPath(path) for path in files if path.endswith(_MANIFESTS))
        homes = dict.fromkeys([".", *(str(manifest.parent) for manifest in manifests)])
        self._environments = [Path(home, name) for home in homes for name in _ENVIRONMENTS]
        self._bytecode = scratch

    def isolate(self, env: dict[str, str], bytecode: Path) -> None:
        """Keep bytecode out of the user's checkout, and put a set-up's environment on PATH."""
        if not self._applies:
            return
        if not env.get("PYTHONDONTWRITEBYTECODE"):  # Or the prefix would stay empty, and slow.
            env["PYTHONPYCACHEPREFIX"] = str(bytecode)
        self._bytecode = bytecode / self._scratch.relative_to(self._scratch.anchor)
        shutil.rmtree(self._bytecode, ignore_errors=True)
        # One that exists already is tracked, and a repository must not choose what `ruff` means.
        environments = [self._scratch / name for name in _ENVIRONMENTS]
        _prepend(env, "PATH", [path / "bin" for path in environments if not path.exists()])

    def borrow_environment(self, env: dict[str, str], commands: Sequence[str]) -> None:
        """Use the checkout's packages with the scratch tree's sources.

        This follows the set-up, which could otherwise install into the user's environment.
        """
        if not self._applies:
            return
        for name in self._environments:
            theirs, ours = self._checkout / name, self._scratch / name
            if (theirs / "pyvenv.cfg").exists() and not ours.exists():
                ours.symlink_to(theirs)
                env["UV_NO_SYNC"] = "1"  # Or `uv run` points their editable install at us.
                self.libraries.append(theirs / "bin")
                commands = [*commands, str(theirs / "bin/python3")]
        sources = []
        for root in self._import_roots(env, commands):
            twin = self._twin(root)
            if root.is_relative_to(self._scratch):
                continue
            if twin and twin.resolve().is_relative_to(self._scratch) and twin.exists():
                sources.append(twin)
            else:
                self.libraries.append(root)
        if any((self._scratch / name).exists() for name in _MANIFESTS):
            sources += [path for path in (self._scratch / "src", self._scratch) if _is_root(path)]
        _prepend(env, "PYTHONPATH", sources)

    def mend_editable_installs(self) -> None:
        """`pip install -e .` in the scratch tree points the user's own environment at it."""
        ours, theirs = os.fsencode(self._scratch), os.fsencode(self._checkout)
        patterns = ("*.pth", "__editable__*.py", "*.egg-link", "*.dist-info/direct_url.json")
        for library in self.libraries:
            for file in (file for pattern in patterns for file in library.glob(pattern)):
                if ours in (data := file.read_bytes()):
                    file.write_bytes(data.replace(ours, theirs))

    def forget_bytecode(self, paths: Iterable[str]) -> None:
        """Python trusts bytecode if the source has the same size and the same whole second."""
        stems: defaultdict[Path, set[str]] = defaultdict(set)
        for source in (Path(path) for path in paths if path.endswith(".py")):
            stems[source.parent].add(source.name.partition(".")[0])
        for folder, changed in stems.items():
            for directory in (self._scratch / folder / "__pycache__", self._bytecode / folder):
                for compiled in directory.glob("*.pyc"):
                    if compiled.name.partition(".")[0] in changed:
                        compiled.unlink()

    def _import_roots(self, env: dict[str, str], commands: Sequence[str]) -> list[Path]:
        programs = fingerprint.programs([*commands, "python3"], env)
        roots: dict[Path, None] = {}
        env = env | {"PYTHONPYCACHEPREFIX": ""}  # Or the probe would compile all that it imports.
        for python in dict.fromkeys(program.with_name("python3") for program in programs):
            if python.exists():
                probe = [str(python), "-B", "-c", _IMPORT_ROOTS]
                listed = process.call(probe, cwd=self._scratch.parent, env=env).stdout
                roots |= {Path(line).resolve(): None for line in os.fsdecode(listed).splitlines()}
        return list(roots)

    def _twin(self, path: Path) -> Path | None:
        inside = path.is_relative_to(self._checkout)
        return self._scratch / path.relative_to(self._checkout) if inside else None


def use_own_environment(checkout: Checkout, env: dict[str, str]) -> None:
    """Put the checkout's environment first on PATH, as it is in a scratch tree."""
    present = [name for name in _ENVIRONMENTS if (checkout.root / name / "pyvenv.cfg").exists()]
    # As in a scratch tree, a repository must not choose what `ruff` means.
    listing = ("--no-literal-pathspecs", "ls-files", "--")
    own = [name for name in present if not checkout.git(*listing, f":(icase){name}")]
    _prepend(env, "PATH", [checkout.root / name / "bin" for name in own])


def _is_root(directory: Path) -> bool:
    """A package's own directory must stay off the path, where its modules would shadow others."""
    return directory.is_dir() and not (directory / "__init__.py").exists()


def _prepend(env: dict[str, str], name: str, directories: Sequence[Path]) -> None:
    if directories:
        env[name] = os.pathsep.join(filter(None, [*map(str, directories), env.get(name)]))
