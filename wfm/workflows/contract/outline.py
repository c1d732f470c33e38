"""The sections of a Markdown file, as its author meant them.

Authors put a fenced example inside another with fences of the same length. CommonMark ends the
outer one early, and takes the example's headings for the file's own, so fences are counted here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wfm.workflows.read import FRONT_MATTER

MAX_LINE = 4000
LABEL = 7
"""The level of a line that is bold from end to end, which serves as a heading."""

FENCE = re.compile(r"([ \t>]*)(`{3,}|~{3,})[ \t]*([^`]*)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})[ \t]*")
_LABEL = re.compile(r"(?:\*\*|__)([^*]{1,120}?):?(?:\*\*|__):?[ \t]*")
_NUMBER = re.compile(r"^\W*(?:(?:\d+|[A-Z](?=\.)|[IVX]+(?=\.))(?:\.\d+)*[.):]?\s+)?")
_COMMENT = re.compile(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)")


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    depth: int = 0
    """How many fences it is in. A fence's own lines are in it."""


@dataclass(eq=False)
class Section:
    heading: str
    level: int
    line: int
    parent: "Section | None" = field(default=None, repr=False)
    own: list[Line] = field(default_factory=list, repr=False)
    """From its heading to the next one."""
    children: list["Section"] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return _NUMBER.sub("", self.heading[:200], count=1).strip("*_`#: ")

    @property
    def title(self) -> str:
        return title_of(self.name)

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.walk() for line in section.own]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> Iterator["Section"]:
        yield self
        yield from self.parent.lineage() if self.parent else ()


def title_of(name: str) -> str:
    words = re.sub(r"\([^()]*\)", "", name).replace("&", " and ").lower()
    return " ".join(re.findall(r"[^\W_]+", words))


def read(text: str) -> Section:
    """The root has what precedes the first heading. Comments are blanked."""
    matter = FRONT_MATTER.match(text)
    is_matter = matter and re.match(r"\s*[\w-]+ *:", matter[1])
    skipped = text.count("\n", 0, matter.end()) + 1 if matter and is_matter else 0
    texts = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n")
    texts = [text[:MAX_LINE] for text in texts]
    depths = _depths(texts, nesting=True) or _depths(texts, nesting=False)
    lines = [Line(at + 1, *pair) for at, pair in enumerate(zip(texts, depths, strict=True))]
    root = current = Section("", 0, 1)
    for at, line in enumerate(lines):
        if at >= skipped and (found := _heading(lines, at)):
            parent = next(s for s in current.lineage() if s.level < found[1])
            current = Section(*found, line.number, parent)
            parent.children.append(current)
        current.own.append(line)
    return root


def _heading(lines: list[Line], at: int) -> tuple[str, int] | None:
    line = lines[at]
    if line.depth:
        return None
    if marked := _HEADING.fullmatch(line.text):
        return marked[2].rstrip("# \t"), len(marked[1])
    stands_alone = at == 0 or not lines[at - 1].text.strip()
    under = lines[at + 1].text if at + 1 < len(lines) else ""
    if stands_alone and line.text[:1].isalnum() and _UNDERLINE.fullmatch(under):
        return line.text.strip(), 1 if under[0] == "=" else 2
    label = _LABEL.fullmatch(line.text)
    return (label[1], LABEL) if label else None


def _depths(texts: list[str], *, nesting: bool) -> list[int]:
    """Empty if `nesting` leaves a fence open, as the author then meant something else."""
    depths: list[int] = []
    opened: list[str] = []
    for text in texts:
        fence = FENCE.fullmatch(text)
        marks, language = (fence[2], fence[3].strip()) if fence else ("", "")
        if marks and (not opened or (nesting and language and marks == opened[-1])):
            opened.append(marks)
            depths.append(len(opened))
            continue
        depths.append(len(opened))
        if marks and not language and marks.startswith(opened[-1]):
            opened.pop()
    return [] if opened and nesting else depths
