"""Runs tests that were written before their code, and judges why they fail.

The command runs twice. First it only loads their files: that names the tests, and shows what its
other steps, such as a linter, make of them. Then it runs just those tests.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wfm import languages
from wfm.checks import syntax_errors
from wfm.checks.output import failure_line, mentions, shows_a_test
from wfm.checks.recording import RecordedTest, Request
from wfm.checks.result import Result
from wfm.checks.test_edits.verdicts import Files, WrittenTest, grade
from wfm.checks.test_files import is_test
from wfm.languages.base import Language
from wfm.languages.names import Names, words
from wfm.proof.changed_tests import is_loaded_by, load_unit, match

RunTests = Callable[[Request], Result]

_COMPLETE = Request(on_failure="continue")
_SYNTAX_ERROR = "has a syntax error"


class Failure(NamedTuple):
    name: str
    why: str
    """Words that follow the name."""
    line: str = ""
    """The output that shows it."""

    def describe(self) -> str:
        return f"{self.name} {self.why}" + (f": {self.line}" if self.line else "")


@dataclass
class RedRun:
    result: Result
    failures: dict[WrittenTest, list[Failure]] = field(default_factory=dict)
    """The written tests that fail for the right reason, each with its failing cases."""
    awaited: list[str] = field(default_factory=list)
    """The recorded names of what must pass once the code is written."""
    mistakes: list[Failure] = field(default_factory=list)
    """What fails because of the tests themselves."""
    others: list[RecordedTest] = field(default_factory=list)
    """The failing tests that the source does not show to be written."""


def written_in(files: Files) -> list[WrittenTest]:
    return grade(files, lambda path: None, ()).written


def run_written(run: RunTests, written: Sequence[WrittenTest], files: Files) -> RedRun:
    """`files` are the changed files, in which the `written` tests are."""
    if not written:
        return run_all(run, written, files)
    units = tuple(dict.fromkeys(map(load_unit, written)))
    loading = replace(_COMPLETE, only=() if None in units else tuple(filter(None, units)))
    loaded = run(loading)
    if loaded.outcome == "failed" and not loaded.recording.having("failed"):
        if not loaded.recording.is_partial and shows_a_test(loaded.output):
            return _judge(loaded, written, files)
        unlinted = run(replace(loading, skips_linters=True))
        if rejected := _rejected_by_a_step(loaded, unlinted, written, files):
            return RedRun(loaded, mistakes=[rejected])
        loaded = unlinted
    if not (loaded.recording.is_partial and loaded.has_ended):
        return _judge(loaded, written, files)
    listed = loaded.recording.having("listed").values()
    broken = list(loaded.recording.having("failed"))
    cases = {each: [test.name for test in listed if match(each, test)] for each in written}
    unlisted = [each for each in written if not cases[each]]
    if any(not any(is_loaded_by(name, each.path) for name in broken) for each in unlisted):
        return run_all(run, written, files, skips_linters=True)
    if not (names := [name for some in cases.values() for name in some]):
        return _judge(loaded, written, files)
    selected = replace(_COMPLETE, only=(*dict.fromkeys(names), *broken), skips_linters=True)
    return _judge(run(selected), written, files)


def run_all(
    run: RunTests, written: Sequence[WrittenTest], files: Files, *, skips_linters: bool = False
) -> RedRun:
    """Run the whole suite, as when new cases are in a data file."""
    return _judge(run(replace(_COMPLETE, skips_linters=skips_linters)), written, files)


def judge_failure(test: RecordedTest, files: Files) -> tuple[Failure, bool]:
    """Why a test failed, and whether that is the right reason. `files` may hold its code."""
    line = failure_line(test.message)
    if test.cause in ("assertion", "raised", "unfinished"):
        why = {"assertion": "fails", "raised": "makes the code raise"}.get(test.cause, "crashes")
        return Failure(test.name, why, line), True
    if mistake := _mistake(test.name, test.message, files, is_doctest=test.is_doctest):
        return mistake, False
    if test.cause is None:
        return Failure(test.name, "fails", line), True
    if missing := _line_with(lambda each: each.unmet_expectation, test.message, files):
        return Failure(test.name, "needs what the code lacks", missing), True
    if test.cause == "missing name":
        return Failure(test.name, "needs what the code lacks", line), True
    if test.cause == "test error":
        return Failure(test.name, "raises in its own code, before it asserts", line), False
    has_error = any(syntax_errors.new_error(path, *files[path]) for path in files)
    return Failure(test.name, _SYNTAX_ERROR if has_error else "cannot be loaded", line), False


def _judge(result: Result, written: Sequence[WrittenTest], files: Files) -> RedRun:
    found, failed = RedRun(result), result.recording.having("failed").values()
    if result.outcome == "failed" and not result.recording.tests:
        mistake = _mistake("a file", result.output, files)
        found.mistakes = [mistake] if mistake else []
    for test in failed:
        if test.cause == "load error":
            paths = [path for path in files if is_loaded_by(test.name, path)]
            own = [each for each in written if each.path in paths]
        else:
            own = [each for each in written if match(each, test)]
            paths = [each.path for each in own]
        if not paths:
            found.others.append(test)
            continue
        failure, is_right = judge_failure(test, {path: files[path] for path in paths})
        if not is_right:
            # A package's name, such as `.`, says less than the file's.
            named = mentions(test.message, paths) if test.cause == "load error" else {}
            found.mistakes.append(failure._replace(name=next(iter(named), test.name)))
        elif not own:  # wfm cannot read the tests of a file with an unusual name.
            found.others += [] if any(map(is_test, paths)) else [test]
        elif test.cause in ("missing name", "load error") and not any(t.asserts for t in own):
            found.mistakes.append(failure._replace(why="asserts nothing, and only needs a name"))
        else:
            _add_failure(found, test, failure, own)
    return found


def _add_failure(
    found: RedRun, test: RecordedTest, failure: Failure, own: Sequence[WrittenTest]
) -> None:
    is_load_error = test.cause == "load error"
    for each in own:
        name = f"{each.path}::{each.name}" if is_load_error else test.name
        found.failures.setdefault(each, []).append(failure._replace(name=name))
    # A file of fixtures has no test that could pass.
    if not is_load_error or any(load_unit(each) in (None, test.name) for each in own):
        found.awaited.append(test.name)


def _rejected_by_a_step(
    linted: Result, unlinted: Result, written: Sequence[WrittenTest], files: Files
) -> Failure | None:
    """A step other than the tests has failed. It may be about older files, or only miss a name."""
    named = list(mentions(linted.output, files))
    if not unlinted.recording.is_partial:  # The step may as well be a runner that wfm cannot see.
        named = [
            path for path in named if _names_only_the_file(linted.output, path, written, files)
        ]
    if not (own := {path: files[path] for path in named}):
        return None
    if mistake := _mistake(named[0], linted.output, own):
        return mistake
    if _line_with(lambda each: each.unmet_expectation, linted.output, own):
        return None
    # With no test run, a step after them may miss a coverage goal. Only a linter's failure counts.
    if linted.recording.is_partial and unlinted.outcome != "passed":
        return None
    return Failure(named[0], "is rejected by a linter, a formatter or another step that is no test")


def _names_only_the_file(
    output: str, path: str, written: Sequence[WrittenTest], files: Files
) -> bool:
    """Whether `output` names none of the file's written tests, except by quoting its source."""
    source = (files[path][1] or b"").decode(errors="replace")
    quotable = tuple(filter(None, map(str.strip, source.splitlines())))
    said = "\n".join(line for line in output.splitlines() if not line.rstrip().endswith(quotable))
    names = [re.split("::| > ", each.name)[-1] for each in written if each.path == path]
    said = said.replace(path, "")
    return bool(names) and not any(name in said for name in names)


def _mistake(name: str, output: str, files: Files, *, is_doctest: bool = False) -> Failure | None:
    """What the output shows to be wrong with a test, whatever the code under test does."""
    if line := _line_with(lambda language: language.syntax_error, output, files):
        return Failure(name, _SYNTAX_ERROR, line)
    if line := _line_with(lambda language: language.test_mistake, output, files):
        return Failure(name, "has a mistake of its own", line)
    for language, sources in _by_language(files).items() if not is_doctest else ():
        for found in re.finditer(language.undefined_name, output, re.MULTILINE):
            if _is_typo(language, found[1].encode(), sources):
                return Failure(name, "has a typo or lacks an import", _line_at(found))
    return None


def _is_typo(language: Language, name: bytes, sources: Iterable[bytes]) -> bool:
    """Whether an undefined name cannot be a new one of the code under test."""
    for source in (source for source in sources if name in words(source)):
        if not (language.tests_share_names or re.search(language.wildcard_import, source)):
            return True
        if name[:1].islower() and not re.search(rb"\b%s\s*[({]" % name, source):
            names = Names(language, source)
            near = (word for word in words(source) if word != name and _is_slip(name, word))
            is_module = re.search(rb"\b%s\." % name, source)
            if is_module or any("binds" in names.roles(word) for word in near):
                return True
    return False


def _is_slip(typed: bytes, meant: bytes) -> bool:
    """Whether one letter was added, dropped or replaced, or two were swapped."""

    def shortened(word: bytes) -> Iterator[bytes]:
        yield word
        yield from (word[:at] + word[at + 1 :] for at in range(len(word)))

    return len(meant) > 2 and not set(shortened(typed)).isdisjoint(shortened(meant))


def _by_language(files: Files) -> Mapping[Language, list[bytes]]:
    found: dict[Language, list[bytes]] = {}
    for path, (_, data) in files.items():
        if language := languages.language_of(path):
            found.setdefault(language, []).append(data or b"")
    return found


def _line_with(select: Callable[[Language], str], output: str, files: Files) -> str:
    pattern = languages.any_of(map(select, _by_language(files)))
    return _line_at(found) if (found := re.search(pattern, output, re.MULTILINE)) else ""


def _line_at(found: re.Match[str]) -> str:
    start = found.string.rfind("\n", 0, found.end()) + 1
    return found.string[start:].partition("\n")[0].strip()
