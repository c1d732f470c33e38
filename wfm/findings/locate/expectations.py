"""What one finding implies about its file, and whether a version meets that. It does no I/O.

Its positions exist and fall between tokens, its fix keeps the brackets balanced, and the names in
its message and in its fix appear at its position.
"""

import enum
import functools
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import tree_sitter

from wfm import languages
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
    scanned_text,
    to_bytes,
)
from wfm.findings.model import Edit, Finding
from wfm.languages.base import Language
from wfm.text import with_lf

_WORD = re.compile(rb"\w+")
_INSIDE_A_WORD = re.compile(rb"(?<=\w)(?<!\\\w)\w")
_NAMED = re.compile(rb"`([^`]+)`|(?<!\w)'([^']+)'|\"([^\"]+)\"")
_STRING = re.compile(rb"\"[^\"\n]*\"|'[^'\n]*'")
_STRING_OR_COMMENT = re.compile(_STRING.pattern + rb"|(?<!\S)(?:#|//)[^\n]*")
_BRACKET = re.compile(rb"[][(){}]")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:#|//|\r|\n|\Z)")
_KEPT_PER_LOST = 6
"""A fix that keeps more words than this for each that it drops is a rewrite."""
_STRINGS = {"string", "template_string", "string_literal", "interpreted_string_literal"}
_PROSE = (".txt", ".md", ".rst")
USUAL_NEWLINES = {"\r\n", "\n", "\r"}


class FitLevel(enum.Enum):
    CONFIRMED = enum.auto()
    POSSIBLE = enum.auto()
    DOUBTFUL = enum.auto()


class FitResult(NamedTuple):
    level: FitLevel
    held: frozenset[Hashable] = frozenset()


DOUBTFUL_RESULT = FitResult(FitLevel.DOUBTFUL)
_Range = tuple[int, int]


class _Texts(NamedTuple):
    """What a finding's message and new texts imply. Those of one rule are often the same."""

    new: list[bytes]
    new_words: set[bytes]
    new_balances: list[tuple[re.Pattern[bytes], tuple[int, ...]]]
    names: set[bytes]
    """The names that the message quotes, except those that the fix introduces."""


@functools.lru_cache(maxsize=1024)
def _texts(message: str, *written: str | bytes) -> _Texts:
    new = [text if isinstance(text, bytes) else to_bytes(text) for text in written]
    words, named = _words(b" ".join(new)), _NAMED.findall(message.encode(errors="replace"))
    balances = [(each, _balance(new, each)) for each in (_STRING, _STRING_OR_COMMENT)]
    return _Texts(new, words, balances, _words(b" ".join(map(b"".join, named))) - words)


class FindingExpectations:
    """What one finding implies about the content of one file."""

    def __init__(self, finding: Finding, path: str) -> None:
        self.edits = [e for e in finding.edits if isinstance(e, Edit) and e.path == path]
        self.language = languages.parsable_language(path)
        self.is_prose = path.lower().endswith(_PROSE)
        is_own_file = path == finding.file_path
        self.region = finding.region if is_own_file else None
        self._message = finding.title if is_own_file else ""

    @functools.cached_property
    def lines(self) -> range | None:
        """The lines that the finding depends on. Versions that agree in them fit it equally."""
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

    def shape(self, top: int) -> Hashable:
        """A key that is equal for findings that expect the same, each from its line `top`."""

        def relative(span: Span | None) -> Hashable:
            if not isinstance(span, Lines):
                return span
            lines = span.start_line - top, span.end_line - top
            return span.counting, lines, span.start_column, span.end_column

        edits = [(edit.new, edit.quote, relative(edit.span)) for edit in self.edits]
        return *edits, relative(self.region), frozenset(self.texts.names)

    @functools.cached_property
    def texts(self) -> _Texts:
        return _texts(self._message, *[edit.new for edit in self.edits])


def lines_read(span: Span | None) -> range | None:
    """The lines, counted from 0, that decide what a span holds. For offsets, all that precede."""
    lines = span.same_as if isinstance(span, Offsets) else span
    if lines is None or not set(lines.counting.newlines) <= USUAL_NEWLINES:
        return None
    return range(lines.start_line - 1 if lines is span else 0, lines.end_line)


def is_on_its_line(quote: Quote, lines: LineIndex) -> bool:
    text = with_lf(to_bytes(quote.before + quote.old + quote.after))
    first = (quote.line or 1) - 1
    return with_lf(lines.text(first, first + text.count(b"\n") + 1)).startswith(text)


class ParsedVersion:
    _counting: PositionUnits | None = None
    _text: ScannedText

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._trees: dict[Language, tree_sitter.Node] = {}

    def check(self, expects: FindingExpectations, shift: int = 0) -> FitResult:
        """With a `shift`, check that many lines further down, and stop at the first doubt."""
        if expects.edits and all(edit.quote for edit in expects.edits):
            return self._check_quotes(expects.edits, shift)
        ranges = [self._range(edit.span, shift) for edit in expects.edits if edit.span]
        try:
            region = self._range(expects.region, shift) if expects.region else None
        except OutOfRangeError:  # Some tools are careless with a position that no fix uses.
            return DOUBTFUL_RESULT
        if not (ranges or region):
            return FitResult(FitLevel.POSSIBLE)
        old, texts = [self._data[start:end] for start, end in ranges], expects.texts
        marked = self._data[slice(*region)] if region else b""
        # A named word may be edited inside, as when `elif` becomes `if` or a spelling is corrected.
        inside = range(*region) if region and marked in texts.names else range(0)
        expected = {}
        for name, holds in self._on_syntax(expects, shift, ranges, region, old, marked, inside):
            if shift and not holds:
                return DOUBTFUL_RESULT
            expected[name] = holds
        places = [*ranges, *([region] if region else [])]
        named = texts.names and texts.names & _words(b" ".join(map(self._lines_of, places)))
        if marked.isspace() and any(len(name) == len(marked) for name in texts.names):
            named = set()  # The mark is meant for that name, so others on the line show nothing.
        kept = texts.new_words and texts.new_words & _words(b" ".join(old))
        expected |= {
            "loses no name": b"\n" not in marked or not self._loses_a_name(expects, ranges, kept),
            "names its code": bool(named or kept or inside)
            or not self._should_name(expects, marked, old),
        }
        bonus = {
            "marks balanced brackets": _balance([marked]) == (0, 0, 0),
            "marks trailing space": bool(
                region and marked.isspace() and self._ends_line(region[1])
            ),
            "ends within a line": not (marked.endswith(b"\n") and _ends_mid_line(expects.region)),
            "edits what it marks": bool(region) and any(set(r) & set(region or ()) for r in ranges),
        }
        held: list[Hashable] = [name for name, holds in (expected | bonus).items() if holds]
        in_marked = texts.names and texts.names & _words(marked)
        held += ["exists", *named, *kept, *[(name,) for name in in_marked]]
        if not all(expected.values()):
            return _result(FitLevel.DOUBTFUL, *held)
        if kept or inside or in_marked or texts.names & _words(b" ".join(old)):
            return _result(FitLevel.CONFIRMED, *held)
        if ranges and region and not self._is_whole_syntax(expects.language, *region):
            return _result(FitLevel.DOUBTFUL, *held)
        return _result(FitLevel.POSSIBLE, *held)

    def _on_syntax(
        self,
        expects: FindingExpectations,
        shift: int,
        ranges: list[_Range],
        region: _Range | None,
        old: list[bytes],
        marked: bytes,
        inside: range,
    ) -> Iterator[tuple[str, bool]]:
        """The expectations of tokens and brackets. Those that fail most often come first."""
        yield "marks whole tokens", not region or bool(inside) or self._is_whole_tokens(*region)
        yield "marks no stray space", not (ranges and _has_stray_space(marked))
        cuts = [at for r in ranges for at in r if at not in inside and at != inside.stop]
        yield "edits between tokens", expects.is_prose or not any(map(self._splits, cuts))
        yield "changes something", not ranges or old != expects.texts.new
        yield "is on a line", not any(self._is_past_the_last_line(e, shift) for e in expects.edits)
        balances = (_balance(old, ignored) == new for ignored, new in expects.texts.new_balances)
        yield "keeps brackets balanced", not expects.edits or any(balances)

    def check_syntax(
        self, expects: FindingExpectations, checked: FitResult, shift: int
    ) -> FitResult:
        """Add the expectations that need a parse, which is too slow to do for every version."""
        if checked.level is FitLevel.DOUBTFUL:
            return DOUBTFUL_RESULT
        if not expects.region:
            return checked
        start, end = self._range(expects.region, shift)
        ranges = [self._range(edit.span, shift) for edit in expects.edits if edit.span]
        marked, old = self._data[start:end], [self._data[slice(*r)] for r in ranges]
        new = expects.texts.new
        bonus = {
            "ends with its line": bool(_REST_OF_LINE.match(self._data, end)),
            "marks code": bool(marked) and marked == marked.strip(),
            "changes only layout": _without_layout(old) == _without_layout(new),
        }
        if expects.language:
            tree = self._tree(expects.language)
            node = tree.named_descendant_for_byte_range(start, end)
            bonus["marks a node"] = bool(node and node.byte_range == (start, end))
            if len(ranges) == 1 and expects.language.is_token(new[0].decode("latin-1")):
                token = tree.descendant_for_byte_range(*ranges[0])
                bonus["swaps keywords or operators"] = bool(
                    token and not token.is_named and token.byte_range == ranges[0]
                )
            # Only a finding that marks a string, or repeats its words, edits inside it.
            cuts = (at for r in ranges for at in r if not start <= at <= end)
            strings = filter(None, (_string_around(tree, at) for at in cuts))
            are_elsewhere = (stop <= start or end <= begin for begin, stop in strings)
            if checked.level is not FitLevel.CONFIRMED and any(are_elsewhere):
                return DOUBTFUL_RESULT
        return _result(checked.level, *checked.held, *filter(bonus.get, bonus))

    def _check_quotes(self, edits: Sequence[Edit], shift: int) -> FitResult:
        for edit in edits:
            assert edit.quote is not None
            if edit.span:
                in_place = quotes.confirms(self._data, edit.quote, *self._range(edit.span, shift))
            elif edit.quote.whole_lines:
                in_place = is_on_its_line(edit.quote, index_lines(self._data))
            else:  # An agent's line numbers are often a few off.
                in_place = quotes.count(self._data, edit.quote) > 0
            if not in_place:
                found = quotes.count(self._data, edit.quote)
                return FitResult(FitLevel.DOUBTFUL, frozenset(["quoted"] if found else []))
        return FitResult(FitLevel.CONFIRMED, frozenset(["quoted", "in place"]))

    def _tree(self, language: Language) -> tree_sitter.Node:
        if language not in self._trees:
            self._trees[language] = language.parse(self._data)
        return self._trees[language]

    def _range(self, span: Span, shift: int) -> _Range:
        if span.counting is not self._counting:  # A report seldom counts in two ways.
            self._counting, self._text = span.counting, scanned_text(self._data, span.counting)
        return self._text.byte_range(span, shift)

    def _lines_of(self, place: _Range) -> bytes:
        start, end = place
        stop = self._data.find(b"\n", max(start, end - 1))
        return self._data[self._data.rfind(b"\n", 0, start) + 1 : stop if stop >= 0 else None]

    def _is_past_the_last_line(self, edit: Edit, shift: int) -> bool:
        is_whole_line = isinstance(edit.span, Lines) and edit.span.end_column is None
        return bool(
            is_whole_line and edit.span and 0 < len(self._data) == self._range(edit.span, shift)[0]
        )

    def _splits(self, at: int) -> bool:
        return bool(_INSIDE_A_WORD.match(self._data, at))

    def _ends_line(self, at: int) -> bool:
        return self._data[at : at + 1] in b"\r\n"

    def _is_whole_tokens(self, start: int, end: int) -> bool:
        """Whether the range splits no word.

        It may start inside one if it marks an overlong line.
        """
        return not self._splits(end) and (not self._splits(start) or self._ends_line(end))

    def _is_whole_syntax(self, language: Language | None, start: int, end: int) -> bool:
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
        self, expects: FindingExpectations, ranges: Sequence[_Range], kept: set[bytes]
    ) -> bool:
        """Whether a multi-line rewrite drops an identifier that its message does not mention."""
        for start, end in ranges:
            if not expects.language or self._data.count(b"\n", start, end) < 2:
                continue
            words = _words(self._data[start:end])
            lost = words - kept - expects.texts.names
            if not lost or len(words & kept) <= _KEPT_PER_LOST * len(lost):
                continue
            for word in _WORD.finditer(self._data, start, end):
                if word[0] in lost:
                    node = self._tree(expects.language).descendant_for_byte_range(*word.span())
                    if node and node.type.endswith("identifier"):
                        return True
        return False

    def _should_name(self, expects: FindingExpectations, marked: bytes, old: list[bytes]) -> bool:
        """Whether the message's names should be in the code. They may be of a better function."""
        if any(len(name) == len(marked) for name in expects.texts.names):
            return True
        return any(map(_WORD.search, old)) and bool(
            expects.texts.names and expects.texts.names & self._all_words
        )

    @functools.cached_property
    def _all_words(self) -> set[bytes]:
        return _words(self._data)


@functools.lru_cache(maxsize=4096)
def _result(level: FitLevel, *held: Hashable) -> FitResult:
    """One copy of equal results. Each takes a kilobyte, and a large report has a million."""
    return FitResult(level, frozenset(held))


def _string_around(tree: tree_sitter.Node, at: int) -> _Range | None:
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
    if not _BRACKET.search(text := b"".join(pieces)):
        return 0, 0, 0
    count = ignored.sub(b"", text).count
    return count(b"(") - count(b")"), count(b"[") - count(b"]"), count(b"{") - count(b"}")


def _ends_mid_line(region: Span | None) -> bool:
    """A region that includes a line break ends in column 1 of the next line."""
    return isinstance(region, Lines) and (region.end_column or 1) > 1


def _has_stray_space(marked: bytes) -> bool:
    """Whether the marked code has whitespace at an end, other than a line's indentation."""
    return marked.strip() not in (marked, b"") and not marked.rstrip(b" \t").endswith(b"\n")
