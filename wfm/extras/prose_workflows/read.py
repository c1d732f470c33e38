"""Reads a workflow in plain prose: its kind, outputs, categories, steps and roles."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wfm import markdown, user_regex
from wfm.markdown import LABEL, Line, Section
from wfm.workflows.contract.model import SEVERITIES, Contract, category_key
from wfm.workflows.contract.violations import Category, Profile

_MAX_CATEGORIES = 200
_HEADER_LINES = 40

_KINDS = {
    "advisory": r"advisory",
    "analysis": r"analy[sz]\w+|audit",
    "implementation": r"implementation",
}
_KIND_SENTENCE = re.compile(
    r"(?i)\b(?:this(?: \w+)?|it|\w+_workflow`?) is an? \W{0,2}(analysis|implementation|advisory)\b"
)
_ANALYSIS_VERBS = re.compile(
    r"(?i)\b(?:audit|analy[sz]|review|scan|inspect|assess|detect|find|validat)"
)
_IMPLEMENTATION_VERBS = re.compile(
    r"(?i)\b(?:implement|build|fix|develop|releas|deploy|migrat|refactor|ship)"
)
_NEGATION = re.compile(
    r"(?i)(?:\b(?:not|never|no|without|unlike|instead of|rather than)\b|n['\u2019]t\b)"
    r"[^.,;|]{0,60}$"
)
_ABOUT_OUTPUT = re.compile(r"output|art[ei]fact|deliver|results|structure|layout|hand ?off")
_SEVERITY = re.compile(rf"(?i)(?<![\w-])({'|'.join(SEVERITIES)})(?![\w-])")
_ENUM = re.compile(r"\b(?:enum|class|type) +\w*(?:Finding\w*|Issue\w*)Category\b")
_VARIANT = re.compile(r"""[\s|]*["']?((?<=["'])\w+|[A-Z]\w+)["']?(?:\(\w+\))?\s*(?:[,;=|#/:]|$)""")
_NAME = r"[A-Za-z][\w-]*(?:\([\w ]+\))?"
_IN_A_SENTENCE = re.compile(rf"(?<=`){_NAME}(?=`)|\b(?:[A-Z][a-z]+){{2,}}\b|\b[A-Z]+_[A-Z_]+\b")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +(.+)")
_INLINE_LIST = re.compile(r"(?i)\W*(?:(?:finding|issue) )?categories\W*?:\W*(\w.*)")


_STEP = re.compile(r"(?i)(phase|stage|step|part) +(\d+|[A-Z]\b|[IVX]+\b)\W*(.*)")
_PROCESS_WORDS = re.compile(
    r"\b(?:process|procedure|phases|stages|steps|flow|execution|how it \w+)\b"
)
_PROCESS_TITLE = re.compile(
    r"(?:\w+ )?(?:process|procedure|phases|stages|steps|flow|checklist|instructions)(?: \w+)?"
    r"|(?:the )?workflow|step by step.*|how (?:it|to|we) .*"
)
_ROLES_TITLE = re.compile(r"\b(?:roles|personas|participants|actors|who does what)\b")
_ROLE_LINE = re.compile(r"(?i)\W*role\W*?:\W*(\w.*)")
_STEP_ITEM = re.compile(r"\d+[.)] +(.+)")
_ROW = re.compile(r"\| *(?:(?i:phase|step|stage) )?\d+\W*\| *+([^|]+)\|.*")
_FILLER = {"the", "a", "an", "and", "of", "instance", "phase", "step", "stage"}


@dataclass(frozen=True)
class ProsePart:
    """A step or a role, with the lines that describe it."""

    name: str
    lines: Sequence[Line]

    @property
    def id(self) -> str:
        words = re.findall(r"[^\W_]+", re.sub(r"\([^()]*\)", "", self.name).lower())
        return "_".join([word for word in words if word not in _FILLER][:3])[:50]


class Prose:
    def __init__(self, name: str, text: str, contract: Contract) -> None:
        self.name = name
        self.contract = contract
        self.root = _outline(text)
        self.history = self._with_title(contract.headings.history, self.root.walk())
        past = {section for top in self.history for section in top.walk()}
        self.sections = [section for section in self.root.walk() if section not in past]
        self.lines = [line for section in self.sections for line in section.own]

    @functools.cached_property
    def profile(self) -> Profile:
        stated = self.header_value(r"(?:workflow[ _])?contract(?:[ _]version)?")
        version = stated and re.fullmatch(
            r"(?i)(?:v|version )?(\d+(?:\.\d+)*)(?: .*)?", stated.text
        )
        written_for, line = (version[1], stated.number) if stated and version else (None, 1)
        return Profile(self.kind, self.categories, written_for, line, self.sections)

    @functools.cached_property
    def kind(self) -> str:
        for key in ("category", "kind", r"(?:workflow[ _])?type"):
            said = stated.text.lower() if (stated := self.header_value(key)) else ""
            places = {k: m.start() for k, words in _KINDS.items() if (m := re.search(words, said))}
            if places:
                return min(places, key=places.__getitem__)
        if own := next(filter(None, (_KIND_SENTENCE.search(x.text) for x in self.lines)), None):
            return own[1].lower()
        for kind, file in self.contract.outputs.items():
            if self.listing(file):
                return kind
        purpose = self.header_value("purpose|summary|description|goal")
        for words in (self.name.replace("_", " "), self.title, purpose.text if purpose else ""):
            looks, changes = _ANALYSIS_VERBS.search(words), _IMPLEMENTATION_VERBS.search(words)
            if looks or changes:
                is_first = looks and (not changes or looks.start() < changes.start())
                return "analysis" if is_first else "implementation"
        return "analysis" if self.categories else "implementation"

    @property
    def title(self) -> str:
        return self.sections[1].name if self.sections[1:] else ""

    def header_value(self, key: str) -> Line | None:
        """Find a value in the header, as in `**Version:** 1.2`, a table's row or front matter."""
        pattern = re.compile(rf"(?i)[\s>*_|-]*(?:{key})[*_ ]*[:|][\s*_\"'`]*(\S.*)")
        for line in self.lines[:_HEADER_LINES]:
            if not line.depth and (match := pattern.fullmatch(line.text)):
                return Line(line.number, match[1].rstrip(" *_|\"'`"))
        return None

    @functools.cached_property
    def output_sections(self) -> list[Section]:
        """The workflow's output sections, main one first, without those of single phases."""
        found = self._with_title(self.contract.headings.output, self.sections)
        own = (
            s for s in found if not any(re.match(r"(phase|step) ", a.title) for a in s.lineage())
        )
        return sorted((s for s in own if s.level < LABEL), key=lambda section: section.level)

    def mentions(self, file: str, lines: Iterable[Line] | None = None) -> list[Line]:
        """The lines that mention `file`, except those that say it is not written."""
        return [
            line
            for line in (self.lines if lines is None else lines)
            if file in line.text.lower().replace("\\_", "_")
            if not _NEGATION.search(line.text.lower().partition(file[:8])[0][-80:])
        ]

    def listing(self, file: str) -> list[Line]:
        """The lines that mention `file` in the sections about output."""
        main = set(self.output_sections)
        return [
            line
            for section in self.sections
            for line in self.mentions(file, section.own)
            if any(
                above in main or (above.level > 1 and _ABOUT_OUTPUT.search(above.title))
                for above in section.lineage()
            )
            or file in section.heading
        ]

    @functools.cached_property
    def categories(self) -> list[Category]:
        sections = self._with_title(self.contract.headings.categories, self.sections)
        found = [category for section in sections for category in _categories_in_section(section)]
        distinct: dict[str, Category] = {}
        for category in found or _categories_in_text(self.lines):
            distinct.setdefault(category_key(category.name), category)
        rating = [*sections, *(s for s in self.sections if "severit" in s.title)]
        lines = [*(x for s in rating for x in s.own), *(x for x in self.lines if not x.depth)]
        rated = [
            (category_key(clause), severity)
            for line in lines
            for clause in ([line.text] if _severity(line.text) else re.split("[,;.]", line.text))
            if (severity := _severity(clause))
        ]
        return [
            Category(c.name, c.line, c.severity or next((s for t, s in rated if key in t), None))
            for key, c in list(distinct.items())[:_MAX_CATEGORIES]
        ]

    @staticmethod
    def _with_title(patterns: Sequence[str], sections: Iterable[Section]) -> list[Section]:
        titles = ((section, section.title) for section in sections)
        return [
            s for s, title in titles if any(user_regex.fullmatch(p, title, re.I) for p in patterns)
        ]


_outline = functools.lru_cache(maxsize=64)(markdown.outline)


def find_steps(prose: Prose) -> list[ProsePart]:
    """Find the steps. Among numbered series, prefer a process heading, then the most text."""
    sections = [s for s in prose.sections if not any("example" in a.title for a in s.lineage())]

    def rank(series: list[Section]) -> tuple[bool, bool, int]:
        above = [section for section in series[0].lineage() if section.level > 1][1:]
        is_main = not above or any(_PROCESS_WORDS.search(section.title) for section in above)
        return is_main, series[0].level < LABEL, sum(len(section.lines) for section in series)

    named = max((s for s in _series(sections) if s[1:]), key=rank, default=[])
    if not (named and rank(named)[0]):
        for section in (s for s in sections if _PROCESS_TITLE.fullmatch(s.title)):
            if (listed := _steps_in_section(section))[1:]:
                return listed
        # Several roles are the steps, in turn. A numbered series is then about something else.
        if (parts := find_roles(prose))[1:]:
            return parts
    return [ProsePart(_STEP.sub(r"\3", s.name) or s.name.replace(" ", ""), s.lines) for s in named]


def find_roles(prose: Prose) -> list[ProsePart]:
    found = [
        ProsePart(re.sub(r"(?i)^role: *", "", section.name), section.lines)
        for above in prose.sections
        for section in _described_roles(above)
        if section.level < LABEL
    ]
    for section in (s for s in prose.sections if _ROLES_TITLE.search(s.title) and not found):
        rows = [line for line in section.own if line.text.startswith("|")][2:]
        for line in rows or section.own[1:]:
            if named := re.match(r"[-*+|] \W*(\w[\w ]{0,30})\W*[-:|\u2013\u2014]", line.text):
                found.append(ProsePart(named[1].strip(), [line]))
    return list({role.id: role for role in found if role.id}.values())


def describe_role(role: ProsePart) -> str:
    stated = (match[1] for x in role.lines[1:] if (match := _ROLE_LINE.fullmatch(x.text)))
    title = role.id.replace("_", " ").title()
    return f"You are the {title}" + "".join(f": {said.rstrip('.')}" for said in [*stated][:1]) + "."


def _categories_in_section(section: Section) -> list[Category]:
    """The section's categories, from the first common layout that gives any."""
    lines = section.own[1:]
    for layout in (_rows(lines), _variants(lines), _subsections(section), _items(lines)):
        if found := list(layout):
            return found
    named = ((line, _IN_A_SENTENCE.findall(line.text)) for line in lines if not line.depth)
    return [Category(name, line.number) for line, names in named for name in names]


def _categories_in_text(lines: Sequence[Line]) -> list[Category]:
    for at, line in enumerate(lines):
        if line.depth and _ENUM.search(line.text):
            block = lines[at + 1 : at + _MAX_CATEGORIES]
            end = next((n for n, x in enumerate(block) if re.match(r"\s*[}`~]", x.text)), None)
            return list(_variants(block[:end]))
        if not line.depth and (listed := _INLINE_LIST.fullmatch(line.text)):
            names = filter(None, map(_name, re.split(r",? and |[,|]", listed[1])))
            return [Category(name, line.number) for name in names]
    return []


def _variants(lines: Sequence[Line]) -> Iterator[Category]:
    for line in lines:
        if line.depth and (variant := _VARIANT.match(line.text)):
            yield Category(variant[1], line.number, _severity(line.text))


def _rows(lines: Sequence[Line]) -> Iterator[Category]:
    column, above = None, [""]
    for line in lines:
        cells = [cell.strip() for cell in line.text.strip().strip("|").split("|")]
        if "|" not in line.text or line.depth:
            column = None
        elif not line.text.strip("|-: \t"):
            named = (n for n, cell in enumerate(above) if re.search("(?i)categor|type|name", cell))
            column = next(named, 0)
        elif column is not None and cells[column:] and (name := _name(cells[column])):
            alone = (cell for cell in cells if len(cell) < 20)
            severity = next(filter(None, map(_severity, alone)), None)
            yield Category(name, line.number, severity)
        above = cells


def _subsections(section: Section) -> Iterator[Category]:
    for child in section.children:
        coded = re.search(r"[(`]([A-Z][a-z]+[A-Z]\w*|[A-Z]+_[A-Z_]+)[)`]", child.heading)
        if name := coded[1] if coded else _name(child.name):
            rated = (line.text for line in child.own if "severity" in line.text.lower())
            yield Category(name, child.line, _severity(" ".join([child.heading, *rated])))


def _items(lines: Sequence[Line]) -> Iterator[Category]:
    for line in lines:
        if (item := _ITEM.fullmatch(line.text)) and (name := _name(item[1])):
            yield Category(name, line.number, _severity(line.text))


def _name(text: str) -> str | None:
    """The few words that open a cell or an item, before any explanation."""
    opening = re.split(r"(?<=\S)(?:\*\*|`)| [-\u2013\u2014\u2192(=]|[:.,]", text.strip("*` ")[:200])
    name = opening[0].strip()
    is_name = re.fullmatch(rf"{_NAME}(?: [\w-]+){{0,3}}", name)
    return name if is_name and name.upper() not in SEVERITIES else None


def _severity(text: str) -> str | None:
    """The severity, if the text names just one. Capitals win over "high" as a plain word."""
    words = _SEVERITY.findall(text)
    named = {word for word in words if word.isupper()} or {word.upper() for word in words}
    return named.pop() if len(named) == 1 else None


def _described_roles(section: Section) -> list[Section]:
    if section.title.startswith("role "):
        return [section]
    children = section.children if _ROLES_TITLE.search(section.title) else []
    # Skip the subsections that have no role line, as they are about other topics.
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


def _steps_in_section(section: Section) -> list[ProsePart]:
    """The section's subsections, or the items of its numbered list or table."""
    if section.level > 1 and section.children[1:] and not re.search(r"\bflow", section.title):
        return [ProsePart(child.name, child.lines) for child in section.children]
    items: list[tuple[str, list[Line]]] = []
    for line in section.own:
        if not line.depth and (
            item := _STEP_ITEM.fullmatch(line.text) or _ROW.fullmatch(line.text)
        ):
            items.append((re.split(r"\*\*|[:.,]| - ", item[1].strip("* "))[0], []))
        if items:
            items[-1][1].append(line)
    return [ProsePart(*item) for item in items]
