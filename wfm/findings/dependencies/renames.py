"""Renames in languages that have no grammar: several fixes replace one word by the same new one."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from wfm import languages
from wfm.findings.dependencies.edits import Edit, History, Link, mutual
from wfm.languages.names import WORD, words


def links(history: History) -> Iterator[Link]:
    @functools.cache
    def words_before(step: int, path: str) -> set[bytes]:
        return words(history.steps[step][0][path] or b"")

    is_unparsed = functools.cache(_is_unparsed_code)
    replacing: defaultdict[tuple[bytes, bytes], list[Edit]] = defaultdict(list)
    for edit in history.edits:
        if edit.changed and is_unparsed(edit.splice.path):
            for pair in _replacements(edit):
                replacing[pair].append(edit)
    for (_, new), edits in replacing.items():
        if len(edits) > 1 and not any(new in words_before(e.step, e.splice.path) for e in edits):
            yield from mutual(edit.fix for edit in edits)


def _is_unparsed_code(path: str) -> bool:
    return languages.is_code(path) and not languages.parsable_language(path)


def _replacements(edit: Edit) -> set[tuple[bytes, bytes]]:
    """Pairs of a word that goes and one that comes, with the same word or edge on one side."""
    old, new = ([b"", *WORD.findall(text), b""] for text in (edit.old, edit.new))
    gone, come = set(old) - set(new), set(new) - set(old)
    if len(old) == len(new):
        return {(a, b) for a, b in zip(old, new, strict=True) if a in gone and b in come}
    was = {
        (old[n + side], side): old[n] for n in range(len(old)) if old[n] in gone for side in (-1, 1)
    }
    places = (
        ((new[n + side], side), new[n])
        for n in range(len(new))
        if new[n] in come
        for side in (-1, 1)
    )
    return {(was[place], word) for place, word in places if place in was}
