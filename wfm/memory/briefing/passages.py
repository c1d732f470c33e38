"""Splits a Markdown file into passages: list items, paragraphs, tables and code blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm import markdown
from wfm.memory.briefing.layout import size

_MAX_HEADING = 300
"""A heading is searched again for each passage below it, so a long one takes quadratic time."""
_ITEM = re.compile(r" ?(?:[-*+•]|\d{1,3}[.)])(?:\s|$)")
_LABELLED = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)")
_LEAD = re.compile(r"[^\n]{1,200}[:\uff1a][*_]{0,2}|\*\*[^*\n]{1,120}\*\*")
_LOG_ENTRY = re.compile(r"\[\d{4}-\d\d-\d\d[^\]]{0,20}\]")
_DATE = re.compile(r"20\d\d-\d\d-\d\d(?: \d\d:\d\d)?")
_WRAPPED = re.compile(r"\s*```(?:markdown|md)\s*\n(#.*?)(?:\n```\s*)?", re.DOTALL)
# Where to split a passage that is too long, in order: list items, lines, sentences, words.
_SPLIT_POINTS = (
    r"(?<=\n)(?= *(?:[-*+]|\d+\.) )",
    r"(?<=\n)",
    r"(?<=[.!?] )|(?<=。)",
    r"(?<=[ ,\uff0c])",
)


@dataclass(frozen=True)
class Passage:
    source: str
    text: str
    position: int
    section: int
    """Counts the file's sections that have text."""
    headings: tuple[str, ...]
    """Those above it, outermost first, without the file's title."""
    lead: str
    """The line that introduces it, such as `Never do these:`."""
    beginning: str
    """How its paragraph or item begins, also if that was split."""

    @property
    def is_code(self) -> bool:
        return self.text.lstrip().startswith(("```", "~~~"))

    @property
    def is_item(self) -> bool:
        return bool(_ITEM.match(self.text.lstrip()))

    @property
    def date(self) -> str:
        """The date of the heading or log entry that it belongs to."""
        entry = self.text[:40] if _LOG_ENTRY.match(self.text) else ""
        return max(_DATE.findall(" ".join([*self.headings, entry])), default="")


def split_file(text: str, source: str, limit: int) -> list[Passage]:
    """The passages of `text`. One of more than `limit` bytes is split further."""
    text = text.replace("\r\n", "\n")
    text = wrapped[1] if (wrapped := _WRAPPED.fullmatch(text)) else text
    found: list[Passage] = []
    for headings, blocks in _sections(text):
        section = found[-1].section + 1 if found else 0
        for lead, block in _with_leads(blocks):
            for part in _split_block(block, limit):
                found.append(Passage(source, part, len(found), section, headings, lead, block[:60]))
    return found


def latest_first(passages: Sequence[Passage]) -> list[Passage]:
    """Undated passages, then dated ones from the newest. A repeated section counts only once.

    That is the last, unless the file's dates show that people write at the top.
    """
    dates = [passage.date for passage in passages if passage.date]
    newest_last = passages[::-1] if dates and dates[0] > dates[-1] else passages
    latest = {passage.headings: passage.section for passage in newest_last}
    kept = [p for p in passages if not p.headings or latest[p.headings] == p.section]
    order = 1 if newest_last is passages else -1
    dated = sorted(
        (p for p in kept if p.date), key=lambda p: (p.date, order * p.section), reverse=True
    )
    return [*(passage for passage in kept if not passage.date), *dated]


def _sections(text: str) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each section's headings and blocks. A log entry, `[DATE] TEXT`, begins a section too."""
    above: list[tuple[int, str]] = []
    for number, ((title, level, start, end), body) in enumerate(markdown.split_at_headings(text)):
        blocks = list(_blocks(body))
        if not blocks and level == 2 and end - start == 2:
            # A line above `---` with nothing below it is more likely a remark than a heading.
            blocks = [title]
        elif level > 1 or number > 1:
            name = title.strip("*_ ")[:_MAX_HEADING]
            above = [*(each for each in above if each[0] < level), (level, name)]
        headings = tuple(name for _, name in above)
        starts = [n for n, block in enumerate(blocks) if _LOG_ENTRY.match(block)]
        yield headings, blocks[: starts[0] if starts else None]
        # Entries that follow other text, or a rule, were appended to the file and not the section.
        if starts and (starts[0] or "---" in body):
            headings = ()
        for first, stop in zip(starts, [*starts[1:], None], strict=False):
            entry, *rest = blocks[first:stop]
            is_title = rest and len(entry) < 200
            yield ((*headings, entry), rest) if is_title else (headings, [entry, *rest])


def _blocks(lines: Sequence[str]) -> Iterator[str]:
    """The top-level blocks that have words, without blank lines outside their code."""
    blocks: list[list[str]] = []
    is_ended, before = True, 0
    for line, depth in zip(map(str.rstrip, lines), markdown.fence_depths(lines), strict=True):
        if not (line or depth):
            is_ended = True
        elif depth and before:
            blocks[-1].append(line)
        else:
            begins = depth or _ITEM.match(line) or _LABELLED.match(line) or _LOG_ENTRY.match(line)
            is_ended = is_ended or bool(before or _LOG_ENTRY.match(blocks[-1][-1]))
            if not blocks or ((begins or is_ended) and not line.startswith(("  ", "\t"))):
                blocks.append([])
            blocks[-1].append(line if depth else re.sub(r"(?<=\S) {2,}", " ", line))
            is_ended = False
        before = depth
    return (text for block in blocks if re.search(r"[^\W_]", text := "\n".join(block)))


def _with_leads(blocks: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each block with the line that introduces its list or its code."""
    lead = ""
    for block, following in zip(blocks, [*blocks[1:], ""], strict=False):
        if not _can_be_led(block):
            lead = block if _LEAD.fullmatch(block) and _can_be_led(following) else ""
            if lead:
                continue
        yield lead, block


def _can_be_led(block: str) -> bool:
    return bool(_ITEM.match(block) or block.startswith(("```", "~~~", "|")))


def _split_block(block: str, limit: int) -> Iterator[str]:
    """Each part of a code block gets the fences, so that none leaves a block open."""
    opening, _, rest = block.partition("\n")
    code, _, closing = rest.rpartition("\n")
    if size(block) > limit and all(map(markdown.FENCE.fullmatch, (opening, closing))):
        return (f"{opening}\n{part}\n{closing}" for part in _split(code, limit, 1))
    return _split(block, limit, 0)


def _split(text: str, limit: int, depth: int) -> Iterator[str]:
    if size(text) <= limit or depth == len(_SPLIT_POINTS):
        yield from filter(str.strip, [text.rstrip()])
        return
    *parts, last = filter(None, re.split(_SPLIT_POINTS[depth], text))
    gathered = ""
    for part in parts:
        if gathered and size(gathered + part) > limit:
            yield from _split(gathered, limit, depth + 1)
            gathered = ""
        gathered += part
    for rest in (gathered, last):
        yield from _split(rest, limit, depth + 1)
