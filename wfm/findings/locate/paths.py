"""Turns the paths in a report into files of the repository, or refuses them.

A report seldom says which folder its paths start from. That is taken to be the one under which
most of them exist. Where that leaves two files for a path, the findings must fit only one.
"""

import contextlib
import functools
import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wfm.findings.contents import Contents
from wfm.findings.edits.quotes import StaleError
from wfm.findings.model import Finding
from wfm.git.history import recently_removed
from wfm.git.renames import follow_renames
from wfm.git.repo import Mode

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_NO_FILE_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class RefusedError(Exception):
    """A fix that wfm will not or cannot apply. The message says why."""


@dataclass(frozen=True)
class ReportedFile:
    path: str
    reported_as: str
    """The file's path in the repository when it was scanned."""


class _Origin(NamedTuple):
    """One way to read a report's paths: take off `prefix`, and start from `folder`."""

    prefix: str
    folder: str

    def resolve(self, clean: str) -> str | None:
        if not clean.startswith(self.prefix) or (not self.prefix and _ABSOLUTE.match(clean)):
            return None
        rest = clean.removeprefix(self.prefix)
        return posixpath.normpath(f"{self.folder}/{rest}") if self.folder else rest


class ReportPaths:
    def __init__(
        self,
        contents: Contents,
        root: Path,
        cwd: Path,
        findings: Sequence[Finding],
        favours: Callable[[str, str, str], bool] = lambda reported, path, other: False,
    ) -> None:
        """`favours` says whether the findings under a reported path fit one file, not another."""
        self._contents = contents
        self._modes = contents.repo.files_at(contents.base)
        self._root = root
        self._favours = favours
        self._here = self._inside_root(posixpath.normpath(cwd)) or ""
        self._cwd_is_known = root != contents.repo.root  # wfm ran the scanner, in a scratch tree.
        self._created: set[str] = set()
        self._targets: dict[str, ReportedFile | Exception] = {}
        self._spellings: defaultdict[str, set[str]] = defaultdict(set)
        for finding in findings:
            for path, other in finding.other_paths:
                self._spellings[path].add(other)
        named = {path for f in findings for path in (*f.paths, f.file_path) if path}
        new = {edit.path for finding in findings for edit in finding.edits if edit.creates}
        cleaned = {path: self._clean(path) for path in sorted(named - new)}
        absolute = {path: clean for path, clean in cleaned.items() if _ABSOLUTE.match(clean)}
        relative = {path: clean for path, clean in cleaned.items() if path not in absolute}
        usual = [_Origin("", folder) for folder in dict.fromkeys((self._here, ""))]
        self._origins = self._best_origins(relative, usual)
        is_foreign = not any(map(self._inside_root, absolute.values()))
        roots = self._foreign_roots(absolute.values()) if is_foreign else []
        self._foreign_origins = self._best_origins(absolute, roots) if roots else []

    def existing(self, reported: str) -> ReportedFile:
        if reported not in self._targets:
            try:
                self._targets[reported] = self._find(reported)
            except (RefusedError, StaleError) as error:
                self._targets[reported] = error
        if isinstance(target := self._targets[reported], Exception):
            raise target.with_traceback(None)
        return target

    def fresh(self, reported: str, deleted: Collection[str] = ()) -> str:
        """The path for a file that a fix creates. The same fix removes the files `deleted`."""
        options = self._options(reported)
        if len(options) > 1:
            options = [path for path in options if self._has_folder_for(path)] or options
        if len(options) > 1:
            raise _ambiguous(options)
        self._require_editable(path := options[0])
        if path in self._contents:
            raise StaleError(f"{path} already exists")
        below = (name for name in (*self._modes, *self._created) if name.startswith(f"{path}/"))
        if any(name not in deleted for name in below):
            raise RefusedError(f"{path} is a directory")
        for parent in map(str, PurePosixPath(path).parents[:-1]):
            # The scratch tree links to the checkout's virtual environment.
            theirs = self._contents.repo.root / parent
            is_kept = parent in self._contents and parent not in deleted
            is_file = is_kept or parent in self._created
            if is_file or theirs.is_symlink() or (theirs / "pyvenv.cfg").exists():
                raise RefusedError(f"{parent} is in the way of {path}")
        self._created.add(path)
        return path

    def for_display(self, reported: str) -> str:
        try:
            return self.existing(reported).path
        except (RefusedError, StaleError):
            return self._inside_root(self._clean(reported)) or reported

    def _find(self, reported: str) -> ReportedFile:
        options = self._options(reported)
        for spelling in sorted(self._spellings.get(reported, ())):
            with contextlib.suppress(RefusedError):
                options += self._options(spelling)
        options = list(dict.fromkeys(options))
        if len(options) > 1:
            known = [path for path in options if self._is_known(path)]
            options = self._disambiguate(reported, known) or options[:1]
        self._require_editable(path := options[0])
        if path in self._contents:
            return ReportedFile(path, path)
        if rename := follow_renames(self._contents.repo, self._contents.base, path):
            self._require_editable(rename.path)
            return ReportedFile(rename.path, path)
        alike = self._by_folded_name.get(_folded(path), [])
        if os.path.isfile(file := self._root / path):  # noqa: PTH113 - no error for any name.
            alike = [name for name in alike if _is_same_file(file, self._root / name)]
            if not alike:
                raise StaleError(f"{path} is not committed")
        if alike and path not in self._former:
            self._require_editable(path := self._disambiguate(reported, alike)[0])
            return ReportedFile(path, path)
        raise StaleError(f"{path} is not in the repository")

    def _disambiguate(self, reported: str, files: list[str]) -> list[str]:
        """The one file that the findings fit, or an empty list if `files` is empty."""
        for path in files:
            if all(self._favours(reported, path, other) for other in files if other != path):
                return [path]
        if files:
            raise _ambiguous(files)
        return []

    def _options(self, reported: str) -> list[str]:
        """The paths from the root that `reported` could mean, whether or not they exist."""
        clean = self._clean(reported)
        if _NO_FILE_NAME.search(clean) or any(len(os.fsencode(p)) > 255 for p in clean.split("/")):
            raise RefusedError("its path is not a file name")
        paths = self._from_absolute(clean) if _ABSOLUTE.match(clean) else self._from_relative(clean)
        if inside := [path for path in paths if path.partition("/")[0] not in ("..", ".")]:
            return list(dict.fromkeys(inside))
        raise RefusedError(f"{reported} is outside the repository")

    def _from_relative(self, clean: str) -> list[str]:
        paths = [origin.resolve(clean) or clean for origin in self._origins]
        if any(map(self._is_known, paths)):
            return paths
        # An agent may start some paths from the root, and others from its working directory.
        usual = (clean, _Origin("", self._here).resolve(clean) or clean)
        return [path for path in usual if path in self._contents] or paths

    def _from_absolute(self, clean: str) -> list[str]:
        if inside := self._inside_root(clean):
            return [inside]
        there, paths = Path(clean), []
        for origin in self._foreign_origins:
            if (path := origin.resolve(clean)) is None:
                continue
            # A file that is really there is some other file, unless it is a copy of ours.
            is_copy = "/" in path or Path(origin.prefix, ".git").exists()
            is_copy = is_copy and there.is_file() and there.read_bytes() == self._contents[path]
            if is_copy or not os.path.lexists(there):
                paths.append(path)
        return paths

    def _inside_root(self, clean: str) -> str | None:
        if clean.startswith(f"{self._root}/"):
            return clean.removeprefix(f"{self._root}/")
        if clean.startswith("/") and not _NO_FILE_NAME.search(clean):
            # The way to the root may lead through a symlink, as /tmp does on macOS.
            for parent in reversed(PurePosixPath(clean).parents):
                if os.path.realpath(parent) == str(self._root):
                    return posixpath.relpath(clean, parent)
        return None

    def _foreign_roots(self, paths: Collection[str]) -> list[_Origin]:
        """The likely roots of a report from another checkout: prefixes that fit most paths."""
        explained, covered = Counter[str](), Counter[str]()
        for path in paths:
            for slash in re.finditer("/", path):
                covered[path[: slash.end()]] += 1
                explained[path[: slash.end()]] += self._is_known(path[slash.end() :])
        votes = {prefix: (count, covered[prefix]) for prefix, count in explained.items() if count}
        most = max(votes.values(), default=None)
        return [_Origin(prefix, "") for prefix in sorted(votes) if votes[prefix] == most]

    def _best_origins(self, named: Mapping[str, str], usual: list[_Origin]) -> list[_Origin]:
        """The origins of `usual` that remain possible, and any subfolder that fits better."""

        def explained(origin: _Origin) -> int:
            return sum(self._is_known(origin.resolve(clean) or "") for clean in named.values())

        def is_favoured(origin: _Origin, other: _Origin) -> bool:
            pairs = ((path, origin.resolve(c), other.resolve(c)) for path, c in named.items())
            return any(a and b and a != b and self._favours(path, a, b) for path, a, b in pairs)

        votes = {origin: explained(origin) for origin in usual}
        most = max(votes.values())
        best = [origin for origin in usual if votes[origin] == most]
        if self._cwd_is_known and not best[0].prefix:
            best = best[:1]
        best = [a for a in best if not any(is_favoured(b, a) for b in best)] or best
        rivals = [
            origin
            for origin, count in self._subfolders(named.values(), best[0].prefix).items()
            if most and count >= most and origin not in usual
        ]
        self._contents.prefetch(o.resolve(c) or "" for o in rivals for c in named.values())
        return best + [
            rival
            for rival in rivals
            if explained(rival) > most or all(is_favoured(rival, origin) for origin in best)
        ]

    def _subfolders(self, paths: Iterable[str], prefix: str) -> Counter[_Origin]:
        """How many of the paths exist under each folder in which a scanner may have run."""
        wanted = {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
        names = {path.rpartition("/")[2] for path in wanted}
        return Counter(
            _Origin(prefix, file[: slash.start()])
            for file in (self._modes if wanted else ())
            if file.rpartition("/")[2] in names
            for slash in re.finditer("/", file)
            if file[slash.end() :] in wanted
        )

    def _is_known(self, path: str) -> bool:
        return (
            path in self._contents or _folded(path) in self._by_folded_name or path in self._former
        )

    def _has_folder_for(self, path: str) -> bool:
        folder = path.rpartition("/")[0]
        return not folder or any(name.startswith(f"{folder}/") for name in self._modes)

    @functools.cached_property
    def _former(self) -> set[str]:
        return recently_removed(self._contents.repo.root, self._contents.base)

    @functools.cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in self._modes:
            names[_folded(path)].append(path)
        return dict(names)

    def _require_editable(self, path: str) -> None:
        if ".git" in path.casefold().split("/"):
            raise RefusedError(f"{path} is inside .git")
        for place in map(str, (path, *PurePosixPath(path).parents)):
            if self._modes.get(place) is Mode.SYMLINK:
                raise RefusedError(f"{place} is a symlink")
            if self._modes.get(place) is Mode.SUBMODULE:
                raise RefusedError(f"{place} is a submodule; run wfm inside it")

    def _clean(self, reported: str) -> str:
        return (
            reported
            if reported in self._contents
            else posixpath.normpath(reported.replace("\\", "/"))
        )


def _folded(path: str) -> str:
    """Tools on macOS and Windows may see another letter case, or an accent as a sign of its own."""
    return unicodedata.normalize("NFC", path).casefold()


def _is_same_file(one: Path, other: Path) -> bool:
    return other.exists() and one.samefile(other)


def _ambiguous(paths: Sequence[str]) -> StaleError:
    options = " or ".join(sorted(paths, key=len)[:3])
    return StaleError(f"it could mean {options}; use --scan, or scan and run wfm at the root")
