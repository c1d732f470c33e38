"""Makes Python run the scratch tree's code, and install into throwaway environments.

Left alone it runs the user's checkout through an editable install, or the bytecode of the
previous candidate, and a broken change passes.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from wfm.checks import fingerprint
from wfm.checks.virtualenv import INTERPRETER_NAME, Interpreter, VirtualEnv
from wfm.git.checkout import Checkout
from wfm.scratch import remove_tree

_ENVIRONMENTS = (".venv", "venv")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_USUAL_PROGRAMS = "python3 python pip3 pip"


class PythonProject:
    def __init__(self, checkout: Path, scratch: Path, layer: Path, files: Collection[str]) -> None:
        """`layer` is the folder for the throwaway environments."""
        self.libraries: list[Path] = []
        """The user's directories of installed packages."""
        self._checkout = checkout
        self._scratch = scratch
        self._layer = layer
        self._applies = any(path.endswith(".py") for path in files)
        manifests = (PurePosixPath(path) for path in files if path.endswith(_MANIFESTS))
        homes = dict.fromkeys([".", *(str(manifest.parent) for manifest in manifests)])
        names = (Path(home, name) for home in homes for name in _ENVIRONMENTS)
        # One that the scratch tree has is tracked, and a repository must not choose what runs.
        self._environments = [name for name in names if not os.path.lexists(scratch / name)]
        self._bytecode = scratch
        self._virtualenvs: dict[Path, VirtualEnv] = {}
        """By the folder in which the user's interpreter is found."""
        self._redirects: dict[str, VirtualEnv] = {}
        """By each spelling of the path of a virtual environment of the user's."""

    @property
    def installed(self) -> list[Path]:
        """The files that commands have installed so far."""
        return [file for own in self._virtualenvs.values() for file in own.packages.rglob("*")]

    def isolate(self, env: dict[str, str], commands: Sequence[str], bytecode: Path) -> None:
        """Before the set-up: cover each environment that commands may reach with a throwaway."""
        if self._applies:
            self._separate_bytecode(env, bytecode)
        for spelling, prefix in self._virtual_environments(env, commands):
            if own := self._cover(prefix / "bin/python", env):
                self._redirects[spelling] = own
                self.libraries.append(prefix / "bin")
        for name, value in env.items():
            env[name] = self._redirected(value)
        for python in self._interpreters([*commands, _USUAL_PROGRAMS], env):
            if not python.is_relative_to(self._layer) and (own := self._cover(python, env)):
                self._put_on_path(own, python.parent, env)
        # The set-up may make an environment of its own in the scratch tree.
        own_names = [name for name in self._environments if str(name) in _ENVIRONMENTS]
        borrowed = (self._redirects.get(str(self._checkout / name)) for name in own_names)
        first = [
            *(self._scratch / name / "bin" for name in own_names),
            *(b.bin for b in borrowed if b),
        ]
        prepend(env, "PATH", first if self._applies else [])

    def redirect(self, command: str) -> str:
        """With the throwaway in place of each virtual environment that it names by its path."""
        is_plain_word = shlex.quote(str(self._layer)) == str(self._layer)
        return self._redirected(command) if is_plain_word else command

    def use_scratch_sources(self, env: dict[str, str]) -> None:
        """After the set-up: use the checkout's packages with the scratch tree's sources."""
        for name in self._environments:
            own = self._redirects.get(str(self._checkout / name))
            if own and not os.path.lexists(link := self._scratch / name):
                link.symlink_to(own.root)
                env["UV_NO_SYNC"] = "1"  # Or `uv run` would install every package again.
        sources = []
        listed = (root for own in self._virtualenvs.values() for root in own.base.import_roots)
        for root in dict.fromkeys(Path(self._scratch, root).resolve() for root in listed):
            twin = self._twin(root)
            if root.is_relative_to(self._scratch):
                continue
            if twin and twin.exists() and twin.resolve().is_relative_to(self._scratch):
                sources.append(twin)
            elif self._applies:
                self.libraries.append(root)
        if any((self._scratch / name).exists() for name in _MANIFESTS):
            sources += [path for path in (self._scratch / "src", self._scratch) if _is_root(path)]
        prepend(env, "PYTHONPATH", sources if self._applies else [])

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

    def _separate_bytecode(self, env: dict[str, str], bytecode: Path) -> None:
        if not env.get("PYTHONDONTWRITEBYTECODE"):  # Or the prefix would stay empty, and slow.
            env["PYTHONPYCACHEPREFIX"] = str(bytecode)
        self._bytecode = bytecode / self._scratch.relative_to(self._scratch.anchor)
        remove_tree(self._bytecode)
        remove_tree(bytecode / self._layer.relative_to(self._layer.anchor))

    def _virtual_environments(
        self, env: dict[str, str], commands: Sequence[str]
    ) -> Iterator[tuple[str, Path]]:
        """The checkout's, and those that a variable or a command names, each as it is spelt."""
        words = [word.rpartition("=")[2] for text in commands for word in fingerprint.words(text)]
        words += [part for value in env.values() for part in value.split(os.pathsep)]
        spellings = [str(self._checkout / name) for name in self._environments]
        spellings += [re.sub(r"(/bin(/[^/]*)?|/)$", "", word) for word in words if "/" in word]
        for spelling in dict.fromkeys(spellings):
            prefix = os.path.expandvars(os.path.expanduser(spelling))  # noqa: PTH111 - never raises
            if prefix.startswith("/") and os.path.isfile(f"{prefix}/pyvenv.cfg"):  # noqa: PTH113
                yield spelling, Path(prefix)

    def _interpreters(self, commands: Sequence[str], env: dict[str, str]) -> Iterator[Path]:
        """Those that the commands name, and the one beside each script that they name."""
        for program in fingerprint.programs(commands, env):
            if INTERPRETER_NAME.fullmatch(program.name):
                yield program
            elif (beside := program.with_name("python3")).exists() and _is_script(program):
                yield beside

    def _cover(self, python: Path, env: dict[str, str]) -> VirtualEnv | None:
        # `python` and `python3` are the same, where `python3.12` may be another.
        name = "python" if python.name == "python3" else python.name
        if (key := python.parent.resolve() / name) not in self._virtualenvs:
            if not (base := Interpreter.probe(python, self._scratch, env)):
                return None
            own = VirtualEnv(base, self._layer / f"python-{len(self._virtualenvs)}")
            own.create()
            self._virtualenvs[key] = own
        return self._virtualenvs[key]

    def _put_on_path(self, own: VirtualEnv, found_in: Path, env: dict[str, str]) -> None:
        """Each folder of wrappers goes just before the folder that it stands in for."""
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

    def _twin(self, path: Path) -> Path | None:
        inside = path.is_relative_to(self._checkout)
        return self._scratch / path.relative_to(self._checkout) if inside else None


def use_own_environment(checkout: Checkout, env: dict[str, str]) -> None:
    """Put the checkout's environment first on PATH, as it is in a scratch tree."""
    present = [name for name in _ENVIRONMENTS if (checkout.root / name / "pyvenv.cfg").exists()]
    # As in a scratch tree, a repository must not choose what `ruff` means.
    listing = ("--no-literal-pathspecs", "ls-files", "--")
    own = [name for name in present if not checkout.git(*listing, f":(icase){name}")]
    prepend(env, "PATH", [checkout.root / name / "bin" for name in own])


def prepend(env: dict[str, str], name: str, directories: Sequence[Path]) -> None:
    if directories:
        env[name] = os.pathsep.join(filter(None, [*map(str, directories), env.get(name)]))


def _is_script(program: Path) -> bool:
    if not os.access(program, os.R_OK):
        return False
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _is_root(directory: Path) -> bool:
    """A package's own directory must stay off the path, where its modules would shadow others."""
    return directory.is_dir() and not (directory / "__init__.py").exists()
