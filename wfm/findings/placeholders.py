"""Leaves out the suggestions that are code in form only, as the file around them shows.

Such a suggestion is a statement that does nothing, or it uses a name that nothing defines.
`formats/prose.py` has already turned away what its text alone gives away.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from wfm import languages
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice, TakenRanges
from wfm.findings.model import Edit
from wfm.findings.tracker import FindingTracker, Status, TrackedFinding
from wfm.languages.base import Language
from wfm.languages.names import Names, words

_TYPE_NAME = re.compile(rb"[A-Z]+[a-z0-9][A-Za-z0-9]*")
_DEFINED = re.compile(
    rb"(?m)(?:\b(?:def|class|func|function|fn|const|var|static|type) "
    rb"|^[ \t]*(?=\w+\s*(?:=|$)))(\w+)"
)
_INERT = re.compile(
    r"\w*identifier|integer|number|none|null|undefined|true|false|ellipsis|attribute|member_expression|comment"
    r"|selector_expression|list|array|tuple|parenthesized_expression|expression_statement"
    r"|(?:not|binary|boolean|comparison)_operator|binary_expression|string(?:_\w+)?"
)


def leave_out(tracker: FindingTracker, contents: Contents) -> None:
    """A suggestion whose name only one other fix defines is made to wait for that."""
    waiting = tracker.having(None)
    project = _Project(contents, waiting)
    for path, entries in _by_path(waiting).items():
        data = contents[path] or b""
        language = languages.parsable_language(path, data)
        if language and data and any(map(_is_suggestion, entries)):
            _File(path, language, data, project).judge(entries, tracker)


def _is_suggestion(entry: TrackedFinding) -> bool:
    """As opposed to a tool's edit or a patch."""
    edit = entry.finding.edits[0] if entry.finding.edits else None
    is_quoted = isinstance(edit, Edit) and edit.quote and not (edit.span or edit.quote.whole_lines)
    return bool(is_quoted) and len(entry.splices) == 1


def _by_path(entries: Sequence[TrackedFinding]) -> dict[str, list[TrackedFinding]]:
    grouped = defaultdict(list)
    for entry in entries:
        for path in {splice.path for splice in entry.splices}:
            grouped[path].append(entry)
    return grouped


class _Project:
    def __init__(self, contents: Contents, waiting: Sequence[TrackedFinding]) -> None:
        self._contents, self._waiting = contents, waiting
        self._words = functools.cache(self._read)

    def mentions(self, name: bytes, beside: str, language: Language) -> bool:
        """Whether another file in the language has the word, or another fix gives it one."""
        return bool(self._words(language.family).get(name, set()) - {beside})

    def _read(self, family: str) -> dict[bytes, set[str]]:
        contents = self._contents
        every = [*contents.repo.files_at(contents.base), *contents.overlay]
        paths = [
            path for path in every if (own := languages.language_of(path)) and own.family == family
        ]
        contents.prefetch(paths)
        edits = (splice for entry in self._waiting for splice in entry.splices)
        added = ((s.path, b" ".join(_DEFINED.findall(s.new or b""))) for s in edits)
        found: defaultdict[bytes, set[str]] = defaultdict(set)
        for path, data in (*((path, contents[path]) for path in paths), *added):
            for word in words(data or b""):
                if len(found[word]) < 2:
                    found[word].add(path)
        return found


class _File:
    def __init__(self, path: str, language: Language, data: bytes, project: _Project) -> None:
        self._path, self._language, self._project = path, language, project
        self._data, self._before = data, Names(language, data)
        self._has_wildcard = bool(re.search(rb"(?m)^[ \t]*(?:%s)" % language.wildcard_import, data))
        self._predefined = {name.encode() for name in language.predefined_names()}

    def judge(self, entries: list[TrackedFinding], tracker: FindingTracker) -> None:
        needs: dict[str, set[bytes]] = {}
        definers: defaultdict[bytes, set[str]] = defaultdict(set)
        for entry, splice, after, (start, end) in self._applied(entries):
            defined = set(after.within(start, end, "binds"))
            for name in defined:
                definers[name].add(entry.id)
            if not _is_suggestion(entry):
                continue
            was_inert = _is_inert(self._before.root, splice.start, splice.end, self._data)
            if _is_inert(after.root, start, end, after.data) and not was_inert:
                _make_manual(tracker, entry.id, "is a statement that does nothing")
            elif new := set(filter(self._is_unknown, after.within(start, end, "uses"))) - defined:
                needs[entry.id] = new
        _settle(needs, definers, tracker)

    def _applied(
        self, entries: list[TrackedFinding]
    ) -> Iterator[tuple[TrackedFinding, Splice, Names, tuple[int, int]]]:
        """Each splice in its place. The file is parsed with as many at once as fit together."""
        pending = [(e, s) for e in entries for s in e.splices if s.path == self._path and s.new]
        while pending:
            taken, fitting, rest = TakenRanges[TrackedFinding](), [], []
            for entry, splice in pending:
                if taken.overlapping_owner([splice]):
                    rest.append((entry, splice))
                else:
                    taken.take([splice], entry)
                    fitting.append((entry, splice))
            ordered = dict(splices.by_path(splice for _, splice in fitting))[self._path]
            after = Names(self._language, splices.apply(self._data, ordered) or b"")
            places, pending = splices.applied_ranges(ordered), rest
            yield from ((entry, splice, after, places[splice]) for entry, splice in fitting)

    def _is_unknown(self, name: bytes) -> bool:
        if name in self._predefined or name.startswith(b"__") or name == b"_":
            return False
        if self._before.has(name):
            return False
        if self._has_wildcard and not (name.isupper() and len(name) > 3):
            return False
        if self._language.has_unlisted_types and _TYPE_NAME.fullmatch(name):
            return False
        is_closed = not (self._language.has_global_names or self._has_wildcard)
        return is_closed or not self._project.mentions(name, self._path, self._language)


def _settle(
    needs: dict[str, set[bytes]], definers: defaultdict[bytes, set[str]], tracker: FindingTracker
) -> None:
    def is_missing(name: bytes) -> bool:
        return all(tracker[id].status for id in definers[name])

    # A suggestion that is left out takes its own definitions with it.
    while unmet := [id for id, names in needs.items() if any(map(is_missing, names))]:
        for id in unmet:
            name = min(filter(is_missing, needs.pop(id))).decode(errors="replace")
            _make_manual(tracker, id, f"uses `{name}`, which nothing defines or imports")
    for id, names in needs.items():
        # Fixes that need each other's names would make a cycle.
        only = (min(definers[name]) for name in names if len(definers[name]) == 1)
        if (sole := {other for other in only if other not in needs}) and not tracker[
            id
        ].finding.blocks:
            blocked_by = (*tracker[id].finding.blocked_by, *sorted(sole))
            tracker.entries[id] = tracker[id].with_finding(blocked_by=blocked_by)


def _make_manual(tracker: FindingTracker, id: str, why: str) -> None:
    tracker.update(id, status=Status.MANUAL, reason=f"the suggestion {why}", splices=())


def _is_inert(root: Node, start: int, end: int, data: bytes) -> bool:
    """Whether the range is one statement that only names or combines values, and comments."""
    start = end - len(data[start:end].lstrip())
    node = root.named_descendant_for_byte_range(start, start + 1)
    while node and node.type != "expression_statement" and node.start_byte == start:
        node = node.parent
    if not node or node.type != "expression_statement" or node.start_byte != start:
        return False
    if not re.fullmatch(rb"\s*(?:(?:#|//).*\s*)?", data[node.end_byte : end]):
        return False
    # A lone string may be a docstring or a directive.
    return node.end_byte <= end + 1 and node.children[0].type != "string" and _has_no_effect(node)


def _has_no_effect(statement: Node) -> bool:
    pending = [statement]
    while pending:
        node = pending.pop()
        if not _INERT.fullmatch(node.type) or node.has_error:
            return False
        pending += node.named_children
    return True
