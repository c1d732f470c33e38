"""What a change does to its tests, judged from the source alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import get_args

from wfm import languages
from wfm.checks import test_files
from wfm.checks.recording import RecordedTest
from wfm.checks.test_edits.kinds import Note, Weakening
from wfm.checks.test_edits.settings import defines_tasks
from wfm.checks.test_edits.verdicts import Files, Reader, WrittenTest, grade
from wfm.languages.base import Language, TestSyntax
from wfm.proof.special_cases import find_special_cases

__all__ = [
    "Files",
    "Note",
    "TestChanges",
    "WrittenTest",
    "is_loaded_by",
    "judge_tests",
    "load_unit",
    "match",
    "without_source_changes",
]

# What Jest's and Vitest's `each` fill in, and what `WrittenTest.name` leaves open.
_PLACEHOLDER = r"\$\{\}|%[psdifjoO#$]|\$[\w#]+(?:\.\w+)*"
# These must agree with the manifest beside them.
_LOCK_FILES = ("go.sum", "go.work.sum", "Cargo.lock")

_Splice = tuple[int, int, bytes]


@dataclass(frozen=True)
class TestChanges:
    weakened: list[Note]
    review: list[Note]
    """Worth a look, and no weakening."""
    renamed: dict[tuple[str, str], tuple[str, str]]
    """From the old path and name to the new."""
    written: list[WrittenTest]


def judge_tests(
    files: Files, read_old: Reader, read_new: Reader, test_paths: Iterable[str] = ()
) -> TestChanges:
    """`test_paths` are all the project's test files. The readers give files outside `files`."""
    tests = sorted({*test_paths, *filter(test_files.is_test, files)})
    verdicts = grade(files, read_old, tests)
    notes = [*verdicts.notes, *find_special_cases(files, read_new, tests)]
    weakened = [note for note in notes if note.kind in get_args(Weakening)]
    worse = {(note.path, note.test) for note in weakened}
    review = [
        note
        for note in notes
        if note.kind not in get_args(Weakening)
        and not (note.kind == "changed" and (note.path, note.test) in worse)
    ]
    return TestChanges(weakened, review, verdicts.renamed, verdicts.written)


def match(written: WrittenTest, recorded: RecordedTest) -> bool:
    """Whether a recorded test is the written one, or one of its cases."""
    where, _, name = recorded.name.partition("::")
    file = PurePosixPath(written.path)
    if written.is_doctest != recorded.is_doctest or recorded.cause == "load error":
        return False
    if file.suffix == ".go":
        # A suite's method runs as a subtest of the function that starts the suite.
        receiver, _, function = written.name.rpartition(".")
        parts = name.split("/")
        is_named = function in parts[1:2] if receiver else function == parts[0]
        return is_named and PurePosixPath(where) == file.parent
    if file.suffix == ".rs":
        return _matches_in_crate(written, recorded)
    if written.path not in (where, recorded.path):
        return False
    if written.is_doctest:
        module = file.parent.name if file.stem == "__init__" else file.stem
        return f".{name}".endswith(f".{module}.{written.name}".removesuffix("."))
    if file.suffix == ".py":
        return name.partition("[")[0] == written.name
    title = ".*".join(map(re.escape, re.split(_PLACEHOLDER, written.name.replace("%%", "%"))))
    return bool(re.fullmatch(rf"(?s){title}(?: > .*| \(\d+\)| #\d+)?", name))


def load_unit(written: WrittenTest) -> str | None:
    """The name that has a runner load a test's file. `None` if the file alone does not tell."""
    file = PurePosixPath(written.path)
    return {".go": str(file.parent), ".rs": None}.get(file.suffix, written.path)


def is_loaded_by(entry: str, path: str) -> bool:
    """Whether the `load error` entry of this name keeps the tests of a file from running."""
    file, unit = PurePosixPath(path), PurePosixPath(entry.partition("::")[0])
    if file.suffix == ".go":
        return file.parent == unit
    syntax = language.tests if (language := languages.language_of(path)) else None
    is_root = file.suffix == unit.suffix == ".rs" and unit.stem in ("lib", "main")
    is_shared = is_root or (syntax is not None and unit.name == syntax.fixture_file)
    return file == unit or (is_shared and file.is_relative_to(unit.parent))


def _matches_in_crate(written: WrittenTest, recorded: RecordedTest) -> bool:
    """Rust's tests are named after the crate's root file, and then by their modules."""
    where, _, name = recorded.name.partition("::")
    file, root = PurePosixPath(written.path), PurePosixPath(where)
    if written.is_doctest and written.path in (where, recorded.path):
        item = re.sub(r"<.*>| ?\(doctest.*", "", name)
        module = file.parent.name if file.stem == "mod" else file.stem
        in_module = f"::{module}::{written.name}".removesuffix("::")
        return item == written.name or f"::{item}".endswith(in_module)
    if written.path == where:
        modules: tuple[str, ...] = ()
    elif file.is_relative_to(root.parent):
        modules = tuple(
            p for p in file.relative_to(root.parent).with_suffix("").parts if p != "mod"
        )
    else:
        return False
    own = "::".join(filter(None, [*modules, written.name]))
    return name == own or name.startswith(f"{own}::")


def without_source_changes(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    """The version of a changed file with which the new tests run against the old code."""
    is_lock = PurePosixPath(path).name in _LOCK_FILES
    if test_files.bears_on_tests(path) or defines_tasks(path) or is_lock:
        return new
    language = languages.parsable_language(path)
    if not (old and new and language and language.tests):
        return old
    for find in (_inline_tests, _doctests):
        for start, end, text in sorted(find(language, language.tests, old, new), reverse=True):
            old = old[:start] + text + old[end:]
    return old


def _inline_tests(
    language: Language, syntax: TestSyntax, old: bytes, new: bytes
) -> Iterator[_Splice]:
    before, after = (syntax.inline_places(language.parse(data)) for data in (old, new))
    for module, (places, end) in before.items():
        tests = [new[p.start : p.end] for p in after.get(module, ([], 0))[0]]
        if tests != [old[p.start : p.end] for p in places]:
            yield from ((place.start, place.end, b"") for place in places)
            yield end, end, b"\n%s\n" % b"\n".join(tests)


def _doctests(language: Language, syntax: TestSyntax, old: bytes, new: bytes) -> Iterator[_Splice]:
    after = list(syntax.docs(language.parse(new)))
    for was in syntax.docs(language.parse(old)):
        if not (now := next((doc for doc in after if doc.owner == was.owner), None)):
            continue
        after = [doc for doc in after if doc is not now]
        start, end, text = was.place.start, was.place.end, new[now.place.start : now.place.end]
        if now.doctests and now.doctests != was.doctests:
            before = old[old.rfind(b"\n", 0, start) + 1 : start]
            yield start, end, text if start < end else syntax.inserted_doc(text, before)
