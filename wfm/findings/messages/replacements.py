"""What some fixes replace, word by word. This describes the fixes of a tool that says nothing."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_bytes, to_text
from wfm.findings.edits.reformat import without_layout
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix
from wfm.git.diff import is_binary

_TOKEN = re.compile(r"""\w+|[=!<>&|+*?:.-]+|\s+|.""", re.DOTALL)
_WORD_BYTES = f"{string.ascii_letters}{string.digits}_".encode()
_MAX_TOKENS, _MAX_FIXES = 600, 500
_SIMILAR, _MOST_LETTERS = 0.6, 2


@dataclass(frozen=True)
class Replacements:
    pairs: Counter[tuple[str, str]]
    """Old and new text, with the number of times that one became the other."""
    whole: Counter[tuple[str, str]]
    """Those of `pairs` that are all that a fix does. Others may be fragments of a rewrite."""
    is_complete: bool
    changes_words: bool
    """Whether anything changes but spacing, quotes, parentheses and separators."""

    @property
    def is_spelling(self) -> bool:
        return self.is_complete and bool(self.pairs) and all(map(_is_respelt, self.pairs))


def replacements_of(fixes: Sequence[Fix], before: Mapping[Fix, Contents]) -> Replacements:
    """`before` has the contents that each fix's splices refer to."""
    pairs, whole = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    is_complete, changes_words = True, False
    for number, fix in enumerate(fixes):
        if number >= _MAX_FIXES and changes_words:
            break
        sides = [_sides(splice, before[fix]) for splice in fix.splices]
        removed, added = (without_layout(to_bytes("".join(s[n] for s in sides))) for n in (0, 1))
        changes_words |= removed != added
        if number >= _MAX_FIXES:
            continue
        own = Counter[tuple[str, str]]()
        for old, new in sides:
            ours, theirs = _TOKEN.findall(old), _TOKEN.findall(new)
            if len(ours) + len(theirs) > _MAX_TOKENS or "\0" in old + new:
                is_complete = False
            else:
                own.update(_differences(ours, theirs))
        pairs.update(own)
        whole.update(own if len(own) == 1 else ())
    return Replacements(pairs, whole, is_complete, changes_words)


def _sides(splice: Splice, before: Contents) -> tuple[str, str]:
    """The old and the new text, widened to whole words. A NUL stands for what is not text."""
    data = before[splice.path]
    if data is None or splice.new is None or splice.only_sets_mode or is_binary(data):
        return "\0", ""
    left, right = data[max(splice.start - 40, 0) : splice.start], data[splice.end : splice.end + 40]
    left = left.removeprefix(left.rstrip(_WORD_BYTES))
    right = right.removesuffix(right.lstrip(_WORD_BYTES))
    old = data[splice.start : splice.end]
    return to_text(left + old + right), to_text(left + splice.new + right)


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pair = " ".join("".join(old[a:b]).split()), " ".join("".join(new[c:d]).split())
        if tag != "equal" and pair[0] != pair[1]:
            yield pair


def _is_respelt(pair: tuple[str, str]) -> bool:
    old, new = (text.lower() for text in pair)
    are_words = all(re.fullmatch(r"[^\W\d_]{2,}(?:[ '-][^\W\d_]+)?", text) for text in (old, new))
    is_near = old != new and abs(len(old) - len(new)) <= _MOST_LETTERS
    return are_words and is_near and SequenceMatcher(None, old, new).ratio() >= _SIMILAR
