"""Reads a check's output: why it failed, the files that it names, and a summary for the record."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from wfm import languages
from wfm.languages.base import NEVER
from wfm.redaction.redact import Redactor
from wfm.text import one_line, short_hash, without_colour

_NAME_WIDTH, _LINE_WIDTH = 160, 200
_MAX_TESTS = 10
_SECTION_LINES = 80
_SUMMARY_ROW = re.compile(r"(?m)^FAILED ([^(\s].*?)(?: - (.*))?$")
_MORE = re.compile(r"(?m)^\[and (\d+) more\]$")
_TROUBLE = re.compile(r"(?i)error|panicked|assert|fail|refused|denied|cannot|not found")
_READ_FROM_EACH_END = 2**20
_MAX_LINES = 200
_PLACE = re.compile(
    r"""
    (?<![\w.@+/\\-]) (?P<path>[\w.@+/\\-]{1,500})
    (?:(?: : | \( | ",\ line\  | \ on\ line\  | :line\  | :\ line\  | :\[ ) (?P<line>\d{1,9}))?
    """,
    re.VERBOSE,
)
_SEPARATOR = re.compile(r"[/\\]")
_EXCEPTION = r"^[\s#]*((?:[\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::.*|$)))"
_COMPILER_ERROR = r"(?i)(.*\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?: .*)"


def summarise(output: str, redact: Redactor, *, is_typed: bool = False) -> str:
    """What a record keeps of the output: the failing tests' names, each with one masked line.

    The rest stays on the machine, since no rule can find every secret that a program may print.
    Where no test can be named, it keeps the line that says most about the failure. If none stands
    out, that is a program's last line, or the first of a text that `is_typed` by a person.
    """
    text = redact(output)
    lines = [line[: 8 * _LINE_WIDTH] for line in text.splitlines() if line.strip()]
    if not (tests := failing_tests(text)):
        return mask_line(main_line(lines) or "".join(lines[:1] if is_typed else lines[-1:]), redact)
    rows = []
    for name, said in list(tests.items())[:_MAX_TESTS]:
        # A runner may cut its own line to the terminal's width.
        if not said or said.endswith("..."):
            said = _cause(_section(lines, name, tests)) or said
        rows.append(f"FAILED {mask_test_name(name, redact)} - {mask_line(said, redact)}")
    more = len(tests) - len(rows) + sum(map(int, _MORE.findall(text)))
    return "\n".join([*(row.removesuffix(" - ") for row in rows), *[f"[and {more} more]"][:more]])


def summarise_after_message(text: str, redact: Redactor) -> str:
    """Keep the first line, which is wfm's own message, and summarise the output after it."""
    message, _, output = text.partition("\n")
    return f"{message}\n{summarise(output, redact)}".strip()


def mask_line(line: str, redact: Redactor) -> str:
    return one_line(redact.mask_every_value(line), _LINE_WIDTH)


def hash_parameters(name: str) -> str:
    """Replace a test's parameters, which may be secret, by a hash that other clones can match."""
    test, bracket, parameters = name.partition("[")
    return f"{test}[{short_hash(parameters, 8)}]" if bracket else name


def mentions(output: str, paths: Iterable[str]) -> dict[str, list[int]]:
    """The lines that `output` names in each of `paths` that it names at all."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[_parts(path)[-1]].append(path)
    if len(output) > 2 * _READ_FROM_EACH_END:
        output = f"{output[:_READ_FROM_EACH_END]}\n{output[-_READ_FROM_EACH_END:]}"
    found: dict[str, dict[int, None]] = {}
    for named, line in dict.fromkeys(_PLACE.findall(without_colour(output))):
        parts = _parts(named.rstrip("."))
        for path in by_name.get(parts[-1], ()):
            # Either may be the longer: an absolute path, or a bare name, as some tools print.
            if all(a == b for a, b in zip(parts[::-1], _parts(path)[::-1], strict=False)):
                found.setdefault(path, {}).update({int(line): None} if line else {})
    return {path: list(lines)[:_MAX_LINES] for path, lines in found.items()}


def failing_tests(text: str) -> dict[str, str]:
    """Each failing test, with the message that its runner printed on the same line."""
    plain, patterns = without_colour(text), (each.failure_line for each in languages.runners())
    tests = {name: "" for pattern in patterns for name in re.findall(pattern, plain, re.MULTILINE)}
    # Summarising a summary must not change it, even if a message precedes it.
    rows = text.splitlines()
    is_summary = all(_SUMMARY_ROW.match(row) or _MORE.match(row) for row in rows[len(rows) > 1 :])
    if is_summary:
        return tests | dict(_SUMMARY_ROW.findall(text))
    for runner in languages.runners():
        tests.update(re.findall(runner.summary_line, text, re.MULTILINE))
    return tests


def mask_test_name(name: str, redact: Redactor) -> str:
    """Mask only the parameters. The path may hold a setting's value, like the project's name."""
    path, parameters = re.findall(r"(?s)([\w./:-]*)(.*)", name)[0]
    return one_line(path + redact.mask_every_value(f"|{parameters}")[1:], _NAME_WIDTH)


def _section(lines: Sequence[str], name: str, names: Iterable[str]) -> Sequence[str]:
    """The lines under the heading that has the test's name, if they give a cause."""
    own, others = _heading(name), [_heading(other) for other in names if other != name]
    for start in (number + 1 for number, line in enumerate(lines) if own.search(line)):
        section = lines[start : start + _SECTION_LINES]
        ends = (n for n, line in enumerate(section) if any(o.search(line) for o in others))
        if _cause(section := section[: next(ends, None)]):
            return section
    return []


def _heading(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name.rpartition('::')[2])}(?![\w\[])")


def _cause(lines: Sequence[str]) -> str:
    """The line that says best why a test failed."""
    runners = languages.runners()
    assertion = languages.any_of(runner.assertion_line for runner in runners)
    errors = (runner.error_line for runner in runners if runner.error_line != NEVER)
    signs = map(re.compile, (*errors, _EXCEPTION, rf"^\s*({assertion})", _COMPILER_ERROR))
    return next((found[1] for sign in signs for line in lines if (found := sign.match(line))), "")


def main_line(lines: Sequence[str]) -> str:
    """A traceback names its error last, and a compiler first."""
    is_traceback = any(line.startswith("Traceback") for line in lines)
    troubles = (line for line in lines if _TROUBLE.search(line))
    return _cause(lines[::-1] if is_traceback else lines) or next(troubles, "")


def failure_line(message: str) -> str:
    """The line that says most about a failure, or else the first."""
    lines = [line[: 8 * _LINE_WIDTH] for line in message.splitlines() if line.strip()]
    return one_line(main_line(lines) or "".join(lines[:1]), _LINE_WIDTH)


def shows_a_test(output: str) -> bool:
    """Whether a test or a program seems to have run, as opposed to a tool that reads files."""
    signs = (sign for each in languages.runners() for sign in (each.ran_tests, each.failure_line))
    return bool(re.search(languages.any_of([*signs, _EXCEPTION]), output, re.MULTILINE))


def _parts(path: str) -> list[str]:
    """In output, a path with spaces can be recognised only by what follows its last space."""
    parts = _SEPARATOR.split(path.rpartition(" ")[2])
    return [part for part in parts[:-1] if part not in (".", "..")] + parts[-1:]
