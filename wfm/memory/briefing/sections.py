"""Cuts a Markdown file into sections, and ranks them. It does no I/O."""

import re
from collections.abc import Iterator

from wfm.memory import markup
from wfm.memory.briefing.budget import Piece, size

_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->\n?", re.DOTALL)
_HEADING = re.compile(r"(#{1,6}) ")
_PRESSING = re.compile(
    r"\A[^\n]*\b(?:focus|current|next|purpose|overview|goal|command|constraint|issue|block|known|gotcha)",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:correction|corrected|actually|no longer|now uses?|instead of|superse"
    r"|was wrong|update:|not any ?more)",
    re.IGNORECASE,
)
# Finer and finer places to cut a section that could never fit: paragraphs, lines, sentences.
_SEAMS = (r"(?<=\n\n)(?=\S)", r"(?<=\n)(?=\S)", r"(?<=[.!?] )")


def pieces(text: str, source: str, part: str, priority: float, budget: int) -> list[Piece]:
    """People add to the end of a file, so the end ranks highest: it corrects what came before."""
    chunks = [chunk for section in _sections(text) for chunk in _cut(section, budget)]
    merits = []
    for number, chunk in enumerate(chunks):
        is_last, corrects = number == len(chunks) - 1, bool(_CORRECTION.search(chunk))
        merit = 12 * bool(_PRESSING.match(chunk)) + 8 * (number == 0) + 8 * corrects
        merits.append(merit + is_last * (50 if corrects else 22) + number / len(chunks))
    # Each further section of a file is worth less, so that every file gets a word in.
    ranks = {n: rank for rank, n in enumerate(sorted(range(len(chunks)), key=lambda n: -merits[n]))}
    return [
        Piece(part, chunk, priority + merits[n] - 3 * ranks[n], source)
        for n, chunk in enumerate(chunks)
    ]


def _sections(text: str) -> Iterator[str]:
    """A heading with nothing under it stays only if it leads into a deeper one."""
    headings: list[tuple[int, str]] = []
    for level, title, body in _under_headings(text):
        headings = [*(above for above in headings if 1 < above[0] < level), (level, title)]
        if re.search(r"\w", content := re.sub(r"\n{3,}", "\n\n", "\n".join(body)).strip("\n")):
            titles = (name for _, name in headings[-2:] if not content.startswith(name.rstrip(".")))
            yield "\n".join([*(f"### {name}" for name in titles), content])
            headings = []


def _under_headings(text: str) -> list[tuple[int, str, list[str]]]:
    """Each heading's level and title, with its lines. What comes before the first has level 0."""
    lines = _COMMENT.sub("", markup.FRONT_MATTER.sub("", text)).split("\n")
    found: list[tuple[int, str, list[str]]] = [(0, "", [])]
    for line, is_code in zip(lines, markup.in_code(lines), strict=True):
        if not is_code and (heading := _HEADING.match(line)):
            found.append((len(heading[1]), line.lstrip("# "), []))
        else:
            found[-1][2].append(line.rstrip())
    return found


def _cut(section: str, budget: int) -> Iterator[str]:
    """Whole, unless it would take half the budget, or it ends in a correction that must show."""
    head, _, last = section.rpartition("\n")
    if size(section) > budget // 2:
        yield from _split(section, max(budget // 10, 100), 0)
    elif size(section) > budget // 8 and head and _CORRECTION.search(last):
        yield from (head.rstrip(), last)
    else:
        yield section


def _split(text: str, limit: int, depth: int) -> Iterator[str]:
    if size(text) <= limit or depth == len(_SEAMS):
        yield text.strip("\n ")
        return
    *parts, last = re.split(_SEAMS[depth], text)
    gathered = ""
    for part in parts:
        if gathered and size(gathered + part) > limit:
            yield from _split(gathered, limit, depth + 1)
            gathered = ""
        gathered += part
    for rest in filter(None, (gathered, last)):
        yield from _split(rest, limit, depth + 1)
