"""Finds the env files that git does not track, and reads their variables."""

import heapq
import io
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wfm import globs, readers
from wfm.git import refs, submodules, untracked
from wfm.git.origin import source_of
from wfm.paths import CONFIG_PATH

Variable = tuple[str, str]

_NAME = re.compile(r"(?i)(?:^|[._-])(?:(?:dot|flask)?env(?:rc|iron)?|vars|secrets?)(?:$|[._-])")
_CERTAIN_NAME = re.compile(r"(?i)^\.env|\.env$")
_KEY = re.compile(r"[\w.-]+")
_NEVER_ENV_FILES = (".py", ".pyc", ".js", ".cjs", ".mjs", ".ts", ".map")
_ASSIGNMENT = re.compile(r"[ \t]*(?:export +)?[\w.-]+[ \t]*=")
_STATEMENT = re.compile(r"(?m)^[ \t]*[^#;\s].*")
_FIRST_LINES = 10
"""One of these must be an assignment, or a file of any other name is not worth parsing."""
_WITH_COLON = r"(?m)^([ \t]*(?:export +)?{key}):[ \t]+(?=\S)"
_MAX_UNNAMED, _MAX_UNNAMED_PER_FOLDER = 1000, 200
"""How many files are considered whose names do not suggest an env file."""
_MAX_OTHER_BYTES = 2**16
"""A larger file is an env file only if its name says so."""
_QUICKER_THAN_GIT = 20
"""Up to this many files are read first, which mostly leaves none to ask git about."""


def checkout_variables(root: Path) -> Iterator[Variable]:
    """The variables of the env files in `root`, and in the checkout that it was made from."""
    for tree in dict.fromkeys([root, *_other_checkouts(root)]):
        folders = ("", *(f"{path}/" for path in submodules.checked_out(tree)))
        paths = [
            folder + path for folder in folders for path in untracked.list_files(tree / folder)
        ]
        data = [path for path in paths if not path.endswith(_NEVER_ENV_FILES)]
        named = [path for path in data if _NAME.search(path.rpartition("/")[2])]
        copied = globs.matching(paths, patterns) if (patterns := _copy_patterns(tree)) else []
        files = [path for path in _nearest(data) if os.path.isfile(f"{tree}/{path}")]  # noqa: PTH113
        if len(files) <= _QUICKER_THAN_GIT:
            files = [path for path in files if _may_assign(tree / path)]
        others = untracked.ignored_among(tree, files)
        for path in dict.fromkeys([*named, *copied, *others]):
            yield from read(tree / path)


def read(file: Path) -> list[Variable]:
    """An env file's variables. Empty if it is unreadable, as it then is for the checks too."""
    try:
        if not file.is_file():
            return []
        is_named = bool(_CERTAIN_NAME.search(file.name))
        if not is_named and file.stat().st_size > _MAX_OTHER_BYTES:
            return []
        data = readers.read_file(file, file.name)
    except OSError:
        return []
    return parse(data, lenient=is_named or bool(_NAME.search(file.name)))


def parse(data: bytes, *, lenient: bool = False) -> list[Variable]:
    """Every assigned value, before and after interpolation, even if a later line replaces it.

    Unless `lenient`, text that is not mostly assignments yields nothing.
    """
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = readers.decode(data.decode("utf-16", "replace").encode() if is_utf16 else data)
    if "\0" in text:
        return []
    # Node's and Ruby's loaders also read `KEY: value`. In other files that is YAML or prose.
    key = r"[\w.-]+" if lenient else r"[A-Z][A-Z\d]*_[A-Z\d_]+"
    forms = dict.fromkeys([text, re.sub(_WITH_COLON.format(key=key), r"\1=", text)])
    return list(dict.fromkeys(each for form in forms for each in _assignments(form, lenient)))


def _assignments(text: str, lenient: bool) -> list[Variable]:
    first = itertools.islice(_STATEMENT.finditer(text), _FIRST_LINES)
    if "=" not in text or not (lenient or any(_ASSIGNMENT.match(line[0]) for line in first)):
        return []
    from dotenv.parser import parse_stream  # Most hooks never need it.
    from dotenv.variables import parse_variables

    found: list[Variable] = []
    known: dict[str, str | None] = dict(os.environ)
    balance = 0
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None and _KEY.fullmatch(binding.key):
            known[binding.key] = value = "".join(
                atom.resolve(known) for atom in parse_variables(binding.value)
            )
            found += [(binding.key, binding.value), (binding.key, value)]
            balance += 1
        elif binding.key or binding.error:
            # Other loaders are less strict, as about a quote inside quotes.
            name, _, value = binding.original.string.partition("=")
            found.append((name.strip(), value.strip().strip("'\"")))
            balance -= 1
    return found if lenient or balance > 0 else []


def _may_assign(file: Path) -> bool:
    """A file that is named like an env file may be large, so it is not read here."""
    return bool(_CERTAIN_NAME.search(file.name) or read(file))


def _nearest(paths: list[str]) -> list[str]:
    """The paths nearest the root, with a limit per folder so that none crowds out the others."""
    seen: Counter[str] = Counter()
    kept = []
    for path in paths:
        seen[folder := path.rpartition("/")[0]] += 1
        if seen[folder] <= _MAX_UNNAMED_PER_FOLDER and not untracked.is_generated(path):
            kept.append(path)
    return heapq.nsmallest(_MAX_UNNAMED, kept, key=lambda path: path.count("/"))


def _other_checkouts(root: Path) -> list[Path]:
    """The checkout that a run's work tree was made from, and the main work tree."""
    if not (root / ".git").is_file():
        return []
    source = source_of(root)
    is_linked = os.path.isfile(source / ".git")  # noqa: PTH113 - never raises
    return [source, *refs.work_trees(source)[:1]] if is_linked else [source]


def _copy_patterns(root: Path) -> list[str]:
    """The `copy` setting, read without `Config`, which is too slow to import for a hook."""
    try:
        if b"copy" not in readers.read_file_prefix(root / CONFIG_PATH, readers.MIB).lower():
            return []
    except OSError:
        return []
    from wfm.yamlfile import read_top_level

    stated = read_top_level(str(root / CONFIG_PATH)).get("copy")
    return [str(each) for each in (stated if isinstance(stated, list) else [stated]) if each]
