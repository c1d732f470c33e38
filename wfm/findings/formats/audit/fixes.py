"""Decides whether a finding's code blocks are an exact replacement, or only illustrate one.

In JSON, `current_code` and `suggested_fix` promise to be a pair. In Markdown, an "after" block may
show more or less than the "before" block, or one case of many. Any doubt makes it advice.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from wfm.findings import suggestions
from wfm.findings.edits import excerpts, quotes
from wfm.findings.edits.positions import Quote
from wfm.findings.formats import diff
from wfm.findings.formats.audit.outline import Code, Field, Kind
from wfm.findings.formats.audit.places import Place, is_only_a_place, names_several_lines, places_in
from wfm.findings.model import Edit
from wfm.text import fenced_block

_HEDGE = re.compile(
    r"\b(?:examples?|e\.g|for instance|something like|along the lines|such as|options?|either"
    r"|alternative(?:ly|s)?|pseudo\w*|sketch|roughly|illustrat\w+|simplified|conceptual\w*"
    r"|similar(?:ly)?|likewise|also|additionally|elsewhere|everywhere|etc)\b|(?:^|[.,] )or\b",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT_LINE = re.compile(r"\s*(?:#|//|--|/\*|<!--)\s(.*?)(?:\*/|-->)?\s*")
_SIDE = re.compile(
    r"\W*(?:(?P<old>before|current|old|bad|wrong|instead of)"
    r"|after|fixed|new|good|fix|should be|use)"
    r"(?: code)?(?: \([^()]*\))?\W*",
    re.IGNORECASE,
)
_SEARCH_AND_REPLACE = re.compile(
    r"<{7} SEARCH\n(.*?)^={7}\n(.*?)^>{7} REPLACE\n", re.DOTALL | re.MULTILINE
)
_NOTE_TO_READER = re.compile(
    r"\.\.\.|…|[←✅❌✓✔⚠]|<-|^\W*(?:(?:new|add(?:ed)?|changed?|fix(?:ed)?|good|correct|after|before|was)\b"
    r"(?:\W*$|:| -| this\b)|(?:in|at|inside|then|later|or|option)\b)"
    r"|\b(?:lines?\W{1,3}\d|rest of|existing|unchanged)",
    re.IGNORECASE,
)
_IMPORT = re.compile(r"(?:import|use|using|#include|require)\b|from \S+ import\b|.*= require\(")
_GUARD = re.compile(r"(?:if|assert|unless)\b")


class _Change(NamedTuple):
    old: str
    new: str
    is_diff: bool = False
    """Whether it marks each line, so that the two sides surely cover the same code."""


class _AdviceError(Exception):
    """Why the blocks are not an exact fix."""


def fix_of(fields: Sequence[Field], places: Sequence[Place], where: str) -> dict[str, Any]:
    """A finding's fields for its fix. `places` were read from its title and location, `where`."""
    shown = [code.text for field in fields if field.kind is Kind.BEFORE for code in _codes(field)]
    proposed = [field for field in fields if field.kind in (Kind.FIX, Kind.AFTER)]
    given = {
        "current_code": "\n".join(shown) or None,
        "suggested_fix": "\n".join(map(as_markdown, proposed)).strip() or None,
    }
    try:
        return given | _edits(fields, proposed, places, where)
    except _AdviceError as error:
        return given | {"why_manual": str(error)}


def as_markdown(field: Field) -> str:
    return "\n".join(
        part if isinstance(part, str) else fenced_block(part.text.rstrip(), part.language)
        for part in field.content
    )


def place_in_comment(code: Code) -> list[Place]:
    """The place that a block's first line gives, as in `// src/a.ts:12`."""
    comment = _COMMENT_LINE.fullmatch(code.text.partition("\n")[0])
    return places_in(comment[1]) if comment else []


def is_patch(code: Code) -> bool:
    return code.language in ("diff", "patch") or diff.recognises(code.text)


def _edits(
    fields: Sequence[Field], proposed: list[Field], places: Sequence[Place], where: str
) -> dict[str, Any]:
    own = [field for field in fields if field.kind is not Kind.OTHER]
    offered = [code for field in proposed for code in _codes(field)]
    offered = offered or [c for field in own for c in field.codes if is_patch(c) or _both_sides(c)]
    if not offered:
        raise _AdviceError("the suggestion is prose" if proposed else "no fix is given")
    # Whatever follows the fix under another label, such as "Also update the caller", qualifies it.
    later = fields[next((n for n, field in enumerate(fields) if field in proposed), 0) :]
    said = [f"{f.label}\n{f.prose if f in proposed or not proposed else ''}" for f in later]
    if hedge := _HEDGE.search(re.sub(r"`[^`\n]*`", "", "\n".join(said))):
        raise _AdviceError(f'the suggestion says "{hedge[0].strip("., ")}", so it may not be exact')
    if all(diff.recognises(code.text) for code in offered):
        return _patch("".join(code.text for code in offered))
    if offered[1:] or any(field.codes for field in later if proposed and field.kind is Kind.TEXT):
        raise _AdviceError("the suggestion has several blocks of code")
    change = _both_sides(offered[0]) or _Change(_before(own, proposed).text, offered[0].text)
    if len(places) != 1:
        raise _AdviceError(f"the finding names {'several files' if places else 'no file'}")
    if names_several_lines(where):
        raise _AdviceError("the finding names several places, and the suggestion shows one")
    (path, first, last), old, new = places[0], _bare(change.old), _bare(change.new)
    if any(not path.endswith(other.path) for other in place_in_comment(offered[0])):
        raise _AdviceError("the suggestion is for another file")
    _require_exact(_Change(old, new, change.is_diff), path)
    quote = Quote(old, line=first, last_line=last, is_excerpt=True)
    return {"edits": (Edit(path, new, quote=quote),), "current_code": old, "suggested_fix": new}


def _patch(text: str) -> dict[str, Any]:
    try:
        return {"edits": diff.edits_of(text), "other_paths": diff.other_paths_of(text)}
    except ValueError as error:
        raise _AdviceError(f"its diff cannot be applied: {error}") from None


def _codes(field: Field) -> list[Code]:
    """Its code blocks, or else its text if that is all one code span."""
    span = re.fullmatch(r"`([^`\n]+)`", field.prose)
    return field.codes or ([Code("", f"{span[1]}\n")] if span else [])


def _before(fields: Sequence[Field], proposed: list[Field]) -> Code:
    shown = [code for field in fields if field.kind is Kind.BEFORE for code in _codes(field)]
    if not shown and proposed:
        shown = [code for field in fields[: fields.index(proposed[0])] for code in field.codes]
    if len(shown) != 1:
        quoted = "quotes several blocks of" if shown else "does not quote the"
        raise _AdviceError(f"the suggestion {quoted} code that it would replace")
    return shown[0]


def _both_sides(code: Code) -> _Change | None:
    """The change in a block that shows the old code and the new."""
    lines = code.text.splitlines(keepends=True)
    if is_patch(code):
        rows = [f" {line}" if line == "\n" else line for line in lines]
        rows = rows[1:] if rows and rows[0].startswith("@@") else rows
        if not all(row[0] in " +-" for row in rows):
            raise _AdviceError("its diff has lines that are neither context nor changes")
        old, new = ("".join(row[1:] for row in rows if row[0] != other) for other in "+-")
        return _Change(old, new, is_diff=True)
    if (marked := _SEARCH_AND_REPLACE.fullmatch(code.text)) and code.text.count("=======\n") == 1:
        return _Change(marked[1], marked[2], is_diff=True)
    comments = ((at, _COMMENT_LINE.fullmatch(line)) for at, line in enumerate(lines))
    sides = [(at, side) for at, c in comments if c and (side := _SIDE.fullmatch(c[1]))]
    if [bool(side["old"]) for _, side in sides] != [True, False] or sides[0][0]:
        return None
    return _Change("".join(lines[1 : sides[1][0]]), "".join(lines[sides[1][0] + 1 :]))


def _bare(code: str) -> str:
    """Code without a first comment that only says where or which it is, and the last line end."""
    first, _, rest = code.partition("\n")
    comment = _COMMENT_LINE.fullmatch(first)
    is_caption = comment and (is_only_a_place(comment[1]) or _SIDE.fullmatch(comment[1]))
    return (rest if is_caption else code).lstrip("\n").rstrip()


def _require_exact(change: _Change, path: str) -> None:
    old, new, is_diff = change
    if not old.strip():
        raise _AdviceError("the suggestion does not quote the code that it would replace")
    if old.split() == new.split() and not is_diff:
        raise _AdviceError("the suggestion shows the same code before and after")
    added = set(suggestions.comments_in(new)) - set(suggestions.comments_in(old))
    if suggestions.is_advice(new, old, path) or any(map(_NOTE_TO_READER.search, added)):
        raise _AdviceError("the suggestion reads as an illustration, not as the code to write")
    ours, theirs = suggestions.code_lines(old, path), suggestions.code_lines(new, path)
    if not is_diff and not _cover_the_same_code(ours, theirs):
        raise _AdviceError("the code before and after may not cover the same lines")
    if any(map(_IMPORT.match, theirs)) and not any(map(_IMPORT.match, ours)):
        raise _AdviceError("the suggestion shows an import that belongs elsewhere in the file")


def _cover_the_same_code(old: list[str], new: list[str]) -> bool:
    """Whether both end alike and begin alike, except for a guard that `new` puts first."""
    if not (old and new) or quotes.depth(old) != quotes.depth(new):
        return False
    start = next((at for at, line in enumerate(new) if excerpts.correspond(old[0], line)), None)
    if start is None or not excerpts.correspond(old[-1], new[-1]):
        return False
    # Any other statement may belong further up, as when the quote is an argument of a call.
    if start and (not _GUARD.match(new[0]) or quotes.depth(new[:start]) or old[0].endswith(",")):
        return False
    # Much less code than was quoted is more often the changed part than the whole.
    return 2 * (len(new) - start) > len(old) and (len(old) > 1 or start == len(new) - 1)
