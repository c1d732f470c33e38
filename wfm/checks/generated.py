"""Finds the ignored files of a checkout that its code needs, such as generated sources.

A file is needed if a generator is known to write it, or if the code imported it before the change.
So a new file that git ignores by mistake is missing from a scratch tree, as it is from a commit.
Secrets are left out. So is whatever may have been built from code that the change edits: a test
would run it in place of the changed source.
"""

import itertools
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from wfm import languages
from wfm.checks import fingerprint, test_files
from wfm.checks.equivalence import is_prose
from wfm.git import untracked
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay
from wfm.globs import matcher
from wfm.paths import is_run_record
from wfm.readers import is_readable
from wfm.redaction.detect import secret_lines

_GENERATED = ("gen/", "generated/", "__generated__/", "_generated/", "*.mo")
_BUILD_OUTPUT = frozenset({"lib", "es", "esm", "cjs", "bin", "site", "output", ".output", ".cline"})
"""Besides those that `untracked.is_generated` knows."""
_FRAMEWORK_BUILDS = ("dist", "output", "dev", ".cache")
"""Where frameworks keep their bundles, beside the code that they generate."""
_SECRETS = (".env*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", ".*rc", "id_*sa")
_PRIVATE_NAME = re.compile(
    r"(?i)(?:^|[/._-])(?:env|environment|secrets?|credentials?|creds|passwords?|tokens?|keys?"
    r"|private|local|conf|config|settings)(?:$|[/._-])"
)
_HEADER = re.compile(
    rb"(?im)^[ \t]*[#/*\"'<-]\W*(?:@generated|.{0,40}\b(?:auto-?generated|automatically generated"
    rb"|generated (?:by|from|with|code|file|automatically)\b|(?:is|was) generated))"
)
_HEADER_BYTES = 1024
_SOURCE_MAP = re.compile(rb"(?m)^//# sourceMappingURL=")
# Go lists its imports as strings, each on a line of its own.
_IMPORT = re.compile(
    r"""\b(?:import|require|from|include|mod|source|extends)(?:\b|_)|^\s*(?:\w+ )?"[^" ]+"$"""
)
_NODE_PACKAGE, _NODE_BUILDS = "package.json", ("dist", "build", "lib", "es", "esm", "cjs", "out")
_PACKAGE_NAME = re.compile(rb'"name"\s*:\s*("[^"]+")')
_ENTRY_POINTS = ("index", "__init__", "mod")
_FIRST_FILES = 200
"""How many of a folder's files are read to see whether it is generated."""
_MAX_FILES, _MAX_BYTES = 20_000, 2**29
"""A folder with more holds data or another project."""
_MAX_SCANNED = 2**18
_MAX_NAMES = 500


def needed_files(
    repo: Repo, start: str, earlier: Overlay, changed: Collection[str] = ()
) -> list[str]:
    """The change began at the commit `start`, with the uncommitted files `earlier`.

    `changed` are all of its files, if they are known yet.
    """
    return _Search(repo, start, earlier, changed).find()


class _Search:
    def __init__(self, repo: Repo, start: str, earlier: Overlay, changed: Collection[str]) -> None:
        self._repo, self._start, self._earlier = repo, start, earlier
        self._changed = changed
        self._tracked = {*repo.files_at(start), *earlier}
        patterns = languages.collect(lambda language: language.generated_files)
        self._is_known = matcher((*_GENERATED, *patterns))
        installed = languages.collect(lambda each: each.dependency_folders + each.library_folders)
        self._skipped = fingerprint.never_loaded().union(installed)
        listed = set(repo.ignored_entries())
        self._ignored = sorted(path for path in listed if listed.isdisjoint(_folders_above(path)))
        self._entries = list(filter(self._may_be_needed, self._ignored))

    def find(self) -> list[str]:
        files = [path for path in self._entries if not path.endswith("/")]
        found = [path for path in files if self._is_needed(path) and not self._shadows(path)]
        for folder in (path for path in self._entries if path.endswith("/")):
            found += self._in_folder(folder)
        unique = dict.fromkeys([*found, *self._embedded(), *self._unaffected_builds()])
        return [path for path in unique if path not in self._tracked and not self._is_secret(path)]

    def _may_be_needed(self, path: str) -> bool:
        if is_run_record(path) or not self._skipped.isdisjoint(path.split("/")):
            return False
        is_output = path.endswith("/") and _is_output_folder(_name(path))
        return not is_output or self._is_known(path)

    def _is_needed(self, path: str) -> bool:
        if self._is_known(path):
            return True
        if _PRIVATE_NAME.search(_name(path)) or test_files.is_settings(path):
            return self._has_header(path)
        return self._has_header(path) or self._is_used(path)

    def _in_folder(self, folder: str) -> list[str]:
        walk = self._walk(folder, _FRAMEWORK_BUILDS if _name(folder)[0] == "." else ("dist",))
        files = list(itertools.islice(walk, _FIRST_FILES))
        is_known = self._is_known(folder) or any(map(self._is_known, files))
        if not (files and (is_known or any(map(self._has_header, files)) or self._is_used(folder))):
            return []
        files += itertools.islice(walk, _MAX_FILES)
        if not self._is_small(files) or self._mirrors_sources(files):
            return []
        generated = [path for path in files if self._is_known(path) or self._has_header(path)]
        others = set(files).difference(generated) if self._is_used(folder) else ()
        plain = [path for path in others if not _PRIVATE_NAME.search(path)]
        markers = [path for path in files if _name(path) == "__init__.py"]
        return sorted(path for path in {*generated, *plain, *markers} if not self._is_mapped(path))

    def _walk(self, folder: str, builds: Sequence[str] = ()) -> Iterator[str]:
        """The files, breadth first, without installed packages, `builds` and other repositories."""
        if os.path.lexists(self._repo.root / folder / ".git"):
            return
        for path in untracked.walk(self._repo.root, folder, builds):
            if _name(path) not in self._skipped and is_readable(self._repo.root / path):
                yield path

    def _shadows(self, path: str) -> bool:
        """Whether it was built from tracked code, as `a.js` from `a.ts` or `a.so` from `a.py`."""
        folder = path.rpartition("/")[0]
        return (folder, _module(path)) in self._tracked_modules or self._is_mapped(path)

    def _is_mapped(self, path: str) -> bool:
        """A source map would also credit the source with lines that only its old build ran."""
        if path.endswith(".map"):
            return True
        is_script = path.endswith((".js", ".cjs", ".mjs"))
        return is_script and bool(_SOURCE_MAP.search(self._read(path)))

    def _mirrors_sources(self, files: Iterable[str]) -> bool:
        """Whether most of the code has the names of tracked code, and so was built from it."""
        code = [path for path in files if languages.is_code(path) and not self._has_header(path)]
        modules = {_module(path) for path in code}
        if all(map(self._is_known, code)):
            modules = {module for module in modules if module[1] not in _ENTRY_POINTS}
        modules.discard(("python", "__init__"))
        tracked = {module for _, module in self._tracked_modules}
        return 2 * len(modules & tracked) > len(modules)

    @cached_property
    def _tracked_modules(self) -> set[tuple[str, tuple[str, str]]]:
        code = filter(languages.is_code, {*self._tracked, *self._changed})
        return {(path.rpartition("/")[0], _module(path)) for path in code}

    def _is_used(self, path: str) -> bool:
        """Whether the code imports it, or a test names it as one of its data files."""
        is_test_data = test_files.is_test(path) and not languages.is_code(path)
        name, lines = _imported_as(path), self._mentions if is_test_data else self._imports
        return name in lines and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", lines))

    @cached_property
    def _imports(self) -> str:
        return "\n".join(filter(_IMPORT.search, self._mentions.splitlines()))

    @cached_property
    def _mentions(self) -> str:
        """The lines of code that name an ignored file or folder."""
        ranked = sorted(self._entries, key=lambda p: not (p.endswith("/") or languages.is_code(p)))
        names = list(dict.fromkeys(map(_imported_as, ranked)))[:_MAX_NAMES]
        suffixes = languages.collect(lambda each: each.suffixes if each.is_code else ())
        pathspecs = [*(f"*{suffix}" for suffix in suffixes), "*tsconfig*.json"]
        earlier = (data for path, data in self._earlier.items() if data and languages.is_code(path))
        found = self._repo.grep(self._start, [name for name in names if name.strip()], pathspecs)
        return "\n".join([*(line for _, line in found), *map(os.fsdecode, earlier)])

    def _embedded(self) -> Iterator[str]:
        """The ignored files that a directive compiles into a program, even a build's output."""
        for language in (each for each in languages.LANGUAGES if each.embed_directive):
            if not any(path.endswith(language.suffixes) for path in self._tracked):
                continue
            pathspecs = [f"*{suffix}" for suffix in language.suffixes]
            for source, line in self._repo.grep(self._start, [language.embed_directive], pathspecs):
                before, _, patterns = line.partition(language.embed_directive)
                if not before.strip():
                    yield from self._ignored_at(PurePosixPath(source).parent, patterns)

    def _unaffected_builds(self) -> Iterator[str]:
        """In a monorepo, the builds of the Node packages that the change cannot have outdated."""
        builds = [path for path in self._ignored if path[-1] == "/" and _name(path) in _NODE_BUILDS]
        if not (self._changed and builds):
            return
        paths = [path for path in self._tracked if _name(path) == _NODE_PACKAGE]
        manifests = {path.removesuffix(_NODE_PACKAGE): self._read(path) for path in paths}
        unaffected = manifests.keys() - _affected_packages(manifests, self._changed)
        for folder in builds:
            if folder.removesuffix(f"{_name(folder)}/") in unaffected:
                files = list(itertools.islice(self._walk(folder), _MAX_FILES + 1))
                yield from files if self._is_small(files) else ()

    def _is_small(self, files: Collection[str]) -> bool:
        sizes = ((self._repo.root / path).stat().st_size for path in files)
        return len(files) <= _MAX_FILES and sum(sizes) <= _MAX_BYTES

    def _ignored_at(self, folder: PurePosixPath, patterns: str) -> list[str]:
        root = self._repo.root
        try:
            wanted = (each.removeprefix("all:") for each in shlex.split(patterns.replace("`", '"')))
            found = [file for each in wanted for file in (root / folder).glob(each)]
        except (ValueError, NotImplementedError):  # The compiler refuses it too.
            return []
        paths = [str(file.relative_to(root)) for file in found if ".." not in file.parts]
        return self._repo.ignored(*paths) if paths else []

    def _has_header(self, path: str) -> bool:
        return languages.is_code(path) and bool(_HEADER.search(self._read(path, _HEADER_BYTES)))

    def _is_secret(self, path: str) -> bool:
        root = self._repo.root
        if matcher(_SECRETS)(path) or not (root / path).resolve().is_relative_to(root):
            return True
        data = self._read(path, _MAX_SCANNED)
        return b"\0" not in data and bool(secret_lines(data))

    def _read(self, path: str, size: int = -1) -> bytes:
        if not is_readable(file := self._repo.root / path):
            return b""
        with file.open("rb") as opened:
            return opened.read(size)


def _affected_packages(manifests: Mapping[str, bytes], changed: Collection[str]) -> set[str]:
    """The folders of the packages that hold a change, or depend on one that does and may bundle it.

    A changed file outside every package but the root, such as shared settings, affects them all.
    """
    inner = tuple(folder for folder in manifests if folder)
    if any(not (path.startswith(inner) or is_prose(path)) for path in changed):
        return set(manifests)
    affected: set[str] = set()
    new = {folder for folder in manifests if any(path.startswith(folder) for path in changed)}
    while new:
        affected |= new
        names = [name for folder in new for name in _PACKAGE_NAME.findall(manifests[folder])]
        new = {f for f, text in manifests.items() if any(n in text for n in names)} - affected
    return affected


def _is_output_folder(name: str) -> bool:
    return name in _BUILD_OUTPUT or untracked.is_generated(f"{name}/")


def _folders_above(path: str) -> Iterator[str]:
    return (path[: slash.end()] for slash in re.finditer(r"/(?!$)", path))


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _imported_as(path: str) -> str:
    is_module = not path.endswith("/") and (languages.is_code(path) or path.endswith(".so"))
    return _name(path).partition(".")[0] if is_module else _name(path)


def _module(path: str) -> tuple[str, str]:
    """The language and the name by which an import finds the file."""
    name = _name(path)
    if name.endswith((".so", ".pyc")):
        return "python", name.partition(".")[0]
    language = languages.language_of(path)
    family = language.family or name.rpartition(".")[2] if language else ""
    return family, name.rpartition(".")[0].removesuffix(".d")
