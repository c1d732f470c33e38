"""Measures how well a report's findings fit one version of a file. It does no I/O.

Each finding implies expectations: its positions exist and fall between tokens, its fix keeps the
brackets balanced, and the names in its message and in its fix appear at its position. No single
expectation holds for every rule of every scanner, so versions are compared by how many they meet.
Git may lack the scanned version, so the lines above and below a finding are compared too.
"""

import bisect
import copy
import enum
import functools
import itertools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import tree_sitter

from wfm.findings.edits import quotes
from wfm.findings.edits.positions import (
    LineIndex,
    Lines,
    Offsets,
    OutOfRangeError,
    PositionUnits,
    Quote,
    ScannedText,
    Span,
    index_lines,
    to_bytes,
)
from wfm.findings.model import Edit, Finding
from wfm.languages import syntax
from wfm.text import with_lf

_WORD = re.compile(rb"\w+")
_INSIDE_A_WORD = re.compile(rb"(?<=\w)(?<!\\\w)\w")
_NAMED = re.compile(rb"`([^`]+)`|(?<!\w)'([^']+)'|\"([^\"]+)\"")
_STRING = re.compile(rb"\"[^\"\n]*\"|'[^'\n]*'")
_STRING_OR_COMMENT = re.compile(_STRING.pattern + rb"|(?<!\S)(?:#|//)[^\n]*")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:#|//|\r|\n|\Z)")
_SHIFTS = [lines * sign for lines in range(1, 6) for sign in (1, -1)]
_CLEAR_LEAD = 3
"""One version is better than another if it wins more than this many claims for each it loses."""
_NEIGHBOURS = 2
_WITNESSES = (3, 24)
"""How many findings on each side help to place a finding: a few, or more amid lookalikes."""
_KEPT_PER_LOST = 6
"""A fix that keeps more words than this for each that it drops is a rewrite."""
_STRINGS = {"string", "template_string", "string_literal", "interpreted_string_literal"}
_PROSE = (".txt", ".md", ".rst")
_USUAL_NEWLINES = {"\r\n", "\n", "\r"}


class Match(enum.Enum):
    CONFIRMED = enum.auto()
    POSSIBLE = enum.auto()
    DOUBTFUL = enum.auto()


class _Checked(NamedTuple):
    verdict: Match
    held: frozenset[Hashable] = frozenset()


class Expectations:
    """What one finding says about one file."""

    def __init__(self, finding: Finding, path: str) -> None:
        self.edits = [e for e in finding.edits if isinstance(e, Edit) and e.path == path]
        self.language = syntax.language_of(path)
        self.is_prose = path.lower().endswith(_PROSE)
        is_own_file = path == finding.file_path
        self.region = finding.region if is_own_file else None
        self._message = finding.title if is_own_file else ""

    @functools.cached_property
    def lines(self) -> range | None:
        """Two versions that are alike in these lines fit it equally."""
        spans = [*(edit.span for edit in self.edits), *([self.region] if self.region else [])]
        read = list(filter(None, map(lines_read, spans)))
        if not read or len(read) < len(spans) or any(edit.quote for edit in self.edits):
            return None
        return range(min(r.start for r in read), max(r.stop for r in read))

    @property
    def has_columns(self) -> bool:
        """Whether its fix is given by line and column alone."""
        return bool(self.edits) and all(
            isinstance(edit.span, Lines) and edit.span.end_column and not edit.quote
            for edit in self.edits
        )

    def shifted(self, lines: int) -> "Expectations":
        """The same claims about code that is so many lines further down."""

        def move(span: Span | None) -> Span | None:
            if not isinstance(span, Lines):
                return span
            first, last = span.start_line + lines, span.end_line + lines
            return Lines(span.counting, first, span.start_column, last, span.end_column)

        moved = copy.copy(self)
        vars(moved).pop("lines", None)
        moved.edits = [replace(edit, span=move(edit.span)) for edit in self.edits]
        moved.region = move(self.region)
        return moved

    @functools.cached_property
    def new(self) -> list[bytes]:
        return [e.new if isinstance(e.new, bytes) else to_bytes(e.new) for e in self.edits]

    @functools.cached_property
    def new_words(self) -> set[bytes]:
        return _words(b" ".join(self.new))

    @functools.cached_property
    def names(self) -> set[bytes]:
        """Less those that the fix brings in, which the scanned code need not have."""
        named = _NAMED.findall(self._message.encode(errors="replace"))
        return _words(b" ".join(b"".join(groups) for groups in named)) - self.new_words


@dataclass
class Fit:
    data: bytes
    checks: list[_Checked]
    """One for each finding, in the order of their lines."""

    @functools.cached_property
    def verdicts(self) -> list[Match]:
        return [check.verdict for check in self.checks]

    @property
    def doubts(self) -> int:
        return self.verdicts.count(Match.DOUBTFUL)

    @property
    def is_confirmed(self) -> bool:
        return self.verdicts.count(Match.CONFIRMED) > _CLEAR_LEAD * self.doubts

    def beats(self, other: "Fit") -> bool:
        return _beats(self.checks, other.checks)

    def verdict_around(self, number: int) -> Match:
        """A finding that shows little by itself is judged by the nearest that show more."""
        if self.verdicts[number] is Match.DOUBTFUL:
            return Match.DOUBTFUL
        at = bisect.bisect_left(self._telling, number)
        stop = at + _NEIGHBOURS + (self.verdicts[number] is Match.CONFIRMED)
        near = [self.verdicts[n] for n in self._telling[max(at - _NEIGHBOURS, 0) : stop]]
        if not near:
            return Match.POSSIBLE
        is_outweighed = near.count(Match.CONFIRMED) >= 2 * near.count(Match.DOUBTFUL)
        return Match.CONFIRMED if is_outweighed else Match.DOUBTFUL

    @functools.cached_property
    def _telling(self) -> list[int]:
        return [n for n, verdict in enumerate(self.verdicts) if verdict is not Match.POSSIBLE]


def _beats(checks: Sequence[_Checked], others: Sequence[_Checked]) -> bool:
    return sum(_lead(a, b) for a, b in zip(checks, others, strict=True) if a is not b) > 0


def _lead(check: _Checked, other: _Checked) -> int:
    """The expectations that only `check` meets, less a penalty for those that only `other` does."""
    return len(check.held - other.held) - _CLEAR_LEAD * len(other.held - check.held)


class Alignment:
    """Tells a version from one that git may lack, in which the code is a few lines off."""

    def __init__(self, findings: Sequence[Expectations], fit: Fit) -> None:
        self._findings = findings
        self._fit = fit
        self._version = _ParsedVersion(fit.data)
        self._checked = functools.cache(self._look_up)
        self._lead_over = functools.cache(
            lambda number, shift: _lead(self._checked(number, 0), self._checked(number, shift))
        )
        self._shapes: dict[Hashable, int] = {}
        self._placed = functools.cache(self._shape_and_line)
        self._results: dict[tuple[int, int], _Checked] = {}

    def is_shown(self, number: int) -> bool:
        """Whether a finding and its neighbours fit their own lines better than any nearby."""
        claims = self._findings[number]
        if not claims.has_columns:
            return True
        if self._checked(number, 0).verdict is Match.DOUBTFUL:
            return False
        if any(self._has_moved(number, shift) for shift in _SHIFTS):
            return False
        # Prose has no syntax by which one line would fit better than the next.
        return claims.is_prose or all(self._rules_out(number, shift) for shift in _SHIFTS)

    def _rules_out(self, number: int, shift: int) -> bool:
        for count in _WITNESSES:
            near = range(len(self._findings))[max(number - count, 0) : number + count + 1]
            if sum(map(self._lead_over, near, itertools.repeat(shift))) > 0:
                return True
            if any(c.verdict is Match.DOUBTFUL for c in self._all(near, 0)):
                break
        return False

    def _has_moved(self, number: int, shift: int) -> bool:
        """A line that is added moves the findings below it, while those above still fit."""
        if self._checked(number, shift).verdict is not Match.CONFIRMED:
            return False
        below = range(len(self._findings))[number : number + _WITNESSES[0] + 1]
        return _beats(self._all(below, shift), self._all(below, 0))

    def _all(self, numbers: range, shift: int) -> list[_Checked]:
        return [self._checked(number, shift) for number in numbers]

    def _look_up(self, number: int, shift: int) -> _Checked:
        """Findings that differ only in their line share one result for each line."""
        shape, line = self._placed(number)
        if (key := (shape, line + shift)) not in self._results:
            self._results[key] = self._check(number, shift)
        return self._results[key]

    def _shape_and_line(self, number: int) -> tuple[int, int]:
        claims = self._findings[number]
        line = claims.region.start_line if isinstance(claims.region, Lines) else 0
        at_top = claims.shifted(-line)
        shape = tuple(at_top.edits), at_top.region, frozenset(claims.names)
        return self._shapes.setdefault(shape, len(self._shapes)), line

    def _check(self, number: int, shift: int) -> _Checked:
        claims = self._findings[number].shifted(shift)
        try:
            checked = self._version.check(claims) if shift else self._fit.checks[number]
            return self._version.check_syntax(claims, checked)
        except OutOfRangeError:
            return _Checked(Match.DOUBTFUL)


def measure(findings: Sequence[Expectations], data: bytes, rival: Fit | None = None) -> Fit | None:
    """`None` if the scanner cannot have seen `data`, or if `rival` fits far better."""
    if not _has_room(findings, data):
        return None
    version, checks = _ParsedVersion(data), []
    tolerated = _CLEAR_LEAD * (rival.doubts + 2) if rival else len(findings)
    differing = _differing_lines(data, rival.data) if rival else []
    for number, claims in enumerate(findings):
        try:
            if rival and claims.lines and not any_within(differing, claims.lines):
                checks.append(rival.checks[number])
            else:
                checks.append(version.check(claims))
        except OutOfRangeError:
            return None
        if checks[-1].verdict is Match.DOUBTFUL and (tolerated := tolerated - 1) < 0:
            return None
    return Fit(data, checks)


def lines_read(span: Span | None) -> range | None:
    """The lines, counted from 0, that decide what a span holds. For offsets, all that precede."""
    lines = span.same_as if isinstance(span, Offsets) else span
    if lines is None or not set(lines.counting.newlines) <= _USUAL_NEWLINES:
        return None
    return range(lines.start_line - 1 if lines is span else 0, lines.end_line)


def _differing_lines(one: bytes, other: bytes) -> Sequence[int]:
    if has_lone_cr(one) or has_lone_cr(other):
        return range(max(len(one), len(other)) + 1)
    pairs = itertools.zip_longest(one.split(b"\n"), other.split(b"\n"))
    return [number for number, (a, b) in enumerate(pairs) if a != b]


def has_lone_cr(data: bytes) -> bool:
    """Tools disagree on whether that ends a line, so line numbers cannot be compared."""
    return data.count(b"\r") != data.count(b"\r\n")


def any_within(numbers: Sequence[int], lines: range) -> bool:
    """`numbers` are sorted."""
    at = bisect.bisect_left(numbers, lines.start)
    return at < len(numbers) and numbers[at] < lines.stop


def _has_room(findings: Sequence[Expectations], data: bytes) -> bool:
    """Rules out most versions without decoding them: a line has no more columns than bytes."""
    if has_lone_cr(data):
        return True
    lines = [*data.split(b"\n"), b""]
    return all(
        0 < span.end_line <= len(lines)
        and (span.end_column or 0) - 2 <= len(lines[span.end_line - 1])
        for claims in findings
        for edit in claims.edits
        if isinstance(span := edit.span, Lines) and set(span.counting.newlines) <= _USUAL_NEWLINES
    )


def is_on_its_line(quote: Quote, lines: LineIndex) -> bool:
    text = with_lf(to_bytes(quote.before + quote.old + quote.after))
    first = (quote.line or 1) - 1
    return with_lf(lines.text(first, first + text.count(b"\n") + 1)).startswith(text)


class _ParsedVersion:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._text: Callable[[PositionUnits], ScannedText] = functools.cache(
            functools.partial(ScannedText, data)
        )
        self._tree = functools.cache(functools.partial(syntax.parse, source=data))

    def check(self, claims: Expectations) -> _Checked:
        if claims.edits and all(edit.quote for edit in claims.edits):
            return self._check_quotes(claims.edits)
        ranges = [self._range(edit.span) for edit in claims.edits if edit.span]
        try:
            region = self._range(claims.region) if claims.region else None
        except OutOfRangeError:  # Some tools are careless with a position that no fix uses.
            return _Checked(Match.DOUBTFUL)
        if not (ranges or region):
            return _Checked(Match.POSSIBLE)
        old = [self._data[start:end] for start, end in ranges]
        marked = self._data[slice(*region)] if region else b""
        places = [*ranges, *([region] if region else [])]
        named = claims.names and claims.names & _words(b" ".join(map(self._lines_of, places)))
        if marked.isspace() and any(len(name) == len(marked) for name in claims.names):
            named = set()  # The mark is meant for that name, so others on the line show nothing.
        kept = claims.new_words & _words(b" ".join(old))
        # A named word may be edited inside, as when `elif` becomes `if` or a spelling is corrected.
        inside = range(*region) if region and marked in claims.names else range(0)
        cuts = [at for r in ranges for at in r if at not in inside and at != inside.stop]
        expected = {
            "is on a line": not any(map(self._is_past_the_last_line, claims.edits)),
            "changes something": not ranges or old != claims.new,
            "edits between tokens": claims.is_prose or not any(map(self._splits, cuts)),
            "marks whole tokens": not region or bool(inside) or self._is_whole_tokens(*region),
            "keeps brackets balanced": any(
                _balance(old, ignored) == _balance(claims.new, ignored)
                for ignored in (_STRING, _STRING_OR_COMMENT)
            ),
            "marks no stray space": not (ranges and _has_stray_space(marked)),
            "loses no name": b"\n" not in marked or not self._loses_a_name(claims, ranges, kept),
            "names its code": bool(named or kept or inside)
            or not self._should_name(claims, marked, old),
        }
        telling = {
            "marks balanced brackets": _balance([marked]) == (0, 0, 0),
            "marks trailing space": bool(
                region and marked.isspace() and self._ends_line(region[1])
            ),
            "ends within a line": not (marked.endswith(b"\n") and _ends_mid_line(claims.region)),
            "edits what it marks": bool(region) and any(set(r) & set(region or ()) for r in ranges),
        }
        held: list[Hashable] = [claim for claim, holds in (expected | telling).items() if holds]
        held += ["exists", *named, *kept, *((name,) for name in claims.names & _words(marked))]
        if not all(expected.values()):
            return _Checked(Match.DOUBTFUL, frozenset(held))
        if kept or inside or claims.names & _words(b" ".join([marked, *old])):
            return _Checked(Match.CONFIRMED, frozenset(held))
        if ranges and region and not self._is_whole_syntax(claims.language, *region):
            return _Checked(Match.DOUBTFUL, frozenset(held))
        return _Checked(Match.POSSIBLE, frozenset(held))

    def check_syntax(self, claims: Expectations, checked: _Checked) -> _Checked:
        """Adds the claims that need a parse, which is too slow for every version of a file."""
        if checked.verdict is Match.DOUBTFUL:
            return _Checked(Match.DOUBTFUL)
        if not claims.region:
            return checked
        start, end = self._range(claims.region)
        ranges = [self._range(edit.span) for edit in claims.edits if edit.span]
        marked, old = self._data[start:end], [self._data[slice(*r)] for r in ranges]
        telling = {
            "ends with its line": bool(_REST_OF_LINE.match(self._data, end)),
            "marks code": bool(marked) and marked == marked.strip(),
            "changes only layout": _without_layout(old) == _without_layout(claims.new),
        }
        if claims.language:
            tree = self._tree(claims.language)
            node = tree.named_descendant_for_byte_range(start, end)
            telling["marks a node"] = bool(node and node.byte_range == (start, end))
            # Only a finding that marks a string, or repeats its words, edits inside it.
            strings = filter(None, (_string_around(tree, at) for r in ranges for at in r))
            is_elsewhere = any(stop <= start or end <= begin for begin, stop in strings)
            if is_elsewhere and checked.verdict is not Match.CONFIRMED:
                return _Checked(Match.DOUBTFUL)
        held = {claim for claim, holds in telling.items() if holds}
        return _Checked(checked.verdict, checked.held | held)

    def _check_quotes(self, edits: Sequence[Edit]) -> _Checked:
        for edit in edits:
            assert edit.quote is not None
            if edit.span:
                in_place = quotes.confirms(self._data, edit.quote, *self._range(edit.span))
            elif edit.quote.whole_lines:
                in_place = is_on_its_line(edit.quote, index_lines(self._data))
            else:  # An agent's line numbers are often a few off.
                in_place = quotes.count(self._data, edit.quote) > 0
            if not in_place:
                found = quotes.count(self._data, edit.quote)
                return _Checked(Match.DOUBTFUL, frozenset(["quoted"] if found else []))
        return _Checked(Match.CONFIRMED, frozenset(["quoted", "in place"]))

    def _range(self, span: Span) -> tuple[int, int]:
        return self._text(span.counting).byte_range(span)

    def _lines_of(self, place: tuple[int, int]) -> bytes:
        start, end = place
        stop = self._data.find(b"\n", max(start, end - 1))
        return self._data[self._data.rfind(b"\n", 0, start) + 1 : stop if stop >= 0 else None]

    def _is_past_the_last_line(self, edit: Edit) -> bool:
        is_whole_line = isinstance(edit.span, Lines) and edit.span.end_column is None
        return bool(
            is_whole_line and edit.span and 0 < len(self._data) == self._range(edit.span)[0]
        )

    def _splits(self, at: int) -> bool:
        return bool(_INSIDE_A_WORD.match(self._data, at))

    def _ends_line(self, at: int) -> bool:
        return self._data[at : at + 1] in b"\r\n"

    def _is_whole_tokens(self, start: int, end: int) -> bool:
        """The part of a line that is too long begins anywhere."""
        return not self._splits(end) and (not self._splits(start) or self._ends_line(end))

    def _is_whole_syntax(self, language: syntax.Language | None, start: int, end: int) -> bool:
        """Whether code of several lines is a node, a run of siblings, or part of one token."""
        marked = self._data[start:end]
        if not language or b"\n" not in marked.strip():
            return True
        start, end = end - len(marked.lstrip()), start + len(marked.rstrip())
        node = self._tree(language).descendant_for_byte_range(start, end)
        if node is None or node.has_error or not node.children:
            return True
        # The grammar counts a comment after a Python block as part of it.
        rests = (self._data[end : c.end_byte] for c in node.children if c.end_byte >= end)
        ends_there = next(rests, b"").lstrip()[:1] in (b"", b"#")
        return ends_there and any(child.start_byte == start for child in node.children)

    def _loses_a_name(
        self, claims: Expectations, ranges: Sequence[tuple[int, int]], kept: set[bytes]
    ) -> bool:
        """A rewrite of several lines keeps their names, but for those that its message gives."""
        for start, end in ranges:
            if not claims.language or self._data.count(b"\n", start, end) < 2:
                continue
            words = _words(self._data[start:end])
            lost = words - kept - claims.names
            if not lost or len(words & kept) <= _KEPT_PER_LOST * len(lost):
                continue
            for word in _WORD.finditer(self._data, start, end):
                if word[0] in lost:
                    node = self._tree(claims.language).descendant_for_byte_range(*word.span())
                    if node and node.type.endswith("identifier"):
                        return True
        return False

    def _should_name(self, claims: Expectations, marked: bytes, old: list[bytes]) -> bool:
        """A message may also name what the code lacks, such as a better function."""
        if any(len(name) == len(marked) for name in claims.names):
            return True
        return any(map(_WORD.search, old)) and bool(claims.names and claims.names & self._all_words)

    @functools.cached_property
    def _all_words(self) -> set[bytes]:
        return _words(self._data)


def _string_around(tree: tree_sitter.Node, at: int) -> tuple[int, int] | None:
    node = tree.descendant_for_byte_range(at, at)
    for candidate in (node and node.parent, node):
        if (
            candidate
            and candidate.type in _STRINGS
            and candidate.start_byte < at < candidate.end_byte
        ):
            return candidate.byte_range
    return None


def _without_layout(pieces: Sequence[bytes]) -> bytes:
    return b"".join(pieces).translate(None, b" \t\r\n'\"\\")


def _words(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))


def _balance(pieces: Sequence[bytes], ignored: re.Pattern[bytes] = _STRING) -> tuple[int, ...]:
    text = ignored.sub(b"", b"".join(pieces))
    return tuple(text.count(left) - text.count(right) for left, right in (b"()", b"[]", b"{}"))


def _ends_mid_line(region: Span | None) -> bool:
    """A region that includes a line break ends in column 1 of the next line."""
    return isinstance(region, Lines) and (region.end_column or 1) > 1


def _has_stray_space(marked: bytes) -> bool:
    """Code is marked from token to token, or up to the start of a line's code."""
    return marked.strip() not in (marked, b"") and not marked.rstrip(b" \t").endswith(b"\n")
