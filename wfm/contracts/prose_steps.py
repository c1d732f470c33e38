"""Finds the steps and the roles of a process that is written as prose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.contracts.outline import LABEL, Line, Section
from wfm.contracts.prose import Prose

_STEP = re.compile(r"(?i)(phase|stage|step|part) +(\d+|[A-Z]\b|[IVX]+\b)\W*(.*)")
_OF_THE_PROCESS = re.compile(
    r"\b(?:process|procedure|phases|stages|steps|flow|execution|how it \w+)\b"
)
_IS_THE_PROCESS = re.compile(
    r"(?:\w+ )?(?:process|procedure|phases|stages|steps|flow|checklist|instructions)(?: \w+)?"
    r"|(?:the )?workflow|step by step.*|how (?:it|to|we) .*"
)
_OF_ROLES = re.compile(r"\b(?:roles|personas|participants|actors|who does what)\b")
_ROLE_LINE = re.compile(r"(?i)\W*role\W*?:\W*(\w.*)")
_ITEM = re.compile(r"\d+[.)] +(.+)")
_ROW = re.compile(r"\| *(?:(?i:phase|step|stage) )?\d+\W*\| *+([^|]+)\|.*")
_FILLER = {"the", "a", "an", "and", "of", "instance", "phase", "step", "stage"}


@dataclass(frozen=True)
class Part:
    """A step or a role, with the lines that describe it."""

    name: str
    lines: Sequence[Line]

    @property
    def id(self) -> str:
        words = re.findall(r"[^\W_]+", re.sub(r"\([^()]*\)", "", self.name).lower())
        return "_".join([word for word in words if word not in _FILLER][:3])[:50]


def steps(prose: Prose) -> list[Part]:
    """Of several numbered series, the main one has the most telling heading or the most text."""
    sections = [s for s in prose.sections if not any("example" in a.title for a in s.lineage())]

    def rank(series: list[Section]) -> tuple[bool, bool, int]:
        above = [section for section in series[0].lineage() if section.level > 1][1:]
        is_main = not above or any(_OF_THE_PROCESS.search(section.title) for section in above)
        return is_main, series[0].level < LABEL, sum(len(section.lines) for section in series)

    named = max((s for s in _series(sections) if s[1:]), key=rank, default=[])
    if not (named and rank(named)[0]):
        for section in (s for s in sections if _IS_THE_PROCESS.fullmatch(s.title)):
            if (listed := _listed_in(section))[1:]:
                return listed
        if (cast := roles(prose))[1:]:  # They take turns, and any series is of a side topic.
            return cast
    return [Part(_STEP.sub(r"\3", s.name) or s.name.replace(" ", ""), s.lines) for s in named]


def roles(prose: Prose) -> list[Part]:
    found = [
        Part(re.sub(r"(?i)^role: *", "", section.name), section.lines)
        for above in prose.sections
        for section in _described_roles(above)
        if section.level < LABEL
    ]
    for section in (s for s in prose.sections if _OF_ROLES.search(s.title) and not found):
        rows = [line for line in section.own if line.text.startswith("|")][2:]
        for line in rows or section.own[1:]:
            if named := re.match(r"[-*+|] \W*(\w[\w ]{0,30})\W*[-:|\u2013\u2014]", line.text):
                found.append(Part(named[1].strip(), [line]))
    return list({role.id: role for role in found if role.id}.values())


def stance(role: Part) -> str:
    stated = (match[1] for x in role.lines[1:] if (match := _ROLE_LINE.fullmatch(x.text)))
    title = role.id.replace("_", " ").title()
    return f"You are the {title}" + "".join(f": {said.rstrip('.')}" for said in [*stated][:1]) + "."


def _described_roles(section: Section) -> list[Section]:
    if section.title.startswith("role "):
        return [section]
    children = section.children if _OF_ROLES.search(section.title) else []
    # Beside the roles there may be other topics, which do not say whose role they are.
    return [s for s in children if any(_ROLE_LINE.match(x.text) for x in s.lines)] or children


def _series(sections: Sequence[Section]) -> Iterator[list[Section]]:
    open_series: dict[tuple[str, int], list[Section]] = {}
    for section in sections:
        if step := _STEP.fullmatch(section.name):
            series = open_series.setdefault((step[1].lower(), section.level), [])
            first = series and _STEP.fullmatch(series[0].name)
            if first and step[2] in (first[2], "0"):
                yield list(series)
                series.clear()
            series.append(section)
    yield from open_series.values()


def _listed_in(section: Section) -> list[Part]:
    """Its subsections, or the items of its numbered list or table."""
    if section.level > 1 and section.children[1:] and not re.search(r"\bflow", section.title):
        return [Part(child.name, child.lines) for child in section.children]
    items: list[tuple[str, list[Line]]] = []
    for line in section.own:
        if not line.depth and (item := _ITEM.fullmatch(line.text) or _ROW.fullmatch(line.text)):
            items.append((re.split(r"\*\*|[:.,]| - ", item[1].strip("* "))[0], []))
        if items:
            items[-1][1].append(line)
    return [Part(*item) for item in items]
