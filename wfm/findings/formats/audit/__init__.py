"""Markdown audits as agents write them: a finding for each heading, list item or table row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from wfm import markdown
from wfm.findings.formats import agent
from wfm.findings.formats.audit import fixes, outline
from wfm.findings.formats.audit.outline import Field, Kind, Section
from wfm.findings.formats.audit.places import Place, is_only_a_place, lines_in, places_in
from wfm.findings.formats.base import TooLargeError, severity_in
from wfm.findings.model import Finding, Malformed, Notice, Severity
from wfm.text import count, join_first, one_line

MAX_CHARACTERS = 2_000_000
MAX_LINES = 50_000
_MAX_TITLE = 160
_MARKUP = re.compile(r"(?m)^(?:#{2,6} +\S|\W{0,6}(?:\d+\. )?\*\*[^*\n]+\*\*|\|[-:| ]+\|)")
_PRAISE = re.compile(
    r"\b(?:strengths?|positives?|praise|(?:done|works?|working|went) well|what s good|highlights"
    r"|good (?:practices|patterns|things|parts)|no (?:\w+ )?(?:issues|findings)|non issues"
    r"|(?:files?|areas?) reviewed|reviewed files|methodology|contents)\b|^(?:scope|good|pros)$"
)
_RECAP = re.compile(
    r"\b(?:summary|overview|conclusions?|verdict|next steps|roadmap|action (?:plan|items)|checklist"
    r"|(?:fix|priority|remediation) (?:order|plan|matrix|list)|prioriti[sz]ed \w+|priorities"
    r"|recommended (?:actions|order)|top \d+|metrics|statistics|overall \w+)(?: \w+){0,2}$"
)
_LIST_OF_FINDINGS = re.compile(
    r"\b(?:findings|issues|bugs|problems|concerns|warnings|vulnerabilities|weaknesses|defects|gaps"
    r"|nits|nitpicks|suggestions|blockers|risks|smells|(?:must|should) fix)\b"
)
_LEVEL = re.compile(r"(\w+)(?: (?:priority|severity|risk|impact))?(?: \w+s)?(?: \d+)?")
_TAG = re.compile(r"[\[(]([^()\[\]]{2,20})[\])]|\b([A-Z]{3,}|P\d)\b|^\W*(\w+)\W{0,2}:")
_TAG_AT_AN_END = re.compile(r"^(?:\[\w+\]|[A-Z\d]+(?::| [-\u2013\u2014]+ ))| [\[(]\w+[\])]$")
_CLOSED = re.compile(
    r"^\W*~~|^\[[xX]\]|\b(?:FIXED|RESOLVED)\b"
    r"|[\[(✅]\W{0,3}(?i:fixed|resolved|done|false positive)(?: in \S+)? ?(?:[\])]|$)"
)
_STILL_OPEN = re.compile(r"\b(?:not|partial\w*|be)\b", re.IGNORECASE)
_CLOSED_LIST = re.compile(
    r"(?:\w+ )?(?:fixed|resolved|dismissed|rejected|refuted|won t fix|not bugs|false positives?"
    r"|fix(?:es)? applied)(?: \w+s)?"
)
_NOTHING = re.compile(r"(?:none|n a|nothing|no (?:issues|findings))(?: found| identified)?")
_TELLING = {Kind.PROBLEM, Kind.FIX, Kind.BEFORE, Kind.AFTER}
_KEYS = {
    Kind.SEVERITY: "severity",
    Kind.CONFIDENCE: "confidence",
    Kind.CATEGORY: "category",
    Kind.STATUS: "status",
}


@dataclass(frozen=True)
class _Context:
    """What the headings above a section say of it."""

    headings: tuple[str, ...] = ()
    place: Place | None = None
    severity: Severity | None = None
    status: str | None = None
    lists_findings: bool = False
    is_recap: bool = False

    def under(self, title: str, fields: list[Field]) -> "_Context":
        name, level = _name(title), _LEVEL.fullmatch(_name(title))
        severity = severity_in(level[1].removesuffix("s")) if level else None
        stated = [f.prose for f in fields if f.kind is Kind.PLACE]
        places = places_in("\n".join(stated)) or places_in(title)
        return _Context(
            (*self.headings, title) if title else self.headings,
            (Place(places[0].path) if len(places) == 1 else None) if places else self.place,
            severity or self.severity,
            f"closed ({name})" if _CLOSED_LIST.fullmatch(name) else self.status,
            bool(severity or _LIST_OF_FINDINGS.search(name) or is_only_a_place(title)),
            self.is_recap or bool(_RECAP.search(name)),
        )


@dataclass(frozen=True)
class _Found:
    section: Section
    fields: list[Field]
    context: _Context


def recognises(document: Any) -> bool:
    """Whether a text has Markdown's markup. It is an audit only if `read` finds a finding."""
    return isinstance(document, str) and bool(_MARKUP.search(document))


def read(document: Any) -> Iterator[Finding | Malformed]:
    if len(document) > MAX_CHARACTERS:
        raise TooLargeError(f"a Markdown audit may have {MAX_CHARACTERS:,} characters at most")
    if len(re.findall(r"\S.*", document)) > MAX_LINES:
        raise TooLargeError(f"a Markdown audit may have {MAX_LINES:,} lines of text at most")
    entries = list(_walk(outline.parse(document), _Context()))
    found = [entry for entry in entries if isinstance(entry, _Found)]
    # A summary or an action plan repeats the findings, unless it is all that there is.
    taken = [entry for entry in found if not entry.context.is_recap or _is_full(entry)] or found
    yield from map(_finding, taken)
    left = [entry for entry in entries if isinstance(entry, str)]
    ids = set(map(id, taken))
    left += [_last_heading(entry) for entry in found if id(entry) not in ids]
    if names := [f'"{one_line(_plain(title), 40)}"' for title in dict.fromkeys(left)]:
        yield Notice(count(len(names), "section"), f"not read as findings: {join_first(names, 12)}")


def _last_heading(entry: _Found) -> str:
    is_item = entry.section.level == outline.ITEM and entry.context.headings
    return entry.context.headings[-1] if is_item else entry.section.title


def _is_full(entry: _Found) -> bool:
    """Whether it says more than a summary's line would."""
    kinds = {field.kind for field in entry.fields}
    is_section = entry.section.level < outline.ITEM and kinds >= {Kind.PLACE, Kind.PROBLEM}
    return is_section or any(f.codes for f in entry.fields if f.kind in (Kind.FIX, Kind.AFTER))


def _walk(section: Section, above: _Context) -> Iterator[_Found | str]:
    """The findings in a section, and the titles of the parts that hold none."""
    fields = outline.fields(section, with_lists=False)
    inside = above.under(section.title, fields)
    is_praise = section.level > 1 and not outline.has_id(section.title)
    is_praise = is_praise and bool(_PRAISE.search(_name(section.title)))
    if section.level == 1:  # The title of the whole audit may be "Review summary".
        inside = replace(inside, is_recap=False)
    if is_praise and not {field.kind for field in fields} & _TELLING:
        yield section.title
        return
    children = section.children
    if _is_finding(section, fields, above, inside):
        children = [child for child in children if _has_own_fields(child)]
        parts = [child for child in section.children if not _has_own_fields(child)]
        whole = outline.fields(section) + [field for part in parts for field in _as_other(part)]
        context = replace(above, is_recap=above.is_recap or _is_recap(section, inside))
        yield from (_Found(section, each, context) for each in _split_at_repeats(whole))
    elif items := list(_listed(section, inside)):
        yield from items
    elif section.level > 1 or not children:
        if any(field.codes or field.prose for field in outline.fields(section)):
            yield section.title or "the text"
    elif any(place.first for f in outline.fields(section) for place in places_in(f.prose)):
        yield section.title or "the introduction"
    for child in children:
        yield from _walk(child, inside)


def _is_recap(section: Section, inside: _Context) -> bool:
    """A finding may be about a summary, so only a short title makes it one."""
    return inside.is_recap and len(_name(section.title).split()) <= 3


def _is_finding(section: Section, fields: list[Field], above: _Context, inside: _Context) -> bool:
    kinds = {field.kind for field in fields}
    has_patch = any(fixes.is_patch(code) for field in fields for code in field.codes)
    if section.level <= 1:
        return bool(kinds & _TELLING and Kind.PLACE in kinds) or has_patch
    is_leaf = bool(section.blocks and not section.children)
    if has_patch or kinds & _TELLING - {Kind.FIX} or (is_leaf and outline.has_id(section.title)):
        return True
    is_flat = is_leaf and not any(isinstance(block, list) for block in section.blocks)
    if inside.lists_findings and not (is_flat or kinds & {Kind.PLACE, Kind.SEVERITY}):
        return False
    if Kind.FIX in kinds:
        return True
    if kinds & {Kind.PLACE, Kind.LINES, Kind.SEVERITY}:
        return not any(_has_own_fields(c) or _is_numbered(c) for c in section.children)
    return is_leaf and _is_unlabelled_finding(section, fields, above)


def _is_unlabelled_finding(section: Section, fields: list[Field], above: _Context) -> bool:
    if any(_mostly_name_lines(block) for block in section.blocks if isinstance(block, list)):
        return above.lists_findings and _is_numbered(section)
    if any(place.first for place in _mentioned(section.title, fields)):
        return True
    whole = outline.fields(section)  # In any language, a numbered section about some code is one.
    is_about_code = _mentioned(section.title, whole) or any(field.codes for field in whole)
    is_numbered = section.level > 2 and _is_numbered(section)
    is_listed = above.lists_findings and (section.level > 2 or _is_numbered(section))
    return bool(is_numbered and is_about_code) or is_listed


def _is_numbered(section: Section) -> bool:
    return bool(outline.NUMBER.match(section.title))


def _has_own_fields(section: Section) -> bool:
    kinds = {field.kind for field in outline.fields(section, with_lists=False)}
    return bool(kinds & {*_TELLING, Kind.PLACE}) or any(map(_has_own_fields, section.children))


def _as_other(section: Section) -> list[Field]:
    """A finding's subsection, as fields. Its code makes the finding's fix one of several blocks."""
    content = [part for field in outline.fields(section) for part in (field.label, *field.content)]
    own = Field(Kind.TEXT, "", [section.title, *filter(None, content)])
    return [own, *(field for child in section.children for field in _as_other(child))]


def _split_at_repeats(fields: list[Field]) -> list[list[Field]]:
    """Findings under one heading, each of which begins with the same label and has its own fix."""
    first = next((f.kind for f in fields if f.kind in (Kind.PLACE, Kind.PROBLEM)), None)
    starts = [at for at, field in enumerate(fields) if field.kind is first][1:]
    parts = [fields[a:b] for a, b in zip([0, *starts], [*starts, len(fields)], strict=True)]
    are_whole = all(any(f.kind in (Kind.FIX, Kind.AFTER) for f in part) for part in parts)
    return parts if are_whole else [fields]


def _listed(section: Section, inside: _Context) -> Iterator[_Found | str]:
    """The items of those of a section's lists and tables that hold findings."""
    caption, found, others = "", list[_Found](), list[str]()
    for block in section.blocks:
        if isinstance(block, str):
            caption = block if re.fullmatch(r"\W*\*\*[^*]+\*\*\W*|[^.]{1,40}:", block) else ""
        elif isinstance(block, list) and not outline.is_list_of_fields(block):
            context = inside.under(caption, []) if caption else inside
            is_named = context.lists_findings or inside.lists_findings
            if not _PRAISE.search(_name(caption)) and _are_findings(block, is_named=is_named):
                found += (
                    _Found(item, outline.fields(item), context) for item in block if item.blocks
                )
            else:
                others.append(f"{section.title}: {caption}" if caption else section.title)
    prose = (block for block in section.blocks if isinstance(block, str))
    if any(place.first for line in prose for place in places_in(line)):
        others.append(f"{section.title}: its paragraphs")
    return iter([*found, *others] if found else ())


def _are_findings(items: list[Section], *, is_named: bool) -> bool:
    kinds = {field.kind for item in items for field in outline.fields(item)}
    if any(item.title for item in items):  # A table.
        is_placed = Kind.PLACE in kinds or Kind.SEVERITY in kinds or Kind.FIX in kinds
        return Kind.PROBLEM in kinds and (is_placed or is_named)
    words = [_name(" ".join(field.prose for field in outline.fields(item))) for item in items]
    if all(map(_NOTHING.fullmatch, words)):
        return False
    return is_named or bool(kinds & _TELLING) or _mostly_name_lines(items)


def _mostly_name_lines(items: list[Section]) -> bool:
    placed = [any(p.first for p in _mentioned(i.title, outline.fields(i))) for i in items]
    return 2 * sum(placed) > len(placed)


def _mentioned(title: str, fields: list[Field]) -> list[Place]:
    return places_in("\n".join([title, *(f"{field.label} {field.prose}" for field in fields)]))


def _places(title: str, fields: list[Field], context: _Context) -> list[Place]:
    """The files that a finding is about, from the most explicit source that names any."""
    stated = "\n".join(field.prose for field in fields if field.kind is Kind.PLACE)
    labels = "\n".join(field.label for field in fields)
    captions = [p for field in fields for code in field.codes for p in fixes.place_in_comment(code)]
    problem = [field for field in fields if field.kind not in (Kind.FIX, Kind.AFTER)]
    mentioned = _mentioned("", problem)
    places = places_in(stated) or places_in(labels) or places_in(title) or captions[:1]
    places = places or [place for place in mentioned if place.first]
    places = places or ([context.place] if context.place else [] if mentioned[1:] else mentioned)
    if not places:
        return []
    first = places[0]
    first = next((p for p in mentioned if p.path.endswith(f"/{first.path}")), first)
    if context.place and context.place.path.endswith(f"/{first.path}"):
        first = first._replace(path=context.place.path)
    if not first.first:
        given = (f"line {field.prose}" for field in fields if field.kind is Kind.LINES)
        first = Place(first.path, *lines_in("\n".join([*given, stated, title, labels])))
    return [first, *(p for p in places[1:] if not first.path.endswith(f"/{p.path}"))]


def _finding(found: _Found) -> Finding | Malformed:
    section, fields, context = found.section, found.fields, found.context
    heading = section.title or _opening(fields) or _last_heading(found)
    places, number = _places(heading, fields, context), outline.NUMBER.match(heading)
    said = [field for field in fields if field.kind in (Kind.PROBLEM, Kind.TEXT)]
    if not section.title and fields and fields[0].kind is Kind.OTHER:  # Its label is the title.
        said.insert(0, fields[0])
    description = "\n".join(filter(None, (field.prose for field in said)))
    title = _plain(heading[number.end() if number else 0 :])
    title = _plain(_TAG_AT_AN_END.sub(lambda tag: "" if severity_in(tag[0]) else tag[0], title))
    if not title or is_only_a_place(title):
        title = _plain(description) or title or heading
    tags = (severity_in(tag) for found in _TAG.findall(heading) for tag in found if tag)
    labels = map(_name, (field.label for field in fields))
    is_closed = _CLOSED.search(heading) and not _STILL_OPEN.search(heading)
    entry: dict[str, Any] = {
        "id": number and (number["id"] or number["dashed"]),
        "title": one_line(title, _MAX_TITLE),
        "description": description,
        "severity": next(filter(None, tags), context.severity),
        "status": "fixed" if is_closed or "fix applied" in labels else context.status,
        "related_files": [place.path for place in places[1:]],
    }
    entry |= {_KEYS[f.kind]: _plain(f.prose) for f in reversed(fields) if f.kind in _KEYS}
    if given := next((_plain(f.prose) for f in fields if f.kind is Kind.ID), None):
        entry["id"] = given if re.fullmatch(r"[A-Za-z][\w.-]*\d", given) else None
    if places:
        entry |= dict(zip(("file_path", "line_start", "line_end"), places[0], strict=True))
    stated = (f"line {f.prose}" for f in fields if f.kind in (Kind.PLACE, Kind.LINES))
    where = "\n".join([heading, *stated])
    finding = agent.read_one(entry, f"line {section.line}")
    if isinstance(finding, Malformed):
        return finding
    others = {"other_fields": tuple(_other_fields(found))}
    return finding.model_copy(update=fixes.fix_of(fields, places, where) | others)


def _other_fields(found: _Found) -> Iterator[tuple[str, str]]:
    """All that the finding's own fields lack. Labels never become keys such as `verify_command`."""
    for field in found.fields:
        if field.kind in (Kind.OTHER, Kind.PLACE, Kind.LINES, Kind.STATUS):
            yield field.label, fixes.as_markdown(field)
        elif field.kind in (Kind.PROBLEM, Kind.TEXT):
            yield from (("code", code.text) for code in field.codes)
        elif field.kind is Kind.BEFORE and field.prose:
            yield field.label, field.prose
    if found.context.headings:
        yield "section", " > ".join(found.context.headings)


def _opening(fields: list[Field]) -> str:
    """An item's title: its words in bold, or else its first line."""
    if not fields:
        return ""
    first = fields[0]
    line = first.prose.partition("\n")[0]
    if first.kind is Kind.OTHER:
        return first.label if len(first.label.split()) > 2 or not line else f"{first.label}: {line}"
    bold = re.match(r"\W{0,4}\*\*(.+?)\*\*", line)
    return bold[1] if bold and len(bold[1].split()) > 2 else line


def _plain(text: str) -> str:
    """Text without bold marks, links, and the emoji that it begins with."""
    text = re.sub(r"\[([^\[\]\n]{1,200})\]\([^()\s]*\)", r"\1", text.replace("**", ""))
    return re.sub(r"^(?:\[[ xX]\]|[^\w`\[(\"'.@/-])+", "", text).strip()


def _name(title: str) -> str:
    """A heading's words, in lower case and without its number."""
    number = outline.NUMBER.match(title)
    return markdown.title_of(title[number.end() if number else 0 :][:200])
