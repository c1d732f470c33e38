"""Which statements each edit of a file really changes. An edit that changes none is equivalent.

The two versions are parsed once, with all the edits, and their statements are matched from the top
down. Each difference is put down to the edits that it overlaps. The remaining edits are then
applied on their own, and are equivalent only if that leaves every statement as it was.
"""

import bisect
import enum
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple, TypeVar

from wfm import languages
from wfm.checks import test_files
from wfm.checks.statements import DIRECTIVE, DOCTEST, NESTED, Form, Source, Statement
from wfm.git.diff import changed_lines

T = TypeVar("T")

_PROSE = re.compile(
    r"(?i)\.(?:md|markdown|rst|adoc)$|(?:^|/)(?:(?:un)?licen[cs]e(?:-[\w-]+)?|copying|notice"
    r"|authors|contributors|readme|changes|changelog|history|news)(?:\.txt)?$"
)
_FIXTURES = re.compile(r"(?i)(?:^|/)_*(?:fixtures?|snapshots?|golden|templates?|prompts?)_*/")
_MAX_PAIRS = 40_000


class Edit(NamedTuple):
    start: int
    end: int
    new: bytes


class Need(enum.Enum):
    """What the tests must have done with a statement."""

    RAN = enum.auto()
    """For a block: entered it. For the whole file: loaded it."""
    FINISHED = enum.auto()
    """Reached the place after it."""
    DOCTEST = enum.auto()


class Site(NamedTuple):
    statement: Statement
    need: Need = Need.RAN


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not (test_files.is_test(path) or _FIXTURES.search(path))


def prose_examples(data: bytes) -> list[str]:
    text = data.decode(errors="replace").replace("\r\n", "\n")
    return list(languages.collect(lambda language: language.code.prose_examples(text)))


def edits_between(old: bytes, new: bytes) -> list[Edit]:
    """The hunks of a diff."""
    ours, theirs = (
        [0, *(found.end() for found in re.finditer(b"\n", data)), len(data)] for data in (old, new)
    )
    return [
        Edit(ours[gone.start], ours[gone.stop], new[theirs[added.start] : theirs[added.stop]])
        for gone, added in changed_lines(old, new)
    ]


def whole_file(source: Source) -> Site:
    return Site(source.tree or source.lines)


class Comparison:
    """Two versions of a file. The edits lead from one to the other, in order, and are disjoint."""

    def __init__(self, old: Source, new: Source, edits: Sequence[Edit]) -> None:
        self.old, self.new, self.edits = old, new, edits

    @cached_property
    def sites(self) -> list[list[Site]]:
        """For each edit, what the tests must run in the new version. Empty if it is equivalent."""
        matching = self._matching
        sites = [list(dict.fromkeys(matching.sites[n])) for n in range(len(self.edits))]
        idle = [n for n, found in enumerate(sites) if not found]
        if is_prose(self.new.path):
            is_same = prose_examples(self.old.data) == prose_examples(self.new.data)
            return [[] if is_same else [Site(self.new.lines, Need.DOCTEST)] for _ in sites]
        if not matching.is_parsed:
            return [found or matching.around(n) for n, found in enumerate(sites)]
        if doubtful := self._not_equivalent(idle):
            everything = list(dict.fromkeys(itertools.chain(*sites)))
            for n in doubtful:
                sites[n] = [*matching.around(n), *everything]
        return sites

    def follow(self, site: Site) -> list[Site]:
        """What a site of the old version has become."""
        return self._matching.follow(site)

    @cached_property
    def _matching(self) -> "_Matching":
        old, new = self.old.tree, self.new.tree
        if old and new and self.old.language is self.new.language:
            try:
                return _Matching(old, new, self.edits)
            except RecursionError:
                pass
        return _Matching(self.old.lines, self.new.lines, self.edits)

    def _not_equivalent(self, idle: list[int]) -> list[int]:
        """Those of the edits with no difference of their own that do change the program."""
        if not idle:
            return []
        if len(idle) == len(self.edits):
            return [] if self.new.is_valid and self.old.is_valid else idle
        edits = [self.edits[n] for n in idle]
        alone = Comparison(self.old, Source(self.old.path, _apply(self.old.data, edits)), edits)
        return [n for n, sites in zip(idle, alone.sites, strict=True) if sites]


class _Ranges:
    """Where the edits are in one version."""

    def __init__(self, starts: list[int], ends: list[int]) -> None:
        self.starts, self.ends = starts, ends

    def overlapping(self, start: int, end: int) -> range:
        return range(bisect.bisect_right(self.ends, start), bisect.bisect_left(self.starts, end))

    def touching(self, start: int, end: int) -> range:
        return range(bisect.bisect_left(self.ends, start), bisect.bisect_right(self.starts, end))


class _Matching:
    def __init__(self, old: Statement, new: Statement, edits: Sequence[Edit]) -> None:
        self.is_parsed = old.node is not None
        self.sites: defaultdict[int, list[Site]] = defaultdict(list)
        growths = (len(edit.new) - (edit.end - edit.start) for edit in edits)
        self._shifts = shifts = list(itertools.accumulate(growths, initial=0))
        self._old = _Ranges([edit.start for edit in edits], [edit.end for edit in edits])
        self._new = _Ranges(
            [edit.start + shifts[n] for n, edit in enumerate(edits)],
            [edit.end + shifts[n + 1] for n, edit in enumerate(edits)],
        )
        self._roots = old, new
        self._pairs: dict[Statement, Statement] = {}
        self._removed: dict[Statement, list[Site]] = {}
        self._added: defaultdict[Hashable, list[Statement]] = defaultdict(list)
        self._compare(old, new)

    def around(self, edit: int) -> list[Site]:
        """The statements at an edit, for one whose effect is not known."""
        return _sites_in(self._roots[1], self._new.starts[edit], self._new.ends[edit])

    def follow(self, site: Site) -> list[Site]:
        statement, need = site
        if statement.parent is None:
            return [Site(self._roots[1], need)]
        if (statement.node is not None) != self.is_parsed:
            start = statement.start
            end = start + 1 if statement.children else statement.end
            found = _sites_in(self._roots[0], start, end)
            return [new for old, _ in found for new in self.follow(Site(old, need))]
        if partner := self._partner(statement):
            return [Site(partner, need)]
        gone = next(each for each in (statement, *statement.ancestors()) if each in self._removed)
        if not statement.is_block and (moved := self._moved(statement)):
            return [Site(each, need) for each in moved]
        return self._removed[gone]

    def _partner(self, old: Statement) -> Statement | None:
        if old in self._pairs or old in self._removed or old.parent is None:
            return self._pairs.get(old)
        parent = self._partner(old.parent)  # Its text is unchanged, or `old` would be listed.
        return parent and parent.children[old.index]

    def _moved(self, old: Statement) -> list[Statement]:
        """The new statements with its form that the edits around it wrote."""
        if not (edits := self._old.touching(old.start - old.position[1], old.end)):
            return self._added[old.form.key]
        start, end = self._new.starts[edits[0]], self._new.ends[edits[-1]]
        return [new for new in self._added[old.form.key] if new.end >= start and new.start <= end]

    def _compare(self, old: Statement, new: Statement) -> None:
        self._pairs[old] = new
        has_notes = old.notes or new.notes or old.parent is None
        if not has_notes and old.text == new.text and old.type == new.type:
            return
        if old.form.key != new.form.key:
            for gone, added, owners in _differences(old.form, new.form, ()):
                edits = self._edits_at(gone, added) or self._edits_near(old, new)
                self._blame(edits, _needs(new, gone, added, owners))
        for olds, news, at in self._segments(old.children, new.children):
            self._compare_runs(olds, news, new, at)

    def _segments(
        self, olds: Sequence[Statement], news: Sequence[Statement]
    ) -> Iterator[tuple[Sequence[Statement], Sequence[Statement], int]]:
        """Split two lists wherever both have a statement that starts at the same unedited byte."""
        starts = {new.start: new.index for new in news}
        ours = theirs = 0
        for old in olds:
            before = bisect.bisect_right(self._old.ends, old.start)
            if before < len(self._old.starts) and self._old.starts[before] <= old.start:
                continue
            if (index := starts.get(old.start + self._shifts[before], -1)) >= theirs:
                if old.index > ours or index > theirs:
                    yield olds[ours : old.index], news[theirs:index], theirs
                ours, theirs = old.index, index
        if len(olds) > ours or len(news) > theirs:
            yield olds[ours:], news[theirs:], theirs

    def _compare_runs(
        self, olds: Sequence[Statement], news: Sequence[Statement], parent: Statement, at: int
    ) -> None:
        if len(olds) == len(news) == 1 and olds[0].type == news[0].type:
            self._compare(olds[0], news[0])
            return
        for gone, added, is_pair in _align(olds, news, (_text, _key, _name, _kind)):
            at += len(added)
            if is_pair:
                self._compare(gone[0], added[0])
                continue
            sites = [site for new in added for site in self._add(new)]
            for old in gone:
                self._removed[old] = sites or [_place(parent, at)]
                edits = self._edits_of(old, self._old) or self._edits_near(old, parent)
                if not any(self._edits_of(new, self._new) == edits for new in added):
                    self._blame(edits, [_place(parent, at - len(added))])

    def _add(self, new: Statement) -> list[Site]:
        sites = []
        for each in new.walk():
            self._added[each.form.key].append(each)
            sites += [Site(each)] if not each.is_block else []
            sites += [Site(each, Need.DOCTEST)] if _has_doctest(each.form.children) else []
        sites = sites or [Site(new)]
        self._blame(self._edits_of(new, self._new) or self._edits_near(None, new), sites)
        return sites

    def _edits_of(self, statement: Statement, ranges: _Ranges) -> range:
        """The edits that wrote a statement's first token, or failing that, moved it."""
        start, end = statement.start, statement.end
        if ranges.overlapping(start, start + 1):
            return ranges.overlapping(start, end)
        return ranges.touching(start - statement.position[1], end)

    def _edits_at(self, gone: Sequence[Form], added: Sequence[Form]) -> set[int]:
        ours = (self._old.overlapping(form.start, form.end) for form in gone)
        theirs = (self._new.overlapping(form.start, form.end) for form in added)
        return set(itertools.chain(*ours, *theirs))

    def _edits_near(self, old: Statement | None, new: Statement) -> Iterable[int]:
        if old and (edits := self._old.touching(old.start, old.end)):
            return edits
        found = (self._new.touching(each.start, each.end) for each in (new, *new.ancestors()))
        return next(filter(None, found), ())

    def _blame(self, edits: Iterable[int], sites: list[Site]) -> None:
        for edit in edits:
            self.sites[edit] += sites


def _apply(data: bytes, edits: Sequence[Edit]) -> bytes:
    kept = zip([0, *(edit.end for edit in edits)], edits, strict=False)
    return b"".join([*(data[done : e.start] + e.new for done, e in kept), data[edits[-1].end :]])


def _text(statement: Statement) -> Hashable:
    return statement.text


def _key(statement: Statement) -> Hashable:
    return statement.is_block, statement.form.key


def _kind(statement: Statement) -> Hashable:
    node = statement.definition
    return node.type if node and not statement.is_block else statement.type


def _name(statement: Statement) -> Hashable:
    node = statement.definition
    name = node and node.child_by_field_name("name")
    return (_kind(statement), name.text) if name else statement


def _align(
    olds: Sequence[T], news: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[Sequence[T], Sequence[T], bool]]:
    """Pair items by the first key, and those between by the next. Yields pairs and the rest."""
    if not (olds and news and keys):
        yield from [(olds, news, False)] if olds or news else ()
        return
    ours = theirs = 0
    for i, j in _matches([keys[0](each) for each in olds], [keys[0](each) for each in news]):
        if i > ours or j > theirs:
            yield from _align(olds[ours:i], news[theirs:j], keys[1:])
        yield olds[i : i + 1], news[j : j + 1], True
        ours, theirs = i + 1, j + 1
    yield from _align(olds[ours:], news[theirs:], keys[1:])


def _matches(olds: Sequence[Hashable], news: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    if len(olds) * len(news) <= _MAX_PAIRS:  # It is quadratic, but quicker to start than git's.
        blocks = SequenceMatcher(None, olds, news, autojunk=False).get_matching_blocks()
        yield from ((i + n, j + n) for i, j, size in blocks for n in range(size))
        return
    ids: dict[Hashable, int] = {}
    texts = (b"".join(b"%d\n" % ids.setdefault(k, len(ids)) for k in ks) for ks in (olds, news))
    i = j = 0
    for gone, added in changed_lines(*texts):
        yield from zip(range(i, gone.start), range(j, added.start), strict=True)
        i, j = gone.stop, added.stop
    yield from zip(range(i, len(olds)), range(j, len(news)), strict=True)


def _differences(
    old: Form, new: Form, owners: tuple[Form, ...]
) -> Iterator[tuple[Sequence[Form], Sequence[Form], tuple[Form, ...]]]:
    """The smallest parts that differ, each with the new forms around it."""
    if old.type != new.type or not (old.children or new.children):
        yield [old], [new], owners
        return
    olds, news, owners = old.children, new.children, (*owners, new)
    if [form.type for form in olds] == [form.type for form in news]:
        runs: Iterable[tuple[Sequence[Form], Sequence[Form], bool]] = (
            ([a], [b], True) for a, b in zip(olds, news, strict=True) if a.key != b.key
        )
    else:
        runs = _align(olds, news, (lambda form: form.key, lambda form: form.type))
    for gone, added, is_pair in runs:
        if not is_pair:
            yield gone, added, owners
        elif gone[0].key != added[0].key:
            yield from _differences(gone[0], added[0], owners)


def _needs(
    new: Statement, gone: Sequence[Form], added: Sequence[Form], owners: Sequence[Form]
) -> list[Site]:
    """What must run for a difference in a statement's own form."""
    syntax, forms = new.source.syntax, [*gone, *added]
    sites = [Site(new, Need.DOCTEST)] if _has_doctest(forms) else []
    if not (forms := [form for form in forms if form.type not in (DOCTEST, NESTED)]):
        return sites
    sites.append(Site(new))
    if all(form.type == DIRECTIVE for form in forms) or new.is_block:
        return sites
    is_typing = any(owner.type in syntax.annotations for owner in owners)
    if is_typing or _untyped(gone, syntax.annotations) == _untyped(added, syntax.annotations):
        return sites
    # The change is in the header of a function, or holds a whole function.
    nodes = [new.definition, *(owner.node for owner in owners)]
    functions = [node for node in nodes if node and node.type in syntax.functions]
    body = functions[-1].child_by_field_name("body") if functions else None
    return sites + [Site(block) for block in new.children if body and block.node == body]


def _untyped(forms: Sequence[Form], annotations: frozenset[str]) -> list[Hashable]:
    """The tokens of some forms, without annotations."""
    tokens: list[Hashable] = []
    for form, following in zip(forms, [*forms[1:], None], strict=False):
        is_colon = form.type == ":" and following is not None and following.type in annotations
        if not (is_colon or form.type in annotations or form.type == DIRECTIVE):
            tokens += _untyped(form.children, annotations) if form.children else [form.key]
    return tokens


def _has_doctest(forms: Sequence[Form]) -> bool:
    return any(form.type == DOCTEST or _has_doctest(form.children) for form in forms)


def _place(parent: Statement, at: int) -> Site:
    """The place before a child of `parent`, or after the last."""
    children = parent.children
    if parent.parent is None and parent.node:
        return Site(parent)
    if at < len(children):
        return Site(children[at])
    if not parent.is_block:  # Its last clause is gone.
        return Site(parent, Need.FINISHED)
    return Site(children[-1], Need.FINISHED) if children else Site(parent)


def _sites_in(root: Statement, start: int, end: int) -> list[Site]:
    """The statements that touch a range, or the place of the range if none does."""
    children = root.children
    first = bisect.bisect_left(children, start, key=lambda child: child.end)
    last = bisect.bisect_right(children, end, key=lambda child: child.start)
    if not root.is_block:
        inside = (_sites_in(child, start, end) for child in children[first:last])
        return [Site(root), *itertools.chain(*inside)]
    found = [site for child in children[first:last] for site in _sites_in(child, start, end)]
    return found or [_place(root, first)]
