"""Finds what became of each test: it may have been renamed, moved, or merged into another."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from wfm.checks.test_edits.inventory import Definition
from wfm.languages.syntax import is_literal

_SIMILAR = 0.6
_KEPT = 0.75

_KEYS: tuple[Callable[[Definition], Hashable], ...] = (
    lambda each: (each.file.path, each.name, each.item.node),
    lambda each: (each.name, each.item.node),
    # Before names, since a test may have taken the name of another.
    lambda each: (each.file.path, each.unnamed, each.item.name),
    lambda each: (each.file.path, each.name),
    lambda each: (each.unnamed, each.item.name),
    lambda each: each.unnamed,
    lambda each: (each.file.path, each.item.name),
    lambda each: each.name,
)


def pair(old: Sequence[Definition], new: Sequence[Definition]) -> dict[Definition, Definition]:
    """For each old definition that has one, its new version."""
    pairs: dict[Definition, Definition] = {}
    for key in itertools.takewhile(lambda _: len(pairs) < len(old), _KEYS):
        taken = set(pairs.values())
        free: dict[Hashable, list[Definition]] = defaultdict(list)
        for each in (each for each in new if each not in taken):
            free[each.is_test, key(each)].append(each)
        for was in (each for each in old if each not in pairs):
            if found := free[was.is_test, key(was)]:
                is_plain = len(found) == 1
                pairs[was] = found[0] if is_plain else max(found, key=lambda n: _likeness(was, n))
                found.remove(pairs[was])
    taken = set(pairs.values())
    left = [each for each in new if each.is_test and each not in taken]
    lost = [each for each in old if each.is_test and each not in pairs]
    before, after = _neighbours(old, set(pairs)), _neighbours(new, taken)
    scored = []
    for was, now in itertools.product(lost, left):
        score = _likeness(was, now)
        # A test that is rewritten keeps its place, or much of its name.
        is_in_place = pairs.get(before[was] or was) is after[now]
        if (
            was.file.path == now.file.path
            and now.asserts
            and (is_in_place or _is_namesake(was, now))
        ):
            score += _SIMILAR / 2
        scored.append((score, was, now))
    for score, was, now in sorted(scored, key=lambda each: -each[0]):
        if score >= _SIMILAR and was not in pairs and now not in taken:
            pairs[was] = now
            taken.add(now)
    return pairs


def is_absorbed(test: Definition, gains: Iterable[tuple[Definition, frozenset[str]]]) -> bool:
    """Whether other tests now have its values. `gains` has the words that are new in each."""
    wanted = test.literals() or set(test.words)
    takers = [now for now, gained in gains if now.is_test and gained & wanted and now.asserts]
    calls = {word for word in test.words if not is_literal(word)}
    takers = [now for now in takers if len(calls & now.reach) >= len(calls) / 2]
    return len(wanted & frozenset().union(*(now.reach for now in takers))) >= _KEPT * len(wanted)


def is_table_for(test: Definition, table: Definition) -> bool:
    """Whether a test with cases does much the same, with other values."""
    names = {word for word in test.words if not is_literal(word)}
    is_alike = len(names & table.reach) >= len(names) / 2 and _is_namesake(test, table, 0.4)
    return is_alike and test.file.path == table.file.path and len(table.cases or ()) > 1


def _neighbours(
    definitions: Sequence[Definition], paired: set[Definition]
) -> dict[Definition, Definition | None]:
    """For each, the nearest one above it in its file that both versions have."""
    found: dict[Definition, Definition | None] = {}
    for _, group in itertools.groupby(definitions, lambda each: each.file):
        above = None
        for each in group:
            found[each] = above
            above = each if each in paired else above
    return found


def _is_namesake(was: Definition, now: Definition, share: float = 0.6) -> bool:
    old, new = (
        {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", each.item.name)} - {"test"}
        for each in (was, now)
    )
    return bool(old & new) and len(old & new) >= share * min(len(old), len(new))


def _likeness(was: Definition, now: Definition) -> float:
    """From 0 to 1: by all their words, or by their names alone, since values may be in a table."""
    shared = (was.words & now.words).total()
    old, new = ({word for word in each.words if not is_literal(word)} for each in (was, now))
    by_names = len(old & new) / (len(old | new) or 1) / 2
    return max(2 * shared / (was.words.total() + now.words.total() or 1), by_names)
