"""Keeps out the fixes that would leave a file unparsable, or a name without its definition.

It runs no command. Each file is parsed once with all of its fixes, and only if that fails are the
fixes at fault looked for.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm import languages
from wfm.checks.syntax_errors import new_error
from wfm.findings import plan
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix, fixes_by_path, splices_of
from wfm.languages.names import Names, words

_INDENT = re.compile(rb"[ \t]+")


@dataclass(frozen=True)
class Fault:
    reason: str
    needs_others: bool
    """Whether it arises only together with other fixes."""


class SyntaxCheck:
    """Finds the fixes in a set that would break a file."""

    def __init__(self, before: Contents) -> None:
        self.faults: dict[Fix, Fault] = {}
        """Why each fix was last left out."""
        self._before = before
        self._judged: dict[str, tuple[object, dict[Fix, Fault]]] = {}

    def select(self, kept: Sequence[Fix], candidates: Sequence[Fix]) -> list[Fix]:
        """Like `plan.select`, without the candidates that would break a file."""
        while True:
            chosen = plan.select(kept, candidates)
            if not (faults := self._find(kept, chosen)):
                return chosen
            self.faults |= faults
            candidates = [fix for fix in candidates if fix not in faults]

    def problem(self, fixes: Sequence[Fix]) -> str | None:
        """Why these fixes break a file, if they do. A subset of a valid set may be invalid."""
        return next((fault.reason for fault in self._find([], fixes).values()), None)

    def _find(self, kept: Sequence[Fix], chosen: Sequence[Fix]) -> dict[Fix, Fault]:
        settled = fixes_by_path(kept)
        faults: dict[Fix, Fault] = {}
        for path, fixes in fixes_by_path(chosen).items():
            key = [[(fix, fix.splices) for fix in part] for part in (settled[path], fixes)]
            if path not in self._judged or self._judged[path][0] != key:
                found = self._unparsable(path, settled[path], fixes)
                self._judged[path] = key, found or self._undefining(path, settled[path], fixes)
            faults |= self._judged[path][1]
        return faults

    def _unparsable(self, path: str, kept: list[Fix], fixes: list[Fix]) -> dict[Fix, Fault]:
        if path not in self._before and all(fix.findings[0].is_own for fix in fixes):
            return {}  # The user's own new file may be a test's malformed input.
        data = self._before[path] or b""
        whole = range(len(data))
        if not self._error(path, whole, [*kept, *fixes]):
            return {}
        # Statement by statement, or a large file would be parsed many times for each culprit.
        settled = dict(_by_statement(path, data, kept))
        faults: dict[Fix, Fault] = {}
        for part, inside in _by_statement(path, data, fixes):
            faults |= self._bisect(path, part, [*settled.get(part, ())], inside)
        return faults or self._bisect(path, whole, [*kept], fixes)

    def _bisect(
        self, path: str, part: range, kept: list[Fix], fixes: list[Fix]
    ) -> dict[Fix, Fault]:
        """Return the fixes at fault, and add the others to `kept`."""
        if not (error := self._error(path, part, [*kept, *fixes])):
            kept += fixes
            return {}
        if len(fixes) > 1:
            halves = fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]
            return self._bisect(path, part, kept, halves[0]) | self._bisect(
                path, part, kept, halves[1]
            )
        if alone := self._error(path, part, fixes):
            return {fixes[0]: Fault(f"{path} would not parse: {alone}", needs_others=False)}
        reason = f"together with other fixes, {path} would not parse: {error}"
        return {fixes[0]: Fault(reason, needs_others=True)}

    def _error(self, path: str, part: range, fixes: Sequence[Fix]) -> str | None:
        own = frozenset(
            splice._replace(start=splice.start - part.start, end=splice.end - part.start)
            for splice in splices_of(fixes)
            if splice.path == path and part.start <= splice.start <= splice.end <= part.stop
        )
        data = self._before[path]
        old = data and data[part.start : part.stop]
        new = splices.apply(old, sorted(own, key=_range))
        language = languages.parsable_language(path)
        if language and part.start and old and new is not None and (indent := _INDENT.match(old)):
            old, new = (language.as_file(text, indent[0]) for text in (old, new))
        return new_error(path, old, new)

    def _undefining(self, path: str, kept: list[Fix], fixes: list[Fix]) -> dict[Fix, Fault]:
        """Find where one fix removes an unused import or variable that another starts to use."""
        data, together = self._before[path] or b"", [*kept, *fixes]
        if len(together) < 2 or not (language := languages.parsable_language(path, data)):
            return {}
        removers: defaultdict[bytes, list[Fix]] = defaultdict(list)
        users: defaultdict[bytes, list[Fix]] = defaultdict(list)
        for fix in together:
            own = [splice for splice in fix.splices if splice.path == path]
            old = words(b" ".join(data[splice.start : splice.end] for splice in own))
            new = words(b" ".join(splice.new or b"" for splice in own))
            for name in old ^ new:
                (removers if name in old else users)[name].append(fix)
        if not (contested := sorted(removers.keys() & users.keys())):
            return {}
        ordered = dict(splices.by_path(splices_of(together)))[path]
        after = Names(language, splices.apply(data, ordered) or b"")
        if not (lost := [name for name in contested if after.roles(name) == {"uses"}]):
            return {}
        before, undecided = Names(language, data), set(fixes)
        faults: dict[Fix, Fault] = {}
        for name in (name for name in lost if "binds" in before.roles(name)):
            remover = next((f for f in removers[name] if _unbinds(f, path, name, before)), None)
            if remover is None:
                continue
            user, shown = users[name][0], name.decode(errors="replace")
            reason = f"{remover.ids[0]} removes `{shown}`, which {user.ids[0]} starts to use"
            at_fault = [remover] if remover in undecided else undecided.intersection(users[name])
            faults |= dict.fromkeys(at_fault, Fault(reason, needs_others=True))
        return faults


def _unbinds(fix: Fix, path: str, name: bytes, before: Names) -> bool:
    return any(
        name in before.within(s.start, s.end, "binds") for s in fix.splices if s.path == path
    )


def _by_statement(path: str, data: bytes, fixes: list[Fix]) -> Iterator[tuple[range, list[Fix]]]:
    """The lines of each top-level statement or method, with the fixes inside them."""
    if not (fixes and (language := languages.parsable_language(path))):
        return
    starts = []
    for node in language.parse(data).named_children:
        if not node.is_extra and data[node.start_byte - 1 : node.start_byte] == b"\n":
            starts.append(node.start_byte)
        members = (member.start_byte for member in language.members(node) if not member.is_extra)
        tops = ((data.rfind(b"\n", 0, at) + 1, at) for at in members)
        starts += [top for top, at in tops if data[top:at].isspace()]
    bounds = [0, *starts, len(data)]
    grouped = defaultdict(list)
    for fix in fixes:
        own = [splice for splice in fix.splices if splice.path == path]
        index = min(bisect.bisect_right(bounds, own[0].start), len(bounds) - 1)
        if own[-1].end <= bounds[index]:
            grouped[range(bounds[index - 1], bounds[index])].append(fix)
    yield from grouped.items()


def _range(splice: Splice) -> tuple[int, int]:
    return splice.start, splice.end
