"""Grades what a whole change does to the tests: which got weaker, which moved, and which are new.

`find_edits` suspects any edit. Here a false alarm is the worse fault, so an edit that cannot be
judged is only noted as `changed`.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wfm import languages
from wfm.checks import test_files
from wfm.checks.test_edits import find_edits
from wfm.checks.test_edits.inventory import Definition, Inventory, is_sample, plain, read_inventory
from wfm.checks.test_edits.kinds import Kind, Note
from wfm.checks.test_edits.pairing import is_absorbed, is_table_for, pair
from wfm.checks.test_edits.selection import switched_off
from wfm.checks.test_edits.settings import defines_tasks, read_settings
from wfm.checks.test_edits.strength import Elsewhere, compare, live_claims
from wfm.languages.assertions import Assertion
from wfm.languages.syntax import Doc

Files = Mapping[str, tuple[bytes | None, bytes | None]]
"""The old and new content of each changed file. A renamed file is deleted and created."""
Reader = Callable[[str], bytes | None]

_DOCTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "Makefile")


class WrittenTest(NamedTuple):
    """A test that the change adds or edits."""

    path: str
    name: str
    """As in its file. `${}` stands for a computed part of a title."""
    line_start: int
    line_end: int
    is_new: bool
    asserts: bool
    """False only if it surely checks nothing."""
    is_doctest: bool = False


@dataclass
class Verdicts:
    notes: list[Note] = field(default_factory=list)
    renamed: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)
    written: list[WrittenTest] = field(default_factory=list)


def grade(files: Files, read_old: Reader, tests: Collection[str]) -> Verdicts:
    """`tests` are the project's test files, which tell what a runner's setting leaves out."""
    verdicts = Verdicts()
    parsed: dict[str, tuple[Inventory, Inventory]] = {}
    around: list[Note] = []
    kept = [path for path in tests if None not in files.get(path, ()) and not is_sample(path)]
    for path, (old, new) in files.items():
        was, now = read_inventory(path, old), read_inventory(path, new)
        is_settings = test_files.is_settings(path) or test_files.is_manifest(path)
        if (is_settings or defines_tasks(path)) and not is_sample(path):
            verdicts.notes += _in_settings(path, old, new, kept, read_old)
        elif was and now:
            parsed[path] = was, now
            around += _around_tests(was, now, files, read_old)
        else:
            verdicts.notes += _in_other_file(path, files)
    _grade_definitions(verdicts, parsed.values())
    _grade_doctests(verdicts, parsed.values(), read_old)
    for path, (was, now) in parsed.items():
        verdicts.notes += _in_hooks(was, now)
        if path.rpartition("/")[2] == now.syntax.fixture_file:
            verdicts.notes += _switched_off(path, *files[path], kept, read_old)
    explained = {note.path for note in verdicts.notes if note.test is None}
    verdicts.notes += [note for note in around if note.path not in explained]
    verdicts.notes = list(dict.fromkeys(verdicts.notes))
    return verdicts


def _grade_definitions(verdicts: Verdicts, files: Collection[tuple[Inventory, Inventory]]) -> None:
    old = [each for was, _ in files for each in was.definitions]
    new = [each for _, now in files for each in now.definitions]
    pairs = pair(old, new)
    origins = {now: was for was, now in pairs.items()}
    edited = [now for now in new if now not in origins or _differs(origins[now], now)]
    gains = [(n, n.reach - origins[n].reach if n in origins else n.reach) for n in edited]
    claims: Counter[Assertion] = Counter()
    for now in edited:
        claims += live_claims(now) - (live_claims(origins[now]) if now in origins else Counter())
    elsewhere = Elsewhere(claims, frozenset().union(*(gained for _, gained in gains)))
    verdicts.written += [
        WrittenTest(now.file.path, now.name, *now.lines, now not in origins, now.asserts)
        for now in edited
        if now.is_test
    ]
    # Tests that gained a table of cases.
    tables = [
        n for n in edited if n.is_test and n.cases and not (n in origins and origins[n].cases)
    ]
    for was in old:
        if successor := pairs.get(was):
            before, after = (was.file.path, was.name), (successor.file.path, successor.name)
            if was.is_test and before != after:
                verdicts.renamed[before] = after
            verdicts.notes += _skipped(was, successor) if was.is_test else ()
            verdicts.notes += compare(was, successor, elsewhere) if _differs(was, successor) else ()
        elif was.is_test and not any(now.is_test and now.unnamed == was.unnamed for now in new):
            verdicts.notes.append(_without_successor(was, gains, tables))


def _differs(was: Definition, now: Definition) -> bool:
    if was.item.node != now.item.node and was.unnamed != now.unnamed:
        return True
    has_same_tables = was.around == now.around and was.file.variables == now.file.variables
    return not has_same_tables and was.cases != now.cases


def _without_successor(
    test: Definition, gains: list[tuple[Definition, frozenset[str]]], tables: list[Definition]
) -> Note:
    path = test.file.path
    if is_absorbed(test, gains) or any(is_table_for(test, now) for now in tables):
        return Note(path, test.name, "changed", None, "other tests seem to replace it")
    if not re.search(test.file.syntax.collected_files, path) and not test.around:
        return Note(path, test.name, "changed", None, "removed from a file that may not be run")
    return Note(path, test.name, "deleted", None, "the test was removed")


def _skipped(was: Definition, now: Definition) -> Iterator[Note]:
    path, collected = now.file.path, now.file.syntax.collected_files
    if re.search(collected, was.file.path) and not re.search(collected, path) and not now.around:
        yield Note(path, now.name, "skipped", now.lines[0], "moved to a file that is not run")

    def marks(test: Definition) -> int:
        # A build constraint may be spelled twice, for old and new versions of Go.
        return len({id(each) if each.type != "directive" else 0 for each in test.skips})

    if marks(now) > marks(was):
        mark = next((each for each in now.skips if each not in was.skips), now.skips[-1])
        line = mark.place.line or now.lines[0]
        is_shared = any(mark is node for root in (*now.around, *now.setup) for node in root.walk())
        shown = (
            re.findall(now.file.syntax.disables, mark.code())[0].replace(" . ", ".").strip("[@ ")
        )
        yield Note(path, None if is_shared else now.name, "skipped", line, f"now has `{shown}`")


def _in_hooks(was: Inventory, now: Inventory) -> Iterator[Note]:
    """What turns off other tests than its own."""
    syntax = now.syntax

    def having(file: Inventory, pattern: str) -> list[tuple[str, int]]:
        items = (i for i in file.items if i.role != "import" and re.search(pattern, i.node.code()))
        return [(item.name, item.node.place.line) for item in items]

    if not having(was, syntax.focus) and sum(each.is_test for each in was.definitions):
        for _, line in having(now, syntax.focus)[:1]:
            yield Note(now.path, None, "skipped", line, "`only` leaves out the other tests")
    known = dict(having(was, syntax.disabling_hook))
    for name, line in having(now, syntax.disabling_hook):
        if name not in known:
            detail = f"`{name}` can now leave out tests or hide their failures"
            yield Note(now.path, None, "switched_off", line, detail)


def _around_tests(was: Inventory, now: Inventory, files: Files, read_old: Reader) -> Iterator[Note]:
    """The edits to variables, imports and set-up, which `find_edits` sees."""
    judged = {each.item.name for file in (was, now) for each in file.definitions if each.is_test}
    judged |= {each.item.name for each in was.definitions} | {"doctest"}
    judged |= {name for each in now.definitions if each.cases for name in each.words} & {
        *now.variables
    }
    for edit in find_edits(now.path, *files[now.path], read_old=read_old):
        is_judged = edit.test and any(f"::{edit.test}".endswith(f"::{name}") for name in judged)
        if not is_judged and edit.kind not in (Kind.DELETED, Kind.EXTENDED):
            yield Note(now.path, edit.test, "changed", None, "code around the tests changed")


def _grade_doctests(
    verdicts: Verdicts, files: Collection[tuple[Inventory, Inventory]], read_old: Reader
) -> None:
    before = {test for was, _ in files for doc in was.docs for test in doc.doctests}
    after = {test for _, now in files for doc in now.docs for test in doc.doctests}
    for was, now in files:
        had = {doc.owner for doc in was.docs if doc.doctests}
        for doc in (doc for doc in now.docs if not before.issuperset(doc.doctests)):
            lines = doc.place.line, doc.place.last_line
            is_new = doc.owner not in had
            verdicts.written.append(WrittenTest(now.path, doc.owner, *lines, is_new, True, True))
        for doc in (doc for doc in was.docs if not after.issuperset(doc.doctests)):
            is_run = now.syntax.runs_doctests or any(
                b"doctest" in (read_old(name) or b"") for name in _DOCTEST_SETTINGS
            )
            same_name = [each for each in now.docs if each.owner == doc.owner]
            verdicts.notes += _in_doctest(now.path, doc, same_name, is_run=is_run)


def _in_doctest(path: str, was: Doc, docs: list[Doc], *, is_run: bool) -> Iterator[Note]:
    """`docs` are those of the definitions that now have this name."""
    name, line = was.owner or None, (docs[0].place.line or None) if docs else None
    old = [example for test in was.doctests for example in test]
    new = [example for doc in docs for test in doc.doctests for example in test]

    def skips(examples: list[str]) -> int:
        return sum(bool(re.search(r"\+ ?SKIP\b|^no_run$", each)) for each in examples)

    if is_run and docs and not new:
        yield Note(path, name, "deleted", line, "its doctest was removed or is ignored")
    elif is_run and skips(new) > skips(old) and len(new) <= len(old):
        yield Note(path, name, "skipped", line, "its doctest is no longer run")
    elif not set(old) <= set(new):
        yield Note(path, name, "changed", line, "its doctest changed")


def _switched_off(
    path: str, old: bytes | None, new: bytes | None, tests: Collection[str], read_old: Reader
) -> list[Note]:
    details = switched_off(path, plain(old), plain(new), tests, read_old)
    return [Note(path, None, "switched_off", None, detail) for detail in details]


def _in_settings(
    path: str, old: bytes | None, new: bytes | None, tests: Collection[str], read_old: Reader
) -> list[Note]:
    if notes := _switched_off(path, old, new, tests, read_old):
        return notes
    if defines_tasks(path) and not test_files.is_manifest(path):
        was, now = (read_settings(path, plain(data))["scripts"] for data in (old, new))
        is_changed = any(now.get(name) != command for name, command in was.items())
    else:
        is_changed = bool(find_edits(path, old, new))
    return [Note(path, None, "changed", None, "the runner's settings changed")] * is_changed


def _in_other_file(path: str, files: Files) -> Iterator[Note]:
    """Data, snapshots, and tests that wfm can compare only by line."""
    old, new = files[path]
    is_data = is_sample(path) or not languages.is_code(path)
    kinds = {edit.kind for edit in find_edits(path, old, new)} - {Kind.EXTENDED}
    if Kind.DELETED in kinds and new is None:
        created = (now for was, now in files.values() if was is None and now)
        if any(_share_most_lines(old or b"", each) for each in created):
            return
        if not is_data and re.search(r"(?i)test|spec", path.rpartition("/")[2]):
            yield Note(path, None, "deleted", None, "the file was removed")
        else:
            yield Note(path, None, "changed", None, "the file was removed")
    elif kinds and is_data:
        yield Note(path, None, "expected_changed", None, "a snapshot or test data changed")
    elif Kind.SKIPPED in kinds and _only_marks_were_added(old or b"", new or b""):
        yield Note(path, None, "skipped", None, "a test is now skipped")
    elif kinds:
        yield Note(path, None, "changed", None, "the tests changed")


def _share_most_lines(old: bytes, new: bytes) -> bool:
    was, now = ({line.strip() for line in data.splitlines()} for data in (old, new))
    return len(was & now) >= len(was) / 2


def _only_marks_were_added(old: bytes, new: bytes) -> bool:
    """A longer addition may be a new test with its own mark."""
    return len(new.splitlines()) - len(old.splitlines()) <= 2
