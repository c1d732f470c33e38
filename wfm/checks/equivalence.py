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
from wfm.checks.statements import DIRECTIVE, DOCTEST, NESTED, Form, Source, Statement, line_starts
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
    REACHED = enum.auto()
    """Reached the place before it."""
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
    ours, theirs = ([*line_starts(data), len(data)] for data in (old, new))
    return [
        Edit(ours[gone.start], ours[gone.stop], new[theirs[added.start] : theirs[added.stop]])
        for gone, added in changed_lines(old, new)
    ]


def whole_file(source: Source) -> Site:
    return Site(source.tree or source.lines)


class Comparison:
    """Two versions of a file. The edits lead from one to the other, in order, and are disjoint.

    A change is the indexes of edits that stand or fall together. By default, each edit is one.
    """

    def __init__(
        self,
        old: Source,
        new: Source,
        edits: Sequence[Edit],
        changes: Sequence[Sequence[int]] | None = None,
    ) -> None:
        self.old, self.new, self.edits = old, new, edits
        self.changes = [(n,) for n in range(len(edits))] if changes is None else changes

    @cached_property
    def sites(self) -> list[list[Site]]:
        """For each change, what the tests must run in the new version. Empty if equivalent."""
        if is_prose(self.old.path) and is_prose(self.new.path):
            is_same = prose_examples(self.old.data) == prose_examples(self.new.data)
            return [[] if is_same else [Site(self.new.lines, Need.DOCTEST)] for _ in self.changes]
        return self._within_depth(self._sites)

    def _sites(self, matching: "_Matching") -> list[list[Site]]:
        sites = [_joined(matching.sites[n] for n in change) for change in self.changes]
        equivalent = self._equivalent(sites, matching.causes) if matching.is_parsed else set()
        # What a change does that shows no difference of its own is not known.
        others = _joined(sites) if matching.is_parsed else []
        return [
            [] if n in equivalent else sites[n] or _joined([*map(matching.around, change), others])
            for n, change in enumerate(self.changes)
        ]

    def follow(self, site: Site) -> list[Site]:
        """What a site of the old version has become."""
        return self._within_depth(lambda matching: matching.follow(site))

    def _within_depth(self, use: Callable[["_Matching"], T]) -> T:
        """Code that is nested too deeply for Python's stack is compared by line."""
        try:
            return use(self._matching)
        except RecursionError:
            self._matching = _Matching(self.old.lines, self.new.lines, self.edits)
            return use(self._matching)

    @cached_property
    def _matching(self) -> "_Matching":
        old, new = self.old.tree, self.new.tree
        if old and new and self.old.language is self.new.language:
            return _Matching(old, new, self.edits)
        return _Matching(self.old.lines, self.new.lines, self.edits)

    def _equivalent(self, sites: list[list[Site]], causes: set[int]) -> set[int]:
        """The changes that caused no difference, and that leave the program the same alone."""
        idle = [n for n, change in enumerate(self.changes) if causes.isdisjoint(change)]
        if len(idle) == len(self.changes):
            is_same = not any(sites) and self.new.is_valid and self.old.is_valid
            return set(idle) if is_same else set()
        if not idle:
            return set()
        used = sorted({edit for n in idle for edit in self.changes[n]})
        edits, index = [self.edits[n] for n in used], {n: at for at, n in enumerate(used)}
        changes = [[index[edit] for edit in self.changes[n]] for n in idle]
        new = Source(self.old.path, _apply(self.old.data, edits))
        alone = Comparison(self.old, new, edits, changes)
        return {n for n, found in zip(idle, alone.sites, strict=True) if not found}


class _Ranges:
    """Where the edits are in one version."""

    def __init__(self, starts: list[int], ends: list[int]) -> None:
        self.starts, self.ends = starts, ends

    def overlapping(self, start: int, end: int) -> range:
        return range(bisect.bisect_right(self.ends, start), bisect.bisect_left(self.starts, end))

    def touching(self, start: int, end: int) -> range:
        return range(bisect.bisect_left(self.ends, start), bisect.bisect_right(self.starts, end))

    def near(self, statement: Statement) -> range:
        """The edits in a statement, or else in the closest one around it that has any."""
        found = (
            self.touching(each.start, each.end) for each in (statement, *statement.ancestors())
        )
        return next(filter(None, found), range(0))


class _Matching:
    def __init__(self, old: Statement, new: Statement, edits: Sequence[Edit]) -> None:
        self.is_parsed = old.node is not None
        self.sites: defaultdict[int, list[Site]] = defaultdict(list)
        self.causes: set[int] = set()
        """The edits with sites, less those that merely lie in or near a statement that moved."""
        growths = (len(edit.new) - (edit.end - edit.start) for edit in edits)
        self._shifts = shifts = list(itertools.accumulate(growths, initial=0))
        self._old = _Ranges([edit.start for edit in edits], [edit.end for edit in edits])
        self._new = _Ranges(
            [edit.start + shifts[n] for n, edit in enumerate(edits)],
            [edit.end + shifts[n + 1] for n, edit in enumerate(edits)],
        )
        self._roots = old, new
        self._pairs: dict[Statement, Statement] = {}
        self._former: dict[Statement | None, Statement] = {}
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
        self._pairs[old], self._former[new] = new, old
        has_notes = old.notes or new.notes or old.parent is None
        if not has_notes and old.text == new.text and old.type == new.type:
            return
        if old.form.key != new.form.key:
            for gone, added, owners in _differences(old.form, new.form, ()):
                is_nested = all(form.type == NESTED for form in (*gone, *added))
                if not is_nested or len(old.children) == len(new.children):
                    edits = self._edits_at(gone, added) or self._old.near(old)
                    self._blame(edits, _needs(new, gone, added, owners))
        for olds, news, at in self._segments(old.children, new.children):
            self._compare_runs(olds, news, new, at)

    def _segments(
        self, olds: Sequence[Statement], news: Sequence[Statement]
    ) -> Iterator[tuple[Sequence[Statement], Sequence[Statement], int]]:
        """Split two lists wherever the edits show that they correspond."""
        starts = [new.start for new in news]
        ours = theirs = 0
        for old in olds:
            if (index := self._split(olds, old, news, starts)) >= theirs:
                if old.index > ours or index > theirs:
                    yield olds[ours : old.index], news[theirs:index], theirs
                ours, theirs = old.index, index
        if len(olds) > ours or len(news) > theirs:
            yield olds[ours:], news[theirs:], theirs

    def _split(
        self,
        olds: Sequence[Statement],
        old: Statement,
        news: Sequence[Statement],
        starts: list[int],
    ) -> int:
        """The index in `news` that corresponds to the place before `old`, or -1."""
        edits = self._old.touching(old.start, old.start)
        if not edits or self._old.ends[edits[-1]] == old.start:  # Its first byte is not edited.
            start = old.start + self._shifts[edits.stop]
            if (index := bisect.bisect_left(starts, start)) < len(news) and starts[index] == start:
                return index
        previous_end = olds[old.index - 1].end if old.index else 0
        if (edit := next((n for n in edits if self._old.starts[n] >= previous_end), None)) is None:
            return -1
        start = self._new.starts[edit]
        index = bisect.bisect_left(starts, start)
        return -1 if index and news[index - 1].end > start else index

    def _compare_runs(
        self, olds: Sequence[Statement], news: Sequence[Statement], parent: Statement, at: int
    ) -> None:
        if len(olds) == len(news) == 1 and olds[0].type == news[0].type:
            self._compare(olds[0], news[0])
            return
        renamed = {old: new for old in olds if (new := self._under_new_header(old, news))}

        def body(statement: Statement) -> Hashable:
            return _kind(statement), renamed.get(statement, statement)

        for gone, added, is_pair in _align(olds, news, (_text, _key, _name, body, _kind)):
            at += len(added)
            if is_pair:
                self._compare(gone[0], added[0])
                continue
            sites = [site for new in added for site in self._add(new)]
            replacing = {self._edits_of(new, self._new) for new in added}
            for old in gone:
                self._removed[old] = sites or [self._place_of_removal(parent, at)]
                if self._edits_of(old, self._old) not in replacing:
                    self._blame_for(
                        old, self._old, [self._place_of_removal(parent, at - len(added))]
                    )

    def _under_new_header(self, old: Statement, news: Sequence[Statement]) -> Statement | None:
        """If the first line of `old` is edited, the one that has its longest untouched part."""
        edits = self._old.overlapping(old.start, old.end)
        starts = [old.start, *(self._old.ends[n] for n in edits)]
        ends = [*(self._old.starts[n] for n in edits), old.end]
        kept = max(range(len(starts)), key=lambda n: ends[n] - starts[n])
        if ends[kept] <= starts[kept] or b"\n" in old.source.data[old.start : ends[0]]:
            return None
        middle = (starts[kept] + ends[kept]) // 2 + self._shifts[edits.start + kept]
        at = bisect.bisect_right(news, middle, key=lambda new: new.start)
        return news[at - 1] if at and middle < news[at - 1].end else None

    def _place_of_removal(self, parent: Statement, at: int) -> Site:
        """No test can get past a jump. One that an edit wrote takes the place of what followed."""
        statement, need = place = _place(parent, at)
        end = statement.start + 1 if statement.is_jump else statement.end
        is_written = self._new.overlapping(statement.start, end)
        is_replaced = need is Need.FINISHED and is_written and statement.always_jumps
        return Site(statement) if is_replaced else place

    def _add(self, new: Statement) -> list[Site]:
        sites = []
        for each in new.walk():
            self._added[each.form.key].append(each)
            sites += [Site(each)] if not each.is_block else []
            sites += [Site(each, Need.DOCTEST)] if _has_doctest(each.form.children) else []
        sites = [Site(new)] if not sites or self._has_only_moved(new) else sites
        self._blame_for(new, self._new, sites)
        return sites

    def _has_only_moved(self, new: Statement) -> bool:
        """Whether it is a function that stood elsewhere in the same block. Its body is not new."""
        if new.type not in new.source.syntax.functions:
            return False
        siblings = self._former[new.parent].children
        return any(old.text == new.text and old.form.key == new.form.key for old in siblings)

    def _edits_of(self, statement: Statement, ranges: _Ranges) -> range:
        """The edits that wrote a statement's first token, or failing that, moved it."""
        start = statement.start
        written = ranges.overlapping(start, start + 1)
        return written or ranges.touching(start - statement.position[1], start)

    def _blame_for(self, statement: Statement, ranges: _Ranges, sites: list[Site]) -> None:
        """For a statement that only one version has."""
        causes = self._edits_of(statement, ranges)
        self._blame(causes, sites)
        for edit in ranges.overlapping(statement.start, statement.end):
            if edit not in causes:
                # Such an edit wrote or took a header or a bracket, and removed no code after it.
                self.sites[edit] += (
                    Site(each, Need.RAN if need is Need.FINISHED else need)
                    for each, need in self.around(edit)
                )
        for edit in () if causes else ranges.near(statement):
            self.sites[edit] += sites

    def _edits_at(self, gone: Sequence[Form], added: Sequence[Form]) -> set[int]:
        ours = (self._old.overlapping(form.start, form.end) for form in gone)
        theirs = (self._new.overlapping(form.start, form.end) for form in added)
        return set(itertools.chain(*ours, *theirs))

    def _blame(self, edits: Iterable[int], sites: list[Site]) -> None:
        for edit in edits:
            self.sites[edit] += sites
            self.causes.add(edit)


def _joined(lists: Iterable[Iterable[Site]]) -> list[Site]:
    return list(dict.fromkeys(itertools.chain.from_iterable(lists)))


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
    if not (forms := [form for form in forms if form.type != DOCTEST]):
        return sites
    sites.append(Site(new))
    if all(form.type == DIRECTIVE for form in forms) or new.is_block:
        return sites
    is_typing = any(owner.type in syntax.annotations for owner in owners)
    if is_typing or _untyped(gone, syntax.annotations) == _untyped(added, syntax.annotations):
        return sites
    around = [new.definition, *(owner.node for owner in owners)]
    functions = [node for node in around if node and node.type in syntax.functions][-1:]
    functions += [form.node for form in _walk(added) if form.node and form.type in syntax.functions]
    bodies = {function.child_by_field_name("body") for function in functions}
    return sites + [
        Site(block) for block in (new.children if bodies else ()) if block.node in bodies
    ]


def _walk(forms: Sequence[Form]) -> Iterator[Form]:
    for form in forms:
        yield form
        yield from _walk(form.children)


def _untyped(forms: Sequence[Form], annotations: frozenset[str]) -> list[Hashable]:
    """The tokens of some forms, without annotations."""
    tokens: list[Hashable] = []
    for form, following in zip(forms, [*forms[1:], None], strict=False):
        is_colon = form.type == ":" and following is not None and following.type in annotations
        if not (is_colon or form.type in annotations or form.type == DIRECTIVE):
            tokens += _untyped(form.children, annotations) if form.children else [form.key]
    return tokens


def _has_doctest(forms: Sequence[Form]) -> bool:
    return any(form.type == DOCTEST for form in _walk(forms))


def _place(parent: Statement, at: int) -> Site:
    """The place before a child of `parent`, or after the last."""
    children = parent.children
    if parent.parent is None and parent.node:
        return Site(parent)
    if at < len(children):
        return Site(children[at], Need.REACHED)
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
