"""Finds what became of each test: it may have been renamed, moved, or merged into another."""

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
    for key in _KEYS:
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
    scored = [(_likeness(was, now), was, now) for was in lost for now in left]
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


def _likeness(was: Definition, now: Definition) -> float:
    shared = (was.words & now.words).total()
    return 2 * shared / (was.words.total() + now.words.total() or 1)
