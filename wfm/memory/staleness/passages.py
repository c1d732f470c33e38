"""Divides a note into sentences and code blocks, and tells which of them describe the present.

Structure decides where it can: a file's place and status, check boxes, dates, struck-out text.
The words that are looked for beyond that are English.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from wfm import markdown
from wfm.errors import InputError
from wfm.markdown import Line
from wfm.memory import markers
from wfm.memory.decision_records import is_withdrawn
from wfm.memory.project_docs import is_archive, is_decision_record, is_instruction_file


class Tense(IntEnum):
    """A passage has the highest of its own, its list's, its section's and its file's."""

    PRESENT = 0
    TENTATIVE = 1
    """A plan, an example or a prohibition. What it names need never have existed."""
    PAST = 2


class Passage(NamedTuple):
    lines: list[Line]
    """A sentence is padded with spaces in front, so that columns are those of the note."""
    tense: Tense
    language: str | None = None
    """That of a code block, which may be empty. `None` for a sentence."""


_LOG_KINDS = ("session", "error", "repair")
_LOG_FILE = re.compile(
    r"(?i)/(?:task-?logs?|sessions|errors|reflections?|logs?|journal)/|(?:(?<![a-z])log|(?-i:Log))\.md$"
)
_PLAN_FILE = re.compile(
    r"(?i)(?<![a-z])(?:plan(?:s|ning)?|roadmap|todo|tasks?|backlog|creative|specs?|proposals?"
    r"|templates?|examples?)(?![a-z])"
)
# These mix what is with what was done and what is planned.
_STATUS_FILE = re.compile(r"(?i)/(?:progress|(?:active[-_]?)?context)\.md$")
_OTHER_SCRIPT = re.compile(r"(?:[\x00-\x7f]*+[^\W\x00-\x7f]){3}")
_DATE = (
    r"\b20\d\d[-/.年]\d\d?[-/.月]\d\d?|\b\d\d?[/.]\d\d?[/.]20\d\d\b|\b[a-z]{3,9} \d\d?, 20\d\d\b"
)
_PAST_HEADING = re.compile(
    rf"(?i){_DATE}|\b(?:recent(?:ly)?|completed|done|history|historical|change ?log|previous(?:ly)?"
    r"|accomplishments|achievements|resolved|fixed|removed|deleted|deprecated|superseded|archived?"
    r"|evolution|files (?:modified|changed|created))\b|^before\W*$"
)
_BEFORE_THE_DECISION = re.compile(r"(?i)context|background|problem|option|alternative|pros and")
_PAST = re.compile(
    rf"(?i)^\W*(?:\[x\]|{_DATE}|files (?:modified|changed)"
    r"|(?!\w*eed\b|based|shared)[a-z]{3,}ed (?!by))"
    r"|\b(?:removed|deleted|renamed|replace[sd]|moved|migrated|dropped|retired|superseded|extracted"
    r"|merged into|was|were|had|(?<!is )(?<!are )used to|no longer|former(?:ly)?"
    r"|previous(?:ly)?|originally|old|obsolete|deprecated|gone"
    r"|(?:there (?:is|are)|has|have) no|not exist)\b"
)
_TENTATIVE_HEADING = re.compile(
    r"(?i)\b(?:next|future|plan(?:s|ned)?|to-?do|roadmap|backlog|proposed|upcoming|pending|left"
    r"|remaining|examples?|templates?|adding|creating|naming|outputs?)\b"
)
_TENTATIVE = re.compile(
    r"(?i)^\W*\[ \]|\be\.g\b|\b(?:examples?|such as|like|etc|will|would|should|could|may|might|if"
    r"|planned|todo|future|optional(?:ly)?|new|add|creat\w+|implement|generat\w+|writes?|outputs?"
    r"|no|not|never|unused|undefined|avoid|instead|rather|don.t)\b"
)
_SET_ASIDE = re.compile(
    r"(?i)\b(?:instead of|rather than|unlike)(?: \w+){0,2} \W{0,3}$|\b(?:not|no) \W{0,3}$"
    r"|(?:^|[.:] )[\W\d]*(?:remove|rename|delete|drop|replace)(?: the)? \W{0,3}$"
)
_ITEM = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s")
_STANDS_ALONE = re.compile(r"\s*[#|]")
_CODE = re.compile(r"`[^`\n]*`|\]\([^()\s]*\)|(?<![\w.-])[\w.-]++/[\w./-]*")
_STRUCK_OUT = re.compile(r"~~.*?~~")
_SENTENCE = re.compile(r"(?s)\S.*?(?:(?<!e\.g)(?<!i\.e)(?<!\d)[.!?](?=\s)|[\u3002\uff01\uff1f]|\Z)")


def header_of(note: str, text: str) -> dict[str, Any]:
    """wfm's header. `wfm memory verify` reports a damaged one."""
    with contextlib.suppress(InputError):
        return markers.read_header(text, note)
    return {}


def passages(note: str, text: str) -> Iterator[Passage]:
    """What people and agents wrote in a note, without front matter and comments."""
    of_file, is_decision = _tense_of_file(note, text), is_decision_record(note)
    unread = Tense.PAST if _STATUS_FILE.search(note) else Tense.TENTATIVE
    text = _without_wfms_lines(text)
    matter = markdown.front_matter(text)
    first = text.count("\n", 0, matter.body_start) + 2 if matter else 1
    for section in markdown.outline(text).walk():
        headings = (_tense_of_heading(s, is_decision) for s in section.lineage())
        lines = [line for line in section.own if line.number >= first]
        yield from _in_section(lines, max(of_file, *headings), unread)


def is_set_aside(line: str, column: int) -> bool:
    """Whether what stands there is named only to reject it, as after "instead of" or "Remove"."""
    return bool(_SET_ASIDE.search(line, max(column - 50, 0), column))


def sentence_at(note: str, text: str, line: int, column: int) -> str:
    """The sentence around a place in the note, or that line of a code block."""
    lines = next(lines for end, lines in _sentences_by_line(note, text)[line] if column < end)
    return " ".join(markdown.plain_lines("\n".join(each.text for each in lines)))


@functools.lru_cache(maxsize=1)
def _sentences_by_line(note: str, text: str) -> dict[int, list[tuple[int, list[Line]]]]:
    """For each line, the sentences on it, with the column at which each leaves it."""
    found: dict[int, list[tuple[int, list[Line]]]] = {}
    for lines, _, language in passages(note, text):
        for line in lines:
            sentence = lines if language is None else [line]
            found.setdefault(line.number, []).append((len(line.text), sentence))
    return found


def _without_wfms_lines(text: str) -> str:
    while "wfm:begin" in text and (
        block := markers.find_block(text.encode(errors="surrogateescape"))
    ):
        written = block.decode(errors="surrogateescape")
        text = text.replace(written, "\n" * written.count("\n"))
    return markers.HEADER.sub("\n", text).replace("\r\n", "\n")


def _tense_of_file(note: str, text: str) -> Tense:
    header = header_of(note, text)
    if header.get("kind") == "task":
        return Tense.TENTATIVE if header.get("status") == "open" else Tense.PAST
    if header.get("kind") in _LOG_KINDS:
        return Tense.PAST
    # These are named after their subject, which may well be "history" or "tasks".
    if header.get("kind") in ("note", "decision") or is_instruction_file(note):
        return Tense.PAST if is_archive(f"{note.rpartition('/')[0]}/") else Tense.PRESENT
    if is_decision_record(note):
        return Tense.PAST if is_withdrawn(text) else Tense.TENTATIVE
    if is_archive(note) or _LOG_FILE.search(note):
        return Tense.PAST
    return (
        Tense.TENTATIVE if _PLAN_FILE.search(note) or _STATUS_FILE.search(note) else Tense.PRESENT
    )


def _tense_of_heading(section: markdown.Section, is_decision: bool) -> Tense:
    if section.level < 2:  # The title of the file.
        return Tense.PRESENT
    heading = _CODE.sub("", section.heading)
    if _PAST_HEADING.search(heading) or (is_decision and _BEFORE_THE_DECISION.search(heading)):
        return Tense.PAST
    return Tense.TENTATIVE if _TENTATIVE_HEADING.search(heading) else Tense.PRESENT


def _tense_of_words(words: str, unread: Tense) -> Tense:
    """`unread` is the tense of a sentence that is plainly not in English."""
    if _OTHER_SCRIPT.match(words):
        return unread
    words = _ITEM.sub("", words, count=1) if _ITEM.match(words) else words
    if _PAST.search(words):
        return Tense.PAST
    return Tense.TENTATIVE if _TENTATIVE.search(words) else Tense.PRESENT


def _in_section(lines: list[Line], tense: Tense, unread: Tense) -> Iterator[Passage]:
    """A list item or a code block takes on the tense of the item or the line that introduces it."""
    above: list[tuple[int, Tense]] = []
    for block in _blocks(lines):
        opening = block[0]
        depth = 2 * (len(opening.text) - len(opening.text.lstrip()))
        depth += bool(opening.depth or _ITEM.match(opening.text))
        above = [each for each in above if each[0] < depth]
        inherited = max([tense, *(each[1] for each in above)])
        if opening.depth:
            fence = markdown.FENCE.fullmatch(opening.text)
            code = [line for line in block if not markdown.FENCE.fullmatch(line.text)]
            yield Passage(code, inherited, fence[3].strip().lower() if fence else "")
            continue
        sentences = list(_sentences(block, inherited, unread))
        yield from sentences
        if sentences and (depth % 2 or block[-1].text.rstrip("*_ ").endswith(":")):
            above.append((depth, sentences[-1].tense))


def _blocks(lines: list[Line]) -> Iterator[list[Line]]:
    """The paragraphs, list items, rows of tables and code blocks."""
    block: list[Line] = []
    for line in lines:
        if block and not _continues(block, line):
            yield block
            block = []
        if line.depth or line.text.strip():
            block.append(line)
    if block:
        yield block


def _continues(block: list[Line], line: Line) -> bool:
    last = block[-1]
    if last.depth or line.depth:
        is_closed = len(block) > 1 and last.depth == 1 and markdown.FENCE.fullmatch(last.text)
        return bool(last.depth and line.depth and not is_closed)
    ends = _ITEM.match(line.text) or any(_STANDS_ALONE.match(x.text) for x in (last, line))
    return bool(line.text.strip()) and not ends


def _sentences(block: list[Line], tense: Tense, unread: Tense) -> Iterator[Passage]:
    text = "\n".join(_STRUCK_OUT.sub(lambda m: " " * len(m[0]), line.text) for line in block)
    words = _CODE.sub(lambda match: "_" * len(match[0].rstrip(".")) + "." * _dots(match[0]), text)
    if re.match(rf"(?i)\W*(?:\[x\]|{_DATE})", words):
        tense = Tense.PAST
    number, position = block[0].number, 0
    for found in _SENTENCE.finditer(words):
        start, end = found.span()
        number, position = number + text.count("\n", position, start), start
        padding = " " * (start - text.rfind("\n", 0, start) - 1)
        parts = (padding + text[start:end]).split("\n")
        lines = [Line(n, part) for n, part in enumerate(parts, number)]
        yield Passage(
            lines, tense if tense is Tense.PAST else max(tense, _tense_of_words(found[0], unread))
        )


def _dots(text: str) -> int:
    return len(text) - len(text.rstrip("."))
