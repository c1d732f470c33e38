"""Measures how well a report's findings fit one version of a file. It does no I/O.

Each finding makes claims that can be checked: its positions exist and fall between tokens, its
fix keeps the brackets balanced, and the names in its message and in its fix stand at its place.
No single claim holds for every rule of every scanner, so versions are compared claim by claim.
"""

import bisect
import enum
import functools
import itertools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wfm import syntax
from wfm.findings.editing import quotes
from wfm.findings.editing.lines import LineIndex, index_lines
from wfm.findings.editing.positions import (
    Counting,
    Lines,
    Offsets,
    OutOfRangeError,
    Quote,
    Span,
    Text,
    to_bytes,
)
from wfm.findings.model import Edit, Finding
from wfm.wording import with_lf

_WORD = re.compile(rb"\w+")
_INSIDE_A_WORD = re.compile(rb"(?<=\w)(?<!\\\w)\w")
_NAMED = re.compile(rb"`([^`]+)`|(?<!\w)'([^']+)'|\"([^\"]+)\"")
_STRING = re.compile(rb"\"[^\"\n]*\"|'[^'\n]*'")
_CLEAR_LEAD = 3
"""One version is better than another if it wins more than this many claims for each it loses."""
_NEIGHBOURS = 2
_KEPT_PER_LOST = 6
"""A fix that keeps more words than this for each that it drops is a rewrite."""
_PROSE = (".txt", ".md", ".rst")
_USUAL_NEWLINES = {"\r\n", "\n", "\r"}


class Verdict(enum.Enum):
    CONFIRMED = enum.auto()
    POSSIBLE = enum.auto()
    DOUBTFUL = enum.auto()


class _Checked(NamedTuple):
    verdict: Verdict
    held: frozenset[Hashable] = frozenset()


class Claims:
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
    def verdicts(self) -> list[Verdict]:
        return [check.verdict for check in self.checks]

    @property
    def doubts(self) -> int:
        return self.verdicts.count(Verdict.DOUBTFUL)

    @property
    def is_confirmed(self) -> bool:
        return self.verdicts.count(Verdict.CONFIRMED) > _CLEAR_LEAD * self.doubts

    def beats(self, other: "Fit") -> bool:
        pairs = [
            (a.held, b.held) for a, b in zip(self.checks, other.checks, strict=True) if a is not b
        ]
        return sum(len(a - b) for a, b in pairs) > _CLEAR_LEAD * sum(len(b - a) for a, b in pairs)

    def verdict_around(self, number: int) -> Verdict:
        """A finding that shows little by itself is judged by the nearest that show more."""
        if self.verdicts[number] is Verdict.DOUBTFUL:
            return Verdict.DOUBTFUL
        at = bisect.bisect_left(self._telling, number)
        stop = at + _NEIGHBOURS + (self.verdicts[number] is Verdict.CONFIRMED)
        near = [self.verdicts[n] for n in self._telling[max(at - _NEIGHBOURS, 0) : stop]]
        if not near:
            return Verdict.POSSIBLE
        is_outweighed = near.count(Verdict.CONFIRMED) >= 2 * near.count(Verdict.DOUBTFUL)
        return Verdict.CONFIRMED if is_outweighed else Verdict.DOUBTFUL

    @functools.cached_property
    def _telling(self) -> list[int]:
        return [n for n, verdict in enumerate(self.verdicts) if verdict is not Verdict.POSSIBLE]


def measure(findings: Sequence[Claims], data: bytes, rival: Fit | None = None) -> Fit | None:
    """`None` if the scanner cannot have seen `data`, or if `rival` fits far better."""
    if not _has_room(findings, data):
        return None
    version, checks = _Version(data), []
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
        if checks[-1].verdict is Verdict.DOUBTFUL and (tolerated := tolerated - 1) < 0:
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


def _has_room(findings: Sequence[Claims], data: bytes) -> bool:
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


class _Version:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._text: Callable[[Counting], Text] = functools.cache(functools.partial(Text, data))
        self._tree = functools.cache(functools.partial(syntax.parse, source=data))

    def check(self, claims: Claims) -> _Checked:
        if claims.edits and all(edit.quote for edit in claims.edits):
            return self._check_quotes(claims.edits)
        ranges = [self._range(edit.span) for edit in claims.edits if edit.span]
        try:
            region = self._range(claims.region) if claims.region else None
        except OutOfRangeError:  # Some tools are careless with a position that no fix uses.
            return _Checked(Verdict.DOUBTFUL)
        if not (ranges or region):
            return _Checked(Verdict.POSSIBLE)
        old = [self._data[start:end] for start, end in ranges]
        marked = self._data[slice(*region)] if region else b""
        places = [*ranges, *([region] if region else [])]
        named = claims.names and claims.names & _words(b" ".join(map(self._lines_of, places)))
        kept = claims.new_words & _words(b" ".join(old))
        # A named word may be edited inside, as when `elif` becomes `if` or a spelling is corrected.
        inside = range(*region) if region and marked in claims.names else range(0)
        cuts = [at for r in ranges for at in r if at not in inside and at != inside.stop]
        expected = {
            "is on a line": not any(map(self._is_past_the_last_line, claims.edits)),
            "changes something": not ranges or old != claims.new,
            "edits between tokens": claims.is_prose or not any(map(self._splits, cuts)),
            "marks whole tokens": not region or bool(inside) or self._is_whole_tokens(*region),
            "keeps brackets balanced": _balance(old) == _balance(claims.new),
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
            "edits what it marks": bool(region) and any(set(r) & set(region or ()) for r in ranges),
        }
        held: list[Hashable] = [claim for claim, holds in (expected | telling).items() if holds]
        held += ["exists", *named, *kept, *((name,) for name in claims.names & _words(marked))]
        if not all(expected.values()):
            return _Checked(Verdict.DOUBTFUL, frozenset(held))
        if named or kept or inside:
            return _Checked(Verdict.CONFIRMED, frozenset(held))
        if ranges and region and not self._is_whole_syntax(claims.language, *region):
            return _Checked(Verdict.DOUBTFUL, frozenset(held))
        return _Checked(Verdict.POSSIBLE, frozenset(held))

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
                return _Checked(Verdict.DOUBTFUL, frozenset(["quoted"] if found else []))
        return _Checked(Verdict.CONFIRMED, frozenset(["quoted", "in place"]))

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
        self, claims: Claims, ranges: Sequence[tuple[int, int]], kept: set[bytes]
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

    def _should_name(self, claims: Claims, marked: bytes, old: list[bytes]) -> bool:
        """A message may also name what the code lacks, such as a better function."""
        if any(len(name) == len(marked) for name in claims.names):
            return True
        return any(map(_WORD.search, old)) and bool(claims.names and claims.names & self._all_words)

    @functools.cached_property
    def _all_words(self) -> set[bytes]:
        return _words(self._data)


def _words(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))


def _balance(pieces: Sequence[bytes]) -> tuple[int, ...]:
    text = _STRING.sub(b"", b"".join(pieces))
    return tuple(text.count(left) - text.count(right) for left, right in (b"()", b"[]", b"{}"))


def _has_stray_space(marked: bytes) -> bool:
    """Code is marked from token to token, or up to the start of a line's code."""
    return marked.strip() not in (marked, b"") and not marked.rstrip(b" \t").endswith(b"\n")
